"""One answer per question, what each alias last resolved to, and the verdicts of layout checks."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from jev_plugin.jsontext import Json, encode
from jev_plugin.store.database import DAY_MS, Database, now_ms, placeholders
from jev_plugin.store.retention import Retention

_KEYS_PER_QUERY = 500
_USE_RESOLUTION_MS = 1_000  # a second hit within this time does not rewrite the row


class Entry(NamedTuple):
    answer: str
    input_tokens: float  # this answer's share of the request that bought it
    output_tokens: float


class Cache:
    def __init__(self, db: Database, retention: Retention) -> None:
        self._db = db
        self._retention = retention

    def keys(self, scope: str, state: str, questions: Sequence[str]) -> list[bytes]:
        """`scope` names the endpoint and the model version. None of the three can hold a raw line break."""
        of_state = self._db.hasher()
        of_state.update(f"{scope}\n{state}\n".encode())
        keys = []
        for question in questions:
            of_question = of_state.copy()
            of_question.update(question.encode())
            keys.append(of_question.digest())
        return keys

    def get(self, keys: Sequence[bytes], max_age_ms: float, work: bytes | None) -> dict[bytes, Entry]:
        """`work` names the run that needs these answers, so that eviction spares them until it has finished."""
        now = now_ms()
        oldest = now - min(max_age_ms, self._retention.limits["cache_ttl_days"] * DAY_MS)
        found, used = {}, []
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            for key, answer, input_tokens, output_tokens, used_at in self._db.rows(
                "SELECT key, answer, input_tokens, output_tokens, used_at FROM answers "
                f"WHERE key IN ({placeholders(some)}) AND created_at > ?",
                [*some, oldest],
            ):
                found[key] = Entry(answer, input_tokens, output_tokens)
                if now - used_at > _USE_RESOLUTION_MS:
                    used.append(key)
        if used:
            self._db.defer(lambda: self._mark_used(used, now, work))
        return found

    def put(self, keys: Sequence[bytes], entries: Sequence[Entry], work: bytes | None) -> None:
        now = now_ms()
        with self._db.write() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(key, *entry, now, now, work) for key, entry in zip(keys, entries, strict=True)],
            )
        self._retention.answers_added(len(keys))

    def alias(self, endpoint: str, name: str) -> tuple[str, int] | None:
        """The version that last answered to `name`, and how many milliseconds ago."""
        row = self._db.row("SELECT version, seen_at FROM aliases WHERE endpoint = ? AND name = ?", [endpoint, name])
        return None if row is None else (row[0], now_ms() - row[1])

    def remember_alias(self, endpoint: str, name: str, version: str) -> None:
        with self._db.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO aliases VALUES (?, ?, ?, ?)", [endpoint, name, version, now_ms()]
            )

    def layout_check(self, work: str) -> Json | None:
        report = self._db.value("SELECT report FROM layout_checks WHERE key = ?", [self._db.fingerprint(work)])
        return None if report is None else dict(json.loads(report))

    def remember_layout_check(self, work: str, report: Json) -> None:
        with self._db.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO layout_checks VALUES (?, ?)",
                [self._db.fingerprint(work), encode(report)],
            )

    def describe(self) -> Json:
        return {
            "entries": self._db.value("SELECT count(*) FROM answers"),
            "bytes": self._db.size_in_bytes(),
            "ttl_days": self._retention.limits["cache_ttl_days"],
            "max_entries": int(self._retention.limits["cache_max"]),
        }

    def clear(self) -> int:
        with self._db.write() as connection:
            removed = connection.execute("DELETE FROM answers").rowcount
            connection.execute("DELETE FROM aliases")
            connection.execute("DELETE FROM layout_checks")
        self._db.erase_log()
        return removed

    def _mark_used(self, keys: list[bytes], now: int, work: bytes | None) -> None:
        with self._db.write() as connection:
            connection.executemany(
                "UPDATE answers SET used_at = ?, work = coalesce(?, work) WHERE key = ?",
                [(now, work, key) for key in keys],
            )
