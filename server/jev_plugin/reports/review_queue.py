"""What to review next: the least certain first, with a random audit sample mixed in."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from jev_plugin.answers import answers_to_json, decode_answers
from jev_plugin.bulk.stored_run import StoredRun
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.questions import questions_to_json
from jev_plugin.reports.review import Target
from jev_plugin.store.history import Window

T = TypeVar("T")

BATCH = 12
_AUDIT_EVERY = 3


def queue_of_calls(judge: Judge, window: Window) -> list[Json]:
    history = judge.store.history
    uncertain, audit = ([row["seq"] for row in history.to_review(window, BATCH, audit=flag)] for flag in (False, True))
    entries = []
    for seq, is_audit in _mixed(uncertain, audit):
        call = history.by_seq(seq)
        state = json.loads(history.state_of(call) or "null")
        entries.append({"id": call["id"], **_entry(Target.of_call(judge, call), state, call["answers"], is_audit)})
    return entries


def queue_of_run(run: StoredRun) -> list[Json]:
    uncertain = run.runs.least_certain_unreviewed(run.seq, BATCH)
    audit = run.runs.positions(run.seq, run.select(None, order="audit"), BATCH)
    entries = []
    for position, is_audit in _mixed(uncertain, audit):
        item = run.runs.item(run.seq, position)
        assert item is not None
        entry = _entry(Target.of_item(run, position), run.content_at(position), item["outcome"], is_audit)
        entries.append({"run_id": run.call["id"], "ref": item["ref"], "context": run.words.get("context"), **entry})
    return entries


def _entry(target: Target, state: object, answers: str, is_audit: bool) -> Json:
    return {
        "audit": is_audit,
        "state": state,
        "questions": questions_to_json(target.questions),
        "answers": answers_to_json(target.questions, decode_answers(answers)),
        "decisions": dict(zip(target.questions, target.decisions, strict=True)),
    }


def _mixed(uncertain: list[T], audit: list[T]) -> Iterator[tuple[T, bool]]:
    """The audit sample keeps its own order whatever else has been reviewed, or it would not be a fair one."""
    drawn = audit[: max(1, len(uncertain) // _AUDIT_EVERY)] if uncertain else []
    # An item that is both goes where its uncertainty puts it, and counts for the audit.
    picked = iter((each, each in drawn) for each in uncertain)
    for each in drawn:
        yield from islice(picked, _AUDIT_EVERY - 1)
        if each not in uncertain:
            yield each, True
    yield from picked
