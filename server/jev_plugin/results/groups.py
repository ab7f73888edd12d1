"""Counts a question's decisions for each value of some columns: a cross-tab."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress, product
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.model.column_table import ColumnTable
from jev_plugin.model.dates import PERIODS
from jev_plugin.model.numbers import plain_number
from jev_plugin.model.questions import Question
from jev_plugin.model.results import Group
from jev_plugin.model.subsets import Subset
from jev_plugin.results.summary import named_counts

MAX_NAMES = 4

_Key = tuple[str, ...]


class CrossTab:
    def __init__(self, table: ColumnTable, by: Sequence[str], decisions: bytes, items: Subset) -> None:
        if len(by) > MAX_NAMES:
            raise invalid(f"by has {len(by)} names, and the limit is {MAX_NAMES}. Export the run to pivot it further.")
        self._by = by
        columns = [table.column(name, "by") for name in by]
        combinations = Counter(
            compress(zip(decisions, *(column.keys() for column in columns), strict=True), items.flags)
        )

        self.counts_items_twice = False
        self._counts: dict[_Key, dict[int, int]] = defaultdict(dict)
        self._spellings: list[dict[str, str]] = [{} for _ in by]
        self._totals: list[Counter[str]] = [Counter() for _ in by]
        for (decision, *cells), count in combinations.most_common():
            keys = list(product(*map(self._values_in, cells, self._spellings, strict=True)))
            self.counts_items_twice |= len(keys) > 1
            for key in keys:
                self._counts[key][decision] = self._counts[key].get(decision, 0) + count
                for totals, value in zip(self._totals, key, strict=True):
                    totals[value] += count

    def __len__(self) -> int:
        return len(self._counts)

    def groups(self, question: Question, offset: int, limit: int | None) -> list[Group]:
        ranks = [_ranks(name, totals) for name, totals in zip(self._by, self._totals, strict=True)]
        keys = sorted(self._counts, key=lambda key: [*map(dict.__getitem__, ranks, key, strict=True)])
        groups = []
        for key in keys[offset:][:limit]:
            decisions = [self._counts[key].get(position, 0) for position in range(len(question.outcomes))]
            values = {name: value or None for name, value in zip(self._by, key, strict=True)}
            groups.append(Group(values, sum(decisions), named_counts(question, decisions)))
        return groups

    @staticmethod
    def _values_in(cell: Any, spellings: dict[str, str]) -> list[str]:
        """Letter case makes no difference, and the first spelling that is met stands for the others."""
        members = cell if isinstance(cell, tuple) else (cell,)
        return list(dict.fromkeys(spellings.setdefault(member.casefold(), member) for member in members))


def _ranks(name: str, totals: Counter[str]) -> dict[str, int]:
    """Periods and numbers go in their own order, and other values commonest first. The empty value comes last."""
    values = [value for value, _ in totals.most_common() if value]
    if name.rpartition(":")[2].lower() in PERIODS:
        values.sort()
    elif all(plain_number(value) is not None for value in values):
        values.sort(key=float)
    return {value: rank for rank, value in enumerate([*values, ""])}
