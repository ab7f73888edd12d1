"""What an answer comes to, once thresholds and labels have had their say. Every interface gets it from `decide`."""

from typing import Literal

import msgspec

from jev_plugin.jsontext import Json
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Choice, Noul, Outcome, Question
from jev_plugin.model.thresholds import Gate, Threshold

ReviewState = Literal["reviewed", "corrected", "marked wrong"]


class Truth(msgspec.Struct, frozen=True, gc=False):
    """What a reviewer knows: the right outcome, or else only one that is wrong. Both are positions."""

    outcome: int | None = None
    ruled_out: int | None = None


class Judgment(msgspec.Struct, frozen=True, gc=False):
    """Jev's answer to one question about one text, and the decision that follows from it."""

    question: Question
    answer: Answer
    outcome: int  # the decision's position in `question.outcomes`
    unreviewed_outcome: int  # what it would be without a label
    gate: Gate | None = None
    review: ReviewState | None = None

    @property
    def decision(self) -> Outcome:
        """True or False, the option's name, or the level."""
        return self.question.outcomes[self.outcome]

    @property
    def value(self) -> float:
        """The probability of yes, the probability of the decided option, or the unrounded score."""
        if isinstance(self.question, Choice):
            return self.answer.probabilities[self.outcome]
        return self.answer.value

    @property
    def certainty(self) -> float:
        return self.answer.certainty

    @property
    def probabilities(self) -> dict[Outcome, float]:
        pairs = zip(self.question.outcomes, self.answer.distribution, strict=True)
        return {outcome: round(probability, 6) for outcome, probability in pairs}

    @property
    def runner_up(self) -> int | None:
        """The position of the likeliest other option, if Jev gave any a chance. After a correction it is Jev's own."""
        others = list(self.answer.probabilities)
        others[self.outcome] = 0
        return others.index(max(others)) if any(others) else None

    @property
    def shown_gate(self) -> str | None:
        """In an export, a label takes the place of the gate."""
        return "reviewed" if self.gate and self.review in ("reviewed", "corrected") else self.gate

    def to_json(self) -> Json:
        """The API's shape of the answer. A correction takes its place, and holds it under `corrected_from`."""
        question = self.question
        shape = question.answer_json(self.answer)
        if self.review == "corrected":
            label = self.decision if isinstance(question, Choice) else self.outcome
            shape = {"type": question.type, question.type: label, "corrected_from": shape}
        if self.gate:
            shape["gate"] = self.shown_gate
            if isinstance(question, Noul):
                shape["decision"] = self.decision  # a threshold can turn it, so the number alone does not tell
        return shape

    def __repr__(self) -> str:
        facts = {"decision": self.decision, "value": self.value, "gate": self.gate, "review": self.review}
        return f"Judgment({', '.join(f'{name}={fact!r}' for name, fact in facts.items() if fact is not None)})"


def decide(
    question: Question, answer: Answer, threshold: Threshold | None = None, truth: Truth | None = None
) -> Judgment:
    """Thresholds can turn a noul, but never pick another option. A label overrules both."""
    gate = threshold.gate(answer) if threshold else None
    decided = answer.pick
    if answer.is_noul and gate in ("accepted", "rejected"):
        decided = int(gate == "accepted")

    if truth and truth.outcome is not None:
        review: ReviewState = "reviewed" if truth.outcome == decided else "corrected"
        return Judgment(question, answer, truth.outcome, decided, gate, review)
    if truth and truth.ruled_out == decided:
        return Judgment(question, answer, decided, decided, gate, "marked wrong")
    return Judgment(question, answer, decided, decided, gate)
