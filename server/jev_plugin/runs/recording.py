"""The last stage: keeps a run in the store as it goes. It is begun before anything is sent, and always ended."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager

from jev_plugin.answering.jobs import Job
from jev_plugin.errors import JevError, cancellation
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.questions import Questions
from jev_plugin.model.results import RunStatus, Tally
from jev_plugin.progress import Progress
from jev_plugin.store import Store
from jev_plugin.store.history import Ending
from jev_plugin.store.items import ItemRows

_MOST_UNWRITTEN_ITEMS = 1_000
_PROGRESS_EVERY_S = 0.2


class Recording:
    def __init__(self, store: Store, job: Job, run: int, progress: Progress | None) -> None:
        self._store = store
        self._job = job
        self.run = run
        self._progress = progress
        self._reported_at = 0.0
        self._unwritten: deque[tuple[Future[None], int]] = deque()
        self._unwritten_items = 0

    async def add(self, rows: ItemRows, tally: Tally) -> None:
        """Waits only if the writer has fallen behind."""
        so_far = self._job.ending(None)

        def change() -> None:
            self._store.items.add(rows)
            self._store.runs.save_tally(self.run, tally)
            self._store.history.end(self.run, so_far)

        self._unwritten.append((self._store.writer.submit_background(change), len(rows.items)))
        self._unwritten_items += len(rows.items)
        while self._unwritten and (self._unwritten_items > _MOST_UNWRITTEN_ITEMS or self._unwritten[0][0].done()):
            await self._wait_for_oldest()
        await asyncio.sleep(0)  # cached answers never wait, and other calls must have their turn

    async def commit(self, change: Callable[[], object]) -> None:
        """After everything that has been added."""
        while self._unwritten:
            await self._wait_for_oldest()
        await asyncio.wrap_future(self._store.writer.submit_background(change, hurry=True))

    async def report(self, done: int, total: int) -> None:
        is_due = done in (0, total) or time.monotonic() - self._reported_at > _PROGRESS_EVERY_S
        if self._progress and is_due:
            self._reported_at = time.monotonic()
            await self._progress(done, total)

    async def finish(self, status: RunStatus, stopped_by: JevError | None, save: Callable[[], object]) -> None:
        """`save` writes the run's last details, in the same commit as its status."""
        end = self.last_change(status, stopped_by)
        await self.commit(lambda: (save(), end()))

    def last_change(self, status: RunStatus, error: JevError | None) -> Callable[[], None]:
        ending = self._job.ending(error)

        def change() -> None:
            self._store.runs.set_status(self.run, status)
            self._store.history.end(self.run, ending)

        return change

    async def _wait_for_oldest(self) -> None:
        write, item_count = self._unwritten.popleft()
        self._unwritten_items -= item_count
        if write.done():
            return write.result()
        self._store.writer.hurry()
        return await asyncio.wrap_future(write)


@asynccontextmanager
async def recorded(
    store: Store,
    job: Job,
    about: Json,
    questions: Questions,
    progress: Progress | None,
    mask: Callable[[str], str] = str,
) -> AsyncIterator[Recording]:
    """Raises at once if the database cannot be written: a run whose results cannot be kept is not begun."""

    def begin() -> int:
        store.history.add(job.call(Ending(status=200)), encode(about), questions)
        run = store.history.get(job.id, None).seq
        store.runs.begin(run, job.work)
        return run

    release_lock = store.run_locks.acquire(job.id)
    try:
        recording = Recording(store, job, await asyncio.wrap_future(store.writer.submit(begin)), progress)
    except BaseException:
        release_lock()
        raise
    try:
        yield recording
    except BaseException as error:
        failure = _as_failure(error)
        failure = failure.reworded(mask(failure.message))  # it may quote a condition or a cell
        job.emit_telemetry(len(questions), failure)
        # A cancelled task cannot wait, so the lock is left for the writer to release.
        stopped = store.writer.submit_background(recording.last_change("stopped", failure), keep=True, hurry=True)
        stopped.add_done_callback(lambda _: release_lock())
        raise
    job.emit_telemetry(len(questions), None)
    release_lock()
    store.retention.prune_soon()


def _as_failure(error: BaseException) -> JevError:
    if isinstance(error, JevError):
        return error
    if isinstance(error, Exception):
        return JevError("invalid_response", f"A fault in jev itself ({type(error).__name__}).")
    return cancellation()
