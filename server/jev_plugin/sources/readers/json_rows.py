"""Rows of a JSONL file or a JSON array, each with the line where it starts."""

from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import check_sendable, is_shallow
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document
from jev_plugin.sources.exported import from_export, is_export_line
from jev_plugin.sources.readers.json_shapes import (
    DECODER,
    EXTENT,
    LIST_OF_OBJECTS,
    Brackets,
    choose_list,
    list_at,
    outline_of,
    rows_of_frame,
    skip,
)
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.tables import SAMPLE_ROWS, Table, TableRow

_decode_strictly = msgspec.json.Decoder().decode
_BLOCK_CHARACTERS = 2**15


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    """The columns are those of the first batch. A later row may have others."""
    rows, notes = _rows_and_notes(document, fields)
    batches = map(_items_of_exports, in_batches(rows, SAMPLE_ROWS * 5))
    sample = next(batches, None)
    if not sample:
        raise invalid(f"{document.name} is empty. Name a file that has rows.")
    columns = {name: None for row in sample if isinstance(row.value, dict) for name in row.value}
    return Table(list(columns), _with_occurrences(chain([sample], batches)), notes)


def json_rows(document: Document) -> Iterator[TableRow]:
    return _rows_and_notes(document, ())[0]


def _rows_and_notes(document: Document, fields: Sequence[str]) -> tuple[Iterator[TableRow], list[str]]:
    """A broken line of JSONL is one row's fault. A broken array cannot be read any further."""
    name, text = document.name, document.text()
    start = skip(text, 0)
    outline = outline_of(text, start) if document.suffix == ".json" else None
    if document.part:
        return _rows_of_array(name, text, list_at(outline, document.part, name)), []
    if outline:
        brackets, notes = choose_list(text, outline, fields, name)
        return _rows_of_array(name, text, brackets) if brackets else _rows_of_object(name, text, start), notes
    if (end := _array_end(text, start, document.suffix)) is not None:
        return _rows_of_array(name, text, Brackets(start, end)), []
    return _rows_of_lines(name, text), []


def _rows_of_object(name: str, text: str, start: int) -> Iterator[TableRow]:
    whole, _ = _row_within_text(name, text, start, line=text.count("\n", 0, start) + 1)
    rows = rows_of_frame(whole.value)
    return iter([TableRow(whole.line, row) for row in rows] if rows else [whole])


def _items_of_exports(rows: list[TableRow]) -> list[TableRow]:
    return [from_export(row) if is_export_line(row.value) else row for row in rows]


def _with_occurrences(batches: Iterator[list[TableRow]]) -> Iterator[list[TableRow]]:
    previous = TableRow(0, None)
    for rows in batches:
        for row in rows:
            if row.line == previous.line:
                row.occurrence = previous.occurrence + 1
            previous = row
        yield rows


def _rows_of_array(name: str, text: str, brackets: Brackets) -> Iterator[TableRow]:
    line, counted = 1, 0
    at = brackets.opening + 1
    while (at := skip(text, at)) < brackets.closing:
        line += text.count("\n", counted, at)
        counted = at
        row, at = _row_within_text(name, text, at, line)
        yield row


def _rows_of_lines(name: str, text: str) -> Iterator[TableRow]:
    """A block of well-formed lines is read at once. Any other block is read a row at a time."""
    line, counted = 1, 0
    at = block_end = 0
    while (at := skip(text, at)) < len(text):
        line += text.count("\n", counted, at)
        counted = at
        if at >= block_end:
            block_end = _line_end(text, at + _BLOCK_CHARACTERS)
            if rows := _well_formed_rows(text[at:block_end], line):
                yield from rows
                at = block_end
                continue
        rest_of_line = text[at : _line_end(text, at)]
        if rest_of_line.strip() in ("{", "["):
            row, at = _row_within_text(name, text, at, line)
        else:
            row, length = _row_on_one_line(rest_of_line, line)
            at += length
        yield row


def _well_formed_rows(block: str, first_line: int) -> list[TableRow] | None:
    """The strict decoder refuses all that could not be sent, except deep nesting."""
    lines = enumerate(block.split("\n"), first_line)
    try:
        rows = [TableRow(number, _decode_strictly(line)) for number, line in lines if line]
    except ValueError, RecursionError:
        return None
    return rows if is_shallow([row.value for row in rows]) else None


def _row_within_text(name: str, text: str, at: int, line: int) -> tuple[TableRow, int]:
    """The row, and where it ends."""
    try:
        value, end = DECODER.raw_decode(text, at)
    except (ValueError, RecursionError) as error:
        raise invalid(f"{name}:{getattr(error, 'lineno', line)} is not valid JSON: {_cause(error)}.") from None
    return _checked_row(line, value), end


def _row_on_one_line(text: str, line: int) -> tuple[TableRow, int]:
    """The row, and its length. The line is parsed alone, because locating an error costs the text before it."""
    try:
        value, length = DECODER.raw_decode(text)
    except (ValueError, RecursionError) as error:
        return TableRow(line, text.rstrip(), fault=f"The line is not valid JSON: {_cause(error)}."), len(text)
    if not isinstance(value, dict | list) and text[length:].lstrip()[:1] not in ("", ","):  # as a line of a log starts
        return TableRow(line, text.rstrip(), fault="The line is not valid JSON: more follows its value."), len(text)
    return _checked_row(line, value), length


def _checked_row(line: int, value: object) -> TableRow:
    try:
        check_sendable(value, "The row")
    except JevError as error:
        return TableRow(line, None, fault=error.message)
    return TableRow(line, value)


def _cause(error: Exception) -> str:
    return getattr(error, "msg", "nested too deeply, or a number is too long")


def _line_end(text: str, at: int) -> int:
    found = text.find("\n", at)
    return len(text) if found == -1 else found + 1


def _array_end(text: str, start: int, suffix: str) -> int | None:
    """Where the closing bracket is, if the rows are one array and not one to a line."""
    if not text.startswith("[", start):
        return None
    try:
        end = EXTENT.raw_decode(text, start)[1]
    except ValueError, RecursionError:
        if suffix != ".json" and not LIST_OF_OBJECTS.match(text, start):
            return None
        return text.rindex("]") if text.rstrip().endswith("]") else len(text)
    return end - 1 if skip(text, end) == len(text) else None
