"""The third stage: sends batches concurrently, until each text has its own answer or its own error."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator
from dataclasses import dataclass

from jev_plugin.answering.answerer import Answerer, Answers
from jev_plugin.answering.cache import Lookup
from jev_plugin.answering.jobs import Job
from jev_plugin.errors import JevError, refusal
from jev_plugin.model.answers import REFUSED
from jev_plugin.runs.plan import Batch, Plan

MOST_IN_FLIGHT = 32
_FAILURES_BEFORE_PROBING = 8
_SHRINK_FACTOR = 4


@dataclass(frozen=True, slots=True)
class Sent:
    batch: Batch
    result: Answers | JevError
    started: float


class Dispatcher:
    """When `send` ends early, `stopped_by`, `moved_to` or `packs_time_out` says why."""

    def __init__(self, job: Job, answerer: Answerer, plan: Plan, batches: Iterator[Batch]) -> None:
        self._job = job
        self._answerer = answerer
        self._plan = plan
        self._batches = batches
        self._next: deque[Batch] = deque()  # these go before the rest
        self._second_round: list[Batch] | None = []  # None once that round has begun
        self._running: set[asyncio.Task[Sent]] = set()
        # A model on this machine takes one request at a time. More would only queue ahead of an ask.
        self._width = 1 if answerer.endpoint.runs_locally(plan.version) else MOST_IN_FLIGHT
        self._largest_pack = len(plan.texts)
        self._answered_at: dict[int, float] = {}  # when a pack of each size last got through
        self._failures_to_probe = 1  # until a request has worked, the first failure is doubted
        self._is_cut_short = False
        self.stopped_by: JevError | None = None
        self.moved_to: str | None = None  # another model version that has answered
        self.packs_time_out = False

    def add(self, batches: Iterable[Batch]) -> None:
        self._next.extend(batches)

    def cut_short(self) -> None:
        """Nothing more is sent. What is in flight is still waited for, since it is paid for."""
        self._is_cut_short = True

    async def send(self) -> AsyncGenerator[Sent]:
        """Yields each batch that has ended for good."""
        try:
            while self._start_more():
                done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    self._running.remove(task)
                    sent = task.result()
                    if isinstance(sent.result, Answers):
                        await self._note_reply(sent.batch, sent.result)
                        yield sent
                    elif await self._is_final(sent, sent.result):
                        yield sent
        finally:
            for task in self._running:
                task.cancel()

    @property
    def _has_halted(self) -> bool:
        return bool(self._is_cut_short or self.moved_to or self.packs_time_out or self.stopped_by)

    def _start_more(self) -> bool:
        """Whether anything is in flight."""
        self.stopped_by = self.stopped_by or self._job.storage_trouble
        # A price that is only assumed may be far too low, so one request goes ahead to learn it.
        width = 1 if self._job.requests == 0 and self._answerer.prices.is_assumed(self._plan.version) else self._width
        while not self._has_halted and len(self._running) < width and (batch := self._take()):
            self._running.add(asyncio.create_task(self._attempt(batch)))
        return bool(self._running)

    def _take(self) -> Batch | None:
        batch = self._next.popleft() if self._next else next(self._batches, None)
        if batch is None and self._second_round and not self._running:
            self._batches, self._second_round = iter(self._second_round), None
            batch = next(self._batches)
        if batch and len(batch.texts) > self._largest_pack:
            batch, *rest = _split(batch, self._largest_pack)
            self._next.extendleft(rest)
        return batch

    async def _attempt(self, batch: Batch) -> Sent:
        started, request = time.monotonic(), self._plan.request(batch)
        lookup = self._answerer.lookup(self._job, request) if batch.is_check else self._plan.lookup(batch)
        try:
            return Sent(batch, await self._answerer.send(self._job, request, lookup), started)
        except JevError as error:
            return Sent(batch, error.with_traceback(None), started)  # a traceback would keep the request alive

    async def _note_reply(self, batch: Batch, answers: Answers) -> None:
        self._note_version(answers)
        if answers.answers.count(REFUSED) >= len(batch.texts):  # the model may refuse that question for every item
            await self._probe_if_in_doubt(batch)
        elif answers.purchases:
            self._failures_to_probe = _FAILURES_BEFORE_PROBING
            if batch.is_packed:
                self._answered_at[len(batch.texts)] = time.monotonic()

    def _note_version(self, answers: Answers) -> None:
        if answers.version != self._plan.version:
            self.moved_to = answers.version

    async def _is_final(self, sent: Sent, error: JevError) -> bool:
        """Whether the error is the batch's own. If not, the batch is tried again, or the run stops."""
        batch = sent.batch
        if error.kind == "budget" and self._running:
            # What the others have reserved is a little more than they will spend.
            self._width = len(self._running)
            self._next.appendleft(batch)
            return False
        if error.affects_every_request or error.kind in ("rate_limit", "storage"):
            self.stopped_by = self.stopped_by or error
            return False
        await self._probe_if_in_doubt(batch)
        if self._has_halted:
            return False
        if batch.is_packed and error.is_timeout and self._shrink(sent):
            return False
        if len(batch.texts) > 1 and not error.retryable:
            self._next.extendleft(_split(batch, (len(batch.texts) + 1) // 2))  # until only the guilty text fails
            return False
        if error.retryable and self._second_round is not None:
            self._second_round.append(batch)
            return False
        return True

    def _shrink(self, sent: Sent) -> bool:
        """Whether a pack that timed out has been dealt with. Each attempt may be billed, so none is simply repeated."""
        size = len(sent.batch.texts)
        was_unlucky = any(other >= size and at > sent.started for other, at in self._answered_at.items())
        smaller = max(1, size // _SHRINK_FACTOR)
        if size == 1:
            self.packs_time_out = self._largest_pack == 1 and not was_unlucky
            return self.packs_time_out
        if not was_unlucky:
            self._largest_pack = min(self._largest_pack, smaller)
        self._next.extendleft(_split(sent.batch, smaller))
        return True

    async def _probe_if_in_doubt(self, batch: Batch) -> None:
        """A harmless item tells whether the items are at fault, or whether everything would fail."""
        self._failures_to_probe -= 1
        if self._failures_to_probe > 0 or self._has_halted:
            return
        # The others in flight are part of the same doubt.
        self._failures_to_probe = _FAILURES_BEFORE_PROBING + len(self._running)
        request = self._plan.texts.builders[batch.texts[0]].harmless()
        try:
            answers = await self._answerer.send(
                self._job, request, Lookup(self._plan.version, [None] * len(request.wires))
            )
            self._note_version(answers)
            if REFUSED in answers.answers:
                self.stopped_by = refusal(answers.refused(request.ids))
        except JevError as error:
            others_get_through = any(
                task.done() and isinstance(task.result().result, Answers) for task in self._running
            )
            if not others_get_through:
                self.stopped_by = _explained(error)


def _split(batch: Batch, size: int) -> list[Batch]:
    return [Batch(batch.texts[start : start + size], is_packed=True) for start in range(0, len(batch.texts), size)]


def _explained(probe_error: JevError) -> JevError:
    if probe_error.kind != "blocked" or probe_error.affects_every_request:
        return probe_error
    return JevError(
        "blocked",
        "The firewall refuses even a harmless item, so the cause is the questions, the context or this network. "
        "Reword them, or try another provider.",
        status=probe_error.status,
        request_id=probe_error.request_id,
    )
