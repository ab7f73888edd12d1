"""Runs the rules that need nothing but the question."""

from functools import lru_cache

from jev_plugin.model.checks import MAX_QUESTIONS
from jev_plugin.model.lint.criteria_rules import CRITERIA_RULES
from jev_plugin.model.lint.instruction_rules import INSTRUCTION_RULES
from jev_plugin.model.lint.lines import warning_lines
from jev_plugin.model.lint.prose import sentences_of
from jev_plugin.model.questions import Question, Questions


def wording_warnings(questions: Questions) -> list[str]:
    """One line for each trouble: the question's name, what is wrong, and a better form."""
    return warning_lines(((name, _troubles(question)) for name, question in questions.items()), "wording")


@lru_cache(maxsize=2 * MAX_QUESTIONS)
def _troubles(question: Question) -> tuple[str, ...]:
    sentences = sentences_of(question)
    found = [rule(question, sentences) for rule in INSTRUCTION_RULES] if sentences else []
    found += [rule(question) for rule in CRITERIA_RULES]
    return tuple(trouble for trouble in found if trouble)
