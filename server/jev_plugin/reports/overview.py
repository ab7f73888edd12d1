"""The reports that only the dashboard has room for."""

from jev_plugin.bulk.stored_run import StoredRun, find_call
from jev_plugin.bulk.summary import decision_counts
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.reports.history import one_call, statistics
from jev_plugin.reports.review import accuracy
from jev_plugin.reports.usage import usage, window_of
from jev_plugin.store.history import Window

_MOST_DOTS = 1_500
_MOST_QUESTIONS = 50


def overview(judge: Judge, days: float = 7, project: str | None = None) -> Json:
    window = window_of(days, project)
    return {
        "usage": usage(judge, days),
        "stats": statistics(judge, window),
        "dots": [dict(row) for row in judge.store.history.timings(window, _MOST_DOTS)],
    }


def call_page(judge: Judge, call_id: str) -> Json:
    page, call = one_call(judge, call_id), find_call(judge, call_id)
    if not page.get("run", {}).get("counts"):
        return page
    if call["job"] == "eval":
        return page | {"report": judge.store.runs.load(call["seq"])[1]["report"]}
    run = StoredRun(judge, call)
    distributions = [
        {
            "question": name,
            "type": run.questions[name].type,
            "counts": list(decision_counts(run, name).items()),
        }
        | {part: tally[part] for part in ("uncertain", "gates")}
        for name, tally in zip(run.names[:_MOST_QUESTIONS], run.details["by_question"], strict=False)
    ]
    quality = accuracy(judge, Window(0, None), run.seq)
    return page | {
        "distributions": distributions,
        "layout": run.details["layout"],
        "accuracy": quality["by_question"],
    }
