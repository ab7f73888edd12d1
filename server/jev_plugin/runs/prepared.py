"""The first stage: a source's items, each pointing to its text among the run's distinct texts."""

import hashlib
import random
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode
from jev_plugin.model.answers import Answer
from jev_plugin.model.items import NOT_SAMPLED, Item
from jev_plugin.model.subsets import Subset
from jev_plugin.model.tokens import STATE_LIMIT
from jev_plugin.runs.refs import Refs
from jev_plugin.runs.texts import Texts
from jev_plugin.sets.shared_context import too_large_context

NO_TEXT = -1
_SAFE_STATE_TOKENS = STATE_LIMIT * 3 // 4  # the estimate can be a quarter too low
_LOCAL_ITEM_TOKENS = 2_000  # local models have short contexts
_SMALLEST_ITEM_TOKENS = 200


@dataclass(frozen=True, slots=True)
class Chunk:
    ref: str
    text: int


@dataclass
class Prepared:
    """An item is known by its position. Nearly all are one text, and lists hold those in far less memory."""

    texts: Texts
    refs: Refs = field(default_factory=Refs)
    text_at: array[int] = field(default_factory=lambda: array("i"))
    chunks_at: dict[int, list[Chunk]] = field(default_factory=dict)
    skipped_at: dict[int, str] = field(default_factory=dict)
    fault_at: dict[int, JevError] = field(default_factory=dict)
    left_out: dict[str, Subset] = field(default_factory=dict)  # by reason

    def add(self, builder: RequestBuilder, items: Sequence[Item]) -> None:
        numbers = self.texts.add(builder, [part.text for item in items for part in item.parts])
        if all(len(item.parts) == 1 and item.parts[0].ref == item.ref for item in items):
            self.text_at.extend(numbers)
        else:
            remaining = iter(numbers)
            for position, item in enumerate(items, len(self.refs)):
                self._add_one(position, item, [Chunk(part.ref, next(remaining)) for part in item.parts])
        self.refs.extend([item.ref for item in items])

    def chunks(self, position: int) -> list[Chunk]:
        """An item that is one text is its own only chunk. One that was skipped or has a fault has none."""
        text = self.text_at[position]
        return self.chunks_at.get(position, []) if text == NO_TEXT else [Chunk(self.refs[position], text)]

    def judgeable(self) -> Subset:
        """The items that have something to judge, and have not been left out."""
        items = ~Subset.of(chain(self.skipped_at, self.fault_at), len(self.refs))
        for left_out in self.left_out.values():
            items &= ~left_out
        return items

    @property
    def is_sample(self) -> bool:
        """A run of pairs has made its choice before the pairs are read."""
        return bool(self.left_out.get(NOT_SAMPLED)) or NOT_SAMPLED in self.skipped_at.values()

    def digest(self) -> str:
        """Of which text stands at each position, and of which items were chosen before any sample was taken."""
        found = hashlib.blake2b(self.texts.digest() + self.text_at.tobytes())
        found.update(
            encode([[at, *(chunk.text for chunk in chunks)] for at, chunks in self.chunks_at.items()]).encode()
        )
        chosen = self.judgeable() | self.left_out.get(NOT_SAMPLED, Subset.of((), len(self.refs)))
        found.update(chosen.flags)
        return found.hexdigest()

    def _add_one(self, position: int, item: Item, chunks: list[Chunk]) -> None:
        is_whole = len(chunks) == 1 and chunks[0].ref == item.ref
        self.text_at.append(chunks[0].text if is_whole else NO_TEXT)
        if item.skipped:
            self.skipped_at[position] = item.skipped
        elif item.fault:
            self.fault_at[position] = item.fault
        elif not is_whole:
            self.chunks_at[position] = chunks


class Wanted:
    """The items that a run is to judge, and the way back from a text to those that hold it."""

    def __init__(self, prepared: Prepared, items: Subset) -> None:
        self.items = items
        self.item_count = len(items)
        self.texts = array("i")
        self._first_position = array("i", [NO_TEXT]) * len(prepared.texts)
        self._later_positions: dict[int, list[int]] = defaultdict(list)
        for position in items:
            text = prepared.text_at[position]
            for number in {chunk.text: None for chunk in prepared.chunks_at[position]} if text == NO_TEXT else (text,):
                if self._first_position[number] == NO_TEXT:
                    self._first_position[number] = position
                    self.texts.append(number)
                else:
                    self._later_positions[number].append(position)

    @property
    def has_repeats(self) -> bool:
        return bool(self._later_positions)

    def positions_of(self, texts: Sequence[int]) -> list[tuple[int, int]]:
        """Each item that holds one of these texts, as its position and the text's index in `texts`."""
        found = [(self._first_position[text], index) for index, text in enumerate(texts)]
        if self._later_positions:
            later = self._later_positions.get
            found += [(position, index) for index, text in enumerate(texts) for position in later(text, ())]
        return found


def spread_sample(items: Subset, size: int) -> Subset:
    """One from each of `size` equal stretches, at a random place that is the same every time."""
    positions = array("i", items)
    if len(positions) <= size:
        return items
    dice = random.Random(0)
    bounds = [len(positions) * n // size for n in range(size + 1)]
    return Subset.of((positions[dice.randrange(bounds[n], bounds[n + 1])] for n in range(size)), len(items.flags))


def best_chunks(answers_by_chunk: Sequence[Sequence[Answer]]) -> list[int]:
    """For each question, the index of the chunk that speaks for the item. A choice goes by its surest chunk."""
    return [
        max(range(len(answers)), key=[answer.value for answer in answers].__getitem__)
        for answers in zip(*answers_by_chunk, strict=True)
    ]


def largest_item_tokens(builder: RequestBuilder, *, is_local: bool) -> int:
    room = _SAFE_STATE_TOKENS - builder.shared_tokens - builder.longest_question_tokens
    if room < _SMALLEST_ITEM_TOKENS and builder.shared_tokens > builder.longest_question_tokens:
        raise too_large_context(f"about {builder.shared_tokens:,}")
    if room < _SMALLEST_ITEM_TOKENS:
        raise JevError(
            "too_large", f"The longest question leaves no room for an item within {STATE_LIMIT:,} tokens. Shorten it."
        )
    return min(room, _LOCAL_ITEM_TOKENS) if is_local else room
