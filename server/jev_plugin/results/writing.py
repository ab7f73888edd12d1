"""Answers a query with a file: of items, of groups, or a sheet to review."""

from collections.abc import Mapping, Sequence
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.model.results import Page
from jev_plugin.privacy.masking import Masker
from jev_plugin.results.export import SHEET_SUFFIXES, Sheet, write_export, write_sheet
from jev_plugin.results.export_columns import ExportColumns, ExtraColumns
from jev_plugin.results.item_results import ItemResults
from jev_plugin.results.joining import Join
from jev_plugin.results.matching import Matching
from jev_plugin.results.outputs import Output
from jev_plugin.results.pages import empty_page, page_of
from jev_plugin.results.query import Query
from jev_plugin.results.reopening import AnySource
from jev_plugin.results.review_sheet import MAX_ROWS, USUAL_ROWS, review_sheet
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.outputs import Contents

_FACTS_OF_A_COMMIT = ("commit", "author", "date")


def write_groups(query: Query, output: Output) -> Page:
    page, question = page_of(query), query.question
    groups, page.groups = page.groups or [], None
    answers = [question.name_of(position) for position in range(len(question.outcomes))]
    rows = [[*group.key.values(), group.total, *(group.counts.get(name, 0) for name in answers)] for group in groups]
    names = [*dict.fromkeys(query.options.by or ()), "total", *answers]
    write_sheet(query.run, Sheet(names, rows), output, Contents(complete=False))
    return page


def write_review_sheet(query: Query, source: AnySource | None, masker: Masker, output: Output) -> Page:
    run, options, page = query.run, query.options, empty_page(query)
    limit = options.limit or (USUAL_ROWS if query.selection.order == "audit" else query.count())
    if min(limit, query.count()) > MAX_ROWS:
        raise invalid(f"A sheet to review holds up to {MAX_ROWS:,} rows. Give a limit.")
    output.check_size(Contents(complete=False, items=limit, questions=len(run.names)))
    positions = query.positions(limit)
    sheet = review_sheet(query, masker, Join(run, source, ItemResults(run), positions))
    write_sheet(run, sheet, output, Contents(complete=False, items=len(positions), questions=len(run.names)))
    page.total = len(positions)
    kind = "a random sample, without Jev's answers" if query.is_audit else "picked items, which are no audit"
    page.next = f"It holds {kind}. Once its label_ columns are filled in, review this run with it as source."
    page.warnings += query.warnings
    return page


def write_items(query: Query, source: AnySource | None, output: Output) -> Page:
    run, options, page = query.run, query.options, empty_page(query)
    if options.columns and output.suffix not in SHEET_SUFFIXES:
        raise invalid("columns chooses the columns of a .csv or .xlsx file. A .jsonl file has each item whole.")
    is_everything = not (query.selection.is_filtered or query.is_of_unjudged or options.limit or options.offset)
    only = None if is_everything and options.order in (None, "input") else query.positions(options.limit)
    judged = 0 if query.is_of_unjudged else run.tally.counts.judged if only is None else len(only)
    if only is not None and is_everything and not query.is_audit:
        only += ~run.judged(query.index)  # sorting loses no row

    results = ItemResults(run, query.selection)
    extras = ExtraColumns(run, found_columns(run, query.thresholds) | _columns_of_query(query))
    columns = ExportColumns(run, source, extras, results.notes, options.columns)
    has_every_item = (only is None or len(only) == run.size) and run.status == "complete" and not run.details.is_sample
    contents = _contents(run, only, judged, complete=has_every_item and source is not None and not options.columns)
    write_export(run, Join(run, source, results, only, extras.rows), columns, output, contents)

    page.question = None
    page.total = run.size if only is None else len(only)
    page.warnings += query.warnings
    if source is None:
        page.warnings.append("Of inline or piped items, only a masked copy is kept.")
    return page


def found_columns(run: StoredRun, thresholds: Mapping[int, float] = {}) -> dict[str, Sequence[Any]]:
    matching = Matching.of(run, thresholds)
    columns: dict[str, Sequence[Any]] = dict(matching.columns()) if matching else {}
    if run.details.unit in ("hunk", "commit"):
        # What is known of a commit is not sent, so it is no part of the item.
        known = [name for name in _FACTS_OF_A_COMMIT if name in run.kept_columns]
        columns |= {f"jev_{name}": list(run.kept_column(name).keys()) for name in known}
    return columns


def _columns_of_query(query: Query) -> dict[str, Sequence[Any]]:
    columns: dict[str, Sequence[Any]] = {}
    if query.comparison:
        columns[f"jev_{query.run.names[query.index]}_was"] = query.comparison.cells()
    if query.repeats:
        columns["jev_count"] = [query.repeats.counts.get(position, 1) for position in range(query.run.size)]
    return columns


def _contents(run: StoredRun, only: Sequence[int] | None, judged: int, *, complete: bool) -> Contents:
    included = range(run.size) if only is None else set(only)
    is_correction = {}
    for index in range(len(run.names)):
        topic = run.question(index).topic
        for answer in run.labelled(index):
            if answer.is_labelled and answer.position in included:
                is_correction[topic.wording, topic.context, answer.subject] = answer.outcome != answer.decision
    corrections = frozenset(key for key, corrects in is_correction.items() if corrects)
    # A file's corrections follow its labels to a new wording, and this run still has the labels that they came from.
    carried = {
        key for index in range(len(run.names)) for key in run.store.labels.carried_from(run.question(index).topic)
    }
    subjects = {subject for _, _, subject in is_correction}
    confirmations = (is_correction.keys() - corrections) | {key for key in carried if key[2] in subjects}
    return Contents(complete, judged, len(run.names), corrections, frozenset(confirmations))
