"""Gets an answer or an error for every wanted text of a run: plans, dispatches, and plans again where it must."""

import asyncio
import math
from array import array
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from itertools import chain, groupby

from jev_plugin.answering.answerer import MOST_VERSION_MOVES, Answerer, Answers, Purchase, unsteady_model
from jev_plugin.answering.cache import Version
from jev_plugin.answering.jobs import Job
from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.errors import JevError, refusal
from jev_plugin.jsontext import encode
from jev_plugin.model.answers import REFUSED
from jev_plugin.model.results import CostEstimate, Layout
from jev_plugin.runs.dispatch import MOST_IN_FLIGHT, Dispatcher
from jev_plugin.runs.layout import FEWEST_TO_PACK, Packing, after_check, choose_packing, singly
from jev_plugin.runs.layout_check import USUAL_SAMPLE, LayoutChecker
from jev_plugin.runs.plan import Batch, Plan, make_plan, outcome_of
from jev_plugin.runs.prepared import Wanted
from jev_plugin.runs.texts import Texts
from jev_plugin.store import Store

_USUAL_LATENCY_S = 0.3


@dataclass(frozen=True, slots=True)
class Answered:
    texts: Sequence[int]
    outcomes: Sequence[str]
    is_paid: bool  # by this run
    purchases: Sequence[Purchase] = ()


@dataclass(frozen=True, slots=True)
class Failed:
    texts: Sequence[int]
    error: JevError


class StartedAgain:
    """All that came before is void, because one result never mixes model versions or layouts."""


Event = Answered | Failed | StartedAgain


@dataclass(slots=True)
class _Account:
    """The answers that the run has given, and what the cache saved it."""

    version: str
    live_answers: int = 0
    cached_answers: int = 0
    saved_tokens: float = 0


def kind_of_work(builder: RequestBuilder, fields: object, unit: str) -> str:
    """It is the same for every run to which one layout check applies."""
    wires = [question.wire for question in builder.questions.values()]
    return encode([wires, builder.context_json or None, fields, unit])


class Pipeline:
    """Call `plan`, and then `run`. After that `layout`, `stopped_by` and the job's version are final."""

    def __init__(
        self, job: Job, answerer: Answerer, store: Store, texts: Texts, wanted: Wanted, layout: str, work: str
    ) -> None:
        self._job = job
        self._answerer = answerer
        self._store = store
        self._texts = texts
        self._wanted = wanted
        self._requested_layout = layout
        size_class = round(math.log(sum(texts.tokens) / max(1, len(texts)) + 1, 4))
        self._work = f"{answerer.endpoint.url} {work} {size_class}"
        self._fallback: Packing | None = None  # once packing has failed this run
        self._bought = array("i", [0]) * len(texts)  # how many of each text's answers this run paid for
        self._account = _Account(job.model)
        self.layout = Layout("single", "")
        self.stopped_by: JevError | None = None

    async def plan(self, answering: str | None = None) -> Plan:
        """`answering` is the version that has just replied, if one has."""
        version = Version(answering) if answering else self._answerer.cache.resolve(self._job.model)
        earlier_check = self._store.cache.layout_check(f"{self._work} {version.name}") if self._job.use_cache else None
        if earlier_check:
            earlier_check.remembered = True
        packing = self._fallback or await asyncio.to_thread(
            choose_packing, self._requested_layout, self._texts, version.name, earlier_check
        )
        self.layout = packing.layout
        return await make_plan(self._job, self._answerer.cache, self._texts, self._wanted.texts, version, packing)

    async def estimate(self, plan: Plan) -> CostEstimate:
        batches = plan.batches()
        if plan.packing.needs_check and plan.missing:
            sample = plan.packed[:USUAL_SAMPLE]
            batches = chain(batches, (Batch([text]) for text in sample))
        sizes = await asyncio.to_thread(lambda: list(map(plan.estimated_tokens, batches)))
        tokens = sum(sizes) * self._answerer.token_ratio
        seconds = max(
            self._answerer.client.pacer.seconds_for(len(sizes), tokens), len(sizes) * _USUAL_LATENCY_S / MOST_IN_FLIGHT
        )
        return CostEstimate(
            requests=len(sizes),
            tokens=round(tokens),
            cost_usd=self._answerer.prices.estimate(plan.version, tokens),
            seconds=round(seconds + _USUAL_LATENCY_S, 1) if sizes else 0,
        )

    async def admit(self, plan: Plan) -> None:
        """Refuses a run that has no key, or would pass a cap."""
        if plan.missing:
            self._answerer.client.require_key()
            self._answerer.budget.check_run(self._job, (await self.estimate(plan)).cost_usd)

    async def run(self, plan: Plan) -> AsyncGenerator[Event]:
        """Raises if it stops with nothing to show."""
        try:
            async with aclosing(self._run(plan)) as events:
                async for event in events:
                    yield event
        finally:  # a run that is cancelled has given answers too
            self._record_account()

    async def _run(self, plan: Plan) -> AsyncGenerator[Event]:
        moves = 0
        while True:
            self._job.version, self._account = None, _Account(plan.version)
            unsettled = bytearray(b"\1") * len(self._texts)
            checker = self._checker_for(plan)
            dispatcher = Dispatcher(
                self._job, self._answerer, plan, plan.batches(checker.blind_sample if checker else ())
            )
            dispatcher.stopped_by = self.stopped_by
            async with aclosing(self._events(plan, dispatcher, checker)) as events:
                async for event in events:
                    for text in event.texts:
                        unsettled[text] = False
                    if isinstance(event, Answered):
                        self._job.version = plan.version
                        self._count(event)
                    yield event
            self.stopped_by = dispatcher.stopped_by
            # Learning what an alias stands for is no move.
            moves += dispatcher.moved_to is not None and plan.version != self._job.model
            if moves > MOST_VERSION_MOVES:
                self.stopped_by = unsteady_model(self._job.model)
            if moves > MOST_VERSION_MOVES or not self._must_start_again(plan, dispatcher, checker):
                break
            self._store.writer.hurry()
            await self._job.wait_until_saved()
            plan = await self.plan(dispatcher.moved_to)
            yield StartedAgain()

        if self.stopped_by is None:
            return
        if self._job.version is None or self.stopped_by.kind == "storage":
            raise self._with_possible_bill(self.stopped_by)
        for group in self._texts.in_groups(text for text in self._wanted.texts if unsettled[text]):
            yield Failed(group, self.stopped_by)

    def _count(self, answered: Answered) -> None:
        """A text counts once for each item that holds it, as it does in the run's own counts."""
        account, builders = self._account, self._texts.builders
        for _, index in self._wanted.positions_of(answered.texts):
            text = answered.texts[index]
            account.live_answers += self._bought[text]
            account.cached_answers += len(builders[text].questions) - self._bought[text]

    def _record_account(self) -> None:
        account = self._account
        if account.live_answers or account.cached_answers:
            self._answerer.record_answers(
                self._job,
                account.version,
                live=account.live_answers,
                cached=account.cached_answers,
                saved_tokens=account.saved_tokens,
            )

    def _checker_for(self, plan: Plan) -> LayoutChecker | None:
        if not plan.packing.needs_check:
            return None
        return LayoutChecker(self._texts.builders[0].questions, plan.packed)

    async def _events(
        self, plan: Plan, dispatcher: Dispatcher, checker: LayoutChecker | None
    ) -> AsyncGenerator[Answered | Failed]:
        def check_some_of(answered: Answered) -> None:
            if checker:
                packed = [n for n, text in enumerate(answered.texts) if plan.packs(text)]
                chosen = checker.choose([answered.texts[n] for n in packed], [answered.outcomes[n] for n in packed])
                dispatcher.add(Batch([text], is_check=True) for text in chosen)

        def note_check(checker: LayoutChecker, text: int, outcomes: Sequence[str]) -> None:
            if outcomes:
                checker.add_single(text, outcomes[0])
            else:
                checker.drop(text)
            if not checker.is_waiting and checker.result().verdict == "differs":
                dispatcher.cut_short()

        for answered in self._cached(plan):
            check_some_of(answered)
            yield answered
        async with aclosing(dispatcher.send()) as replies:
            async for sent in replies:
                batch, result = sent.batch, sent.result
                if isinstance(result, JevError):
                    if not batch.is_check:
                        yield Failed(batch.texts, result)
                    elif checker:
                        note_check(checker, batch.texts[0], [])
                    continue
                answered, refused = self._received(plan, batch, result)
                if result.version != plan.version:
                    continue
                if not batch.is_check:
                    self._account.saved_tokens += result.saved_tokens
                    check_some_of(answered)
                    if answered.texts:
                        yield answered
                    for failed in refused:
                        yield failed
                elif checker:
                    note_check(checker, batch.texts[0], answered.outcomes)

    def _cached(self, plan: Plan) -> Iterator[Answered]:
        """After a new start, some of what the cache has was paid for by this run."""
        start = 0
        for group in self._texts.in_groups(plan.cached):
            for bought, members in groupby(group, key=self._bought.__getitem__):
                texts = list(members)
                end = start + len(texts)
                if not bought:
                    self._account.saved_tokens += sum(plan.cached_tokens[start:end])
                yield Answered(texts, plan.cached_outcomes[start:end], bool(bought))
                start = end

    def _received(self, plan: Plan, batch: Batch, result: Answers) -> tuple[Answered, list[Failed]]:
        """A text with a refused question fails alone, and the rest of its pack stands."""
        size = len(result.answers) // len(batch.texts)
        if result.purchases:
            for text in batch.texts:
                # A reply counts what it reused in all. Only the plan knows how a pack's texts share that.
                reused = plan.count_cached(text) if batch.is_packed and result.reused else result.reused
                self._bought[text] = size - reused
        texts, outcomes, refused = [], [], []
        for text, start in zip(batch.texts, range(0, len(result.answers), size), strict=True):
            answers = result.answers[start : start + size]
            if REFUSED in answers:
                asked = zip(self._texts.builders[text].questions, answers, strict=True)
                refused.append(Failed([text], refusal(name for name, answer in asked if answer == REFUSED)))
            else:
                texts.append(text)
                outcomes.append(outcome_of(answers))
        return Answered(texts, outcomes, bool(result.purchases), result.purchases), refused

    def _must_start_again(self, plan: Plan, dispatcher: Dispatcher, checker: LayoutChecker | None) -> bool:
        if dispatcher.moved_to:
            return True
        if dispatcher.packs_time_out:
            self._fallback = singly("packed requests timed out")
            return True
        if checker is None:
            return False
        check = checker.result()
        if self.stopped_by and check.verdict == "agrees":
            check.verdict = "incomplete"
        packing = after_check(plan.packing, check)
        # A small run can show harm, but cannot clear the rest of the input.
        is_large = len(plan.packed) >= FEWEST_TO_PACK
        if check.verdict == "differs" or (check.verdict == "agrees" and is_large):
            work = f"{self._work} {plan.version}"
            self._job.save(self._store.writer, lambda: self._store.cache.remember_layout_check(work, check))
        if check.verdict == "differs":
            self._fallback = packing
            return True
        self.layout = packing.layout
        return False

    def _with_possible_bill(self, error: JevError) -> JevError:
        if not self._job.unconfirmed_usd:
            return error
        bill = f"Requests that got no reply may have been billed about ${self._job.unconfirmed_usd:.3g}."
        return error.reworded(f"{error.message} {bill}")
