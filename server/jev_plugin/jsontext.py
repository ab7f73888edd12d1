"""JSON as it goes on the wire: compact, in the order given, and with every value exact."""

import hashlib
import json
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from jev_plugin.errors import invalid

Json = dict[str, Any]

# The API allows 64 levels, and a request wraps what the user wrote in up to five of its own.
MAX_DEPTH = 58

encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
_encode_simple = msgspec.json.Encoder().encode
_SIMPLE_TYPES = frozenset({str, int, bool, type(None), dict, list})


def encode_each(values: list[Any]) -> list[str]:
    """What `encode` gives for each of these sendable values, but several times faster if none holds a float.

    msgspec spells floats differently, and a cache key depends on every byte.
    """
    if all(types <= _SIMPLE_TYPES for types, _ in _levels(values)):
        return [_encode_simple(value).decode() for value in values]
    return [encode(value) for value in values]


def is_simple(values: list[Any]) -> bool:
    """Whether these are surely sendable as they are. It is a quick test, which any float fails."""
    if not is_shallow(values):
        return False
    for types, objects in _levels(values):
        if not types <= _SIMPLE_TYPES or not set(map(type, chain.from_iterable(objects))) <= {str}:
            return False
    try:
        _encode_simple(values)
    except ValueError:  # a lone surrogate
        return False
    return True


def is_shallow(values: list[Any]) -> bool:
    """Whether these are well within `MAX_DEPTH`."""
    return next(islice(_levels(values), MAX_DEPTH // 2, None), None) is None


def _levels(values: list[Any]) -> Iterator[tuple[set[type], list[Json]]]:
    """For each level of nesting, outermost first: the types found there, and its objects."""
    while values:
        types = set(map(type, values))
        objects = [value for value in values if type(value) is dict] if dict in types else []
        lists = [value for value in values if type(value) is list] if list in types else []
        yield types, objects
        values = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def check_sendable(value: Any, field: str, depth: int = 0) -> None:
    """Refuse what JSON cannot carry exactly."""
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError as error:
                raise invalid(
                    f"{field} holds a lone surrogate (half of a character) at position {error.start}. "
                    "Remove it, or cut the text between whole characters."
                ) from None
    elif isinstance(value, dict | list):
        if depth >= MAX_DEPTH:
            raise invalid(f"{field[:60]} is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            check_sendable(key, field)
            check_sendable(inner, f"{field}.{key}", depth + 1)
    elif isinstance(value, float) and value - value != 0:
        raise invalid(f"{field} is NaN or infinite, which JSON cannot carry. Send it as text or as null.")


def parse(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise invalid(f"{where} is nested more than {MAX_DEPTH} levels deep. Flatten it.") from None
    except ValueError as error:
        raise invalid(f"{where} is not valid JSON: {error}.") from None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encode(value)


def texts_within(value: Any) -> Iterator[str]:
    """Each plain value at any depth, as text."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_within(inner)
    elif value is not None:
        yield as_text(value)


def without(value: Any, names: Collection[str]) -> Any:
    """A copy with no field of those names, at any depth."""
    if isinstance(value, list):
        return [without(inner, names) for inner in value]
    if isinstance(value, dict):
        return {name: without(inner, names) for name, inner in value.items() if name not in names}
    return value


def dig(value: Any, *path: str | int) -> Any:
    """What lies at `path`, or None where the value has another shape."""
    try:
        for step in path:
            value = value[step]
    except KeyError, IndexError, TypeError:
        return None
    return value
