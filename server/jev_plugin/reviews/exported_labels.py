"""Reads the labels of a file that `jev eval export` wrote, perhaps on another machine. Items go by their text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json, dig, encode
from jev_plugin.model.reviews import PERSON
from jev_plugin.model.subjects import subject_finder
from jev_plugin.privacy.projects import find_project
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.given_labels import GivenLabels, ItemLabels
from jev_plugin.sources.tables import TableRow


def is_exported_label(value: Any) -> bool:
    return isinstance(value, dict) and "state" in value and isinstance(value.get("expected"), dict)


def labels_of_export(name: str, rows: Iterable[TableRow], run: StoredRun, by: str) -> GivenLabels:
    """Questions go by id, and each label keeps its author."""
    folder = Path(run.call.folder)
    subject_of = subject_finder(run.details.unit, folder, find_project(folder).checkout)
    positions = run.positions_by_subject(0)
    given, elsewhere = GivenLabels(name), 0
    for row in rows:
        if row.fault or not is_exported_label(row.value):
            given.add_fault(row.line, row.fault or "A line must have state and expected.")
            continue
        item = dig(row.value, "state", "item")
        is_comparable = run.details.unit not in ("file", "chunk", "function") or isinstance(dig(item, "path"), str)
        position = positions.get(run.store.db.fingerprint(subject_of(encode(item)))) if is_comparable else None
        if position is None or not row.value["expected"].keys() & run.questions.keys():
            elsewhere += 1
            continue
        try:
            given.items += _labels_of_line(row.line, position, row.value, run, by)
        except JevError as error:
            given.add_fault(row.line, error.message)
    if elsewhere:
        given.warnings.append(f"{elsewhere:,} line(s) are about texts or questions that {run.call.id} does not have.")
    return given


def _labels_of_line(line: int, position: int, fields: Json, run: StoredRun, by: str) -> list[ItemLabels]:
    by_author: dict[str, dict[str, int]] = {}
    for name, label in fields["expected"].items():
        if name in run.questions:
            author = dig(fields, "labelled_by", name)
            expected = by_author.setdefault(author if author in (PERSON, "agent") else by, {})
            expected[name] = run.questions[name].read_label(label, f"expected.{name}")
    return [ItemLabels(line, position, expected, fields.get("note"), author) for author, expected in by_author.items()]
