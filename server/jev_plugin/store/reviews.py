"""The log of reviews, which is only ever added to. What they amount to is in `labels`."""

import json

import msgspec

from jev_plugin.jsontext import encode
from jev_plugin.model.reviews import Review
from jev_plugin.store.database import Database

WHOLE_CALL = -1  # the position of a review that is not about an item of a run


_COLUMNS = ", ".join(Review.__struct_fields__)


class Reviews:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, call: int, position: int, review: Review) -> None:
        values = msgspec.structs.asdict(review) | {"expected": encode(review.expected)}
        self._db.insert(f"INSERT INTO reviews (call, position, {_COLUMNS})", [[call, position, *values.values()]])

    def positions_with_notes(self, call: int) -> list[int]:
        """Some of those notes may have been withdrawn."""
        return self._db.values("SELECT DISTINCT position FROM reviews WHERE call = ? AND note NOT NULL", [call])

    def of(self, call: int, position: int) -> list[Review]:
        sql = f"SELECT {_COLUMNS} FROM reviews WHERE call = ? AND position = ? ORDER BY seq"
        return [
            msgspec.convert(dict(row) | {"expected": json.loads(row["expected"])}, Review, strict=False)
            for row in self._db.rows(sql, [call, position])
        ]
