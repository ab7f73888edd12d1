"""What was spent and saved: a row for each request or cache hit, totals by the hour, and what is reserved."""

import msgspec

from jev_plugin.clock import HOUR_MS, local_day, now_ms
from jev_plugin.store.database import Database, placeholders


class Amounts(msgspec.Struct, kw_only=True):
    answered: int = 0  # requests
    cache_hits: int = 0  # jobs that sent nothing
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unconfirmed_usd: float = 0  # the estimate for attempts that got no reply
    saved_input_tokens: int = 0
    saved_usd: float = 0
    live_latency_ms: float = 0
    live_answers: int = 0  # an answer is to one question about one state or item
    cached_answers: int = 0

    @property
    def calls(self) -> int:
        return self.answered + self.cache_hits + self.errors


class Charge(Amounts):
    ts: int
    project: str
    job: str
    model: str
    call_id: str | None = None
    request_id: str | None = None


class Subtotal(Amounts):
    day: str
    project: str
    job: str
    model: str


class LatencyBand(msgspec.Struct):
    """Answered requests whose latency is the same to two significant digits."""

    requests: int
    slowest_ms: float


class Reservation(msgspec.Struct):
    """Money set aside for a request in flight, so that no other process spends it meanwhile."""

    id: str
    ts: int
    project: str
    job: str
    model: str
    usd: float


_CHARGE_FIELDS = Charge.__struct_fields__
_INSERT = f"INSERT INTO ledger (day, {', '.join(_CHARGE_FIELDS)}) VALUES (?, {placeholders(len(_CHARGE_FIELDS))})"
_SUMS = ", ".join(f"sum({amount}) AS {amount}" for amount in Amounts.__struct_fields__)
_SUBTOTALS = f"SELECT day, project, job, model, {_SUMS} FROM {{}} GROUP BY day, project, job, model"

# A window takes its whole hours from the totals, and its first part-hour from the rows.
_OF_PROJECT = "(:project IS NULL OR project = :project)"
_PART_HOUR = f"ts >= :since AND ts < :first_whole_hour * {HOUR_MS} AND {_OF_PROJECT}"
_WHOLE_HOURS = f"hour >= :first_whole_hour AND {_OF_PROJECT}"


class Ledger:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, charge: Charge) -> None:
        self._db.change(_INSERT, (local_day(charge.ts), *msgspec.structs.astuple(charge)))

    def spent_today_usd(self) -> float:
        """With what may have been billed, and what is reserved."""
        sql = """SELECT (SELECT total(cost_usd + unconfirmed_usd) FROM ledger_hours WHERE day = :day)
                      + (SELECT total(usd) FROM reservations WHERE day = :day)"""
        return float(self._db.value(sql, {"day": local_day(now_ms())}))

    def reserve(self, reservation: Reservation) -> None:
        """Adds to an earlier reservation of the same id."""
        self._db.change(
            """INSERT INTO reservations VALUES (:id, :ts, :day, :project, :job, :model, :usd)
               ON CONFLICT DO UPDATE SET usd = usd + :usd, ts = :ts""",
            msgspec.structs.asdict(reservation) | {"day": local_day(reservation.ts)},
        )

    def release(self, reservation_id: str) -> None:
        self._db.change("DELETE FROM reservations WHERE id = ?", [reservation_id])

    def reservations_before(self, ts: int) -> list[Reservation]:
        return self._db.all(Reservation, "SELECT * FROM reservations WHERE ts < ?", [ts])

    def write_off(self, before: int) -> None:
        """What a killed process left reserved may have been billed."""
        for old in self.reservations_before(before):
            self.release(old.id)
            self.add(Charge(old.ts, old.project, old.job, old.model, errors=1, unconfirmed_usd=old.usd))

    def subtotals(self, since: int, project: str | None) -> list[Subtotal]:
        # The day lets SQLite skip older totals. It is early enough for any time zone that they were written in.
        parameters = _window(since, project) | {"day": local_day(since - 26 * HOUR_MS)}
        part_hour = _SUBTOTALS.format(f"ledger WHERE {_PART_HOUR}")
        whole_hours = _SUBTOTALS.format(f"ledger_hours WHERE {_WHOLE_HOURS} AND day >= :day")
        return self._db.all(Subtotal, f"{part_hour} UNION ALL {whole_hours}", parameters)

    def subtotals_of_today(self, project: str | None) -> list[Subtotal]:
        sql = _SUBTOTALS.format(f"ledger_hours WHERE day = :day AND {_OF_PROJECT}")
        return self._db.all(Subtotal, sql, {"day": local_day(now_ms()), "project": project})

    def projects(self) -> list[str]:
        return self._db.values("SELECT DISTINCT project FROM ledger_hours")

    def latencies(self, since: int, project: str | None) -> list[LatencyBand]:
        """The fastest first."""
        return self._db.all(
            LatencyBand,
            f"""SELECT sum(requests) AS requests, max(slowest_ms) AS slowest_ms FROM (
                    SELECT rounded_ms, requests, slowest_ms FROM latency_hours WHERE {_WHOLE_HOURS} UNION ALL
                    SELECT CAST(printf('%.1e', live_latency_ms) AS REAL), 1, live_latency_ms
                    FROM ledger WHERE answered AND {_PART_HOUR})
                GROUP BY rounded_ms ORDER BY rounded_ms""",
            _window(since, project),
        )

    def move(self, old_project: str, new_project: str) -> None:
        """The new project may have charges of its own, even in the same hour."""
        paths, amounts = {"old": old_project, "new": new_project}, Amounts.__struct_fields__
        self._db.change("UPDATE ledger SET project = :new WHERE project = :old", paths)
        self._db.change(
            f"""INSERT INTO ledger_hours (hour, day, project, job, model, {", ".join(amounts)})
                SELECT hour, day, :new, job, model, {", ".join(amounts)} FROM ledger_hours WHERE project = :old
                ON CONFLICT DO UPDATE SET {", ".join(f"{name} = {name} + excluded.{name}" for name in amounts)}""",
            paths,
        )
        self._db.change(
            """INSERT INTO latency_hours
               SELECT hour, :new, rounded_ms, requests, slowest_ms FROM latency_hours WHERE project = :old
               ON CONFLICT DO UPDATE
               SET requests = requests + excluded.requests, slowest_ms = max(slowest_ms, excluded.slowest_ms)""",
            paths,
        )
        for table in ("ledger_hours", "latency_hours"):
            self._db.change(f"DELETE FROM {table} WHERE project = :old", paths)

    def add_context(self, read_tokens: int = 0, exchanged_tokens: int = 0) -> None:
        self._db.change(
            """INSERT INTO context_hours VALUES (:hour, :read, :exchanged) ON CONFLICT DO UPDATE
               SET read_tokens = read_tokens + :read, exchanged_tokens = exchanged_tokens + :exchanged""",
            {"hour": now_ms() // HOUR_MS, "read": read_tokens, "exchanged": exchanged_tokens},
        )

    def context(self, since: int) -> tuple[int, int]:
        """The tokens that tools read by reference, and those of their own arguments and results."""
        sql = "SELECT total(read_tokens), total(exchanged_tokens) FROM context_hours WHERE hour >= ?"
        read, exchanged = self._db.rows(sql, [since // HOUR_MS])[0]
        return int(read), int(exchanged)


def _window(since: int, project: str | None) -> dict[str, object]:
    """`project` None stands for every project."""
    return {"since": since, "first_whole_hour": since // HOUR_MS + 1, "project": project}
