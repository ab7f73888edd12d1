"""Joins a run's answers to the user's own values again, for an export or for records."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress
from typing import Any

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json
from jev_plugin.model.decisions import Judgment, Truth, decide
from jev_plugin.model.items import NOT_SAMPLED
from jev_plugin.model.thresholds import Threshold
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.source import Source
from jev_plugin.store.items import Selection, StoredItem
from jev_plugin.store.labels import LabelKey
from jev_plugin.store.outputs import Contents

_BATCH = 1_000
_NOT_REACHED = "the run has not reached it"


@dataclass(frozen=True, eq=False)
class ItemResult:
    """What became of an item. Most items share theirs with many others."""

    status: str
    judgments: Sequence[Judgment] = ()
    error: Json | None = None

    @classmethod
    def skipped(cls, reason: str) -> "ItemResult":
        return cls("skipped", error={"kind": "skipped", "message": reason})

    @classmethod
    def judged(cls, judgments: Sequence[Judgment]) -> "ItemResult":
        reviews = [judgment.review for judgment in judgments]
        status = next((state for state in ("corrected", "marked wrong", "reviewed") if state in reviews), "judged")
        return cls(status, judgments)


@dataclass(frozen=True)
class Joined:
    """Some items, in order."""

    refs: list[str]
    values: list[Any]
    results: list[ItemResult]


@dataclass(frozen=True)
class _Stretch:
    positions: Sequence[int]
    refs: list[str]
    values: list[Any]
    stored: dict[int, StoredItem]


class Join:
    def __init__(
        self,
        run: StoredRun,
        source: Source | None,
        only: Collection[int] | None = None,
        selection: Selection | None = None,
    ) -> None:
        """Without a source the values are the masked copies. `selection` can bring another threshold for a noul."""
        self._run = run
        self._source = source
        self._only = only
        self._selection = selection
        self._unlabelled_result = lru_cache(maxsize=4_096)(self._result)
        self._truths: dict[int, list[Truth | None]] = defaultdict(lambda: [None] * len(run.names))
        self._labels: dict[LabelKey, bool] = {}  # whether each is a correction
        for index in range(len(run.names)):
            self._read_labels(index)

    def contents(self, judged_items: int) -> Contents:
        run = self._run
        has_every_item = self._only is None and run.status == "complete" and not run.details.is_sample
        return Contents(
            complete=has_every_item and self._source is not None,
            items=judged_items,
            questions=len(run.names),
            corrections=frozenset(key for key, is_correction in self._labels.items() if is_correction),
            confirmations=frozenset(key for key, is_correction in self._labels.items() if not is_correction),
        )

    def __iter__(self) -> Iterator[Joined]:
        for stretch in self._masked_copies() if self._source is None else self._own_values(self._source):
            batch = Joined(stretch.refs, stretch.values, self._results(stretch.positions, stretch.stored))
            if self._only is None:
                yield batch
                continue
            keep = [position in self._only for position in stretch.positions]
            yield Joined(
                list(compress(batch.refs, keep)),
                list(compress(batch.values, keep)),
                list(compress(batch.results, keep)),
            )
        self._run.reopened().whole_text()  # if it was pruned meanwhile, its items would pass for skipped

    def _read_labels(self, index: int) -> None:
        question = self._run.question(index)
        for answer in self._run.store.items.labelled(question):
            self._truths[answer.position][index] = answer.truth
            is_included = self._only is None or answer.position in self._only
            if is_included and answer.is_labelled:
                key = (question.topic.wording, question.topic.context, answer.subject)
                self._labels[key] = answer.outcome != answer.decision

    def _own_values(self, source: Source) -> Iterator[_Stretch]:
        run, start = self._run, 0
        for pairs in in_batches(chain.from_iterable(source.values()), _BATCH):
            refs = [ref for ref, _ in pairs]
            stored = run.store.items.between(run.call.seq, start, start + len(pairs))
            if any(item.ref != refs[position - start] for position, item in stored.items()):
                raise self._changed()
            yield _Stretch(range(start, start + len(pairs)), refs, [value for _, value in pairs], stored)
            start += len(pairs)
        if run.store.db.fingerprint(source.fingerprint).hex() != run.details.fingerprint:
            raise self._changed()

    def _masked_copies(self) -> Iterator[_Stretch]:
        run, items = self._run, self._run.store.items
        for start in range(0, run.tally.counts.total, _BATCH):
            stored = items.between(run.call.seq, start, start + _BATCH)
            values = [
                run.content_of(items.answer(run.question(0), position)) if item.status == "judged" else None
                for position, item in stored.items()
            ]
            yield _Stretch(list(stored), [item.ref for item in stored.values()], values, stored)

    def _results(self, positions: Sequence[int], stored: dict[int, StoredItem]) -> list[ItemResult]:
        absent = ItemResult.skipped(_NOT_REACHED if self._run.is_unfinished else NOT_SAMPLED)
        result = self._unlabelled_result
        items = map(stored.get, positions)
        results = [result(item.status, item.outcome) if item else absent for item in items]
        if self._truths:
            for at, position in enumerate(positions):
                if position in self._truths and position in stored:
                    results[at] = self._result("judged", stored[position].outcome, self._truths[position])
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

    def _changed(self) -> JevError:
        return invalid(
            f"The source has changed since {self._run.call.id} read it, so nothing was written. Map it again; "
            "unchanged items are free."
        )
