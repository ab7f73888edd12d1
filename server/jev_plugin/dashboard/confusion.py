"""An evaluation's cases, counted by what was expected and what was answered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from jev_plugin.model.formatting import in_words
from jev_plugin.model.questions import Outcome
from jev_plugin.store.cases import StoredCase

_MOST_COLUMNS = 8


def outcome_name(outcome: Outcome | list[Outcome] | None) -> str:
    if isinstance(outcome, list):
        return " or ".join(map(outcome_name, outcome))
    return "" if outcome is None else str(in_words(outcome))


@dataclass(frozen=True)
class Row:
    """The cases with one label, by their answer."""

    right: Counter[str]
    wrong: Counter[str]


@dataclass(frozen=True)
class Confusion:
    rows: dict[str, Row]  # by label
    columns: list[str]

    @classmethod
    def of(cls, cases: Sequence[StoredCase]) -> Confusion:
        rows: dict[str, Row] = {}
        answered = [case for case in cases if case.answer is not None]
        counts = Counter((outcome_name(case.expected), outcome_name(case.answer), case.status) for case in answered)
        for (label, answer, status), count in sorted(counts.items()):
            row = rows.setdefault(label, Row(Counter(), Counter()))
            (row.right if status == "pass" else row.wrong)[answer] += count
        plain_labels = {outcome_name(case.expected) for case in answered if not isinstance(case.expected, list)}
        return cls(rows, sorted(plain_labels.union(answer for _, answer, _ in counts)))

    @property
    def fits_a_grid(self) -> bool:
        return len(self.columns) <= _MOST_COLUMNS

    @property
    def worst_first(self) -> list[tuple[str, Row]]:
        return sorted(self.rows.items(), key=lambda pair: -pair[1].wrong.total())
