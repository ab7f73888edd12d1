"""What is judged: the items of a source, and how a source is named and described."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json

MAX_ITEMS = 1_000_000
NOT_SAMPLED = "outside the sample"
NOT_SELECTED = "does not meet where"

FIELDS_OF_UNIT = {
    "file": ["path", "text"],
    "chunk": ["path", "text"],
    "function": ["path", "name", "text"],
    "hunk": ["path", "diff"],
    "commit": ["message", "paths"],
}

Header = bool | list[int]  # whether a table has one, or the numbers of its lines


class Part(Struct, gc=False):
    """One text to ask about. An item has several only if it is too large for one request."""

    ref: str
    text: str  # masked, compact JSON, exactly as it is sent


class Item(Struct, gc=False):
    """An item has parts to judge, or else it was skipped or has a fault."""

    ref: str
    parts: tuple[Part, ...] = ()
    skipped: str | None = None
    fault: JevError | None = None
    cells: Json | None = None  # masked, with those that are not sent; only if they were asked for


class SourceSpec(Struct, frozen=True, gc=False):
    """What the user asked to have read."""

    paths: Sequence[str] = ()  # files, folders and globs; `-` stands for `stdin`
    items: Sequence[Any] | None = None
    stdin: bytes | None = None
    unit: str = "auto"
    fields: Sequence[str] = ()
    header: Header = True
    encoding: str | None = None
    split: str | None = None
    refs: Sequence[str] = ()  # of `items`, if they have some already
    may_lack_fields: bool = False  # as one side of a pair may


class Pairs(Struct):
    """For each item of a run that matches sources, the positions of its two halves in their own sources."""

    left: list[int]
    right: list[int]  # or NO_CANDIDATE, or NOT_PAIRED
    is_within_one_source: bool


NO_CANDIDATE = -1
NOT_PAIRED = -2  # left out, skipped or faulty


class SourceDescription(Struct, omit_defaults=True, gc=False):
    """How a source was read, so that the user can see a wrong guess."""

    unit: str
    columns_sent: str = ""
    columns_not_sent: str = ""
    encoding: str = ""
    notes: list[str] = []


def nth_ref(ref: str, occurrence: int) -> str:
    """Tells apart the items that would otherwise share a ref."""
    return ref if occurrence == 1 else f"{ref}#{occurrence}"


def outline_of_item(unit: str, sent_columns: Sequence[str]) -> Any:
    """The fields of an item, each with None for whatever it holds. A plain text has none."""
    names = FIELDS_OF_UNIT.get(unit) or ([name.partition(".")[0] for name in sent_columns] + list(sent_columns))
    return dict.fromkeys(names) or ""


def pair_ref(left: str, right: str) -> str:
    return f"{left} ~ {right}"


def halves_of_ref(ref: str) -> tuple[str, str]:
    left, _, right = ref.partition(" ~ ")
    return left, right


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise JevError("too_large", f"The source has over {MAX_ITEMS:,} items. Map it in parts.")
