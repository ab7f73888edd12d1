"""The cache's rules: which stored answers may stand for a request."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from jev_plugin.answering.jobs import Job
from jev_plugin.answering.requests import Request
from jev_plugin.clock import HOUR_MS, now_ms
from jev_plugin.jsontext import digest
from jev_plugin.model.answers import REFUSED
from jev_plugin.model_names import is_jev, names_a_version
from jev_plugin.store.cache import Cache, CachedAnswer

# A second use within this time is not written down. Rewriting a whole run's answers takes longer than reading them.
_ASK_USE_RESOLUTION_MS = 1_000
_RUN_USE_RESOLUTION_MS = HOUR_MS


@dataclass(frozen=True, slots=True)
class Version:
    """What answers to a model's name, as far as is known."""

    name: str
    is_trusted: bool = True  # if not, a live reply must confirm it before its answers are used
    is_known: bool = True  # false for an alias that has never answered, under which nothing can be cached


@dataclass(slots=True)
class Lookup:
    """What the cache has for each question of one request."""

    version: str
    found: list[CachedAnswer | None]
    keys: list[bytes] | None = None  # None if the cache was not asked


def can_find(job: Job, version: Version) -> bool:
    """Whether the cache can have anything. A job that asks afresh finds only what it has bought itself."""
    return version.is_known and (job.use_cache or job.requests > 0)


class AnswerCache:
    def __init__(self, cache: Cache, endpoint: str) -> None:
        self._cache = cache
        self._endpoint = endpoint

    def resolve(self, model: str) -> Version:
        alias = self._cache.alias(self._endpoint, model)
        if alias is None:
            return Version(model, is_known=names_a_version(model))
        return Version(alias.version, is_trusted=alias.version == model or now_ms() - alias.seen_at < HOUR_MS)

    def look_up(self, job: Job, version: Version, requests: Sequence[Request]) -> list[Lookup]:
        if not can_find(job, version):
            return [Lookup(version.name, [None] * len(request.wires)) for request in requests]
        since = 0 if job.use_cache else job.ts
        if not names_a_version(version.name):  # a gateway that only echoes the alias gives no sign when it moves
            since = max(since, now_ms() - HOUR_MS)

        keys_by_request = [self.keys(version.name, request) for request in requests]
        all_keys = list(chain.from_iterable(keys_by_request))
        all_found = self._cache.get(all_keys, since)
        self._mark_used(job, all_keys, all_found)

        lookups, start = [], 0
        for keys in keys_by_request:
            found = all_found[start : start + len(keys)]
            if not is_jev(version.name) and not all(found):
                found = [None] * len(keys)
            lookups.append(Lookup(version.name, found, keys))
            start += len(keys)
        return lookups

    def remember(
        self, job: Job, version: str, keys: Sequence[bytes], answers: Sequence[str], tokens: tuple[int, int]
    ) -> None:
        if REFUSED in answers:  # it may not be repeated, so it is not kept
            keys = [key for key, answer in zip(keys, answers, strict=True) if answer != REFUSED]
            answers = [answer for answer in answers if answer != REFUSED]
        if keys:
            self._cache.put(keys, answers, tokens, job.work)
        self._cache.remember_alias(self._endpoint, job.model, version)

    def keys(self, version: str, request: Request) -> list[bytes]:
        scope = f"{self._endpoint} {version!r}"
        if is_jev(version):
            return self._cache.keys(scope, request.state, request.wires)
        # Another model may decide a request's questions together, so the whole request is the key.
        whole = f"{scope} {digest(request.questions_json()).hex()}"
        return self._cache.keys(whole, request.state, [str(position) for position in range(len(request.wires))])

    def _mark_used(self, job: Job, keys: Sequence[bytes], found: Sequence[CachedAnswer | None]) -> None:
        long_ago = now_ms() - (_RUN_USE_RESOLUTION_MS if job.is_bulk else _ASK_USE_RESOLUTION_MS)
        used = [key for key, answer in zip(keys, found, strict=True) if answer and answer.used_at < long_ago]
        self._cache.mark_used(used, job.work)
