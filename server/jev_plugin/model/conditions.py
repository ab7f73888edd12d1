"""Conditions on items, written `NAME OP VALUE`: `status=open`, `created>=2026-12-01`, `item~refund`."""

import operator
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from typing import Any

from jev_plugin.errors import invalid, listed, shortened
from jev_plugin.model.column_table import ColumnTable
from jev_plugin.model.columns import Column
from jev_plugin.model.dates import DateReader, has_time, is_only_a_date
from jev_plugin.model.fields import folded
from jev_plugin.model.numbers import number_reader, plain_number
from jev_plugin.model.subsets import Subset

MAX_CONDITIONS = 1_000
_CONDITION = re.compile(r"([^=<>~]+?)(!=|<=|>=|==?|<|>|~)(.*)", re.DOTALL)
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_SECOND_CONDITION = re.compile(r"\s(?:and|or|&&?|\|\|)\s+[\w.]+\s*[=!<>~]", re.IGNORECASE)
_MONTH = re.compile(r"\d{4}-\d\d")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.eq,  # and then the opposite items are taken
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CELLS_LOOKED_AT = 2_000  # for a message or a hint
_VALUES_IN_A_HINT = 6
_MOST_WARNINGS = 3

_Test = Callable[[str], bool]


@dataclass(frozen=True)
class Condition:
    text: str
    name: str
    sign: str
    value: str
    is_text: bool  # the value was in quotes, or is an option's name

    @property
    def is_ordering(self) -> bool:
        return self.sign[0] in "<>"


@dataclass(frozen=True)
class Matches:
    items: Subset
    warnings: list[str]  # of conditions that nothing meets, which are often misspelt, and of unreadable cells


def parse_conditions(texts: Sequence[str]) -> list[Condition]:
    if len(texts) > MAX_CONDITIONS:
        raise invalid(f"where has {len(texts):,} conditions, and the limit is {MAX_CONDITIONS:,}.")
    return list(map(_parse, texts))


def matches(conditions: Sequence[Condition], table: ColumnTable) -> Matches:
    """All conditions must hold, but several `=` on one name mean any of them."""
    groups: dict[object, list[Subset]] = defaultdict(list)
    warnings = []
    for condition in conditions:
        columns = table.searched(condition.name, "where")
        unreadable: list[str] = []
        subset = _meeting(_with_outcome_named(condition, table), columns, table.size, unreadable)
        if condition.is_ordering and (examples := list(islice(dict.fromkeys(filter(None, unreadable)), 3))):
            warnings.append(f"{condition.text} leaves out cells that it cannot compare, such as: {listed(examples)}.")
        groups[folded(condition.name) if condition.sign == "=" else condition].append(subset)
        if condition.is_ordering and not any(character.isdigit() for character in condition.value):
            warnings.append(f"{condition.text} goes by alphabetical order. To name several values, repeat it with =.")
        if not subset:
            warnings.append(f"No item meets {shortened(condition.text, 80)}.{_examples(condition.name, columns)}")
    any_of_each = (reduce(operator.or_, subsets) for subsets in groups.values())
    return Matches(reduce(operator.and_, any_of_each, Subset.everything(table.size)), warnings[:_MOST_WARNINGS])


def _parse(text: str) -> Condition:
    found, shown = _CONDITION.fullmatch(text), shortened(text, 80)
    if not found or (found[2] != "~" and found[3][:1] in ("=", "<", ">")) or found[1].endswith("!"):
        raise invalid(
            f"{shown!r} is not a condition. Write NAME OP VALUE, such as status=open, with = != < <= > >= or ~."
        )
    name, sign, value = found[1].strip(), found[2].replace("==", "="), found[3].strip()
    quoted = _QUOTED.fullmatch(value)
    if quoted and not (quoted[1] in quoted[2] and _SECOND_CONDITION.search(value)):
        return Condition(text, name, sign, quoted[2], is_text=not sign.startswith(("<", ">")))
    if _SECOND_CONDITION.search(value):
        raise invalid(f"{shown} holds two conditions. Give a list with one in each entry, or put the value in quotes.")
    if not value and sign not in ("=", "!="):
        raise invalid(f"{shown} has no value after {sign}.")
    return Condition(text, name, sign, value, is_text=False)


def _with_outcome_named(condition: Condition, table: ColumnTable) -> Condition:
    """In a question's column, a value is read as a label would be."""
    question = table.question_of(condition.name)
    if question is None or condition.sign not in ("=", "!=") or not condition.value:
        return condition
    outcome = question.read_label(condition.value, condition.text)
    return replace(condition, value=question.name_of(outcome).strip(), is_text=True)


def _meeting(condition: Condition, columns: list[Column], size: int, unreadable: list[str]) -> Subset:
    """The cells that are not the number or date that the condition needs are added to `unreadable`."""
    subset, value = Subset.of((), size), _comparable(condition.value)
    for column in columns:
        if condition.sign == "~":
            subset |= column.search(value, _comparable)
        else:
            subset |= column.where(_test(condition, column, unreadable))
    return ~subset if condition.sign == "!=" else subset


def _test(condition: Condition, column: Column, unreadable: list[str]) -> _Test:
    value, compare = _comparable(condition.value), _COMPARISONS[condition.sign]
    if not condition.is_text and (
        test := _number_test(condition, column, unreadable) or _date_test(condition, column, unreadable)
    ):
        return test
    if not condition.is_ordering:
        return lambda cell: value == _comparable(cell)
    cells = list(islice(filter(None, column.texts()), _CELLS_LOOKED_AT))
    if cells and all(plain_number(cell.replace(",", "")) is not None for cell in cells):
        raise invalid(f"{condition.text}: the column holds numbers, and {condition.value!r} is none. Write it as 0.5.")
    if any(map(DateReader(condition.name, column.texts).day, cells)):
        raise invalid(f"{condition.text}: the column holds dates, and {condition.value!r} is none. Write 2026-12-31.")
    return lambda cell: bool(cell) and compare(_comparable(cell), value)


def _number_test(condition: Condition, column: Column, unreadable: list[str]) -> _Test | None:
    wanted = plain_number(condition.value)
    if wanted is None:
        return None
    read, compare = number_reader(condition.name, column.texts()), _COMPARISONS[condition.sign]
    if condition.is_ordering and any(column.texts()) and all(read(cell) is None for cell in column.texts()):
        raise invalid(f"{condition.text}: the column holds no numbers.{_examples(condition.name, [column])}")
    return _comparing(read, compare, wanted, unreadable)


def _date_test(condition: Condition, column: Column, unreadable: list[str]) -> _Test | None:
    value, compare = condition.value, _COMPARISONS[condition.sign]
    dates, typed = DateReader(condition.name, column.texts), DateReader(condition.text, lambda: [value])
    if _MONTH.fullmatch(value):
        month_of = dates.period_namer("month")
        return _comparing(
            lambda cell: month_of(cell) or (cell if _MONTH.fullmatch(cell) else None), compare, value, unreadable
        )
    if not is_only_a_date(value) or typed.day(value) is None:
        return None
    if not any(map(dates.day, column.texts())):
        if condition.is_ordering and any(column.texts()):
            raise invalid(f"{condition.text}: the column holds no dates.{_examples(condition.name, [column])}")
        return None
    if not has_time(value):
        return _comparing(dates.by_day(lambda day: day), compare, typed.day(value), unreadable)
    if (wanted := typed.moment(value)) is None:
        raise invalid(f"{condition.text}: the time cannot be read. Write it as 2026-12-31T23:59.")
    return _comparing(dates.moment, compare, wanted, unreadable)


def _comparing(
    read: Callable[[str], Any], compare: Callable[[Any, Any], bool], wanted: Any, unreadable: list[str]
) -> _Test:
    def test(cell: str) -> bool:
        found = read(cell)
        if found is None:
            unreadable.append(cell)
            return False
        return compare(found, wanted)

    return test


def _comparable(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def _examples(name: str, columns: list[Column]) -> str:
    if len(columns) != 1:
        return ""
    commonest = Counter(islice(filter(None, columns[0].cell_texts()), _CELLS_LOOKED_AT)).most_common(_VALUES_IN_A_HINT)
    return f" {name} has values such as: {listed(shortened(text, 30) for text, _ in commonest)}." if commonest else ""
