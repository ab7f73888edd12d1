"""The sheet on which a person labels items, in a spreadsheet."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from jev_plugin.jsontext import as_text
from jev_plugin.model.plain_values import plain_value
from jev_plugin.model.questions import Choice, Question, Score
from jev_plugin.privacy.masking import Masker
from jev_plugin.results.answer_columns import AnswerColumns
from jev_plugin.results.export import Sheet
from jev_plugin.results.export_columns import cells_by_column
from jev_plugin.results.joining import Joined
from jev_plugin.results.listing import id_columns
from jev_plugin.results.query import Query

REF = "jev_ref"
KEY = "row_key"
NOTE_NAMES = ("jev_note", "note")  # the first is used where the source has a column named as the second
MAX_ROWS = 20_000
USUAL_ROWS = 100

_KEY_BYTES = 5
_LONGEST_CELL = 16_000  # Excel holds 32,767, and counts some characters as two


def label_column(question_id: str) -> str:
    return f"label_{question_id}"


def row_key(subject: bytes) -> str:
    """Ties a row to its text, whatever becomes of its ref. The letter keeps a spreadsheet from seeing a number."""
    return f"k{subject[:_KEY_BYTES].hex()}"


def review_sheet(query: Query, masker: Masker, batches: Iterable[Joined]) -> Sheet:
    """It shows what Jev was shown, with secrets masked. Only a sheet of picked items also shows what Jev said."""
    run = query.run
    rows = [row for batch in batches for row in batch.rows()]
    items = Joined.of_rows(rows) if rows else Joined([], [], [], [], [])
    items = replace(items, values=[masker.fork().content(plain_value(value, "An item")) for value in items.values])
    columns = _shown_columns(query, items)
    if query.selection.order != "audit":
        answers = AnswerColumns(run)
        columns |= zip(answers.names, map(list, zip(*map(answers.cells, items.results), strict=True)), strict=False)

    labels = {label_column(name): question for name, question in run.questions.items()}
    note = NOTE_NAMES[0] if any(name.casefold() == NOTE_NAMES[1] for name in columns) else NOTE_NAMES[1]
    ours = {name.casefold() for name in (REF, KEY, note, *labels)}
    names = [f"source_{name}" if name.casefold() in ours else name for name in columns]
    stored = run.store.items.answers_at(run.question(0), list(items.positions))
    return Sheet(
        names=[REF, *names, *labels, note, KEY],
        rows=[
            [ref, *map(_fitting, cells), *[None] * len(labels), None, row_key(stored[position].subject)]
            for position, ref, *cells in zip(items.positions, items.refs, *columns.values(), strict=True)
        ],
        choices={name: _names_of(question) for name, question in labels.items()},
        guide=_guide(query),
    )


def _shown_columns(query: Query, items: Joined) -> dict[str, Sequence[Any]]:
    text, unit = query.run.whole_text(), query.run.details.unit
    names = list(dict.fromkeys([*id_columns(text.columns, unit), *(text.sent_columns or text.columns)]))
    if not names and items.values and isinstance(items.values[0], dict):
        names = list(items.values[0])
    columns: dict[str, Sequence[Any]] = dict(
        zip(names or ["item"], cells_by_column(items.values, names, unit), strict=True)
    )
    for name in query.options.columns or ():
        if (query.table.real_name(name) or name) not in columns:
            columns[name] = list(map(query.table.column(name, "columns").cell, items.positions))
    return columns


def _fitting(cell: Any) -> Any:
    text = as_text(cell) if isinstance(cell, dict | list) else cell
    is_too_long = isinstance(text, str) and len(text) > _LONGEST_CELL
    return text[:_LONGEST_CELL] + "… (cut short)" if is_too_long else text


def _names_of(question: Question) -> list[str]:
    if isinstance(question, Score) and any(as_text(level).strip().isdigit() for level in question.criteria):
        return list(map(as_text, question.criteria))  # a level's number would be read as one of these names
    names = [question.name_of(position) for position in range(len(question.outcomes))]
    return names if isinstance(question, Choice | Score) else names[::-1]


def _guide(query: Query) -> list[list[str]]:
    rows = []
    if (context := query.run.whole_text().context) is not None:
        rows += [["context", _fitting(context)], []]
    for name, question in query.run.questions.items():
        rows.append([label_column(name), _fitting(question.instructions or "")])
        criteria = question.criteria or {}
        if isinstance(question, Choice | Score):
            meanings = list(criteria.values() if isinstance(criteria, dict) else criteria)
        else:
            meanings = [criteria.get("true"), criteria.get("false")]
        rows += [[each, _fitting(meaning or "")] for each, meaning in zip(_names_of(question), meanings, strict=True)]
        rows.append([])
    return rows
