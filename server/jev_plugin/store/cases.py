"""The cases of evaluations, one row for each case and question."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from jev_plugin.jsontext import Json
from jev_plugin.model.questions import Outcome
from jev_plugin.store.database import Database


class StoredCase(msgspec.Struct, omit_defaults=True):
    ref: str
    question: str
    status: Literal["pass", "fail", "error"]
    answer: Outcome | None = None
    expected: Outcome | list[Outcome] | None = None
    p: float | None = None  # of the decision
    text: str | None = None  # the masked JSON that was sent, cut short if it is long
    error: Json | None = None


class Cases:
    def __init__(self, db: Database, *, keeps_text: bool) -> None:
        self._db = db
        self._keeps_text = keeps_text

    def add(self, run: int, cases: Sequence[StoredCase]) -> None:
        """They lie among the items of runs, and so are pruned like them."""
        if not self._keeps_text:
            cases = [msgspec.structs.replace(case, answer=None, expected=None, text=None) for case in cases]
        rows = [(run, n, case.ref, case.status, msgspec.json.encode(case).decode()) for n, case in enumerate(cases)]
        self._db.insert("INSERT OR REPLACE INTO run_items", rows)

    def of(self, run: int) -> list[StoredCase]:
        stored = self._db.values("SELECT outcome FROM run_items WHERE run = ? ORDER BY position", [run])
        return list(map(msgspec.json.Decoder(StoredCase).decode, stored))
