"""Sends pieces concurrently, and sees to it that each ends with its own answer or its own error."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import NamedTuple

from jev_plugin.api.client import CALL_LIMIT_S
from jev_plugin.bulk.batch import Batch, Piece
from jev_plugin.config.providers import is_jev
from jev_plugin.errors import JevError
from jev_plugin.judge import Form, Job, Judge, Outcome, Request
from jev_plugin.model.answers import encode_answers

IN_FLIGHT = 32
_FAILURES_BEFORE_DOUBT = 8


class Bundle(NamedTuple):
    """The pieces of one request."""

    pieces: list[Piece]
    is_packed: bool = False

    def request(self, batch: Batch) -> Request:
        form, texts = self.pieces[0].form, [batch.text(piece) for piece in self.pieces]
        return form.packed(texts) if self.is_packed else form.single(texts[0])

    def estimated_tokens(self) -> float:
        form = self.pieces[0].form
        if self.is_packed:
            return form.shared_tokens + sum(form.packed_tokens(piece.tokens) for piece in self.pieces)
        return form.single_tokens(self.pieces[0].tokens)


class Dispatcher:
    def __init__(
        self,
        judge: Judge,
        job: Job,
        batch: Batch,
        version: str,
        on_answered: Callable[[list[Piece], Outcome], Awaitable[None]],
    ) -> None:
        self._judge, self._job, self._batch = judge, job, batch
        self._on_answered = on_answered
        self.version = version
        self.holds_answers = False
        self.has_moved = False  # another version has answered, so what is held must be asked again
        self.stopped_by: JevError | None = None
        self._failures_in_a_row = _FAILURES_BEFORE_DOUBT  # until a request has worked, the first failure is doubted
        self._last_success = time.monotonic()
        self._doubting = asyncio.Lock()
        # A model on this machine takes one request at a time, and some crash on more.
        self._width = 1 if judge.client.endpoint.is_loopback and not is_jev(version) else IN_FLIGHT

    @property
    def has_halted(self) -> bool:
        return self.has_moved or self.stopped_by is not None

    async def send(self, bundles: Iterable[Bundle]) -> None:
        """What fails for a passing reason gets one more round at the end."""
        unlucky: list[Bundle] = []
        await self._round(iter(bundles), unlucky)
        await self._round(iter(unlucky), [])

    async def _round(self, bundles: Iterator[Bundle], unlucky: list[Bundle]) -> None:
        async def work() -> None:
            while not self.has_halted and (bundle := next(bundles, None)):
                await self._send(bundle, unlucky)
                await asyncio.sleep(0)  # an answer from the cache never waits

        async with asyncio.TaskGroup() as workers:
            for _ in range(self._width):
                workers.create_task(work())

    async def _send(self, bundle: Bundle, unlucky: list[Bundle]) -> None:
        request = bundle.request(self._batch)
        while not self.has_halted:
            try:
                return await self._accept(bundle.pieces, await self._judge.answer(self._job, request))
            except JevError as error:
                if error.kind != "rate_limit" or not self._is_worth_waiting(error):
                    return await self._handle(bundle, error, unlucky)
        return None

    async def _accept(self, pieces: list[Piece], outcome: Outcome) -> None:
        self.stopped_by = self.stopped_by or self._job.storage_trouble
        self._note_version(outcome.version)
        answers = outcome.answers
        was_sent = outcome.reused < len(answers)
        if was_sent:
            self._failures_in_a_row, self._last_success = 0, time.monotonic()
        each = len(answers) // len(pieces)
        for n, piece in enumerate(pieces):
            piece.was_sent |= was_sent
            if outcome.version == self.version:
                piece.keep(encode_answers(answers[n * each : (n + 1) * each]))
        self.holds_answers = True
        await self._on_answered(pieces, outcome)

    def _note_version(self, version: str) -> None:
        is_first_news = self.version == self._job.model and not self.holds_answers
        if is_first_news and is_jev(version) == is_jev(self.version):
            self.version = version
        self.has_moved |= version != self.version

    def _is_worth_waiting(self, error: JevError) -> bool:
        return (error.retry_after_s or 0) + time.monotonic() - self._last_success < 2 * CALL_LIMIT_S

    async def _handle(self, bundle: Bundle, error: JevError, unlucky: list[Bundle]) -> None:
        pieces = bundle.pieces
        error.__traceback__ = None  # it is kept, and would keep the request alive
        if error.affects_every_request or error.kind == "rate_limit":
            self.stopped_by = self.stopped_by or error
            return
        await self._doubt_the_run(pieces[0].form)
        if len(pieces) > 1 and not error.retryable:
            halves = (pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :])
            await asyncio.gather(*(self._send(Bundle(half, is_packed=True), unlucky) for half in halves))
            return
        for piece in pieces:
            piece.error = error
        if error.retryable:
            unlucky.append(bundle)

    async def _doubt_the_run(self, form: Form) -> None:
        """A harmless item tells whether the items are at fault, or whether everything would fail."""
        async with self._doubting:
            self._failures_in_a_row += 1
            if self._failures_in_a_row < _FAILURES_BEFORE_DOUBT or self.has_halted:
                return
            try:
                self._note_version(await self._judge.probe(self._job, form.harmless()))
                self._failures_in_a_row = -self._width  # the others in flight are part of the same doubt
            except JevError as error:
                if error.kind == "blocked" and not error.affects_every_request:
                    error = JevError(
                        "blocked",
                        "The firewall refuses even a harmless item, so the cause is the questions, the context or "
                        "this network. Reword them, or try another provider.",
                        status=error.status,
                        request_id=error.request_id,
                    )
                # The pacer deals with a 429, and one item's success since shows that the endpoint lives.
                if error.kind != "rate_limit" and self._failures_in_a_row:
                    self.stopped_by = error
