"""Finds the header and the rows in a grid of cells, as people really save them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from jev_plugin.errors import invalid, unknown
from jev_plugin.model.items import Header
from jev_plugin.sources.records import in_batches

SAMPLE_ROWS = 200
ROW_OF_UNITS = "row of units"
ROW_OF_TOTALS = "row of totals"
_NUMBER = re.compile(r"[-+(]?[$€£¥]?[\d.,\s]*\d[%)]?")
_UNIT = re.compile(r"[$€£¥%]|[(\[]\D{1,8}[)\]]|USD|EUR|GBP|JPY|k?[gm]|[cm]m|m?s|min|°[CF]")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe|合計", re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*")
LONGEST_TITLE_BLOCK = 20

GridRow = tuple[int, list[str]]  # the line where it starts, and its cells


class TableRow(Struct, gc=False):
    line: int
    value: Any  # by column name; a JSON row may be any value
    fault: str | None = None
    skipped: str | None = None
    occurrence: int = 1  # among the rows that start on this line
    verbatim: Any = None  # what is sent untrimmed in place of the value, if an export's item was no row


@dataclass
class Table:
    columns: list[str]
    batches: Iterator[list[TableRow]]
    notes: list[str] = field(default_factory=list)
    separator: str | None = None  # of a CSV, which its export keeps
    unsent_by_default: Sequence[str] = ()  # columns that only `fields` sends, such as a sheet's hidden ones
    is_grid: bool = False  # every row has exactly these columns, and every cell is text

    @property
    def rows(self) -> Iterator[TableRow]:
        return chain.from_iterable(self.batches)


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


def table_of(
    grid: Iterable[GridRow], name: str, fields: Sequence[str], *, header: Header, is_sheet: bool = False
) -> Table:
    filled = chain.from_iterable(map(_filled, in_batches(grid, SAMPLE_ROWS)))
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        raise invalid(f"{name} is empty. Name a table that has rows.")
    notes = []
    indent = min(_indent(cells) for _, cells in sample)
    if header:
        at = _find_header(sample, fields)
        line, names = sample[at]
        if at:
            notes.append(f"the header is on line {line}; the {at} row(s) above it were not judged")
        # In text, cells beyond the header's reach are a broken row. In a sheet they are a column without a name.
        if is_sheet:
            names = _padded(names, max(len(cells) for _, cells in sample))
        size = max(min(width(cells), len(names)) for _, cells in sample[at:])
        columns = _column_names(names[indent:size])
        sample = sample[at + 1 :]
    else:
        columns = _column_names([""] * (max(width(cells) for _, cells in sample) - indent))
    return Table(columns, _batches(chain(sample, filled), columns, indent), notes, is_grid=True)


def width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def _indent(cells: Sequence[str]) -> int:
    return next(position for position, cell in enumerate(cells) if cell.strip())


def _padded(cells: list[str], size: int) -> list[str]:
    return cells + [""] * (size - len(cells))


def _filled(grid: list[GridRow]) -> list[GridRow]:
    # The first test is a short cut that settles nearly every row.
    return [
        row for row in grid if (len(row[1]) > 1 and row[1][0].strip()) or (width(row[1]) and not _is_code_fence(row[1]))
    ]


def _batches(grid: Iterator[GridRow], columns: list[str], indent: int) -> Iterator[list[TableRow]]:
    """It reads one batch ahead, because only the last row can be a row of totals."""
    batches = in_batches(grid)
    following = next(batches, None)
    is_first = True
    size = len(columns)
    while following:
        batch, following = following, next(batches, None)
        rows = [
            TableRow(line, dict(zip(columns, cells)))  # noqa: B905 (the lengths are equal, and the keyword is slow)
            if len(cells) == size and not indent
            else _uneven_row(line, cells, columns, indent)
            for line, cells in batch
        ]
        if following is None and not rows[-1].fault and _is_total(batch[-1][1]):
            rows[-1].skipped = ROW_OF_TOTALS
        if is_first and not rows[0].fault and _is_units(batch[0][1][indent:]):
            rows[0].skipped = ROW_OF_UNITS
        is_first = False
        yield rows


def _uneven_row(line: int, cells: list[str], columns: list[str], indent: int) -> TableRow:
    end = indent + len(columns)
    values = dict(zip(columns, _padded(cells, end)[indent:end], strict=True))
    outside = [cell for cell in cells[:indent] + cells[end:] if cell.strip()]
    if not outside:
        return TableRow(line, values)
    values[columns[-1]] = ", ".join([values[columns[-1]], *outside])  # so that an export loses nothing
    return TableRow(line, values, fault="The row has more cells than the header. Quote cells that hold the separator.")


def _is_code_fence(cells: Sequence[str]) -> bool:
    return len(cells) == 1 and bool(_CODE_FENCE.fullmatch(cells[0]))


def _is_units(cells: Sequence[str]) -> bool:
    return not cells[0].strip() and all(_UNIT.fullmatch(cell.strip()) for cell in cells if cell.strip())


def _is_total(cells: Sequence[str]) -> bool:
    first, *rest = (cell.strip() for cell in cells if cell.strip())
    return len(cells) > 1 and bool(_TOTAL.fullmatch(first)) and all(map(_NUMBER.fullmatch, rest))


def _find_header(sample: list[GridRow], fields: Sequence[str]) -> int:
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


def _has_unnamed_columns(sample: list[GridRow], named: int, usual: int) -> bool:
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
