"""The answering rule: the more words the evidence shares with an outcome, the likelier that outcome is."""

import math
import re
import zlib
from functools import lru_cache
from typing import Any

Words = frozenset[str]

_WORD = re.compile(r"[a-z]{3,}|[^\W\d_a-z]{2}")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and for are was has have does did this that with from what which who how any its not you your our "
        "but can item context should would about into there their them they been will text",
    )
)
_NOUL_BY_SHARED_WORDS = (0.05, 0.6, 0.86, 0.96)


def is_packed(question: dict[str, Any]) -> bool:
    return isinstance(question.get("instructions"), dict) and "item" in question["instructions"]


def split_state(state: Any) -> tuple[Words, Words]:
    """The words of the evidence, and those of the shared context."""
    if isinstance(state, dict) and "context" in state:
        return _words({name: value for name, value in state.items() if name != "context"}), _words(state["context"])
    return _words(state), frozenset()


def answer(evidence: Words, context: Words, question: dict[str, Any]) -> dict[str, Any]:
    """An item gives the same answer whether it is the state or lies inside the question."""
    asked, criteria = question.get("instructions"), question.get("criteria")
    if is_packed(question):
        evidence, asked = _words(question["instructions"]["item"]), question["instructions"].get("question")
    sought = _words(asked) | context
    if question["type"] == "noul":
        described = criteria or {}
        shared = len(evidence & (sought | _words(described.get("true")))) - len(
            evidence & _words(described.get("false"))
        )
        # A fixed wobble from the evidence alone, so that rankings are not all ties.
        wobble = zlib.crc32(" ".join(sorted(evidence)).encode()) % 7 - 3
        return {
            "type": "noul",
            "noul": round(_NOUL_BY_SHARED_WORDS[max(0, min(3, shared))] + wobble / 100, 2),
        }
    assert criteria is not None
    if question["type"] == "choice":
        probabilities = _spread([len(evidence & _words([name, text])) for name, text in criteria.items()])
        top, even = max(probabilities), 1 / len(probabilities)
        return {
            "type": "choice",
            "choice": list(criteria)[probabilities.index(top)],
            "confidence": round(max(0, top - even) / (1 - even), 2) if even < 1 else 1,
            "probabilities": dict(zip(criteria, probabilities, strict=True)),
        }
    return _score(criteria, evidence, min(len(evidence & sought), len(criteria) - 1))


def _score(levels: list[Any], evidence: Words, reached: int) -> dict[str, Any]:
    n = len(levels)
    probabilities = _spread(
        [len(evidence & _words(text)) + 0.7 * (level == reached) for level, text in enumerate(levels)]
    )
    likeliest = probabilities.index(max(probabilities))
    distance = sum(probability * abs(level - likeliest) for level, probability in enumerate(probabilities))
    usual = sum(abs(level - (n - 1) / 2) for level in range(n)) / n or 1
    return {
        "type": "score",
        "score": min(n - 1, round(sum(level * probability for level, probability in enumerate(probabilities)), 2)),
        "confidence": round(max(0, 1 - distance / usual), 2),
        "legend": {str(level): text for level, text in enumerate(levels)},
        "probabilities": {str(level): probability for level, probability in enumerate(probabilities)},
    }


def _spread(overlaps: list[float]) -> list[float]:
    weights = [math.exp(2.5 * (overlap - max(overlaps))) for overlap in overlaps]
    total = sum(weights)
    rounded = [round(weight / total, 2) for weight in weights]
    # With hundreds of equal options every one would round to nothing.
    if abs(sum(rounded) - 1) > 0.1:
        hundredths = [int(100 * weight / total) for weight in weights]
        for position in sorted(range(len(weights)), key=lambda n: -weights[n])[: 100 - sum(hundredths)]:
            hundredths[position] += 1
        return [count / 100 for count in hundredths]
    return rounded


def _words(content: Any) -> Words:
    if isinstance(content, str):
        return _stems(content)
    values = content.values() if isinstance(content, dict) else content if isinstance(content, list) else ()
    return frozenset().union(*map(_words, values))


@lru_cache(maxsize=2048)
def _stems(text: str) -> Words:
    return frozenset(word.removesuffix("s")[:4] for word in set(_WORD.findall(text.lower())) - _STOP_WORDS)
