"""Gathers the masked cells of a source by column, as it is read. They are for conditions and groups, and never sent."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import msgspec

from jev_plugin.model.column_table import ColumnTable
from jev_plugin.model.columns import Block, Column, decode_block
from jev_plugin.model.items import Item
from jev_plugin.sources.spool import Spool

MAX_COLUMNS = 2_000  # rows of JSON can each bring new names


class Cells:
    def __init__(self) -> None:
        self.size = 0
        self.bytes_by_column: Counter[str] = Counter()
        self._spool = Spool()
        self._blocks: dict[str, list[tuple[int, int]]] = defaultdict(list)  # each one's start, and number in the spool

    @property
    def names(self) -> list[str]:
        return list(self._blocks)

    def add(self, items: Sequence[Item]) -> None:
        rows = [item.cells or {} for item in items]
        for name in dict.fromkeys(chain.from_iterable(rows)):
            if name in self._blocks or len(self._blocks) < MAX_COLUMNS:
                block = msgspec.json.encode(Block.of([row.get(name) for row in rows]))
                self._blocks[name].append((self.size, len(self._spool)))
                self._spool.extend([block])
                self.bytes_by_column[name] += len(block)
        self.size += len(rows)

    def encoded_blocks(self, name: str) -> Iterator[tuple[int, bytes]]:
        return ((start, self._spool.read(number)) for start, number in self._blocks.get(name, ()))

    def column(self, name: str) -> Column:
        return Column.of_blocks(((start, decode_block(block)) for start, block in self.encoded_blocks(name)), self.size)

    def table(self) -> ColumnTable:
        return ColumnTable(self.size, {name: partial(self.column, name) for name in self._blocks})
