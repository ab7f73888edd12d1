"""What to review next: the least certain first, with a random audit sample mixed in."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from jev_plugin.jsontext import Json
from jev_plugin.model.answers import Answer, decode_answers
from jev_plugin.model.questions import Outcome, answers_to_json, questions_to_json
from jev_plugin.model.results import Result
from jev_plugin.results.audit import draw
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.targets import Target
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall, Window

_BATCH = 12
_AUDIT_EVERY = 3


class Entry(Result):
    audit: bool
    state: Any
    questions: Json
    answers: Json
    decisions: dict[str, Outcome]  # with labels applied
    is_corrected: bool
    id: str | None = None
    is_named: bool = False  # the reviewer asked for this very call
    run_id: str | None = None
    ref: str | None = None
    context: Any = None


def queue_of_window(store: Store, window: Window, skipped: int) -> list[Entry]:
    """A queue is longer by what has been `skipped`, to get past that."""
    history, limit = store.history, _length(skipped)
    mixed = _mixed(history.to_review(window, limit, audit=False), history.to_review(window, limit, audit=True))
    return [_of_call(store, history.by_seq(seq), is_audit) for seq, is_audit in mixed]


def queue_of_call(store: Store, call: StoredCall, skipped: int) -> list[Entry]:
    if call.job == "map":
        return _of_run(StoredRun(store, call), _length(skipped))
    entry = _of_call(store, call, is_audit=False)
    entry.is_named = True
    return [entry]


def _length(skipped: int) -> int:
    return _BATCH + skipped * _AUDIT_EVERY


def _of_call(store: Store, call: StoredCall, is_audit: bool) -> Entry:
    state = json.loads(store.history.state_of(call) or "null")
    entry = _entry(store, Target.of_call(store, call), state, call.answers, is_audit)
    entry.id = call.id
    return entry


def _of_run(run: StoredRun, limit: int) -> list[Entry]:
    items, entries = run.store.items, []
    # An item that was only marked wrong still lacks its label, but this queue has no more to ask about it.
    seen = set(items.positions(run.select(0, only="reviewed")))
    questions, marked = range(len(run.names)), sum(answer.outcome is None for answer in run.labelled(0))
    audit = [position for position in draw(run, questions, limit + marked, singly=True) if position not in seen]
    for position, is_audit in _mixed(_least_certain_unreviewed(run, limit), audit):
        item, content = items.item(run.call.seq, position), run.content_of(items.answer(run.question(0), position))
        entry = _entry(run.store, Target.of_item(run, position), content, decode_answers(item.outcome), is_audit)
        entry.run_id, entry.ref = run.call.id, item.ref
        entry.context = run.details.text.context if run.details.text else None
        entries.append(entry)
    return entries


def _least_certain_unreviewed(run: StoredRun, limit: int) -> list[int]:
    """An item goes by its least certain answer."""
    items = run.store.items
    candidates = [
        (items.answer(run.question(index), position).certainty, position)
        for index in range(len(run.names))
        for position in items.positions(run.select(index, only="unreviewed", order="uncertain"), limit)
    ]
    return list(dict.fromkeys(position for _, position in sorted(candidates)))[:limit]


def _entry(store: Store, target: Target, state: object, answers: Sequence[Answer], is_audit: bool) -> Entry:
    shown = [
        answer.decision if label is None or label.outcome is None else label.outcome
        for answer, label in zip(target.answers, target.labels(store), strict=True)
    ]
    pairs = list(zip(target.answers, shown, strict=True))
    return Entry(
        audit=is_audit,
        state=state,
        questions=questions_to_json(target.questions),
        answers=answers_to_json(target.questions, answers),
        decisions={answer.name: answer.question.outcomes[outcome] for answer, outcome in pairs},
        is_corrected=any(outcome != answer.decision for answer, outcome in pairs),
    )


def _mixed(uncertain: list[int], audit: list[int]) -> Iterator[tuple[int, bool]]:
    """The audit sample keeps its own order whatever else has been reviewed, or it would not be a fair one."""
    drawn = audit[: len(uncertain) // (_AUDIT_EVERY - 1)]
    # An item that is both goes where its uncertainty puts it, and counts for the audit.
    picked = ((each, each in drawn) for each in uncertain)
    for each in drawn:
        yield from islice(picked, _AUDIT_EVERY - 1)
        if each not in uncertain:
            yield each, True
    yield from picked
