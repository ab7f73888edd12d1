"""`AsyncJev`: the one way into every job. The MCP server, the command line and the dashboard are thin layers over it.

The modules of the larger jobs are imported when first used, so that a single ask starts quickly.
"""

import asyncio
import copy
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, overload

from jev_plugin.answering.answerer import Answerer
from jev_plugin.answering.jobs import Caller, Job
from jev_plugin.api.client import Notify
from jev_plugin.asking import ask
from jev_plugin.config.keys import find_key
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError, invalid
from jev_plugin.model.options import (
    AskOptions,
    EvalOptions,
    HistoryOptions,
    MapOptions,
    ResultsOptions,
    ReviewOptions,
    UsageOptions,
)
from jev_plugin.model.results import AskResult, DryRun, Models, Page
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.projects import Project, find_project
from jev_plugin.privacy.workspace import Workspace, current_project
from jev_plugin.progress import Progress, progress_bar
from jev_plugin.store import Store
from jev_plugin.store.database import LOCK_WAIT_S
from jev_plugin.store.history import StoredCall
lazy from jev_plugin.evals.case_pages import page_of_cases
lazy from jev_plugin.evals.evaluation import EvalJob
lazy from jev_plugin.evals.report import Evaluation, Validation
lazy from jev_plugin.reports.history import CallDetail, CallList, call_detail, list_calls
lazy from jev_plugin.reports.usage import Usage, usage_report
lazy from jev_plugin.results.run import Run
lazy from jev_plugin.results.stored_run import StoredRun
lazy from jev_plugin.reviews.recording import CallReview, RunReview
lazy from jev_plugin.reviews.reviewing import review
lazy from jev_plugin.runs.mapping import MapJob
lazy from jev_plugin.runs.python_rows import with_rows

PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class Scope:
    """What can differ from one call to the next, while the cache, the budget and the connections are shared."""

    workspace: Workspace
    client: str | None = "python"
    ask_job: str = "ask"  # what asks are listed and charged as
    progress: Progress | None = None  # None shows a bar, if there is a terminal or a notebook
    notify: Notify | None = None
    stdin: bytes | None = None


class AsyncJev:
    """Asks Jev, with the cache, budget, masking and history that the plugin and the command line use.

    Keyword options are the arguments of the tool that does the same job. Every failure is a `JevError`.
    """

    def __init__(
        self,
        *,
        home: PathName | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
        project: PathName | None = None,
    ) -> None:
        """`project` is the folder that paths start from. Each argument that is left out comes from the settings."""
        self.settings = Settings.load(home, api_key, base_url)
        self.store = Store(self.settings)
        self.answerer = Answerer(self.settings, self.store)
        folder = Path(project).expanduser().resolve() if project else current_project()
        self.scope = Scope(Workspace(folder, self.settings, confined=False))
        self._projects: dict[Path, Project] = {}
        self._followed: set[Path] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connections, and waits until everything is written."""
        try:
            await self.answerer.close()
        finally:
            self.store.close()

    def within(self, **changes: Any) -> Self:
        """The same session, with those fields of its `Scope` changed."""
        view = copy.copy(self)
        view.scope = replace(self.scope, **changes)
        return view

    async def ask(self, /, state: Any, questions: Any = None, **options: Any) -> AskResult:
        """Asks questions about one state: a string, a dict or a list."""
        given = AskOptions.of({"state": state, "questions": questions, **options})
        model = self.answerer.endpoint.model_name(given.model)
        job = Job(self.scope.ask_job, self._caller(), model, given.cache, notify=self.scope.notify)
        try:
            await self._follow_project()
        except JevError as error:
            job.storage_trouble = error
        return await ask(job, given, self.scope.workspace, self.new_masker(), self.answerer, self.store)

    @overload
    async def map(
        self, rows: Any = None, questions: Any = None, *, dry_run: Literal[True], **options: Any
    ) -> DryRun: ...

    @overload
    async def map(
        self, rows: Any = None, questions: Any = None, *, dry_run: Literal[False] = False, **options: Any
    ) -> Run: ...

    async def map(self, rows: Any = None, questions: Any = None, **options: Any) -> Run | DryRun:
        """Asks the same questions about every item.

        `rows` is a path or a glob, any iterable of strings or dicts, or a pandas or Polars frame.
        """
        given = MapOptions.of(with_rows(rows, {"questions": questions, **options}))
        scope = self.scope
        job = await self.reading(
            lambda: MapJob(
                given,
                scope.stdin,
                self._caller(),
                scope.workspace,
                self.new_masker(),
                self.answerer,
                self.store,
                self._open_run,
            )
        )
        if given.dry_run:
            return await job.dry_run()
        with progress_bar(scope.progress) as progress:
            return await job.run(progress)

    async def run(self, run_id: str) -> Run:
        """Opens a stored run, which may still be running in another process, or have been killed."""
        return self.opened(await self.reading(lambda: self._open_run(run_id)))

    async def results(self, /, run_id: str, **options: Any) -> Page:
        """Lists, groups, estimates, compares or exports a stored run, or lists an evaluation's cases.

        It never calls the API."""
        if isinstance(run_id, str) and run_id.startswith("eval-"):
            given = ResultsOptions.of({"run_id": run_id, **options})
            return await self.reading(lambda: page_of_cases(self.store, self.find_call(run_id), given))
        run = await self.run(run_id)
        return await asyncio.to_thread(run.results, **options)

    async def review(self, /, **options: Any) -> CallReview | RunReview:
        """Records the right answers for one call (`id`), or for items of a run (`run_id` with `items` or `source`)."""
        given = ReviewOptions.of(options)
        return await self.reading(lambda: self._review(given))

    @overload
    async def evaluate(self, cases: PathName, *, dry_run: Literal[True], **options: Any) -> Validation: ...

    @overload
    async def evaluate(self, cases: PathName, *, dry_run: Literal[False] = False, **options: Any) -> Evaluation: ...

    async def evaluate(self, cases: PathName, **options: Any) -> Evaluation | Validation:
        """Measures questions on labelled cases: a file, `"reviews"` or `"reviews:RUN_ID"`."""
        given = EvalOptions.of({"cases": cases, **options})
        job = await self.reading(
            lambda: EvalJob(given, self._caller(), self.scope.workspace, self.new_masker(), self.answerer, self.store)
        )
        if given.dry_run:
            return await job.validate()
        with progress_bar(self.scope.progress) as progress:
            return await job.run(progress)

    async def history(self, /, *, all_projects: bool = False, **options: Any) -> CallList | CallDetail:
        """Lists the project's calls, or with `id` gives one in full."""
        given = HistoryOptions.of(options)
        if call_id := given.id:
            return await self.reading(lambda: call_detail(self.store, self.find_call(call_id)))
        project = self.visible_project if all_projects else self.project.name
        return await self.reading(lambda: list_calls(self.store, given, project))

    async def usage(self, days: float = 7) -> Usage:
        """Reports the spend of all projects, since they share one budget."""
        given = UsageOptions(days=days)
        return await self.reading(
            lambda: usage_report(self.store, self.answerer.budget, given.days, self.visible_project)
        )

    async def models(self) -> Models:
        return Models(await self.answerer.client.models(), default=self.answerer.endpoint.model_name(None))

    # The rest serves the interfaces in this package.

    @property
    def project(self) -> Project:
        folder = self.scope.workspace.root
        if folder not in self._projects:
            self._projects[folder] = find_project(folder)
        return self._projects[folder]

    @property
    def visible_project(self) -> str | None:
        """A tool sees the calls of its own project only. None stands for all."""
        return self.project.name if self.scope.workspace.confined else None

    def find_call(self, call_id: str) -> StoredCall:
        if not isinstance(call_id, str):
            raise invalid(f"An id is text, such as a run's `id`, and this is of type {type(call_id).__name__}.")
        return self.store.history.get(call_id, self.visible_project)

    def opened(self, stored: StoredRun) -> Run:
        return Run(stored, self.scope.workspace, self.new_masker(), self._open_run)

    def new_masker(self) -> Masker:
        key = None
        with suppress(JevError):  # a faulty key matters only once something has to be sent
            key = find_key(self.settings)
        return Masker(key.value if key else None)

    async def reading[T](self, read: Callable[[], T]) -> T:
        """Runs `read` in a thread, once the store has everything that this session has written."""
        await self._follow_project()

        def flush_and_read() -> T:
            self.store.writer.flush()
            return read()

        return await asyncio.to_thread(flush_and_read)

    async def _follow_project(self) -> None:
        """The first use opens the database, and may have to migrate it, so that happens in a thread too."""
        project = self.project
        if project.root not in self._followed:
            await asyncio.to_thread(self.store.projects.follow, project)
            self._followed.add(project.root)

    def _open_run(self, run_id: str) -> StoredRun:
        return StoredRun(self.store, self.find_call(run_id))

    def _caller(self) -> Caller:
        return Caller(self.project.name, str(self.scope.workspace.root), self.scope.client, self.settings.telemetry)

    def _review(self, options: ReviewOptions) -> CallReview | RunReview:
        self.store.writer.flush(LOCK_WAIT_S)  # the record of a cached call may not have been written yet
        result = review(self.store, self.scope.workspace, self.new_masker(), self.find_call, options)
        reviewed = self.find_call(options.id or options.run_id or "")
        self.store.projects.mark(find_project(Path(reviewed.project)))
        return result
