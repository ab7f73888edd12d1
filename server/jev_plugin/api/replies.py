"""Reads a reply: leniently enough for real ones, and so strictly that no impossible answer passes."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jev_plugin.api.failures import dig
from jev_plugin.errors import JevError, shortened
from jev_plugin.jsontext import Json
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Question

_NEAR_TIE = 0.05


@dataclass(frozen=True)
class Reply:
    model: str | None
    raw_answers: Any
    input_tokens: int | None
    output_tokens: int
    reported_cost_usd: float | None
    request_id: str | None
    extras: Json

    @classmethod
    def parse(cls, data: bytes, request_id: str | None) -> "Reply":
        """Never fails, so that a malformed reply is still charged. `answers` finds the fault."""
        try:
            body = json.loads(data, parse_constant=str)
        except (ValueError, RecursionError):
            body = None
        for envelope in (("result", "result"), ("result",)):  # Cloudflare's
            if dig(body, *envelope, "answers") is not None:
                body = dig(body, *envelope)
        body = body if isinstance(body, dict) else {}
        input_tokens = _amount(dig(body, "usage", "input_tokens"))
        cost = _amount(dig(body, "usage", "cost"))
        return cls(
            model=body["model"] if isinstance(body.get("model"), str) else None,
            raw_answers=body.get("answers"),
            input_tokens=None if input_tokens is None else int(input_tokens),
            output_tokens=int(_amount(dig(body, "usage", "output_tokens")) or 0),
            reported_cost_usd=_amount(dig(body, "provider_metadata", "gateway", "cost")) if cost is None else cost,
            request_id=request_id,
            extras={name: value for name, value in body.items() if name not in ("model", "answers", "usage")},
        )

    def answers(self, ids: Sequence[str], shapes: Sequence[Question]) -> list[Answer]:
        answers = []
        for name, shape in zip(ids, shapes, strict=True):
            try:
                answers.append(_read_answer(dig(self.raw_answers, name), shape))
            except _Impossible as fault:
                raise JevError(
                    "invalid_response",
                    f"The reply's answer to {shortened(name, 60)!r} {fault}. Nothing was cached. "
                    "Try again, and check that the endpoint is a System One server.",
                    status=200,
                    request_id=self.request_id,
                ) from None
        return answers


class _Impossible(Exception):
    pass


def _amount(value: Any) -> float | None:
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < 1e12 else None


def _number(value: Any, field: str, most: float = 1) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most + 1e-6:
        raise _Impossible(f"has no {field} between 0 and {most}")
    return value


def _read_answer(raw: Any, shape: Question) -> Answer:
    if not isinstance(raw, dict):
        raise _Impossible("is missing")
    if raw.get("type", shape.type) != shape.type:
        raise _Impossible("is a refusal" if raw["type"] == "refusal" else f"is not a {shape.type}")
    if shape.type == "noul":
        return Answer.of_noul(_number(raw.get("noul"), "noul"))
    names = [str(outcome) for outcome in shape.outcomes]
    probabilities = _read_probabilities(raw.get("probabilities"), names)
    reported = raw.get("confidence")
    confidence = _confidence(shape, probabilities) if reported is None else _number(reported, "confidence")
    if shape.type == "score":
        return Answer.of_score(_number(raw.get("score"), "score", len(names) - 1), confidence, probabilities)
    if raw.get("choice") not in names:
        raise _Impossible("picks an option that was not offered")
    pick = names.index(raw["choice"])
    if probabilities[pick] < max(probabilities) - _NEAR_TIE:
        raise _Impossible("picks an option that is not the likeliest")
    return Answer(pick, probabilities[pick], confidence, tuple(probabilities))


def _read_probabilities(raw: Any, names: list[str]) -> list[float]:
    if not isinstance(raw, dict):
        raise _Impossible("has no probabilities")
    if raw.keys() - names:
        raise _Impossible("gives a probability to something that was not offered")
    probabilities = [_number(raw.get(name, 0), "probability") for name in names]
    # Each value is rounded to two decimals, so the sum drifts with their number.
    if abs(math.fsum(probabilities) - 1) > min(0.5, max(0.02, 0.005 * len(names))) + 1e-9:
        raise _Impossible("has probabilities that do not add up to 1")
    return probabilities


def _confidence(shape: Question, probabilities: list[float]) -> float:
    """TypeSafe's own definition, for a server that reports none."""
    n, top = len(probabilities), max(probabilities)
    if shape.type == "choice":
        return round(max(0.0, (top - 1 / n) / (1 - 1 / n)), 3)
    likeliest = probabilities.index(top)
    spread = sum(probability * abs(level - likeliest) for level, probability in enumerate(probabilities))
    return round(max(0.0, 1 - spread * n / sum(abs(level - (n - 1) / 2) for level in range(n))), 3)
