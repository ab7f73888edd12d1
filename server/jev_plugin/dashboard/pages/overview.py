"""What was spent, how quick the answers were, and how often they were right."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import ceil

from starlette.responses import Response

from jev_plugin.clock import local_day, now_ms
from jev_plugin.dashboard.charts import Axis
from jev_plugin.dashboard.visit import Visit
from jev_plugin.model.formatting import money, money_adding_up, money_in_full
from jev_plugin.reports.usage import DaySpend, Usage, usage_in_window
from jev_plugin.reviews.accuracy import accuracy_in_window
from jev_plugin.store.history import Timing

_MOST_DOTS = 500
_MOST_DATES = 4
_LOWEST_SCALE_USD = 1e-5
_BUDGET_IN_VIEW = 20  # times the costliest day; a budget further above it would flatten every bar


@dataclass(frozen=True)
class SpendChart:
    across: Axis
    up: Axis
    days: dict[int, DaySpend]  # by their distance from the first
    most_usd: float


def page(visit: Visit) -> Response:
    store, window = visit.store, visit.window
    days = 1 if visit.period == "today" else int(visit.period)
    usage = usage_in_window(store, visit.jev.answerer.budget, window, days, visit.project)
    timings = store.history.timings(window, _MOST_DOTS)
    return visit.render(
        "overview.html",
        usage=usage,
        spend=_spend_chart(usage, window.since),
        timings=timings,
        latency_axes=_latency_axes(timings, usage) if timings else None,
        accuracies=accuracy_in_window(store, window).to_json()["by_question"],
        money_adding_up=money_adding_up,
        money_in_full=money_in_full,
    )


def _spend_chart(usage: Usage, since: int) -> SpendChart:
    spent = {date.fromisoformat(row.day): row for row in usage.by_day}
    dates = [date.fromisoformat(local_day(since)), date.fromisoformat(local_day(now_ms())), *spent]
    first, count = min(dates), (max(dates) - min(dates)).days + 1
    labelled = range(count - 1, -1, -ceil(count / _MOST_DATES))
    most, budget = max((row.cost_usd for row in usage.by_day), default=0), usage.budget.daily_usd
    top = max(most, _LOWEST_SCALE_USD, budget if budget < most * _BUDGET_IN_VIEW else 0)
    return SpendChart(
        across=Axis(-0.5, count - 0.5, {number: f"{first + timedelta(number):%b %d}" for number in labelled}),
        up=Axis.from_zero(top, lambda usd: money(round(usd, 6))),
        days={(day - first).days: row for day, row in spent.items()},
        most_usd=most,
    )


def _latency_axes(timings: list[Timing], usage: Usage) -> tuple[Axis, Axis]:
    first, last = timings[-1].ts, timings[0].ts
    margin = (last - first) / 12 or 1000
    ticks: dict[float, str] = {ts: f"{datetime.fromtimestamp(ts / 1000):%b %d %H:%M}" for ts in (first, last)}
    slowest = max(4, usage.live_latency_ms.p95 or 0, *(timing.latency_ms for timing in timings))
    return Axis(first - margin, last + margin, ticks), Axis.from_zero(slowest, "{:,.0f} ms".format)
