"""Everything about a run's items that `where`, `by` and `columns` can name."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from jev_plugin.errors import invalid
from jev_plugin.model.column_table import ALL_TEXT, ColumnTable
from jev_plugin.model.columns import Column
from jev_plugin.model.items import FIELDS_OF_UNIT
from jev_plugin.model.questions import Questions
from jev_plugin.results.answer_columns import AnswerColumns, decision_column, earlier_columns, results_of
from jev_plugin.results.matching import BEST, CLUSTER, Matching
from jev_plugin.results.notes import Notes
from jev_plugin.results.reopening import AnySource, check_unchanged
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.cells import Cells
from jev_plugin.sources.exported import NOTE, STATUS

OpenSource = Callable[[], AnySource | None]


def run_table(
    run: StoredRun, open_source: OpenSource, thresholds: Mapping[int, float] = {}, *, with_unjudged: bool = False
) -> ColumnTable:
    """Unless it is `with_unjudged`, the source's cells may be empty for the items that were not judged."""
    added: dict[str, Callable[[], Column]] = {}
    decided_by: Questions = {}
    for columns in [*earlier_columns(run), AnswerColumns(run)]:
        added |= columns.loaders()
        decided_by |= columns.decisions
    for index, threshold in thresholds.items():
        added[f"jev_{run.names[index]}"] = partial(decision_column, run, index, threshold)
    added[STATUS] = lambda: _statuses(run)
    added[NOTE] = lambda: Column.of(list(map(Notes(run).by_position().get, range(run.size))))
    if matching := Matching.of(run, thresholds):
        added |= {name: partial(_found_by_matching, matching, name) for name in (BEST, CLUSTER)}
    is_kept_enough = not with_unjudged or run.tally.counts.judged == run.size
    own = _own_columns(run, open_source, run.kept_columns if is_kept_enough else [])
    added["jev_ref" if "ref" in own else "ref"] = lambda: Column.of(run.store.items.refs(run.call.seq, run.size))
    return ColumnTable(run.size, own, added, decided_by, _why_no_columns(run))


def _own_columns(run: StoredRun, open_source: OpenSource, kept: list[str]) -> dict[str, Callable[[], Column]]:
    """A column that the store did not keep is read from the source again, which takes longer."""
    text = run.details.text
    if text is None or run.status == "pruned":
        return {}

    @cache
    def cells_read_again() -> Cells:
        source = open_source()
        if source is None:
            raise invalid(
                f"{run.call.id} did not keep those cells of its inline or piped items. Give where to the map itself, "
                "or map a file."
            )
        cells = Cells()
        for items in source.items(with_cells=True):
            cells.add(items)
        check_unchanged(run, source)
        return cells

    def column(name: str) -> Column:
        return run.kept_column(name) if name in kept else cells_read_again().column(name)

    names = text.columns or FIELDS_OF_UNIT.get(run.details.unit, [ALL_TEXT])
    return {name: partial(column, name) for name in [*names, *run.kept_columns]}


def _why_no_columns(run: StoredRun) -> str | None:
    if run.details.text and run.status != "pruned":
        return None
    why = "has been pruned" if run.details.text else "was stored without its text"
    return f"{run.call.id} {why}, so only its jev_ columns are known. Run the same map again; cached answers are free."


def _statuses(run: StoredRun) -> Column:
    if any(run.labelled(index) for index in range(len(run.names))):
        return Column.of([result.status for result in results_of(run)])
    return Column.of([status or "skipped" for status in run.store.items.statuses(run.call.seq, run.size)])


def _found_by_matching(matching: Matching, name: str) -> Column:
    return Column.of(matching.columns()[name])
