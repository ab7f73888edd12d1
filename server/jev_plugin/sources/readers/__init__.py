"""The registry of readers. A reader is one module here, imported when a document first needs it.

A table format has `read_table(document, fields, header=...)`, which returns a `Table`. Any other unit has
`read_records(document)`, which yields batches of `Record`. A file whose text must be extracted has
`read_file(document)`, which returns one. No reader knows of masks, tokens or deny rules.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from jev_plugin.errors import invalid
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import STDIN, Document, NotText
from jev_plugin.sources.records import Batches
from jev_plugin.sources.tables import Table

_SIGNATURE_BYTES = 200
# Much of a database, its log or a Parquet file can be text, so these could pass for text files.
_NEVER_TEXT = (b"SQLite format 3\0", b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", b"PAR1\x15")
# The header of a table or a line of a message can start with "From" too, so the rest of the line matters.
MESSAGE_START = re.compile(
    rb"(?:\xef\xbb\xbf)?From (?:"
    rb".{0,200} (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d|\d+ \w{3}).*\n"  # a sender and a date
    rb"|(?:-|[^\s@]+@\S+)? ?\r?\n(?=[\w-]+: )"  # no date, but a header on the next line
    rb")"
)


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()  # how such a file starts, whatever it is called


class TextUnit(NamedTuple):
    module: str
    suffixes: tuple[str, ...] = ()  # of the files for which `auto` picks this unit


DATABASE = Format("databases", (".sqlite", ".sqlite3", ".db"), (b"SQLite format 3\0",))
PARQUET = Format("parquet", (".parquet",), (b"PAR1\x15",))
RIS = Format("ris", (".ris",), (b"TY  - ", b"\xef\xbb\xbfTY  - "))
MAILBOX = Format("mailboxes", (".mbox",))
WORKBOOK = Format("workbooks", (".xlsx", ".xlsm", ".xls", ".ods"), (b"PK\x03\x04",))
JSON = Format("json_rows", (".jsonl", ".ndjson", ".json"), (b"{", b'["', b"[{", b"[\n"))
DELIMITED = Format("delimited", (".csv", ".tsv"))

PDF = Format("pdfs", (".pdf",), (b"%PDF-",))
WORD = Format("word", (".docx",))
NOTEBOOK = Format("notebooks", (".ipynb",))

TABLE_FORMATS = (DATABASE, PARQUET, RIS, MAILBOX, WORKBOOK, JSON, DELIMITED)  # the first that fits is used
FILE_FORMATS = (PDF, WORD, NOTEBOOK)
TEXT_UNITS = {
    "line": TextUnit("lines", (".log", ".txt")),
    "hunk": TextUnit("diffs", (".diff", ".patch")),
    "event": TextUnit("lines"),  # joined later, once each line has lost its share of a private key
    "commit": TextUnit("commits"),
    "file": TextUnit("files"),
    "chunk": TextUnit("files"),  # cut later, because a secret must be masked before the text is cut
    "function": TextUnit("files"),
}

TABLE_SUFFIXES = tuple(suffix for each in TABLE_FORMATS for suffix in each.suffixes)
TABLE_SIGNATURES = tuple(signature for each in TABLE_FORMATS for signature in each.signatures)


def read_table(document: Document, fields: Sequence[str] = (), *, header: Header = True) -> Table:
    """`fields` helps to find the header, the separator and the sheet. The table still has all its columns."""
    table: Table = _reader(_format_of(document).module).read_table(document, fields, header=header)
    return table


def read_records(document: Document, unit: str) -> Batches:
    if file_format := _first_fit(document, FILE_FORMATS):
        if unit not in ("file", "chunk", "function"):
            raise invalid(f"{document.name} has no {unit}s to judge. Set unit to file or chunk.")
        return iter([[_reader(file_format.module).read_file(document)]])
    if document.data.startswith(_NEVER_TEXT):
        raise NotText(document.name)
    if unit != "hunk" and _is_saved_mailbox(document):
        # As plain text its attachments would be sent, and its secrets too, in base64 that no mask can see into.
        raise invalid(f"{document.name} is a mailbox, which is read a message at a time. Set unit to row.")
    batches: Batches = _reader(TEXT_UNITS[unit].module).read_records(document)
    return batches


def _format_of(document: Document) -> Format:
    if _first_fit(document, FILE_FORMATS):
        raise invalid(f"{document.name} has no rows or columns. Drop fields, and set unit to file or chunk.")
    if MESSAGE_START.match(document.data):
        return MAILBOX
    return _first_fit(document, TABLE_FORMATS) or DELIMITED


def _is_saved_mailbox(document: Document) -> bool:
    """Mail programs often give one no suffix. A patch from git starts in the same way, but has a suffix or is piped."""
    if document.suffix or document.name == STDIN:
        return document.suffix in MAILBOX.suffixes
    return bool(MESSAGE_START.match(document.data))


def _first_fit(document: Document, formats: Sequence[Format]) -> Format | None:
    suffix, start = document.suffix, document.data[:_SIGNATURE_BYTES].lstrip()
    for candidate in formats:
        if suffix in candidate.suffixes or start.startswith(candidate.signatures):
            return candidate
    return None


@cache
def _reader(module: str) -> ModuleType:
    return import_module(f"{__name__}.{module}")
