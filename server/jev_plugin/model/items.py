"""What is judged: the items of a source, and how a source is named and described."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from jev_plugin.errors import JevError

MAX_ITEMS = 1_000_000
NOT_SAMPLED = "outside the sample"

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


class SourceSpec(Struct, frozen=True, gc=False):
    """What the user asked to have read."""

    paths: Sequence[str] = ()  # files, folders and globs; `-` stands for `stdin`
    items: Sequence[Any] | None = None
    stdin: bytes | None = None
    unit: str = "auto"
    fields: Sequence[str] = ()
    header: Header = True
    encoding: str | None = None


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


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise JevError("too_large", f"The source has over {MAX_ITEMS:,} items. Map it in parts.")
