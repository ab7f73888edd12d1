"""Turns answered texts back into finished items: it decides and counts them, and makes their rows for the store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode
from jev_plugin.model.answers import decode_answers, encode_answers
from jev_plugin.model.decisions import Judgment, decide
from jev_plugin.model.questions import Questions
from jev_plugin.model.thresholds import GATES, Threshold
from jev_plugin.runs.pipeline import Answered, Failed
from jev_plugin.runs.prepared import Prepared, Wanted, best_chunks
from jev_plugin.runs.tally import Tallier
from jev_plugin.sources.records import in_batches
from jev_plugin.store.items import ItemRows

_ITEMS_PER_WRITE = 512
_Columns = tuple[int, float, float, int | None]  # decision, value, certainty and gate, as they are stored


class Finisher:
    def __init__(
        self, run: int, prepared: Prepared, wanted: Wanted, questions: Questions, thresholds: Sequence[Threshold | None]
    ) -> None:
        self._run = run
        self._prepared = prepared
        self._wanted = wanted
        self._questions = list(questions.values())
        self._thresholds = thresholds
        # Many items have the same outcome, and it is decided once.
        self._decided = lru_cache(maxsize=4_096)(self._decide)
        self._chunk_outcomes: dict[int, dict[int, str]] = {}  # by item and text, until all of an item's are in
        self._paid_items: set[int] = set()  # of those in chunks
        self._failed_items: set[int] = set()
        self.tallier = Tallier(questions, len(prepared.refs))
        self.paid_tokens = 0

    def unjudgeable(self) -> Iterator[ItemRows]:
        """The items that are known to be skipped or faulty before anything is asked."""
        prepared = self._prepared
        for skipped in in_batches(prepared.skipped_at.items(), _ITEMS_PER_WRITE):
            yield ItemRows([self._skipped(position, reason) for position, reason in skipped])
        for faults in in_batches(prepared.fault_at.items(), _ITEMS_PER_WRITE):
            yield ItemRows([self._failed(position, fault) for position, fault in faults])
        for reason, items in prepared.left_out.items():
            self.tallier.add_left_out(reason, len(items))

    def left_out(self) -> Iterator[ItemRows]:
        """They have been counted already."""
        refs = self._prepared.refs
        for reason, items in self._prepared.left_out.items():
            why = encode({"kind": "skipped", "message": reason})
            for positions in in_batches(items):
                yield ItemRows([(self._run, position, refs[position], "skipped", why) for position in positions])

    def finish(self, event: Answered | Failed) -> Iterator[ItemRows]:
        for holders in in_batches(self._wanted.positions_of(event.texts), _ITEMS_PER_WRITE):
            if isinstance(event, Answered):
                yield self._judged(event, holders)
            else:
                new = [position for position, _ in holders if position not in self._failed_items]
                self._failed_items.update(new)
                yield ItemRows([self._failed(position, event.error) for position in dict.fromkeys(new)])

    def _judged(self, answered: Answered, holders: list[tuple[int, int]]) -> ItemRows:
        """`holders` has each item's position, and its text's index in `answered`."""
        run, refs, texts = self._run, self._prepared.refs, self._prepared.texts
        rows = ItemRows()
        if chunks_at := self._prepared.chunks_at:
            for position, index in holders:
                if position in chunks_at:
                    self._add_chunk(rows, position, answered, index)
            holders = [(position, index) for position, index in holders if position not in chunks_at]

        positions = [position for position, _ in holders]
        numbers = [answered.texts[index] for _, index in holders]
        outcomes = [answered.outcomes[index] for _, index in holders]
        hashes, subjects = texts.hashes(numbers), texts.subjects(numbers)
        distinct = dict(zip(numbers, hashes, strict=True))
        rows.texts += zip(distinct.values(), texts.read(list(distinct)), strict=True)
        rows.items += [(run, n, refs[n], "judged", outcome) for n, outcome in zip(positions, outcomes, strict=True)]
        columns = {
            outcome: self._count(outcome, items, answered.is_paid) for outcome, items in Counter(outcomes).items()
        }
        for question in range(len(self._questions)):
            rows.answers += [
                (run, question, position, *columns[outcome][question], text_hash, subject, None)
                for position, outcome, text_hash, subject in zip(positions, outcomes, hashes, subjects, strict=True)
            ]
        if answered.is_paid:
            self.paid_tokens += sum(texts.tokens[number] for number in numbers)
        return rows

    def _add_chunk(self, rows: ItemRows, position: int, answered: Answered, index: int) -> None:
        """Adds the item's rows if this was the last of its chunks."""
        texts, chunks, text = self._prepared.texts, self._prepared.chunks_at[position], answered.texts[index]
        known = self._chunk_outcomes.setdefault(position, {})
        known[text] = answered.outcomes[index]
        if answered.is_paid:
            self._paid_items.add(position)
            self.paid_tokens += texts.tokens[text]
        if not all(chunk.text in known for chunk in reversed(chunks)):
            return

        del self._chunk_outcomes[position]
        answers = [decode_answers(known[chunk.text]) for chunk in chunks]
        best = best_chunks(answers)
        outcome = encode_answers([answers[chunk][question] for question, chunk in enumerate(best)])
        rows.items.append((self._run, position, self._prepared.refs[position], "judged", outcome))
        for question, columns in enumerate(self._count(outcome, 1, position in self._paid_items)):
            chunk = chunks[best[question]]
            (text_hash,), (subject,) = texts.hashes([chunk.text]), texts.subjects([chunk.text])
            rows.texts.append((text_hash, texts.read([chunk.text])[0]))
            rows.answers.append((self._run, question, position, *columns, text_hash, subject, chunk.ref))

    def _count(self, outcome: str, items: int, is_paid: bool) -> list[_Columns]:
        judgments, columns = self._decided(outcome)
        self.tallier.add_judged(judgments, items, is_paid=is_paid)
        return columns

    def _decide(self, outcome: str) -> tuple[list[Judgment], list[_Columns]]:
        judgments = list(map(decide, self._questions, decode_answers(outcome), self._thresholds, strict=True))
        columns = [
            (each.outcome, each.answer.value, each.certainty, GATES.index(each.gate) if each.gate else None)
            for each in judgments
        ]
        return judgments, columns

    def _skipped(self, position: int, reason: str) -> tuple[int, int, str, str, str]:
        ref = self._prepared.refs[position]
        self.tallier.add_skipped(ref, reason)
        return self._run, position, ref, "skipped", encode({"kind": "skipped", "message": reason})

    def _failed(self, position: int, error: JevError) -> tuple[int, int, str, str, str]:
        ref = self._prepared.refs[position]
        self.tallier.add_failed(ref, error)
        return self._run, position, ref, "failed", encode(error.to_json())
