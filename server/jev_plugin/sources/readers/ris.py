"""The references of a RIS file, as a library's search or a reference manager exports them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from jev_plugin.errors import invalid
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.tables import Table, TableRow

# Programs disagree on the tags. A column takes the first of these that the record has.
_TAGS_OF_COLUMN = {
    "title": ("TI", "T1", "CT", "BT"),
    "abstract": ("AB", "N2"),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("JF", "T2", "JO", "JA", "J2"),
    "keywords": ("KW",),
    "type": ("TY",),
    "doi": ("DO",),
    "url": ("UR",),
    "id": ("ID", "AN"),
    "notes": ("N1",),
}
_UNSENT_BY_DEFAULT = ("type", "doi", "url", "id", "notes")
_LISTS = ("AU", "A1", "KW", "UR")  # each of their lines is an entry
_TAG = re.compile(r"\ufeff?(?:([A-Z][A-Z0-9])  -(?: |\s*$)|(ER) ?-?\s*$)")  # files that were joined keep their marks
_YEAR = re.compile(r"\d{4}")
_CUT_SHORT = "The record is cut short. End it with the line `ER  - `, or export it again."

_Tags = dict[str, list[str]]


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    batches = in_batches(_rows(document))
    first = next(batches, None)
    if not first:
        raise invalid(
            f"{document.name} has no RIS record, which starts with a line like `TY  - JOUR`. Export it again."
        )
    return Table(list(_TAGS_OF_COLUMN), chain([first], batches), unsent_by_default=_UNSENT_BY_DEFAULT, is_grid=True)


def _rows(document: Document) -> Iterator[TableRow]:
    """Text between records, such as their numbers, is passed over."""
    blocks = document.blocks(keep_endings=True)
    lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks)
    tags: _Tags = {}
    values: list[str] = []
    start = 0
    for number, line in enumerate(lines, 1):
        found = _TAG.match(line)
        if not found:
            if tags:
                values.append(line.strip())
            continue
        tag = found[1] or found[2]
        if tags and (tag == "ER" or (tag == "TY" and "TY" in tags)):
            yield TableRow(start, _cells(tags), fault=None if tag == "ER" else _CUT_SHORT)
            tags = {}
        if tag != "ER":
            if not tags:
                start = number
            values = tags.setdefault(tag, [])
            values.append(line[found.end() :].strip())
    if tags:
        yield TableRow(start, _cells(tags), fault=_CUT_SHORT)


def _cells(tags: _Tags) -> dict[str, str]:
    cells = dict.fromkeys(_TAGS_OF_COLUMN, "")
    for column, candidates in _TAGS_OF_COLUMN.items():
        for tag in candidates:
            if tag in tags and any(tags[tag]):
                cells[column] = ("; " if tag in _LISTS else "\n").join(filter(None, tags[tag]))
                break
    if year := _YEAR.search(cells["year"]):
        cells["year"] = year[0]
    return cells
