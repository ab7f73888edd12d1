"""Puts the sides of a file's hunks back in their file: what it was before the change, and what it is after."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from jev_plugin.sources.readers.diffs import Side

OLD, NEW = 0, -1


class Version:
    """The lines of a file on one side of a change, or those of one hunk where the file cannot be had."""

    def __init__(self, lines: list[str], *, has_start: bool, has_end: bool) -> None:
        self.lines = lines
        self.has_start = has_start
        self.has_end = has_end

    @cached_property
    def text(self) -> str:
        return "\n".join([*self.lines, ""])


class Placed(NamedTuple):
    side: Side
    version: Version
    start: int  # of the side's lines among the version's, from 0

    @property
    def end(self) -> int:
        return self.start + len(self.side.lines)


def alone(hunks: Sequence[Sequence[Side]]) -> list[list[Placed]]:
    placed = []
    for sides in hunks:
        is_whole = any(side.first == 1 and not side.lines for side in sides)  # a new file, or a deleted one
        versions = [Version(side.lines, has_start=side.first == 1, has_end=is_whole) for side in sides]
        placed.append([Placed(side, version, 0) for side, version in zip(sides, versions, strict=True)])
    return placed


def matches(hunks: Sequence[Sequence[Side]], lines: list[str], known: int) -> bool:
    """Whether these lines are the file on that side. A side without lines proves nothing."""
    sides = [sides[known] for sides in hunks]
    is_same = all(lines[side.first - 1 : side.first - 1 + len(side.lines)] == side.lines for side in sides)
    return is_same and any(side.lines for side in sides)


def in_file(hunks: Sequence[Sequence[Side]], lines: list[str], known: int) -> list[list[Placed]]:
    """`lines` is the file on the `known` side. Between the hunks, the other sides are the same."""
    versions = [Version([], has_start=True, has_end=True) for _ in hunks[0]]
    placed: list[list[Placed]] = []
    copied = 0
    for sides in hunks:
        start = sides[known].first - 1
        placed.append([])
        for side, version in zip(sides, versions, strict=True):
            version.lines += lines[copied:start]
            placed[-1].append(Placed(side, version, len(version.lines)))
            version.lines += side.lines
        copied = start + len(sides[known].lines)
    for version in versions:
        version.lines += lines[copied:]
    return placed
