"""The list of calls and runs, and one ask."""

import json
import re

from starlette.responses import Response

from jev_plugin.dashboard.call_pages import CallPage, path_of
from jev_plugin.dashboard.visit import Visit
from jev_plugin.errors import unknown
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Choice, Noul, Question
from jev_plugin.reports.history import CallDetail, call_detail, listed_call
from jev_plugin.reviews.targets import Target

_FILTERS = {
    "": "Everything",
    "runs": "Map runs",
    "evals": "Evaluations",
    "live": "Live",
    "cached": "Cached",
    "errors": "Failed",
    "uncertain": "Uncertain",
    "slow": "Slowest first",
    "unreviewed": "Not reviewed",
    "reviewed": "Reviewed",
    "correct": "Correct",
    "partial": "Partly right",
    "incorrect": "Wrong",
}


def list_page(visit: Visit) -> Response:
    chosen = visit.text("filter") or ""
    if chosen not in _FILTERS:
        raise unknown("filter", chosen, [name for name in _FILTERS if name])
    shown = CallPage.of(visit, chosen or "all")
    return visit.render(
        "calls.html",
        page=shown,
        calls=[listed_call(visit.store, call, with_project=visit.project is None) for call in shown.calls],
        filters=_FILTERS,
        path_of=path_of,
        without_punctuation=_without_punctuation,
    )


def page(visit: Visit) -> Response:
    store = visit.store
    call = visit.jev.find_call(visit.parts["id"])
    if call.is_bulk:
        return visit.redirect(visit.link(path_of(call.job, call.id)))
    detail, questions = call_detail(store, call), store.history.questions_of(call)
    labels = Target.of_call(store, call).labels(store) if call.answers else []
    return visit.render(
        "call.html",
        call=call,
        detail=detail,
        questions=questions,
        answers=dict(zip(questions, call.answers, strict=False)),
        labels=dict(zip(questions, labels, strict=False)),
        request=_request(detail) if call.has_text else None,
        display_order=_display_order,
    )


def _display_order(question: Question, answer: Answer | None) -> list[int]:
    """Yes before no, options by likelihood, and levels from the lowest."""
    positions = list(range(len(question.outcomes)))
    if isinstance(question, Noul):
        positions.reverse()
    elif isinstance(question, Choice) and answer:
        positions.sort(key=lambda position: -answer.distribution[position])
    return positions


def _request(detail: CallDetail) -> str:
    request = {"model": detail.requested_model, "state": detail.state, "questions": detail.questions}
    return json.dumps(request, ensure_ascii=False, indent=2)


def _without_punctuation(preview: str) -> str:
    """A preview is only the start of a state's JSON, so it cannot be parsed."""
    if not preview.startswith('{"'):
        return preview
    for pattern, replacement in ((r'":\[?"?', ": "), (r'"?\]?,"', " · "), (r'\{"|"?\]?\}+$', "")):
        preview = re.sub(pattern, replacement, preview)
    return preview
