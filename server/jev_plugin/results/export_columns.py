"""A run as a table: the source's own columns, and then what jev adds. An export and `to_records` both use it."""

from collections.abc import Mapping, Sequence
from typing import Any

from jev_plugin.model.fields import MISSING, match_columns, value_at
from jev_plugin.model.plain_values import column_name
from jev_plugin.results.answer_columns import SUFFIXES, AnswerColumns, earlier_columns
from jev_plugin.results.item_results import ItemResult, ItemResults
from jev_plugin.results.joining import Joined
from jev_plugin.results.reopening import AnySource
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.exported import NOTE, STATUS


class ExtraColumns:
    """What lies between the source's columns and the answers: earlier runs' answers, and what a query has found."""

    def __init__(self, run: StoredRun, found: Mapping[str, Sequence[Any]]) -> None:
        """`found` has a cell for each position."""
        self._earlier = [(columns, ItemResults(columns.run)) for columns in earlier_columns(run)]
        self._found = list(found.values())
        self.words = {word for cells in self._found for word in cells}
        for columns, _ in self._earlier:
            self.words.update(columns.names, *(question.outcomes for question in columns.decisions.values()))
        self.names = [name for columns, _ in self._earlier for name in columns.names] + list(found)

    def rows(self, positions: range) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = [()] * len(positions)
        for columns, results in self._earlier:
            rows = [row + columns.cells(result) for row, result in zip(rows, results.at(positions), strict=True)]
        if self._found:
            rows = [(*row, *(cells[at] for cells in self._found)) for row, at in zip(rows, positions, strict=True)]
        return rows


class ExportColumns:
    def __init__(
        self,
        run: StoredRun,
        source: AnySource | None,
        extras: ExtraColumns,
        notes: Mapping[int, str],
        chosen: Sequence[str] | None = None,
    ) -> None:
        """`chosen` are the only ones wanted of the source's columns."""
        text = run.whole_text()
        self._has_ref = not run.details.is_one_table
        self._unit = run.details.unit
        self._answers = AnswerColumns(run)
        self._has_notes = bool(notes)
        self.extra_names = extras.names
        self.words = [*extras.words, *notes.values()]  # beside the answers, what a CSV's encoding must be able to hold
        added = [*extras.names, *self._answers.names, *([NOTE] if notes else []), STATUS]

        source_columns, repeats = text.columns, text.repeats
        if source is None:
            # A column that was neither sent nor kept is left out, or it would pass for empty.
            kept = [name for name in text.columns if name in run.kept_columns or name in text.sent_columns]
            source_columns = list(dict.fromkeys(kept + text.sent_columns)) if text.sent_columns else text.columns
        elif text.has_masked_columns:
            for _ in source.values():  # only the source has their real names, once it has been read to its end
                pass
            source_columns, repeats = source.columns, source.repeats
        # A source that is itself an export has earlier answers. Those to the same questions give way to the new.
        outdated = {*added, *(f"jev_{name}{suffix}" for name in run.names for suffix in SUFFIXES), "jev_ref"}
        self._source_columns = [name for name in source_columns if name not in outdated]
        if chosen:
            self._source_columns = match_columns(chosen, self._source_columns, "the source")

        own = self._source_columns or ["item"]
        if self._has_ref:
            own = ["jev_ref" if "ref" in own else "ref", *own]
        names = own + added
        self.names = [f"{name}_{n}" if name in names[n:] else name for n, name in enumerate(names, 1)]
        self.headings = [repeats.get(name, name) for name in self.names]

    def leading_columns(self, batch: Joined) -> list[list[Any]]:
        """A list of cells for each column before the answers."""
        refs: list[list[Any]] = [batch.refs] if self._has_ref else []
        own = cells_by_column(batch.values, self._source_columns, self._unit)
        return [*refs, *own, *map(list, zip(*batch.extras, strict=True))]

    def answer_cells(self, result: ItemResult) -> tuple[Any, ...]:
        status = result.status
        if result.error:
            status += f": {result.error['message' if result.status == 'skipped' else 'kind']}"
        cells = self._answers.cells(result)
        return (*cells, result.note, status) if self._has_notes else (*cells, status)

    def rows(self, batch: Joined) -> list[tuple[Any, ...]]:
        leading = zip(*self.leading_columns(batch), strict=True)
        return [cells + self.answer_cells(result) for cells, result in zip(leading, batch.results, strict=True)]


def cells_by_column(values: list[Any], names: Sequence[str], unit: str) -> list[list[Any]]:
    """Without names the values are one column. Otherwise a value that is no object goes under the first."""
    if not names:
        return [values]
    rows = [value if isinstance(value, dict) else {names[0]: value} for value in values]
    if unit == "item":
        rows = [
            {name if isinstance(name, str) else column_name(name): cell for name, cell in row.items()} for row in rows
        ]
    return [[_cell_at(row, name) for row in rows] if "." in name else [row.get(name) for row in rows] for name in names]


def _cell_at(row: dict[str, Any], path: str) -> Any:
    cell = value_at(row, path)
    return None if cell is MISSING else cell
