"""A run as a table: the source's own columns, and then the answers. A CSV export and `to_records` both use it."""

from typing import Any

from jev_plugin.model.plain_values import column_name
from jev_plugin.model.questions import Noul
from jev_plugin.results.joining import ItemResult, Joined
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.exported import STATUS
from jev_plugin.sources.source import Source


class Columns:
    def __init__(self, run: StoredRun, source: Source | None) -> None:
        """Without the source, a column that was not sent is left out, or it would pass for empty."""
        text = run.whole_text()
        self._has_ref = not run.details.is_one_table
        self._is_inline = run.details.unit == "item"
        self._has_gate = [threshold is not None for threshold in run.details.thresholds]
        self.decisions = {f"jev_{name}": question for name, question in run.questions.items()}

        self._added: list[str] = []
        for name, has_gate in zip(run.names, self._has_gate, strict=True):
            self._added += [f"jev_{name}", f"jev_{name}_p"]
            if has_gate:
                self._added.append(f"jev_{name}_gate")
        self._added.append(STATUS)

        source_columns, repeats = text.columns if source else text.sent_columns or text.columns, text.repeats
        if source and text.has_masked_columns:
            for _ in source.values():  # only the source has their real names, once it has been read to its end
                pass
            source_columns, repeats = source.columns, source.repeats
        # A source that is itself an export has earlier answers. Those to the same questions give way to the new.
        outdated = {*self._added, *(f"jev_{name}_gate" for name in run.names), "jev_ref"}
        self._source_columns = [name for name in source_columns if name not in outdated]

        own = self._source_columns or ["item"]
        if self._has_ref:
            own = ["jev_ref" if "ref" in own else "ref", *own]
        names = own + self._added
        self.names = [f"{name}_{n}" if name in names[n:] else name for n, name in enumerate(names, 1)]
        self.headings = [repeats.get(name, name) for name in self.names]

    def own_columns(self, batch: Joined) -> list[list[Any]]:
        """A list of cells for each of the source's columns."""
        columns: list[list[Any]] = [batch.refs] if self._has_ref else []
        if not self._source_columns:
            return [*columns, batch.values]
        # A value that is no object goes under the first column.
        rows = [value if isinstance(value, dict) else {self._source_columns[0]: value} for value in batch.values]
        if self._is_inline:
            rows = [
                {name if isinstance(name, str) else column_name(name): cell for name, cell in row.items()}
                for row in rows
            ]
        return columns + [[row.get(name) for row in rows] for name in self._source_columns]

    def answer_cells(self, result: ItemResult) -> tuple[Any, ...]:
        if result.error:
            why = result.error["message" if result.status == "skipped" else "kind"]
            return (*[None] * (len(self._added) - 1), f"{result.status}: {why}")
        cells: list[Any] = []
        for judgment, has_gate in zip(result.judgments, self._has_gate, strict=True):
            question = judgment.question
            cells += [
                question.name_of(judgment.outcome) if isinstance(question, Noul) else judgment.decision,
                judgment.value,
            ]
            if has_gate:
                cells.append(judgment.shown_gate)
        return (*cells, result.status)
