"""Recognises our own exports, so that mapping one again sends the items and never the earlier answers."""

import re
from collections.abc import Iterable
from typing import Any

from jev_plugin.sources.documents import without_colour
from jev_plugin.sources.tables import ROW_OF_TOTALS, ROW_OF_UNITS, TableRow

EMPTY_ONCE_MASKED = "empty once masked"

# These were skipped because of their neighbours, which an export no longer shows. The first is a private key's body.
_STAYS_SKIPPED = (EMPTY_ONCE_MASKED, ROW_OF_UNITS, ROW_OF_TOTALS)
_REF_OF_A_LINE = re.compile(r"(?<!\.json)(?<!\.jsonl)(?<!\.ndjson):\d+$", re.IGNORECASE)


def without_answers(columns: Iterable[str]) -> list[str]:
    """The columns that an export added would give Jev its own earlier answer."""
    return [column for column in columns if not column.startswith("jev_")]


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
    if isinstance(item, dict) and list(item) in (["path", "text"], ["path", "diff"]):
        is_of_that_path = ref == item["path"] or ref.startswith(f"{item['path']}:")
        return item if is_of_that_path else None
    return None
