"""Which items a call to `jev_results` means, and in which order."""

from functools import cached_property

from msgspec.structs import replace

from jev_plugin.errors import invalid, listed
from jev_plugin.model.column_table import ColumnTable
from jev_plugin.model.conditions import matches, parse_conditions
from jev_plugin.model.declaration import declared
from jev_plugin.model.options import ResultsOptions
from jev_plugin.model.questions import Choice, Noul
from jev_plugin.model.subsets import Subset
from jev_plugin.model.thresholds import GATES
from jev_plugin.results.audit import draw
from jev_plugin.results.changes import Comparison
from jev_plugin.results.repeats import Repeats
from jev_plugin.results.run_table import OpenSource, run_table
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import Selection

UNJUDGED = ("failed", "skipped")

_ABOUT_ANSWERS = ("answer", "min", "max", "threshold", "changed_from")
# For each kind of query, the arguments that it has no use for. None is silently ignored.
_NOT_WITH = {
    "estimate": ("filter", *_ABOUT_ANSWERS, "order", "columns", "out", "for_review"),
    "by": ("order", "columns", "for_review"),
}


class Query:
    def __init__(self, run: StoredRun, options: ResultsOptions, open_source: OpenSource, old: StoredRun | None) -> None:
        """`old` is the run that `changed_from` names."""
        _check_combination(options)
        self.run = run
        self.options = options
        self.index = run.index_of(options.question)
        self.question = run.questions[run.names[self.index]]
        self.warnings: list[str] = []
        self.thresholds = {} if options.threshold is None else {self.index: options.threshold}
        self._open_source = open_source
        self._check_fits_question()
        self.comparison = Comparison(run, self.index, old, options.threshold) if old else None
        self.meeting_where = self._meeting_where()

    @cached_property
    def table(self) -> ColumnTable:
        # An estimate's items must not depend on which of them happen to have labels.
        run = self.run.without_labels() if self.options.estimate else self.run
        return run_table(run, self._open_source, self.thresholds, with_unjudged=self.is_of_unjudged)

    @property
    def is_of_unjudged(self) -> bool:
        return self.options.filter in UNJUDGED

    @cached_property
    def selection(self) -> Selection:
        return replace(self._with_repeats, among=self.repeats.firsts) if self.repeats else self._with_repeats

    @cached_property
    def repeats(self) -> Repeats | None:
        """For the filter `distinct`. They are counted among the items that the rest of the query means."""
        return (
            Repeats.among(self.run, self._items_of(self._with_repeats)) if self.options.filter == "distinct" else None
        )

    @cached_property
    def _with_repeats(self) -> Selection:
        options, among = self.options, self.meeting_where
        if self.comparison:
            among = self.comparison.changed if among is None else among & self.comparison.changed
        return self.run.select(
            self.index,
            only=None if self.is_of_unjudged or options.filter == "distinct" else options.filter,
            decision=None if options.answer is None else self.question.read_label(options.answer, "answer"),
            least=options.min,
            most=options.max,
            threshold=options.threshold,
            order=options.order or self._usual_order(),
            among=among,
            seed=self.run.audit_seed,
        )

    @property
    def is_audit(self) -> bool:
        """Whether it draws a random sample of the whole run. A sample of some items says nothing of the others."""
        selection = self.selection
        is_of_all = not selection.has_terms(but="unreviewed") and selection.among is None and not self.is_of_unjudged
        return selection.order == "audit" and is_of_all

    def positions(self, limit: int | None) -> list[int]:
        run, offset = self.run, self.options.offset
        if self.is_of_unjudged:
            return self._unjudged[offset:][:limit]
        if self.is_audit:
            every_question = self.options.for_review and not self.options.question
            return draw(run, range(len(run.names)) if every_question else [self.index], limit, offset)
        if self.options.order == "audit":
            self.warnings.append(
                "This is a random sample of only some items, so its labels do not count as the run's audit. "
                "To audit just these, map them with where; cached answers are free."
            )
        return run.store.items.positions(self.selection, -1 if limit is None else limit, offset)

    def count(self) -> int:
        run, selection = self.run, self.selection
        if self.is_of_unjudged:
            return len(self._unjudged)
        if self.is_audit:
            return run.judged_count() - sum(answer.outcome is not None for answer in run.labelled(self.index))
        is_by_answer_alone = selection == run.select(
            self.index, decision=selection.decision, order=selection.order, seed=selection.seed
        )
        if selection.decision is not None and is_by_answer_alone and run.status in ("complete", "partial"):
            return run.tally_with_labels(self.index).decisions[selection.decision]
        if selection.has_terms():
            return run.store.items.count(selection)
        return run.judged_count() if selection.among is None else len(self.items())

    def items(self) -> Subset:
        """All the judged items that it means."""
        return self._items_of(self.selection)

    def _items_of(self, selection: Selection) -> Subset:
        run = self.run
        if selection.has_terms():
            return Subset.of(run.store.items.positions(selection.in_input_order()), run.size)
        judged = run.judged(self.index)
        return judged if selection.among is None else judged & selection.among

    @cached_property
    def _unjudged(self) -> list[int]:
        positions = self.run.store.items.positions_with_status(self.run.call.seq, self.options.filter or "")
        return positions if self.meeting_where is None else list(filter(self.meeting_where.__contains__, positions))

    def _meeting_where(self) -> Subset | None:
        if not self.options.where:
            return None
        found = matches(parse_conditions(self.options.where), self.table)
        self.warnings += found.warnings
        return found.items

    def _usual_order(self) -> str:
        options = self.options
        if options.filter in ("uncertain", "review") and (options.for_review or options.limit or not options.out):
            return "uncertain"
        if options.for_review:
            return "audit"
        is_whole_export = options.out and not options.limit
        return "input" if is_whole_export or isinstance(self.question, Choice) else "top"

    def _check_fits_question(self) -> None:
        options, name = self.options, self.run.names[self.index]
        if options.threshold is not None and not isinstance(self.question, Noul):
            raise invalid(f"threshold applies to a noul, and {name} is a {self.question.type}. Use min and max.")
        if options.filter in GATES and not self.run.details.thresholds[self.index]:
            raise invalid(
                f"{name} had no tuned thresholds in this run, so nothing is {options.filter}. Use min and max, or "
                "filter uncertain."
            )


def _check_combination(options: ResultsOptions) -> None:
    def given(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if getattr(options, name) not in (declared(ResultsOptions)[name].default, [])]

    for kind, useless in _NOT_WITH.items():
        if getattr(options, kind) and (names := given(useless)):
            raise invalid(f"{kind} does not go with {listed(names)}. Use where to choose items, or make two calls.")
    if options.filter in UNJUDGED and (names := given(("by", "changed_from", "for_review"))):
        raise invalid(f"{options.filter} items have no answers, so {listed(names)} does not apply. Drop the filter.")
    if options.filter == "wrong":
        raise invalid("The filter wrong is for an eval_id. For a map run, use corrected.")
    if options.for_review and not options.out:
        raise invalid("for_review needs out: the .xlsx or .csv file to write.")
