"""The one thread that writes. Waiting for a lock or for the disk happens here, and holds up nobody else."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jev_plugin.errors import JevError
from jev_plugin.store.database import LOCK_WAIT_S, Database, Unavailable

_GATHER_S = 0.03  # how long a background write waits for others to share its commit
_LONGEST_GROUP_S = 0.02
_LOCK_POLL_S = 0.1
_RETRY_S = 0.5
_FLUSH_PATIENCE_S = 0.2
_MOST_KEPT = 50_000  # bounds memory while the file cannot be written


@dataclass(slots=True, eq=False)
class _Write:
    change: Callable[[], Any]
    give_up_at: float
    is_kept: bool  # if the file is unavailable it is tried again later, although its future has failed
    future: Future[Any] = field(default_factory=Future)

    def fail(self, error: BaseException) -> None:
        if not self.future.done():
            self.future.set_exception(error)


class Writer:
    """Runs functions that change the database, many to a commit. A future is done once its change is committed.

    Prompt writes go before background ones, and each kind keeps its order. A function may be run more than once,
    so it must do nothing but use the database.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._prompt: deque[_Write] = deque()
        self._background: deque[_Write] = deque()
        self._background_due_at = 0.0
        self._last_background: Future[Any] | None = None
        self._arrived = threading.Condition()
        self._thread: threading.Thread | None = None
        self._close_by: float | None = None

    def submit[T](self, change: Callable[[], T], *, keep: bool = False) -> Future[T]:
        """For a caller who waits."""
        write = _new_write(change, LOCK_WAIT_S, keep)
        with self._arrived:
            self._prompt.append(write)
            self._wake()
        return write.future

    def submit_background[T](self, change: Callable[[], T], *, keep: bool = False, hurry: bool = False) -> Future[T]:
        """For bulk work, and for what may be written after the reply. `hurry` does not wait for company."""
        return self._in_background(_new_write(change, LOCK_WAIT_S, keep), hurry)

    def commit[T](self, change: Callable[[], T]) -> T:
        return self.submit(change).result()

    def hurry(self) -> None:
        """Starts on the background writes now, because somebody is waiting for one."""
        with self._arrived:
            self._background_due_at = 0
            self._arrived.notify()

    def flush(self, patience_s: float = _FLUSH_PATIENCE_S) -> None:
        """Lets a reader see the background writes so far, unless the file stays locked for `patience_s`."""
        if self._last_background and not self._last_background.done():
            with suppress(JevError):
                self._in_background(_new_write(lambda: None, patience_s, keep=False), hurry=True).result()

    def close(self) -> None:
        """Writes what is left and ends the thread. The next write starts another."""
        with self._arrived:
            thread = self._thread
            self._close_by = time.monotonic() + LOCK_WAIT_S
            self._arrived.notify()
        if thread:
            thread.join()
        self._close_by = None

    def _in_background(self, write: _Write, hurry: bool) -> Future[Any]:
        with self._arrived:
            is_first = not self._background
            self._background.append(write)
            self._last_background = write.future
            if hurry or is_first:
                self._background_due_at = time.monotonic() + (0 if hurry else _GATHER_S)
                self._wake()
        return write.future

    def _wake(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="jev-writer", daemon=True)
            self._thread.start()
        self._arrived.notify()

    def _run(self) -> None:
        is_open = False
        while queue := self._next_queue():
            try:
                if not is_open:
                    self._db.wait_for_locks(_LOCK_POLL_S)
                    is_open = True
                self._commit_group(queue)
            except Unavailable as error:
                self._turn_away(error)
        self._db.close()

    def _next_queue(self) -> deque[_Write] | None:
        with self._arrived:
            while not self._prompt:
                wait_s = self._background_due_at - time.monotonic()
                if self._background and (wait_s <= 0 or self._close_by):
                    return self._background
                if self._close_by:
                    self._thread = None
                    return None
                self._arrived.wait(wait_s if self._background else None)
            return self._prompt

    def _commit_group(self, queue: deque[_Write]) -> None:
        """Writes stay in the queue until they are committed."""
        results: list[Any] = []
        try:
            with self._db.transaction():
                stop_at = time.monotonic() + _LONGEST_GROUP_S
                while len(results) < len(queue):
                    results.append(queue[len(results)].change())
                    if time.monotonic() > stop_at or (queue is self._background and self._prompt):
                        break
        except Unavailable:
            raise
        except Exception as error:
            # The write's own fault. The others were rolled back with it, and run again.
            with self._arrived:
                guilty = queue[min(len(results), len(queue) - 1)]
                queue.remove(guilty)
            guilty.fail(error)
            return
        for result in results:
            future = queue.popleft().future
            if not future.done():
                future.set_result(result)

    def _turn_away(self, error: Unavailable) -> None:
        """Fails the writes that have waited long enough for a lock, or all of them if the trouble is no lock."""
        now = time.monotonic()
        is_last_try = self._close_by is not None and (now > self._close_by or not error.retryable)
        with self._arrived:
            for queue in (self._prompt, self._background):
                for _ in range(len(queue)):
                    write = queue.popleft()
                    if error.retryable and now < write.give_up_at and not is_last_try:
                        queue.append(write)
                        continue
                    write.fail(error)
                    if write.is_kept and not is_last_try and len(queue) < _MOST_KEPT:
                        queue.append(write)
            if not error.retryable and self._close_by is None:
                self._arrived.wait(_RETRY_S)


def _new_write(change: Callable[[], Any], patience_s: float, keep: bool) -> _Write:
    write = _Write(change, time.monotonic() + patience_s, keep)
    write.future.set_running_or_notify_cancel()  # a caller that is cancelled does not take its write back
    return write
