"""What became of each item of a run, with labels and notes applied."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from jev_plugin.jsontext import Json
from jev_plugin.model.decisions import Judgment, Truth, decide
from jev_plugin.model.items import NOT_SAMPLED
from jev_plugin.model.thresholds import Threshold
from jev_plugin.results.notes import Notes
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import Selection, StoredItem

_NOT_REACHED = "the run has not reached it"


@dataclass(frozen=True, eq=False)
class ItemResult:
    """Most items share theirs with many others."""

    status: str
    judgments: Sequence[Judgment] = ()
    error: Json | None = None
    note: str | None = None

    @classmethod
    def skipped(cls, reason: str) -> ItemResult:
        return cls("skipped", error={"kind": "skipped", "message": reason})

    @classmethod
    def judged(cls, judgments: Sequence[Judgment]) -> ItemResult:
        reviews = [judgment.review for judgment in judgments]
        status = next((state for state in ("corrected", "marked wrong", "reviewed") if state in reviews), "judged")
        return cls(status, judgments)


class ItemResults:
    def __init__(self, run: StoredRun, selection: Selection | None = None) -> None:
        """`selection` can bring another threshold for a noul."""
        self._run = run
        self._selection = selection
        self._unlabelled_result = lru_cache(maxsize=4_096)(self._result)
        self.notes = Notes(run).by_position()
        self._truths: dict[int, list[Truth | None]] = defaultdict(lambda: [None] * len(run.names))
        for index in range(len(run.names)):
            for answer in run.labelled(index):
                self._truths[answer.position][index] = answer.truth

    def at(self, positions: range, stored: dict[int, StoredItem] | None = None) -> list[ItemResult]:
        """`stored` saves reading the items again."""
        run = self._run
        if stored is None:
            stored = run.store.items.between(run.call.seq, positions.start, positions.stop)
        absent = ItemResult.skipped(_NOT_REACHED if run.is_unfinished else NOT_SAMPLED)
        result = self._unlabelled_result
        results = [result(item.status, item.outcome) if item else absent for item in map(stored.get, positions)]
        for position in stored.keys() & self._truths.keys():
            results[position - positions.start] = self._result(
                "judged", stored[position].outcome, self._truths[position]
            )
        for position in stored.keys() & self.notes.keys():
            results[position - positions.start] = replace(
                results[position - positions.start], note=self.notes[position]
            )
        return results

    def _result(self, status: str, outcome: str, truths: Sequence[Truth | None] | None = None) -> ItemResult:
        if status != "judged":
            return ItemResult(status, error=json.loads(outcome))
        judgments = self._run.judgments(outcome, truths)
        if self._selection and self._selection.threshold is not None:
            index, cut = self._selection.question.index, Threshold.cut_at(self._selection.threshold)
            judgments[index] = decide(
                judgments[index].question, judgments[index].answer, cut, truths[index] if truths else None
            )
        return ItemResult.judged(judgments)
