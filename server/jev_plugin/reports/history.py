"""The history as a list with its statistics, and one call in full. The fields are jev-bridge's, and a few more."""

import json
from contextlib import suppress
from typing import Any

from jev_plugin.clock import iso_time
from jev_plugin.errors import shortened
from jev_plugin.jsontext import Json
from jev_plugin.model.options import HistoryOptions
from jev_plugin.model.questions import Outcome, answers_to_json, questions_to_json
from jev_plugin.model.results import Result, RunStatus
from jev_plugin.model.reviews import Standing
from jev_plugin.reports.call_stats import CallStats, call_stats
from jev_plugin.reviews.targets import Target
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall, Window
from jev_plugin.store.reviews import WHOLE_CALL

_PREVIEW = 160
_LONGEST_ESCAPE = len(r"\u0000")


class ListedCall(Result):
    id: str
    at: str
    model: str | None
    cached: bool
    ts: int
    client: str | None
    status: int
    latency_ms: float
    cost_usd: float
    input_tokens: int
    certainty: float | None
    verdict: str | None
    questions: int
    preview: str | None
    answers: str | None
    job: str | None = None  # unless it is an ask
    error: str | None = None
    project: str | None = None  # when several projects are listed


class CallList(Result):
    window_days: float
    filter: str
    history: str
    stats: CallStats
    total: int
    calls: list[ListedCall]
    next_offset: int | None = None


class RunState(Result):
    status: RunStatus
    counts: dict[str, int]


class CallDetail(Result):
    id: str
    ts: int
    job: str
    session: str
    client: str | None
    requested_model: str | None
    resolved_model: str | None
    request_id: str | None
    status: int
    error: str | None
    latency_ms: float
    attempts: int | None
    input_tokens: int
    output_tokens: int
    cost_usd: float
    question_count: int
    certainty: float | None
    state_hash: str | None
    verdict: str | None
    reviewed_at: int | None
    cached: bool
    forced: bool
    preview: str | None
    digest: str | None
    note: str | None
    reviewed_by: str | None
    state: Any
    questions: Json | None
    answers: Json | None
    expected: dict[str, Outcome] | None
    run: RunState | None = None


def list_calls(store: Store, options: HistoryOptions, project: str | None) -> CallList:
    """`project` None lists every project's calls."""
    window = Window.of_days(options.days, project)
    seqs = store.history.matching(window, options.filter, options.below, options.q).seqs
    total, calls = len(seqs), list(map(store.history.by_seq, seqs[options.offset :][: options.limit]))
    following = options.offset + len(calls)
    return CallList(
        window_days=options.days,
        filter=options.filter,
        history=store.history.mode,
        stats=call_stats(store, window, options.below),
        total=total,
        calls=[listed_call(store, call, with_project=project is None) for call in calls],
        next_offset=following if following < total else None,
    )


def call_detail(store: Store, call: StoredCall) -> CallDetail:
    questions, state = store.history.questions_of(call), store.history.state_of(call)
    standing = Standing.of(store.reviews.of(call.seq, WHOLE_CALL))
    target = Target.of_call(store, call) if call.answers else None
    stored = {name: getattr(call, name) for name in CallDetail.__struct_fields__ if name in call.__struct_fields__}
    return CallDetail(
        **stored,
        preview=_preview(store, call),
        digest=_digest(store, call),
        note=standing.note,
        reviewed_by=standing.author,
        state=json.loads(state) if state else None,
        questions=questions_to_json(questions) if call.has_text and questions else None,
        answers=answers_to_json(questions, call.answers) if call.answers else None,
        expected=(target.explicit_labels(target.labels(store)) or None) if target else None,
        run=_run_state(store, call) if call.is_bulk else None,
    )


def listed_call(store: Store, call: StoredCall, *, with_project: bool) -> ListedCall:
    return ListedCall(
        id=call.id,
        at=iso_time(call.ts),
        model=call.resolved_model or call.requested_model,
        cached=call.cached,
        ts=call.ts,
        client=call.client,
        status=call.status,
        latency_ms=call.latency_ms,
        cost_usd=call.cost_usd,
        input_tokens=call.input_tokens,
        certainty=call.certainty,
        verdict=call.verdict,
        questions=call.question_count,
        preview=_preview(store, call),
        answers=_digest(store, call),
        job=None if call.job == "ask" else call.job,
        error=shortened(call.error, 200) if call.error else None,
        project=call.project if with_project else None,
    )


def _run_state(store: Store, call: StoredCall) -> RunState:
    status = store.runs.status(call)
    if call.job == "eval":
        return RunState(status, store.runs.evaluation_part(call.seq, "counts") or {})
    counts = store.runs.tally(call.seq).counts
    return RunState(status, counts.to_json() if counts.total else {})


def _preview(store: Store, call: StoredCall) -> str | None:
    start = store.history.state_of(call, _PREVIEW * _LONGEST_ESCAPE)
    if start and start.startswith('"'):
        # The start of a JSON string is a whole one again once it is closed between two escapes.
        for end in range(len(start), len(start) - _LONGEST_ESCAPE - 1, -1):
            with suppress(ValueError):
                return shortened(json.JSONDecoder().raw_decode(start[:end] + '"')[0], _PREVIEW)
    return shortened(start, _PREVIEW) if start else None


def _digest(store: Store, call: StoredCall) -> str | None:
    if call.is_bulk:
        run = _run_state(store, call)
        return ", ".join([run.status, *(f"{name}={count}" for name, count in run.counts.items() if count)])
    if not call.answers:
        return None
    pairs = zip(store.history.questions_of(call).items(), call.answers, strict=True)
    return shortened(", ".join(f"{name}={question.measured(answer)}" for (name, question), answer in pairs), 300)
