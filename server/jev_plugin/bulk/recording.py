"""Keeps the history's record of a long job: begun before anything is sent, and ended however the job ends."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from jev_plugin.errors import JevError, cancellation
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Job, Judge
from jev_plugin.model.questions import Questions


@dataclass(frozen=True)
class Recording:
    judge: Judge
    job: Job
    seq: int

    def finish(self, progress: str, details: Json, item_count: int = 0, error: JevError | None = None) -> None:
        store = self.judge.store
        with store.db.write():
            store.runs.save(self.seq, progress, details, self.job.work, item_count)
            store.history.update(self.seq, **self.judge.records.outcome_fields(self.job, error))
        store.db.defer(store.retention.prune_history)


@contextmanager
def recorded(judge: Judge, job: Job, about: Json, questions: Questions) -> Iterator[Recording]:
    """Raises at once if the database cannot be written: a job whose results cannot be kept is not begun."""
    with judge.store.db.write():
        call = judge.records.call(job, encode(about), questions)
        call.cached = False
        recording = Recording(judge, job, judge.store.history.add(call, judge.settings.history))
        judge.store.runs.save(recording.seq, "running", {}, job.work)
    failure = None
    try:
        yield recording
    except (JevError, asyncio.CancelledError) as error:
        failure = error if isinstance(error, JevError) else cancellation()
        judge.records.commit(job, lambda: recording.finish("stopped", {}, error=failure))
        raise
    finally:
        judge.records.emit_telemetry(job, len(questions), failure)
        judge.records.flush_soon()
