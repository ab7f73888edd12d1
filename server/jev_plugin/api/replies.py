"""Reads a reply: leniently enough for real ones, and so strictly that no impossible answer passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

from jev_plugin.errors import JevError, shortened
from jev_plugin.jsontext import Json, dig
from jev_plugin.model.answers import REFUSED, Answer, encode_answers
from jev_plugin.model.questions import Choice, Noul, Question, Score

_NEAR_TIE = 0.05
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


@dataclass(frozen=True)
class Reply:
    model: str | None
    raw_answers: dict[str, msgspec.Raw]
    input_tokens: int | None
    output_tokens: int
    reported_cost_usd: float | None  # None if the reply does not say what the model cost
    fee_usd: float  # a gateway's own, when the model is billed to the user's account with the provider
    request_id: str | None
    extras: Json

    @classmethod
    def parse(cls, data: bytes, request_id: str | None) -> Reply:
        """Never fails, so that a malformed reply is still charged. `answers` finds the fault."""
        members = _members(data)
        while "answers" not in members and "result" in members:  # Cloudflare's envelopes
            members = _members(members["result"])
        raw_answers = _members(members.pop("answers", b""))
        body = {name: _value(member) for name, member in members.items()}
        input_tokens = _amount(dig(body, "usage", "input_tokens"))
        cost, fee = _costs(body)
        return cls(
            model=body["model"] if isinstance(body.get("model"), str) else None,
            raw_answers=raw_answers,
            input_tokens=None if input_tokens is None else int(input_tokens),
            output_tokens=int(_amount(dig(body, "usage", "output_tokens")) or 0),
            reported_cost_usd=cost,
            fee_usd=fee,
            request_id=request_id,
            extras={name: value for name, value in body.items() if name not in ("model", "usage")},
        )

    def answers(self, ids: Sequence[str], questions: Sequence[Question]) -> list[str]:
        """As the cache holds them. A refusal leaves the others standing."""
        answers = []
        for name, question in zip(ids, questions, strict=True):
            try:
                answers.append(_checked_answer(bytes(self.raw_answers.get(name, b"")), question))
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


def _members(data: bytes | msgspec.Raw) -> dict[str, msgspec.Raw]:
    """An object's members, each still as JSON. Anything else has none."""
    try:
        return _decode_members(data)
    except ValueError, RecursionError:
        return {}


def _value(data: bytes | msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError, RecursionError:
        return None


@lru_cache(maxsize=1_024)
def _checked_answer(data: bytes, question: Question) -> str:
    """Probabilities have two decimals, so most of a run's answers have been seen before."""
    raw = _value(data)
    return REFUSED if dig(raw, "type") == "refusal" else encode_answers(_read_answer(raw, question))


def _costs(body: Json) -> tuple[float | None, float]:
    """What the model cost, and a gateway's fee. No hosted model is free, so a cost of zero says nothing."""
    cost = _amount(dig(body, "usage", "cost"))
    if dig(body, "usage", "is_byok"):  # OpenRouter, with the user's own key
        return _amount(dig(body, "usage", "cost_details", "upstream_inference_cost")) or None, cost or 0
    vercel = dig(body, "provider_metadata", "gateway")
    return cost or _amount(dig(vercel, "cost")) or _amount(dig(vercel, "marketCost")) or None, 0


def _amount(value: Any) -> float | None:
    try:
        amount = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return amount if 0 <= amount < 1e12 else None


def _number(value: Any, field: str, most: float = 1) -> float:
    if isinstance(value, bool) or not isinstance(value, (float, int)) or not 0 <= value <= most + 1e-6:
        raise _Impossible(f"has no {field} between 0 and {most}")
    return value


def _read_answer(raw: Any, question: Question) -> Answer:
    if not isinstance(raw, dict):
        raise _Impossible("is missing")
    if raw.get("type", question.type) != question.type:
        raise _Impossible(f"is not a {question.type}")
    if isinstance(question, Noul):
        return Answer.of_noul(_number(raw.get("noul"), "noul"))
    names = list(map(str, question.outcomes))
    probabilities = _read_probabilities(raw.get("probabilities"), names)
    reported = raw.get("confidence")
    confidence = _confidence(question, probabilities) if reported is None else _number(reported, "confidence")
    if isinstance(question, Score):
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


def _confidence(question: Question, probabilities: list[float]) -> float:
    """TypeSafe's own definition, for a server that reports none."""
    n, top = len(probabilities), max(probabilities)
    if isinstance(question, Choice):
        return round(max(0.0, (top - 1 / n) / (1 - 1 / n)), 3)
    likeliest = probabilities.index(top)
    spread = sum(probability * abs(level - likeliest) for level, probability in enumerate(probabilities))
    return round(max(0.0, 1 - spread * n / sum(abs(level - (n - 1) / 2) for level in range(n))), 3)
