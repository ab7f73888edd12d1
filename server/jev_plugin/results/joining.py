"""Joins a run's answers to the user's own values again, for an export or for records."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from jev_plugin.results.item_results import ItemResult, ItemResults
from jev_plugin.results.reopening import AnySource, check_unchanged, source_has_changed, stored_copies
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.records import in_batches
from jev_plugin.store.items import StoredItem

_BATCH = 1_000

ExtraRows = Callable[[range], list[tuple[Any, ...]]]


@dataclass(frozen=True)
class Joined:
    """Some items, as parallel lists."""

    positions: Sequence[int]
    refs: list[str]
    values: list[Any]
    results: list[ItemResult]
    extras: list[tuple[Any, ...]]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(self.positions, self.refs, self.values, self.results, self.extras, strict=True)

    @classmethod
    def of_rows(cls, rows: Sequence[tuple[Any, ...]]) -> Joined:
        return cls(*map(list, zip(*rows, strict=True)))


class Join:
    def __init__(
        self,
        run: StoredRun,
        source: AnySource | None,
        results: ItemResults,
        only: Sequence[int] | None = None,
        extra_rows: ExtraRows | None = None,
    ) -> None:
        """Without a source the values are the masked copies. `only` has the wanted positions, in the wanted order."""
        self._run = run
        self._source = source
        self._results = results
        self._only = only
        self._extra_rows: ExtraRows = extra_rows or (lambda positions: [()] * len(positions))

    def __iter__(self) -> Iterator[Joined]:
        batches = self._masked_copies() if self._source is None else self._own_values(self._source)
        if self._only is None:
            yield from batches
        else:
            wanted = set(self._only)
            rows = (row for batch in batches for row in batch.rows() if row[0] in wanted)
            if list(self._only) != sorted(wanted):
                by_position = {row[0]: row for row in rows}
                rows = (by_position[position] for position in self._only)
            yield from map(Joined.of_rows, in_batches(rows, _BATCH))
        self._run.reopened().whole_text()  # if it was pruned meanwhile, its items would pass for skipped

    def _own_values(self, source: AnySource) -> Iterator[Joined]:
        run, start = self._run, 0
        for pairs in in_batches(chain.from_iterable(source.values()), _BATCH):
            positions, refs = range(start, start + len(pairs)), [ref for ref, _ in pairs]
            stored = run.store.items.between(run.call.seq, start, positions.stop)
            if positions.stop > run.size > 0 or any(item.ref != refs[at - start] for at, item in stored.items()):
                raise source_has_changed(run)
            yield self._joined(positions, refs, [value for _, value in pairs], stored)
            start = positions.stop
        check_unchanged(run, source)

    def _masked_copies(self) -> Iterator[Joined]:
        for positions, stored, values in stored_copies(self._run, with_unsent=True):
            refs = [stored[position].ref if position in stored else "" for position in positions]
            if rows := [row for row in self._joined(positions, refs, values, stored).rows() if row[0] in stored]:
                yield Joined.of_rows(rows)

    def _joined(self, positions: range, refs: list[str], values: list[Any], stored: dict[int, StoredItem]) -> Joined:
        return Joined(positions, refs, values, self._results.at(positions, stored), self._extra_rows(positions))
