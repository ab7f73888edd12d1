"""Estimates each outcome's true share from Jev's answers and a random sample of labels.

The method is post-stratification. For each outcome the items are split into strata: by whether Jev chose that
outcome, then by its confidence. The size of each stratum is known, and its labels tell how much of it truly has the
outcome. Jev only sorts the items, so its bias does not reach the estimate, and the better it sorts the narrower the
interval.

The interval extends Clopper and Pearson's exact one to strata, much as Fay and Feuer's does for weighted rates. The
count among a stratum's undrawn items is beta-binomial. Each bound supposes one more label that goes against it, in
the stratum where that matters most, so a sample that happens to show no mistakes is not taken for proof of none.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from jev_plugin.errors import invalid
from jev_plugin.model.statistics import Z_95

FEWEST_LABELS = 30

# The highest confidence in each band but the last.
_BAND_EDGES = (0.7, 0.8, 0.9, 0.99)
_BANDS = range(len(_BAND_EDGES) + 1)
# Neighbouring bands are merged until they hold this many draws: smaller strata understate their own variance.
_FEWEST_PER_STRATUM = 10


class Prediction(NamedTuple):
    """The position of Jev's answer, and its confidence from 0 to 1."""

    decision: int
    confidence: float


class Share(msgspec.Struct):
    """An outcome's share of all items, with its 95% interval."""

    value: float
    low: float
    high: float


class _Stratum(NamedTuple):
    """Items that Jev answered alike, seen from one outcome. The counts are fractional in a projected sample."""

    is_chosen: bool  # whether Jev gave them this outcome
    size: float
    drawn: float
    hits: float  # drawn, and labelled as this outcome
    skipped: float  # drawn, and left without a label

    @property
    def undrawn(self) -> float:
        return self.size - self.drawn

    @property
    def misses(self) -> float:
        return max(0.0, self.drawn - self.hits - self.skipped)

    @property
    def rate(self) -> float:
        """How much of the stratum has the outcome. With no label to go by, Jev's answer stands."""
        labelled = self.drawn - self.skipped
        return self.hits / labelled if labelled else float(self.is_chosen)


class _Moments(NamedTuple):
    """The mean, variance and third central moment of a count. All three add up over independent counts."""

    mean: float
    variance: float
    third: float


def estimate_shares(
    outcome_count: int,
    judged: Mapping[Prediction, int],
    sample: Sequence[tuple[Prediction, int | None]],
    not_judged: int = 0,
) -> list[Share]:
    """Each outcome's share. The values add up to 1.

    `judged` counts all items by prediction, and `sample` is drawn from them at random, without replacement. A label
    of None counts against each bound. With `not_judged`, the judged items are a random sample of a larger whole, and
    the shares are of that whole.
    """
    outcomes = _stratify(outcome_count, judged, sample)
    items = sum(judged.values())
    shares = []
    for strata in outcomes:
        value = sum(stratum.size * stratum.rate for stratum in strata) / items
        low, high = _interval(strata, not_judged)
        shares.append(Share(min(max(value, low), high), low, high))
    return _reconcile(shares)


def labels_to_halve(
    outcome_count: int,
    judged: Mapping[Prediction, int],
    sample: Sequence[tuple[Prediction, int | None]],
    not_judged: int = 0,
    *,
    outcome: int,
) -> int:
    """How many more labels would halve an outcome's interval, if they ran like those so far. 0 if no number would."""
    strata = _stratify(outcome_count, judged, sample)[outcome]
    left = sum(judged.values()) - len(sample)
    low, high = _interval(strata, not_judged)
    if left == 0 or low == high:
        return 0

    def is_enough(more: int) -> bool:
        new_low, new_high = _interval([_project(stratum, more / left) for stratum in strata], not_judged)
        return new_high - new_low <= (high - low) / 2

    if not is_enough(left):
        return 0
    return bisect_left(range(left), True, lo=1, key=is_enough)


def _stratify(
    outcome_count: int, judged: Mapping[Prediction, int], sample: Sequence[tuple[Prediction, int | None]]
) -> list[list[_Stratum]]:
    """The strata of each outcome."""
    items = sum(judged.values())
    if items == 0:
        raise invalid("There are no judged items to estimate from.")
    if len(sample) < min(FEWEST_LABELS, items):
        raise invalid(f"An estimate needs {min(FEWEST_LABELS, items)} audit labels, and there are {len(sample)}.")

    sizes = [[0] * outcome_count for _ in _BANDS]
    for (decision, confidence), count in judged.items():
        sizes[bisect_left(_BAND_EDGES, confidence)][decision] += count
    draws: list[list[tuple[int, int | None]]] = [[] for _ in _BANDS]
    for (decision, confidence), label in sample:
        draws[bisect_left(_BAND_EDGES, confidence)].append((decision, label))

    bands = [_split_band(sizes[band], draws[band]) for band in _BANDS]
    outcomes = []
    for pairs in zip(*bands, strict=True):
        chosen, others = zip(*pairs, strict=True)
        outcomes.append(_merge_small(chosen) + _merge_small(others))
    return outcomes


def _split_band(sizes: Sequence[int], draws: Sequence[tuple[int, int | None]]) -> list[tuple[_Stratum, _Stratum]]:
    """For each outcome, the items of one confidence band that Jev gave it, and the others."""
    band_size = sum(sizes)
    decisions = Counter(decision for decision, _ in draws)
    labels = Counter(label for _, label in draws)
    pairs = Counter(draws)
    split = []
    for outcome, size in enumerate(sizes):
        drawn, hits, skipped = decisions[outcome], pairs[outcome, outcome], pairs[outcome, None]
        chosen = _Stratum(True, size, drawn, hits, skipped)
        others = _Stratum(False, band_size - size, len(draws) - drawn, labels[outcome] - hits, labels[None] - skipped)
        split.append((chosen, others))
    return split


def _merge_small(bands: Sequence[_Stratum]) -> list[_Stratum]:
    """Merges neighbours with few draws. It never looks at the labels, which would bias the estimate."""
    strata = [bands[0]]
    draws_left = sum(band.drawn for band in bands[1:])
    for band in bands[1:]:
        last = strata[-1]
        if min(last.drawn, draws_left) >= _FEWEST_PER_STRATUM:
            strata.append(band)
        else:
            strata[-1] = _Stratum(
                band.is_chosen,
                last.size + band.size,
                last.drawn + band.drawn,
                last.hits + band.hits,
                last.skipped + band.skipped,
            )
        draws_left -= band.drawn
    return strata


def _project(stratum: _Stratum, fraction: float) -> _Stratum:
    """The stratum as expected once that fraction of its undrawn items is drawn too."""
    more = stratum.undrawn * fraction
    skipped = more * stratum.skipped / stratum.drawn if stratum.drawn else 0.0
    return stratum._replace(
        drawn=stratum.drawn + more,
        hits=stratum.hits + (more - skipped) * stratum.rate,
        skipped=stratum.skipped + skipped,
    )


def _interval(strata: Sequence[_Stratum], not_judged: int) -> tuple[float, float]:
    # The fewest items that have the outcome is the whole less the most that lack it.
    whole = sum(stratum.size for stratum in strata) + not_judged
    most_with = _upper_bound([(each.undrawn, each.hits + each.skipped, each.misses) for each in strata], not_judged)
    most_without = _upper_bound([(each.undrawn, each.misses + each.skipped, each.hits) for each in strata], not_judged)
    return (whole - most_without) / whole, most_with / whole


def _upper_bound(strata: Sequence[tuple[float, float, float]], not_judged: int) -> int:
    """The 97.5% upper bound on the number of successes, from each stratum's undrawn items, successes and failures."""
    items = sum(map(sum, strata))
    seen = sum(successes for _, successes, _ in strata)
    possible = seen + sum(undrawn for undrawn, _, _ in strata) + not_judged
    as_drawn = [_beta_binomial(*stratum) for stratum in strata]
    bound = seen
    for at, (undrawn, successes, failures) in enumerate(strata):
        with_one_more = _beta_binomial(undrawn, successes + 1, failures)
        total = _add([_Moments(seen, 0, 0), *as_drawn[:at], with_one_more, *as_drawn[at + 1 :]])
        if not_judged:
            total = _extrapolate(total, items, not_judged)
        bound = max(bound, _upper_quantile(total))
    return round(min(bound, possible))


def _extrapolate(judged: _Moments, items: float, not_judged: int) -> _Moments:
    """From a count among the judged items to the count in the whole that they were drawn from."""
    rest = _beta_binomial(not_judged, judged.mean + 1, max(0.0, items - judged.mean))
    # An error in the judged count carries over to the items that it speaks for.
    scale = 1 + not_judged / (items + 1)
    return _add([rest, _Moments(judged.mean, judged.variance * scale**2, judged.third * scale**3)])


def _beta_binomial(items: float, successes: float, failures: float) -> _Moments:
    """The number of successes among `items` more, after a sample with these counts."""
    if failures == 0:  # also with no sample at all, when the worst case is that every item succeeds
        return _Moments(items, 0, 0)
    n = successes + failures
    rate = successes / n
    variance = items * rate * (1 - rate) * (n + items) / (n + 1)
    return _Moments(items * rate, variance, variance * (1 - 2 * rate) * (n + 2 * items) / (n + 2))


def _add(counts: Iterable[_Moments]) -> _Moments:
    return _Moments(*map(sum, zip(*counts, strict=True)))


def _upper_quantile(count: _Moments) -> float:
    """The 97.5% point, by Wilson and Hilferty's approximation. A normal one would miss the skew of a rare count."""
    if count.variance < 1e-9:
        return count.mean
    deviation = math.sqrt(count.variance)
    skew = count.third / deviation**3
    # This is 2 / skew * ((1 + step) ** 3 - 1), multiplied out so that the skew may be zero.
    step = skew / 6 * (Z_95 - skew / 6)
    z = (Z_95 - skew / 6) * (1 + step + step**2 / 3)
    return count.mean + max(z, 0.0) * deviation


def _reconcile(shares: Sequence[Share]) -> list[Share]:
    """Makes the values add up to 1, which they only nearly do, since each outcome has its own strata.

    Each moves the same fraction of the way to its bound, so the least certain move most.
    """
    gap = 1 - math.fsum(share.value for share in shares)
    if abs(gap) < 1e-12:
        return list(shares)
    rooms = [(share.high if gap > 0 else share.low) - share.value for share in shares]
    room = math.fsum(rooms)
    if abs(gap) <= abs(room):
        values = [share.value + gap / room * own for share, own in zip(shares, rooms, strict=True)]
    else:  # a sample so unlike the run that even the bounds do not add up
        values = [share.value / (1 - gap) for share in shares]
    return [
        Share(value, min(share.low, value), max(share.high, value)) for share, value in zip(shares, values, strict=True)
    ]
