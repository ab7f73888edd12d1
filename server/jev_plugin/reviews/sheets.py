"""Reads the labels of a review sheet that a person has filled in."""

import re
from contextlib import suppress
from functools import cached_property

from jev_plugin.errors import JevError, invalid, listed
from jev_plugin.jsontext import Json, as_text, texts_within
from jev_plugin.model.fields import folded
from jev_plugin.model.questions import Noul, Question, Score
from jev_plugin.results.review_sheet import KEY, NOTE_NAMES, REF, label_column, row_key
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.given_labels import GivenLabels, ItemLabels
from jev_plugin.sources.tables import Table, TableRow

# A spreadsheet saves a boolean in its user's language, and people type in theirs.
_YES_IN_OTHER_LANGUAGES = """wahr vrai verdadero vero verdadeiro waar prawda pravda sant sand sann tosi истина
    ja oui sí sì si sim tak да はい 是"""
_NO_IN_OTHER_LANGUAGES = """falsch faux falso onwaar fałsz nepravda falskt falsk usann epätosi ложь
    nein non nee nej nei nie não нет いいえ 否"""
_BOOLEANS = dict.fromkeys(_YES_IN_OTHER_LANGUAGES.split(), "yes") | dict.fromkeys(_NO_IN_OTHER_LANGUAGES.split(), "no")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")


def labels_of_sheet(name: str, table: Table, run: StoredRun, by: str) -> GivenLabels:
    """The rows may be in any order, and hidden by a filter. An empty cell says nothing."""
    sheet = _Sheet(name, table, run)
    given = GivenLabels(name)
    for row in sheet.rows:
        if row.fault or not isinstance(row.value, dict):
            given.add_fault(row.line, row.fault or "A row must be an object.")
            continue
        cells = {question: text for question, column in sheet.labels.items() if (text := _text(row.value, column))}
        note = _text(row.value, sheet.note)
        if not (cells or note):
            given.empty_rows += 1
            continue
        expected = {}
        for question, text in cells.items():
            try:
                expected[question] = _read_label(run.questions[question], text, sheet.labels[question])
            except JevError as error:
                given.add_fault(row.line, error.message)
        try:
            given.items.append(ItemLabels(row.line, sheet.position_of(row), expected, note, by))
        except JevError as error:
            given.add_fault(row.line, error.message)
    return given


class _Sheet:
    def __init__(self, name: str, table: Table, run: StoredRun) -> None:
        self._run = run
        self.rows = list(table.rows)
        columns = {folded(column): column for column in table.columns}
        wanted = {question: label_column(question) for question in run.names}
        self.labels = {
            question: column if column in table.columns else columns[folded(column)]
            for question, column in wanted.items()
            if folded(column) in columns
        }
        self._ref, self._key = columns.get(REF), columns.get(KEY)
        self.note = next((columns[note] for note in NOTE_NAMES if note in columns), None)
        if not (self._ref and self.labels):
            raise invalid(
                f"{name} is no review sheet of {run.call.id}: it needs the column {REF}, and one of "
                f"{listed(wanted.values())}. It has: {listed(table.columns)}. Write one with for_review."
            )
        if repeated := [column for column in table.repeats.values() if column in self.labels.values()]:
            raise invalid(f"{name} has two columns named {repeated[0]}. Keep one.")
        refs = [_text(row.value, self._ref) for row in self.rows if isinstance(row.value, dict)]
        self._position_of_ref = run.store.items.positions_of_refs(run.call.seq, refs)

    def position_of(self, row: TableRow) -> int:
        """A spreadsheet can turn the ref 007 into 7, or sort only some columns, and a source's rows can move."""
        run, ref, key = self._run, _text(row.value, self._ref), _text(row.value, self._key).lower()
        by_ref = self._position_of_ref.get(ref)
        if by_ref is not None and key in ("", row_key(run.store.items.answer(run.question(0), by_ref).subject)):
            return by_ref
        by_key = self._position_of_key.get(key)
        if by_ref is None and by_key is not None:
            return by_key
        if by_ref is None:
            raise invalid(f"{run.call.id} has no judged item with this {REF}. Name the run that wrote the sheet.")
        shown = [position for position in (by_ref, by_key) if position is not None and self._shows(row, position)]
        if len(shown) != 1:
            raise invalid(
                f"This item has another text in {run.call.id} than when the sheet was written. Name the run that "
                f"wrote it, or empty the row's {KEY} if the label still holds."
            )
        return shown[0]

    def _shows(self, row: TableRow, position: int) -> bool:
        """Whether the row has the item's text."""
        content = self._run.content_of(self._run.store.items.answer(self._run.question(0), position))
        cells = {_text(row.value, column) for column in row.value}
        return content is not None and all(text.strip() in cells for text in texts_within(content))

    @cached_property
    def _position_of_key(self) -> dict[str, int]:
        return {row_key(subject): position for subject, position in self._run.positions_by_subject(0).items()}


def _text(cells: Json, column: str | None) -> str:
    cell = cells.get(column or "")
    return "" if cell is None else as_text(cell).strip()


def _read_label(question: Question, text: str, column: str) -> int:
    if isinstance(question, Noul | Score) and (number := _WHOLE_NUMBER.fullmatch(text)):
        text = number[1]
    if isinstance(question, Noul):
        with suppress(JevError):
            return question.read_label(_BOOLEANS.get(text.casefold(), text), column)
        raise invalid(f"{column} is {text[:60]!r}. Use yes or no, or leave it empty.")
    return question.read_label(text, column)
