"""The two caps on spending: the day's budget, which all processes share, and a job's own."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from jev_plugin.answering.jobs import Job
from jev_plugin.clock import local_day, now_ms
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.store.ledger import Ledger, Reservation
from jev_plugin.store.writer import Writer

_MARGIN = 1.15  # a request is reserved at this much of its estimate, which can be too low


@dataclass(slots=True)
class Hold:
    """What is set aside for one request: the price of each attempt that has been or may be billed."""

    job: Job
    version: str
    usd_per_attempt: float
    attempts: int = 0
    id: str = field(default_factory=lambda: secrets.token_hex(8))


class Budget:
    def __init__(self, settings: Settings, ledger: Ledger, writer: Writer) -> None:
        self._settings = settings
        self._ledger = ledger
        self._writer = writer
        self._seen = ("", 0.0)  # the day and its spend, when the ledger could last be read
        self._unrecorded: list[Reservation] = []  # what was sent while it could not be written

    @property
    def daily_usd(self) -> float:
        return self._settings.daily_budget_usd

    def spent_today_usd(self) -> float:
        """With what may have been billed, and what is reserved."""
        with suppress(JevError):
            self._seen = (local_day(now_ms()), self._ledger.spent_today_usd())
        day, spent = self._seen
        return (spent if day == local_day(now_ms()) else 0.0) + self._unrecorded_today()

    def left_usd(self) -> float:
        return max(0.0, self.daily_usd - self.spent_today_usd())

    def check_run(self, job: Job, estimate_usd: float) -> None:
        """Refuses a run that would pass either cap. It reserves nothing: each request does that for itself."""
        self._check_job(job, estimate_usd, "This run")
        self._check_day(estimate_usd, "This run")

    async def cover(self, hold: Hold, attempts: int) -> None:
        """Sets aside the price of that many attempts, where every process sees it, or raises."""
        usd, job = hold.usd_per_attempt, hold.job
        if usd == 0 or hold.attempts >= attempts:
            return
        self._check_job(job, usd, "The next request")
        hold.attempts += 1
        job.reserved_usd += usd
        reservation = Reservation(hold.id, now_ms(), job.caller.project, job.name, hold.version, usd * _MARGIN)
        if job.storage_trouble is None:
            try:
                await asyncio.wrap_future(self._writer.submit(lambda: self._reserve(reservation)))
                return
            except JevError as error:
                if error.kind != "storage":
                    raise
                job.storage_trouble = error
        if job.is_bulk:
            raise job.storage_trouble
        # An ask is answered even when the ledger cannot be written, so this process keeps the account meanwhile.
        self._check_day(reservation.usd, "The next request")
        self._unrecorded.append(reservation)

    def settle(self, hold: Hold, cost_usd: float, unconfirmed_usd: float) -> None:
        job = hold.job
        job.reserved_usd -= hold.attempts * hold.usd_per_attempt
        job.cost_usd += cost_usd
        job.unconfirmed_usd += unconfirmed_usd

    def _reserve(self, reservation: Reservation) -> None:
        self._unrecorded.clear()  # their charges were ahead of this write in the queue
        self._check_day(reservation.usd, "The next request")
        self._ledger.reserve(reservation)

    def _unrecorded_today(self) -> float:
        today = local_day(now_ms())
        return sum(each.usd for each in self._unrecorded if local_day(each.ts) == today)

    def _check_job(self, job: Job, estimate_usd: float, what: str) -> None:
        total = job.cost_usd + job.unconfirmed_usd + job.reserved_usd + estimate_usd
        if estimate_usd and total > job.max_cost_usd:
            raise JevError(
                "budget",
                f"{what} would bring the cost to about ${total:.3g}, above max_cost_usd "
                f"(${job.max_cost_usd:g}). Send less (limit, fields), or raise max_cost_usd if the user agrees.",
            )

    def _check_day(self, estimate_usd: float, what: str) -> None:
        left = self.left_usd()
        if estimate_usd > left:
            raise JevError(
                "budget",
                f"{what} would cost about ${estimate_usd:.3g}, and ${left:.3g} is left of today's budget of "
                f"${self.daily_usd:g}. It starts again at midnight; only the user can raise it, "
                f"with JEV_DAILY_BUDGET_USD in {self._settings.env_file}.",
            )
