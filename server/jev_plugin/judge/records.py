"""Writes down what happened, without ever costing the caller an answer."""

import asyncio
import itertools
import secrets
import sys
from collections.abc import Callable
from typing import Any

from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode
from jev_plugin.judge.work import Job, dollars
from jev_plugin.model.questions import Questions
from jev_plugin.store import Store
from jev_plugin.store.history import Call
from jev_plugin.store.ledger import Charge

_FLUSH_DELAY_S = 0.02
_FLUSH_RETRY_S = 0.5
SESSION = secrets.token_hex(4)
_call_numbers = itertools.count(1)


def new_id(job_name: str) -> str:
    prefix = {"map": "run", "eval": "eval"}.get(job_name)
    return f"{prefix}-{secrets.token_hex(4)}" if prefix else f"{SESSION}-{next(_call_numbers)}"


class Records:
    def __init__(self, settings: Settings, store: Store, project: str) -> None:
        self._settings = settings
        self._store = store
        self._project = project
        self._flush_timer: asyncio.TimerHandle | None = None
        self.client_name: str | None = None
        self.on_change: Callable[[], None] = lambda: None

    def commit(self, job: Job, write: Callable[[], object]) -> None:
        """Before the reply. If that fails, the job says so, and the write is tried again later."""
        if job.storage_trouble is None:
            try:
                with self._store.db.write():
                    write()
            except JevError as error:
                job.storage_trouble = error
        if job.storage_trouble:
            self._store.db.defer(write)
        self.flush_soon()

    def later(self, write: Callable[[], object]) -> None:
        """After the reply: only for what cost nothing."""
        self._store.db.defer(write)
        self.flush_soon()

    def flush_soon(self, delay_s: float = _FLUSH_DELAY_S) -> None:
        if self._flush_timer is None:
            self._flush_timer = asyncio.get_running_loop().call_later(delay_s, self._flush)

    def close(self) -> None:
        if self._flush_timer:
            self._flush_timer.cancel()
        self._store.db.flush()
        self._store.db.close()

    def charge(self, job: Job, model: str, **amounts: Any) -> Charge:
        return Charge(job.ts + int(job.elapsed_ms), self._project, job.name, model, job.id, **amounts)

    def call(self, job: Job, state: str | None, questions: Questions | None, error: JevError | None = None) -> Call:
        return Call(
            job.id, job.ts, self._project, job.name, SESSION, self.client_name, job.model, state, questions,
            forced=not job.use_cache, **self.outcome_fields(job, error),
        )  # fmt: skip

    def outcome_fields(self, job: Job, error: JevError | None) -> dict[str, Any]:
        # A message may quote an option or a path, so only a full history keeps it.
        fault = error and (f"{error.kind}: {error.message}" if self._settings.history == "full" else error.kind)
        return {
            "resolved_model": job.version,
            "request_id": error.request_id if error else job.request_id,
            "cached": error is None and job.attempts.count == 0,
            "status": (error.status or 0) if error else 200,
            "error": fault,
            "latency_ms": job.elapsed_ms,
            "attempts": job.attempts.count or None,
            "input_tokens": job.input_tokens,
            "output_tokens": job.output_tokens,
            "cost_usd": dollars(job.cost_usd),
        }

    def emit_telemetry(self, job: Job, question_count: int, error: JevError | None) -> None:
        if not self._settings.telemetry:
            return
        known = {
            "requested_model": job.model,
            "resolved_model": job.version,
            "input_tokens": job.input_tokens if job.requests else None,
            "output_tokens": job.output_tokens if job.requests else None,
            "error": error and {"kind": error.kind},
        }
        line = {
            "schema_version": 1,
            "event": "jev_call",
            "tool": f"jev_{job.name}",
            "question_count": question_count,
            "elapsed_ms": job.elapsed_ms,
            "attempts": job.attempts.count,
            "retry_count": job.attempts.retries,
            "timeout_count": job.attempts.timeouts,
            "status": "error" if error else "success",
        }
        print(
            encode(line | {name: value for name, value in known.items() if value is not None}),
            file=sys.stderr,
            flush=True,
        )

    def _flush(self) -> None:
        self._flush_timer = None
        # Waiting for the lock here would hold up every other call.
        if self._store.db.flush(wait=False):
            self.on_change()
        else:
            self.flush_soon(_FLUSH_RETRY_S)
