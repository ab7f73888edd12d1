"""Cuts text into chunks of whole lines."""

from collections.abc import Iterator
from typing import NamedTuple

from jev_plugin.model.tokens import estimate_tokens


class Chunk(NamedTuple):
    first: int  # line numbers, from 1
    last: int
    text: str


def split_lines(text: str) -> list[str]:
    """With their endings. `str.splitlines` also cuts at form feeds and the like, which would shift line numbers."""
    *ended, rest = text.split("\n")
    return [line + "\n" for line in ended] + ([rest] if rest else [])


def cut_into_chunks(text: str, most_tokens: int) -> Iterator[Chunk]:
    """Together the chunks are the text, exactly. Once half full, a chunk ends where an unindented block starts."""
    held: list[str] = []
    first = tokens = 0
    for number, line in enumerate(split_lines(text), 1):
        size = estimate_tokens(line)
        starts_block = bool(held) and held[-1].isspace() and not line[0].isspace()
        if held and (tokens + size > most_tokens or (starts_block and tokens > most_tokens / 2)):
            yield Chunk(first, number - 1, "".join(held))
            held, tokens = [], 0
        if size > most_tokens:
            yield from (Chunk(number, number, part) for part in _halves(line, most_tokens))
            continue
        first = first if held else number
        held.append(line)
        tokens += size
    if held:
        yield Chunk(first, first + len(held) - 1, "".join(held))


def _halves(line: str, most_tokens: int) -> Iterator[str]:
    if len(line) < 2 or estimate_tokens(line) <= most_tokens:
        yield line
        return
    middle = len(line) // 2
    cut = line.rfind(" ", middle // 2, middle) + 1 or middle
    yield from _halves(line[:cut], most_tokens)
    yield from _halves(line[cut:], most_tokens)
