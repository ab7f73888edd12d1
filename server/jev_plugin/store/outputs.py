"""The result files that jev has written, and how much each holds."""

from pathlib import Path

import msgspec

from jev_plugin.store.database import Database
from jev_plugin.store.labels import LabelKey


class Contents(msgspec.Struct, frozen=True):
    complete: bool  # no item is missing, and the text is the user's own
    items: int = 0  # that have answers
    questions: int = 0
    corrections: frozenset[LabelKey] = frozenset()
    confirmations: frozenset[LabelKey] = frozenset()  # labels that agree with Jev; these are not stored


class WrittenFile(msgspec.Struct):
    hash: bytes
    contents: Contents


class Outputs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, path: Path) -> WrittenFile | None:
        key = self._db.fingerprint(str(path))
        rows = self._db.rows("SELECT content, complete, items, questions FROM outputs WHERE path = ?", [key])
        if not rows:
            return None
        content_hash, complete, items, questions = rows[0]
        corrections = self._db.rows("SELECT wording, context, subject FROM output_corrections WHERE path = ?", [key])
        return WrittenFile(content_hash, Contents(bool(complete), items, questions, frozenset(map(tuple, corrections))))

    def move_correction(self, old: LabelKey, new: LabelKey) -> None:
        """For a label that is carried over: a result that has the new one holds no less than a file with the old."""
        self._db.change(
            """UPDATE OR REPLACE output_corrections SET (wording, context, subject) = (?, ?, ?)
               WHERE (wording, context, subject) = (?, ?, ?)""",
            [*new, *old],
        )

    def remember(self, path: Path, file: WrittenFile) -> None:
        key, contents = self._db.fingerprint(str(path)), file.contents
        row = (key, file.hash, contents.complete, contents.items, contents.questions)
        self._db.insert("INSERT OR REPLACE INTO outputs", [row])
        self._db.change("DELETE FROM output_corrections WHERE path = ?", [key])
        self._db.insert("INSERT INTO output_corrections", [(key, *correction) for correction in contents.corrections])
