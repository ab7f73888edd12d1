"""Finds a table's header among its first rows, and names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from jev_plugin.errors import invalid
from jev_plugin.model.fields import folded

LONGEST_TITLE_BLOCK = 20
NUMBER = re.compile(r"[-+(]?[$€£¥]?[\d.,\s]*\d[%)]?")
_DATE = re.compile(r"\d{4}|\d[/.]\d")
_YEAR = re.compile(r"(19|20)\d\d")
_NUMBERED = re.compile(r" \d")  # as in "Week 12"
_SURVEY_MONKEY_CELLS = {"Response", "Open-Ended Response"}
_QUALTRICS_CELL = '{"ImportId"'

GridRow = tuple[int, list[str]]  # the line where it starts, and its cells


def width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def has_number(cells: Sequence[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells)


def names_all(cells: Sequence[str], fields: Sequence[str]) -> bool:
    return bool(fields) and set(map(folded, fields)) <= set(map(folded, cells))


def guess_header(sample: list[GridRow], fields: Sequence[str]) -> tuple[range, list[str]]:
    """The positions of the header's rows in the sample, and each column's heading."""
    at = _first_header_row(sample, fields)
    top, *below = (cells for _, cells in sample[at:])
    if len(below) > 1 and all(cell.startswith(_QUALTRICS_CELL) for cell in below[1] if cell):
        return range(at, at + 3), top  # under the names come the questions' wordings, and then their ids
    if not names_all(top, fields) and _has_second_header_row(top, below):
        return range(at, at + 2), _joined([top, below[0]])
    return range(at, at + 1), top


def header_on_lines(sample: list[GridRow], lines: Sequence[int], name: str) -> tuple[range, list[str]]:
    """As `guess_header`, for lines that the user has named."""
    position_of = {line: position for position, (line, _) in enumerate(sample)}
    for line in lines:
        if line not in position_of:
            raise invalid(f"header names line {line}, but no row of {name} starts there. Count lines from 1.")
    positions = [position_of[line] for line in lines]
    return range(positions[0], positions[-1] + 1), _joined([sample[position][1] for position in positions])


def column_names(headings: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """A distinct name for each column, and the heading of those that repeat an earlier one's."""
    names: dict[str, None] = {}
    repeats = {}
    for number, cell in enumerate(headings, 1):
        name = heading = " ".join(cell.split()) or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        if name != heading:
            repeats[name] = heading
        names[name] = None
    return list(names), repeats


def _joined(rows: Sequence[list[str]]) -> list[str]:
    """A heading that spans several columns is written above the first of them only."""
    headings = []
    spanning = [""] * len(rows)
    for column in zip_longest(*rows, fillvalue=""):
        cells = [cell.strip() for cell in column]
        first_filled = next((level for level, cell in enumerate(cells) if cell), 0)
        spanning[first_filled:] = cells[first_filled:]
        headings.append(" ".join(filter(None, spanning)))
    return headings


def _has_second_header_row(top: list[str], below: list[list[str]]) -> bool:
    """It has no first cell, and a name in each gap of the row above. Under its names come figures or survey answers."""
    if len(below) < 2 or not top[0].strip():
        return False
    second, *rows = below
    if second[0].strip() or has_number(second) or width(second) > len(top):
        return False
    pairs = list(zip_longest(top, second, fillvalue=""))[: max(width(top), width(second))]
    gaps = [column for column, (heading, _) in enumerate(pairs) if not heading.strip()]
    if not gaps or not all(pairs[column][1].strip() for column in gaps):
        return False
    named = [column for column, (_, name) in enumerate(pairs) if name.strip()]
    has_figures = any(has_number([cells[column] for column in named if column < len(cells)]) for cells in rows)
    most_have_a_first_cell = sum(bool(cells[0].strip()) for cells in rows) > len(rows) / 2
    return most_have_a_first_cell and (has_figures or not _SURVEY_MONKEY_CELLS.isdisjoint(second))


def _first_header_row(sample: list[GridRow], fields: Sequence[str]) -> int:
    """The row that names the wanted fields, or else the first that is as wide as the table."""
    top = [cells for _, cells in sample[:LONGEST_TITLE_BLOCK]]
    counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    usual = max(Counter(counts).most_common(), key=lambda pair: pair[::-1])[0]
    naming = [at for at, cells in enumerate(top) if names_all(cells, fields)] or list(range(len(top)))
    for at in naming:
        # A table saved with its index has no name above the first column.
        named = counts[at] + (not top[at][0].strip() and counts[at] == width(top[at]) - 1)
        if not at and _has_unnamed_columns(sample, counts[0], usual):
            named = max(named, usual)
        if counts[at] > 1 and _has_second_header_row(top[at], [cells for _, cells in sample[at + 1 :]]):
            return at
        is_wide = named >= usual and (named > 1 or sum(count > 1 for count in counts) <= len(counts) / 5)
        if is_wide and not (at and _looks_like_data(top[at])):
            return at
        if is_wide:
            break  # this is data already, so the narrower row above it was the header
    return next((at for at in naming if counts[at] > 1 and counts[at] >= usual / 2 and counts[at] < usual), naming[0])


def _looks_like_data(cells: list[str]) -> bool:
    """A header may have years for names, but no other numbers."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    numbers = [cell for cell in filled if NUMBER.fullmatch(cell) and not _YEAR.fullmatch(cell)]
    return has_number(cells[:1]) or 2 * len(numbers) > len(filled)


def _is_header_over_figures(names: list[str], rows: list[list[str]]) -> bool:
    """Every name is filled and has no digit, and one column holds nothing but numbers."""
    are_names = all(name.strip() and not re.search(r"\d", name) for name in names[: width(names)])
    columns = zip(*rows, strict=False)
    return are_names and len(rows) > 1 and any(all(map(NUMBER.fullmatch, column)) for column in columns)


def _has_unnamed_columns(sample: list[GridRow], named: int, usual: int) -> bool:
    """Whether the first row is a header that leaves some columns unnamed, and not a title of several cells."""
    if len(sample) < 2 or named < 2 or 2 * named < usual:
        return False
    (line, cells), (next_line, next_cells) = sample[:2]
    if next_line > line + 1:
        return False  # a blank line sets it apart
    if width(next_cells) == usual and _is_header_over_figures(next_cells, [cells for _, cells in sample[2:]]):
        return False  # it only groups the names below it
    has_date = any(map(_DATE.search, cells))
    if named == 2:
        return not (has_date or any(map(_NUMBERED.search, cells)))
    return not has_date or any(character.isdigit() for character in "".join(next_cells))
