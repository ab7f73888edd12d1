"""How long things are kept. Only writes prune."""

import sqlite3
import time
from functools import cached_property

from jev_plugin.config.settings import Settings
from jev_plugin.store.database import DAY_MS, Database, now_ms

DEFAULTS = {"cache_ttl_days": 7, "cache_max": 1_000_000, "history_days": 30, "history_max": 10_000}
MOST_RUN_ITEMS = 1_000_000
_LEDGER_DETAIL_DAYS = 400  # the hourly totals stay for ever
_PRUNE_EVERY_S = 600
_SLACK = 20  # a table is pruned again once it has grown by a twentieth of its limit

_UNFINISHED_WORK = """
    SELECT work FROM (SELECT work, progress, max(seq) FROM runs WHERE work IS NOT NULL GROUP BY work)
    WHERE progress != 'complete'"""


class Retention:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._chosen = {name: value for name in DEFAULTS if (value := getattr(settings, name)) is not None}
        self._growth: dict[str, tuple[int, float]] = {}

    @cached_property
    def limits(self) -> dict[str, float]:
        """A limit that this process was not given is the last one that any process was given, if above the default.

        Otherwise a command from a plain shell would prune by the defaults what the server was told to keep.
        """
        stored = {row["name"]: row["value"] for row in self._db.rows("SELECT name, value FROM settings")}
        return {**DEFAULTS, **stored, **self._chosen}

    def answers_added(self, count: int) -> None:
        if self._is_due("cache_max", count):
            self._db.defer(self._prune_cache)

    def call_added(self) -> None:
        if self._is_due("history_max", 1):
            self._db.defer(self.prune_history)

    def prune_history(self) -> None:
        with self._db.write() as connection:
            limits = self._share_limits(connection)
            oldest = max(
                now_ms() - limits["history_days"] * DAY_MS,
                self._db.value(
                    "SELECT ts + 1 FROM calls WHERE reviewed_at IS NULL ORDER BY ts DESC LIMIT 1 OFFSET ?",
                    [int(limits["history_max"])],
                )
                or 0,
            )
            # The newest run stays whatever the limits, because its caller is about to read it.
            doomed = self._db.rows(
                """SELECT seq FROM (
                       SELECT seq, ts, progress, sum(item_count) OVER (ORDER BY seq DESC) AS items_so_far
                       FROM runs JOIN calls USING (seq))
                   WHERE (ts < ? OR items_so_far > ?) AND progress != 'pruned' AND seq < (SELECT max(seq) FROM runs)
                     AND (progress != 'running' OR ts < ?)""",
                [oldest, MOST_RUN_ITEMS, now_ms() - DAY_MS],
            )
            self._forget(connection, [row["seq"] for row in doomed], oldest)
            connection.execute("DELETE FROM ledger WHERE ts < ?", [now_ms() - _LEDGER_DETAIL_DAYS * DAY_MS])

    def clear_history(self, *, reviews_too: bool) -> int:
        with self._db.write() as connection:
            before = self._db.value("SELECT count(*) FROM calls")
            if reviews_too:
                connection.execute("DELETE FROM calls")
                connection.execute("DELETE FROM item_texts")
            self._forget(connection, [row["seq"] for row in self._db.rows("SELECT seq FROM runs")], 2**62)
            removed = int(before - self._db.value("SELECT count(*) FROM calls"))
        self._db.erase_log()
        return removed

    def _forget(self, connection: sqlite3.Connection, runs: list[int], calls_before: float) -> None:
        """Everything that has been reviewed stays."""
        changes = connection.total_changes
        for run in runs:
            connection.execute("DELETE FROM calls WHERE seq = ? AND reviewed_at IS NULL", [run])
            for table in ("run_items", "run_answers"):
                connection.execute(
                    f"DELETE FROM {table} WHERE run = ?1 AND position NOT IN (SELECT position FROM reviews WHERE "
                    "call = ?1)",
                    [run],
                )
            connection.execute("UPDATE runs SET progress = 'pruned', item_count = 0, work = NULL WHERE seq = ?", [run])
        if runs:
            connection.execute("DELETE FROM item_texts WHERE id NOT IN (SELECT text_id FROM run_answers)")
        connection.execute(
            "DELETE FROM calls WHERE ts < ? AND reviewed_at IS NULL AND seq NOT IN (SELECT seq FROM runs)",
            [calls_before],
        )
        if connection.total_changes > changes or calls_before > now_ms():
            connection.execute(
                """DELETE FROM texts WHERE id NOT IN (SELECT state_id FROM calls WHERE state_id NOT NULL)
                                       AND id NOT IN (SELECT questions_id FROM calls WHERE questions_id NOT NULL)"""
            )

    def _prune_cache(self) -> None:
        with self._db.write() as connection:
            limits = self._share_limits(connection)
            connection.execute("DELETE FROM answers WHERE used_at < ?", [now_ms() - limits["cache_ttl_days"] * DAY_MS])
            excess = self._db.value("SELECT count(*) FROM answers") - int(limits["cache_max"])
            connection.execute(
                f"""DELETE FROM answers WHERE key IN (
                        SELECT key FROM answers WHERE work IS NULL OR work NOT IN ({_UNFINISHED_WORK})
                        ORDER BY used_at LIMIT ?)""",
                [max(0, excess)],
            )

    def _share_limits(self, connection: sqlite3.Connection) -> dict[str, float]:
        connection.executemany(
            "INSERT OR REPLACE INTO settings VALUES (?, ?)",
            [(name, max(value, DEFAULTS[name])) for name, value in self._chosen.items()],
        )
        self.__dict__.pop("limits", None)
        return self.limits

    def _is_due(self, limit: str, added: int) -> bool:
        grown, due_at = self._growth.get(limit, (0, 0.0))
        is_due = grown + added >= self.limits[limit] / _SLACK or time.monotonic() >= due_at
        self._growth[limit] = (0, time.monotonic() + _PRUNE_EVERY_S) if is_due else (grown + added, due_at)
        return is_due
