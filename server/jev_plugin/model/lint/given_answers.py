"""Finds a sent column that already holds a question's answers, which would make Jev look better than it is."""

from collections.abc import Sequence
from typing import Any

from jev_plugin.errors import shortened
from jev_plugin.model.fields import folded
from jev_plugin.model.lint.lines import warning_lines
from jev_plugin.model.questions import Choice, Questions

_FEWEST_ROWS = 10


def given_answer_warnings(questions: Questions, items: Sequence[Any]) -> list[str]:
    """`items` is a sample of what is sent."""
    rows = [item for item in items if isinstance(item, dict) and len(item) > 1]
    if len(rows) < _FEWEST_ROWS:
        return []
    values_of = {column: {folded(str(row.get(column))) for row in rows} for column in rows[0]}
    choices = {name: question for name, question in questions.items() if isinstance(question, Choice)}
    return warning_lines(((name, _troubles(choice, values_of)) for name, choice in choices.items()), "columns")


def _troubles(choice: Choice, values_of: dict[str, set[str]]) -> list[str]:
    options = set(map(folded, choice.outcomes))
    return [
        f'The column "{shortened(column, 40)}" holds the options, so Jev can copy it. Name the others in fields.'
        for column, values in values_of.items()
        if len(values) > 1 and values <= options
    ]
