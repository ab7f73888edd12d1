"""How options are declared. One declaration checks them, and gives the tool's schema and the command's flags."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

import msgspec

from jev_plugin.errors import JevError, invalid, shortened, unknown
from jev_plugin.jsontext import Json, as_text, check_sendable
from jev_plugin.model.plain_values import plain_value

_LARGEST_NUMBER = 10**12
CONTENT: Json = {"type": ["string", "object"]}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


class About(msgspec.Struct, frozen=True):
    """What an option's type cannot say. It goes in `Annotated`."""

    description: str = ""
    manual: str = ""  # for the reference, where the description is too short for a person
    least: float | None = None
    most: float | None = None
    most_for_tools: int | None = None  # a tighter limit, which protects an agent's context
    metavar: str | None = None
    has_commas: bool = False  # so the command line does not split its values at them
    schema: Json | None = None  # in place of the type's own; the job then checks the value


class Option(msgspec.Struct, frozen=True):
    name: str
    default: Any
    is_required: bool
    schema: Json
    about: About

    def checked(self, value: Any) -> Any:
        """The value, repaired where it has only one reading."""
        if self.about.schema:
            return value
        if value is None and None not in self.schema.get("enum", ()):
            if self.is_required:
                raise self.missing()
            return self.default
        value = _checked(self.name, plain_value(value, self.name), self.schema)
        check_sendable(value, self.name)
        return value

    def check_for_tool(self, value: Any) -> None:
        if value is not None and self.about.most_for_tools:
            _checked(self.name, value, self.tool_schema())

    def tool_schema(self) -> Json:
        """Some clients refuse an array without `items`, and others take a schema without `type` for a string."""
        schema = dict(self.schema)
        if "enum" in schema:
            schema["type"] = ["string", "null"] if None in schema["enum"] else "string"
        if "array" in schema["type"]:
            schema.setdefault("items", CONTENT)
        if self.about.description:
            schema["description"] = self.about.description
        if self.about.most_for_tools:
            schema["maximum"] = self.about.most_for_tools
        if type(self.default) in (int, float) and self.default:
            schema["default"] = self.default
        return schema

    def missing(self) -> JevError:
        return invalid(f"{self.name} is missing. {self.about.description}".strip())


class Options(msgspec.Struct, kw_only=True):
    """A job's options. They check themselves as they are made, wherever they come from."""

    def __post_init__(self) -> None:
        for name, option in declared(type(self)).items():
            value = getattr(self, name)
            if value is not option.default:
                setattr(self, name, option.checked(value))

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """As the constructor, but a misspelt or missing name gets a message that helps."""
        cls.check_names(given)
        return cls(**given)

    @classmethod
    def check_names(cls, given: Mapping[str, Any]) -> None:
        options = declared(cls)
        for name in given:
            if name not in options:
                raise unknown("argument", name, options)
        for name, option in options.items():
            if option.is_required and name not in given:
                raise option.missing()


@cache
def declared(options: type[Options]) -> dict[str, Option]:
    found = {}
    for field in msgspec.structs.fields(options):
        kind, about = get_args(field.type) if get_origin(field.type) is Annotated else (field.type, About())
        schema = dict(about.schema or _schema_of(kind))
        if about.least is not None:
            schema["minimum"] = about.least
        if about.most is not None:
            schema["maximum"] = about.most
        found[field.name] = Option(field.name, field.default, field.required, schema, about)
    return found


def _schema_of(kind: Any) -> Json:
    is_union = get_origin(kind) in (Union, UnionType)
    kinds = [each for each in (get_args(kind) if is_union else [kind]) if each not in (NoneType, msgspec.UnsetType)]
    if get_origin(kinds[0]) is Literal:
        return {"enum": list(get_args(kinds[0]))}
    names = [_TYPE_NAMES[get_origin(each) or each] for each in kinds]
    schema: Json = {"type": names if len(names) > 1 else names[0]}
    for each in kinds:
        if get_origin(each) is list and get_args(each) != (Any,):
            schema["items"] = _schema_of(get_args(each)[0])
    return schema


def _checked(name: str, value: Any, schema: Json) -> Any:
    if "enum" in schema:
        if value not in schema["enum"]:
            raise unknown(name, value, map(as_text, schema["enum"]))
        return value

    names = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    value = _repaired(value, names, holds_strings=schema.get("items") == {"type": "string"})
    found = _TYPE_NAMES.get(type(value))
    if found not in names and not (found == "integer" and "number" in names):
        raise invalid(f"{name} must be of type {' or '.join(names)}, and is {shortened(repr(value), 60)}.")
    if found in ("integer", "number"):
        least, most = schema.get("minimum", -_LARGEST_NUMBER), schema.get("maximum", _LARGEST_NUMBER)
        if not least <= value <= most:
            raise invalid(f"{name} must be from {least:g} to {most:g}.")
    if found == "array" and "items" in schema:
        return [_checked(f"{name}.{n}", inner, schema["items"]) for n, inner in enumerate(value)]
    return value


def _repaired(value: Any, type_names: list[str], *, holds_strings: bool) -> Any:
    """Models often send a list, a number or a boolean as JSON text, and a whole number as 2.0."""
    if isinstance(value, str) and ("string" not in type_names or (holds_strings and value.startswith('["'))):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            value = parsed if isinstance(parsed, list | str) or not holds_strings else value
        if isinstance(value, str) and holds_strings:
            return [value]
    if isinstance(value, float) and "number" not in type_names and value.is_integer():
        return int(value)
    return value
