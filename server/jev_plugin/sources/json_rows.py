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
_ARRAY_IN_OBJECT = re.compile(r'\{\s*"[^"\n]*"\s*:\s*\[\s*\{')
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
    array_end = _array_bounds(text, at, document.suffix)
    if array_end is not None:
        at = text.index("[", at) + 1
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


def _array_bounds(text: str, start: int, suffix: str) -> int | None:
    """Where the closing bracket is, if the whole file is one array, bare or as an object's only value."""
    is_bare = text.startswith("[", start)
    if not is_bare and not (suffix == ".json" and _ARRAY_IN_OBJECT.match(text, start)):
        return None
    try:
        # Only the extent is wanted here, so no row is kept.
        value, end = json.JSONDecoder(strict=False, object_pairs_hook=len).raw_decode(text, start)
    except (ValueError, RecursionError):
        is_one_row_a_line = not is_bare or (
            suffix != ".json" and not text[start + 1 : start + 200].lstrip().startswith("{")
        )
        return None if is_one_row_a_line else max(text.rfind("]"), len(text) * (not text.rstrip().endswith("]")))
    if _skip(text, end) < len(text) or not (is_bare or value == 1):
        return None
    return text.rindex("]", start, end)
