"""The sources and the text outputs of a Jupyter notebook's cells."""

import re

import msgspec
from msgspec import Struct, field

from jev_plugin.errors import invalid
from jev_plugin.sources.documents import Document, without_colour
from jev_plugin.sources.readers.files import check_text_size, file_record
from jev_plugin.sources.records import Record

_Text = str | list[str]
_DATA_URL = re.compile(r";base64,[A-Za-z0-9+/=%]*+(?:\\?\r?\n[A-Za-z0-9+/=]{60,}+)*+")
# Far longer than a key or a token, which must stay whole to be masked.
_SHORTEST_BLOB = 2_000
_BLOB = re.compile(rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{_SHORTEST_BLOB},}}+=*")


class _Data(Struct):
    """What is not declared here, such as an image, is never decoded."""

    plain: _Text = field(default="", name="text/plain")
    markdown: _Text = field(default="", name="text/markdown")


class _Output(Struct):
    text: _Text = ""
    data: _Data = field(default_factory=_Data)
    ename: str = ""
    evalue: str = ""


class _Cell(Struct):
    cell_type: str = "code"
    source: _Text = ""
    input: _Text = ""  # the source of a code cell, until format 4
    outputs: list[_Output] = []


class _Worksheet(Struct):
    cells: list[_Cell]


class _Notebook(Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Worksheet] = []  # until format 4


def read_file(document: Document) -> Record:
    name = document.name
    try:
        notebook = msgspec.json.decode(document.data.removeprefix(b"\xef\xbb\xbf"), type=_Notebook)
        if notebook.cells is None and not notebook.worksheets:
            raise ValueError("it has no cells")
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        message = f"{name} is damaged or is not a notebook ({error}). Repair it, or save it again from Jupyter."
        return Record(name, fault=invalid(message))
    cells = notebook.cells or [cell for sheet in notebook.worksheets for cell in sheet.cells]
    text = _without_base64(without_colour("\n".join(filter(None, map(_text_of_cell, cells)))))
    check_text_size(name, len(text))
    return file_record(name, text)


def _text_of_cell(cell: _Cell) -> str:
    """Cells are marked as in the scripts that editors run cell by cell."""
    source = _joined(cell.source or cell.input)
    text = f"# %% [{cell.cell_type}]\n{source}\n" if source else ""
    for output in cell.outputs:
        if output.ename:
            text += f"# Error:\n{output.ename}: {output.evalue}\n"
        elif shown := _joined(output.text or output.data.markdown or output.data.plain):
            text += f"# Output:\n{shown}\n"
    return text


def _joined(text: _Text) -> str:
    return (text if isinstance(text, str) else "".join(text)).rstrip()


def _without_base64(text: str) -> str:
    """Images also turn up inside Markdown, and as bytes that a cell printed."""
    lines = _DATA_URL.sub(";[base64]", text).split("\n")
    return "\n".join([line if len(line) < _SHORTEST_BLOB else _BLOB.sub("[base64]", line) for line in lines])
