"""The small statistics that reviews and evaluations share."""

import math
from collections.abc import Sequence

from jev_plugin.jsontext import Json

_Z_95 = 1.959963984540054


def proportion(hits: int, n: int) -> Json:
    """A rate with its n and 95% Wilson interval. With nothing counted it is null, never zero."""
    if n == 0:
        return {"value": None, "n": 0}
    centre = (hits + _Z_95**2 / 2) / (n + _Z_95**2)
    half = _Z_95 * math.sqrt(hits * (n - hits) / n + _Z_95**2 / 4) / (n + _Z_95**2)
    return _estimate(hits / n, n, max(0.0, centre - half), centre + half)


def mean(values: Sequence[float]) -> Json:
    """The mean of values that cannot be negative, with its n and 95% normal interval."""
    n = len(values)
    if n < 2:
        return {"value": round(values[0], 3) if values else None, "n": n}
    centre = math.fsum(values) / n
    half = _Z_95 * math.sqrt(math.fsum((value - centre) ** 2 for value in values) / (n - 1) / n)
    return _estimate(centre, n, max(0.0, centre - half), centre + half)


def paired_p_value(fixed: int, broke: int) -> float:
    """McNemar's exact test: the chance of so uneven a split if each change were a coin toss."""
    changed = fixed + broke
    tail, ways = 0, 1
    for count in range(min(fixed, broke) + 1):
        tail += ways
        ways = ways * (changed - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << changed))


def percentiles(values: Sequence[float]) -> Json:
    """Nearest rank."""
    ordered = sorted(values)
    return {
        name: round(ordered[math.ceil(share * len(ordered)) - 1], 2) if ordered else None
        for name, share in (("p50", 0.5), ("p95", 0.95), ("max", 1))
    }


def _estimate(value: float, n: int, low: float, high: float) -> Json:
    return {"value": round(value, 3), "n": n, "interval": [round(low, 3), round(high, 3)]}
