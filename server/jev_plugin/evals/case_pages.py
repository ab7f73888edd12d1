"""An evaluation's cases as `jev_results` lists them."""

import json
from collections.abc import Callable

from jev_plugin.errors import invalid, listed, unknown
from jev_plugin.jsontext import as_text
from jev_plugin.model.declaration import declared
from jev_plugin.model.options import ResultsOptions
from jev_plugin.model.results import ListedItem, Page
from jev_plugin.results.excerpts import excerpt
from jev_plugin.results.pages import USUAL_LIMIT
from jev_plugin.store import Store
from jev_plugin.store.cases import StoredCase
from jev_plugin.store.history import StoredCall

_ARGUMENTS = ("run_id", "question", "filter", "answer", "order", "limit", "offset", "excerpt")
_STATUS_OF_FILTER = {"wrong": "fail", "failed": "error"}
_ORDERS: dict[str, Callable[[StoredCase], float]] = {
    "input": lambda _: 0,
    "top": lambda case: -(case.p or 0),
    "bottom": lambda case: case.p or 0,
    "uncertain": lambda case: case.p or 0,
}
_SPELLINGS = {"yes": "true", "no": "false"}


def page_of_cases(store: Store, call: StoredCall, options: ResultsOptions) -> Page:
    """The wrong ones come surest first, since those show a wrong label or a question that means something else."""
    _check(options)
    cases = store.cases.of(call.seq)
    if not cases:
        raise invalid(f"The cases of {call.id} were not kept. Evaluate again; with cache, that is free.")
    if options.question:
        names = list(dict.fromkeys(case.question for case in cases))
        if options.question not in names:
            raise unknown("question", options.question, names)
        cases = [case for case in cases if case.question == options.question]
    if options.filter:
        cases = [case for case in cases if case.status == _STATUS_OF_FILTER[options.filter]]
    if options.answer is not None:
        cases = [case for case in cases if _spelt(case.answer) == _spelt(options.answer)]
    cases.sort(key=_ORDERS[options.order or ("top" if options.filter == "wrong" else "input")])

    shown = cases[options.offset :][: options.limit or USUAL_LIMIT]
    names_question = len({case.question for case in cases}) > 1
    page = Page(
        run_id=call.id, total=len(cases), items=[_listed(case, options.excerpt, names_question) for case in shown]
    )
    page.question = cases[0].question if cases and not names_question else options.question
    if shown and options.offset + len(shown) < len(cases):
        page.next_offset = options.offset + len(shown)
    if not call.has_text:
        page.warnings.append("The history keeps no text, so there are no excerpts, answers or labels.")
    return page


def _check(options: ResultsOptions) -> None:
    given = [name for name, option in declared(ResultsOptions).items() if getattr(options, name) != option.default]
    if useless := [name for name in given if name not in _ARGUMENTS]:
        raise invalid(f"{listed(useless)} is for a map run. An evaluation takes: {listed(_ARGUMENTS[1:])}.")
    if options.filter and options.filter not in _STATUS_OF_FILTER:
        raise unknown("filter of an evaluation", options.filter, _STATUS_OF_FILTER)
    if options.order and options.order not in _ORDERS:
        raise unknown("order of an evaluation", options.order, _ORDERS)


def _spelt(answer: object) -> str:
    text = as_text(answer).casefold()
    return _SPELLINGS.get(text, text)


def _listed(case: StoredCase, excerpt_length: int, names_question: bool) -> ListedItem:
    item = ListedItem(case.ref, answer=case.answer, expected=case.expected, p=case.p, error=case.error)
    item.question = case.question if names_question else None
    item.wrong = case.status == "fail"
    if excerpt_length and case.text:
        item.excerpt = excerpt(json.loads(case.text), excerpt_length, case.ref, "row")
    return item
