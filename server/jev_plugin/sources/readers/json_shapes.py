"""Finds the rows inside a JSON file that is one object: an API's reply, a data frame, or just one record."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jev_plugin.errors import JevError, invalid, listed, unknown
from jev_plugin.model.fields import folded, match_columns
from jev_plugin.sources.headers import column_names

# Space, commas, comment lines and the code fence of a pasted file.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]++|(?:#|//|```)[^\n]*+)*+")
LIST_OF_OBJECTS = re.compile(r"\[\s*\{")
# It finds where a value ends, and keeps no row. Other threads can run whenever it calls the hook.
EXTENT = json.JSONDecoder(strict=False, object_pairs_hook=lambda _: None)
DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # pandas writes NaN for a missing value
_NAMES_OF_A_RECORD = {"body", "text", "content", "fields.summary"}  # the last is Jira's
_MOST_MEMBERS = 10_000  # an object with more is itself the data


@dataclass(frozen=True)
class Brackets:
    opening: int
    closing: int


@dataclass
class Outline:
    """What lies outside the lists of one object."""

    lists: dict[str, Brackets] = field(default_factory=dict)  # by dotted path
    paths: list[str] = field(default_factory=list)  # of every member
    has_prose: bool = False


def skip(text: str, at: int) -> int:
    match = _BETWEEN_VALUES.match(text, at)
    return match.end() if match else at


def outline_of(text: str, at: int) -> Outline | None:
    """None unless the whole text is one object."""
    outline = Outline()
    with suppress(ValueError, RecursionError):
        if text.startswith("{", at) and skip(text, _walk(text, at, "", outline)) == len(text):
            return outline
    return None


def list_at(outline: Outline | None, path: str, name: str) -> Brackets:
    if outline is None or not outline.lists:
        raise invalid(f"{name} is not one object that holds a list. Drop #{path}.")
    try:
        return outline.lists[match_columns([path], list(outline.lists), name)[0]]
    except JevError:
        raise unknown(f"list of {name}", path, outline.lists) from None


def choose_list(text: str, outline: Outline, fields: Sequence[str], name: str) -> tuple[Brackets | None, list[str]]:
    """The list of rows, or None if the object is one record. With it come notes that say how to get the other."""
    lists = {path: found for path, found in outline.lists.items() if LIST_OF_OBJECTS.match(text, found.opening)}
    if not lists:
        return None, []
    offers = listed(f"{name}#{path}" for path in lists)
    with_fields = {path: found for path, found in lists.items() if fields and _has_fields(text, found, fields)}
    if not with_fields and _is_one_record(text, outline, lists, fields):
        return None, [f"it was read as one record; for the rows of a list, name {offers}"]
    if len(with_fields or lists) > 1:
        raise invalid(f"{name} holds several lists. Name one: {offers}. Or judge it whole, with unit file.")
    ((path, found),) = (with_fields or lists).items()
    return found, [f"the rows are those of {path}, and the text beside them was not judged"] * outline.has_prose


def rows_of_frame(frame: Any) -> list[Any] | None:
    """The rows of what pandas' `to_json` writes by column, by index or split. None for anything else."""
    if not (isinstance(frame, dict) and frame):
        return None
    if {"columns", "data"} <= frame.keys() <= {"columns", "index", "data"}:
        with suppress(TypeError, ValueError):
            columns, _ = column_names(list(map(str, frame["columns"])))
            return [dict(zip(columns, cells, strict=True)) for cells in frame["data"]]
    members = list(frame.values())
    if not all(isinstance(member, dict) and member for member in members):
        return None
    if all(map(str.isdigit, members[0])) and all(member.keys() == members[0].keys() for member in members):
        return [{name: column[index] for name, column in frame.items()} for index in members[0]]
    if not all(map(str.isdigit, frame)):
        return None
    are_positions = list(frame) == list(map(str, range(len(frame))))
    return members if are_positions else [{"index": index} | row for index, row in frame.items()]


def _walk(text: str, at: int, prefix: str, outline: Outline) -> int:
    """Returns where the object ends."""
    at += 1
    while not text.startswith("}", at := skip(text, at)):
        name, at = EXTENT.raw_decode(text, at)
        start = skip(text, text.index(":", at) + 1)
        path = f"{prefix}{name}"
        has_room = len(outline.paths) < _MOST_MEMBERS
        if has_room:
            outline.paths.append(path)
        if has_room and text.startswith("{", start):
            at = _walk(text, start, f"{path}.", outline)
            continue
        value, at = EXTENT.raw_decode(text, start)
        if isinstance(value, list):
            outline.lists[path] = Brackets(start, at - 1)
        elif isinstance(value, str) and " " in value.strip() and not value[0].isdigit():  # a date has a space too
            outline.has_prose = True
    return at + 1


def _has_fields(text: str, brackets: Brackets, fields: Sequence[str]) -> bool:
    first_row, _ = DECODER.raw_decode(text, skip(text, brackets.opening + 1))
    names = set(map(folded, first_row))
    return all(folded(name) in names or folded(name.partition(".")[0]) in names for name in fields)


def _is_one_record(text: str, outline: Outline, lists: dict[str, Brackets], fields: Sequence[str]) -> bool:
    """A wrapper holds little beside its rows. A record has words of its own."""
    paths = set(map(folded, outline.paths))
    if fields:
        return all(folded(name.partition(".")[0]) in paths for name in fields)
    size_of_lists = sum(found.closing - found.opening for found in lists.values())
    return outline.has_prose and (size_of_lists < len(text) / 2 or bool(paths & _NAMES_OF_A_RECORD))
