"""The cost report. It covers every project, because they share one budget."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.judge.work import dollars
from jev_plugin.store.database import DAY_MS, Row, now_ms
from jev_plugin.store.history import Window
from jev_plugin.store.ledger import AMOUNTS

_MOST_GROUPS = 10


def window_of(days: float, project: str | None) -> Window:
    return Window(max(0, int(now_ms() - days * DAY_MS)), project)


def usage(judge: Judge, days: float = 7) -> Json:
    store = judge.store
    store.db.flush()
    window = window_of(days, judge.project if judge.workspace.confined else None)
    rows = store.ledger.totals(window.since)
    total = _sum(rows)
    read_tokens, exchanged_tokens = store.ledger.context(window.since)
    resent = store.history.resent_states(window)
    report = {
        "window_days": days,
        "calls": total["calls"],
        "live_calls": total["calls"] - total["cache_hits"],
        "cache_hits": total["cache_hits"],
        "hit_rate": round(total["cache_hits"] / total["calls"], 3) if total["calls"] else 0,
        **{name: total[name] for name in ("errors", "input_tokens", "output_tokens", "cost_usd")},
        **{name: total[name] for name in ("saved_input_tokens", "saved_usd")},
        "avg_live_latency_ms": round(total["live_latency_ms"] / total["answered"]) if total["answered"] else None,
        "by_day": [
            {"day": day, **{name: sums[name] for name in ("calls", "cache_hits", "input_tokens", "cost_usd")}}
            for day, sums in sorted(_by(rows, "day").items())
        ],
        "models": [
            {"resolved_model": model, "calls": sums["answered"], "cost_usd": sums["cost_usd"]}
            for model, sums in _by(rows, "model").items()
            if sums["answered"] or sums["cost_usd"]
        ],
        "by_job": [
            {"job": job, "calls": sums["calls"], "cost_usd": sums["cost_usd"]} for job, sums in _by(rows, "job").items()
        ],
        "by_project": [
            {
                "project": PurePath(project).name or project,
                "calls": sums["calls"],
                "cost_usd": sums["cost_usd"],
            }
            for project, sums in list(_by(rows, "project").items())[:_MOST_GROUPS]
        ],
        "budget": budget(judge),
        "resent_states": {
            "calls": sum(row["extra_calls"] for row in resent),
            "estimated_input_tokens": sum(row["extra_tokens"] for row in resent),
            "examples": [row["id"] for row in resent[:3]],
        },
        "context_avoided": {
            "estimated_tokens": read_tokens - exchanged_tokens,
            "read_by_reference": read_tokens,
            "arguments_and_results": exchanged_tokens,
        },
        "cache": store.cache.describe(),
        "store": "sqlite",
    }
    return report | ({"possibly_billed_usd": total["unconfirmed_usd"]} if total["unconfirmed_usd"] else {})


def budget(judge: Judge) -> Json:
    return {
        "daily_usd": judge.settings.daily_budget_usd,
        "spent_today_usd": dollars(judge.budget.spent_today_usd()),
        "left_usd": dollars(judge.budget.left_usd()),
    }


def _sum(rows: Sequence[Row]) -> Json:
    sums = {name: dollars(sum(row[name] for row in rows)) for name in AMOUNTS}
    return sums | {"calls": sums["answered"] + sums["cache_hits"] + sums["errors"]}


def _by(rows: Sequence[Row], column: str) -> dict[str, Json]:
    """The dearest first."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(
        sorted(((name, _sum(members)) for name, members in groups.items()), key=lambda pair: -pair[1]["cost_usd"])
    )
