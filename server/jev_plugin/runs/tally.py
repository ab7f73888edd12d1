"""Counts every item of a run once, as judged, failed or skipped."""

from collections.abc import Sequence

import msgspec

from jev_plugin.errors import JevError, shortened
from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.questions import Questions
from jev_plugin.model.results import Counts, Problem, QuestionTally, Tally

_EXAMPLE_REFS = 5


class Tallier:
    def __init__(self, questions: Questions, total: int) -> None:
        self.counts = Counts(total, judged=0, cached=0, failed=0, skipped=0)
        self._by_question = [QuestionTally([0] * len(question.outcomes), 0, {}) for question in questions.values()]
        self._failed: dict[str, Problem] = {}
        self._skipped: dict[str, Problem] = {}

    def add_judged(self, judgments: Sequence[Judgment], items: int, *, is_paid: bool) -> None:
        """For any number of items that have the same answers."""
        self.counts.judged += items
        if not is_paid:
            self.counts.cached += items
        for tally, judgment in zip(self._by_question, judgments, strict=True):
            tally.decisions[judgment.outcome] += items
            if judgment.certainty < UNCERTAIN_BELOW:
                tally.uncertain += items
            if judgment.gate:
                tally.gates[judgment.gate] = tally.gates.get(judgment.gate, 0) + items

    def add_failed(self, ref: str, error: JevError) -> None:
        self.counts.failed += 1
        if error.kind not in self._failed:
            self._failed[error.kind] = Problem(kind=error.kind, message=shortened(error.message, 240), count=0)
        _add(self._failed[error.kind], ref)

    def add_skipped(self, ref: str, reason: str) -> None:
        self.counts.skipped += 1
        _add(self._skipped.setdefault(reason, Problem(reason=reason, count=0)), ref)

    def add_left_out(self, reason: str, items: int) -> None:
        if items:
            self.counts.skipped += items
            self._skipped[reason] = Problem(reason=reason, count=items)

    def tally(self) -> Tally:
        """A copy, which later counting leaves as it is."""
        tally = Tally(self.counts, self._by_question, list(self._failed.values()), list(self._skipped.values()))
        return msgspec.convert(msgspec.to_builtins(tally), Tally)


def _add(problem: Problem, ref: str) -> None:
    problem.count += 1
    if len(problem.refs) < _EXAMPLE_REFS:
        problem.refs.append(ref)
