"""The second stage: what the cache already has, and the requests for the rest. Nothing is sent."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, filterfalse

from jev_plugin.answering.answerer import to_confirm
from jev_plugin.answering.cache import AnswerCache, Lookup, Version, can_find
from jev_plugin.answering.jobs import Job
from jev_plugin.answering.requests import Request
from jev_plugin.runs.background import for_each_in_thread
from jev_plugin.runs.layout import Packing, into_packs
from jev_plugin.runs.texts import Texts
from jev_plugin.store.cache import CachedAnswer

_KEY_BYTES = 16
_MOST_SHARED_OUTCOMES = 50_000


@dataclass(frozen=True, slots=True)
class Batch:
    """The texts of one request."""

    texts: list[int]
    is_packed: bool = False
    is_check: bool = False  # a packed text, asked alone to compare


def outcome_of(answers: Sequence[str]) -> str:
    """A text's outcome is the JSON list of its answers, one for each question."""
    return f"[{','.join(answers)}]"


@dataclass
class Plan:
    texts: Texts
    version: str
    packing: Packing
    cached: array[int] = field(default_factory=lambda: array("i"))
    cached_outcomes: list[str] = field(default_factory=list)
    cached_tokens: array[float] = field(default_factory=lambda: array("f"))
    packed: array[int] = field(default_factory=lambda: array("i"))  # cached or not
    to_pack: array[int] = field(default_factory=lambda: array("i"))
    to_ask_alone: array[int] = field(default_factory=lambda: array("i"))
    keys: bytearray = field(default_factory=bytearray)  # of the missing texts' answers, so that none is computed twice
    keys_start: array[int] = field(default_factory=lambda: array("q"))  # by text; empty if the cache was not asked
    partly_cached: dict[int, list[CachedAnswer | None]] = field(default_factory=dict)

    @property
    def missing(self) -> array[int]:
        return self.to_pack + self.to_ask_alone

    def packs(self, text: int) -> bool:
        return self.texts.tokens[text] < self.packing.packs_below

    def count_cached(self, text: int) -> int:
        """How many of a missing text's answers the cache has."""
        return sum(answer is not None for answer in self.partly_cached.get(text, ()))

    def batches(self, first: Sequence[int] = ()) -> Iterator[Batch]:
        """For the missing texts. Packs and single requests take turns, so that both rate limits are put to use."""
        early = set(first).intersection(self.to_pack)
        in_order = chain(sorted(early), filterfalse(early.__contains__, self.to_pack))
        packed_so_far = singles_so_far = 0
        for pack in into_packs(self.texts, in_order) if self.to_pack else ():
            yield Batch(pack, is_packed=True)
            packed_so_far += len(pack)
            singles_due = len(self.to_ask_alone) * packed_so_far // len(self.to_pack)
            yield from (Batch([text]) for text in self.to_ask_alone[singles_so_far:singles_due])
            singles_so_far = singles_due
        yield from (Batch([text]) for text in self.to_ask_alone[singles_so_far:])

    def request(self, batch: Batch) -> Request:
        builder, texts = self.texts.builders[batch.texts[0]], self.texts.read(batch.texts)
        return builder.packed(texts) if batch.is_packed else builder.single(texts[0])

    def lookup(self, batch: Batch) -> Lookup:
        """What planning found for the batch, so that the cache is not asked again."""
        nothing = [None] * len(self.texts.builders[batch.texts[0]].questions)
        found = [answer for text in batch.texts for answer in self.partly_cached.get(text, nothing)]
        if not self.keys_start:
            return Lookup(self.version, found)
        starts = [self.keys_start[text] + n * _KEY_BYTES for text in batch.texts for n in range(len(nothing))]
        return Lookup(self.version, found, [bytes(self.keys[at : at + _KEY_BYTES]) for at in starts])

    def estimated_tokens(self, batch: Batch) -> int:
        builder, tokens = self.texts.builders[batch.texts[0]], self.texts.tokens
        if batch.is_packed:
            return builder.shared_tokens + sum(builder.packed_tokens(tokens[text]) for text in batch.texts)
        return builder.single_tokens(tokens[batch.texts[0]])


async def make_plan(
    job: Job, cache: AnswerCache, texts: Texts, wanted: Sequence[int], version: Version, packing: Packing
) -> Plan:
    plan = Plan(texts, version.name, packing)
    if can_find(job, version):
        plan.keys_start = array("q", [0]) * len(texts)
    planner = _Planner(plan, job, cache, version)
    await for_each_in_thread(texts.in_groups(wanted), planner.look_up)
    if plan.cached and not plan.missing and not version.is_trusted:
        planner.ask_one_again()
    return plan


class _Planner:
    def __init__(self, plan: Plan, job: Job, cache: AnswerCache, version: Version) -> None:
        self._plan = plan
        self._job = job
        self._cache = cache
        self._version = version
        # Probabilities have two decimals, so many texts have the same outcome, and can share one string.
        self._shared: dict[str, str] = {}

    def look_up(self, group: list[int]) -> None:
        plan = self._plan
        packed = list(filter(plan.packs, group))
        alone = list(filterfalse(plan.packs, group)) if len(packed) < len(group) else []
        plan.packed.extend(packed)
        if not plan.keys_start:
            plan.to_pack.extend(packed)
            plan.to_ask_alone.extend(alone)
            return
        batches = [Batch(packed, is_packed=True)] if packed else []
        batches += [Batch([text]) for text in alone]
        lookups = self._cache.look_up(self._job, self._version, [plan.request(batch) for batch in batches])
        for batch, lookup in zip(batches, lookups, strict=True):
            self._file(batch.texts, lookup)
        if len(self._shared) > _MOST_SHARED_OUTCOMES:
            self._shared.clear()

    def ask_one_again(self) -> None:
        """Its reply shows whether the alias still means this version."""
        plan = self._plan
        text = plan.cached.pop()
        plan.cached_outcomes.pop()
        plan.cached_tokens.pop()
        request = plan.request(Batch([text], plan.packs(text)))
        (lookup,) = self._cache.look_up(self._job, self._version, [request])
        self._file([text], to_confirm(lookup))

    def _file(self, texts: list[int], lookup: Lookup) -> None:
        """Files each text as cached or missing."""
        plan, keys = self._plan, lookup.keys or []
        size = len(lookup.found) // len(texts)
        for text, start in zip(texts, range(0, len(lookup.found), size), strict=True):
            found = lookup.found[start : start + size]
            answers, tokens = [], 0.0
            for cached in found:
                if cached:
                    answers.append(cached.answer)
                    tokens += cached.input_tokens
            if len(answers) == size:
                outcome = outcome_of(answers)
                plan.cached.append(text)
                plan.cached_outcomes.append(self._shared.setdefault(outcome, outcome))
                plan.cached_tokens.append(tokens)
                continue
            (plan.to_pack if plan.packs(text) else plan.to_ask_alone).append(text)
            plan.keys_start[text] = len(plan.keys)
            plan.keys += b"".join(keys[start : start + size])
            if answers:
                plan.partly_cached[text] = found
