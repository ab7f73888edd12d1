"""Items that were judged as one: identical ones, and those that `group` put together."""

from collections import Counter
from dataclasses import dataclass

from jev_plugin.model.subsets import Subset
from jev_plugin.results.stored_run import StoredRun


@dataclass(frozen=True)
class Repeats:
    firsts: Subset  # the first item of each text
    counts: dict[int, int]  # by the position of the first, where there is more than one

    @classmethod
    def among(cls, run: StoredRun, items: Subset) -> Repeats:
        """`items` are judged."""
        texts = run.facts(0, "whole text")
        first_of: dict[object, int] = {}
        sizes = Counter(first_of.setdefault(texts[position], position) for position in items)
        return cls(Subset.of(sizes, run.size), {first: count for first, count in sizes.items() if count > 1})
