"""The list of evaluations, and one of them.

A report is read as plain JSON. One from an older release, or from a history without text, lacks some of its parts.
"""

import json
from dataclasses import dataclass

from starlette.responses import Response

from jev_plugin.dashboard.call_pages import CallPage, path_of
from jev_plugin.dashboard.charts import SHARES
from jev_plugin.dashboard.confusion import Confusion, outcome_name
from jev_plugin.dashboard.visit import Visit
from jev_plugin.jsontext import Json
from jev_plugin.store import Store
from jev_plugin.store.cases import StoredCase
from jev_plugin.store.history import StoredCall

_CASES_PER_PAGE = 25


@dataclass(frozen=True)
class Heading:
    """What an evaluation was of, and how it ended."""

    call: StoredCall
    file: str | None
    set: str | None
    status: str
    counts: Json | None

    @classmethod
    def of(cls, store: Store, call: StoredCall) -> Heading:
        about = json.loads(store.history.state_of(call) or "{}")
        counts = store.runs.evaluation_part(call.seq, "counts")
        return cls(call, about.get("cases"), about.get("set"), store.runs.status(call), counts)


def list_page(visit: Visit) -> Response:
    shown = CallPage.of(visit, "evals")
    headings = [Heading.of(visit.store, call) for call in shown.calls]
    return visit.render("evaluations.html", page=shown, headings=headings)


def page(visit: Visit) -> Response:
    store = visit.store
    call = visit.jev.find_call(visit.parts["id"])
    if call.job != "eval":
        return visit.redirect(visit.link(path_of(call.job, call.id)))
    heading = Heading.of(store, call)
    report = store.runs.evaluation_part(call.seq, "report") or {}
    cases = store.cases.of(call.seq)
    by_question = {metrics["question"]: metrics for metrics in report.get("metrics", ())}
    question = visit.query.get("question")
    if question not in by_question:
        question = next(iter(by_question), None)
    failing = _failing(visit, cases, question)
    last_page = max(0, len(failing) - 1) // _CASES_PER_PAGE * _CASES_PER_PAGE
    offset = min(visit.number("offset"), last_page)
    return visit.render(
        "evaluation.html",
        heading=heading,
        report=report,
        metrics=by_question.get(question),
        confusion=Confusion.of([case for case in cases if case.question == question]),
        has_cases=bool(cases),
        failing=failing,
        offset=offset,
        page_size=_CASES_PER_PAGE,
        shares=SHARES,
        outcome_name=outcome_name,
        parse=json.loads,
    )


def _failing(visit: Visit, cases: list[StoredCase], question: str | None) -> list[StoredCase]:
    """The surest mistakes first, then the errors. A cell of the matrix narrows them to its own."""
    failing = [case for case in cases if case.status != "pass"]
    if "got" in visit.query:
        cell = (question, visit.query.get("expected"), visit.query["got"])
        failing = [
            case for case in failing if (case.question, outcome_name(case.expected), outcome_name(case.answer)) == cell
        ]
    return sorted(failing, key=lambda case: -(case.p or 0))
