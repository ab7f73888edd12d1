"""The page on which one ask or one item is labelled, and its forms."""

from starlette.responses import Response

from jev_plugin.dashboard.pages.label_forms import SKIP, WRONG, QuestionForm
from jev_plugin.dashboard.pages.queues import Queue, last_saved, source_of
from jev_plugin.dashboard.visit import Visit
from jev_plugin.errors import invalid, listed
from jev_plugin.model.reviews import RULED_OUT
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.labelling import Labelling
from jev_plugin.reviews.recording import masked_note


def page(visit: Visit) -> Response:
    call = visit.jev.find_call(visit.parts["id"])
    if call.job == "map" and visit.text("at") is None:
        return visit.redirect(_address_in_run(visit, call.id, call.seq))
    item, queue = _labelling(visit), Queue.of(visit)
    return visit.render(
        "labelling.html",
        item=item,
        forms=_forms(item, queue),
        queue=queue,
        source=source_of(visit.store, call) if item.run else None,
        saved=last_saved(visit, call.id if item.run else None),
        back=_back(visit),
    )


def save(visit: Visit) -> Response:
    item, queue = _labelling(visit), Queue.of(visit)
    forms = _forms(item, queue)
    given = {form.name: visit.form.getlist(f"label-{index}") for index, form in enumerate(forms)}
    offered = {form.name: [option.value for option in form.options] for form in forms}
    if lacking := [name for name, values in given.items() if len(values) != 1 or values[0] not in offered[name]]:
        raise invalid(f"Nothing was saved. Give one answer, or Skip, for: {listed(lacking)}.")
    expected = {name: RULED_OUT if value == WRONG else int(value) for name, (value,) in given.items() if value != SKIP}
    note = masked_note(visit.jev.new_masker(), visit.form.get("note", "").strip())
    item.save(expected, note, audit=queue.is_audit and item.run is None)  # a run remembers its own draws

    if queue.mode is None:
        return visit.redirect(_back(visit) or _address_of(visit, item))
    call, position = item.target.call, item.target.position
    if len(expected) < len(forms) or RULED_OUT in expected.values():
        queue = queue.skipping(position if item.run else call.seq)
    saved = (
        {"saved": position if item.run else call.id, "undo": None if item.standing.reviews else 1} if expected else {}
    )
    return visit.redirect(visit.link("/review/next", run=call.id if item.run else None, **queue.parameters(), **saved))


def withdraw(visit: Visit) -> Response:
    item = _labelling(visit)
    item.withdraw()
    return visit.redirect(_address_of(visit, item))


def _labelling(visit: Visit) -> Labelling:
    call = visit.jev.find_call(visit.parts["id"])
    if call.job == "map":
        return Labelling.of_item(StoredRun(visit.store, call), visit.number("at"))
    return Labelling.of_call(visit.store, call)


def _forms(item: Labelling, queue: Queue) -> list[QuestionForm]:
    is_audit = queue.is_audit or item.is_drawn
    asked = zip(item.target.questions, item.judgments, item.labels, strict=True)
    return [QuestionForm.of(name, judgment, label, is_audit=is_audit) for name, judgment, label in asked]


def _address_of(visit: Visit, item: Labelling) -> str:
    at = item.target.position if item.run else None
    return visit.link(f"/review/{item.target.call.id}", at=at, back=_back(visit), **Queue.of(visit).parameters())


def _address_in_run(visit: Visit, run_id: str, seq: int) -> str:
    """A row links to its item by ref. With none, the run's audit begins."""
    ref = visit.query.get("ref")
    if ref is None:
        return visit.link("/review/next", run=run_id, mode="audit")
    positions = visit.store.items.positions_of_refs(seq, [ref])
    if ref not in positions:
        raise invalid(f"{run_id} has no judged item with that ref.")
    return visit.here(ref=None, at=positions[ref])


def _back(visit: Visit) -> str | None:
    """The list that the item was opened from. It can only be a page of this dashboard."""
    back = visit.text("back")
    return back if back and back.startswith(("/runs/", "/calls")) else None
