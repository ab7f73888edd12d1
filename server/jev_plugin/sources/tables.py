"""Finds the header and the rows in a grid of cells, as people really save them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from jev_plugin.errors import invalid, unknown

SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+(]?[$€£¥]?[\d.,\s]*\d[%)]?")
_UNIT = re.compile(r"[$€£¥%]|[(\[]\D{1,8}[)\]]|USD|EUR|GBP|JPY|k?[gm]|[cm]m|m?s|min|°[CF]")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe|合計", re.IGNORECASE)
LONGEST_TITLE_BLOCK = 20

Record = tuple[int, list[str]]  # the line where it starts, and its cells


class TableRow(NamedTuple):
    line: int
    value: Any  # by column name; a JSON row may be any value
    fault: str | None = None
    skipped: str | None = None


@dataclass
class Table:
    columns: list[str]
    rows: Iterator[TableRow]
    notes: list[str] = field(default_factory=list)


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def match_columns(wanted: Sequence[str], columns: Sequence[str], where: str) -> list[str]:
    """The real name of each wanted column. Letter case and spacing do not matter."""
    matched = []
    for name in wanted:
        candidates = [name] if name in columns else [column for column in columns if folded(column) == folded(name)]
        if len(candidates) != 1:
            raise unknown(f"column of {where}", name, columns)
        matched.append(candidates[0])
    return matched


def without_answers(columns: Sequence[str]) -> list[str]:
    """The columns that an export added would give Jev its own earlier answer."""
    return [column for column in columns if not column.startswith("jev_")]


def table_of(
    records: Iterable[Record], name: str, fields: Sequence[str], *, header: bool, is_sheet: bool = False
) -> Table:
    filled = (record for record in records if width(record[1]) and not _is_code_fence(record[1]))
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        raise invalid(f"{name} is empty. Name a table that has rows.")
    notes = []
    indent = min(next(n for n, cell in enumerate(cells) if cell.strip()) for _, cells in sample)
    if header:
        at = _find_header(sample, fields)
        line, names = sample[at]
        if at:
            notes.append(f"the header is on line {line}; the {at} row(s) above it were not judged")
        # In text, cells beyond the header's reach are a broken row. In a sheet they are a column without a name.
        names = names + [""] * (max(len(cells) for _, cells in sample) - len(names)) * is_sheet
        size = max(min(width(cells), len(names)) for _, cells in sample[at:])
        columns, sample = _column_names(names[indent:size]), sample[at + 1 :]
    else:
        columns = _column_names([""] * (max(width(cells) for _, cells in sample) - indent))
    return Table(columns, _rows(chain(sample, filled), columns, indent), notes)


def width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def _rows(records: Iterator[Record], columns: list[str], indent: int) -> Iterator[TableRow]:
    size = indent + len(columns)
    first = following = next(records, None)
    while following:
        (line, cells), following = following, next(records, None)
        values = dict(zip(columns, chain(cells[indent:], [""] * (size - len(cells))), strict=False))
        if (len(cells) > size and width(cells) > size) or (indent and width(cells[:indent])):
            outside = [cell for cell in (*cells[:indent], *cells[size:]) if cell.strip()]
            yield TableRow(
                line,
                values | {columns[-1]: ", ".join([values[columns[-1]], *outside])},  # an export loses nothing
                fault="The row has more cells than the header. Quote cells that hold the separator.",
            )
        elif first and line == first[0] and _is_units(cells[indent:]):
            yield TableRow(line, values, skipped="row of units")
        elif following is None and _is_total(cells):
            yield TableRow(line, values, skipped="row of totals")
        else:
            yield TableRow(line, values)


def _is_code_fence(cells: Sequence[str]) -> bool:
    return len(cells) == 1 and bool(re.fullmatch(r"```\w*", cells[0]))


def _is_units(cells: Sequence[str]) -> bool:
    return not cells[0].strip() and all(_UNIT.fullmatch(cell.strip()) for cell in cells if cell.strip())


def _is_total(cells: Sequence[str]) -> bool:
    first, *rest = (cell.strip() for cell in cells if cell.strip())
    return len(cells) > 1 and bool(_TOTAL.fullmatch(first)) and all(map(_NUMBER.fullmatch, rest))


def _find_header(sample: list[Record], fields: Sequence[str]) -> int:
    """The row that names the wanted fields, or else the first that is as wide as the table."""
    top = [cells for _, cells in sample[:LONGEST_TITLE_BLOCK]]
    counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    usual = max(Counter(counts).most_common(), key=lambda pair: pair[::-1])[0]
    naming = [at for at, cells in enumerate(top) if names_all(cells, fields)] or list(range(len(top)))
    for at in naming:
        # A table saved with its index has no name above the first column.
        named = counts[at] + (not top[at][0].strip() and counts[at] == width(top[at]) - 1)
        if not at and _has_unnamed_columns(sample, counts[0], usual):
            named = usual
        is_wide = named >= usual and (named > 1 or sum(count > 1 for count in counts) <= len(counts) / 5)
        if is_wide and not (at and any(_NUMBER.fullmatch(cell.strip()) for cell in top[at][:1])):
            return at
        if is_wide:
            break  # this is data already, so the narrower row above it was the header
    return next((at for at in naming if counts[at] > 1 and counts[at] >= usual / 2 and counts[at] < usual), naming[0])


def _has_unnamed_columns(sample: list[Record], named: int, usual: int) -> bool:
    """Whether the first row is a header that leaves some columns unnamed, and not a title of several cells."""
    (line, cells), following = sample[0], sample[1:2]
    is_set_apart = bool(following) and following[0][0] > line + 1
    has_date = any(re.search(r"\d{4}|\d[/.]\d| \d", cell) for cell in cells)
    return named > 1 and 2 * named >= usual and not (is_set_apart or has_date)


def names_all(cells: Sequence[str], fields: Sequence[str]) -> bool:
    return bool(fields) and set(map(folded, fields)) <= set(map(folded, cells))


def _column_names(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column_{number}"
        names[f"{name}_{number}" if name in names else name] = None
    return list(names)
