"""Some of a run's items. A byte for each item makes a million of them quick to combine, and SQLite can read it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress

_OPPOSITE = bytes.maketrans(b"\0\1", b"\1\0")


@dataclass(frozen=True)
class Subset:
    flags: bytes  # 1 at the position of each member, and 0 elsewhere

    @classmethod
    def of(cls, positions: Iterable[int], size: int) -> Subset:
        flags = bytearray(size)
        for position in positions:
            flags[position] = 1
        return cls(bytes(flags))

    @classmethod
    def everything(cls, size: int) -> Subset:
        return cls(b"\1" * size)

    def __and__(self, other: Subset) -> Subset:
        return Subset((int.from_bytes(self.flags) & int.from_bytes(other.flags)).to_bytes(len(self.flags)))

    def __or__(self, other: Subset) -> Subset:
        return Subset((int.from_bytes(self.flags) | int.from_bytes(other.flags)).to_bytes(len(self.flags)))

    def __invert__(self) -> Subset:
        return Subset(self.flags.translate(_OPPOSITE))

    def __len__(self) -> int:
        return self.flags.count(1)

    def __bool__(self) -> bool:
        return 1 in self.flags

    def __contains__(self, position: int) -> bool:
        return bool(self.flags[position])

    def __iter__(self) -> Iterator[int]:
        return compress(range(len(self.flags)), self.flags)
