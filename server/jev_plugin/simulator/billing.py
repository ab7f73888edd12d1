"""Counts tokens as the API is reported to, by another method than the estimate that it is used to test."""

import json
import re
from functools import lru_cache
from typing import Any

REQUEST_TOKENS = 260
_QUESTION_TOKENS = 8
_OPTION_TOKENS = 7
_LEVEL_TOKENS = 6
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|\d|[!-/:-@\[-`{-~]{1,3}|[\u0080-\u07ff]{1,2}|\S")


def content_tokens(content: Any) -> int:
    if content is None:
        return 0
    return _text_tokens(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False))


def question_tokens(question: dict[str, Any]) -> int:
    tokens = _QUESTION_TOKENS + content_tokens(question.get("instructions"))
    criteria = question.get("criteria") or {}
    if question["type"] == "score":
        return tokens + sum(_LEVEL_TOKENS + content_tokens(level) for level in criteria)
    return tokens + sum(_OPTION_TOKENS + content_tokens(name) + content_tokens(text) for name, text in criteria.items())


@lru_cache(maxsize=1024)
def _text_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))
