"""Answers a batch: takes what the cache has, prices the rest, and sends it in the chosen layout."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from jev_plugin.bulk import layout as layouts
from jev_plugin.bulk.batch import Batch, Piece, in_groups, off_the_loop
from jev_plugin.bulk.dispatch import IN_FLIGHT, Bundle, Dispatcher
from jev_plugin.errors import JevError
from jev_plugin.judge import Job, Judge, Outcome, Request
from jev_plugin.judge.core import MOST_VERSION_MOVES, unsteady_model

Progress = Callable[[int, int], Awaitable[None]]  # done, total

_USUAL_LATENCY_S = 0.3
_PROGRESS_EVERY_S = 0.2
_FIRST_WAVE = 1_000  # items packed before the early sample is compared


@dataclass(frozen=True)
class Estimate:
    requests: int
    tokens: int
    cost_usd: float
    seconds: float


class Engine:
    def __init__(
        self,
        judge: Judge,
        job: Job,
        batch: Batch,
        whole_input: Sequence[Piece],
        chosen: Sequence[Piece],
        requested_layout: str,
        kind_of_work: str,
        progress: Progress | None = None,
    ) -> None:
        """`kind_of_work` is the same for every run to which one layout check applies."""
        self._judge, self._job, self._batch = judge, job, batch
        self._whole_input = whole_input
        self._pieces = chosen
        self._requested_layout = requested_layout
        mean_tokens = sum(piece.tokens for piece in whole_input) / max(1, len(whole_input))
        self._kind_of_work = f"{judge.client.endpoint.url} {kind_of_work} {round(math.log(mean_tokens + 1, 4))}"
        self._progress, self._reported_at, self._done = progress, 0.0, 0
        self._saved_tokens = 0.0
        self.layout = layouts.Layout("single", "")
        self.version = job.model
        self.stopped_by: JevError | None = None
        self.observe: Callable[[list[Piece], Outcome], None] = lambda _pieces, _outcome: None

    async def plan(self) -> Estimate:
        """Fills in what the cache has. Sends nothing."""
        self.version, is_trusted = self._judge.memory.resolve(self._job.model)
        work = f"{self._kind_of_work} {self.version}"
        earlier = self._judge.store.cache.layout_check(work) if self._job.use_cache else None
        self.layout = layouts.choose_layout(self._requested_layout, self._whole_input, self.version, earlier)
        await off_the_loop(self._recall())
        if self._pieces and not is_trusted and all(piece.answers for piece in self._pieces):
            self._pieces[0].answers = None  # asking it again checks the alias
        return await asyncio.to_thread(self._estimate)

    async def run(self, estimate: Estimate) -> None:
        """Afterwards every piece has answers or an error. Raises if it would pass a cap, or stops with nothing."""
        self._admit(estimate)
        for moves in range(MOST_VERSION_MOVES + 1):
            dispatcher = Dispatcher(self._judge, self._job, self._batch, self.version, self._count_answered)
            dispatcher.holds_answers = any(piece.answers for piece in self._pieces)
            await self._report(force=True)
            if self.layout.needs_check:
                await self._pack_and_check(dispatcher)
            else:
                await dispatcher.send(self._bundles(self._pieces))
            self.version, self.stopped_by = dispatcher.version, dispatcher.stopped_by
            if self.stopped_by or not dispatcher.has_moved:
                break
            if moves == MOST_VERSION_MOVES:
                self.stopped_by = unsteady_model(self._job.model)
            else:
                await self.plan()
        await self._finish()
        if self.stopped_by and (not self._job.version or self.stopped_by.kind == "storage"):
            raise self.stopped_by

    def first_request(self) -> Request | None:
        if not self._pieces:
            return None
        piece = next((piece for piece in self._pieces if not piece.answers), self._pieces[0])
        return Bundle([piece], self.layout.packs(piece)).request(self._batch)

    def _admit(self, estimate: Estimate) -> None:
        if estimate.requests:
            self._judge.client.require_key()
            self._judge.budget.check(self._job, estimate.cost_usd, "This run")

    async def _finish(self) -> None:
        for piece in self._pieces:
            if not piece.answers:
                piece.error = piece.error or self.stopped_by
        self._job.version = self.version if any(piece.answers for piece in self._pieces) else None
        if self._saved_tokens:
            self._judge.record_saving(self._job, self.version, self._saved_tokens)
        await self._report(force=True)

    def _recall(self) -> Iterator[None]:
        self._saved_tokens, self._done = 0, 0
        for pieces in in_groups(self._pieces, 500):
            wanted = pieces if self._job.use_cache else []
            requests = [Bundle([piece], self.layout.packs(piece)).request(self._batch) for piece in wanted]
            for piece in pieces:
                piece.answers = piece.error = None
            for piece, entries in zip(
                wanted, self._judge.memory.recall(self.version, requests, self._job), strict=True
            ):
                if all(entries):
                    piece.keep(f"[{','.join(entry.answer for entry in entries if entry)}]")
                    self._saved_tokens += 0 if piece.was_sent else sum(entry.input_tokens for entry in entries if entry)
                    self._done += 1
            self._judge.store.db.flush()
            yield

    def _bundles(self, pieces: Sequence[Piece]) -> Iterator[Bundle]:
        """Packs and single requests take turns, so that both rate limits are put to use at once."""
        packed: list[Piece] = []
        singles: list[Piece] = []
        for piece in pieces:
            if not piece.answers and not piece.error:
                (packed if self.layout.packs(piece) else singles).append(piece)
        sent = alone = 0
        for members in layouts.pack(packed):
            yield Bundle(members, is_packed=True)
            sent += len(members)
            due = len(singles) * sent // len(packed)
            yield from (Bundle([piece]) for piece in singles[alone:due])
            alone = due
        yield from (Bundle([piece]) for piece in singles[alone:])

    def _estimate(self) -> Estimate:
        requests, tokens = 0, 0.0
        bundles = self._bundles(self._pieces)
        if self.layout.needs_check and not all(piece.answers for piece in self._pieces):
            sample = islice(filter(self.layout.packs, self._pieces), layouts.EARLY_SAMPLE + layouts.LATE_SAMPLE)
            bundles = chain(bundles, (Bundle([piece]) for piece in sample))
        for bundle in bundles:
            requests += 1
            tokens += bundle.estimated_tokens()
        tokens *= self._judge.token_ratio
        settings = self._judge.settings
        limits = (
            requests / settings.requests_per_s,
            tokens / settings.tokens_per_s,
            requests * _USUAL_LATENCY_S / IN_FLIGHT,
        )
        seconds = max(limits) + _USUAL_LATENCY_S * bool(requests)
        return Estimate(requests, round(tokens), self._judge.budget.price(self.version, tokens), round(seconds, 1))

    async def _pack_and_check(self, dispatcher: Dispatcher) -> None:
        packable = list(filter(self.layout.packs, self._pieces))
        pairs = _with_twins(packable[: layouts.EARLY_SAMPLE])
        await dispatcher.send(chain(self._bundles(packable[:_FIRST_WAVE]), _alone(pairs)))
        if layouts.compare(pairs)["verdict"] != "differs":
            await dispatcher.send(self._bundles(self._pieces))
            rest = islice(packable, layouts.EARLY_SAMPLE, None)
            late = _with_twins(await asyncio.to_thread(layouts.spread_over_answers, rest, layouts.LATE_SAMPLE))
            await dispatcher.send(_alone(late))
            pairs += late
        if dispatcher.has_moved:
            return
        check = layouts.compare(pairs)
        if dispatcher.stopped_by and check["verdict"] == "agrees":
            check["verdict"] = "incomplete"
        self.version, self.layout = dispatcher.version, layouts.layout_after(check)
        # A small sample can show harm, but cannot clear the rest of the input.
        if check["verdict"] == "differs" or (check["verdict"] == "agrees" and len(packable) >= layouts.FEWEST_TO_PACK):
            work = f"{self._kind_of_work} {self.version}"
            self._judge.records.commit(self._job, lambda: self._judge.store.cache.remember_layout_check(work, check))
        if check["verdict"] == "differs":
            for piece in packable:
                piece.answers = piece.error = None
            self._done = sum(piece.answers is not None for piece in self._pieces)
            await dispatcher.send(self._bundles(self._pieces))

    async def _count_answered(self, pieces: list[Piece], outcome: Outcome) -> None:
        self._done += len(pieces)
        self._saved_tokens += outcome.reused_input_tokens
        self.observe(pieces, outcome)
        await self._report()

    async def _report(self, *, force: bool = False) -> None:
        if self._progress and (force or time.monotonic() - self._reported_at > _PROGRESS_EVERY_S):
            self._reported_at = time.monotonic()
            await self._progress(min(self._done, len(self._pieces)), len(self._pieces))


def _with_twins(pieces: Sequence[Piece]) -> list[tuple[Piece, Piece]]:
    """Each piece beside a copy that will be asked alone."""
    return [(piece, replace(piece, answers=None, error=None)) for piece in pieces]


def _alone(pairs: Sequence[tuple[Piece, Piece]]) -> Iterator[Bundle]:
    return (Bundle([twin]) for _, twin in pairs)
