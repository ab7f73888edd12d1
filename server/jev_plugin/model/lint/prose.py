"""The words that a question's author wrote, apart from the code and quotations among them."""

import re
from typing import Any

from jev_plugin.model.questions import Question

# These stand for a span in backticks or quotes. No lower-case prose can be mistaken for them.
THING = "THING"
DATE = "DATE"

_MOST_CHARACTERS = 1_500  # longer instructions are mostly material, and not the question
_FENCE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SPAN = re.compile(r"""``.+?``|`[^`]*`?|"[^"]*"?|“[^”]*”?|(?<!\w)['‘].{1,200}?['’](?!\w)""")
_DATE_FIELD = re.compile(r"`(?:[\w.]*[._])?(?:date|deadline|timestamp|(?<=ed_)at)`")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|\n")


def asked_text(question: Question) -> str:
    """Of an object, only `question` is surely the author's own words. The rest may be material to judge."""
    return _text_of(question.instructions)


def without_fences(text: str) -> str:
    return _FENCE.sub("\n", text)


def sentences_of(question: Question) -> list[str]:
    """In lower case, with single spaces."""
    text = without_fences(asked_text(question)[:_MOST_CHARACTERS]).lower()
    text = _SPAN.sub(_placeholder, text).replace("’", "'")
    return [" ".join(words) for sentence in _SENTENCE_END.split(text) if (words := sentence.split())]


def _placeholder(span: re.Match[str]) -> str:
    return DATE if _DATE_FIELD.fullmatch(span[0]) else THING


def _text_of(instructions: Any) -> str:
    if isinstance(instructions, dict):
        return _text_of(instructions.get("question"))
    if isinstance(instructions, list):
        return "\n".join(part for part in instructions if isinstance(part, str))
    return instructions if isinstance(instructions, str) else ""
