"""Holds a tool's arguments to its schema, repairing what models often send and has only one reading."""

import json
from contextlib import suppress
from typing import Any

from jev_plugin.errors import invalid, shortened, unknown
from jev_plugin.jsontext import Json, as_text, check_sendable

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}
# The question checks know more about these than a schema can say.
_CHECKED_LATER = ("state", "questions")
_LARGEST_NUMBER = 10**12


def check_arguments(schema: Json, given: Json) -> Json:
    properties = schema["properties"]
    checked = {}
    for name, value in given.items():
        if name not in properties:
            raise unknown("argument", name, properties)
        if name in _CHECKED_LATER:
            checked[name] = value
        elif value is not None or None in properties[name].get("enum", ()):
            checked[name] = _checked(name, value, properties[name])
            check_sendable(checked[name], name)
    for name in schema.get("required", ()):
        if name not in checked:
            raise invalid(f"{name} is missing. {properties[name].get('description', '')}".strip())
    return checked


def _checked(name: str, value: Any, schema: Json) -> Any:
    if "enum" in schema:
        if value not in schema["enum"]:
            raise unknown(name, value, map(as_text, schema["enum"]))
        return value
    names = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    types = [each for type_name in names for each in _TYPES[type_name]]
    is_list_as_text = name == "source" and isinstance(value, str) and value.startswith('["')
    if isinstance(value, str) and (str not in types or is_list_as_text):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
        if isinstance(value, str) and schema.get("items") == {"type": "string"}:
            value = [value]
    if isinstance(value, float) and float not in types and value.is_integer():
        value = int(value)
    if type(value) not in types:
        raise invalid(f"{name} must be of type {' or '.join(names)}, and is {shortened(repr(value), 60)}.")
    if type(value) in (int, float):
        least, most = schema.get("minimum", -_LARGEST_NUMBER), schema.get("maximum", _LARGEST_NUMBER)
        if not least <= value <= most:
            raise invalid(f"{name} must be from {least:g} to {most:g}.")
    if isinstance(value, list) and "items" in schema:
        return [_checked(f"{name}.{n}", inner, schema["items"]) for n, inner in enumerate(value)]
    return value
