"""What a reader finds in a document, before anything is masked."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from jev_plugin.errors import JevError

BATCH_SIZE = 1_000


class Record(Struct, gc=False):
    """A row, a line, a hunk or a file, on its way to becoming an item."""

    ref: str
    value: Any = None  # the user's own, for an export
    content: Any = None  # what is to be sent
    skipped: str | None = None
    fault: JevError | None = None
    row: Any = None  # all of its cells, if only some are sent
    paths: tuple[str, ...] = ()  # the other files that it quotes, as a hunk does
    pieces: tuple[Any, ...] = ()  # of a record that has been cut already; `content` is then the first
    facts: dict[str, str] | None = None  # they are listed and exported, but not sent


Batches = Iterator[list[Record]]


def in_batches[T](values: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
