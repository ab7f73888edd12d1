"""Answers, held by position so that no option name has to be stored, and the labels that correct them."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from jev_plugin.errors import invalid, unknown
from jev_plugin.jsontext import Json, as_text
from jev_plugin.model.questions import Question, Questions

UNCERTAIN_BELOW = 0.6
MATCH_FROM = 0.7

_YES = {"true", "yes", "y", "t", "1", "1.0"}
_NO = {"false", "no", "n", "f", "0", "0.0"}


class Answer(NamedTuple):
    pick: int  # the decision, as a position in `Question.outcomes`
    value: float  # the noul, the chosen option's probability, or the unrounded score
    certainty: float
    probabilities: Sequence[float]  # empty for a noul

    @classmethod
    def of_noul(cls, probability: float) -> "Answer":
        return cls(int(probability >= 0.5), probability, round(abs(2 * probability - 1), 3), ())

    @classmethod
    def of_score(cls, score: float, confidence: float, probabilities: Sequence[float]) -> "Answer":
        # Not round(), which sends 0.5 and 2.5 down.
        return cls(min(math.floor(score + 0.5), len(probabilities) - 1), score, confidence, probabilities)

    @property
    def distribution(self) -> Sequence[float]:
        return self.probabilities or (1 - self.value, self.value)


def decode_answers(text: str) -> list[Answer]:
    return [Answer(*fields) for fields in json.loads(text)]


def answer_to_json(question: Question, answer: Answer) -> Json:
    """The answer in the API's own shape."""
    if question.type == "noul":
        return {"type": "noul", "noul": answer.value}
    names = [str(outcome) for outcome in question.outcomes]
    spread = {
        "confidence": answer.certainty,
        "probabilities": dict(zip(names, answer.probabilities, strict=True)),
    }
    if question.type == "choice":
        return {"type": "choice", "choice": names[answer.pick], **spread}
    legend = dict(zip(names, question.criteria, strict=True))
    return {"type": "score", "score": answer.value, "legend": legend, **spread}


def answers_to_json(questions: Questions, answers: Sequence[Answer]) -> Json:
    return {
        name: answer_to_json(question, answer)
        for (name, question), answer in zip(questions.items(), answers, strict=True)
    }


def measured(question: Question, answer: Answer) -> float | str:
    """The one value that stands for an answer: the option's name, or the number."""
    return str(question.outcomes[answer.pick]) if question.type == "choice" else answer.value


def outcome_name(question: Question, position: int) -> str:
    return ("no", "yes")[position] if question.type == "noul" else str(question.outcomes[position])


def read_label(question: Question, label: Any, where: str) -> int:
    """The position of the outcome that a person meant by `label`."""
    text = as_text(label).strip()
    if question.type == "noul":
        if text.lower() not in _YES | _NO:
            raise invalid(f"{where} is {text[:60]!r}, but the question is a noul. Use true or false.")
        return int(text.lower() in _YES)
    if question.type == "choice" and isinstance(label, str) and label in question.criteria:
        return question.outcomes.index(label)
    names = [as_text(name) for name in question.criteria]
    # Where the levels are themselves called "1" to "5", a label that is text means a name and not a position.
    is_by_name = isinstance(label, bool) or (isinstance(label, str) and any(name.strip().isdigit() for name in names))
    if question.type == "score" and not is_by_name and text.removesuffix(".0") in map(str, question.outcomes):
        return int(text.removesuffix(".0"))
    matches = [position for position, name in enumerate(names) if name.strip().casefold() == text.casefold()]
    if len(matches) == 1:
        return matches[0]
    if question.type == "choice":
        raise unknown(f"option in {where}", text, names)
    raise invalid(f"{where} is {text[:60]!r}. Use a level from 0 to {len(names) - 1}, or a level's exact text.")


def read_labels(questions: Questions, expected: Json, where: str = "expected") -> dict[str, int]:
    for name in expected:
        if name not in questions:
            raise unknown(f"question in {where}", name, questions)
    return {name: read_label(questions[name], label, f"{where}.{name}") for name, label in expected.items()}
