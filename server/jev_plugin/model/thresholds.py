"""Tuned thresholds, and what they make of an answer."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from jev_plugin.jsontext import digest, encode
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Question, Questions
from jev_plugin.model_names import canonical_name

Gate = Literal["accepted", "rejected", "review"]
GATES: tuple[Gate, ...] = get_args(Gate)


@dataclass(frozen=True)
class Threshold:
    """Where a question's answers are accepted and rejected. A side that is None never fires."""

    accept: float | None = None
    reject: float | None = None

    # What it was tuned for.
    model: str | None = None
    wording: str | None = None
    layout: str | None = None

    # What `n` labelled texts showed: the precision of `accept` and the recall of `reject`, each at `confidence`.
    precision: float | None = None
    recall: float | None = None
    confidence: float | None = None
    n: int | None = None
    checksum: str | None = None  # of all the fields above, so that an edit by hand ends the guarantee

    @classmethod
    def cut_at(cls, probability: float) -> Threshold:
        """Decides a noul as yes from here up, and as no below."""
        return cls(accept=probability, reject=1)

    @property
    def is_guaranteed(self) -> bool:
        return self.checksum == self._expected_checksum()

    def with_checksum(self) -> Threshold:
        return replace(self, checksum=self._expected_checksum())

    def _expected_checksum(self) -> str:
        numbers = (self.accept, self.reject, self.precision, self.recall, self.confidence, self.n)
        # The API writes both 1 and 1.0, and a formatter may turn one into the other.
        as_floats = [None if number is None else float(number) for number in numbers]
        return digest(encode([*as_floats, self.model, self.wording, self.layout])).hex()[:8]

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
    """One line for each thing that has changed since thresholds were tuned, and one for those with no guarantee."""
    changed: dict[str, list[str]] = {}
    for name, tuned in thresholds.items():
        if tuned.model and model and canonical_name(tuned.model) != canonical_name(model):
            changed.setdefault(f"for {tuned.model}, but {model} answered", []).append(name)
        if tuned.wording and tuned.wording != wording_of(questions[name], context):
            changed.setdefault("for another wording or context", []).append(name)
        if tuned.layout and layout and tuned.layout != layout:
            changed.setdefault(f"in the {tuned.layout} layout, but this was {layout}", []).append(name)
    warnings = [
        f"Thresholds of {', '.join(names)} were tuned {how}. Tune them again." for how, names in changed.items()
    ]
    if unproven := [name for name, tuned in thresholds.items() if not tuned.is_guaranteed]:
        warnings.append(
            f"Thresholds of {', '.join(unproven)} carry no guarantee (set by hand or by 0.1.0). Tune them to get one."
        )
    return warnings
