"""Makes rows of a grid of cells, as people really save them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from typing import Any

from msgspec import Struct

from jev_plugin.errors import invalid, listed
from jev_plugin.model.items import Header
from jev_plugin.sources.headers import NUMBER, GridRow, column_names, guess_header, header_on_lines, width
from jev_plugin.sources.records import in_batches

SAMPLE_ROWS = 200
ROW_OF_UNITS = "row of units"
ROW_OF_TOTALS = "row of totals"
HIDDEN_ROW = "hidden row"
_UNIT = re.compile(r"[$€£¥%]|[(\[]\D{1,8}[)\]]|USD|EUR|GBP|JPY|k?[gm]|[cm]m|m?s|min|°[CF]")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|summe|合計", re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*")
_STRAY_QUOTE = 'The row has a stray or unclosed quote. Close it, and write a quote inside a cell as "".'
_TOO_MANY_CELLS = "The row has more cells than the header. Quote cells that hold the separator."


class BrokenCells(list[str]):
    """Those of a row whose quotes cannot be read."""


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
    repeats: dict[str, str] = field(default_factory=dict)  # the heading of each column that repeats an earlier one's
    separator: str | None = None  # of a CSV, which its export keeps
    unsent_by_default: Sequence[str] = ()  # columns that only `fields` sends, such as a sheet's hidden ones
    is_grid: bool = False  # every row has exactly these columns, and every cell is text

    @property
    def rows(self) -> Iterator[TableRow]:
        return chain.from_iterable(self.batches)

    def first_rows(self) -> list[TableRow]:
        """The first batch, which `batches` still gives afterwards."""
        first = next(self.batches, [])
        self.batches = chain([first], self.batches)
        return first


def table_of(
    grid: Iterable[GridRow], name: str, fields: Sequence[str], *, header: Header, is_sheet: bool = False
) -> Table:
    filled: Iterator[GridRow] = chain.from_iterable(map(_filled, in_batches(grid, SAMPLE_ROWS)))
    if isinstance(header, list):
        filled = dropwhile(lambda row: row[0] < header[0], filled)
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample and not isinstance(header, list):
        raise invalid(f"{name} is empty. Name a table that has rows.")

    notes = []
    if isinstance(header, list):
        positions, headings = header_on_lines(sample, header, name)
    elif header:
        positions, headings = guess_header(sample, fields)
        notes = _notes_on(sample, positions)
    else:
        positions, headings = range(0), []
    # In text, cells beyond the header's reach are a broken row. In a sheet they are a column without a name.
    if is_sheet or not header:
        headings = _padded(headings, max(len(cells) for _, cells in sample))
    indent = min(_indent(cells) for _, cells in sample)
    size = max(min(width(cells), len(headings)) for _, cells in sample[positions.start :])
    columns, repeats = column_names(headings[indent:size])
    rows = chain(sample[positions.stop :], filled)
    batches = _batches(rows, columns, indent, may_have_units=not isinstance(header, list))
    return Table(columns, batches, notes, repeats=repeats, is_grid=True)


def _notes_on(sample: list[GridRow], header: range) -> list[str]:
    lines = [sample[position][0] for position in header]
    if len(lines) > 1:
        return [f"the header is on lines {listed(map(str, lines))}; if it is not, give header"]
    if header.start:
        return [f"the header is on line {lines[0]}; the {header.start} row(s) above it were not judged"]
    return []


def _indent(cells: Sequence[str]) -> int:
    return next(position for position, cell in enumerate(cells) if cell.strip())


def _padded(cells: list[str], size: int) -> list[str]:
    return cells + [""] * (size - len(cells))


def _filled(grid: list[GridRow]) -> list[GridRow]:
    # The first test is a short cut that settles nearly every row.
    return [
        row for row in grid if (len(row[1]) > 1 and row[1][0].strip()) or (width(row[1]) and not _is_code_fence(row[1]))
    ]


def _batches(
    grid: Iterator[GridRow], columns: list[str], indent: int, *, may_have_units: bool
) -> Iterator[list[TableRow]]:
    """It reads one batch ahead, because only the last row can be a row of totals."""
    batches = in_batches(grid)
    following = next(batches, None)
    is_first = may_have_units
    size = len(columns)
    while following:
        batch, following = following, next(batches, None)
        rows = [
            TableRow(line, dict(zip(columns, cells)))  # noqa: B905 (the lengths are equal, and the keyword is slow)
            if len(cells) == size and not indent and type(cells) is list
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
    values[columns[-1]] = ", ".join([values[columns[-1]], *outside])  # so that an export loses nothing
    if isinstance(cells, BrokenCells):
        return TableRow(line, values, fault=_STRAY_QUOTE)
    return TableRow(line, values, fault=_TOO_MANY_CELLS if outside else None)


def _is_code_fence(cells: Sequence[str]) -> bool:
    return len(cells) == 1 and bool(_CODE_FENCE.fullmatch(cells[0]))


def _is_units(cells: Sequence[str]) -> bool:
    return not cells[0].strip() and all(_UNIT.fullmatch(cell.strip()) for cell in cells if cell.strip())


def _is_total(cells: Sequence[str]) -> bool:
    first, *rest = (cell.strip() for cell in cells if cell.strip())
    return len(cells) > 1 and bool(_TOTAL.fullmatch(first)) and all(map(NUMBER.fullmatch, rest))
