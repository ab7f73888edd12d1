"""An inverted index that finds a text's likeliest partners, so that only those pairs need to be judged.

A search has two steps, and each does a bounded amount of work. The postings of the text's rarest terms give a
shortlist, which is then ranked on all terms. FTS5 has no such bound: it scores every row that matches.
"""

import heapq
import math
import sqlite3
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Self

import msgspec

from jev_plugin.errors import JevError
from jev_plugin.model.search_terms import search_terms

_LONGEST_POSTINGS = 2_500  # a term that more texts have leads to the first of them only
# The work of one search.
_POSTINGS_FETCHED = 40_000
_POSTINGS_SCORED = 7_000
_CONTENDERS = 500
_SHORTLIST = 30

_RARITY_POWER = 3  # TF-IDF has 2. With 3, one model number outweighs several ordinary words.

_FREQUENCY_SLOTS = 1 << 22  # terms that share a slot only seem a little more common than they are
_TEXTS_PER_STATEMENT = 500
_POSTINGS_PER_STATEMENT = 200_000

# Lists are JSON, so that a statement takes one value and returns one. With a row for each, the thread would queue
# for Python's lock again after every row.
_SETUP = (
    "PRAGMA journal_mode = OFF",
    "PRAGMA cache_size = -24000",  # kilobytes; the rest goes to the file
    "CREATE TABLE texts (number INTEGER PRIMARY KEY, terms TEXT NOT NULL)",
    "CREATE TABLE postings (term INTEGER PRIMARY KEY, positions TEXT NOT NULL)",
)
_ADD_TEXTS = "INSERT INTO texts SELECT CAST(key AS INTEGER), value FROM json_each(?)"
_READ_TEXTS = """SELECT '{' || group_concat('"' || number || '":' || terms) || '}'
                 FROM json_each(?) CROSS JOIN texts ON number = value"""
_ADD_POSTINGS = """INSERT INTO postings SELECT CAST(key AS INTEGER), trim(value, '[]') FROM json_each(?) WHERE true
                   ON CONFLICT (term) DO UPDATE SET positions = positions || ',' || excluded.positions"""
_READ_POSTINGS = """SELECT '{' || group_concat('"' || term || '":"' || positions || '"') || '}'
                    FROM json_each(?) CROSS JOIN postings ON term = value"""

_decode_texts = msgspec.json.Decoder(dict[int, list[int]]).decode
_decode_postings = msgspec.json.Decoder(dict[int, str]).decode
_decode_positions = msgspec.json.Decoder(list[int]).decode


class CandidateIndex:
    """Add every text, then search. Any thread may use the index, but only one at a time.

    A text scores the weights of the terms that it shares with the query, divided by the square root of its own
    number of terms. Memory holds fixed-size buffers and 16 bytes per text; the rest is in a temporary file.
    """

    def __init__(self) -> None:
        # An empty name makes a private database, whose file is deleted even if the process is killed.
        self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._frequencies = array("I", [0]) * _FREQUENCY_SLOTS  # how many texts have each term
        # A text's position is its rank by number.
        self._numbers = array("q")
        self._norms = array("d")
        self._is_built = False
        for statement in _SETUP:
            self._execute(statement)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def add(self, texts: Iterable[tuple[int, str]]) -> None:
        """Each text has a number of its own. The numbers may come in any order."""
        assert not self._is_built, "texts are added before the first search"
        batch: dict[int, list[int]] = {}
        for number, text in texts:
            if terms := _hashed_terms(text):
                batch[number] = terms
                self._numbers.append(number)
            if len(batch) == _TEXTS_PER_STATEMENT:
                self._execute(_ADD_TEXTS, batch)
                batch.clear()
        self._execute(_ADD_TEXTS, batch)

    def nearest(self, text: str, count: int, *, but: int | None = None) -> list[int]:
        """The numbers of up to `count` texts that share a term with `text`, best first, and never `but`.

        Ties go to the lower number. The first search also builds the postings.
        """
        if not self._is_built:
            self._build()
        frequencies: dict[int, int] = {}
        weights: dict[int, float] = {}
        for term in _hashed_terms(text):
            if frequency := self._frequencies[term % _FREQUENCY_SLOTS]:
                frequencies[term] = frequency
                weights[term] = math.log1p(len(self._numbers) / frequency) ** _RARITY_POWER

        shortlist = self._shortlist(_rarest(frequencies), weights, _SHORTLIST + count)
        texts = self._read_texts([number for number in shortlist if number != but])
        # fsum does not depend on the order of the terms, so texts that should tie do.
        scores = {
            number: math.fsum(filter(None, map(weights.get, terms))) / math.sqrt(len(terms))
            for number, terms in texts.items()
        }
        return heapq.nsmallest(count, scores, key=lambda number: (-scores[number], number))

    def _shortlist(self, terms: list[int], weights: dict[int, float], size: int) -> list[int]:
        """The numbers of the texts that score best on `terms` alone, which come rarest first."""
        postings = _decode_postings(self._execute(_READ_POSTINGS, terms) or "{}")
        # The n-grams of one word often lead to the same texts, which need to be scored only once.
        merged: defaultdict[str, float] = defaultdict(float)
        for term in terms:
            if term in postings:
                merged[postings[term]] += weights[term]

        scores: dict[int, float] = {}
        scored = 0
        for listed, weight in merged.items():
            positions = _decode_positions(f"[{listed}]")
            # Once there are enough contenders, commoner terms only choose among them, which costs far less.
            has_enough = len(scores) >= max(_CONTENDERS, size)
            for position in scores.keys() & positions if has_enough else positions:
                scores[position] = scores.get(position, 0.0) + weight
            scored += len(positions)
            if scored >= _POSTINGS_SCORED and len(scores) >= size:
                break
        best = heapq.nsmallest(size, [(-score / self._norms[position], position) for position, score in scores.items()])
        return [self._numbers[position] for _, position in best]

    def _build(self) -> None:
        """Inverts the texts in order of number, so that postings that are cut short keep the lowest."""
        self._numbers = array("q", sorted(self._numbers))
        frequencies = self._frequencies
        postings: defaultdict[int, list[int]] = defaultdict(list)
        pending = 0
        for position, terms in enumerate(self._stored_terms()):
            self._norms.append(math.sqrt(len(terms)))
            for term in terms:
                slot = term % _FREQUENCY_SLOTS
                frequencies[slot] += 1
                if frequencies[slot] <= _LONGEST_POSTINGS:
                    postings[term].append(position)
            pending += len(terms)
            if pending >= _POSTINGS_PER_STATEMENT:
                self._append(postings)
                pending = 0
        self._append(postings)
        self._is_built = True

    def _stored_terms(self) -> Iterator[list[int]]:
        for start in range(0, len(self._numbers), _TEXTS_PER_STATEMENT):
            numbers = self._numbers[start : start + _TEXTS_PER_STATEMENT].tolist()
            texts = self._read_texts(numbers)
            yield from (texts[number] for number in numbers)

    def _read_texts(self, numbers: list[int]) -> dict[int, list[int]]:
        return _decode_texts(self._execute(_READ_TEXTS, numbers) or "{}")

    def _append(self, postings: dict[int, list[int]]) -> None:
        """Moves `postings` to the database, in key order so that each page is visited once."""
        self._execute(_ADD_POSTINGS, {term: postings[term] for term in sorted(postings)})
        postings.clear()

    def _execute(self, sql: str, *values: object) -> Any:
        """Binds each value as JSON, and returns the one value that the statement selects, if any."""
        try:
            rows = self._connection.execute(sql, [msgspec.json.encode(value).decode() for value in values]).fetchall()
        except sqlite3.OperationalError as error:
            raise JevError(
                "storage",
                f"Cannot keep the index of candidates in a temporary file: {error}. "
                "Free some disk space, or set TMPDIR (TMP on Windows) to a folder that has some.",
            ) from None
        return rows[0][0] if rows else None


def _hashed_terms(text: str) -> list[int]:
    """CRC-32 is the same in every process, unlike `hash`. A rare collision costs one needless candidate."""
    return list(map(zlib.crc32, map(str.encode, search_terms(text))))


def _rarest(frequencies: dict[int, int]) -> list[int]:
    """As many of the rarest terms as one search may fetch the postings of."""
    terms = []
    fetched = 0
    for term in sorted(frequencies, key=frequencies.__getitem__):
        terms.append(term)
        fetched += min(frequencies[term], _LONGEST_POSTINGS)
        if fetched >= _POSTINGS_FETCHED:
            break
    return terms
