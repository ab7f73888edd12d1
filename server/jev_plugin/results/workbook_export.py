"""Writes rows to an xlsx workbook, in which every text stays exactly that text."""

import math
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from xlsxwriter import Workbook  # type: ignore[import-untyped]
from xlsxwriter.exceptions import FileCreateError  # type: ignore[import-untyped]
from xlsxwriter.format import Format  # type: ignore[import-untyped]
from xlsxwriter.utility import xl_range_abs  # type: ignore[import-untyped]
from xlsxwriter.worksheet import Worksheet  # type: ignore[import-untyped]

from jev_plugin.errors import JevError, invalid, shortened

Cell = str | int | float | bool | None

MAX_ROWS = 1_048_576  # with the header
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_LARGEST_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 digits
_ROWS_MEASURED = 200
_NARROWEST, _WIDEST = 8, 60
_FILTER_BUTTON_WIDTH = 3
_CUT_SHORT = -2  # as XlsxWriter reports it
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# What XML cannot hold, and an underscore that would be read as the start of an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class _Sheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(data: object) -> str:
        """XlsxWriter's own misses escapes that share an underscore, as in `_x0041_x0042_`."""
        return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(data))


def write_workbook(
    file: BinaryIO,
    names: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    choices: Mapping[str, Sequence[str]] = {},
    guide: Sequence[Sequence[str]] = (),
) -> None:
    """Nothing reaches `file` unless every row fits. A column that `choices` names gets a drop-down list of them."""
    # The rows wait in temporary files, which XlsxWriter would leave behind after an error.
    with TemporaryDirectory(prefix="jev-") as folder:
        path = Path(folder, "book.xlsx")
        book = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet(worksheet_class=_Sheet)
        try:
            bold = book.add_format({"bold": True})
            wrapped = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"}) if choices else None
            row_count = _fill(sheet, names, rows, bold, wrapped)
            if choices:
                _fill(book.add_worksheet("Questions", _Sheet), ["Column and labels", "Meaning"], guide, bold, wrapped)
                _add_drop_downs(book, sheet, {names.index(name): each for name, each in choices.items()}, row_count)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, as any other export would raise it
        finally:
            for each in book.worksheets():
                each._opt_close()  # Windows cannot delete an open file
        with path.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _fill(
    sheet: Worksheet, names: Sequence[str], rows: Iterable[Sequence[Cell]], bold: Format, style: Format | None
) -> int:
    """Returns the number of rows. `style` is that of every cell under the header, also of those typed later."""
    remaining = iter(rows)
    top = list(islice(remaining, _ROWS_MEASURED))
    for column, name in enumerate(names):
        lengths = [len(str(row[column])) for row in top if column < len(row)]
        longest = max([_NARROWEST, len(name) + _FILTER_BUTTON_WIDTH, *lengths])
        sheet.set_column(column, column, min(longest + 1, _WIDEST), style)
    _write_row(sheet, 0, names, bold)
    last = 0
    for last, row in enumerate(chain(top, remaining), 1):
        _write_row(sheet, last, row)
    sheet.freeze_panes(1, 0)
    if names:
        sheet.autofilter(0, 0, last, len(names) - 1)
    return last


def _add_drop_downs(book: Workbook, sheet: Worksheet, choices: Mapping[int, Sequence[str]], row_count: int) -> None:
    """The lists lie on a hidden sheet, because one that is written out may hold only 255 characters and no comma."""
    lists = book.add_worksheet("Lists", _Sheet)
    lists.hide()
    for row, (column, names) in enumerate(choices.items()):
        _write_row(lists, row, names)
        source = f"=Lists!{xl_range_abs(row, 0, row, len(names) - 1)}"
        sheet.data_validation(1, column, max(row_count, 1), column, {"validate": "list", "source": source})


def _write_row(sheet: Worksheet, position: int, row: Sequence[Cell], style: Format | None = None) -> None:
    if position >= MAX_ROWS:
        raise _does_not_fit(position, f"is past Excel's limit of {MAX_ROWS:,} rows")
    if len(row) > MAX_COLUMNS:
        raise _does_not_fit(position, f"has {len(row):,} columns, and Excel's limit is {MAX_COLUMNS:,}")
    for column, cell in enumerate(row):
        if cell is None or cell == "":
            continue
        if isinstance(cell, bool):
            sheet.write_boolean(position, column, cell)
        elif not isinstance(cell, str) and _is_kept_as_number(cell):
            sheet.write_number(position, column, cell)
        else:
            text = str(cell)
            if not text.isascii():
                text = _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)
            if sheet.write_string(position, column, text, style) == _CUT_SHORT:
                raise _does_not_fit(
                    position,
                    f"has a cell in column {column + 1} ({shortened(text, 30)!r}) that is over Excel's limit of "
                    f"{MAX_CELL_CHARACTERS:,} characters",
                )


def _is_kept_as_number(number: float) -> bool:
    """Excel would change a long id, and has no NaN or infinity. Those are written as text."""
    return abs(number) <= _LARGEST_EXACT_INTEGER if isinstance(number, int) else math.isfinite(number)


def _does_not_fit(position: int, reason: str) -> JevError:
    return invalid(f"Row {position + 1:,} of the workbook {reason}. Write to a .csv or .jsonl file, or fewer columns.")
