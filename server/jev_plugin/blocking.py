"""`Jev`: the same session as `AsyncJev`, for code that does not await."""

import asyncio
import atexit
import os
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, Literal, Self, overload

from jev_plugin.errors import invalid
from jev_plugin.model.results import DryRun
from jev_plugin.session import AsyncJev, PathName
lazy from jev_plugin.evals.report import Evaluation, Validation
lazy from jev_plugin.results.run import Run
lazy from jev_plugin.runs.python_rows import with_rows

_SIGNAL_CHECK_S = 0.1


class _Portal:
    """An event loop in a thread of its own. So it also works where a loop is running already, as in Jupyter."""

    def __init__(self, session: AsyncJev) -> None:
        self._session = session
        self._process = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="jev-loop", daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    def call[T](self, job: Coroutine[Any, Any, T]) -> T:
        if os.getpid() != self._process:
            job.close()
            raise invalid(
                "This Jev was in use before the process was forked. Give map all the rows, which it sends in "
                'parallel, or use threads or multiprocessing\'s "spawn" method.'
            )
        future = asyncio.run_coroutine_threadsafe(job, self._loop)
        try:
            # Once Polars is imported, Ctrl-C no longer ends a wait that has no time limit.
            while not future.done():
                wait([future], _SIGNAL_CHECK_S)
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the job must stop spending too

    def stop_soon(self) -> None:
        """It never waits, because the garbage collector can call it in any thread, whatever lock that holds."""
        if os.getpid() == self._process:
            with suppress(RuntimeError):  # it has stopped already
                self._loop.call_soon_threadsafe(self._stopping.set)

    def stop(self) -> None:
        self.stop_soon()
        self._thread.join()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._close_when_stopped())
        atexit.unregister(self.stop)

    async def _close_when_stopped(self) -> None:
        await self._stopping.wait()
        jobs = asyncio.all_tasks() - {asyncio.current_task()}
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)
        await self._session.close()


def _blocking[**P, T](
    method: Callable[Concatenate[AsyncJev, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Jev, P], T]:
    @wraps(method)
    def call(self: Jev, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._call(method(self._session, *arguments, **options))

    return call


class Jev:
    """Asks Jev, with the cache, budget, masking and history that the plugin and the command line use.

    Use it in a `with` block. Without one, it is closed when the program ends.
    """

    def __init__(
        self,
        *,
        home: PathName | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
        project: PathName | None = None,
    ) -> None:
        self._session = AsyncJev(home=home, api_key=api_key, base_url=base_url, project=project)
        self._portal: _Portal | None = None
        self._starting = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections, and waits until everything is written. It can be used again afterwards."""
        with self._starting:
            if self._portal:
                self._portal.stop()
            self._portal = None

    ask = _blocking(AsyncJev.ask)
    run = _blocking(AsyncJev.run)
    results = _blocking(AsyncJev.results)
    review = _blocking(AsyncJev.review)
    history = _blocking(AsyncJev.history)
    usage = _blocking(AsyncJev.usage)
    models = _blocking(AsyncJev.models)

    @overload
    def map(self, rows: Any = None, questions: Any = None, *, dry_run: Literal[True], **options: Any) -> DryRun: ...

    @overload
    def map(
        self, rows: Any = None, questions: Any = None, *, dry_run: Literal[False] = False, **options: Any
    ) -> Run: ...

    def map(self, rows: Any = None, questions: Any = None, **options: Any) -> Run | DryRun:
        """Asks the same questions about every item.

        `rows` is a path or a glob, any iterable of strings or dicts, or a pandas or Polars frame.
        """
        # The rows are read in the caller's thread, since a database cursor cannot be read in any other.
        return self._call(self._session.map(None, questions, **with_rows(rows, options)))

    @overload
    def evaluate(self, cases: PathName, *, dry_run: Literal[True], **options: Any) -> Validation: ...

    @overload
    def evaluate(self, cases: PathName, *, dry_run: Literal[False] = False, **options: Any) -> Evaluation: ...

    def evaluate(self, cases: PathName, **options: Any) -> Evaluation | Validation:
        """Measures questions on labelled cases: a file, `"reviews"` or `"reviews:RUN_ID"`."""
        report: Evaluation | Validation = self._call(self._session.evaluate(cases, **options))
        return report

    def _call[T](self, job: Coroutine[Any, Any, T]) -> T:
        with self._starting:
            if self._portal is None:
                self._portal = _Portal(self._session)
                weakref.finalize(self, self._portal.stop_soon)
            portal = self._portal
        return portal.call(job)
