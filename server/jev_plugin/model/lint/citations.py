"""Checks the names that questions cite in backticks against what is sent. Such a name is often code, not a field."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from jev_plugin.errors import JevError, invalid, shortened
from jev_plugin.model.checks import MAX_QUESTIONS
from jev_plugin.model.fields import folded
from jev_plugin.model.lint.lines import warning_lines
from jev_plugin.model.lint.prose import asked_text, without_fences
from jev_plugin.model.questions import Question, Questions

_BACKTICKED = re.compile(r"`([^`\n]*)`")
_PATH = re.compile(r"\w[\w .-]{0,80}")
_INDEX = re.compile(r"\[\d*\]")
_CONTEXT = re.compile(r"context(?:\.[a-z_][a-z0-9_]*)*")  # `context.Background` is Go
_WORD = re.compile(r"\w+")
_SEPARATOR = re.compile(r"[ _-]")
_SHORTEST_NEAR_MISS = 5  # shorter words are too often one letter from another word
_LONGEST_NEAR_MISS = 40


def citation_warnings(questions: Questions, state: Any, unsent: Sequence[str] = ()) -> list[str]:
    """Raises if `context` is cited and there is none.

    `state` is what is sent, or for a map its skeleton, in which None stands for a value that is not known.
    `unsent` has the columns that `fields` holds back.
    """
    sent = _Sent(state, unsent)
    troubles = []
    for name, question in questions.items():
        cited = _cited_by(question)
        absent = [path for path in cited if not sent.has(path)]
        if any(map(_CONTEXT.fullmatch, absent)) and not sent.mentions("context"):
            raise _no_context(name, sent)
        troubles.append((name, [trouble for path in absent if (trouble := _trouble(path, cited, sent))]))
    return warning_lines(troubles, "cited fields")


class _Sent:
    """The state, with indexes that are built only if a cited name is not plainly in it."""

    def __init__(self, state: Any, unsent: Sequence[str]) -> None:
        self.state = state
        self.fields: dict[str, Any] = state if isinstance(state, dict) else {}
        self.unsent = {folded(column) for column in unsent}

    def has(self, path: str) -> bool:
        return path in self.fields or folded(path) in self._values or f"item.{folded(path)}" in self._values

    def mentions(self, word: str) -> bool:
        """Whether a name or a text anywhere in the state holds the word."""
        return folded(word) in self._words

    def quotes(self, path: str) -> bool:
        """Whether the state holds every word of `path`, which may then be code that the question is about."""
        return all(map(self.mentions, _WORD.findall(path)))

    def parent_of(self, path: str) -> tuple[str, Any]:
        """The longest start of `path` that exists, and its value."""
        parent = path
        while parent := parent.rpartition(".")[0]:
            if folded(parent) in self._values:
                return parent, self._values[folded(parent)]
        return "", None

    def field_like(self, name: str) -> str | None:
        """The field that differs by separators, by one letter more or less, or by two letters swapped."""
        letters = _letters(name)
        if not _SHORTEST_NEAR_MISS <= len(letters) <= _LONGEST_NEAR_MISS:
            return None
        spellings = (letters, *_one_short(letters), *_swapped(letters))
        found = next(filter(None, map(self._by_letters.get, spellings)), None)
        return found or self._by_letters_but_one.get(letters)

    @cached_property
    def _values(self) -> dict[str, Any]:
        return dict(_paths_in(self.fields))

    @cached_property
    def _words(self) -> set[str]:
        return set(_WORD.findall(folded(" ".join(_names_and_texts(self.state)))))

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        item = self.fields.get("item")
        columns = {_letters(name): f"item.{name}" for name in item} if isinstance(item, dict) else {}
        fields = columns | {_letters(name): name for name in self.fields}
        return {letters: field for letters, field in fields.items() if len(letters) <= _LONGEST_NEAR_MISS}

    @cached_property
    def _by_letters_but_one(self) -> dict[str, str]:
        return {short: field for letters, field in self._by_letters.items() for short in _one_short(letters)}


def _trouble(path: str, cited: Sequence[str], sent: _Sent) -> str | None:
    if trouble := _held_back(path, sent):
        return trouble
    trouble = _missing_member(path, sent) or _missing_item(path, sent) or _near_miss(path, cited, sent)
    return trouble if trouble and not sent.quotes(path) else None  # in this order, since quotes reads the whole state


def _held_back(path: str, sent: _Sent) -> str | None:
    column = path.removeprefix("item.")
    if path != "item" and folded(column) in sent.unsent:
        return f'`{_short(path)}` is a column that is not sent. Add "{_short(column)}" to fields.'
    return None


def _missing_member(path: str, sent: _Sent) -> str | None:
    parent, value = sent.parent_of(path)
    if not (isinstance(value, dict) and value):
        return None
    if folded(parent) != "item" and parent not in sent.fields and "." not in parent:
        return None  # `Config.load` is code, even beside a field named config
    return f"`{_short(path)}` is not in `{shortened(parent, 20)}`. Cite one of its fields: {_names(value)}."


def _missing_item(path: str, sent: _Sent) -> str | None:
    if path.partition(".")[0] == "item" and sent.fields and not sent.has("item"):
        return f"`{_short(path)}` is not in the state. Cite one of its fields: {_names(sent.fields)}."
    return None


def _near_miss(path: str, cited: Sequence[str], sent: _Sent) -> str | None:
    field = sent.field_like(path)
    # Whoever also cites the real field knows its name, and means something else by this one.
    if field is None or field in cited or field.removeprefix("item.") in cited:
        return None
    return f"`{_short(path)}` is not a field. Did you mean `{_short(field)}`?"


def _no_context(name: str, sent: _Sent) -> JevError:
    column = ' To send the column of that name, add "context" to fields.' if "context" in sent.unsent else ""
    return invalid(
        f"questions.{shortened(name, 60)} cites `context`, but there is none. Give context or context_source (in an "
        f"ask, a context field in state), or drop the backticks if it is only a word.{column}"
    )


@lru_cache(maxsize=2 * MAX_QUESTIONS)
def _cited_by(question: Question) -> tuple[str, ...]:
    criteria = question.criteria.values() if isinstance(question.criteria, dict) else question.criteria or ()
    texts = [asked_text(question), *(text for text in criteria if isinstance(text, str))]
    spans = (span for text in texts for span in _BACKTICKED.findall(without_fences(text)))
    paths = dict.fromkeys(_INDEX.sub("", span) for span in spans)
    # Instructions that are an object carry fields of their own.
    own = question.instructions if isinstance(question.instructions, dict) else {}
    return tuple(path for path in paths if _PATH.fullmatch(path) and path.partition(".")[0] not in own)


def _paths_in(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        path = prefix + folded(name)
        yield path, value
        if isinstance(value, dict):
            yield from _paths_in(value, f"{path}.")


def _names_and_texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _names_and_texts(inner)
    elif isinstance(value, str):
        yield value


def _letters(name: str) -> str:
    return _SEPARATOR.sub("", folded(name))


def _one_short(word: str) -> list[str]:
    return [word[:n] + word[n + 1 :] for n in range(len(word))]


def _swapped(word: str) -> list[str]:
    return [word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(len(word) - 1)]


def _short(path: str) -> str:
    return shortened(path, 40)


def _names(fields: dict[str, Any]) -> str:
    return shortened(", ".join(islice(fields, 30)), 60)
