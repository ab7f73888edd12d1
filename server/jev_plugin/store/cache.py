"""One answer per question, what each alias last resolved to, and the verdicts of layout checks."""

from collections.abc import Sequence
from functools import lru_cache, partial

import msgspec

from jev_plugin.clock import DAY_MS, now_ms
from jev_plugin.model.results import LayoutCheck
from jev_plugin.store.database import Database, placeholders
from jev_plugin.store.retention import Retention
from jev_plugin.store.writer import Writer

_KEYS_PER_QUERY = 1_024


class CachedAnswer(msgspec.Struct, array_like=True, gc=False):
    answer: str  # JSON
    input_tokens: float  # this answer's share of the request that bought it
    output_tokens: float
    used_at: int


class Alias(msgspec.Struct):
    version: str
    seen_at: int


_decode_found = msgspec.json.Decoder(dict[int, CachedAnswer]).decode


class Cache:
    def __init__(self, db: Database, writer: Writer, retention: Retention) -> None:
        self._db = db
        self._writer = writer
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

    def get(self, keys: Sequence[bytes], since: float) -> list[CachedAnswer | None]:
        """For each key, the answer that was bought at or after `since` and has not expired."""
        since = max(since, now_ms() + 1 - self._retention.limits.cache_ttl_days * DAY_MS)
        answers: list[CachedAnswer | None] = []
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            found = _decode_found(self._db.value(_lookup_query(len(some)), [*some, since]))
            answers += map(found.get, range(len(some)))
        return answers

    def put(self, keys: Sequence[bytes], answers: Sequence[str], tokens: tuple[int, int], work: bytes | None) -> None:
        """`work` names the run that needs these answers, so that eviction spares them until it has finished."""
        now = now_ms()
        input_share, output_share = tokens[0] / len(keys), tokens[1] / len(keys)
        rows = [
            (key, answer, input_share, output_share, now, now, work) for key, answer in zip(keys, answers, strict=True)
        ]
        self._db.insert("INSERT OR REPLACE INTO answers", rows)
        self._retention.answers_added(len(keys))

    def mark_used(self, keys: Sequence[bytes], work: bytes | None) -> None:
        sql = "UPDATE answers SET used_at = ?, work = coalesce(?, work) WHERE key IN ({})"
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            change = partial(self._db.change, sql.format(placeholders(len(some))), [now_ms(), work, *some])
            self._writer.submit_background(change)

    def alias(self, endpoint: str, name: str) -> Alias | None:
        rows = self._db.rows("SELECT version, seen_at FROM aliases WHERE endpoint = ? AND name = ?", [endpoint, name])
        return Alias(*rows[0]) if rows else None

    def remember_alias(self, endpoint: str, name: str, version: str) -> None:
        self._db.change("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?, ?)", [endpoint, name, version, now_ms()])

    def layout_check(self, work: str) -> LayoutCheck | None:
        report = self._db.value("SELECT report FROM layout_checks WHERE key = ?", [self._db.fingerprint(work)])
        return None if report is None else msgspec.json.decode(report, type=LayoutCheck)

    def remember_layout_check(self, work: str, check: LayoutCheck) -> None:
        report = msgspec.json.encode(check).decode()
        self._db.change("INSERT OR REPLACE INTO layout_checks VALUES (?, ?)", [self._db.fingerprint(work), report])

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM answers"))

    def clear(self) -> int:
        def delete() -> int:
            self._db.change("DELETE FROM aliases")
            self._db.change("DELETE FROM layout_checks")
            return self._db.change("DELETE FROM answers")

        removed = self._writer.commit(delete)
        self._db.shrink()
        return removed


@lru_cache(maxsize=16)
def _lookup_query(key_count: int) -> str:
    """The answers come as one JSON object, by position: fetching row by row takes longer than finding them."""
    numbered_keys = ",".join(f"({position},?)" for position in range(key_count))
    return f"""SELECT json_group_object(CAST(column1 AS TEXT), json_array(answer, input_tokens, output_tokens, used_at))
               FROM (VALUES {numbered_keys}) CROSS JOIN answers ON key = column2 WHERE created_at >= ?"""
