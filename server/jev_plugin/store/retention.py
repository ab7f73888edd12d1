"""How long things are kept. Only writes prune, in a thread of their own and a little at a time."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from jev_plugin.clock import DAY_MS, HOUR_MS, now_ms
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.store.database import Database, placeholders
from jev_plugin.store.ledger import Ledger
from jev_plugin.store.run_locks import RunLocks
from jev_plugin.store.writer import Writer

MOST_RUN_ITEMS = 1_000_000
_LEDGER_DETAIL_DAYS = 400  # the hourly totals stay for ever
_PRUNE_EVERY_S = 600
_GROWTH_BEFORE_PRUNING = 0.05  # of a table's limit
_ROWS_PER_WRITE = 2_000
_BLOCKS_PER_WRITE = 50
_FOR_EVER = 2**62

_UNFINISHED_WORK = """
    SELECT work FROM (SELECT work, status, max(seq) FROM runs WHERE work IS NOT NULL GROUP BY work)
    WHERE status != 'complete'"""
_UNUSED_DRAWS = """
    DELETE FROM audit_draws WHERE population NOT IN (SELECT id FROM calls JOIN runs USING (seq))
        AND population NOT IN (SELECT coalesce(json_extract(details, '$.population'), '') FROM runs)"""
_UNUSED_TEXTS = """
    DELETE FROM texts WHERE id NOT IN (SELECT state_id FROM calls WHERE state_id NOT NULL)
                        AND id NOT IN (SELECT questions_id FROM calls WHERE questions_id NOT NULL)"""


class Limits(msgspec.Struct):
    cache_ttl_days: float = 90
    cache_max: float = 1_000_000
    history_days: float = 30
    history_max: float = 10_000


_DEFAULTS: dict[str, float] = msgspec.structs.asdict(Limits())


class Retention:
    def __init__(self, db: Database, writer: Writer, locks: RunLocks, settings: Settings) -> None:
        self._db = db
        self._writer = writer
        self._locks = locks
        self._chosen = {name: value for name in _DEFAULTS if (value := getattr(settings, name)) is not None}
        self._limits: Limits | None = None
        self._new_answers = self._new_calls = 0
        self._due_at = 0.0
        self._is_wanted = False
        self._pruner: threading.Thread | None = None
        self._scheduling = threading.Lock()

    @property
    def limits(self) -> Limits:
        """A limit that this process was not given is the last one that any process was given, if above the default.

        Otherwise a command from a plain shell would prune by the defaults what the server was told to keep.
        """
        if self._limits is None:
            self._limits = Limits(**self._remembered() | self._chosen)
        return self._limits

    def answers_added(self, count: int) -> None:
        self._new_answers += count
        if self._new_answers >= self.limits.cache_max * _GROWTH_BEFORE_PRUNING or time.monotonic() >= self._due_at:
            self.prune_soon()

    def call_added(self) -> None:
        self._new_calls += 1
        if self._new_calls >= self.limits.history_max * _GROWTH_BEFORE_PRUNING or time.monotonic() >= self._due_at:
            self.prune_soon()

    def prune_soon(self) -> None:
        with self._scheduling:
            self._new_answers = self._new_calls = 0
            self._due_at = time.monotonic() + _PRUNE_EVERY_S
            self._is_wanted = True
            if self._pruner is None:
                self._pruner = threading.Thread(target=self._prune_while_wanted, name="jev-pruner", daemon=True)
                self._pruner.start()

    def wait(self) -> None:
        while pruner := self._pruner:
            pruner.join()

    def clear_history(self, *, reviews_too: bool) -> int:
        """Returns the number of calls that it removed."""
        before = self._db.value("SELECT count(*) FROM calls")
        if reviews_too:
            self._change("DELETE FROM calls")
        self._forget(self._db.values("SELECT seq FROM runs"), _FOR_EVER)
        self._change("DELETE FROM item_texts WHERE hash NOT IN (SELECT text_hash FROM run_answers)")
        self._change(_UNUSED_TEXTS)
        self._change(_UNUSED_DRAWS)
        self._db.shrink()
        return int(before - self._db.value("SELECT count(*) FROM calls"))

    def _prune_while_wanted(self) -> None:
        while True:
            with self._scheduling:
                if not self._is_wanted:
                    self._pruner = None
                    break
                self._is_wanted = False
            with suppress(JevError):  # the next write tries again
                self._write(lambda: None)  # the write that asked for this has then been committed
                self._share_limits()
                self._prune_ledger()
                self._prune_cache()
                self._prune_history()
        self._db.close()

    def _remembered(self) -> dict[str, float]:
        stored = {row["name"]: row["value"] for row in self._db.rows("SELECT name, value FROM settings")}
        return {name: max(default, stored.get(name, 0)) for name, default in _DEFAULTS.items()}

    def _share_limits(self) -> None:
        remembered = self._remembered()
        for name, value in self._chosen.items():
            if max(value, _DEFAULTS[name]) != remembered[name]:
                self._change("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
        self._limits = Limits(**remembered | self._chosen)

    def _prune_ledger(self) -> None:
        ledger, an_hour_ago = Ledger(self._db), now_ms() - HOUR_MS
        if ledger.reservations_before(an_hour_ago):
            self._write(partial(ledger.write_off, an_hour_ago))
        self._delete("ledger", "rowid", "ts < ?", now_ms() - _LEDGER_DETAIL_DAYS * DAY_MS)

    def _prune_cache(self) -> None:
        self._delete("answers", "key", "used_at < ?", now_ms() - self.limits.cache_ttl_days * DAY_MS)
        excess = self._db.value("SELECT count(*) FROM answers") - int(self.limits.cache_max)
        if excess > 0:
            evictable = f"work IS NULL OR work NOT IN ({_UNFINISHED_WORK}) ORDER BY used_at LIMIT ?"
            self._delete("answers", "key", evictable, excess)

    def _prune_history(self) -> None:
        newest_beyond_limit = self._db.value(
            "SELECT ts FROM calls WHERE reviewed_at IS NULL ORDER BY ts DESC LIMIT 1 OFFSET ?",
            [int(self.limits.history_max)],
        )
        oldest = max(now_ms() - self.limits.history_days * DAY_MS, (newest_beyond_limit or 0) + 1)
        # The newest run stays whatever the limits, because its caller is about to read it. A parent outlasts its child.
        expired = self._db.rows(
            """SELECT seq, id FROM (
                   SELECT seq, id, ts, runs.status, sum(item_count) OVER (ORDER BY seq DESC) AS items_so_far
                   FROM runs JOIN calls USING (seq))
               WHERE (ts < ? OR items_so_far > ?) AND status != 'pruned' AND seq < (SELECT max(seq) FROM runs)
                 AND seq NOT IN (SELECT parent FROM (SELECT json_extract(details, '$.parent') AS parent FROM runs
                                                     WHERE status != 'pruned') WHERE parent NOT NULL)""",
            [oldest, MOST_RUN_ITEMS],
        )
        runs = [run["seq"] for run in expired if not self._locks.is_held(run["id"])]
        if self._forget(runs, oldest):
            self._change(_UNUSED_TEXTS)
        if runs:
            self._prune_item_texts()

    def _forget(self, runs: Sequence[int], calls_before: float) -> bool:
        """Whether anything went. Everything that has been reviewed stays."""
        for run in runs:
            self._forget_run(run)
        if runs:
            self._change(_UNUSED_DRAWS)
        # The condition is checked again under the lock, because a call can be reviewed at any moment.
        unreviewed = """FROM calls WHERE ts < ? AND reviewed_at IS NULL
                        AND seq NOT IN (SELECT seq FROM runs) AND seq NOT IN (SELECT call FROM labels)"""
        has_old_calls = self._db.value(f"SELECT 1 {unreviewed} LIMIT 1", [calls_before])
        if has_old_calls:
            self._change(f"DELETE {unreviewed}", calls_before)
        return bool(has_old_calls or runs)

    def _forget_run(self, run: int) -> None:
        call = self._db.rows("SELECT id, question_count FROM calls WHERE seq = ?", [run])
        if not call:
            return
        last = self._db.value("SELECT max(position) FROM run_items WHERE run = ?", [run]) or 0
        questions = ",".join(map(str, range(call[0]["question_count"])))
        unreviewed = """run = ?1 AND position BETWEEN ?2 AND ?3
                        AND position NOT IN (SELECT position FROM reviews WHERE call = ?1)"""

        def delete(first: int) -> None:
            stretch = [run, first, first + _ROWS_PER_WRITE - 1]
            self._db.change(f"DELETE FROM run_answers WHERE question IN ({questions}) AND {unreviewed}", stretch)
            self._db.change(f"DELETE FROM run_items WHERE {unreviewed}", stretch)

        # If this is cut short, the run no longer passes for whole, and the next pruning finishes it.
        self._change("UPDATE runs SET status = 'pruning', work = NULL WHERE seq = ?", run)
        for first in range(0, last + 1, _ROWS_PER_WRITE):
            self._write(partial(delete, first))
        self._delete("run_columns", "rowid", "run = ?", run, rows_per_write=_BLOCKS_PER_WRITE)
        self._change("DELETE FROM run_pairs WHERE run = ?", run)
        self._change("UPDATE runs SET status = 'pruned', item_count = 0 WHERE seq = ?", run)
        self._change("DELETE FROM calls WHERE seq = ? AND reviewed_at IS NULL", run)
        if not self._locks.is_held(call[0]["id"]):
            self._locks.remove(call[0]["id"])

    def _prune_item_texts(self) -> None:
        """Finding unused texts takes seconds, so it holds no lock. Those that a run has used since are spared."""
        finished = self._db.values("SELECT seq FROM runs WHERE status != 'running'")
        unused = self._db.values("SELECT id FROM item_texts WHERE hash NOT IN (SELECT text_hash FROM run_answers)")
        used_since = """SELECT text_hash FROM run_answers WHERE run IN (
                            SELECT seq FROM runs WHERE seq NOT IN (SELECT value FROM json_each(?)))"""
        for start in range(0, len(unused), _ROWS_PER_WRITE):
            some = unused[start : start + _ROWS_PER_WRITE]
            sql = f"DELETE FROM item_texts WHERE id IN ({placeholders(len(some))}) AND hash NOT IN ({used_since})"
            self._change(sql, *some, str(finished))

    def _delete(
        self, table: str, key: str, condition: str, parameter: float, rows_per_write: int = _ROWS_PER_WRITE
    ) -> None:
        doomed = self._db.values(f"SELECT {key} FROM {table} WHERE {condition}", [parameter])
        for start in range(0, len(doomed), rows_per_write):
            some = doomed[start : start + rows_per_write]
            self._change(f"DELETE FROM {table} WHERE {key} IN ({placeholders(len(some))})", *some)

    def _change(self, sql: str, *parameters: object) -> None:
        self._write(partial(self._db.change, sql, parameters))

    def _write(self, change: Callable[[], object]) -> None:
        self._writer.submit_background(change, hurry=True).result()
