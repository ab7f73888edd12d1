"""The cost report and the history as text for a person."""

import time

from jev_plugin.cli.terminal import lines, paragraphs, table
from jev_plugin.cli.views import accuracies, answer
from jev_plugin.errors import shortened
from jev_plugin.jsontext import Json, as_text
from jev_plugin.model.formatting import money, money_adding_up, money_in_full

_BREAKDOWNS = {"by_day": "day", "by_project": "project", "models": "resolved_model", "by_job": "job"}


def usage(report: Json) -> str:
    today, budget, resent = report["today"], report["budget"], report["resent_states"]
    of_window = {
        "From the cache": _cached_share(report),
        "Cache saved": f"{money(report['saved_usd'])}; it holds {report['cache']['entries']:,} answers",
        "Spent": f"{money_in_full(report['cost_usd'])} for {report['input_tokens']:,} tokens",
        "Possibly billed": _possibly_billed(report),
        "Calls": f"{report['calls']:,}: {report['live_calls']:,} live ({report['errors']:,} of them failed), "
        f"{report['cache_hits']:,} wholly cached",
        "Live latency": _latency(report["live_latency_ms"]),
        "Re-sent states": resent["calls"]
        and f"{resent['calls']:,} calls could have been batched, such as {resent['examples'][0]}",
        "Context avoided": f"about {report['context_avoided']['estimated_tokens']:,} agent tokens (an estimate)",
    }
    of_today = {
        "From the cache": _cached_share(today),
        "Spent": f"{money_in_full(today['cost_usd'])} in {today['calls']:,} calls",
        "Possibly billed": _possibly_billed(today),
        "Budget": f"{money(budget['left_usd'])} of {money(budget['daily_usd'])} left",
    }
    return paragraphs(
        _facts(f"Last {report['window_days']:g} days, all projects", of_window),
        _facts("Today", of_today),
        *(_breakdown(report[part], key) for part, key in _BREAKDOWNS.items()),
    )


def history(result: Json) -> str:
    if "calls" not in result:
        facts = table(
            (name, as_text(value))
            for name, value in result.items()
            if value is not None and name not in ("answers", "preview")
        )
        return paragraphs(facts, *(answer(name, given) for name, given in (result["answers"] or {}).items()))
    if not result["calls"]:
        return "No calls match. This lists the current project's calls; --all lists every project's."
    stats = result["stats"]
    latency = _latency(stats["performance"]["live_latency_ms"])
    rows = (
        (
            call["id"],
            time.strftime("%m-%d %H:%M", time.localtime(call["ts"] / 1000)),
            "failed"
            if "error" in call and not call["cost_usd"]
            else "cached"
            if call["cached"]
            else money(call["cost_usd"]),
            call["verdict"] or "",
            shortened(call.get("error") or call["answers"] or "", 44),
            shortened(call["preview"] or "", 44),
        )
        for call in result["calls"]
    )
    return paragraphs(
        table(rows, ("id", "when", "cost", "verdict", "answers", "state")),
        lines(
            f"{len(result['calls'])} of {result['total']:,}",
            f"From the cache: {_cached_share(stats['efficiency'])}",
            latency and f"Live latency: {latency}",
            *accuracies(stats["quality"]["by_question"]),
        ),
    )


def _facts(title: str, facts: Json) -> str:
    return lines(title, *(f"  {name:16} {fact}" for name, fact in facts.items() if fact))


def _cached_share(figures: Json) -> str:
    if not figures["answers"]:
        return "no answers yet"
    return f"{figures['hit_rate']:.1%} of answers ({figures['cached_answers']:,} of {figures['answers']:,})"


def _possibly_billed(figures: Json) -> str | None:
    usd = figures.get("possibly_billed_usd")
    return f"{money(usd)} for attempts that got no reply" if usd else None


def _latency(latency: Json) -> str:
    names = ("p50", "p95", "mean")
    return ", ".join(f"{name} {latency[name]:.0f} ms" for name in names if latency[name] is not None)


def _breakdown(rows: list[Json], key: str) -> str:
    costs = money_adding_up(row["cost_usd"] for row in rows)
    return lines(*(f"  {cost:>11} {row['calls']:>9,} calls  {row[key]}" for cost, row in zip(costs, rows, strict=True)))
