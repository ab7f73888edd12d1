"""A map run as the store has it now: finished, still running or killed. Labels are applied as it is read."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from jev_plugin.errors import invalid, unknown
from jev_plugin.model.answers import UNCERTAIN_BELOW, decode_answers
from jev_plugin.model.decisions import Judgment, Truth, decide
from jev_plugin.model.questions import Choice, Questions, questions_from_json
from jev_plugin.model.results import QuestionTally, Tally
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall
from jev_plugin.store.items import RunQuestion, Selection, StoredAnswer
from jev_plugin.store.labels import Topic
from jev_plugin.store.runs import RunText

_UNFINISHED = {
    "running": "It is still running",
    "killed": "It was killed",
    "stopped": "It was stopped",
}


@dataclass(frozen=True)
class Unstored:
    """What only the process that made a run knows of it."""

    questions: Questions  # with their option names unmasked
    tally: Tally  # with the messages that a history without text leaves out
    find_text: Callable[[bytes], str | None] | None  # by its hash, if the history keeps none


class StoredRun:
    def __init__(self, store: Store, call: StoredCall, unstored: Unstored | None = None) -> None:
        if call.job != "map":
            raise invalid(f"{call.id} is not a map run. Read it with jev_history.")
        self.store = store
        self.call = call
        self.status = store.runs.status(call)
        details = store.runs.details(call.seq)
        if details is None:
            why = call.error or _UNFINISHED.get(self.status, "It never finished")
            raise invalid(f"{call.id} has no results ({why}). The same map again pays only for what is missing.")
        self.details = details
        self.tally = unstored.tally if unstored else store.runs.tally(call.seq)
        self.questions: Questions = (
            questions_from_json(details.text.questions) if details.text else store.history.questions_of(call)
        )
        self.names = list(self.questions)
        if unstored:
            self.questions = dict(zip(self.names, unstored.questions.values(), strict=True))
        self._unstored = unstored

    def reopened(self) -> "StoredRun":
        """It may have gone on since, or been pruned."""
        return StoredRun(self.store, self.store.history.get(self.call.id, None), self._unstored)

    @property
    def is_unfinished(self) -> bool:
        return self.status in _UNFINISHED

    def whole_text(self) -> RunText:
        """Refuses a run whose items cannot all be read any more."""
        text = self.details.text
        if text is None or self.status == "pruned":
            why = "most of its items have been pruned" if text else "the history keeps no text"
            raise invalid(
                f"{self.call.id} cannot be exported: {why}. Run the same map with out; cached answers are free."
            )
        return text

    def status_warnings(self) -> list[str]:
        if self.status == "pruned":
            return ["This run has been pruned. Only its reviewed items remain."]
        if not self.is_unfinished:
            return []
        counts = self.tally.counts
        advice = "" if self.status == "running" else " The same map again pays only for what is missing."
        return [f"{_UNFINISHED[self.status]}, with {counts.judged:,} of {counts.total:,} items judged.{advice}"]

    def stranded_label_warnings(self) -> list[str]:
        """Labels for another wording are never applied unasked, since the question's meaning may have changed."""
        warnings = []
        for index, name in enumerate(self.names):
            if found := self.store.labels.stranded(self.call.seq, index, name, self.question(index).topic):
                warnings.append(
                    f"{found.count:,} label(s) of {name} were given for another wording or context, and are not "
                    f'applied. If they still hold, carry them over: review this run with source "run:{found.run_id}".'
                )
        return warnings

    def index_of(self, name: str | None) -> int:
        """None stands for the first question."""
        if name and name not in self.questions:
            raise unknown("question", name, self.names)
        return self.names.index(name) if name else 0

    def question(self, index: int) -> RunQuestion:
        topic = Topic(self.call.project, self.details.wordings[index], self.details.context_hash)
        return RunQuestion(self.call.seq, index, topic)

    def select(self, index: int, **terms: Any) -> Selection:
        return Selection(self.question(index), isinstance(self.questions[self.names[index]], Choice), **terms)

    def answers_at(self, position: int) -> list[StoredAnswer]:
        return [self.store.items.answer(self.question(index), position) for index in range(len(self.names))]

    def judgments(self, outcome: str, truths: Sequence[Truth | None] | None = None) -> list[Judgment]:
        """For an item's stored outcome, with a label for each question that has one."""
        truths = truths or [None] * len(self.names)
        return list(map(decide, self.questions.values(), decode_answers(outcome), self.details.thresholds, truths))

    def content_of(self, answer: StoredAnswer) -> Any:
        """What was judged, masked. None where it was not kept."""
        if self._unstored and self._unstored.find_text:
            text = self._unstored.find_text(answer.text_hash)
        else:
            text = self.store.items.text(answer.text_hash) if self.call.has_text else None
        return text and json.loads(text)

    def tally_with_labels(self, index: int) -> QuestionTally:
        """A label counts in place of the decision, and a reviewed answer is no longer uncertain."""
        if not self.tally.by_question:
            return QuestionTally([0] * len(self.questions[self.names[index]].outcomes), 0, {})
        unreviewed = self.tally.by_question[index]
        tally = QuestionTally(list(unreviewed.decisions), unreviewed.uncertain, unreviewed.gates)
        for answer in self.store.items.labelled(self.question(index)):
            if answer.outcome is not None:
                tally.decisions[answer.decision] -= 1
                tally.decisions[answer.outcome] += 1
            if answer.certainty < UNCERTAIN_BELOW and answer.is_labelled:
                tally.uncertain -= 1
        return tally
