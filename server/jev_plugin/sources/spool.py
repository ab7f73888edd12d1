"""Bytes that wait in a nameless temporary file, so that memory grows only with the number of pieces."""

import tempfile
import weakref
from array import array
from collections.abc import Sequence
from itertools import accumulate

from jev_plugin.errors import JevError

_KEPT_IN_MEMORY_BYTES = 2**20


class Spool:
    """A piece is known by its number, from 0 in the order added."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY_BYTES)  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def extend(self, pieces: Sequence[bytes]) -> None:
        try:
            self._file.seek(self._offsets[-1])
            self._file.write(b"".join(pieces))
        except OSError as error:
            message = f"Cannot write a temporary file: {error.strerror}. Free some disk space."
            raise JevError("storage", message) from None
        self._offsets.extend(accumulate(map(len, pieces), initial=self._offsets.pop()))

    def read(self, first: int, last: int | None = None) -> bytes:
        """One piece, or those from `first` to `last` joined."""
        start, end = self._offsets[first], self._offsets[(first if last is None else last) + 1]
        self._file.seek(start)
        return self._file.read(end - start)
