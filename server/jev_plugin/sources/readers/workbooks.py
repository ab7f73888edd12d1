"""Rows of an xlsx workbook."""

import datetime
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import openpyxl

from jev_plugin.errors import JevError, invalid, listed, unknown
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document, check_size
from jev_plugin.sources.fields import folded
from jev_plugin.sources.headers import GridRow, width
from jev_plugin.sources.tables import Table, table_of

MAX_UNPACKED_BYTES = 512 * 2**20
_MOST_COMPRESSION = 200  # real sheets reach about 20
_MAX_ROWS = 1_048_576
_ROWS_COMPARED = 1_000
_MALFORMED = (
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    ValueError,
    TypeError,
    SyntaxError,
    OSError,
    IndexError,
    EOFError,
)

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    """Without a sheet's name: the fullest visible sheet, among those that have the wanted fields if any does."""
    sheet = document.part
    try:
        _check_unpacked_size(document)
        book = openpyxl.load_workbook(io.BytesIO(document.data), read_only=True, data_only=True)
    except _MALFORMED as error:
        raise _unreadable(document, error) from None
    sheets = {each.title: each for each in book.worksheets if each.sheet_state == "visible" or sheet}
    if (sheet and sheet not in sheets) or not sheets:
        raise unknown(f"sheet of {document.name}", sheet, sheets)

    def fit(title: str) -> tuple[bool, int]:
        top = list(islice(_grid(document, sheets[title]), _ROWS_COMPARED))
        names = {folded(cell) for _, cells in top[:20] for cell in cells}
        return set(map(folded, fields)) <= names, sum(bool(cell) for _, cells in top for cell in cells)

    title = sheet or (max(sheets, key=fit) if len(sheets) > 1 else next(iter(sheets)))
    table = table_of(_grid(document, sheets[title]), document.name, fields, header=header, is_sheet=True)
    if len(sheets) > 1 and not sheet:
        table.notes.append(f"read sheet {title!r} of {listed(sheets)}; name another as {document.name}#Sheet")
    return table


def _check_unpacked_size(document: Document) -> None:
    with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_size(f"{document.name}, unpacked,", unpacked, MAX_UNPACKED_BYTES)
    if unpacked > max(2**24, _MOST_COMPRESSION * len(document.data)):
        raise JevError(
            "too_large",
            f"{document.name} unpacks to over {_MOST_COMPRESSION} times its size. Save it as CSV.",
        )


def _grid(document: Document, sheet: Any) -> Iterator[GridRow]:
    sheet.reset_dimensions()  # some programs record a wrong size
    try:
        for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _MAX_ROWS), 1):
            cells = [_cell_text(value) for value in values]
            if width(cells):
                yield number, cells
    except _MALFORMED as error:
        raise _unreadable(document, error) from None


def _cell_text(value: Any) -> str:
    """As a CSV of the sheet would have it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _unreadable(document: Document, error: Exception) -> JevError:
    return invalid(
        f"{document.name} is not a readable xlsx workbook ({type(error).__name__}). Save it again as xlsx without "
        "a password, or as CSV."
    )
