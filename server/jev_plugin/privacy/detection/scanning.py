"""Cheap searches that say where a rule is worth trying, so that ordinary text meets almost no pattern."""

import re
import string
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

_SHAPE_OF = dict.fromkeys((string.ascii_letters + string.digits + "_-").encode(), ord("w")) | {ord("."): ord(".")}
_WORD_SHAPES = bytes(_SHAPE_OF.get(byte, ord(" ")) for byte in range(256))
_LONG_RUN = b"w" * 19  # no token is shorter than the shortest header of a JWT
_SHORT_TEXT = 2_000  # below this, starting a pattern costs more than running it


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use. Most processes never need most of them."""
    return re.compile(pattern)


class Finding(NamedTuple):
    """Where a secret lies in a text, what it is, and the name of the rule that found it."""

    start: int
    end: int
    kind: str
    rule: str

    def moved(self, by: int) -> Finding:
        return self._replace(start=self.start + by, end=self.end + by)


class Cue(NamedTuple):
    """Lower-case text that a rule cannot do without, and a pattern for what must follow it.

    A cue that is in a text must also be in the text's JSON encoding, because batches are screened in that form.
    So it never asks for a double quote, a backslash or a line break.
    """

    literal: str
    then: str = ""


class Scan:
    """A text, made ready for searches that ignore letter case."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Unlike str.lower(), this keeps every position: each character outside ASCII becomes one "?".
        self._ascii = text.encode("ascii", "replace")
        self.lowered = self._ascii.lower().decode()

    def long_words(self) -> list[tuple[int, int]]:
        """The start and end of each word, dots included, with a long run of letters, digits, dashes and underscores."""
        shapes = self._ascii.translate(_WORD_SHAPES) + b" "
        spans = []
        end = 0
        while (run := shapes.find(_LONG_RUN, end)) >= 0:
            start = shapes.rfind(b" ", 0, run) + 1
            end = shapes.find(b" ", run)
            spans.append((start, end))
        return spans


class CueIndex:
    """Many cues, found with one pass over the text for each distinct literal."""

    def __init__(self, cues: Iterable[Cue]) -> None:
        self._cues: dict[str, list[Cue]] = {}
        for cue in dict.fromkeys(cues):
            self._cues.setdefault(cue.literal, []).append(cue)
        self._patterns = {literal: _pattern(*cues) for literal, cues in self._cues.items()}
        self._ascii_literals = [literal for literal in self._cues if literal.isascii()]
        self._other_literals = [literal for literal in self._cues if not literal.isascii()]

    def locate(self, scan: Scan) -> dict[Cue, list[int]]:
        """The positions of each cue that the text holds."""
        located: dict[Cue, list[int]] = {}
        self._search(scan.lowered, self._ascii_literals, located)
        if not scan.text.isascii():
            self._search(scan.text, self._other_literals, located)
        return located

    def _search(self, text: str, literals: list[str], located: dict[Cue, list[int]]) -> None:
        if len(text) < _SHORT_TEXT:
            literals = [literal for literal in literals if literal in text]
        for literal in literals:
            hits = list(map(re.Match.start, regex(self._patterns[literal]).finditer(text)))
            if not hits:
                continue
            if len(self._cues[literal]) == 1:
                located[self._cues[literal][0]] = hits
                continue
            for cue in self._cues[literal]:
                follows = regex(cue.then).match
                if positions := [hit for hit in hits if follows(text, hit + len(literal))]:
                    located[cue] = positions


def _pattern(*cues: Cue) -> str:
    """For cues that share their literal. It looks ahead, so that one cue never swallows the next."""
    return f"{re.escape(cues[0].literal)}(?={'|'.join(cue.then for cue in cues)})"


def stretches_near(text: str, positions: list[int], reach: int) -> list[tuple[int, int]]:
    """The parts of the text that are within reach of a position. Each runs on to the end of its line."""
    stretches: list[tuple[int, int]] = []
    for position in positions:
        start = max(position - reach, 0)
        if stretches and min(position + reach, len(text)) <= stretches[-1][1]:
            continue
        if stretches and start <= stretches[-1][1]:
            start, _ = stretches.pop()
        line_end = text.find("\n", position + reach)
        stretches.append((start, len(text) if line_end < 0 else line_end))
    return stretches
