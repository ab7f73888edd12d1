"""The masked columns of a run's source, and the pairs of a run that matches two sources."""

from collections.abc import Sequence
from typing import Any

import msgspec

from jev_plugin.model.columns import Column, decode_block
from jev_plugin.model.items import Pairs
from jev_plugin.store.database import Database

ColumnBlock = tuple[str, int, bytes]  # a column's name, the position of the block's first cell, and its JSON


class Columns:
    def __init__(self, db: Database, *, keeps_text: bool) -> None:
        self._db = db
        self.keeps_text = keeps_text

    def add(self, run: int, blocks: Sequence[ColumnBlock]) -> None:
        if self.keeps_text:
            self._db.insert("INSERT OR REPLACE INTO run_columns", [(run, *block) for block in blocks])

    def names(self, run: int) -> list[str]:
        return self._db.values("SELECT name FROM run_columns WHERE run = ? GROUP BY name ORDER BY min(rowid)", [run])

    def column(self, run: int, name: str, size: int) -> Column:
        rows = self._db.rows(
            "SELECT start, block FROM run_columns WHERE run = ? AND name = ? ORDER BY start", [run, name]
        )
        return Column.of_blocks(((start, decode_block(block)) for start, block in rows), size)

    def cell(self, run: int, name: str, position: int) -> Any:
        """Reads only the block that holds it."""
        sql = (
            "SELECT start, block FROM run_columns WHERE run = ? AND name = ? AND start <= ? ORDER BY start DESC LIMIT 1"
        )
        blocks = [(start, decode_block(block)) for start, block in self._db.rows(sql, [run, name, position])]
        return next((block.cell(position - start) for start, block in blocks if position - start < block.size), "")

    def save_pairs(self, run: int, pairs: Pairs) -> None:
        self._db.change("INSERT OR REPLACE INTO run_pairs VALUES (?, ?)", [run, msgspec.json.encode(pairs).decode()])

    def pairs(self, run: int) -> Pairs | None:
        stored = self._db.value("SELECT pairs FROM run_pairs WHERE run = ?", [run])
        return stored and msgspec.json.decode(stored, type=Pairs)
