"""Conditions on records, written `NAME OP VALUE`: `status=open`, `created>=2026-12-01`, `item~refund`."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from jev_plugin.errors import invalid, shortened, unknown
from jev_plugin.jsontext import Json
from jev_plugin.model.questions import Questions

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==?|<|>|~)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_OTHER_DATE = re.compile(r"\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b")
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_SECOND_CONDITION = re.compile(r"\s(?:and|or|&&?)\s+[\w.]+\s*[=!<>~]")
_ALL_TEXT = "item"
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Condition:
    text: str
    path: tuple[str, ...]  # a column, and the fields inside it; empty for all the item's text
    sign: str
    value: str

    def holds_for(self, record: Json) -> bool:
        cells = _cells_at(record, self.path) or [None]
        texts = ["" if cell is None else str(cell).strip().casefold() for cell in cells]
        return (all if self.sign == "!=" else any)(map(self._holds_for_text, texts))

    def _holds_for_text(self, cell: str) -> bool:
        if self.sign == "~":
            return self.value in cell
        compare, is_ordering = _OPERATORS[self.sign], self.sign not in ("=", "!=")
        if _NUMBER.fullmatch(self.value):
            if _NUMBER.fullmatch(cell):
                return compare(Decimal(cell), Decimal(self.value))
        elif wanted := _moment(self.value):
            if _OTHER_DATE.match(cell):
                raise invalid(f"{self.text}: the date {cell!r} could be read two ways. Save dates as 2026-12-31.")
            if found := _moment(cell):
                is_a_whole_day = bool(_ISO_DATE.fullmatch(self.value))
                return compare(found.date(), wanted.date()) if is_a_whole_day else compare(found, wanted)
        elif is_ordering:
            if _NUMBER.fullmatch(cell):
                raise invalid(f"{self.text}: the column holds numbers, and {self.value!r} is none. Write it as 0.5.")
            return bool(cell) and compare(cell, self.value)
        return not is_ordering and compare(cell, self.value)


def record_filter(
    conditions: Sequence[str], columns: Sequence[str], decisions: Questions | None = None
) -> Callable[[Json], bool]:
    """All conditions must hold, but several `=` on one name mean any of them.

    `decisions` has the columns that hold a question's decision. There a value is read as a label would be.
    """
    groups: dict[object, list[Condition]] = defaultdict(list)
    for text in conditions:
        condition = _parse(text, columns)
        question = (decisions or {}).get(".".join(condition.path))
        if question and condition.sign in ("=", "!=") and condition.value:
            outcome = question.read_label(condition.value, text)
            condition = replace(condition, value=question.name_of(outcome).strip().casefold())
        groups[condition.path if condition.sign == "=" else condition].append(condition)
    return lambda record: all(any(each.holds_for(record) for each in group) for group in groups.values())


def _parse(text: str, columns: Sequence[str]) -> Condition:
    found = _CONDITION.fullmatch(text) if isinstance(text, str) else None
    if not found:
        raise invalid(f"{shortened(str(text), 80)!r} is not a condition. Write NAME OP VALUE, such as status=open.")
    name, sign, value = found[1].strip(), found[2].replace("==", "="), found[3].strip().casefold()
    if quoted := _QUOTED.fullmatch(value):
        value = quoted[2]
    elif _SECOND_CONDITION.search(value):
        raise invalid(f"{text} holds two conditions. Give a list with one in each entry, or put the value in quotes.")
    if sign[0] in "<>" and _OTHER_DATE.match(value):
        raise invalid(f"{text}: the date could be read two ways. Write it as 2026-12-31.")
    return Condition(text, _path_of(name, columns), sign, value)


def _path_of(name: str, columns: Sequence[str]) -> tuple[str, ...]:
    by_name = {column.casefold(): column for column in columns} | {column: column for column in columns}
    for first, *inner in ([name], name.split(".")):
        if column := by_name.get(first) or by_name.get(first.casefold()):
            return (column, *inner)
    if name.casefold() == _ALL_TEXT:
        return ()
    raise unknown("name in where", name, columns)


def _cells_at(record: Json, path: tuple[str, ...]) -> list[Any]:
    """A path that goes through a list reaches a cell in each of its members."""
    if not path:
        return [cell for name, cell in record.items() if not str(name).startswith("jev_")]
    cells = _members(record.get(path[0]))
    for step in path[1:]:
        objects = [cell for cell in cells if isinstance(cell, dict)]
        named = [cell for each in objects for name, cell in each.items() if str(name).casefold() == step.casefold()]
        cells = [member for cell in named for member in _members(cell)]
    return cells


def _members(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _moment(text: str) -> datetime | None:
    """A time without a zone is taken as UTC."""
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
