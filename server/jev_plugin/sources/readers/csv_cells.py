"""The cells of a CSV or TSV, row by row. A bad quote costs its own row, and never those after it."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, tee
lazy from _csv import Reader

from jev_plugin.sources.documents import MAX_LINE_CHARACTERS
from jev_plugin.sources.headers import GridRow
from jev_plugin.sources.tables import BrokenCells

_BACKSLASH = re.compile(r"\\(.?)", re.DOTALL)
_ID = re.compile(r"\D{0,12}(\d{1,18})")
_LONGEST_BROKEN_ROW = 50  # lines

csv.field_size_limit(MAX_LINE_CHARACTERS)


@dataclass(frozen=True)
class Dialect:
    separator: str
    size: int  # the number of cells that most rows have
    has_quotes: bool = True
    has_backslashes: bool = False  # a quote inside a cell is written `\"`
    is_comment: Callable[[int, str], bool] | None = None  # by a line's number and text


def read_cells(lines: Iterator[str], dialect: Dialect, notes: list[str]) -> Iterator[GridRow]:
    """`lines` keep their endings."""
    number = 1
    is_comment = dialect.is_comment
    while True:
        # The reader runs ahead of `lines`, which stays at the start of the row, so that reading can resume there.
        lines, ahead = tee(lines)
        reader, first_number = _reader(ahead, dialect), number
        try:
            for cells in reader:
                line_count = first_number + reader.line_num - number
                first = next(lines)
                if is_comment and is_comment(number, first):
                    number += 1
                    if line_count > 1:
                        break
                elif line_count == 1:
                    yield number, cells
                    number += 1
                else:
                    own_lines = [first, *islice(lines, line_count - 1)]
                    if _are_rows_of_their_own(own_lines, dialect):
                        notes.append(
                            f"the quote on line {number} was taken for a stray one, and not for a cell's start"
                        )
                        yield from enumerate((_split(line, dialect) for line in own_lines), number)
                    else:
                        yield number, cells
                    number += line_count
            else:
                return
        except csv.Error:
            lines, ahead = tee(lines)
            own_lines = list(islice(lines, _broken_row_length(ahead, dialect)))
            if not (is_comment and is_comment(number, own_lines[0])):
                yield number, _broken_row(own_lines, dialect)
            number += len(own_lines)


def _reader(lines: Iterator[str], dialect: Dialect) -> Reader:
    def keep_unless_escape(found: re.Match[str]) -> str:
        return found[0] if found[1] in ("\\", '"') else "\\" + found[0]

    if dialect.has_backslashes:  # `csv` would drop every other backslash too, as in `C:\temp`
        lines = (_BACKSLASH.sub(keep_unless_escape, line) for line in lines)
    return csv.reader(
        lines,
        delimiter=dialect.separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
        escapechar="\\" if dialect.has_backslashes else None,
    )


def _split(line: str, dialect: Dialect) -> list[str]:
    """With quotes as ordinary characters."""
    return line.rstrip("\r\n").split(dialect.separator)


def _are_rows_of_their_own(lines: list[str], dialect: Dialect) -> bool:
    """Whether a stray quote has swallowed whole rows, up to an inch mark or another stray quote."""
    if dialect.size < 2 or any(line.count(dialect.separator) != dialect.size - 1 for line in lines):
        return False
    first_cells = [_split(line, dialect)[0] for line in lines]
    ids = [int(found[1]) for cell in first_cells if (found := _ID.fullmatch(cell))]
    start_with_ids = len(ids) == len(lines) and all(later == earlier + 1 for earlier, later in pairwise(ids))
    # Prose has commas, but seldom a tab in every line.
    return start_with_ids or (dialect.separator == "\t" and len(lines) > 2 and all(first_cells))


def _broken_row_length(lines: Iterator[str], dialect: Dialect) -> int:
    """It runs on to the last quote in the lines that are too short to be rows."""
    length = 1
    for count, line in enumerate(islice(lines, 1, _LONGEST_BROKEN_ROW), 2):
        if line.count(dialect.separator) >= dialect.size - 1:
            break
        if '"' in line:
            length = count
    return length


def _broken_row(lines: list[str], dialect: Dialect) -> list[str]:
    cells = _split("".join(lines), dialect)
    is_plain_text = dialect.separator == "\t" or '"' not in lines[0]  # a TSV need not quote at all
    return cells if is_plain_text and len(lines) == 1 else BrokenCells(cells)
