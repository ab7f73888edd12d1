"""What a case is, whichever file it came from."""

from dataclasses import dataclass, field
from typing import Any

from jev_plugin.errors import invalid, listed
from jev_plugin.model.answers import Answer
from jev_plugin.model.items import Item
from jev_plugin.model.questions import Question, Questions

_FAULTS_IN_A_MESSAGE = 10
_FAULTS_BESIDE_VALUES = 3


@dataclass(frozen=True)
class Expectation:
    """Either the outcomes that pass, or the range that the unrounded value must lie in."""

    allowed: tuple[int, ...] = ()
    span: tuple[float, float] | None = None
    author: str | None = None
    is_unknown: bool = False  # one of `allowed` is right, but nobody has said which, so no answer passes

    @classmethod
    def anything_but(cls, wrong: int, question: Question, author: str | None) -> Expectation:
        """For an answer that was marked wrong. Leaving its case out would flatter every figure."""
        others = tuple(outcome for outcome in range(len(question.outcomes)) if outcome != wrong)
        return cls(others, author=author, is_unknown=len(others) > 1)

    def is_met_by(self, answer: Answer) -> bool:
        if self.is_unknown:
            return False
        return self.span[0] <= answer.value <= self.span[1] if self.span else answer.pick in self.allowed

    def truth(self, kind: str) -> int | None:
        """The one right outcome, if there is only one."""
        if self.span is None:
            return self.allowed[0] if len(self.allowed) == 1 else None
        low, high = self.span
        if kind == "noul":
            return 1 if low >= 0.5 else 0 if high <= 0.5 else None
        levels = [level for level in range(10) if low <= level <= high]
        return levels[0] if len(levels) == 1 else None

    def distance(self, answer: Answer) -> float:
        low, high = self.span or (min(self.allowed), max(self.allowed))
        return max(0.0, low - answer.value, answer.value - high)


@dataclass(frozen=True)
class Case:
    id: str
    line: int
    item: Item
    questions: Questions
    expected: dict[str, Expectation]
    is_item: bool = False  # asked as a map would ask it, and not as a whole state
    context: Any = None
    ref: str | None = None  # if it is not the line of its file
    is_representative: bool = True  # false for a review that was picked, and not drawn at random


@dataclass
class CaseFile:
    name: str
    cases: list[Case] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)  # line, message
    unlabelled: int = 0
    called_wrong: int = 0  # of those without a label
    label_columns: dict[str, str] = field(default_factory=dict)
    columns_sent: str | None = None
    unsent_columns: list[str] = field(default_factory=list)
    unmatched_labels: dict[str, dict[str, int]] = field(default_factory=dict)  # by question, commonest first
    notes: list[str] = field(default_factory=list)

    def ref_of(self, case: Case) -> str:
        return case.ref or f"{self.name}:{case.line}"

    def add(self, case: Case) -> None:
        if case.expected:
            self.cases.append(case)
        else:
            self.unlabelled += 1

    def fault_lines(self) -> list[str]:
        faults = self.faults or ([] if self.cases else [(1, "There is no labelled case in the file.")])
        return [f"{self.name}:{line}: {message}" for line, message in dict.fromkeys(faults)]

    def check(self) -> None:
        faults = self.fault_lines()
        if not faults:
            return
        shown = _FAULTS_BESIDE_VALUES if self.unmatched_labels else _FAULTS_IN_A_MESSAGE
        lines = ["Nothing was run.", *unmatched_label_lines(self.unmatched_labels), *faults[:shown]]
        if len(faults) > shown:
            lines.append(f"…and {len(faults) - shown} more; `jev eval validate` lists them all.")
        raise invalid("\n".join(lines))


def unmatched_label_lines(unmatched: dict[str, dict[str, int]]) -> list[str]:
    """Wordings that share a label column mostly have the same values, which are then listed once."""
    names_by_values: dict[str, list[str]] = {}
    for name, counts in unmatched.items():
        names_by_values.setdefault(listed(f"{value} ({count:,})" for value, count in counts.items()), []).append(name)
    lines = [f"These labels are no answer of {listed(names)}: {values}." for values, names in names_by_values.items()]
    advice = 'Say what they mean with label_map: {"value": "answer"}. null leaves a value out, and "*" is any other.'
    return [*lines, advice] if lines else []
