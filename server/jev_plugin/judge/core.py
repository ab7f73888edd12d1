"""From a request to its answers: the cache first, then the budget, the API and the ledger."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from jev_plugin.api.client import Client, Delivery
from jev_plugin.api.replies import Reply
from jev_plugin.config.keys import find_key
from jev_plugin.config.providers import is_jev
from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode
from jev_plugin.judge.budget import Budget
from jev_plugin.judge.memory import Memory, Resolution, answer_of
from jev_plugin.judge.merging import InFlight
from jev_plugin.judge.records import Records, new_id
from jev_plugin.judge.work import Job, Outcome, Request
from jev_plugin.model.answers import Answer
from jev_plugin.model.tokens import REQUEST_LIMIT, STATE_LIMIT, estimate_tokens
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.store import Store
from jev_plugin.store.cache import Entry

_HOPELESS_STATE_TOKENS = 2 * STATE_LIMIT  # nearer the limit the estimate could be wrong, so the API decides
MOST_VERSION_MOVES = 2


class _Bought(NamedTuple):
    answers: list[Answer]
    version: str
    input_tokens: int
    output_tokens: int
    latency_ms: float


class Judge:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.project = str(workspace.root)
        self.store = Store(self.settings)
        self.client = Client(self.settings)
        self.memory = Memory(self.store.cache, self.client.endpoint.url)
        self.budget = Budget(self.settings, self.client.endpoint, self.store.ledger)
        self.records = Records(self.settings, self.store, self.project)
        self.token_ratio = 1.0  # billed tokens for each estimated one, lately
        self._in_flight: InFlight[_Bought] = InFlight()

    async def close(self) -> None:
        await asyncio.sleep(0)  # lets a cancelled request record what it may have cost
        await self.client.close()
        self.records.close()

    def new_job(self, name: str, model: str | None, **terms: Any) -> Job:
        return Job(name, new_id(name), self.client.endpoint.model_name(model), **terms)

    def new_masker(self) -> Masker:
        key = None
        with suppress(JevError):  # a faulty key matters only once something has to be sent
            key = find_key(self.settings)
        return Masker(key.value if key else None)

    def resolve(self, job: Job) -> Resolution:
        try:
            return self.memory.resolve(job.model)
        except JevError as error:
            job.storage_trouble = error
            return Resolution(job.model, is_trusted=True)

    async def answer(self, job: Job, request: Request) -> Outcome:
        """Sends only what the cache lacks. Every answer comes from one model version."""
        version, is_trusted = self.resolve(job)
        entries = self._recall(job, version, request)
        if not is_trusted and all(entries):
            # One question asked again shows whether the alias still means this version.
            entries = [None, *entries[1:]] if is_jev(version) else [None] * len(entries)
        outcome = Outcome(version)
        for position, entry in enumerate(entries):
            if entry:
                outcome.reuse({position: answer_of(entry)}, entry.input_tokens, entry.output_tokens)
        if missing := [position for position, entry in enumerate(entries) if entry is None]:
            await self._buy_missing(job, request, missing, outcome)
        job.version = outcome.version
        return outcome

    async def probe(self, job: Job, request: Request) -> str:
        """The version that answers now, whatever the cache holds."""
        return (await self._buy(job, request, self.resolve(job).version)).version

    def record_saving(self, job: Job, version: str, tokens: float) -> None:
        """A job that sent nothing is a cache hit. One that sent less still saved."""
        charge = self.records.charge(
            job,
            version,
            cache_hits=int(job.attempts.count == 0),
            saved_input_tokens=round(tokens),
            saved_usd=self.budget.price(version, tokens),
        )
        self.records.later(lambda: self.store.ledger.add(charge))

    def _recall(self, job: Job, version: str, request: Request) -> Sequence[Entry | None]:
        if job.storage_trouble is None:
            try:
                return self.memory.recall(version, [request], job)[0]
            except JevError as error:
                job.storage_trouble = error
        return [None] * len(request.ids)

    async def _buy_missing(self, job: Job, request: Request, missing: list[int], outcome: Outcome) -> None:
        waiting, moves = [missing], 0
        while waiting:
            positions = waiting.pop()
            try:
                bought, is_shared = await self._buy_once(job, request.only(positions), outcome.version)
            except JevError as error:
                # Whoever packed a request splits it by item, which tells more than splitting it by question.
                can_split = len(positions) > 1 and not request.is_packed and is_jev(outcome.version)
                if error.kind != "too_large" or not can_split:
                    raise
                waiting += [positions[len(positions) // 2 :], positions[: len(positions) // 2]]
                continue
            if older := outcome.move_to(bought.version):
                if (moves := moves + 1) > MOST_VERSION_MOVES:
                    raise unsteady_model(job.model)
                waiting.append(older)
            answers = dict(zip(positions, bought.answers, strict=True))
            (outcome.reuse if is_shared else outcome.add)(answers, bought.input_tokens, bought.output_tokens)
            outcome.latency_ms += bought.latency_ms

    async def _buy_once(self, job: Job, request: Request, version: str) -> tuple[_Bought, bool]:
        if not job.use_cache:
            return await self._buy(job, request, version), False
        key = (job.model, job.is_bulk, request.state, *request.questions)
        return await self._in_flight.share(key, lambda: self._buy(job, request, version))

    async def _buy(self, job: Job, request: Request, version: str) -> _Bought:
        estimate = request.estimated_tokens()
        _refuse_if_hopeless(request, estimate, can_split=is_jev(version))
        delivery = Delivery(job.attempts, estimate * self.token_ratio, job.is_bulk, job.notify)
        body = self.client.endpoint.body(encode(job.model), request.state, request.questions_json())
        reply = answers = None
        started = time.perf_counter()
        with self.budget.reserving(job, self.budget.price(version, delivery.tokens)):
            try:
                reply = await self.client.ask(body, delivery)
                answers = reply.answers(request.ids, request.shapes)
            finally:
                version = (reply and reply.model) or (job.model if reply else version)
                latency_ms = (time.perf_counter() - started) * 1000 - delivery.queued_s * 1000
                tokens = self._settle(job, request, delivery, version, reply, answers, latency_ms)
        if reply.input_tokens:
            self.client.pacer.take(reply.input_tokens - delivery.tokens, requests=0)
            weight = min(0.5, estimate / 20_000)
            self.token_ratio += weight * (reply.input_tokens / estimate - self.token_ratio)
        job.request_id, job.extras = reply.request_id, reply.extras
        return _Bought(answers, version, *tokens, latency_ms)

    def _settle(
        self,
        job: Job,
        request: Request,
        delivery: Delivery,
        version: str,
        reply: Reply | None,
        answers: list[Answer] | None,
        latency_ms: float,
    ) -> tuple[int, int]:
        """The charge and the answers go into one transaction, also when the request failed or was cancelled."""
        tokens, cost = (0, 0), 0.0
        if reply:
            tokens = (
                round(delivery.tokens) if reply.input_tokens is None else reply.input_tokens,
                reply.output_tokens,
            )
            cost = self.budget.price(version, tokens[0]) if reply.reported_cost_usd is None else reply.reported_cost_usd
            job.requests += 1
            job.input_tokens += tokens[0]
            job.output_tokens += tokens[1]
        elif not delivery.has_left:
            return tokens
        unconfirmed = self.budget.price(version, delivery.tokens * delivery.unanswered)
        self.budget.count(job, cost, unconfirmed)
        charge = self.records.charge(
            job,
            version,
            request_id=reply and reply.request_id,
            answered=int(answers is not None),
            errors=int(answers is None),
            input_tokens=tokens[0],
            output_tokens=tokens[1],
            cost_usd=cost,
            unconfirmed_usd=unconfirmed,
            live_latency_ms=latency_ms if answers else 0,
        )

        def write() -> None:
            self.store.ledger.add(charge)
            if answers:
                self.memory.remember(job, version, request, answers, tokens)

        self.records.commit(job, write)
        return tokens


def unsteady_model(model: str) -> JevError:
    return JevError(
        "invalid_response",
        f"{model} keeps moving between versions, and one result never mixes them. Name a version, such as jev-1.14.0.",
        retryable=True,
    )


def _refuse_if_hopeless(request: Request, estimate: int, *, can_split: bool) -> None:
    if estimate <= REQUEST_LIMIT:
        return
    least = estimate_tokens(request.state) + max(map(estimate_tokens, request.questions))
    if least > _HOPELESS_STATE_TOKENS or (can_split and len(request.ids) > 1):
        raise JevError(
            "too_large",
            f"The state and its longest question come to about {least:,} tokens, and the limit is {STATE_LIMIT:,}. "
            "Send less, or save the text to a file and use jev_map, which judges it in chunks.",
        )
