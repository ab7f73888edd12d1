"""The cache's rules: which stored answers may stand for a request."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jev_plugin.config.providers import is_jev, names_a_version
from jev_plugin.jsontext import digest
from jev_plugin.judge.work import Job, Request
from jev_plugin.model.answers import Answer, decode_answer, encode_answers
from jev_plugin.store.cache import Cache, Entry
from jev_plugin.store.database import HOUR_MS


class Resolution(NamedTuple):
    version: str  # what answers to the requested name, as far as is known
    is_trusted: bool  # if not, a live reply must confirm it before its answers are used


class Memory:
    def __init__(self, cache: Cache, endpoint: str) -> None:
        self._cache = cache
        self._endpoint = endpoint

    def resolve(self, model: str) -> Resolution:
        version, age_ms = self._cache.alias(self._endpoint, model) or (model, 0)
        return Resolution(version, version == model or age_ms < HOUR_MS)

    def recall(self, version: str, requests: Sequence[Request], job: Job) -> list[list[Entry | None]]:
        if not job.use_cache:
            return [[None] * len(request.ids) for request in requests]
        keys = [self._keys(version, request) for request in requests]
        # A gateway that only echoes the alias gives no sign when it moves.
        max_age_ms = math.inf if names_a_version(version) else HOUR_MS
        found = self._cache.get([key for some in keys for key in some], max_age_ms, job.work)
        recalled = [[found.get(key) for key in some] for some in keys]
        if is_jev(version):
            return recalled
        return [entries if all(entries) else [None] * len(entries) for entries in recalled]

    def remember(
        self, job: Job, version: str, request: Request, answers: Sequence[Answer], tokens: tuple[int, int]
    ) -> None:
        input_share, output_share = (count / len(answers) for count in tokens)
        entries = [Entry(encode_answers(answer), input_share, output_share) for answer in answers]
        self._cache.put(self._keys(version, request), entries, job.work)
        self._cache.remember_alias(self._endpoint, job.model, version)

    def _keys(self, version: str, request: Request) -> list[bytes]:
        scope = f"{self._endpoint} {version!r}"
        if is_jev(version):
            return self._cache.keys(scope, request.state, request.questions)
        # Another model may decide a request's questions together, so the whole request is the key.
        whole = f"{scope} {digest(request.questions_json()).hex()}"
        return self._cache.keys(whole, request.state, [str(position) for position in range(len(request.ids))])


def answer_of(entry: Entry) -> Answer:
    return decode_answer(entry.answer)
