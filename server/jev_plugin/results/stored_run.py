"""A map run as the store has it now: finished, still running or killed. Labels are applied as it is read."""

import copy
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jev_plugin.errors import invalid, unknown
from jev_plugin.jsontext import digest
from jev_plugin.model.answers import UNCERTAIN_BELOW, decode_answers
from jev_plugin.model.columns import Column
from jev_plugin.model.decisions import Judgment, Truth, decide
from jev_plugin.model.questions import Choice, Questions, questions_from_json
from jev_plugin.model.results import QuestionTally, Tally
from jev_plugin.model.subsets import Subset
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall
from jev_plugin.store.items import RunQuestion, Selection, StoredAnswer
from jev_plugin.store.labels import Topic
from jev_plugin.store.runs import RunText

RUN_PREFIX = "run:"
NOT_JUDGED = 255  # in place of a decision; a question has at most 255 outcomes, from 0

_MOST_FAILED_IN_A_WHOLE_RUN = 0.01
_IS_JUDGED = bytes([1] * NOT_JUDGED + [0])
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
        self.size = self.tally.counts.total
        self._unstored = unstored
        self._ignores_labels = False
        self._labelled: dict[int, list[StoredAnswer]] = {}
        self._decisions: dict[tuple[int, float | None], bytes] = {}

    def reopened(self) -> StoredRun:
        """It may have gone on since, or been pruned."""
        return StoredRun(self.store, self.store.history.get(self.call.id, None), self._unstored)

    def without_labels(self) -> StoredRun:
        view = copy.copy(self)
        view._ignores_labels = True
        return view

    def parent(self) -> StoredRun | None:
        """The run whose items these are, while it is whole."""
        seq = self.details.parent
        if seq is None or self.store.runs.details(seq) is None:
            return None
        parent = StoredRun(self.store, self.store.history.by_seq(seq))
        if parent.status == "pruned":
            return None
        return parent.without_labels() if self._ignores_labels else parent

    @property
    def population(self) -> str:
        """Runs over the same items share an audit. One that did not get through its items has an audit of its own."""
        counts = self.tally.counts
        is_whole = not self.is_unfinished and counts.failed <= _MOST_FAILED_IN_A_WHOLE_RUN * counts.judged
        return self.details.population if self.details.population and is_whole else self.call.id

    @property
    def audit_seed(self) -> int:
        return int.from_bytes(digest(self.population))

    def has_same_positions_as(self, other: StoredRun) -> bool:
        mine, theirs = self.details, other.details
        if self.size != other.size:
            return False
        is_same_file = mine.unit not in ("item", "pair") and (mine.unit, mine.fingerprint) == (
            theirs.unit,
            theirs.fingerprint,
        )
        return is_same_file or (mine.population is not None and mine.population == theirs.population)

    @cached_property
    def kept_columns(self) -> list[str]:
        return self.store.columns.names(self.call.seq)

    def kept_column(self, name: str) -> Column:
        return self.store.columns.column(self.call.seq, name, self.size)

    def kept_cell(self, name: str, position: int) -> Any:
        return self.store.columns.cell(self.call.seq, name, position)

    @property
    def is_unfinished(self) -> bool:
        return self.status in _UNFINISHED

    def whole_text(self) -> RunText:
        """Refuses a run whose items cannot all be read any more."""
        text = self.details.text
        if text is None or self.status == "pruned":
            why = "most of its items have been pruned" if text else "the history keeps no text"
            raise invalid(
                f"{self.call.id} cannot be exported or mapped again: {why}. Run the same map, with out for a file; "
                "cached answers are free."
            )
        return text

    def check_not_pruned(self, purpose: str) -> None:
        if self.status == "pruned":
            raise invalid(
                f"{self.call.id} has been pruned, so it gives no {purpose}. Run the same map again; cached answers are "
                "free, and its labels still apply."
            )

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

    def index_of_same(self, name: str, other: StoredRun) -> int | None:
        """Of the question that `other` calls `name`. Where each run has only one, its id does not matter."""
        if len(self.names) == len(other.names) == 1:
            return 0
        return self.names.index(name) if name in self.questions else None

    def question(self, index: int) -> RunQuestion:
        topic = Topic(self.call.project, self.details.wordings[index], self.details.context_hash)
        return RunQuestion(self.call.seq, index, topic)

    def accepts_from(self, index: int, otherwise: float) -> float:
        threshold = self.details.thresholds[index]
        return otherwise if threshold is None or threshold.accept is None else threshold.accept

    def select(self, index: int, **terms: Any) -> Selection:
        return Selection(self.question(index), isinstance(self.questions[self.names[index]], Choice), **terms)

    def answers_at(self, position: int) -> list[StoredAnswer]:
        return [self.store.items.answer(self.question(index), position) for index in range(len(self.names))]

    def judgments(self, outcome: str, truths: Sequence[Truth | None] | None = None) -> list[Judgment]:
        """For an item's stored outcome, with a label for each question that has one."""
        truths = truths or [None] * len(self.names)
        return list(
            map(decide, self.questions.values(), decode_answers(outcome), self.details.thresholds, truths, strict=True)
        )

    def judgments_at(self, position: int) -> list[Judgment]:
        truths = [answer.truth for answer in self.answers_at(position)]
        return self.judgments(self.store.items.item(self.call.seq, position).outcome, truths)

    def labelled(self, index: int) -> list[StoredAnswer]:
        """The answers that have a label or are marked wrong, as they were when first asked for."""
        if self._ignores_labels:
            return []
        if index not in self._labelled:
            self._labelled[index] = self.labelled_now(index)
        return self._labelled[index]

    def labelled_now(self, index: int) -> list[StoredAnswer]:
        return self.store.items.labelled(self.question(index), is_finished=self.status != "running")

    def facts(self, index: int, fact: str, absent: Any = None) -> list[Any]:
        return self.store.items.facts(self.question(index), fact, self.size, absent=absent)

    def positions_by_subject(self, index: int) -> dict[bytes, int]:
        """Where each text first stands."""
        subjects = reversed(list(enumerate(self.facts(index, "subject"))))
        return {bytes.fromhex(subject): position for position, subject in subjects if subject}

    def unreviewed_decisions(self, index: int, threshold: float | None = None) -> bytes:
        """By position: the outcome's number, or `NOT_JUDGED`."""
        if (index, threshold) not in self._decisions:
            fact = "decision" if threshold is None else "decision at threshold"
            found = self.store.items.facts(
                self.question(index), fact, self.size, absent=NOT_JUDGED, threshold=threshold
            )
            self._decisions[index, threshold] = bytes(found)
        return self._decisions[index, threshold]

    def decisions(self, index: int, threshold: float | None = None) -> bytes:
        """A label counts in place of the decision."""
        decisions = bytearray(self.unreviewed_decisions(index, threshold))
        for answer in self.labelled(index):
            if answer.outcome is not None:
                decisions[answer.position] = answer.outcome
        return bytes(decisions)

    def judged(self, index: int) -> Subset:
        """Any question gives the same items. One whose decisions have been read already is quickest."""
        if self.status == "complete" and self.tally.counts.judged == self.size:
            return Subset.everything(self.size)
        return Subset(self.unreviewed_decisions(index).translate(_IS_JUDGED))

    def judged_count(self) -> int:
        return self.tally.counts.judged if self.status in ("complete", "partial") else len(self.judged(0))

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
        for answer in self.labelled(index):
            if answer.outcome is not None:
                tally.decisions[answer.decision] -= 1
                tally.decisions[answer.outcome] += 1
            if answer.certainty < UNCERTAIN_BELOW and answer.is_labelled:
                tally.uncertain -= 1
        return tally
