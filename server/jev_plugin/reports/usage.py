"""The cost report. It covers every project, because they share one budget."""

from collections import defaultdict
from collections.abc import Sequence

from jev_plugin.answering.budget import Budget
from jev_plugin.model.results import Result, dollars
from jev_plugin.reports.figures import Latency, Total
from jev_plugin.reports.project_names import project_names
from jev_plugin.store import Store
from jev_plugin.store.history import Window
from jev_plugin.store.ledger import Subtotal

_MOST_PROJECTS = 10


class Today(Result):
    hit_rate: float
    answers: int
    cached_answers: int
    calls: int
    cost_usd: float
    possibly_billed_usd: float = 0

    @classmethod
    def of(cls, total: Total) -> Today:
        possibly_billed = total.unconfirmed_usd or 0
        return cls(total.hit_rate, total.answers, total.cached_answers, total.calls, total.cost_usd, possibly_billed)


class DaySpend(Result):
    day: str
    calls: int
    cache_hits: int
    input_tokens: int
    cost_usd: float


class ModelSpend(Result):
    resolved_model: str
    calls: int
    cost_usd: float


class JobSpend(Result):
    job: str
    calls: int
    cost_usd: float


class ProjectSpend(Result):
    project: str
    calls: int
    cost_usd: float


class BudgetState(Result):
    daily_usd: float
    spent_today_usd: float
    left_usd: float

    @classmethod
    def of(cls, budget: Budget) -> BudgetState:
        return cls(budget.daily_usd, dollars(budget.spent_today_usd()), dollars(budget.left_usd()))


class ResentStates(Result):
    calls: int
    estimated_input_tokens: int
    examples: list[str]


class ContextAvoided(Result):
    estimated_tokens: int
    read_by_reference: int
    arguments_and_results: int


class CacheState(Result):
    entries: int
    bytes: int
    ttl_days: float
    max_entries: int


class Usage(Result):
    """Its `calls` are API requests and cache hits, and `hit_rate` is the share of `answers` that were cached."""

    window_days: float
    hit_rate: float
    answers: int
    cached_answers: int
    calls: int
    live_calls: int
    cache_hits: int
    errors: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    saved_input_tokens: int
    saved_usd: float
    avg_live_latency_ms: int | None
    live_latency_ms: Latency
    today: Today
    by_day: list[DaySpend]
    models: list[ModelSpend]
    by_job: list[JobSpend]
    by_project: list[ProjectSpend]
    budget: BudgetState
    resent_states: ResentStates
    context_avoided: ContextAvoided
    cache: CacheState
    store: str
    possibly_billed_usd: float = 0


def usage_report(store: Store, budget: Budget, days: float, project: str | None) -> Usage:
    """`project` limits only the examples of states that were sent again."""
    return usage_in_window(store, budget, Window.of_days(days, None), days, project)


def usage_in_window(store: Store, budget: Budget, window: Window, days: float, examples_from: str | None) -> Usage:
    """The budget, the cache and the context avoided are those of all projects, whatever the window's."""
    rows = store.ledger.subtotals(window.since, window.project)
    total = Total.of(rows)
    latency = Latency.of_requests(store.ledger, window, total)
    read_tokens, exchanged_tokens = store.ledger.context(window.since)
    resent, limits = store.history.resent_states(window), store.retention.limits
    return Usage(
        window_days=days,
        hit_rate=total.hit_rate,
        answers=total.answers,
        cached_answers=total.cached_answers,
        calls=total.calls,
        live_calls=total.calls - total.cache_hits,
        cache_hits=total.cache_hits,
        errors=total.errors,
        input_tokens=total.input_tokens,
        output_tokens=total.output_tokens,
        cost_usd=total.cost_usd,
        saved_input_tokens=total.saved_input_tokens,
        saved_usd=total.saved_usd,
        avg_live_latency_ms=None if latency.mean is None else round(latency.mean),
        live_latency_ms=latency,
        today=Today.of(Total.of(store.ledger.subtotals_of_today(window.project))),
        by_day=[
            DaySpend(day, sums.calls, sums.cache_hits, sums.input_tokens, sums.cost_usd)
            for day, sums in sorted(_by(rows, "day").items())
        ],
        models=[ModelSpend(model, sums.calls, sums.cost_usd) for model, sums in _by(rows, "model").items()],
        by_job=[JobSpend(job, sums.calls, sums.cost_usd) for job, sums in _by(rows, "job").items()],
        by_project=_by_project(rows),
        budget=BudgetState.of(budget),
        resent_states=ResentStates(
            calls=sum(state.extra_calls for state in resent),
            estimated_input_tokens=sum(state.extra_tokens for state in resent),
            examples=[state.id for state in resent if examples_from in (None, state.project)][:3],
        ),
        context_avoided=ContextAvoided(read_tokens - exchanged_tokens, read_tokens, exchanged_tokens),
        cache=CacheState(store.cache.count(), store.db.size_in_bytes(), limits.cache_ttl_days, int(limits.cache_max)),
        store="sqlite",
        possibly_billed_usd=total.unconfirmed_usd or 0,
    )


def _by_project(rows: Sequence[Subtotal]) -> list[ProjectSpend]:
    """The costliest projects, and one row for the rest."""
    totals = _by(rows, "project")
    names = project_names(totals)
    named = [(names[path], total) for path, total in totals.items()]
    if len(totals) > _MOST_PROJECTS + 1:
        rest = set(list(totals)[_MOST_PROJECTS:])
        named[_MOST_PROJECTS:] = [
            (f"({len(rest)} other projects)", Total.of([row for row in rows if row.project in rest]))
        ]
    return [ProjectSpend(name, total.calls, total.cost_usd) for name, total in named]


def _by(rows: Sequence[Subtotal], column: str) -> dict[str, Total]:
    """The sums for each value of a column, the costliest first."""
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    sums = {name: Total.of(members) for name, members in groups.items()}
    return dict(sorted(sums.items(), key=lambda pair: -pair[1].cost_usd))
