"""Which threshold a sample of labels supports, by Learn-then-Test.

Candidates are tested in an order that is fixed before any label is looked at, and testing stops at the first failure.
To pass any bad candidate, the first bad one must pass. So all that pass hold together, at the confidence of one test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from jev_plugin.model.statistics import binomial_tail

CONFIDENCE = 0.9
LOWEST_TARGET = 0.5

# How many times the labels in hand are tried, in turn, to estimate how many are needed.
_GROWTH = (1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 35, 50, 100)


@dataclass(frozen=True)
class Candidate:
    """A threshold, and what the labels show for it: its precision or recall is `hits` out of `n`."""

    value: float
    hits: int
    n: int
    gain: int  # the cases that it would decide rightly, less those that it would decide wrongly


@dataclass(frozen=True)
class Candidates:
    strictest_first: Sequence[Candidate]
    expected_n: int  # the n of a threshold that is neither strict nor lax, which sets where testing starts

    def best(self, target: float) -> Candidate | None:
        """The most useful of those that pass.

        That need not be the last. Many easy cases leave room for errors, which is no reason to move a threshold over
        answers that are mostly wrong.
        """
        useful = [candidate for candidate in self._passing(target) if candidate.gain > 0]
        return max(useful, key=lambda candidate: candidate.gain, default=None)

    def highest_target(self, below: float) -> float | None:
        """The highest target, in hundredths, that these labels do support."""
        targets = (percent / 100 for percent in range(99, round(LOWEST_TARGET * 100) - 1, -1))
        return next((target for target in targets if target < below and self.best(target)), None)

    def growth_needed(self, target: float) -> float | None:
        """How many times as many labels would support the target, if they looked like these."""
        return next((factor for factor in _GROWTH if self._grown(factor).best(target)), None)

    def _passing(self, target: float) -> list[Candidate]:
        # With the fewest cases that can pass, one unlucky label ends the search. So where labels are plenty it starts
        # later, but not by much, since a threshold may be good only for the surest answers.
        start = max(fewest_cases(target), self.expected_n // 10)
        passing = []
        for candidate in self.strictest_first:
            if candidate.n < start:
                continue
            if binomial_tail(candidate.hits, candidate.n, target) > 1 - CONFIDENCE:
                break
            passing.append(candidate)
        return passing

    def _grown(self, factor: float) -> Candidates:
        grown = [
            replace(candidate, hits=int(candidate.hits * factor), n=int(candidate.n * factor))
            for candidate in self.strictest_first
        ]
        return Candidates(grown, int(self.expected_n * factor))


def fewest_cases(target: float) -> int:
    """How many cases it takes to support the target when not one of them is wrong."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(target))
