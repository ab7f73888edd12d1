"""The distinct texts of one job. Their bytes wait in a temporary file, so memory grows only with their number."""

import asyncio
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from jev_plugin.errors import JevError
from jev_plugin.jsontext import digest
from jev_plugin.judge import Form
from jev_plugin.model.tokens import estimate_tokens

T = TypeVar("T")

_KEPT_IN_MEMORY_BYTES = 2**20


@dataclass(slots=True, eq=False)
class Piece:
    form: Form
    offset: int
    tokens: int
    answers: str | None = None  # JSON, which takes a tenth of the memory
    error: JevError | None = None
    was_sent: bool = False

    def keep(self, answers: str) -> None:
        # Probabilities have two decimals, so many items share one string.
        self.answers, self.error = sys.intern(answers), None


class Batch:
    def __init__(self) -> None:
        self._spool = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY_BYTES)  # noqa: SIM115 (closed by __exit__)
        self._end = 0
        self._known: dict[Form, dict[int, Piece]] = {}

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, form: Form, text: str) -> Piece:
        """The same text under the same form is one piece."""
        key, known = int.from_bytes(digest(text)), self._known.setdefault(form, {})
        if (piece := known.get(key)) is None:
            try:
                size = self._spool.write(f"{text}\n".encode())  # JSON holds no raw line break
            except OSError as error:
                raise JevError(
                    "storage", f"Cannot write a temporary file: {error.strerror}. Free some disk space."
                ) from None
            piece = known[key] = Piece(form, self._end, estimate_tokens(text))
            self._end += size
        return piece

    def seal(self) -> list[Piece]:
        """Every piece, in the order of its hash: a shuffle that is the same on every run. Nothing is added after."""
        known, self._known = self._known, {}
        return [pieces[key] for pieces in known.values() for key in sorted(pieces)]

    def text(self, piece: Piece) -> str:
        self._spool.seek(piece.offset)
        return self._spool.readline()[:-1].decode()


def in_groups(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while group := list(islice(remaining, size)):
        yield group


async def off_the_loop(steps: Iterator[None]) -> None:
    """Runs each step in a thread, so other calls are answered meanwhile and a cancel takes effect between steps."""
    while await asyncio.to_thread(next, steps, True) is None:
        pass
