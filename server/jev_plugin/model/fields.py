"""The names in `fields`: which column or nested value each one means."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from jev_plugin.errors import unknown

MISSING = object()
_DEEPEST_PATH = 8


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def match_columns(wanted: Sequence[str], columns: Sequence[str], where: str) -> list[str]:
    """The real name of each wanted column. Letter case, spacing and Unicode form do not matter."""
    matched = []
    for name in wanted:
        candidates = [name] if name in columns else [column for column in columns if folded(column) == folded(name)]
        if len(candidates) != 1:
            raise unknown(f"column of {where}", name, columns)
        matched.append(candidates[0])
    return matched


def match_fields(wanted: Sequence[str], columns: Sequence[str], rows: Sequence[Any], where: str) -> list[str]:
    """As `match_columns`, but a name may also be a dotted path to a value that one of `rows` holds."""
    return match_columns(wanted, _names_for(wanted, columns, rows), where)


def has_field(name: str, columns: Sequence[str], rows: Sequence[Any]) -> bool:
    return folded(name) in map(folded, _names_for([name], columns, rows))


def value_at(value: Any, path: str) -> Any:
    """A path that goes through a list gives a list. `MISSING` if it leads nowhere."""
    if isinstance(value, list):
        found = [inner for member in value if (inner := value_at(member, path)) is not MISSING]
        return found or MISSING
    if not isinstance(value, dict):
        return MISSING
    if path in value:
        return value[path]
    dot = 0
    while (dot := path.find(".", dot + 1)) > 0:  # a name may hold dots itself
        if path[:dot] in value and (inner := value_at(value[path[:dot]], path[dot + 1 :])) is not MISSING:
            return inner
    return MISSING


def _names_for(wanted: Sequence[str], columns: Sequence[str], rows: Sequence[Any]) -> list[str]:
    names = dict.fromkeys(columns)
    if any("." in name and name not in names for name in wanted):
        names |= dict.fromkeys(path for row in rows for path in _paths_in(row, _DEEPEST_PATH))
    return list(names)


def _paths_in(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, list) and depth:
        for member in value:
            yield from _paths_in(member, depth - 1)
    elif isinstance(value, dict) and depth:
        for name, inner in value.items():
            yield str(name)
            yield from (f"{name}.{path}" for path in _paths_in(inner, depth - 1))
