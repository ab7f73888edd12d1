"""A source whose items are pairs: an item of one source beside an item of another, or of the same."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from jev_plugin.errors import invalid, listed
from jev_plugin.jsontext import Json
from jev_plugin.model.column_table import ALL_TEXT
from jev_plugin.model.fields import folded
from jev_plugin.model.items import Item, Pairs, Part, SourceDescription, check_item_count, pair_ref
from jev_plugin.sources.cells import Cells
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.source import Source
from jev_plugin.sources.spool import Spool

_SIDES = ("left", "right")
_PAIRS_PER_BATCH = 200


class Pairing(NamedTuple):
    left: int
    right: int  # negative for an item that is in no pair
    skipped: str | None = None  # why it is in none


class Side:
    """The items of one source, read once."""

    def __init__(self, source: Source) -> None:
        self.cells = Cells()
        self.unusable: dict[int, Item] = {}  # skipped or faulty
        self.cut_short = 0
        self._spool = Spool()
        hasher = hashlib.blake2b()
        for items in source.items(with_cells=True):
            self.unusable |= {position: item for position, item in enumerate(items, len(self)) if not item.parts}
            self.cut_short += sum(len(item.parts) > 1 for item in items)
            self.cells.add(items)
            records = [msgspec.json.encode([item.ref, item.parts and item.parts[0].text, item.cells]) for item in items]
            self._spool.extend(records)
            hasher.update(b"".join(records))
        self.digest = hasher.digest()

    def __len__(self) -> int:
        return len(self._spool)

    def item(self, position: int) -> tuple[str, str, Json]:
        """Its ref, the JSON that is sent, and its cells."""
        ref, text, cells = msgspec.json.decode(self._spool.read(position))
        return ref, text, cells or {}


Choose = Callable[[Side, Side], Iterable[Pairing]]


class PairSource:
    unit = "pair"
    is_one_table = False
    separator = None

    def __init__(self, left: Source, right: Source | None, pairs: Pairs | Choose) -> None:
        """Without `right`, `left` is paired with itself. `pairs` are those of a stored run, or how to find them."""
        self._sources = (left, right or left)
        self._choose: Choose = (
            pairs if callable(pairs) else lambda *_: map(Pairing, pairs.left, pairs.right, strict=True)
        )
        self.pairs = Pairs([], [], right is None) if callable(pairs) else pairs
        self.repeats: dict[str, str] = {}
        self._notes: list[str] = []

    def items(self, *, with_cells: bool = False) -> Iterator[list[Item]]:
        left = Side(self._sources[0])
        right = left if self.pairs.is_within_one_source else Side(self._sources[1])
        self._check_fields()
        self._notes = _notes_on(left, right)
        pairs = Pairs([], [], self.pairs.is_within_one_source)
        for pairings in in_batches(self._choose(left, right), _PAIRS_PER_BATCH):
            pairs.left += [pairing.left for pairing in pairings]
            pairs.right += [pairing.right for pairing in pairings]
            check_item_count(len(pairs.left))
            yield [_item_of(pairing, left, right, with_cells) for pairing in pairings]
        self.pairs = pairs

    def values(self) -> Iterator[list[tuple[str, Any]]]:
        lefts = _values_at(self._sources[0], {*self.pairs.left, *self.pairs.right})
        rights = lefts if self.pairs.is_within_one_source else _values_at(self._sources[1], set(self.pairs.right))

        def ref_and_value(left: int, right: int) -> tuple[str, Any]:
            ref, value = lefts.get(left, ("", None))  # a source that has shrunk is noticed by its refs
            if right not in rights:
                return ref, {"left": value}
            return pair_ref(ref, rights[right][0]), {"left": value, "right": rights[right][1]}

        return in_batches(map(ref_and_value, self.pairs.left, self.pairs.right, strict=True))

    @property
    def columns(self) -> list[str]:
        return _of_both_sides(source.columns for source in self._sources)

    @property
    def sent_columns(self) -> list[str]:
        return _of_both_sides(source.sent_columns for source in self._sources)

    @property
    def is_in_memory(self) -> bool:
        return all(source.is_in_memory for source in self._sources)

    @property
    def fingerprint(self) -> str:
        return hashlib.blake2b(" ".join(source.fingerprint for source in self._sources).encode()).hexdigest()

    def masked(self, names: Iterable[str]) -> list[str]:
        return self._sources[0].masked(names)

    def describe(self) -> SourceDescription:
        left, right = (source.describe() for source in self._sources)
        sent = self.sent_columns
        return SourceDescription(
            unit=self.unit,
            columns_sent=listed(self.masked(sent)),
            columns_not_sent=listed(self.masked(name for name in self.columns if name not in sent)),
            encoding=listed(dict.fromkeys(filter(None, [left.encoding, right.encoding]))),
            notes=[*dict.fromkeys(left.notes + right.notes), *self._notes],
        )

    def _check_fields(self) -> None:
        """The two sources may name their columns differently, so a field need be in only one."""
        sent = {folded(name) for source in self._sources for name in source.sent_columns}
        if absent := [name for name in self._sources[0].fields or self._sources[1].fields if folded(name) not in sent]:
            raise invalid(
                f"fields names {listed(absent)}, which neither source has. They have: "
                f"{listed(self.masked(dict.fromkeys(name for source in self._sources for name in source.columns)))}."
            )


def _item_of(pairing: Pairing, left: Side, right: Side, with_cells: bool) -> Item:
    if pairing.left in left.unusable:
        return left.unusable[pairing.left]
    left_ref, left_text, left_cells = left.item(pairing.left)
    if pairing.right < 0:
        return Item(left_ref, skipped=pairing.skipped or "in no pair")
    right_ref, right_text, right_cells = right.item(pairing.right)
    ref = pair_ref(left_ref, right_ref)
    item = Item(ref, (Part(ref, f'{{"left":{left_text},"right":{right_text}}}'),))
    if with_cells:
        item.cells = _on_side("left", left_cells) | _on_side("right", right_cells)
    return item


def _on_side(side: str, cells: Json) -> Json:
    if list(cells) == [ALL_TEXT]:
        return {side: cells[ALL_TEXT]}
    return {f"{side}.{name}": cell for name, cell in cells.items()}


def _of_both_sides(columns: Iterable[list[str]]) -> list[str]:
    sides = zip(_SIDES, columns, strict=True)
    return [name for side, names in sides for name in [f"{side}.{name}" for name in names] or [side]]


def _values_at(source: Source, positions: set[int]) -> dict[int, tuple[str, Any]]:
    values = (each for batch in source.values() for each in batch)
    return {position: each for position, each in enumerate(values) if position in positions}


def _notes_on(left: Side, right: Side) -> list[str]:
    notes = []
    if right is not left and right.unusable:
        refs = listed(item.ref for item in list(right.unusable.values())[:3])
        notes.append(f"{len(right.unusable):,} item(s) of against are empty, withheld or faulty, such as {refs}")
    if cut_short := sum(side.cut_short for side in {left, right}):
        notes.append(f"{cut_short:,} item(s) are too long for a pair, and only their start was compared")
    return notes
