"""A map's result, as its caller holds it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json
from jev_plugin.model.answers import MATCH_FROM
from jev_plugin.model.conditions import matches, parse_conditions
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.items import SourceDescription
from jev_plugin.model.options import MapOptions, ResultsOptions
from jev_plugin.model.questions import Questions
from jev_plugin.model.results import Counts, Hit, Layout, Page, RunStatus, RunSummary
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.export import SHEET_SUFFIXES, SUFFIXES
from jev_plugin.results.export_columns import ExportColumns, ExtraColumns
from jev_plugin.results.hits import hits_of, unchecked_refs
from jev_plugin.results.item_results import ItemResults
from jev_plugin.results.joining import Join
from jev_plugin.results.matching import Matching
from jev_plugin.results.outputs import Output
from jev_plugin.results.pages import page_of
from jev_plugin.results.query import Query
from jev_plugin.results.reopening import AnySource, source_again
from jev_plugin.results.run_table import run_table
from jev_plugin.results.stored_run import RUN_PREFIX, StoredRun
from jev_plugin.results.summary import question_summaries
from jev_plugin.results.writing import found_columns, write_groups, write_items, write_review_sheet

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

    source: AnySource | None  # nothing else has its inline or piped items
    top: int
    requests: int
    possibly_billed_usd: float = 0
    stopped_by: JevError | None = None


class Run:
    """Its attributes are those of the moment that it was opened. Its methods read the store as it is now."""

    def __init__(
        self,
        stored: StoredRun,
        workspace: Workspace,
        masker: Masker,
        open_run: Callable[[str], StoredRun],
        making: Making | None = None,
    ) -> None:
        self._open_run = open_run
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
        for batch in Join(stored, self._source_again(stored), ItemResults(stored)):
            for ref, value, result in zip(batch.refs, batch.values, batch.results, strict=True):
                answers = dict(zip(stored.names, result.judgments, strict=False))
                yield RunItem(ref, value, result.status, answers, result.error)

    def summary(self, top: int | None = None) -> RunSummary:
        """For each question: the counts, the `top` items and the least certain."""
        stored = self._opened.reopened()
        text, tally = stored.details.text, stored.tally
        names = stored.names[:_MOST_QUESTIONS_SUMMARISED] if tally.counts.judged else []
        top = self.top if top is None else MapOptions(top=top).top
        summaries, hints = question_summaries(stored, len(names), top)
        matching = Matching.of(stored)
        return RunSummary(
            run_id=self.id,
            status=stored.status,
            counts=tally.counts,
            group_count=stored.details.group_count,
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
            matches=matching.summary(top) if matching else None,
            hints=hints,
            summary=summaries,
            questions_not_shown=len(stored.names) - len(names) if names else 0,
        )

    def results(self, **options: Any) -> Page:
        """A page of items, groups or an estimate, or with `out` a file. It takes the arguments of `jev_results`."""
        given, stored = ResultsOptions.of({"run_id": self.id, **options}), self._opened.reopened()
        old = self._open_run(given.changed_from.removeprefix(RUN_PREFIX)) if given.changed_from else None
        query = Query(stored, given, lambda: self._source_again(stored), old)
        return self._write(query, given.out) if given.out else page_of(query)

    def hits(self, fail_at: float = MATCH_FROM) -> list[Hit]:
        """Each yes of each noul, from `fail_at` up or from the question's tuned `accept`."""
        return hits_of(self._opened.reopened(), fail_at)

    def unchecked(self) -> list[str]:
        """The refs of the skipped items that could hold a fault, such as code that was taken for a binary file."""
        return unchecked_refs(self._opened.reopened())

    def export(self, path: str | os.PathLike[str]) -> str:
        """Writes every item to a .csv, .tsv, .xlsx or .jsonl file, and returns its name."""
        if not path:
            raise invalid("export needs the path of a .csv, .tsv, .xlsx or .jsonl file.")
        return self.results(out=path).out or ""

    def to_records(self, where: str | Sequence[str] = ()) -> list[Json]:
        """A dict for each item, with the columns of a CSV export. `where` has conditions such as `jev_team=billing`."""
        stored = self._opened.reopened()
        source = self._source_again(stored)
        conditions = parse_conditions(ResultsOptions.of({"run_id": self.id, "where": where}).where or ())
        table = run_table(stored, lambda: source, with_unjudged=True)
        only = list(matches(conditions, table).items) if conditions else None
        results, extras = ItemResults(stored), ExtraColumns(stored, found_columns(stored))
        columns = ExportColumns(stored, source, extras, results.notes)
        batches = Join(stored, source, results, only, extras.rows)
        return [dict(zip(columns.names, row, strict=True)) for batch in batches for row in columns.rows(batch)]

    def _write(self, query: Query, out: str) -> Page:
        stored, options, store = query.run, query.options, query.run.store
        output = Output(store, self._workspace, out, SHEET_SUFFIXES if options.for_review else SUFFIXES)
        if options.by:
            page = write_groups(query, output)
        elif options.for_review:
            page = write_review_sheet(query, self._source_again(stored, output.path), self._masker.uncounted(), output)
        else:
            page = write_items(query, self._source_again(stored, output.path), output)
        if str(output.path) not in stored.details.outputs:
            store.writer.commit(lambda: store.runs.add_output(stored.call.seq, str(output.path)))
        page.out = output.name
        return page

    def _source_again(self, stored: StoredRun, *new_outputs: Path) -> AnySource | None:
        stored.whole_text()
        if self._making.source and self._making.source.is_in_memory:
            return self._making.source
        masker, most_tokens = self._masker.uncounted(), stored.details.most_tokens
        return source_again(stored, self._workspace, masker, most_tokens, new_outputs=new_outputs)
