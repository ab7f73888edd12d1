"""The checks that questions and states pass before anything is sent."""

from collections.abc import Mapping
from typing import Any

from jev_plugin.errors import JevError, invalid, unknown
from jev_plugin.jsontext import Json, check_sendable, parse
from jev_plugin.model.plain_values import plain_value
from jev_plugin.model.questions import QUESTION_TYPES, Question, Questions

MAX_QUESTIONS = 2_000
MAX_OPTIONS = 255
MAX_LEVELS = 10

_FIELDS = ("type", "instructions", "criteria")
_FIELD_MEANT = dict.fromkeys(("options", "choices", "levels", "labels", "rubric"), "criteria") | dict.fromkeys(
    ("question", "prompt", "text", "description"), "instructions"
)
_TYPE_MEANT = (
    dict.fromkeys(("boolean", "bool", "yes_no", "binary", "predicate"), "noul")
    | dict.fromkeys(("enum", "select", "category", "classify"), "choice")
    | dict.fromkeys(("rating", "scale", "number"), "score")
)
_SIDES = {"true": "true", "yes": "true", "false": "false", "no": "false"}


def check_state(state: Any, field: str = "state") -> Any:
    if isinstance(state, Mapping | list):
        state = plain_value(state, field)
    if not isinstance(state, str | dict | list):
        raise invalid(f"{field} must be text, an object or a list: the evidence to judge.")
    if _is_blank(state):
        raise invalid(f"{field} is empty. Send the evidence to judge.")
    check_sendable(state, field)
    return state


def check_questions(raw: Any) -> Questions:
    """Repair what has only one reading, and refuse the rest by field."""
    if isinstance(raw, str) and raw.lstrip().startswith(("{", "[")):
        raw = parse(raw, "questions")
    if isinstance(raw, list):
        raw = _keyed_by_id(raw)
    if isinstance(raw, Mapping):
        raw = {name: fields.to_json() if isinstance(fields, Question) else fields for name, fields in raw.items()}
        raw = plain_value(raw, "questions")
    if not isinstance(raw, dict) or not raw:
        raise invalid(
            "questions must be an object with at least one entry, such as "
            '{"urgent": {"type": "noul", "instructions": "Is this urgent?"}}, or in Python {"urgent": Noul("…")}.'
        )
    if isinstance(raw.get("type"), str) and raw["type"] in QUESTION_TYPES:
        raise invalid('questions holds one bare question. Give it an id: {"my_id": {"type": …}}.')
    if len(raw) > MAX_QUESTIONS:
        raise invalid(f"There are {len(raw)} questions and the limit is {MAX_QUESTIONS}. Use jev_map for many items.")
    check_sendable(raw, "questions")
    if any(not name.strip() for name in raw):
        raise invalid("questions has an empty id. Give every question a name.")
    return {name: check_question(fields, f"questions.{name}") for name, fields in raw.items()}


def check_question(fields: Any, where: str) -> Question:
    if isinstance(fields, str) and fields.lstrip().startswith("{"):
        fields = parse(fields, where)
        check_sendable(fields, where)
    if not isinstance(fields, dict):
        raise invalid(f'{where} must be an object, such as {{"type": "noul", "instructions": "…"}}.')
    for name in fields:
        if name not in _FIELDS:
            raise unknown(f"field of {where}", name, _FIELDS, meant=_FIELD_MEANT.get(name))
    if "type" not in fields:
        raise invalid(f"{where}.type is missing. Use noul (yes or no), choice (one of N) or score (a level).")
    kind = str(fields["type"]).strip().lower()
    if kind not in QUESTION_TYPES:
        raise unknown(f"{where}.type", fields["type"], QUESTION_TYPES, meant=_TYPE_MEANT.get(kind))
    instructions = _content(fields.get("instructions"), f"{where}.instructions")
    criteria = fields.get("criteria")
    if isinstance(criteria, str) and criteria.lstrip().startswith(("{", "[")):
        criteria = parse(criteria, f"{where}.criteria")
        check_sendable(criteria, f"{where}.criteria")
    check = {"noul": _sides, "choice": _options, "score": _levels}[kind]
    criteria = check(criteria, f"{where}.criteria")
    if instructions is None and criteria is None:
        raise invalid(f"{where}.instructions is missing. Write the whole question there: Jev never sees the id.")
    return QUESTION_TYPES[kind](instructions, criteria)


def _keyed_by_id(entries: list[Any]) -> Json:
    keyed: Json = {}
    for position, entry in enumerate(entries):
        if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
            raise invalid(f"questions.{position} needs an id. Or send questions as an object keyed by id.")
        if entry["id"] in keyed:
            raise invalid(f"questions has the id {entry['id']!r} twice. Give each question its own.")
        keyed[entry["id"]] = {name: value for name, value in entry.items() if name != "id"}
    return keyed


def _is_blank(value: Any) -> bool:
    return not value or (isinstance(value, str) and value.isspace())


def _content(value: Any, where: str) -> Any:
    if value is not None and not isinstance(value, str | dict | list):
        raise invalid(f"{where} must be text, an object or a list. Describe it in words.")
    return None if _is_blank(value) else value


def _sides(criteria: Any, where: str) -> Json | None:
    if not criteria:
        return None
    if not isinstance(criteria, dict):
        raise invalid(f'{where} of a noul must be {{"true": "…", "false": "…"}}, or left out.')
    sides: Json = {}
    for name, description in criteria.items():
        side = _SIDES.get(name.strip().lower())
        if side is None:
            raise unknown(f"side in {where}", name, ("true", "false"))
        if side in sides:
            raise invalid(f"{where} describes the {side} side twice. Keep one.")
        sides[side] = _content(description, f"{where}.{name}")
    return sides if any(sides.values()) else None


def _options(criteria: Any, where: str) -> Json:
    if isinstance(criteria, list) and all(isinstance(name, str) for name in criteria):
        if len(set(criteria)) < len(criteria):
            raise invalid(f"{where} names an option twice. Keep one.")
        criteria = dict.fromkeys(criteria)
    if not isinstance(criteria, dict):
        raise invalid(f'{where} of a choice must map option names to descriptions: {{"billing": "Refunds", …}}.')
    if not 2 <= len(criteria) <= MAX_OPTIONS:
        raise _wrong_count(where, len(criteria), f"A choice needs 2 to {MAX_OPTIONS} options")
    return {name: _content(description, f"{where}.{name}") for name, description in criteria.items()}


def _levels(criteria: Any, where: str) -> list[Any]:
    if not isinstance(criteria, list):
        raise invalid(f'{where} of a score must be a list of levels, lowest first: ["Calm", "Annoyed", …].')
    if not 2 <= len(criteria) <= MAX_LEVELS:
        raise _wrong_count(where, len(criteria), f"A score needs 2 to {MAX_LEVELS} levels")
    for level, description in enumerate(criteria):
        if _content(description, f"{where}.{level}") is None:
            raise invalid(f"{where}.{level} is empty. Describe the situation that each level stands for.")
    return criteria


def _wrong_count(where: str, count: int, rule: str) -> JevError:
    advice = "with one, the answer is always certain, so ask a noul" if count < 2 else "merge or split them"
    return invalid(f"{where} has {count}. {rule}: {advice}.")
