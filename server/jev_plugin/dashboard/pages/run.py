"""A map run: its answers, and its items under any query that `jev results` takes."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from jev_plugin.dashboard.pages.queues import source_of
from jev_plugin.dashboard.visit import Visit
from jev_plugin.errors import JevError, invalid
from jev_plugin.evals.needs import labels_to_tune
from jev_plugin.jsontext import Json
from jev_plugin.model.declaration import declared
from jev_plugin.model.options import EvalOptions
from jev_plugin.model.results import Page, ShareEstimate
from jev_plugin.model.shares import FEWEST_LABELS
from jev_plugin.results.audit import audit_of
from jev_plugin.results.estimate import estimate_of
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.results.summary import named_counts
from jev_plugin.store.history import Window

_ROWS = 50
_EXCERPT = 240
_MOST_QUESTIONS_IN_PANEL = 6
_MOST_EARLIER_RUNS = 30
_DOWNLOADS = ("csv", "xlsx", "jsonl")
_PRECISION: float = declared(EvalOptions)["precision"].default


def page(visit: Visit) -> Response:
    call = visit.jev.find_call(visit.parts["id"])
    stored = StoredRun(visit.store, call)
    index = stored.index_of(visit.text("question"))
    tally = stored.tally_with_labels(index)
    found: Page | None = None
    try:
        found, problem = visit.jev.opened(stored).results(**_query(visit), **_paging(visit)), None
    except JevError as error:
        problem = error.message  # the form stays, to be put right
    earlier = visit.store.history.latest_runs(Window(0, call.project), _MOST_EARLIER_RUNS)
    return visit.render(
        "run.html",
        run=stored,
        source=source_of(visit.store, call),
        name=stored.names[index],
        question=stored.questions[stored.names[index]],
        tally=tally,
        counts=named_counts(stored.questions[stored.names[index]], tally.decisions),
        found=found,
        problem=problem,
        other_runs=[(other, source_of(visit.store, other)) for other in earlier if other.id != call.id],
        rows=_ROWS,
        downloads=_DOWNLOADS,
    )


def download(visit: Visit) -> Response:
    """All that the page's query means, as `out` would write it."""
    stored, kind = StoredRun(visit.store, visit.jev.find_call(visit.parts["id"])), visit.form.get("format")
    if kind not in _DOWNLOADS:
        raise invalid("Choose a format to download.")
    name = f"{stored.call.id}.{kind}"
    with tempfile.TemporaryDirectory() as folder:
        visit.jev.opened(stored).results(**_query(visit) | {"columns": None}, out=Path(folder, name))
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(Path(folder, name).read_bytes(), headers=headers, media_type="application/octet-stream")


@dataclass(frozen=True)
class _Audit:
    name: str
    estimate: ShareEstimate
    labels_to_estimate: int
    labels_to_tune: int | None
    unused_labels: int


def audit_panel(visit: Visit) -> Response:
    """For `question`, its estimate too. Without it, only how many more labels each question needs."""
    run, name = StoredRun(visit.store, visit.jev.find_call(visit.parts["id"])), visit.text("question")
    audits = []
    if run.status != "pruned":
        for index in [run.index_of(name)] if name else range(len(run.names))[:_MOST_QUESTIONS_IN_PANEL]:
            estimate = estimate_of(run, index, run.judged(index))
            lacking = max(0, min(FEWEST_LABELS, run.tally.counts.judged) - estimate.n)
            to_tune = labels_to_tune(run, index, _PRECISION)
            audits.append(_Audit(run.names[index], estimate, lacking, to_tune, audit_of(run, index).unused_labels))
    return visit.render("audit_panel.html", audits=audits, shows_shares=bool(name), precision=_PRECISION)


def _query(visit: Visit) -> Json:
    """The address has the arguments of `jev_results`, and `q` for words to search for."""
    searched = [f'item~"{word}"' for word in (visit.text("q") or "").split()]
    where = [condition for condition in visit.query.getlist("where") if condition.strip()] + searched
    query: Json = {name: visit.text(name) for name in ("question", "answer", "filter", "changed_from")}
    if by := [name for name in visit.query.getlist("by") if name.strip()]:
        return query | {"where": where, "by": by}
    if visit.text("order") == "audit":
        raise invalid("Begin an audit from Review.")  # a page that is only looked at must not draw one
    return query | {"where": where, "order": visit.text("order"), "columns": _columns(visit)}


def _columns(visit: Visit) -> list[str]:
    return [name.strip() for name in (visit.text("columns") or "").split(",") if name.strip()]


def _paging(visit: Visit) -> Json:
    return {"limit": _ROWS, "offset": visit.number("offset"), "excerpt": _EXCERPT}
