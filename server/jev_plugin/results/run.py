"""A map's result, as its caller holds it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json
from jev_plugin.model.conditions import record_filter
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.items import SourceDescription, SourceSpec
from jev_plugin.model.options import MapOptions, ResultsOptions
from jev_plugin.model.questions import Questions
from jev_plugin.model.results import Counts, Layout, Page, RunStatus, RunSummary
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.export import SUFFIXES, write_export
from jev_plugin.results.export_columns import Columns
from jev_plugin.results.joining import Join
from jev_plugin.results.listing import UNJUDGED, page_of, selection_of
from jev_plugin.results.outputs import Output
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.results.summary import question_summary
from jev_plugin.sources.exported import STATUS
from jev_plugin.sources.source import Source

_MOST_QUESTIONS_SUMMARISED = 24


class RunItem(msgspec.Struct, frozen=True):
    ref: str
    value: Any  # the user's own
    status: str  # as in an export's jev_status, without the reason
    answers: dict[str, Judgment]
    error: Json | None


@dataclass(frozen=True)
class Making:
    """What the map that made a run can add to the store's record of it."""

    source: Source | None  # nothing else has its inline or piped items
    top: int
    requests: int
    possibly_billed_usd: float = 0
    stopped_by: JevError | None = None


class Run:
    """Its attributes are those of the moment that it was opened. Its methods read the store as it is now."""

    def __init__(self, stored: StoredRun, workspace: Workspace, masker: Masker, making: Making | None = None) -> None:
        self._opened = stored
        self._workspace = workspace
        self._masker = masker
        self._making = making or Making(source=None, top=10, requests=stored.call.attempts or 0)
        self.top = self._making.top
        self.id = stored.call.id
        self.status: RunStatus = stored.status
        self.counts: Counts = stored.tally.counts
        self.questions: Questions = stored.questions
        self.model = stored.call.resolved_model
        self.layout: Layout = stored.details.layout
        self.cost_usd = stored.call.cost_usd
        self.possibly_billed_usd = self._making.possibly_billed_usd
        self.stopped_by = self._making.stopped_by
        self.warnings = stored.status_warnings()
        self.out: str | None = None

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}, {self.counts.judged:,} of {self.counts.total:,} items judged>"

    def __iter__(self) -> Iterator[RunItem]:
        """Every item in input order, with reviews applied."""
        stored = self._opened.reopened()
        for batch in Join(stored, self._source_again(stored)):
            for ref, value, result in zip(batch.refs, batch.values, batch.results, strict=True):
                answers = dict(zip(stored.names, result.judgments, strict=False))
                yield RunItem(ref, value, result.status, answers, result.error)

    def summary(self, top: int | None = None) -> RunSummary:
        """For each question: the counts, the `top` items and the least certain."""
        stored = self._opened.reopened()
        text, tally = stored.details.text, stored.tally
        names = stored.names[:_MOST_QUESTIONS_SUMMARISED] if tally.counts.judged else []
        top = self.top if top is None else MapOptions(top=top).top
        return RunSummary(
            run_id=self.id,
            status=stored.status,
            counts=tally.counts,
            cost_usd=stored.call.cost_usd,
            possibly_billed_usd=self.possibly_billed_usd,
            model=stored.call.resolved_model,
            requests=self._making.requests,
            source=text.source if text else SourceDescription(stored.details.unit),
            layout=stored.details.layout,
            masked=text.masked if text else {},
            failed=tally.failed,
            skipped=tally.skipped,
            stopped_by=self.stopped_by.to_json() if self.stopped_by else None,
            out=self.out,
            warnings=self.warnings if stored.status == self.status else stored.status_warnings(),
            summary={name: question_summary(stored, index, top) for index, name in enumerate(names)},
            questions_not_shown=len(stored.names) - len(names) if names else 0,
        )

    def results(self, **options: Any) -> Page:
        """One page of items, or with `out` a file of all that match. It takes the arguments of `jev_results`."""
        given, stored = ResultsOptions.of({"run_id": self.id, **options}), self._opened.reopened()
        return self._export_matches(stored, given.out, given) if given.out else page_of(stored, given)

    def export(self, path: str | os.PathLike[str]) -> str:
        """Writes every item to a .csv, .tsv, .xlsx or .jsonl file, and returns its name."""
        if not path:
            raise invalid("export needs the path of a .csv, .tsv, .xlsx or .jsonl file.")
        return self.results(out=path).out or ""

    def to_records(self, where: str | Sequence[str] = ()) -> list[Json]:
        """A dict for each item, with the columns of a CSV export. `where` has conditions such as `jev_team=billing`."""
        stored = self._opened.reopened()
        source = self._source_again(stored)
        columns = Columns(stored, source)
        conditions = where if isinstance(where, list | tuple) else [str(where)]
        matches = record_filter(conditions, columns.names, columns.decisions)
        records = []
        for batch in Join(stored, source):
            own_cells = zip(*columns.own_columns(batch), strict=True)
            for own, result in zip(own_cells, batch.results, strict=True):
                record = dict(zip(columns.names, own + columns.answer_cells(result), strict=True))
                if matches(record | {STATUS: result.status}):  # without its reason
                    records.append(record)
        return records

    def _export_matches(self, stored: StoredRun, out: str, options: ResultsOptions) -> Page:
        store, run, counts = stored.store, stored.call.seq, stored.tally.counts
        only, selection, judged = None, None, counts.judged
        if options.filter in UNJUDGED:
            only, judged = set(store.items.positions_with_status(run, options.filter)), 0
        else:
            selection = selection_of(stored, options)
            if selection.is_filtered:
                only = set(store.items.positions(selection))
                judged = len(only)

        output = Output(store, self._workspace, out, SUFFIXES)
        source = self._source_again(stored, output.path)
        join = Join(stored, source, only, selection)
        write_export(stored, join, Columns(stored, source), output, join.contents(judged))
        if str(output.path) not in stored.details.outputs:
            store.writer.commit(lambda: store.runs.add_output(run, str(output.path)))

        page = Page(run_id=self.id, total=counts.total if only is None else len(only), out=output.name)
        page.status = stored.status if stored.is_unfinished else None
        page.warnings += stored.status_warnings()
        if source is None:
            page.warnings.append("Of inline or piped items, only what was sent is kept: the chosen fields, masked.")
        return page

    def _source_again(self, stored: StoredRun, *new_outputs: Path) -> Source | None:
        """None for inline items and standard input, of which only the masked copy remains."""
        details, given = stored.details, stored.whole_text().options
        if self._making.source and self._making.source.is_in_memory:
            return self._making.source
        if not given.paths or "-" in given.paths:
            return None
        workspace = self._workspace.starting_from(Path(stored.call.folder))
        spec = SourceSpec(given.paths, None, None, given.unit, given.fields, given.header, given.encoding)
        never_read = [*new_outputs, *map(Path, details.outputs)]
        return Source(workspace, spec, self._masker.fork(), details.most_tokens, never_read)
