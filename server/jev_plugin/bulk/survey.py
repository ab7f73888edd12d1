"""Reads a source into a batch, and turns the answered batch back into items."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jev_plugin.bulk.batch import Batch, Piece, in_groups
from jev_plugin.config.providers import is_jev
from jev_plugin.errors import JevError, shortened
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Form
from jev_plugin.model.answers import UNCERTAIN_BELOW, Answer, decode_answers, encode_answers
from jev_plugin.model.decisions import decide
from jev_plugin.model.items import Item
from jev_plugin.model.thresholds import Threshold
from jev_plugin.model.tokens import STATE_LIMIT
from jev_plugin.model.vocabulary import GATES
from jev_plugin.sources.source import Source
from jev_plugin.store.runs import StoredAnswer, StoredItem

NOT_SAMPLED = "outside the sample"

_SAFE_STATE_TOKENS = STATE_LIMIT * 3 // 4  # the estimate can be a quarter too low
_OTHER_MODEL_ITEM_TOKENS = 2_000  # local models have short contexts
_SMALLEST_ITEM_TOKENS = 200
_EXAMPLE_REFS = 5

Chunks = tuple[tuple[str, Piece], ...]
Content = Piece | Chunks | str | JevError


class Entry(NamedTuple):
    """One item: its text, its chunks, why it was skipped, or its fault."""

    ref: str
    content: Content

    @property
    def pieces(self) -> list[Piece]:
        if isinstance(self.content, Piece):
            return [self.content]
        return [piece for _, piece in self.content] if isinstance(self.content, tuple) else []

    @property
    def error(self) -> JevError | None:
        if isinstance(self.content, JevError):
            return self.content
        return next((piece.error for piece in self.pieces if piece.error), None)

    def best(self) -> list[tuple[Answer, str | None, Piece]]:
        """For each question: the answer, and the chunk that gave it. A choice goes by its surest chunk."""
        parts = self.content if isinstance(self.content, tuple) else [(None, piece) for piece in self.pieces]
        by_part = [[(answer, ref, piece) for answer in decode_answers(piece.answers or "")] for ref, piece in parts]
        if len(by_part) == 1:
            return by_part[0]
        return [max(answers, key=lambda found: found[0].value) for answers in zip(*by_part, strict=True)]


def largest_item_tokens(form: Form, version: str) -> int:
    room = _SAFE_STATE_TOKENS - form.shared_tokens - form.longest_question_tokens
    if room < _SMALLEST_ITEM_TOKENS:
        raise JevError(
            "too_large",
            f"The context and the longest question leave no room for an item within {STATE_LIMIT:,} tokens. "
            "Shorten them.",
        )
    return room if is_jev(version) else min(room, _OTHER_MODEL_ITEM_TOKENS)


def entry_of(item: Item, form: Form, batch: Batch) -> Entry:
    if problem := item.skipped or item.fault:
        return Entry(item.ref, problem)
    if len(item.parts) == 1 and item.parts[0].ref == item.ref:
        return Entry(item.ref, batch.add(form, item.parts[0].text))
    return Entry(item.ref, tuple((part.ref, batch.add(form, part.text)) for part in item.parts))


class Entries:
    """Every item of a source, in order. Two lists take much less memory than an object for each."""

    def __init__(self) -> None:
        self._refs: list[str] = []
        self._contents: list[Content] = []

    def __iter__(self) -> Iterator[Entry]:
        return map(Entry, self._refs, self._contents)

    def __getitem__(self, position: int) -> Entry:
        return Entry(self._refs[position], self._contents[position])

    def read(self, source: Source, form: Form, batch: Batch) -> Iterator[None]:
        for count, item in enumerate(item for items in source.items() for item in items):
            self._refs.append(item.ref)
            self._contents.append(entry_of(item, form, batch).content)
            if count % 1_000 == 999:
                yield

    def keep_sample(self, limit: int) -> bool:
        """Whether any were left out. It keeps one from each of `limit` equal stretches, at a random place."""
        candidates = [position for position, entry in enumerate(self) if entry.pieces]
        if len(candidates) <= limit:
            return False
        dice = random.Random(0)
        bounds = [len(candidates) * n // limit for n in range(limit + 1)]
        kept = {candidates[dice.randrange(bounds[n], bounds[n + 1])] for n in range(limit)}
        for position in candidates:
            if position not in kept:
                self._contents[position] = NOT_SAMPLED
        return True


class Tally:
    """Counts every item once, as judged, failed or skipped."""

    def __init__(self, form: Form, thresholds: Sequence[Threshold | None]) -> None:
        self._thresholds = thresholds
        self._questions = list(form.questions.values())
        self.counts = dict.fromkeys(("total", "judged", "cached", "failed", "skipped"), 0)
        self.read_tokens = 0
        self._decisions = [[0] * len(question.outcomes) for question in form.questions.values()]
        self._uncertain = [0] * len(thresholds)
        self._gates: list[Counter[str]] = [Counter() for _ in thresholds]
        self._problems: dict[str, dict[str, Json]] = {"failed": {}, "skipped": {}}

    def count_unjudged(self, entry: Entry) -> tuple[str, Json] | None:
        """The item's status and its error, unless it has answers or may still get them."""
        self.counts["total"] += 1
        if isinstance(entry.content, str):
            status, key, facts = "skipped", entry.content, {"reason": entry.content}
            error: Json = {"kind": "skipped", "message": entry.content}
        elif fault := entry.error:
            status, key, error = "failed", fault.kind, fault.to_json()
            facts = {"kind": fault.kind, "message": shortened(fault.message, 240)}
        else:
            return None
        self.counts[status] += 1
        group = self._problems[status].setdefault(key, {**facts, "count": 0})
        group["count"] += 1
        if group["count"] <= _EXAMPLE_REFS and key != NOT_SAMPLED:
            group.setdefault("refs", []).append(entry.ref)
        return status, error

    def stored_items(self, entries: Entries, batch: Batch, *, keep_text: bool) -> Iterator[list[StoredItem]]:
        items = (self._stored(position, entry, batch, keep_text) for position, entry in enumerate(entries))
        return in_groups(filter(None, items), 1_000)

    def problems(self) -> Json:
        return {status: list(groups.values()) for status, groups in self._problems.items() if groups}

    def by_question(self) -> list[Json]:
        return [
            {"decisions": decisions, "uncertain": uncertain, "gates": dict(gates)}
            for decisions, uncertain, gates in zip(self._decisions, self._uncertain, self._gates, strict=True)
        ]

    def _stored(self, position: int, entry: Entry, batch: Batch, keep_text: bool) -> StoredItem | None:
        if unjudged := self.count_unjudged(entry):
            status, error = unjudged
            if "status" in error and not keep_text:
                error["message"] = f"HTTP {error['status']}"  # the server's words may quote a question
            return None if entry.content == NOT_SAMPLED else StoredItem(position, entry.ref, status, encode(error))
        pieces, best = entry.pieces, entry.best()
        self.counts["judged"] += 1
        if any(piece.was_sent for piece in pieces):
            self.read_tokens += sum(piece.tokens for piece in pieces)
        else:
            self.counts["cached"] += 1
        texts = {piece: batch.text(piece) for piece in {piece for _, _, piece in best}}
        answers = []
        for n, ((answer, part, piece), threshold) in enumerate(zip(best, self._thresholds, strict=True)):
            decision, gate = answer.pick, None
            if threshold:
                decision, gate = (
                    decide(self._questions[n], answer, threshold).outcome,
                    GATES.index(threshold.gate(answer)),
                )
                self._gates[n][GATES[gate]] += 1
            self._decisions[n][decision] += 1
            self._uncertain[n] += answer.certainty < UNCERTAIN_BELOW
            answers.append(StoredAnswer(decision, answer.value, answer.certainty, gate, texts[piece], part))
        outcome = pieces[0].answers if len(pieces) == 1 else encode_answers([answer for answer, _, _ in best])
        return StoredItem(position, entry.ref, "judged", outcome or "", answers)
