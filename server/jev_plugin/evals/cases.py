"""What a case is, whichever file it came from."""

from dataclasses import dataclass, field
from typing import Any

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json
from jev_plugin.model.answers import Answer
from jev_plugin.model.items import Item
from jev_plugin.model.questions import Questions

_FAULTS_IN_A_MESSAGE = 10


@dataclass(frozen=True)
class Expectation:
    """Either the outcomes that pass, or the range that the unrounded value must lie in."""

    allowed: tuple[int, ...] = ()
    span: tuple[float, float] | None = None
    author: str | None = None

    def is_met_by(self, answer: Answer) -> bool:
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
    is_representative: bool = True  # false for a review that was picked, and not drawn at random


@dataclass
class CaseFile:
    name: str
    cases: list[Case] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)  # line, message
    unlabelled: int = 0
    facts: Json = field(default_factory=dict)

    def add(self, case: Case) -> None:
        if case.expected:
            self.cases.append(case)
        else:
            self.unlabelled += 1

    def report(self) -> Json:
        faults = self.faults or ([] if self.cases else [(1, "There is no labelled case in the file.")])
        return {
            "status": "invalid" if faults else "valid",
            "cases": len(self.cases),
            "unlabelled": self.unlabelled,
            **self.facts,
            "faults": [f"{self.name}:{line}: {message}" for line, message in faults],
        }

    def refusal(self) -> JevError | None:
        faults = self.report()["faults"]
        rest = len(faults) - _FAULTS_IN_A_MESSAGE
        more = f"\n…and {rest} more; `jev eval validate` lists them all." if rest > 0 else ""
        return invalid("Nothing was run.\n" + "\n".join(faults[:_FAULTS_IN_A_MESSAGE]) + more) if faults else None
