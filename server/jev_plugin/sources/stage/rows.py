"""Selects the cells of a row that are sent."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.model.fields import MISSING, match_fields, value_at
from jev_plugin.model.items import nth_ref
from jev_plugin.sources.exported import STATUS, without_answers
from jev_plugin.sources.records import Record
from jev_plugin.sources.tables import Table, TableRow


def columns_to_send(table: Table, fields: Sequence[str], name: str) -> list[str]:
    """In the order that they are sent. An empty list means each row's own columns."""
    if not fields:
        own = [column for column in without_answers(table.columns) if column not in table.unsent_by_default]
        return own if table.is_grid or own != table.columns else []
    chosen = []
    for column in match_fields(fields, table.columns, [row.value for row in table.first_rows()], name):
        chosen += [column, *(repeat for repeat, heading in table.repeats.items() if heading == column)]
    return list(dict.fromkeys(chosen))


def names_in(rows: Iterable[TableRow]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable([row.value for row in rows if isinstance(row.value, dict)]))


def row_records(rows: list[TableRow], name: str) -> list[Record]:
    records = [Record(f"{name}:{row.line}", row.value) for row in rows]
    for record, row in zip(records, rows, strict=True):
        if row.occurrence > 1:
            record.ref = nth_ref(record.ref, row.occurrence)
        if row.fault:
            record.fault = invalid(row.fault)
        elif row.skipped:
            record.skipped = row.skipped
    return records


def select_cells(records: list[Record], rows: list[TableRow], columns: Sequence[str], *, is_grid: bool) -> None:
    """Gives each record its content, or skips it as empty."""
    for record, row in zip(records, rows, strict=True):
        if record.skipped or record.fault:
            continue
        if is_grid:
            # Every cell is there and is text, so the common case needs none of the checks below.
            cells = row.value
            record.content = content = {}
            for name in columns:
                content[name] = cells[name].strip()
            if not any(content.values()):
                record.skipped = "empty"
            continue
        if row.verbatim is None:
            record.content = selected(row.value, columns)
        else:
            is_from_a_cell = isinstance(row.value, dict) and STATUS in row.value  # `columns` are then the export's
            record.content = selected(row.verbatim, () if is_from_a_cell else columns, trim=False)
        if is_empty(record.content):
            record.skipped = "empty"


def selected(value: Any, columns: Sequence[str], *, trim: bool = True) -> Any:
    if not isinstance(value, dict):
        return value
    content = {}
    for name in columns or without_answers(value):
        cell = value[name] if name in value else value_at(value, name)
        if cell is not MISSING:
            content[name] = cell.strip() if trim and isinstance(cell, str) else cell
    return content


def is_empty(content: Any) -> bool:
    for cell in content.values() if isinstance(content, dict) else [content]:
        if isinstance(cell, str):
            if cell.strip():
                return False
        elif cell is not None and cell != []:
            return False
    return True
