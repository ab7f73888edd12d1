"""Turns the values of Python programs and data frames into plain JSON values."""

import datetime
import math
import os
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from jev_plugin.errors import invalid
from jev_plugin.jsontext import MAX_DEPTH, Json, as_text

_PANDAS_MISSING = ("NAType", "NaTType")
_PANDAS_TEXTS = ("Interval", "Period")


def plain_value(value: Any, where: str, depth: int = 0) -> Any:
    """A missing value becomes null. A date, a decimal or a UUID becomes text, which keeps it exact."""
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if depth > MAX_DEPTH:
        raise invalid(f"{where[:60]} is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    if kind.__module__ == "numpy":
        return plain_value(_from_numpy(value), where, depth + 1)
    if isinstance(value, Mapping):
        return _plain_object(value, where, depth)
    if isinstance(value, list | tuple) or hasattr(type(value), "tolist") or hasattr(type(value), "to_list"):
        return [plain_value(inner, where, depth + 1) for inner in value]
    if isinstance(value, Enum):
        return plain_value(value.value, where, depth + 1)
    return _plain_scalar(value, where)


def column_name(name: Any) -> str:
    return as_text(plain_value(name, "A column's name"))


def _plain_object(value: Mapping[Any, Any], where: str, depth: int) -> Json:
    plain = {column_name(name): plain_value(inner, f"{where}.{name}", depth + 1) for name, inner in value.items()}
    if len(plain) < len(value):
        raise invalid(f"{where} has two names that are the same as text, such as 1 and '1'. Rename one.")
    return plain


def _plain_scalar(value: Any, where: str) -> Any:
    if type(value).__name__ in _PANDAS_MISSING:
        return None
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Decimal):
        return None if value.is_nan() else str(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | UUID | datetime.timedelta) or type(value).__name__ in _PANDAS_TEXTS:
        return str(value)
    raise invalid(f"{where} holds a value of type {type(value).__name__}, which cannot be sent. Convert it to text.")


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "dtype"):
        return str(value)
    if value.ndim:
        return list(value)
    if value.dtype.kind in "Mm":  # `item` would give a time as a count of nanoseconds
        return None if str(value) == "NaT" else str(value)
    if value.dtype.kind == "f":  # `item` would give a float32's 0.1 as 0.10000000149
        return float(str(value))
    return value.item()
