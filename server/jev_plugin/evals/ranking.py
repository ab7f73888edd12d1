"""Several wordings scored on the same cases: which is best, which are really worse, and what to expect of the best.

The highest of several scores is partly luck, so the winner's figure is cross-validated: pick a winner on about three
quarters of the cases, score it on the rest, and repeat. Its interval is Wilson's, with the lower end widened by
Bonferroni's rule for each wording that could have won. A wording is worse if McNemar's exact test against the best
passes a level shared among all pairs of wordings, since any pair could have come first and last.
"""

import math
import random
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Literal

import msgspec

from jev_plugin.evals.comparison import SIGNIFICANCE
from jev_plugin.model.statistics import Z_95, Estimate, paired_p_value

_SPLITS = 1000


class RankedWording(msgspec.Struct, omit_defaults=True):
    """One wording's place in a ranking."""

    question: str
    accuracy: float  # as measured
    verdict: Literal["best", "worse", "within noise"]
    p_value: float | None = None  # McNemar's exact test against the best, not adjusted for the number of wordings


class Ranking(msgspec.Struct, omit_defaults=True):
    """The wordings that were scored against one label column."""

    labels: str  # the label column's name
    best: str
    expected_accuracy: Estimate  # the winner's accuracy on new items, allowing for its having been picked
    wordings: list[RankedWording]  # best first; ties keep the given order


def rank_wordings(labels: str, passed: Mapping[str, Sequence[bool]]) -> Ranking:
    """Rank wordings by accuracy. `passed` says whether each was right on each of the same cases."""
    sizes = {len(outcomes) for outcomes in passed.values()}
    if len(sizes) != 1 or 0 in sizes:
        raise ValueError("Every wording needs a result for each of the same cases, and there must be at least one.")
    n = sizes.pop()
    masks = {question: _bit_mask(outcomes) for question, outcomes in passed.items()}
    best, *others = sorted(masks, key=lambda question: -masks[question].bit_count())
    winner = masks[best]
    # Wordings that agree on every case had one chance to win between them, so they count once.
    distinct = list(dict.fromkeys(masks.values()))
    level = SIGNIFICANCE / max(1, math.comb(len(distinct), 2))

    wordings = [RankedWording(best, round(winner.bit_count() / n, 3), "best")]
    contenders = {winner}
    for question in others:
        mask = masks[question]
        p_value = paired_p_value((winner & ~mask).bit_count(), (mask & ~winner).bit_count())
        is_worse = p_value < level
        if not is_worse:
            contenders.add(mask)
        accuracy = round(mask.bit_count() / n, 3)
        wordings.append(
            RankedWording(question, accuracy, "worse" if is_worse else "within noise", float(f"{p_value:.3g}"))
        )

    measured = winner.bit_count() / n
    expected = max(0.0, measured - _selection_bias(winner, distinct, n))
    low = _wilson_bound(measured, n, NormalDist().inv_cdf(SIGNIFICANCE / 2 / len(contenders)))
    high = _wilson_bound(measured, n, Z_95)
    interval = [round(min(low, expected), 3), round(high, 3)]
    return Ranking(labels, best, Estimate(round(expected, 3), n, interval), wordings)


def _bit_mask(outcomes: Sequence[bool]) -> int:
    """One bit per case, set if it passed, so that counting the passes in a subset of the cases is fast."""
    return int("".join("1" if outcome else "0" for outcome in outcomes), 2)


def _selection_bias(winner: int, masks: Sequence[int], n: int) -> float:
    """How far the winner outscores, on held-out cases, the wording that was picked without seeing them.

    This is never negative: the winner leads on all cases and not on the training ones, so it leads on the rest.
    """
    dice = random.Random(0)
    lead = held_out_cases = 0
    for _ in range(_SPLITS):
        held_out = dice.getrandbits(n) & dice.getrandbits(n)  # each case has one chance in four
        training = held_out ^ ((1 << n) - 1)
        scores = [(mask & training).bit_count() for mask in masks]
        picked = masks[scores.index(max(scores))]
        lead += (winner & held_out).bit_count() - (picked & held_out).bit_count()
        held_out_cases += held_out.bit_count()
    return lead / held_out_cases


def _wilson_bound(rate: float, n: int, z: float) -> float:
    """One end of a Wilson interval: the lower if `z` is negative, and otherwise the upper."""
    bound = (rate * n + z**2 / 2 + z * math.sqrt(n * rate * (1 - rate) + z**2 / 4)) / (n + z**2)
    return min(1.0, max(0.0, bound))
