"""The three types of question. Each knows its outcomes, how a person names one, and the API's shape of its answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from jev_plugin.errors import invalid, unknown
from jev_plugin.jsontext import Json, as_text, digest, encode
from jev_plugin.model.answers import Answer

Outcome = bool | str | int  # yes or no, an option's name, or a level

_YES = {"true", "yes", "y", "t", "1", "1.0"}
_NO = {"false", "no", "n", "f", "0", "0.0"}


@dataclass(frozen=True, eq=False)
class Question(ABC):
    type: ClassVar[str]

    instructions: Any = None
    criteria: Any = None

    def __eq__(self, other: object) -> bool:
        """The order of the options is part of a question."""
        return isinstance(other, Question) and self.wire == other.wire

    def __hash__(self) -> int:
        return hash(self.wire)

    @property
    @abstractmethod
    def outcomes(self) -> tuple[Outcome, ...]:
        """What can be decided. Answers and labels refer to these by position."""

    @abstractmethod
    def read_label(self, label: Any, where: str) -> int:
        """The position of the outcome that a person meant by `label`."""

    @abstractmethod
    def answer_json(self, answer: Answer) -> Json:
        """The answer in the API's own shape."""

    @abstractmethod
    def without_text(self) -> Question:
        """The same shape with none of the words, for a history that keeps no text."""

    def name_of(self, position: int) -> str:
        return str(self.outcomes[position])

    def same_outcome(self, position: int, other: Question, where: str) -> int:
        """Its position in another wording. Options go by name. Levels go by number, unless their number changed."""
        if other.type != self.type:
            raise invalid(f"{where} was given for a {self.type}, and the question is now a {other.type}.")
        is_rescaled = self.type == "score" and len(self.outcomes) != len(other.outcomes)
        return other.read_label(self.criteria[position] if is_rescaled else self.outcomes[position], where)

    def measured(self, answer: Answer) -> float | str:
        """The one value that stands for an answer."""
        return answer.value

    def to_json(self) -> Json:
        fields = {"type": self.type, "instructions": self.instructions, "criteria": self.criteria}
        return {name: value for name, value in fields.items() if value is not None}

    @cached_property
    def wire(self) -> str:
        return encode(self.to_json())

    @cached_property
    def wording(self) -> str:
        """A short fingerprint that changes whenever the wording does."""
        return digest(self.wire).hex()[:12]


class Noul(Question):
    """A yes-or-no question. `criteria` may describe the two sides, as `{"true": …, "false": …}`."""

    type = "noul"

    @property
    def outcomes(self) -> tuple[bool, bool]:
        return (False, True)

    def name_of(self, position: int) -> str:
        return "yes" if position else "no"

    def read_label(self, label: Any, where: str) -> int:
        text = as_text(label).strip()
        if text.lower() not in _YES | _NO:
            raise invalid(f"{where} is {text[:60]!r}, but the question is a noul. Use true or false.")
        return int(text.lower() in _YES)

    def answer_json(self, answer: Answer) -> Json:
        return {"type": "noul", "noul": answer.value}

    def without_text(self) -> Noul:
        return Noul()


class Choice(Question):
    """A question with one right option. `criteria` maps each option's name to its description, or to None."""

    type = "choice"

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        return tuple(self.criteria)

    def measured(self, answer: Answer) -> str:
        return self.outcomes[answer.pick]

    def read_label(self, label: Any, where: str) -> int:
        if isinstance(label, str) and label in self.criteria:
            return self.outcomes.index(label)
        text = as_text(label).strip()
        position = _position_in_any_case(text, self.outcomes)
        if position is None:
            raise unknown(f"option in {where}", text, self.outcomes)
        return position

    def answer_json(self, answer: Answer) -> Json:
        return {
            "type": "choice",
            "choice": self.outcomes[answer.pick],
            "confidence": answer.certainty,
            "probabilities": dict(zip(self.outcomes, answer.probabilities, strict=True)),
        }

    def without_text(self) -> Choice:
        return Choice(None, {f"option {n}": None for n in range(1, len(self.criteria) + 1)})


class Score(Question):
    """A question whose answer is a level from 0. `criteria` describes each level, lowest first."""

    type = "score"

    @cached_property
    def outcomes(self) -> tuple[int, ...]:
        return tuple(range(len(self.criteria)))

    def read_label(self, label: Any, where: str) -> int:
        text = as_text(label).strip()
        descriptions = [as_text(level) for level in self.criteria]
        # Where the levels are themselves called "1" to "5", a label that is text means a name and not a position.
        has_numbers_for_names = any(description.strip().isdigit() for description in descriptions)
        is_a_name = isinstance(label, str) and has_numbers_for_names
        if not is_a_name and text.removesuffix(".0") in map(str, self.outcomes):
            return int(text.removesuffix(".0"))
        position = _position_in_any_case(text, descriptions)
        if position is None:
            top = len(descriptions) - 1
            raise invalid(f"{where} is {text[:60]!r}. Use a level from 0 to {top}, or a level's exact text.")
        return position

    def answer_json(self, answer: Answer) -> Json:
        levels = [str(level) for level in self.outcomes]
        return {
            "type": "score",
            "score": answer.value,
            "legend": dict(zip(levels, self.criteria, strict=True)),
            "confidence": answer.certainty,
            "probabilities": dict(zip(levels, answer.probabilities, strict=True)),
        }

    def without_text(self) -> Score:
        return Score(None, [f"level {level}" for level in self.outcomes])


Questions = dict[str, Question]
QUESTION_TYPES: dict[str, type[Question]] = {"noul": Noul, "choice": Choice, "score": Score}


def questions_to_json(questions: Questions) -> Json:
    return {name: question.to_json() for name, question in questions.items()}


def questions_from_json(stored: Json) -> Questions:
    """Questions that were checked before they were stored."""
    return {
        name: QUESTION_TYPES[fields["type"]](fields.get("instructions"), fields.get("criteria"))
        for name, fields in stored.items()
    }


def answers_to_json(questions: Questions, answers: Sequence[Answer]) -> Json:
    pairs = zip(questions.items(), answers, strict=True)
    return {name: question.answer_json(answer) for (name, question), answer in pairs}


def _position_in_any_case(text: str, names: Sequence[str]) -> int | None:
    matches = [position for position, name in enumerate(names) if name.strip().casefold() == text.casefold()]
    return matches[0] if len(matches) == 1 else None
