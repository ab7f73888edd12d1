"""Refuses a request as the API does, with the same statuses and the same shapes of body."""

import json
from typing import Any

from jev_plugin.simulator.billing import REQUEST_TOKENS, content_tokens, question_tokens

_STATE_LIMIT = 32_768
_REQUEST_LIMIT = 65_536
_CONTENT = (str, dict, list)


class Refusal(Exception):
    def __init__(self, status: int, body: Any, headers: dict[str, str] | None = None) -> None:
        self.status, self.body, self.headers = status, body, headers or {}


def typed_refusal(status: int, error_type: str, message: str | None = None) -> Refusal:
    return Refusal(status, {"detail": {"error_type": error_type} | ({"message": message} if message else {})})


def usage_error(message: str) -> Refusal:
    return typed_refusal(400, "api_usage_error", message)


def parse_body(data: bytes) -> dict[str, Any]:
    def refuse_constant(name: str) -> None:
        raise ValueError(name)

    try:
        body = json.loads(data.decode(), parse_constant=refuse_constant)
        if b"\\ud" in data:
            json.dumps(body, ensure_ascii=False).encode()
    except UnicodeError:
        raise usage_error("Request contains invalid Unicode text.") from None
    except ValueError, RecursionError:
        raise usage_error("Request contains invalid JSON.") from None
    if not isinstance(body, dict):
        raise usage_error("Invalid request.")
    return body


def validate_and_bill(body: dict[str, Any]) -> int:
    if body.keys() - {"model", "state", "questions"}:
        raise usage_error("Invalid request.")
    for field, types in (("model", str), ("state", _CONTENT), ("questions", dict)):
        if not isinstance(body.get(field), types) or (field == "questions" and not body[field]):
            raise _schema_fault(["body", field], body)
    for name, question in body["questions"].items():
        _validate_question(name, question)
    state = content_tokens(body["state"])
    questions = [question_tokens(question) for question in body["questions"].values()]
    if state + max(questions) > _STATE_LIMIT or state + sum(questions) > _REQUEST_LIMIT:
        raise typed_refusal(400, "max_tokens_exceeded")
    return REQUEST_TOKENS + state + sum(questions)


def _schema_fault(place: list[Any], given: Any) -> Refusal:
    return Refusal(422, {"detail": [{"type": "value_error", "loc": place, "msg": "Invalid value", "input": given}]})


def _validate_question(name: str, question: Any) -> None:
    if not name:
        raise Refusal(400, {"detail": "Question key cannot be empty."})
    if not isinstance(question, dict) or question.get("type") not in ("noul", "choice", "score"):
        raise usage_error("Invalid request.")
    kind, criteria = question["type"], question.get("criteria")
    place = ["body", "questions", name, kind, "criteria"]
    if kind == "score":
        if not isinstance(criteria, list) or not criteria or not all(isinstance(level, _CONTENT) for level in criteria):
            raise _schema_fault(place, criteria)
        if len(criteria) > 10:
            raise Refusal(400, {"detail": "Too many score levels. Must have at most 10 levels."})
    elif not isinstance(criteria, dict) and (kind == "choice" or criteria is not None):
        raise _schema_fault(place, criteria)
    elif kind == "choice" and not criteria:
        raise Refusal(400, {"detail": f"Choice question must have at least one choice: {name}"})
    elif kind == "choice" and len(criteria or ()) > 255:
        raise Refusal(400, {"detail": "Too many choices. Must have at most 255 choices."})
    elif kind == "noul" and not (question.get("instructions") or any(map((criteria or {}).get, ("true", "false")))):
        raise Refusal(400, {"detail": f"Noul question must have criteria or instructions: {name}"})
