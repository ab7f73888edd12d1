"""What was spent and saved: a row for each request or cache hit, and totals by the hour for quick reports."""

import time
from typing import NamedTuple

from jev_plugin.store.database import HOUR_MS, Database, Row, now_ms, placeholders


class Charge(NamedTuple):
    ts: int
    project: str
    job: str
    model: str
    call_id: str | None = None
    request_id: str | None = None
    answered: int = 0
    cache_hits: int = 0
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unconfirmed_usd: float = 0  # the estimate for attempts that got no reply
    saved_input_tokens: int = 0
    saved_usd: float = 0
    live_latency_ms: float = 0


AMOUNTS = Charge._fields[Charge._fields.index("answered") :]
_INSERT = f"INSERT INTO ledger (day, {', '.join(Charge._fields)}) VALUES (?, {placeholders(Charge._fields)})"
_SUMS = ", ".join(f"sum({amount}) AS {amount}" for amount in AMOUNTS)


def local_day(ts: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(max(0, ts) / 1000))


class Ledger:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, charge: Charge) -> None:
        with self._db.write() as connection:
            connection.execute(_INSERT, (local_day(charge.ts), *charge))

    def spent_today_usd(self) -> float:
        sql = "SELECT total(cost_usd + unconfirmed_usd) FROM ledger_hours WHERE day = ?"
        return float(self._db.value(sql, [local_day(now_ms())]))

    def totals(self, since: int) -> list[Row]:
        """By day, project, job and model. Whole hours come from the totals, and the first part-hour from the rows."""
        first_whole_hour = since // HOUR_MS + 1
        select = f"SELECT day, project, job, model, {_SUMS}"
        group = "GROUP BY day, project, job, model"
        return self._db.rows(
            f"""{select} FROM ledger WHERE ts >= ? AND ts < ? {group} UNION ALL
                {select} FROM ledger_hours WHERE hour >= ? AND day >= ? {group}""",
            [since, first_whole_hour * HOUR_MS, first_whole_hour, local_day(since - 26 * HOUR_MS)],
        )

    def add_context(self, read_tokens: int, exchanged_tokens: int) -> None:
        with self._db.write() as connection:
            connection.execute(
                """INSERT INTO context_hours VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
                   SET read_tokens = read_tokens + ?2, exchanged_tokens = exchanged_tokens + ?3""",
                [now_ms() // HOUR_MS, read_tokens, exchanged_tokens],
            )

    def context(self, since: int) -> tuple[int, int]:
        (read, exchanged), *_ = self._db.rows(
            "SELECT total(read_tokens), total(exchanged_tokens) FROM context_hours WHERE hour >= ?",
            [since // HOUR_MS],
        )
        return int(read), int(exchanged)
