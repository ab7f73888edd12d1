"""JSON as it goes on the wire: compact, in the order given, and with every value exact."""

import hashlib
import json
from typing import Any

from jev_plugin.errors import invalid

Json = dict[str, Any]

# The API allows 64 levels, and a request wraps what the user wrote in up to five of its own.
MAX_DEPTH = 58

encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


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
