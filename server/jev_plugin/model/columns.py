"""A table held by column, which is how conditions and groups read a large run quickly.

A cell is text, as in a CSV, unless it is a JSON list or object. A missing value is the empty text.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import contains
from typing import Any

import msgspec

from jev_plugin.jsontext import as_text
from jev_plugin.model.subsets import Subset

_MOST_CODES = 256  # a code is one byte


class Block(msgspec.Struct, array_like=True, gc=False):
    """The cells of some neighbouring items. Where few of them differ, each is held, and so tested, only once."""

    values: list[Any]
    codes: bytes | None = None  # each cell's index in `values`; without codes, `values` are the cells
    is_nested: bool = False

    @classmethod
    def of(cls, cells: list[Any]) -> Block:
        types = set(map(type, cells))
        cells = list(map(str.strip if types == {str} else _as_cell, cells))
        if types & {list, dict}:
            return cls(cells, is_nested=True)
        distinct = dict.fromkeys(cells)
        if len(distinct) > _MOST_CODES:
            return cls(cells)
        code_of = {cell: code for code, cell in enumerate(distinct)}
        return cls(list(distinct), bytes(map(code_of.__getitem__, cells)))

    @classmethod
    def empty(cls, size: int) -> Block:
        return cls([""], bytes(size))

    @property
    def size(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def cell(self, index: int) -> Any:
        return self.values[index if self.codes is None else self.codes[index]]

    def spread[T](self, results: Sequence[T]) -> Iterable[T]:
        """From a result for each of `values` to a result for each cell."""
        return results if self.codes is None else map(results.__getitem__, self.codes)

    def flags(self, test: Callable[[str], bool]) -> bytes:
        if self.is_nested:
            return bytes(any(map(test, texts_in(value))) for value in self.values)
        return self._spread_flags(bytes(map(test, self.values)))

    def holding(self, part: str, fold: Callable[[str], str]) -> bytes:
        """The cells are folded as one text, and one look at that rules out most blocks."""
        if not self.is_nested:
            whole = fold("\0".join(self.values))
            if part not in whole:
                return bytes(self.size)
            if len(folded := whole.split("\0")) == len(self.values):
                return self._spread_flags(bytes(map(contains, folded, repeat(part))))
        return self.flags(lambda cell: part in fold(cell))

    def _spread_flags(self, verdicts: bytes) -> bytes:
        return verdicts if self.codes is None else self.codes.translate(verdicts.ljust(_MOST_CODES, b"\0"))


decode_block = msgspec.json.Decoder(Block).decode


@dataclass(frozen=True)
class Column:
    blocks: list[Block]
    starts: list[int]  # the position of each block's first cell

    @classmethod
    def of(cls, cells: list[Any]) -> Column:
        return cls([Block.of(cells)], [0])

    @classmethod
    def of_blocks(cls, blocks: Iterable[tuple[int, Block]], size: int) -> Column:
        """Each block comes with its start, in order. Where there is none, the cells are empty."""
        column, end = cls([], []), 0
        for start, block in chain(blocks, [(size, Block([]))]):
            if start > end:
                column.blocks.append(Block.empty(start - end))
                column.starts.append(end)
            column.blocks.append(block)
            column.starts.append(start)
            end = start + block.size
        return column

    def cell(self, position: int) -> Any:
        at = bisect_right(self.starts, position) - 1
        return self.blocks[at].cell(position - self.starts[at])

    def texts(self) -> Iterator[str]:
        """Every text that the column holds, at least once."""
        return chain.from_iterable(
            chain.from_iterable(map(texts_in, block.values)) if block.is_nested else block.values
            for block in self.blocks
        )

    def cell_texts(self) -> Iterator[str]:
        """As `texts`, but once for each cell."""
        return chain.from_iterable(key if isinstance(key, tuple) else (key,) for key in self.keys())

    def keys(self) -> Iterator[str | tuple[str, ...]]:
        """Each cell in a form that can be counted. A list gives the texts of its members."""
        return chain.from_iterable(
            block.spread([tuple(texts_in(value)) for value in block.values] if block.is_nested else block.values)
            for block in self.blocks
        )

    def where(self, test: Callable[[str], bool]) -> Subset:
        """A list passes if any of its members does."""
        return Subset(b"".join(block.flags(test) for block in self.blocks))

    def search(self, part: str, fold: Callable[[str], str]) -> Subset:
        """The cells that hold `part` once they are folded."""
        return Subset(b"".join(block.holding(part, fold) for block in self.blocks))

    def inner(self, pick: Callable[[Any], Any]) -> Column:
        """The column of what `pick` finds in each cell."""
        return Column([Block.of(list(block.spread([*map(pick, block.values)]))) for block in self.blocks], self.starts)

    def rewritten(self, rewrite: Callable[[str], str]) -> Column:
        blocks = [
            Block([[*map(rewrite, texts_in(value))] for value in block.values], is_nested=True)
            if block.is_nested
            else Block(list(map(rewrite, block.values)), block.codes)
            for block in self.blocks
        ]
        return Column(blocks, self.starts)


def texts_in(cell: Any) -> list[str]:
    """There is always one, since an empty list counts as an empty cell."""
    if isinstance(cell, list):
        return [text for member in cell for text in texts_in(member)] or [""]
    return [as_text(_as_cell(cell))]


def _as_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return value
    return "" if value is None else as_text(value).strip()
