"""Prices, and the two caps on spending: the day's budget and a job's own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jev_plugin.config.providers import Endpoint, is_jev
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.judge.work import Job
from jev_plugin.store.database import now_ms
from jev_plugin.store.ledger import Ledger, local_day


class Budget:
    def __init__(self, settings: Settings, endpoint: Endpoint, ledger: Ledger) -> None:
        self._settings = settings
        self._endpoint = endpoint
        self._ledger = ledger
        self._reserved_usd = 0.0
        # What this process knows of the day's spend, which holds the budget while the ledger cannot.
        self._known = ("", 0.0)

    def price(self, model: str, tokens: float) -> float:
        is_free = self._endpoint.is_loopback and not is_jev(model)
        return 0.0 if is_free else tokens * self._settings.usd_per_mtok / 1e6

    def spent_today_usd(self) -> float:
        spent = self._known_today()
        with suppress(JevError):
            spent = max(spent, self._ledger.spent_today_usd())
        self._known = (local_day(now_ms()), spent)
        return spent

    def left_usd(self) -> float:
        return max(0.0, self._settings.daily_budget_usd - self.spent_today_usd())

    def count(self, job: Job, cost_usd: float, unconfirmed_usd: float) -> None:
        job.cost_usd += cost_usd
        job.unconfirmed_usd += unconfirmed_usd
        self._known = (local_day(now_ms()), self._known_today() + cost_usd + unconfirmed_usd)

    def check(self, job: Job, estimate_usd: float, what: str) -> None:
        if estimate_usd == 0:
            return
        committed = job.cost_usd + job.unconfirmed_usd + job.reserved_usd
        if committed + estimate_usd > job.max_cost_usd:
            raise JevError(
                "budget",
                f"{what} would bring the cost to about ${committed + estimate_usd:.3g}, above max_cost_usd "
                f"(${job.max_cost_usd:g}). Send less (limit, fields), or raise max_cost_usd if the user agrees.",
            )
        left = self.left_usd()
        if self._reserved_usd + estimate_usd > left:
            raise JevError(
                "budget",
                f"{what} would cost about ${estimate_usd:.3g}, and ${left:.3g} is left of today's budget of "
                f"${self._settings.daily_budget_usd:g}. It starts again at midnight; only the user can raise it, "
                f"with JEV_DAILY_BUDGET_USD in {self._settings.env_file}.",
            )

    @contextmanager
    def reserving(self, job: Job, estimate_usd: float) -> Iterator[None]:
        self.check(job, estimate_usd, "The next request")
        self._reserved_usd += estimate_usd
        job.reserved_usd += estimate_usd
        try:
            yield
        finally:
            self._reserved_usd -= estimate_usd
            job.reserved_usd -= estimate_usd

    def _known_today(self) -> float:
        day, spent = self._known
        return spent if day == local_day(now_ms()) else 0.0
