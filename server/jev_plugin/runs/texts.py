"""The distinct texts of one run. Their bytes wait in a temporary file, so memory grows only with their number."""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.sources.spool import Spool

_HASH_BYTES = 16
_NUMBER_BYTES = 4
_BUCKETS = 8_192
_GROUP_TEXTS = 512
_GROUP_TOKENS = 100_000


class _NumbersByHash:
    """A dict would take seven times the memory. Each bucket here is a string of hashes, each followed by its number."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def setdefault(self, text_hash: bytes, number: int) -> int:
        bucket = self._buckets[hash(text_hash) % _BUCKETS]
        at = bucket.find(text_hash)
        if at < 0:
            bucket += text_hash + number.to_bytes(_NUMBER_BYTES)
            return number
        return int.from_bytes(bucket[at + _HASH_BYTES : at + _HASH_BYTES + _NUMBER_BYTES])


class Texts:
    """A text is known by its number, from 0 in the order first seen. What is known of it is in parallel lists."""

    def __init__(self, fingerprint: Callable[[str], bytes], subject_of: Callable[[str], str] = str) -> None:
        self._fingerprint = fingerprint
        self._subject_of = subject_of
        self._spool = Spool()
        self._hashes = bytearray()
        self._subjects = bytearray()
        self._numbers: dict[RequestBuilder, _NumbersByHash] = defaultdict(_NumbersByHash)
        self.builders: list[RequestBuilder] = []
        self.tokens = array("i")

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, builder: RequestBuilder, texts: list[str]) -> list[int]:
        """Returns their numbers. The same text under the same questions gets the same number."""
        known = self._numbers[builder]
        numbers, new_texts, new_hashes = [], [], []
        next_number = len(self)
        for text, text_hash in zip(texts, map(self._fingerprint, texts), strict=True):
            number = known.setdefault(text_hash, next_number)
            if number == next_number:
                new_texts.append(text)
                new_hashes.append(text_hash)
                next_number += 1
            numbers.append(number)
        self._keep(builder, new_texts, new_hashes)
        return numbers

    def seal(self) -> None:
        """Frees what only `add` needs."""
        self._numbers.clear()

    def read(self, numbers: Sequence[int]) -> list[str]:
        if not numbers:
            return []
        first, last = numbers[0], numbers[-1]
        if list(numbers) == list(range(first, last + 1)):
            return self._read_stretch(first, last)
        return [self._read_stretch(number, number)[0] for number in numbers]

    def hashes(self, numbers: Iterable[int]) -> list[bytes]:
        return _slices(self._hashes, numbers)

    def subjects(self, numbers: Iterable[int]) -> list[bytes]:
        return _slices(self._subjects, numbers)

    def digest(self) -> bytes:
        """Of all the subjects, in order."""
        return hashlib.blake2b(self._subjects).digest()

    def find(self, text_hash: bytes) -> str | None:
        at = self._hashes.find(text_hash)
        return None if at < 0 else self.read([at // _HASH_BYTES])[0]

    def in_groups(self, numbers: Iterable[int]) -> Iterator[list[int]]:
        """Groups that are quick to handle and small in memory, whatever the size of the texts."""
        group: list[int] = []
        tokens = 0
        for number in numbers:
            group.append(number)
            tokens += self.tokens[number]
            if len(group) == _GROUP_TEXTS or tokens > _GROUP_TOKENS:
                yield group
                group, tokens = [], 0
        if group:
            yield group

    def _keep(self, builder: RequestBuilder, texts: list[str], hashes: list[bytes]) -> None:
        lines = [f"{text}\n".encode() for text in texts]  # JSON holds no raw line break
        self._spool.extend(lines)
        self._hashes += b"".join(hashes)
        self._subjects += b"".join(
            text_hash if subject == text else self._fingerprint(subject)
            for text, text_hash, subject in zip(texts, hashes, map(self._subject_of, texts), strict=True)
        )
        self.builders += [builder] * len(texts)
        self.tokens.extend(map(estimate_tokens, texts))

    def _read_stretch(self, first: int, last: int) -> list[str]:
        return self._spool.read(first, last).decode().split("\n")[:-1]


def _slices(hashes: bytearray, numbers: Iterable[int]) -> list[bytes]:
    with memoryview(hashes) as view:
        return [view[n * _HASH_BYTES : (n + 1) * _HASH_BYTES].tobytes() for n in numbers]
