"""Finds the column that a name in `where`, `by` or `columns` means. A column is loaded when it is first named."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from jev_plugin.errors import invalid, shortened, unknown
from jev_plugin.model.columns import Column
from jev_plugin.model.dates import PERIODS, DateReader
from jev_plugin.model.fields import MISSING, folded, has_field, match_fields, value_at
from jev_plugin.model.questions import Question

ALL_TEXT = "item"

Loaders = Mapping[str, Callable[[], Column]]


class ColumnTable:
    def __init__(
        self,
        size: int,
        own: Loaders,
        added: Loaders | None = None,
        decided_by: Mapping[str, Question] | None = None,
        why_no_own: str | None = None,
    ) -> None:
        """`own` has the source's columns and `added` a run's. `decided_by` names those that hold a decision."""
        self._why_no_own = why_no_own
        self.size = size
        self._own = own
        self._loaders = {**own, **(added or {})}
        self._decided_by = decided_by or {}
        self._loaded: dict[str, Column] = {}

    def real_name(self, name: str) -> str | None:
        """None unless `name` is a whole column's."""
        if name in self._loaders:
            return name
        return next((column for column in self._loaders if folded(column) == folded(name)), None)

    def question_of(self, name: str) -> Question | None:
        return self._decided_by.get(self.real_name(name) or "")

    def searched(self, name: str, argument: str) -> list[Column]:
        """As `column`, but `item` stands for all of the source's columns."""
        if folded(name) == ALL_TEXT and not self.real_name(name) and not self._why_no_own:
            return [self._load(column) for column in self._own if not column.startswith("jev_")]
        return [self.column(name, argument)]

    def column(self, name: str, argument: str) -> Column:
        """`name` is a column, a dotted path into one, or either with a period such as `:month` after it."""
        if real := self.real_name(name):
            return self._load(real)
        of_dates, colon, period = name.rpartition(":")
        if colon and period.lower() in PERIODS:
            return self._periods(of_dates, period.lower(), argument)
        if colon and self.real_name(of_dates):
            raise unknown(f"period in {argument}", period, PERIODS)
        for outer in self._loaders:
            if folded(name).startswith(folded(outer) + ".") and (inner := self._inside(outer, name)):
                return inner
        meant = self.real_name(f"jev_{name}")
        if self._why_no_own and not folded(name).startswith("jev_"):
            raise invalid(f"{argument} names {shortened(name, 80)}, but {self._why_no_own}")
        raise unknown(f"name in {argument}", name, self._loaders, meant=meant)

    def _load(self, name: str) -> Column:
        if name not in self._loaded:
            self._loaded[name] = self._loaders[name]()
        return self._loaded[name]

    def _periods(self, name: str, period: str, argument: str) -> Column:
        column = self.column(name, argument)
        dates = DateReader(name, column.texts)
        if not any(map(dates.day, column.texts())):
            raise invalid(f"{name}:{period} in {argument} needs dates, and {name} holds none. Drop :{period}.")
        return column.rewritten(dates.period_namer(period))

    def _inside(self, outer: str, name: str) -> Column | None:
        """None if no cell has anything at that path."""
        column = self._load(outer)
        for block in column.blocks:
            rows = [{outer: value} for value in block.values] if block.is_nested else []
            if has_field(name, [], rows):
                (path,) = match_fields([name], [], rows, outer)
                return column.inner(partial(_at, path.removeprefix(f"{outer}.")))
        return None


def _at(path: str, cell: Any) -> Any:
    found = value_at(cell, path)
    return None if found is MISSING else found
