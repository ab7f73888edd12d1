"""CSV and TSV: how a file is written. Each guess needs a strong sign, and shows in the table's notes."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, takewhile

from jev_plugin.errors import invalid
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document
from jev_plugin.sources.exported import without_guards
from jev_plugin.sources.headers import LONGEST_TITLE_BLOCK, GridRow, has_number, names_all, width
from jev_plugin.sources.readers.csv_cells import Dialect, read_cells
from jev_plugin.sources.tables import SAMPLE_ROWS, Table, table_of

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_COMMENT_STARTS = ("# ", "##")
_DOUBLED_QUOTE = re.compile(r'\w""|""\w')


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    declared = _SEPARATOR_LINE.fullmatch(next(document.row_lines(), ""))
    top = list(islice((line for line in document.row_lines() if not line.startswith(_COMMENT_STARTS)), SAMPLE_ROWS))
    separator = declared[1] if declared else _find_separator(top, fields, "\t" if document.suffix == ".tsv" else ",")
    if separator == "," and not declared and header is True and _is_one_column_of_prose(document.name, top, fields):
        separator = _NO_SEPARATOR
    size, _ = _usual_size(_rows_of(top, separator))
    dialect = Dialect(
        separator,
        size,
        has_quotes=separator != "\t" or _has_only_good_quotes(document),
        has_backslashes=_escapes_with_backslashes(document, separator),
        is_comment=_comment_finder(document, separator, size, fields, header),
    )
    notes: list[str] = []  # reading the rows can add to them
    grid = islice(read_cells(document.row_lines(), dialect, notes), 1 if declared else 0, None)
    sample = list(islice(grid, SAMPLE_ROWS))
    has_row_names = header is not False and _has_row_names(sample, top)
    if has_row_names:
        sample[0][1].insert(0, "")
    table = table_of(without_guards(sample, grid), document.name, fields, header=header)

    table.separator = "," if separator == _NO_SEPARATOR else separator
    notes += table.notes
    table.notes = notes
    for applies, note in (
        (separator not in (",", "\t", _NO_SEPARATOR), f"columns are separated by {separator!r}"),
        (dialect.is_comment, "lines that start with # were taken for comments"),
        (dialect.has_backslashes, "a backslash was taken to escape a quote or a backslash"),
        (has_row_names, "the first column has no name, as R writes its row names"),
    ):
        if applies:
            table.notes.append(note)
    return table


def _rows_of(lines: Sequence[str], separator: str) -> list[list[str]]:
    """A rough reading, for guesses."""
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [cells for cells in rows if width(cells)]
    except csv.Error:
        return [line.split(separator) for line in lines if line.strip()]


def _usual_size(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    return next(iter(Counter(len(cells) for cells in rows if len(cells) > 1).most_common(1)), (1, 0))


def _find_separator(top: Sequence[str], fields: Sequence[str], usual: str) -> str:
    """The one that gives most rows the same number of cells as a row of names above them."""

    def fit(separator: str) -> tuple[bool, float, int, bool]:
        rows = _rows_of(top, separator)
        size, count = _usual_size(rows)
        share = count / max(1, len(rows))
        names_fields = any(names_all(cells, fields) for cells in rows[:LONGEST_TITLE_BLOCK])
        is_first_row_split = bool(rows) and len(rows[0]) > 1
        if separator != usual and not is_first_row_split and share < 0.5:
            share = -1
        return names_fields, round(share + is_first_row_split / 10, 2), size, separator == usual

    return max(_SEPARATORS, key=fit)


def _is_one_column_of_prose(file_name: str, top: Sequence[str], fields: Sequence[str]) -> bool:
    """One name, and straight under it lines whose commas are punctuation that nobody quoted."""
    name, *rest = [line.strip() for line in top] or [""]
    unquoted = [line for line in rest if line and '"' not in line]
    commas = {line.count(",") for line in unquoted}
    if "," in name or not (name and any(commas) and rest[0]) or any(re.search(r",[^ \d]", line) for line in rest):
        return False
    if fields:
        return names_all([name], fields)
    if len(commas) == 1:
        raise invalid(
            f"Line 1 of {file_name} could be a title, or the name of its only column. Name the columns in fields."
        )
    return True


def _has_only_good_quotes(document: Document) -> bool:
    """A TSV may be quoted or not, so a quote counts there only if all those at its top are well formed."""
    try:
        list(islice(csv.reader(document.row_lines(), delimiter="\t", strict=True), SAMPLE_ROWS))
    except csv.Error:
        return False
    return True


def _escapes_with_backslashes(document: Document, separator: str) -> bool:
    """In an ordinary quoted cell, a quote after a backslash is followed by another quote, or ends the cell."""
    edge = re.escape(separator)
    escaped = re.compile(rf'(?m)(?:^|{edge})"[^"\n]*\\"[^"\r\n{edge}]')
    if not any('\\"' in block and escaped.search(block) for block in document.blocks(keep_endings=True)):
        return False
    return not any(_DOUBLED_QUOTE.search(block) for block in document.blocks(keep_endings=True))


def _comment_finder(
    document: Document, separator: str, size: int, fields: Sequence[str], header: Header
) -> Callable[[int, str], bool] | None:
    """Only a file that opens with a comment has any. In others, `#` starts an id, a colour or a hashtag."""

    def is_narrow(line: str) -> bool:
        return line.count(separator) < size - 1

    def may_be_comment(line: str) -> bool:
        is_marked = line.startswith(_COMMENT_STARTS) or (line.startswith("#") and is_narrow(line))
        return line.isspace() or (is_marked and not names_all(line.split(separator), fields))

    block = list(takewhile(may_be_comment, document.row_lines()))
    if not any(map(str.strip, block)):
        return None
    below = _rows_of(list(islice(document.row_lines(), len(block), len(block) + SAMPLE_ROWS)), separator)
    if isinstance(header, list):
        last_comment = min(len(block), header[0] - 1)
    elif header and below and (names_all(below[0], fields) or _starts_with_header(below, is_likely=len(block) > 1)):
        last_comment = len(block)
    else:  # the first that is as wide as a row is the header, such as `# of seats,name`
        last_comment = len(list(takewhile(is_narrow, block)))
    if not last_comment:
        return None
    return lambda number, line: number <= last_comment or (line.startswith(_COMMENT_STARTS) and is_narrow(line))


def _starts_with_header(rows: Sequence[Sequence[str]], *, is_likely: bool) -> bool:
    names, *data = (cells for cells in rows if not cells[0].startswith(_COMMENT_STARTS) or cells is rows[0])
    are_names = all(map(str.strip, names)) and not has_number(names)
    return are_names and (is_likely or (bool(data) and all(map(has_number, data))))


def _has_row_names(sample: Sequence[GridRow], top: Sequence[str]) -> bool:
    """R's `write.table` quotes a distinct name at the start of each row, and puts nothing above them."""
    if len(sample) < 2 or not all(line.startswith('"') for line in top[:2]):
        return False
    names, *rows = (cells for _, cells in sample if cells)
    is_one_wider = all(len(cells) == len(names) + 1 for cells in rows) and any(cells[-1] for cells in rows)
    return bool(sample[0][1]) and len(names) > 1 and is_one_wider and len({cells[0] for cells in rows}) == len(rows)
