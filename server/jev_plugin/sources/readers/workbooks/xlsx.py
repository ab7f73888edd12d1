"""Streams the parts of an xlsx file.

When openpyxl streams a sheet, it tells nothing of hidden rows, hidden columns or merged cells. So the XML is walked
here, and openpyxl finds the sheets and decodes the cells.
"""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

import defusedxml.ElementTree
from msgspec import Struct
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from jev_plugin.errors import invalid
from jev_plugin.sources.documents import Document, check_archive
from jev_plugin.sources.headers import width
from jev_plugin.sources.readers.workbooks.cell_text import NumberFormat, built_in_code, cell_text, number_format

MAX_UNPACKED_BYTES = 512 * 2**20
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_BLOCK_BYTES = 2**16
_OTHER_SUFFIXES = (".xls", ".ods")
_MALFORMED = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    ValueError,
    TypeError,
    SyntaxError,
    OSError,
    EOFError,
    RuntimeError,  # a zip with a password, or packed in an unknown way
)
_ROW, _COLUMN, _MERGE, _STRING, _RUN, _TEXT, _FORMATS, _STYLES = (
    f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "col", "mergeCell", "si", "r", "t", "numFmts", "cellXfs")
)

warnings.filterwarnings("ignore", module="openpyxl")  # about parts that are not read


class SheetRow(Struct, gc=False):
    line: int
    cells: list[str]
    is_hidden: bool


class Merge(NamedTuple):
    first_line: int
    last_line: int
    columns: range  # from 0


class Workbook:
    def __init__(self, document: Document) -> None:
        self.name = document.name
        self._suffix = document.suffix
        with self._reading():
            reader = ExcelReader(io.BytesIO(document.data), read_only=True, keep_links=False)
            self._archive = reader.archive
            self._check_unpacked_size(len(document.data))
            reader.read_manifest()
            reader.read_workbook()
            sheets = [
                (sheet, link.target)
                for sheet, link in reader.parser.find_sheets()
                if link.target in reader.valid_files and "chartsheet" not in link.Type
            ]
            if not sheets:
                raise ValueError("no sheets")
            strings = reader.package.find(SHARED_STRINGS)  # type: ignore[no-untyped-call]
            self._strings = self._shared_strings(strings.PartName[1:]) if strings else []
            self._epoch = reader.wb.epoch
            self._formats = self._number_formats() if ARC_STYLE in reader.valid_files else {}
        self._paths = {sheet.name: path for sheet, path in sheets}
        self.titles: list[str] = list(self._paths)
        self.visible_titles: list[str] = [sheet.name for sheet, _ in sheets if sheet.state == "visible"]

    def rows(self, title: str) -> Iterator[SheetRow]:
        """The rows that hold something."""
        parser = WorkSheetParser(io.BytesIO(), self._strings, data_only=True)  # it is handed one row at a time
        previous = 0
        with self._reading():
            for element in self._elements(self._paths[title], _ROW):
                line, parsed = parser.parse_row(element)  # type: ignore[arg-type]
                parser.row_dimensions.clear()  # or it grows with every row
                if not previous < line <= _MAX_ROWS:
                    raise ValueError("a row is out of place")
                previous = line
                cells: list[str] = []
                for cell in parsed:
                    if cell["value"] is not None:
                        text = cell_text(cell["value"], self._formats.get(cell["style_id"]))
                        put(cells, cell["column"] - 1, text)
                if width(cells):
                    yield SheetRow(line, cells, _is_hidden(element, "ht"))

    def hidden_columns(self, title: str) -> set[int]:
        """Their positions, from 0."""
        hidden: set[int] = set()
        with self._reading():
            for element in self._elements(self._paths[title], _COLUMN, _ROW):
                if element.tag == _ROW:
                    break  # the columns come first
                if _is_hidden(element, "width"):
                    first = int(element.attrib["min"])
                    hidden.update(range(max(first - 1, 0), min(int(element.get("max", first)), _MAX_COLUMNS)))
        return hidden

    def merges(self, title: str) -> list[Merge]:
        """They are listed after the last row, so a quick search spares most sheets a second parsing."""
        path = self._paths[title]
        merges = []
        with self._reading():
            if not self._holds(path, b"mergeCell"):
                return []
            for element in self._elements(path, _MERGE, _ROW):
                if element.tag == _MERGE:
                    left, top, right, bottom = range_boundaries(element.attrib["ref"])
                    # `A:B` names no rows, and `1:2` no columns.
                    merges.append(Merge(top or 1, bottom or _MAX_ROWS, range((left or 1) - 1, right or _MAX_COLUMNS)))
        return merges

    def _check_unpacked_size(self, packed: int) -> None:
        unpacked = sum(member.file_size for member in self._archive.infolist())
        check_archive(self.name, packed, unpacked, limit=MAX_UNPACKED_BYTES, harmless=2**24, save_as="CSV")

    def _shared_strings(self, path: str) -> list[str]:
        """openpyxl undoes half of the escaping, after which a typed `_x000D_` cannot be told from a line break."""
        return [
            "".join(run.findtext(_TEXT, "") for run in (string, *string.findall(_RUN)))
            for string in self._elements(path, _STRING)
        ]

    def _number_formats(self) -> dict[int, NumberFormat | None]:
        """By the number of the cell's style."""
        custom: dict[int, str] = {}
        used: list[int] = []
        for element in self._elements(ARC_STYLE, _FORMATS, _STYLES):
            if element.tag == _FORMATS:
                custom = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in element}
            else:
                used = [int(each.get("numFmtId", 0)) for each in element]
        formats = {each: number_format(custom.get(each, built_in_code(each)), self._epoch) for each in set(used)}
        return {style: formats[each] for style, each in enumerate(used)}

    def _elements(self, path: str, *tags: str) -> Iterator[Element]:
        """Each is dropped from memory once it has been used."""
        with self._archive.open(path) as part:
            # Entities can only be declared at the start, so the safe but slow parser need go no further.
            next(defusedxml.ElementTree.iterparse(part, ["start"]))
            part.seek(0)
            parents = []
            for event, element in iterparse(part, ("start", "end")):
                if event == "start":
                    parents.append(element)
                    continue
                parents.pop()
                if element.tag in tags:
                    yield element
                    parents[-1].clear()

    def _holds(self, path: str, word: bytes) -> bool:
        with self._archive.open(path) as part:
            previous = b""
            while block := part.read(_BLOCK_BYTES):
                if word in previous[-len(word) :] + block:
                    return True
                previous = block
        return False

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _MALFORMED as error:
            if self._suffix in _OTHER_SUFFIXES:
                raise invalid(
                    f"{self.name} cannot be read, because jev cannot tell which rows and columns of an "
                    f"{self._suffix} file are hidden. Save it as xlsx."
                ) from None
            raise invalid(
                f"{self.name} is not a readable xlsx workbook ({type(error).__name__}). Save it again as xlsx without "
                "a password, or as CSV."
            ) from None


def put(cells: list[str], position: int, text: str) -> None:
    """A row ends at its last value, so it may have to grow."""
    if position == len(cells):
        cells.append(text)
    else:
        cells += [""] * (position + 1 - len(cells))
        cells[position] = text


def _is_hidden(element: Element, size: str) -> bool:
    """Some programs hide a row or a column by giving it no size."""
    return element.get("hidden") in ("1", "true") or float(element.get(size) or 1) == 0
