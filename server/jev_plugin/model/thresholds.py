"""Tuned thresholds, and what they make of an answer."""

from dataclasses import dataclass
from typing import Literal

from jev_plugin.jsontext import digest, encode
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Question, Questions

Gate = Literal["accepted", "rejected", "review"]


@dataclass(frozen=True)
class Threshold:
    """A side that is None never fires. The last three fields say what it was tuned for."""

    accept: float | None = None
    reject: float | None = None
    model: str | None = None
    wording: str | None = None
    layout: str | None = None

    def gate(self, answer: Answer) -> Gate:
        strength = gated_probability(answer)
        if self.accept is not None and strength >= self.accept:
            return "accepted"
        return "rejected" if self.reject is not None and strength <= self.reject else "review"


Thresholds = dict[str, Threshold]


def gated_probability(answer: Answer) -> float:
    """A noul's probability of yes, or else the probability of the decision."""
    return answer.probabilities[answer.pick] if answer.probabilities else answer.value


def wording_of(question: Question, context: object) -> str:
    """The shared context is part of what was asked, so it counts as wording."""
    return question.wording if context is None else digest(question.wire + encode(context)).hex()[:12]


def drift_warnings(
    thresholds: Thresholds,
    questions: Questions,
    context: object,
    model: str | None,
    layout: str | None = None,
) -> list[str]:
    """One line for each thing that has changed since thresholds were tuned."""
    changed: dict[str, list[str]] = {}
    for name, tuned in thresholds.items():
        if tuned.model and model and tuned.model != model:
            changed.setdefault(f"for {tuned.model}, but {model} answered", []).append(name)
        if tuned.wording and tuned.wording != wording_of(questions[name], context):
            changed.setdefault("for another wording or context", []).append(name)
        if tuned.layout and layout and tuned.layout != layout:
            changed.setdefault(f"in the {tuned.layout} layout, but this was {layout}", []).append(name)
    return [f"Thresholds of {', '.join(names)} were tuned {how}. Tune them again." for how, names in changed.items()]
