"""The data of each of the dashboard's views."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from jev_plugin.jsontext import Json
from jev_plugin.model.options import HistoryOptions
from jev_plugin.reports.call_stats import call_stats
from jev_plugin.reports.history import call_detail, list_calls
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.results.summary import named_counts
from jev_plugin.reviews.accuracy import accuracy_of_run
from jev_plugin.reviews.queue import Entry, queue_of_call, queue_of_window
from jev_plugin.session import AsyncJev
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall, Window

_MOST_DOTS = 1_500
_MOST_QUESTIONS = 50


async def _overview(jev: AsyncJev, days: float = 7, project: str | None = None) -> Json:
    window = Window.of_days(days, project)
    return {
        "usage": (await jev.usage(days)).to_json(),
        "stats": (await jev.reading(lambda: call_stats(jev.store, window))).to_json(),
        "dots": msgspec.to_builtins(await jev.reading(lambda: jev.store.history.timings(window, _MOST_DOTS))),
    }


async def _projects(jev: AsyncJev) -> Json:
    return {"projects": await jev.reading(jev.store.history.projects)}


async def _calls(jev: AsyncJev, project: str | None = None, **options: Any) -> Json:
    given = HistoryOptions.of(options)
    return (await jev.reading(lambda: list_calls(jev.store, given, project))).to_json()


async def _call(jev: AsyncJev, call_id: str) -> Json:
    return await jev.reading(lambda: _call_page(jev.store, jev.find_call(call_id)))


async def _items(jev: AsyncJev, **options: Any) -> Json:
    return (await jev.results(**options, out=None)).to_json()


async def _queue(
    jev: AsyncJev, call_id: str | None = None, days: float = 7, project: str | None = None, skipped: int = 0
) -> Json:
    def entries() -> list[Entry]:
        if call_id:
            return queue_of_call(jev.store, jev.find_call(call_id), skipped)
        return queue_of_window(jev.store, Window.of_days(days, project), skipped)

    return {"entries": msgspec.to_builtins(await jev.reading(entries))}


async def _review(jev: AsyncJev, **options: Any) -> Json:
    return (await jev.review(**options, by="person")).to_json()


def _call_page(store: Store, call: StoredCall) -> Json:
    detail = call_detail(store, call)
    if detail.run is None or not detail.run.counts:
        return detail.to_json()
    if call.job == "eval":
        return detail.to_json() | {"report": store.runs.evaluation_part(call.seq, "report")}
    run = StoredRun(store, call)
    return detail.to_json() | {
        "distributions": [_distribution(run, index) for index in range(min(len(run.names), _MOST_QUESTIONS))],
        "layout": run.details.layout.to_json(),
        "accuracy": accuracy_of_run(run).to_json()["by_question"],
        "warnings": run.status_warnings(),
    }


def _distribution(run: StoredRun, index: int) -> Json:
    question, tally = run.questions[run.names[index]], run.tally_with_labels(index)
    return {
        "question": run.names[index],
        "type": question.type,
        "counts": list(named_counts(question, tally.decisions).items()),
        "uncertain": tally.uncertain,
        "gates": tally.gates,
    }


VIEWS: dict[str, Callable[..., Awaitable[Json]]] = {
    "overview": _overview,
    "projects": _projects,
    "calls": _calls,
    "call": _call,
    "items": _items,
    "queue": _queue,
    "review": _review,
}
