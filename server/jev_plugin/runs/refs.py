"""The refs of a run's items. A list of strings would take four times the memory."""

from array import array
from itertools import accumulate


class Refs:
    def __init__(self) -> None:
        self._data = bytearray()
        self._offsets = array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, position: int) -> str:
        return self._data[self._offsets[position] : self._offsets[position + 1]].decode()

    def extend(self, refs: list[str]) -> None:
        encoded = [ref.encode() for ref in refs]
        self._data += b"".join(encoded)
        self._offsets.extend(accumulate(map(len, encoded), initial=self._offsets.pop()))
