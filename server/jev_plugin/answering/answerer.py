"""From a request to its answers: the cache first, then the budget, the API and the ledger."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from jev_plugin.answering.budget import Budget, Hold
from jev_plugin.answering.cache import AnswerCache, Lookup
from jev_plugin.answering.jobs import Job
from jev_plugin.answering.merging import InFlight
from jev_plugin.answering.prices import Prices
from jev_plugin.answering.requests import Request
from jev_plugin.api.client import Client, Delivery
from jev_plugin.api.replies import Reply
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.model.answers import REFUSED
from jev_plugin.model.tokens import REQUEST_LIMIT, STATE_LIMIT, estimate_tokens
from jev_plugin.model_names import is_jev
from jev_plugin.store import Store

MOST_VERSION_MOVES = 2
_HOPELESS_STATE_TOKENS = 2 * STATE_LIMIT  # nearer the limit the estimate could be wrong, so the API decides


@dataclass(frozen=True, slots=True)
class Purchase:
    """One reply."""

    version: str
    answers: list[str]  # JSON, as the cache holds them, or `REFUSED`
    input_tokens: int
    output_tokens: int
    latency_ms: float


@dataclass(frozen=True, slots=True)
class Answers:
    """A request's answers, all from one model version."""

    version: str
    answers: list[str]
    purchases: list[Purchase]  # those that this caller paid for
    reused: int  # the number of answers that it did not pay for
    reused_input_tokens: float
    reused_output_tokens: float
    saved_tokens: float  # fewer than were reused, if the state had to be sent for another question anyway

    def refused(self, names: Iterable[str]) -> list[str]:
        """Of the questions' names, given in order."""
        return [name for name, answer in zip(names, self.answers, strict=True) if answer == REFUSED]


class Answerer:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.client = Client(settings)
        self.endpoint = self.client.endpoint
        self.cache = AnswerCache(store.cache, self.endpoint.url)
        self.prices = Prices(settings, self.endpoint)
        self.budget = Budget(settings, store.ledger, store.writer)
        self.token_ratio = 1.0  # billed tokens for each estimated one, lately
        self._ledger = store.ledger
        self._writer = store.writer
        self._in_flight: InFlight[Purchase] = InFlight()
        self._unsettled = 0  # requests whose charge has yet to be queued

    async def close(self) -> None:
        """A request that has just been cancelled must still record what it may have cost."""
        while self._unsettled:
            await asyncio.sleep(0.001)
        await self.client.close()

    def lookup(self, job: Job, request: Request) -> Lookup:
        """For one request. Storage trouble never costs an answer: the cache then counts as empty."""
        nothing = Lookup(job.model, [None] * len(request.wires))
        if job.storage_trouble:
            return nothing
        try:
            version = self.cache.resolve(job.model)
            (lookup,) = self.cache.look_up(job, version, [request])
        except JevError as error:
            job.storage_trouble = error
            return nothing
        return lookup if version.is_trusted or not all(lookup.found) else to_confirm(lookup)

    async def send(self, job: Job, request: Request, lookup: Lookup) -> Answers:
        """Sends only what the lookup lacks."""
        version = lookup.version
        answers = {position: cached.answer for position, cached in enumerate(lookup.found) if cached}
        reused_tokens = [(cached.input_tokens, cached.output_tokens) for cached in lookup.found if cached]
        reused = len(answers)
        purchases: list[Purchase] = []
        bought: set[int] = set()
        missing = [position for position, cached in enumerate(lookup.found) if cached is None]
        waiting = [missing] if missing else []
        moves = 0
        while waiting:
            positions = waiting.pop()
            keys = [lookup.keys[n] for n in positions] if lookup.keys and version == lookup.version else None
            try:
                purchase, was_shared = await self._buy_or_share(job, request.only(positions), version, keys)
            except JevError as error:
                # Whoever packed a request splits it by item, which tells more than splitting it by question.
                can_split = len(positions) > 1 and not request.is_packed and is_jev(version)
                if error.kind != "too_large" or not can_split:
                    raise
                middle = len(positions) // 2
                waiting += [positions[middle:], positions[:middle]]
                continue
            if purchase.version != version and answers:
                moves += 1
                if moves > MOST_VERSION_MOVES:
                    raise unsteady_model(job.model)
                waiting.append(sorted(answers))
                answers, reused, reused_tokens = {}, 0, []
            version = purchase.version
            answers.update(zip(positions, purchase.answers, strict=True))
            if was_shared:
                reused += len(positions)
                reused_tokens.append((purchase.input_tokens, purchase.output_tokens))
            else:
                purchases.append(purchase)
                bought.update(positions)
        saved_tokens = reused_input_tokens = sum(tokens for tokens, _ in reused_tokens)
        if bought and reused:
            saved_tokens = request.estimated_tokens() - request.only(sorted(bought)).estimated_tokens()
        return Answers(
            version,
            [answers[position] for position in range(len(answers))],
            purchases,
            reused,
            reused_input_tokens=reused_input_tokens,
            reused_output_tokens=sum(tokens for _, tokens in reused_tokens),
            saved_tokens=saved_tokens,
        )

    def record_answers(self, job: Job, version: str, *, cached: int, saved_tokens: float, live: int = 0) -> None:
        """Records what the rows of a job's requests leave out. A job that sent nothing is a cache hit."""
        charge = job.charge(
            version,
            cache_hits=int(job.attempts.count == 0),
            live_answers=live,
            cached_answers=cached,
            saved_input_tokens=round(saved_tokens),
            saved_usd=self.prices.estimate(version, saved_tokens),
        )
        self._writer.submit_background(lambda: self._ledger.add(charge), keep=True)

    async def _buy_or_share(
        self, job: Job, request: Request, version: str, keys: list[bytes] | None
    ) -> tuple[Purchase, bool]:
        """The purchase, and whether another caller was already making it."""
        if not job.use_cache:
            return await self._buy(job, request, version, keys), False
        identity = (job.model, job.is_bulk, *(keys or (request.state, *request.wires)))
        return await self._in_flight.share(identity, lambda: self._buy(job, request, version, keys))

    async def _buy(self, job: Job, request: Request, version: str, keys: list[bytes] | None) -> Purchase:
        estimate = request.estimated_tokens()
        if is_jev(version):  # only its limits are known
            _refuse_if_hopeless(request, estimate)
        tokens = estimate * self.token_ratio
        hold = Hold(job, version, self.prices.estimate(version, tokens))
        delivery = Delivery(
            job.attempts,
            tokens,
            job.is_bulk,
            retries_timeouts=not request.is_packed,  # a pack is made smaller instead
            is_local=self.endpoint.runs_locally(version),
            notify=job.notify,
            before_attempt=lambda delivery: self.budget.cover(hold, delivery.unanswered + 1),
        )
        body = self.endpoint.body(job.model, request.state, request.questions_json())
        started = time.perf_counter()
        reply = None
        self._unsettled += 1
        try:
            reply = await self.client.ask(body, delivery)
            answers = reply.answers(request.ids, request.questions)
        except BaseException:  # a request that failed or was cancelled may have been billed too
            job.save(self._writer, self._settle(hold, delivery, reply))
            raise
        finally:
            self._unsettled -= 1

        latency_ms = (time.perf_counter() - started - delivery.queued_s) * 1000
        billed = (_input_tokens(reply, delivery), reply.output_tokens)
        purchase = Purchase(reply.model or job.model, answers, *billed, latency_ms)
        record_charge = self._settle(hold, delivery, reply, purchase)

        def record() -> None:
            record_charge()
            own_keys = keys if keys and purchase.version == version else self.cache.keys(purchase.version, request)
            self.cache.remember(job, purchase.version, own_keys, answers, billed)

        job.save(self._writer, record)
        job.request_id, job.extras = reply.request_id, reply.extras
        if reply.input_tokens:
            self._learn(estimate, delivery.tokens, reply.input_tokens)
        return purchase

    def _settle(
        self, hold: Hold, delivery: Delivery, reply: Reply | None, purchase: Purchase | None = None
    ) -> Callable[[], None]:
        """Adds a request to its job's account, and returns the write that does the same in the ledger."""
        job = hold.job
        version = (reply.model or job.model) if reply else hold.version
        charge = job.charge(
            version, unconfirmed_usd=self.prices.estimate(version, delivery.tokens * delivery.unanswered)
        )
        if reply:
            charge.request_id = reply.request_id
            charge.input_tokens, charge.output_tokens = _input_tokens(reply, delivery), reply.output_tokens
            charge.cost_usd = self.prices.cost_of(reply, version, charge.input_tokens)
            job.requests += 1
            job.input_tokens += charge.input_tokens
            job.output_tokens += charge.output_tokens
        if purchase:
            charge.answered, charge.live_latency_ms = 1, purchase.latency_ms
            # A run counts its answers as it ends, because some of its requests only check or probe.
            charge.live_answers = 0 if job.is_bulk else len(purchase.answers)
        else:
            charge.errors = 1
        self.budget.settle(hold, charge.cost_usd, charge.unconfirmed_usd)

        def record() -> None:
            self._ledger.release(hold.id)
            if delivery.has_left:
                self._ledger.add(charge)

        return record

    def _learn(self, estimate: int, paced_tokens: float, billed_tokens: int) -> None:
        self.client.pacer.take(billed_tokens - paced_tokens, requests=0)
        weight = min(0.5, estimate / 20_000)
        self.token_ratio += weight * (billed_tokens / estimate - self.token_ratio)


def to_confirm(lookup: Lookup) -> Lookup:
    """The lookup less one answer. Asking that again shows whether an alias still means this version."""
    kept = lookup.found[1:] if is_jev(lookup.version) else [None] * (len(lookup.found) - 1)
    return Lookup(lookup.version, [None, *kept], lookup.keys)


def unsteady_model(model: str) -> JevError:
    return JevError(
        "invalid_response",
        f"{model} keeps moving between versions, and one result never mixes them. Name a version, such as jev-1.14.0.",
        retryable=True,
    )


def _input_tokens(reply: Reply, delivery: Delivery) -> int:
    return round(delivery.tokens) if reply.input_tokens is None else reply.input_tokens


def _refuse_if_hopeless(request: Request, estimate: int) -> None:
    if estimate <= REQUEST_LIMIT:
        return
    least = estimate_tokens(request.state) + max(map(estimate_tokens, request.wires))
    if least > _HOPELESS_STATE_TOKENS or len(request.wires) > 1:
        raise JevError(
            "too_large",
            f"The state and its longest question come to about {least:,} tokens, and the limit is {STATE_LIMIT:,}. "
            "Send less, or save the text to a file and use jev_map, which judges it in chunks.",
        )
