"""The `jev_` columns of a run's answers, and of the runs that its items came from."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from jev_plugin.model.columns import Block, Column
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.questions import Choice, Noul, Questions
from jev_plugin.model.thresholds import GATES
from jev_plugin.results.item_results import ItemResult, ItemResults
from jev_plugin.results.stored_run import NOT_JUDGED, StoredRun

_BATCH = 1_000


def _decision(judgment: Judgment) -> Any:
    return judgment.question.name_of(judgment.outcome) if isinstance(judgment.question, Noul) else judgment.decision


def _runner_up(judgment: Judgment) -> Any:
    position = judgment.runner_up
    return None if position is None else judgment.question.outcomes[position]


def _runner_up_probability(judgment: Judgment) -> Any:
    position = judgment.runner_up
    return None if position is None else judgment.answer.probabilities[position]


_CELL_OF_SUFFIX: dict[str, Callable[[Judgment], Any]] = {
    "": _decision,
    "_p": lambda judgment: judgment.value,
    "_gate": lambda judgment: judgment.shown_gate,
    "_runner_up": _runner_up,
    "_runner_up_p": _runner_up_probability,
}
SUFFIXES = tuple(_CELL_OF_SUFFIX)


class _AnswerColumn(NamedTuple):
    name: str
    question: int
    suffix: str


class AnswerColumns:
    def __init__(self, run: StoredRun, taken_ids: Collection[str] = ()) -> None:
        """A question whose id a later run has taken is renamed, so that both keep their columns."""
        self.run = run
        self.ids = [_free_id(name, taken_ids) for name in run.names]
        self._columns = [
            _AnswerColumn(f"jev_{name}{suffix}", index, suffix)
            for index, name in enumerate(self.ids)
            for suffix in _suffixes_of(run, index)
        ]
        # The runner-ups come last, where they move no other column.
        self._columns.sort(key=lambda column: column.suffix.startswith("_runner_up"))
        self.names = [column.name for column in self._columns]
        self.decisions: Questions = dict(zip((f"jev_{name}" for name in self.ids), run.questions.values(), strict=True))
        self._makers = [(column.question, _CELL_OF_SUFFIX[column.suffix]) for column in self._columns]

    def cells(self, result: ItemResult) -> tuple[Any, ...]:
        if result.error:
            return (None,) * len(self.names)
        return tuple(cell_of(result.judgments[question]) for question, cell_of in self._makers)

    def loaders(self) -> dict[str, Callable[[], Column]]:
        return {column.name: partial(self._load, column) for column in self._columns}

    def _load(self, column: _AnswerColumn) -> Column:
        """It holds what `cells` gives. The common columns are read without decoding each item's answers."""
        run, index, cell_of = self.run, column.question, _CELL_OF_SUFFIX[column.suffix]
        if column.suffix == "":
            return decision_column(run, index)
        if column.suffix not in ("_p", "_gate"):
            return Column.of([cell_of(each.judgments[index]) if each.judgments else None for each in results_of(run)])
        if column.suffix == "_p":
            cells = run.facts(index, "value as text", absent="")
        else:
            cells = [code if code is None else GATES[code] for code in run.facts(index, "gate")]
        for answer in run.labelled(index):
            cells[answer.position] = str(cell_of(run.judgments_at(answer.position)[index]))
        return Column.of(cells)


def earlier_columns(run: StoredRun) -> list[AnswerColumns]:
    """Those of the run's parent, of that run's parent, and so on. The oldest comes first."""
    found: list[AnswerColumns] = []
    taken_ids, parent = set(run.names), run.parent()
    while parent:
        found.insert(0, AnswerColumns(parent, taken_ids))
        taken_ids.update(found[0].ids)
        parent = parent.parent()
    return found


def decision_column(run: StoredRun, index: int, threshold: float | None = None) -> Column:
    question = run.questions[run.names[index]]
    names = [question.name_of(position).strip() for position in range(len(question.outcomes))]
    return Column([Block(names + [""] * (NOT_JUDGED + 1 - len(names)), run.decisions(index, threshold))], [0])


def results_of(run: StoredRun) -> Iterator[ItemResult]:
    results, starts = ItemResults(run), range(0, run.size, _BATCH)
    return chain.from_iterable(results.at(range(start, min(start + _BATCH, run.size))) for start in starts)


def _suffixes_of(run: StoredRun, index: int) -> list[str]:
    suffixes = ["", "_p"]
    if run.details.thresholds[index]:
        suffixes.append("_gate")
    if isinstance(run.questions[run.names[index]], Choice):
        suffixes += ["_runner_up", "_runner_up_p"]
    return suffixes


def _free_id(name: str, taken: Collection[str]) -> str:
    return _free_id(f"{name}_earlier", taken) if name in taken else name
