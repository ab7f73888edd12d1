"""A map's result, as its caller holds it."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json
from jev_plugin.model.conditions import record_filter
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.items import SourceDescription, SourceSpec
from jev_plugin.model.options import ResultsOptions
from jev_plugin.model.questions import Questions
from jev_plugin.model.results import Counts, Layout, Page, RunStatus, RunSummary
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.runs.columns import Columns
from jev_plugin.runs.export import SUFFIXES, write_export
from jev_plugin.runs.joining import Join
from jev_plugin.runs.listing import UNJUDGED, page_of, selection_of
from jev_plugin.runs.outputs import Output
from jev_plugin.runs.stored_run import StoredRun
from jev_plugin.runs.summary import question_summary
from jev_plugin.sources.source import Source
from jev_plugin.store.items import Selection
from jev_plugin.store.runs import RunText

_MOST_QUESTIONS_SUMMARISED = 24


class RunItem(msgspec.Struct, frozen=True):
    ref: str
    value: Any  # the user's own
    status: str  # as in an export's jev_status, without the reason
    answers: dict[str, Judgment]
    error: Json | None


class Run:
    """Its methods read the store, so they show the latest labels. None of them calls the API.

    `status` and `counts` are those of the moment that it was opened.
    """

    def __init__(
        self, stored: StoredRun, workspace: Workspace, masker: Masker, source: Source | None = None, top: int = 10
    ) -> None:
        self._stored = stored
        self._workspace = workspace
        self._masker = masker
        self._source = source  # only the process that made a run still has its inline or piped items
        self.top = top
        self.id = stored.call.id
        self.status: RunStatus = stored.status
        self.counts: Counts = stored.tally.counts
        self.questions: Questions = stored.questions
        self.model = stored.call.resolved_model
        self.layout: Layout = stored.details.layout
        self.cost_usd = stored.call.cost_usd
        self.warnings = stored.status_warnings()
        # The map that made the run fills in the rest.
        self.requests = stored.call.attempts or 0
        self.possibly_billed_usd = 0.0
        self.stopped_by: JevError | None = None
        self.out: str | None = None

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}, {self.counts.judged:,} of {self.counts.total:,} items judged>"

    def __iter__(self) -> Iterator[RunItem]:
        """Every item in input order, with reviews applied."""
        for batch in Join(self._stored, self._source_again()):
            for ref, value, result in zip(batch.refs, batch.values, batch.results, strict=True):
                answers = dict(zip(self._stored.names, result.judgments, strict=False))
                yield RunItem(ref, value, result.status, answers, result.error)

    def summary(self, top: int | None = None) -> RunSummary:
        """For each question: the counts, the `top` items and the least certain."""
        stored, text = self._stored, self._stored.details.text
        names = stored.names[:_MOST_QUESTIONS_SUMMARISED] if self.counts.judged else []
        top = self.top if top is None else top
        return RunSummary(
            run_id=self.id,
            status=self.status,
            counts=self.counts,
            cost_usd=self.cost_usd,
            possibly_billed_usd=self.possibly_billed_usd,
            model=self.model,
            requests=self.requests,
            source=text.source if text else SourceDescription(stored.details.unit),
            layout=self.layout,
            masked=text.masked if text else {},
            failed=stored.tally.failed,
            skipped=stored.tally.skipped,
            stopped_by=self.stopped_by.to_json() if self.stopped_by else None,
            out=self.out,
            warnings=self.warnings,
            summary={name: question_summary(stored, index, top) for index, name in enumerate(names)},
            questions_not_shown=len(stored.names) - len(names) if names else 0,
        )

    def results(self, **options: Any) -> Page:
        """One page of items, or with `out` a file of all that match. It takes the arguments of `jev_results`."""
        given = ResultsOptions.of({"run_id": self.id, **options})
        return self._export_matches(given.out, given) if given.out else page_of(self._stored, given)

    def export(self, path: str | os.PathLike[str]) -> str:
        """Writes every item to a .csv, .tsv or .jsonl file, and returns its name."""
        return self._export(os.fspath(path), None, None, self.counts.judged)

    def to_records(self, where: str | Sequence[str] = ()) -> list[Json]:
        """A dict for each item, with the columns of a CSV export. `where` has conditions such as `jev_team=billing`."""
        columns = Columns(self._stored, self._text().columns)
        matches = record_filter([where] if isinstance(where, str) else where, columns.names)
        records = []
        for batch in Join(self._stored, self._source_again()):
            own_cells = zip(*columns.own_columns(batch), strict=True)
            for own, result in zip(own_cells, batch.results, strict=True):
                record = dict(zip(columns.names, own + columns.answer_cells(result), strict=True))
                if matches(record):
                    records.append(record)
        return records

    def _export_matches(self, out: str, options: ResultsOptions) -> Page:
        items, run = self._stored.store.items, self._stored.call.seq
        only, selection, judged = None, None, self.counts.judged
        if options.filter in UNJUDGED:
            only, judged = set(items.positions_with_status(run, options.filter)), 0
        else:
            selection = selection_of(self._stored, options)
            if selection.is_filtered:
                only = set(items.positions(selection))
                judged = len(only)
        name = self._export(out, only, selection, judged)
        page = Page(run_id=self.id, total=self.counts.total if only is None else len(only), out=name)
        page.status = self.status if self._stored.is_unfinished else None
        page.warnings += self._stored.status_warnings()
        if self._source is None and not self._can_be_read_again():
            page.warnings.append("Of inline or piped items, only what was sent is kept: the chosen fields, masked.")
        return page

    def _export(self, name: str, only: Collection[int] | None, selection: Selection | None, judged: int) -> str:
        stored, store = self._stored, self._stored.store
        output = Output(store, self._workspace, name, SUFFIXES)
        columns = Columns(stored, self._text().columns)
        join = Join(stored, self._source_again(output.path), only, selection)
        write_export(stored, join, columns, output, join.contents(judged))
        if str(output.path) not in stored.details.outputs:
            stored.details.outputs.append(str(output.path))
            store.writer.commit(lambda: store.runs.add_output(stored.call.seq, str(output.path)))
        return output.name

    def _text(self) -> RunText:
        text = self._stored.details.text
        if text is None or self.status == "pruned":
            why = "most of its items have been pruned" if text else "the history keeps no text"
            raise invalid(f"{self.id} cannot be exported: {why}. Run the same map with out; cached answers are free.")
        return text

    def _can_be_read_again(self) -> bool:
        paths = self._text().options.paths
        return bool(paths) and "-" not in paths

    def _source_again(self, *new_outputs: Path) -> Source | None:
        """None for inline items and standard input, of which only the masked copy remains."""
        if self._source and self._source.is_in_memory:
            return self._source
        if not self._can_be_read_again():
            return None
        details, given = self._stored.details, self._text().options
        workspace = self._workspace.starting_from(Path(self._stored.call.folder))
        spec = SourceSpec(given.paths, None, None, given.unit, given.fields, given.header)
        never_read = [*new_outputs, *map(Path, details.outputs)]
        return Source(workspace, spec, self._masker.fork(), details.most_tokens, never_read)
