"""A question as the form shows it: its options in a steady order, each with its key and its meaning."""

from dataclasses import dataclass
from typing import Any

from jev_plugin.jsontext import as_text
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.questions import Choice, Noul, Question
from jev_plugin.store.labels import Label

WRONG, SKIP = "wrong", "skip"
_MOST_OPTIONS_WITH_KEYS = 9


@dataclass(frozen=True)
class Option:
    value: str
    name: str
    meaning: Any = None
    key: str | None = None
    p: float | None = None  # None where Jev's answer is hidden
    is_jevs: bool = False


@dataclass(frozen=True)
class QuestionForm:
    name: str
    instructions: Any
    options: list[Option]
    label: Label | None

    @classmethod
    def of(cls, name: str, judgment: Judgment, label: Label | None, *, is_audit: bool) -> QuestionForm:
        """In an audit, Jev's answer would sway the label, so it is hidden until there is one."""
        question, is_hidden = judgment.question, is_audit and label is None
        options = [
            Option(
                str(position),
                question.name_of(position),
                _meaning(question, position),
                _key(question, position),
                None if is_hidden else judgment.answer.distribution[position],
                is_jevs=not is_hidden and position == judgment.outcome,
            )
            for position in ((1, 0) if isinstance(question, Noul) else range(len(question.outcomes)))
        ]
        if not is_hidden and len(options) > 2:
            options.append(Option(WRONG, "Wrong", "Jev's answer is wrong, and the right one is unknown", "!"))
        options.append(Option(SKIP, "Skip", "Give this question no label", "-"))
        return cls(name, question.instructions, options, label)

    @property
    def outcome_count(self) -> int:
        return sum(option.value not in (WRONG, SKIP) for option in self.options)

    @property
    def chosen(self) -> str | None:
        if self.label is None:
            return None
        return WRONG if self.label.outcome is None else str(self.label.outcome)


def _meaning(question: Question, position: int) -> Any:
    if isinstance(question, Noul):
        return (question.criteria or {}).get("true" if position else "false")
    return question.criteria[question.outcomes[position]]


def _key(question: Question, position: int) -> str | None:
    """A level's key is its number, or the digit that is its name. A name that starts with a digit is typed instead."""
    if isinstance(question, Noul):
        return str(position)
    if isinstance(question, Choice):
        has_keys = len(question.outcomes) <= _MOST_OPTIONS_WITH_KEYS
        return str(position + 1) if has_keys and not any(name[:1].isdigit() for name in question.outcomes) else None
    names = [as_text(level).strip() for level in question.criteria]
    if any(name[:1].isdigit() for name in names):
        return names[position] if all(len(name) == 1 for name in names) else None
    return str(position)
