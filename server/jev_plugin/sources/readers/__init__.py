"""The registry of readers. A reader is one module here, imported when a document first needs it.

A table format has `read_table(document, fields, header=...)`, which returns a `Table`. Any other unit has
`read_records(document)`, which yields batches of `Record`. No reader knows of masks, tokens or deny rules.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document
from jev_plugin.sources.records import Batches
from jev_plugin.sources.tables import Table

_SIGNATURE_BYTES = 200


class TableFormat(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()  # how such a file starts, whatever it is called


class TextUnit(NamedTuple):
    module: str
    suffixes: tuple[str, ...] = ()  # of the files for which `auto` picks this unit


WORKBOOK = TableFormat("workbooks", (".xlsx", ".xlsm", ".xls", ".ods"), (b"PK\x03\x04",))
JSON = TableFormat("json_rows", (".jsonl", ".ndjson", ".json"), (b"{", b'["', b"[{", b"[\n"))
DELIMITED = TableFormat("delimited", (".csv", ".tsv"))

TABLE_FORMATS = (WORKBOOK, JSON, DELIMITED)  # the first that fits is used
TEXT_UNITS = {
    "line": TextUnit("lines", (".log", ".txt")),
    "hunk": TextUnit("diffs", (".diff", ".patch")),
    "file": TextUnit("files"),
    "chunk": TextUnit("files"),  # cut later, because a secret must be masked before the text is cut
}

TABLE_SUFFIXES = tuple(suffix for each in TABLE_FORMATS for suffix in each.suffixes)
TABLE_SIGNATURES = tuple(signature for each in TABLE_FORMATS for signature in each.signatures)


def read_table(document: Document, fields: Sequence[str] = (), *, header: Header = True) -> Table:
    """`fields` helps to find the header, the separator and the sheet. The table still has all its columns."""
    table: Table = _reader(_format_of(document).module).read_table(document, fields, header=header)
    return table


def read_records(document: Document, unit: str) -> Batches:
    batches: Batches = _reader(TEXT_UNITS[unit].module).read_records(document)
    return batches


def _format_of(document: Document) -> TableFormat:
    start = document.data[:_SIGNATURE_BYTES].lstrip()
    for candidate in TABLE_FORMATS:
        if document.suffix in candidate.suffixes or start.startswith(candidate.signatures):
            return candidate
    return DELIMITED


@cache
def _reader(module: str) -> ModuleType:
    return import_module(f"{__name__}.{module}")
