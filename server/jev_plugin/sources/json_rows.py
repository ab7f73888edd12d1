"""Rows of a JSONL file or a JSON array, each with the line where it starts."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import check_sendable
from jev_plugin.sources.documents import Document
from jev_plugin.sources.tables import SAMPLE_ROWS, Table, TableRow

# Space, commas, comment lines and the code fence of a pasted file.
_BETWEEN_ROWS = re.compile(r"(?:[\s,\ufeff]++|(?:#|//|```)[^\n]*+)*+")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")
_EXTENT = json.JSONDecoder(strict=False, object_pairs_hook=len)  # finds where a value ends, and keeps no row
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # pandas writes NaN for a missing value


def read_json_table(document: Document) -> Table:
    rows = json_rows(document)
    sample = list(islice(rows, SAMPLE_ROWS * 5))
    if not sample:
        raise invalid(f"{document.name} is empty. Name a file that has rows.")
    columns = {name: None for row in sample if isinstance(row.value, dict) for name in row.value}
    return Table(list(columns), chain(sample, rows))


def json_rows(document: Document) -> Iterator[TableRow]:
    """A broken line of JSONL is one row's fault. A broken array cannot be read any further."""
    text = document.text()
    at = _skip(text, 0)
    wrapped = _only_list_of_objects(text, at) if document.suffix == ".json" else None
    at, array_end = wrapped or (at, _array_end(text, at, document.suffix))
    if array_end is not None:
        at += 1
    line, counted = 1, 0
    while (at := _skip(text, at)) < (array_end or len(text)):
        line, counted = line + text.count("\n", counted, at), at
        line_end = text.find("\n", at) + 1 or len(text)
        try:
            # A row that is alone on its line is parsed alone, because locating an error costs the text before it.
            if array_end is None and text[at:line_end].strip() not in ("{", "["):
                value, length = _DECODER.raw_decode(text[at:line_end])
                at += length
            else:
                value, at = _DECODER.raw_decode(text, at)
            check_sendable(value, "The row")
            yield TableRow(line, value)
        except JevError as error:
            yield TableRow(line, None, fault=error.message)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or a number is too long")
            if array_end is not None or text[at:line_end].strip() in ("{", "["):
                raise invalid(f"{document.name}:{getattr(error, 'lineno', line)} is not valid JSON: {cause}.") from None
            yield TableRow(line, text[at:line_end].rstrip(), fault=f"The line is not valid JSON: {cause}.")
            at = line_end


def _skip(text: str, at: int) -> int:
    match = _BETWEEN_ROWS.match(text, at)
    return match.end() if match else at


def _only_list_of_objects(text: str, at: int) -> tuple[int, int] | None:
    """Where its brackets are, if the whole file is one object such as `{"total": 3, "issues": [{…}, …]}`."""
    if not text.startswith("{", at):
        return None
    lists, at = [], at + 1
    try:
        while not text.startswith("}", at := _skip(text, at)):
            start = _skip(text, text.index(":", _EXTENT.raw_decode(text, at)[1]) + 1)
            at = _EXTENT.raw_decode(text, start)[1]
            if _LIST_OF_OBJECTS.match(text, start):
                lists.append((start, at - 1))
    except (ValueError, RecursionError):
        return None
    return lists[0] if len(lists) == 1 and _skip(text, at + 1) == len(text) else None


def _array_end(text: str, start: int, suffix: str) -> int | None:
    """Where the closing bracket is, if the rows are one array and not one to a line."""
    if not text.startswith("[", start):
        return None
    try:
        end = _EXTENT.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        if suffix != ".json" and not _LIST_OF_OBJECTS.match(text, start):
            return None
        return text.rindex("]") if text.rstrip().endswith("]") else len(text)
    return end - 1 if _skip(text, end) == len(text) else None
