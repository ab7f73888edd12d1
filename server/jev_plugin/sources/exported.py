"""Recognises our own exports, so that mapping one again sends the items and never the earlier answers."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from jev_plugin.sources.documents import without_colour
from jev_plugin.sources.headers import GridRow
from jev_plugin.sources.tables import HIDDEN_ROW, ROW_OF_TOTALS, ROW_OF_UNITS, Table, TableRow

EMPTY_ONCE_MASKED = "empty once masked"
STATUS = "jev_status"
NOTE = "jev_note"
# What a spreadsheet would run. Apostrophes before it count too, so that a guard can be told from the user's own.
FORMULA = re.compile(r"'*(?:\s*[=@]|[\t\r]|\s*[-+](?![\d.,]*\d(?:[eE][-+]?\d+)?%?$))")

# These were skipped because of their neighbours, which an export no longer shows. The first is a private key's body.
_STAYS_SKIPPED = (EMPTY_ONCE_MASKED, ROW_OF_UNITS, ROW_OF_TOTALS, HIDDEN_ROW)
_FILE_IN_A_CELL = '{"path":'
_REF_OF_A_ROW = re.compile(r"(stdin|.+\.\w+(#.+)?):\d+(#\d+)?")
_REF_OF_A_LINE = re.compile(r"(?<!\.json)(?<!\.jsonl)(?<!\.ndjson):\d+$", re.IGNORECASE)


def without_answers(columns: Iterable[str]) -> list[str]:
    """The columns that an export added would give Jev its own earlier answer."""
    return [column for column in columns if not column.startswith("jev_")]


def without_guards(sample: Sequence[GridRow], rest: Iterator[GridRow]) -> Iterator[GridRow]:
    """A CSV's cells, less the apostrophes that an export has put before formulas."""
    grid = chain(sample, rest)
    names = sample[0][1] if sample else []
    if len(without_answers(names)) == len(names):
        return grid

    def unguarded(row: GridRow) -> GridRow:
        line, cells = row
        return line, type(cells)(cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell for cell in cells)

    return map(unguarded, grid)


def as_first_mapped(table: Table, *, has_fields: bool) -> Table:
    """A CSV or xlsx export, with each row sent or skipped as it was at first. Any other table is left as it is."""
    if not table.is_grid or STATUS not in table.columns:
        return table
    first = table.first_rows()
    own = without_answers(table.columns)
    has_our_refs = own[:1] == ["ref"] and bool(first) and _is_our_ref(first[0].value)
    is_of_texts = has_our_refs and own == ["ref", "item"] and not has_fields

    def restored(rows: list[TableRow]) -> list[TableRow]:
        for row in rows:
            reason = row.value[STATUS].removeprefix("skipped: ")
            row.skipped = reason if reason in _STAYS_SKIPPED else row.skipped
            if is_of_texts:
                row.verbatim = _item_in_cell(row.value["ref"], row.value["item"])
        return rows

    unsent = [*table.unsent_by_default, "ref"] if has_our_refs else table.unsent_by_default
    return replace(
        table,
        batches=map(restored, table.batches),
        unsent_by_default=unsent,
        is_grid=not is_of_texts,
    )


def _is_our_ref(row: dict[str, str]) -> bool:
    """The user's own table may start with a column of that name too."""
    ref, item = row["ref"], row.get("item")
    is_of_a_text = item is not None and (ref == "1" or item.startswith(_FILE_IN_A_CELL))
    return is_of_a_text or ref == row.get("id") or bool(_REF_OF_A_ROW.fullmatch(ref))


def _item_in_cell(ref: str, cell: str) -> Any:
    item = cell
    if cell.startswith(_FILE_IN_A_CELL):
        with suppress(ValueError, RecursionError):
            item = json.loads(cell)
    return _as_first_sent(ref, item) or cell


def is_export_line(value: Any) -> bool:
    """The answers must have our shape, since a user's own rows may well have these three names."""
    if not (isinstance(value, dict) and "item" in value and isinstance(value.get("ref"), str)):
        return False
    answers, error = value.get("answers"), value.get("error")
    if isinstance(answers, dict) and answers:
        return all(isinstance(answer, dict) and "type" in answer for answer in answers.values())
    return isinstance(error, dict) and "kind" in error


def from_export(row: TableRow) -> TableRow:
    """The item inside a line of a JSONL export."""
    line = row.value
    while is_export_line(line["item"]):  # an export of an export
        line = line["item"]
    error = line.get("error")
    reason = error.get("message") if isinstance(error, dict) else None
    skipped = reason if reason in _STAYS_SKIPPED else None
    return TableRow(row.line, line["item"], skipped=skipped, verbatim=_as_first_sent(line["ref"], line["item"]))


def _as_first_sent(ref: str, item: Any) -> Any:
    """A line, a file and a hunk are not trimmed as a row is. None for a row."""
    if isinstance(item, str):
        return without_colour(item).strip() if _REF_OF_A_LINE.search(ref) else None
    if isinstance(item, dict) and list(item) in (["path", "text"], ["path", "name", "text"], ["path", "diff"]):
        is_of_that_path = ref == item["path"] or ref.startswith(f"{item['path']}:")
        return item if is_of_that_path else None
    return None
