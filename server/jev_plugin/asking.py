"""Questions about one state, and the list of models."""

import asyncio
import json
from functools import lru_cache
from typing import Any

from jev_plugin.api.client import Notify
from jev_plugin.errors import JevError, cancellation
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Form, Job, Judge, Outcome
from jev_plugin.judge.work import dollars
from jev_plugin.model.checks import check_questions, check_state
from jev_plugin.model.decisions import decide
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.privacy.masking import Masker
from jev_plugin.sets.question_sets import QuestionSet, questions_or_set
from jev_plugin.sources.tables import match_columns


async def ask(
    judge: Judge,
    state: Any = None,
    questions: Any = None,
    set_name: str | None = None,
    model: str | None = None,
    *,
    cache: bool = True,
    notify: Notify | None = None,
    job_name: str = "ask",
) -> Json:
    job = judge.new_job(job_name, model, use_cache=cache, notify=notify)
    masker = judge.new_masker()
    form = sent_state = None
    try:
        check_state(state)
        if set_name is None and questions is not None:
            asked, plain_form = _prepared(json.dumps(questions), masker.api_key)
        else:
            asked, plain_form = questions_or_set(judge.workspace, questions, set_name), None
            state = as_state_of(asked, state)
        job.model = judge.client.endpoint.model_name(model or asked.model)
        # One masker for both, so that a secret has the same mask in the state and in an option.
        sent_state = encode(masker.content(state))
        form = plain_form or Form(asked.questions, masker)
        outcome = await judge.answer(job, form.single(sent_state))
    except JevError as error:
        _record(judge, job, sent_state, form, error)
        raise
    except asyncio.CancelledError:
        _record(judge, job, sent_state, form, cancellation())
        raise
    if outcome.reused:
        judge.record_saving(job, outcome.version, outcome.reused_input_tokens)
    _record(judge, job, sent_state, form, outcome)
    result = _result(job, asked, outcome)
    if judge.settings.history != "off" and job.storage_trouble is None:
        result["bridge"]["call_id"] = job.id
    if masker.counts:
        result["bridge"]["masked"] = dict(masker.counts)
    return result


async def list_models(judge: Judge) -> Json:
    return {"models": await judge.client.models(), "default": judge.client.endpoint.model_name(None)}


def as_state_of(asked: QuestionSet, given: Any) -> Any:
    """A set's questions speak of `item` and `context`, so they get the state that a map would give them."""
    is_wrapped = asked.speaks_of_items and isinstance(given, dict) and "item" in given
    item = given["item"] if is_wrapped else given
    if asked.fields and isinstance(item, dict):
        item = {name: item[name] for name in match_columns(asked.fields, list(item), "state")}
    if not asked.speaks_of_items:
        return item
    context = {} if asked.context is None else {"context": asked.context}
    return context | (given if is_wrapped else {}) | {"item": item}


@lru_cache(maxsize=16)
def _prepared(questions_json: str, api_key: str | None) -> tuple[QuestionSet, Form | None]:
    """An agent asks the same questions many times. Their form can be used again if it hides no secret."""
    asked = QuestionSet(check_questions(json.loads(questions_json)))
    form = Form(asked.questions, Masker(api_key))
    return asked, None if form.masker.counts else form


def _record(judge: Judge, job: Job, state: str | None, form: Form | None, end: Outcome | JevError) -> None:
    error = end if isinstance(end, JevError) else None
    judge.records.emit_telemetry(job, len(form.questions) if form else 0, error)
    mode = judge.settings.history
    if mode == "off":
        return
    call = judge.records.call(job, state, form.questions if form else None, error)
    if isinstance(end, Outcome):
        call.answers = end.answers
    elif call.error:
        call.error = judge.new_masker().text(call.error)
    if call.cached:
        judge.records.later(lambda: judge.store.history.add(call, mode))
    else:
        judge.records.commit(job, lambda: judge.store.history.add(call, mode))


def _result(job: Job, asked: QuestionSet, outcome: Outcome) -> Json:
    answers = {
        name: decide(question, answer, asked.thresholds.get(name)).to_json()
        for (name, question), answer in zip(asked.questions.items(), outcome.answers, strict=True)
    }
    is_cached = job.attempts.count == 0
    bridge: Json = {"cached": is_cached, "latency_ms": job.elapsed_ms, "cost_usd": dollars(job.cost_usd)}
    if is_cached:
        usage = {
            "input_tokens": round(outcome.reused_input_tokens),
            "output_tokens": round(outcome.reused_output_tokens),
        }
    else:
        usage = {"input_tokens": job.input_tokens, "output_tokens": job.output_tokens}
        bridge["attempts"] = job.attempts.count
        if job.request_id:
            bridge["request_id"] = job.request_id
        if outcome.reused:
            bridge["cached_answers"] = outcome.reused
    warnings = []
    if asked.thresholds:
        warnings += drift_warnings(asked.thresholds, asked.questions, asked.context, outcome.version)
    if job.storage_trouble:
        warnings.append(
            f"This call's cache entry, charge and history could not all be saved. {job.storage_trouble.message}"
        )
    if warnings:
        bridge["warnings"] = warnings
    return {**job.extras, "model": outcome.version, "answers": answers, "usage": usage, "bridge": bridge}
