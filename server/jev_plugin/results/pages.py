"""Answers a query with a page: of items, of groups, or with an estimate."""

from jev_plugin.model.results import Page
from jev_plugin.results.audit import incomplete_audit_warnings
from jev_plugin.results.estimate import estimate_of
from jev_plugin.results.groups import CrossTab
from jev_plugin.results.listing import Lister
from jev_plugin.results.query import Query

USUAL_LIMIT = 20


def page_of(query: Query) -> Page:
    run, options = query.run, query.options
    page = empty_page(query)
    if options.by or options.estimate:
        _add_findings(page, query)
    else:
        _add_items(page, query)
    if options.threshold is not None and not query.is_of_unjudged:
        decisions = run.decisions(query.index, options.threshold)
        page.counts = {"yes": decisions.count(1), "no": decisions.count(0)}
    if not run.details.text and not query.is_of_unjudged:
        page.warnings.append("The history keeps no text, so there are no excerpts and options are shown by position.")
    page.warnings += query.warnings
    return page


def empty_page(query: Query) -> Page:
    run = query.run
    return Page(
        run_id=run.call.id,
        status=run.status if run.is_unfinished else None,
        question=None if query.is_of_unjudged else run.names[query.index],
        total=0,
        changes=query.comparison.summary(query.meeting_where) if query.comparison else None,
        warnings=run.status_warnings(),
    )


def _add_items(page: Page, query: Query) -> None:
    options = query.options
    columns = {name: query.table.column(name, "columns") for name in options.columns or ()}
    lister = Lister(query.run, options.excerpt, columns, query.repeats.counts if query.repeats else {})
    positions = query.positions(options.limit or USUAL_LIMIT)
    if query.is_of_unjudged:
        page.items = list(map(lister.unjudged, positions))
    else:
        page.items = [lister.judged(position, query.selection, in_full=True) for position in positions]
    if query.comparison:
        for position, item in zip(positions, page.items, strict=True):
            item.was = query.comparison.was(position)
    page.total = query.count()
    if positions and options.offset + len(positions) < page.total:
        page.next_offset = options.offset + len(positions)


def _add_findings(page: Page, query: Query) -> None:
    run, options, items = query.run, query.options, query.items()
    page.total = len(items)
    if options.estimate:
        page.estimate = estimate_of(run, query.index, items)
        page.warnings += incomplete_audit_warnings(run, query.index)
        if page.estimate.advice:
            page.warnings += run.stranded_label_warnings()
        if options.by:
            page.warnings.append("The estimate does not correct the groups. For one group's true share, use where.")
        if failed := run.tally.counts.failed:
            page.warnings.append(f"The estimate leaves out the {failed:,} item(s) that failed.")
    if options.by:
        cross_tab = CrossTab(query.table, options.by, run.decisions(query.index, options.threshold), items)
        page.groups = cross_tab.groups(query.question, options.offset, options.limit)
        labelled = (answer for answer in run.labelled(query.index) if answer.position in items)
        page.corrected = sum(answer.outcome not in (None, answer.decision) for answer in labelled)
        page.group_count = len(cross_tab)
        if page.groups and options.offset + len(page.groups) < page.group_count:
            page.next_offset = options.offset + len(page.groups)
        if cross_tab.counts_items_twice:
            page.warnings.append("An item whose cell is a list counts in the group of each member.")
