"""Rules about a question's options and levels."""

import re

from jev_plugin.errors import shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.questions import Choice, Question, Score

_BARE_NUMBER = re.compile(r"(?:level |score )?-?\d+(?:\.\d+)?(?:/\d+)?", re.IGNORECASE)
_NUMBERED_OPTION = re.compile(r"(?:option|choice|opt)[ _-]?(?:\d+|[a-z])", re.IGNORECASE)
_LETTERS = list("abcdefghij")
# The letters mean something when they are grades, or name things in the state: "response B", `answer_b`.
_LETTER_IN_USE = re.compile(r"(?<![a-z0-9])b(?![a-z0-9])|\bgrade", re.IGNORECASE)


def bare_number_levels(question: Question) -> str | None:
    if isinstance(question, Score) and all(_BARE_NUMBER.fullmatch(as_text(one).strip()) for one in question.criteria):
        return (
            'The levels are bare numbers. Describe each as a situation: ["No steps are given", "Every step is given"].'
        )
    return None


def meaningless_option_names(question: Question) -> str | None:
    if not isinstance(question, Choice):
        return None
    names = question.outcomes
    are_letters = [name.lower() for name in names] == _LETTERS[: len(names)]
    if not (are_letters or all(map(_NUMBERED_OPTION.fullmatch, names))):
        return None
    words = as_text([question.instructions, *question.criteria.values()])
    if _LETTER_IN_USE.search(words) or (not are_letters and names[1].lower() in words.lower()):
        return None
    return f'Options named {_pair(*names[:2])} say nothing. Name each by its meaning, such as "billing".'


def described_alike(question: Question) -> str | None:
    """Only the same words count. Descriptions that differ in one word are often a well-made pair."""
    criteria = question.criteria or {}
    named: dict[str, str] = {}
    for name, description in criteria.items() if isinstance(criteria, dict) else enumerate(criteria):
        if description is None:
            continue
        words = " ".join(as_text(description).casefold().split()).rstrip(".")
        if words in named:
            kind = {"noul": "Sides", "choice": "Options", "score": "Levels"}[question.type]
            return f"{kind} {_pair(named[words], str(name))} are described alike. Say what sets each apart."
        named[words] = str(name)
    return None


def _pair(one: str, other: str) -> str:
    return f'"{shortened(one, 30)}" and "{shortened(other, 30)}"'


CRITERIA_RULES = (bare_number_levels, meaningless_option_names, described_alike)
