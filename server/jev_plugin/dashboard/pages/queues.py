"""What there is to review, and the way from one item to the next."""

import json
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from jev_plugin.dashboard.visit import Visit
from jev_plugin.errors import JevError, invalid, listed
from jev_plugin.results.audit import audit_of
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.queue import next_call, next_position
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall

_MOST_RUNS = 50
_MOST_SKIPS_KEPT = 500  # in the address; the earliest then come round again


@dataclass(frozen=True)
class Queue:
    """Where a reviewer is in a queue. It goes from page to page in the address."""

    mode: str | None  # audit or uncertain; None for an item that was opened by itself
    skipped: list[int]

    @classmethod
    def of(cls, visit: Visit) -> Queue:
        mode, skipped = visit.text("mode"), (visit.text("skipped") or "").split()
        if mode not in (None, "audit", "uncertain") or not all(each.isdecimal() and len(each) < 12 for each in skipped):
            raise invalid("The address names no queue. Start again from Review.")
        return cls(mode, list(map(int, skipped)))

    @property
    def is_audit(self) -> bool:
        return self.mode == "audit"

    def skipping(self, place: int) -> Queue:
        return Queue(self.mode, [*self.skipped, place][-_MOST_SKIPS_KEPT:])

    def parameters(self) -> dict[str, Any]:
        return {"mode": self.mode, "skipped": " ".join(map(str, self.skipped))}


@dataclass(frozen=True)
class _ListedRun:
    run: StoredRun
    source: str
    reviewed: int
    audited: int
    uncertain: int


def list_page(visit: Visit) -> Response:
    store = visit.store
    runs = [_listed(store, call) for call in store.history.latest_runs(visit.window, _MOST_RUNS)]
    has_asks = next_call(store, visit.window, (), audit=False) is not None
    return visit.render("review_list.html", runs=list(filter(None, runs)), has_asks=has_asks)


def next_item(visit: Visit) -> Response:
    queue, run_id = Queue.of(visit), visit.text("run")
    saved = {name: visit.text(name) for name in ("saved", "undo")}
    if run_id:
        run = StoredRun(visit.store, visit.jev.find_call(run_id))
        if (position := next_position(run, queue.skipped, audit=queue.is_audit)) is not None:
            return visit.redirect(visit.link(f"/review/{run.call.id}", at=position, **queue.parameters(), **saved))
    elif (seq := next_call(visit.store, visit.window, queue.skipped, audit=queue.is_audit)) is not None:
        return visit.redirect(
            visit.link(f"/review/{visit.store.history.by_seq(seq).id}", **queue.parameters(), **saved)
        )
    return visit.render("review_done.html", queue=queue, run_id=run_id, saved=last_saved(visit, run_id))


@dataclass(frozen=True)
class Saved:
    """The item that was labelled just before this page."""

    name: str
    call_id: str
    position: str | None
    can_undo: bool


def last_saved(visit: Visit, run_id: str | None) -> Saved | None:
    """`saved` in the address is a position in the run, or else the id of an ask."""
    saved, can_undo = visit.text("saved"), bool(visit.text("undo"))
    if saved is None:
        return None
    if run_id is None:
        return Saved(saved, visit.jev.find_call(saved).id, None, can_undo)
    run, position = visit.jev.find_call(run_id), visit.number("saved")
    if not visit.store.items.has(run.seq, position):
        return None
    return Saved(visit.store.items.item(run.seq, position).ref, run.id, saved, can_undo)


def source_of(store: Store, call: StoredCall) -> str:
    """What a run read, and with which set, in a few words."""
    about = json.loads(store.history.state_of(call) or "{}")
    source = about.get("source", call.id)
    named = source if isinstance(source, str) else listed(source)
    return f"{named}, set {about['set']}" if "set" in about else named


def _listed(store: Store, call: StoredCall) -> _ListedRun | None:
    try:
        run = StoredRun(store, call)
    except JevError:
        return None  # it was refused, or has not yet read its source
    if not run.tally.counts.judged or run.status == "pruned":
        return None
    questions = range(len(run.names))
    return _ListedRun(
        run,
        source_of(store, call),
        reviewed=len({answer.position for index in questions for answer in run.labelled(index)}),
        audited=max(audit_of(run, index).label_count for index in questions),
        uncertain=sum(run.tally_with_labels(index).uncertain for index in questions),
    )
