"""The small statistics that reviews and evaluations share."""

import math
from collections.abc import Sequence

import msgspec

Z_95 = 1.959963984540054


class Estimate(msgspec.Struct, frozen=True, omit_defaults=True):
    """A figure with its n and 95% interval. With nothing counted the value is None, never zero."""

    value: float | None
    n: int
    interval: list[float] | None = None


def proportion(hits: int, n: int) -> Estimate:
    """A rate with its Wilson interval."""
    if n == 0:
        return Estimate(None, 0)
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * math.sqrt(hits * (n - hits) / n + Z_95**2 / 4) / (n + Z_95**2)
    return _estimate(hits / n, n, max(0.0, centre - half), centre + half)


def mean(values: Sequence[float]) -> Estimate:
    """The mean of values that cannot be negative, with its normal interval."""
    n = len(values)
    if n < 2:
        return Estimate(round(values[0], 3) if values else None, n)
    centre = math.fsum(values) / n
    half = Z_95 * math.sqrt(math.fsum((value - centre) ** 2 for value in values) / (n - 1) / n)
    return _estimate(centre, n, max(0.0, centre - half), centre + half)


def binomial_tail(hits: int, n: int, rate: float) -> float:
    """The exact chance of at least `hits` in `n` tries that each succeed at `rate`, which lies between 0 and 1."""
    if hits <= 0:
        return 1.0
    if hits > n:
        return 0.0
    if hits < n * rate:
        # Add up the other tail, whose terms shrink from the first one on.
        return 1 - binomial_tail(n - hits + 1, n, 1 - rate)
    log_ways = math.lgamma(n + 1) - math.lgamma(hits + 1) - math.lgamma(n - hits + 1)
    term = math.exp(log_ways + hits * math.log(rate) + (n - hits) * math.log1p(-rate))
    total = 0.0
    for count in range(hits, n + 1):
        total += term
        term *= (n - count) / (count + 1) * rate / (1 - rate)
        if term <= total * 1e-15:
            break
    return total


def paired_p_value(fixed: int, broke: int) -> float:
    """McNemar's exact test: the chance of so uneven a split if each change were a coin toss."""
    return min(1.0, 2 * binomial_tail(max(fixed, broke), fixed + broke, 0.5))


def _estimate(value: float, n: int, low: float, high: float) -> Estimate:
    return Estimate(round(value, 3), n, [round(low, 3), round(high, 3)])
