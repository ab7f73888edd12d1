"""One tool call or command, and its running account."""

import asyncio
import itertools
import math
import os
import secrets
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import msgspec

from jev_plugin.api.client import Attempts, Notify
from jev_plugin.clock import now_ms
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.results import dollars
from jev_plugin.store.history import Call, Ending
from jev_plugin.store.ledger import Charge
from jev_plugin.store.writer import Writer

_RUN_PREFIXES = {"map": "run", "eval": "eval"}
_call_numbers = itertools.count(1)


@cache
def _session_of(_process: int) -> str:
    """A forked process must not give its calls the ids of its parent's."""
    return secrets.token_hex(4)


@dataclass(frozen=True)
class Caller:
    """Who asks, and from where."""

    project: str
    folder: str
    client: str | None
    wants_telemetry: bool


@dataclass(slots=True)
class Job:
    name: str  # ask, map, eval or hook
    caller: Caller
    model: str
    use_cache: bool = True
    max_cost_usd: float = math.inf
    notify: Notify | None = None
    work: bytes | None = None  # the same for every attempt at one run

    id: str = field(init=False)
    ts: int = field(default_factory=now_ms)
    started: float = field(default_factory=time.perf_counter)
    attempts: Attempts = field(default_factory=Attempts)
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unconfirmed_usd: float = 0
    reserved_usd: float = 0
    version: str | None = None
    request_id: str | None = None
    extras: Json = field(default_factory=dict)
    storage_trouble: JevError | None = None
    _last_write: Future[Any] | None = None

    def __post_init__(self) -> None:
        prefix = _RUN_PREFIXES.get(self.name)
        self.id = f"{prefix}-{secrets.token_hex(4)}" if prefix else f"{_session_of(os.getpid())}-{next(_call_numbers)}"

    @property
    def is_bulk(self) -> bool:
        return self.name in _RUN_PREFIXES

    @property
    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self.started) * 1000, 2)

    def save(self, writer: Writer, change: Callable[[], object]) -> None:
        """Queues a write of something that was paid for. If it fails, the job says so, and it is tried again later."""
        submit = writer.submit_background if self.is_bulk else writer.submit
        self._last_write = submit(change, keep=True)
        self._last_write.add_done_callback(self._note_failure)

    async def wait_until_saved(self) -> None:
        """It does not wait again for a file that has already failed it."""
        if self._last_write and self.storage_trouble is None:
            with suppress(JevError):
                await asyncio.wrap_future(self._last_write)

    def charge(self, model: str, **amounts: Any) -> Charge:
        return Charge(now_ms(), self.caller.project, self.name, model, self.id, **amounts)

    def ending(self, error: JevError | None) -> Ending:
        return Ending(
            resolved_model=self.version,
            request_id=error.request_id if error else self.request_id,
            cached=error is None and self.attempts.count == 0,
            status=(error.status or 0) if error else 200,
            error=f"{error.kind}: {error.message}" if error else None,
            latency_ms=self.elapsed_ms,
            attempts=self.attempts.count or None,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost_usd=dollars(self.cost_usd),
        )

    def call(self, ending: Ending) -> Call:
        return Call(
            id=self.id,
            ts=self.ts,
            project=self.caller.project,
            folder=self.caller.folder,
            job=self.name,
            session=_session_of(os.getpid()),
            client=self.caller.client,
            requested_model=self.model,
            forced=not self.use_cache,
            **msgspec.structs.asdict(ending),
        )

    def emit_telemetry(self, question_count: int, error: JevError | None) -> None:
        if not self.caller.wants_telemetry:
            return
        line = {
            "schema_version": 1,
            "event": "jev_call",
            "tool": f"jev_{self.name}",
            "question_count": question_count,
            "elapsed_ms": self.elapsed_ms,
            "attempts": self.attempts.count,
            "retry_count": self.attempts.retries,
            "timeout_count": self.attempts.timeouts,
            "status": "error" if error else "success",
            "requested_model": self.model,
            "resolved_model": self.version,
            "input_tokens": self.input_tokens if self.requests else None,
            "output_tokens": self.output_tokens if self.requests else None,
            "error": {"kind": error.kind} if error else None,
        }
        print(encode({name: value for name, value in line.items() if value is not None}), file=sys.stderr, flush=True)

    def _note_failure(self, write: Future[Any]) -> None:
        if isinstance(error := write.exception(), JevError):
            self.storage_trouble = self.storage_trouble or error
