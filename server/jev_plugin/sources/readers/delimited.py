"""CSV and TSV: which separator a file uses, and its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from jev_plugin.errors import invalid
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import MAX_LINE_CHARACTERS, Document
from jev_plugin.sources.tables import LONGEST_TITLE_BLOCK, SAMPLE_ROWS, GridRow, Table, names_all, table_of, width

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)

csv.field_size_limit(MAX_LINE_CHARACTERS)


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    declared = _SEPARATOR_LINE.fullmatch(next(document.lines(), ""))
    separator = declared[1] if declared else _find_separator(document, fields)
    if separator == "," and not declared and header and _is_one_column_of_prose(document, fields):
        separator = _NO_SEPARATOR
    grid = _grid(document, separator)
    if declared:
        next(grid)
    table = table_of(grid, document.name, fields, header=header)
    if separator not in (",", "\t", _NO_SEPARATOR):
        table.notes.append(f"columns are separated by {separator!r}")
    return table


def _grid(document: Document, separator: str) -> Iterator[GridRow]:
    """A TSV may be quoted or not, so a quote counts there only if all the quotes at its top are well formed."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL
    if separator == "\t":
        try:
            list(
                islice(
                    csv.reader(document.lines(keep_endings=True), delimiter=separator, strict=True),
                    SAMPLE_ROWS,
                )
            )
        except csv.Error:
            quoting = csv.QUOTE_NONE
    lines = document.lines(keep_endings=True)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True, quoting=quoting)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise invalid(
            f"{document.name}:{start} has a stray or unclosed quote ({error}). Close it, and write a quote inside "
            'a cell as "".'
        ) from None


def _is_one_column_of_prose(document: Document, fields: Sequence[str]) -> bool:
    """One name, and straight under it lines whose commas are punctuation that nobody quoted."""
    name, *rest = [line.strip() for line in islice(document.lines(), SAMPLE_ROWS)] or [""]
    unquoted = [line for line in rest if line and '"' not in line]
    commas = {line.count(",") for line in unquoted}
    if "," in name or not (name and any(commas) and rest[0]) or any(re.search(r",[^ \d]", line) for line in rest):
        return False
    if fields:
        return names_all([name], fields)
    if len(commas) == 1:
        raise invalid(
            f"Line 1 of {document.name} could be a title, or the name of its only column. Name the columns in fields."
        )
    return True


def _find_separator(document: Document, fields: Sequence[str]) -> str:
    """The one that gives most rows the same number of cells as a row of names above them."""
    usual = "\t" if document.suffix == ".tsv" else ","

    def fit(separator: str) -> tuple[bool, float, int, bool]:
        reader = csv.reader(
            islice(document.lines(keep_endings=True), SAMPLE_ROWS), delimiter=separator, skipinitialspace=True
        )
        try:
            rows = [cells for cells in reader if width(cells)]
        except csv.Error:
            rows = []
        size, count = next(iter(Counter(len(cells) for cells in rows if len(cells) > 1).most_common(1)), (1, 0))
        share = count / max(1, len(rows))
        names_fields = any(names_all(cells, fields) for cells in rows[:LONGEST_TITLE_BLOCK])
        is_first_row_split = bool(rows) and len(rows[0]) > 1
        if separator != usual and not is_first_row_split and share < 0.5:
            share = -1
        return names_fields, round(share + is_first_row_split / 10, 2), size, separator == usual

    return max(_SEPARATORS, key=fit)
