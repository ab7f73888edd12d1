"""The items that were drawn at random for an audit. Runs over the same items have the same `population`."""

from collections.abc import Sequence

import msgspec

from jev_plugin.store.database import Database


class Draw(msgspec.Struct, array_like=True, gc=False):
    position: int
    rank: int | None  # in the order of drawing; None if a caller drew it, and said so
    ends_sample: bool  # a page or a sheet ended here


class Audits:
    def __init__(self, db: Database) -> None:
        self._db = db

    def draws(self, population: str) -> list[Draw]:
        sql = "SELECT position, rank, ends_sample FROM audit_draws WHERE population = ? ORDER BY rank, position"
        return [Draw(position, rank, bool(ends)) for position, rank, ends in self._db.rows(sql, [population])]

    def has(self, population: str, position: int) -> bool:
        return bool(
            self._db.value("SELECT 1 FROM audit_draws WHERE population = ? AND position = ?", [population, position])
        )

    def add(self, population: str, positions: Sequence[int], ends: Sequence[int]) -> None:
        """Those that were drawn before keep their rank. `ends` are the positions at which a sample ends."""
        next_rank = self._db.value(
            "SELECT coalesce(max(rank) + 1, 0) FROM audit_draws WHERE population = ?", [population]
        )
        rows = [(population, position, rank, False) for rank, position in enumerate(positions, next_rank)]
        self._db.insert("INSERT OR IGNORE INTO audit_draws", rows)
        for position in ends:
            self._db.change(
                "UPDATE audit_draws SET ends_sample = 1 WHERE population = ? AND position = ?", [population, position]
            )

    def claim(self, population: str, position: int) -> bool:
        """Records a caller's own draw. False if the item is part of one of ours, whose rules then hold."""
        self._db.change("INSERT OR IGNORE INTO audit_draws VALUES (?, ?, NULL, 0)", [population, position])
        sql = "SELECT rank IS NULL FROM audit_draws WHERE population = ? AND position = ?"
        return bool(self._db.value(sql, [population, position]))

    def withdraw_claim(self, population: str, position: int) -> None:
        sql = "DELETE FROM audit_draws WHERE population = ? AND position = ? AND rank IS NULL"
        self._db.change(sql, [population, position])
