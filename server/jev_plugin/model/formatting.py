"""Figures as a person reads them. The command line and the dashboard both use these, so they never differ."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

from jev_plugin.jsontext import Json


def money(usd: float) -> str:
    return f"${usd:.2f}" if usd >= 0.1 or usd == 0 else f"${usd:.6f}".rstrip("0")


def money_in_full(usd: float) -> str:
    return f"${usd:.6f}"


def money_adding_up(costs: Iterable[float]) -> list[str]:
    """It rounds the running total and not each cost, so that the printed costs add up."""
    running = [round(usd, 6) for usd in accumulate(costs, initial=0)]
    return [money_in_full(after - before) for before, after in pairwise(running)]


def rate(estimate: Json | None) -> str:
    if not estimate or estimate["value"] is None:
        return "n/a"
    interval = " [{:.2f}, {:.2f}]".format(*estimate["interval"]) if "interval" in estimate else ""
    return f"{estimate['value']:.2f}{interval} n={estimate['n']}"


def in_words(decision: object) -> object:
    return ("no", "yes")[decision] if isinstance(decision, bool) else decision
