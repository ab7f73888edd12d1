"""Items that the caller holds in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jev_plugin.jsontext import as_text, check_sendable, is_simple
from jev_plugin.model.items import nth_ref
from jev_plugin.model.plain_values import column_name, plain_value
from jev_plugin.sources.exported import from_export, is_export_line
from jev_plugin.sources.records import Record, in_batches
from jev_plugin.sources.tables import TableRow


def columns_of(items: Sequence[Any]) -> list[str]:
    rows = (from_export(TableRow(0, item)).value if is_export_line(item) else item for item in items)
    names = {name: None for row in rows if isinstance(row, Mapping) for name in row}
    return list(dict.fromkeys(map(column_name, names)))


def read_items(items: Sequence[Any], refs: Sequence[str]) -> Iterator[tuple[list[Record], list[TableRow]]]:
    """Batches of records with the caller's own values, each beside the same items as rows of plain JSON."""
    uses: Counter[str] = Counter()
    for numbered in in_batches(enumerate(items, 1)):
        rows = [TableRow(position, item) for position, item in numbered]
        rows = [from_export(row) if is_export_line(row.value) else row for row in rows]
        originals = [row.value for row in rows]
        if not is_simple(originals):
            for row in rows:
                _make_plain(row)
        records = [
            Record(refs[row.line - 1] if refs else _unique(_id_or_position(row), uses), original, skipped=row.skipped)
            for row, original in zip(rows, originals, strict=True)
        ]
        yield records, rows


def _make_plain(row: TableRow) -> None:
    where = f"items.{row.line - 1}"
    row.value = plain_value(row.value, where)
    row.verbatim = plain_value(row.verbatim, where)
    check_sendable(row.value, where, depth=1)


def _id_or_position(row: TableRow) -> str:
    if isinstance(row.value, dict) and row.value.get("id") is not None:
        return as_text(row.value["id"])
    return str(row.line)


def _unique(ref: str, uses: Counter[str]) -> str:
    # It loops because `a#2` may itself be an id.
    while ref in uses:
        uses[ref] += 1
        ref = nth_ref(ref, uses[ref])
    uses[ref] = 1
    return ref
