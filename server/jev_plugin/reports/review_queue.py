"""What to review next: the least certain first, with a random audit sample mixed in."""

import json
from collections.abc import Iterator
from itertools import islice

from jev_plugin.bulk.stored_run import StoredRun, find_call
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.model.answers import decode_answers
from jev_plugin.model.questions import answers_to_json, questions_to_json
from jev_plugin.reports.review import Target
from jev_plugin.reports.usage import window_of
from jev_plugin.store.database import Row

_BATCH = 12
_AUDIT_EVERY = 3


def review_queue(
    judge: Judge, call_id: str | None = None, days: float = 7, project: str | None = None, skipped: int = 0
) -> Json:
    """Of one run's items, one call, or the window's calls. It is longer by `skipped`, to get past those."""
    history, limit = judge.store.history, _BATCH + skipped * _AUDIT_EVERY
    if call_id:
        call = find_call(judge, call_id)
        if call["job"] == "map":
            return {"entries": _of_run(StoredRun(judge, call), limit)}
        return {"entries": [_of_call(judge, call, is_audit=False) | {"is_named": True}]}
    window = window_of(days, project)
    mixed = _mixed(history.to_review(window, limit, audit=False), history.to_review(window, limit, audit=True))
    return {"entries": [_of_call(judge, history.by_seq(seq), is_audit) for seq, is_audit in mixed]}


def _of_call(judge: Judge, call: Row, is_audit: bool) -> Json:
    state = json.loads(judge.store.history.state_of(call) or "null")
    return {"id": call["id"], **_entry(Target.of_call(judge, call), state, call["answers"], is_audit)}


def _of_run(run: StoredRun, limit: int) -> list[Json]:
    uncertain = run.runs.least_certain_unreviewed(run.seq, limit * len(run.names))[:limit]
    audit = run.runs.positions(run.seq, run.select(None, order="audit"), limit)
    entries = []
    for position, is_audit in _mixed(uncertain, audit):
        item = run.runs.item(run.seq, position)
        assert item is not None
        entry = _entry(Target.of_item(run, position), run.content_at(position), item["outcome"], is_audit)
        entries.append({"run_id": run.call["id"], "ref": item["ref"], "context": run.words.get("context"), **entry})
    return entries


def _entry(target: Target, state: object, answers: str, is_audit: bool) -> Json:
    decided = zip(target.questions.items(), target.shown, strict=True)
    return {
        "audit": is_audit,
        "state": state,
        "questions": questions_to_json(target.questions),
        "answers": answers_to_json(target.questions, decode_answers(answers)),
        "decisions": {name: question.outcomes[decision] for (name, question), decision in decided},
    }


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
