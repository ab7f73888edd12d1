"""Questions about one state."""

import asyncio
import json
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import Any

import msgspec

from jev_plugin.answering.answerer import Answerer, Answers
from jev_plugin.answering.jobs import Job
from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.errors import JevError, cancellation, refusal
from jev_plugin.jsontext import encode
from jev_plugin.model.answers import REFUSED, Answer, decode_answer
from jev_plugin.model.checks import check_questions, check_state
from jev_plugin.model.decisions import Judgment, decide
from jev_plugin.model.fields import folded, match_fields, value_at
from jev_plugin.model.lint import citation_warnings, wording_warnings
from jev_plugin.model.options import AskOptions
from jev_plugin.model.questions import Question, Questions
from jev_plugin.model.results import AskResult, dollars
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sets.question_sets import QuestionSet, questions_or_set
from jev_plugin.store import Store

_encode_questions = json.JSONEncoder(default=Question.to_json).encode


async def ask(
    job: Job, options: AskOptions, workspace: Workspace, masker: Masker, answerer: Answerer, store: Store
) -> AskResult:
    """A call that is refused or fails is recorded too, with as much as was known by then."""
    sent_state, sent_questions = None, {}
    try:
        asked, builder = _questions_of(options, workspace, masker)
        given = check_state(options.state)
        state = given if options.set is None else _state_for_set(asked, given)
        job.model = answerer.endpoint.model_name(options.model or asked.model)
        # One masker for both, so that a secret has the same mask in the state and in an option.
        masked_state = masker.content(state)
        sent_state = encode(masked_state)
        builder = builder or RequestBuilder(asked.questions, masker)
        sent_questions = builder.questions
        warnings = citation_warnings(sent_questions, masked_state, _unsent_fields(asked, given))
        warnings += wording_warnings(sent_questions)
        request = builder.single(sent_state)
        answers = await answerer.send(job, request, answerer.lookup(job, request))
        refused = answers.refused(asked.questions)
        if len(refused) == len(asked.questions):
            raise refusal(refused)
    except asyncio.CancelledError:
        _record(store, job, sent_state, sent_questions, error=cancellation())
        raise
    except JevError as error:
        # A message can quote what was refused before it had been masked.
        _record(store, job, sent_state, sent_questions, error=error.reworded(masker.text(error.message)))
        await job.wait_until_saved()
        raise

    job.version = answers.version
    judgments = {
        name: decide(question, decode_answer(answer), asked.thresholds.get(name))
        for (name, question), answer in zip(asked.questions.items(), answers.answers, strict=True)
        if answer != REFUSED
    }
    if refused:  # the history holds an answer for each of a call's questions
        sent_questions = dict(compress(sent_questions.items(), (answer != REFUSED for answer in answers.answers)))
        warnings.append(refusal(refused).message)
    if answers.reused:
        answerer.record_answers(job, answers.version, cached=answers.reused, saved_tokens=answers.saved_tokens)
    _record(store, job, sent_state, sent_questions, [_as_decided(judgment) for judgment in judgments.values()])
    await job.wait_until_saved()

    result = _result(job, judgments, answers)
    result.refused = refused
    result.masked = dict(masker.counts)
    result.warnings = warnings + drift_warnings(asked.thresholds, asked.questions, asked.context, answers.version)
    result.warnings += answerer.prices.warnings(answers.version)
    if job.storage_trouble:
        result.warnings.append(
            f"This call's cache entry, charge and history could not all be saved. {job.storage_trouble.message}"
        )
    elif store.history.mode != "off":
        result.call_id = job.id
    return result


def _questions_of(
    options: AskOptions, workspace: Workspace, masker: Masker
) -> tuple[QuestionSet, RequestBuilder | None]:
    if options.set is None and options.questions is not None:
        try:
            return _checked_once(_encode_questions(options.questions), masker.api_key)
        except TypeError, AttributeError, ValueError, RecursionError:
            pass  # they are not JSON, and the full check says where
    return questions_or_set(workspace, options.questions, options.set), None


@lru_cache(maxsize=16)
def _checked_once(questions_json: str, api_key: str | None) -> tuple[QuestionSet, RequestBuilder | None]:
    """An agent asks the same questions many times. Their builder can be used again if they hide no secret."""
    asked, masker = QuestionSet(check_questions(json.loads(questions_json))), Masker(api_key)
    builder = RequestBuilder(asked.questions, masker)
    return asked, None if masker.counts else builder


def _state_for_set(asked: QuestionSet, given: Any) -> Any:
    """A set's questions speak of `item` and `context`, so they get the state that a map would give them."""
    if not asked.speaks_of_items:
        return _only_fields(asked, given)
    context = {} if asked.context is None else {"context": asked.context}
    if not _is_wrapped(asked, given):
        return context | {"item": _only_fields(asked, given)}
    return context | given | {"item": _only_fields(asked, given["item"])}


def _is_wrapped(asked: QuestionSet, given: Any) -> bool:
    """Whether the state is `{"item": …, "context": …}` already, and not a row that has a column named item."""
    if not isinstance(given, dict) or "item" not in given:
        return False
    if not asked.fields:
        return True
    names_a_field = any(folded(field) in map(folded, given) for field in asked.fields)
    return given.keys() <= {"item", "context"} and (isinstance(given["item"], dict) or not names_a_field)


def _only_fields(asked: QuestionSet, item: Any) -> Any:
    if not (isinstance(item, dict) and asked.fields):
        return item
    return {name: value_at(item, name) for name in match_fields(asked.fields, list(item), [item], "state")}


def _unsent_fields(asked: QuestionSet, given: Any) -> list[str]:
    """The fields of the given state that a set's `fields` holds back."""
    if not asked.fields:
        return []
    item = given["item"] if asked.speaks_of_items and _is_wrapped(asked, given) else given
    if not isinstance(item, dict):
        return []
    sent = {folded(field) for field in asked.fields} | {folded(field.partition(".")[0]) for field in asked.fields}
    return [name for name in item if folded(name) not in sent]


def _as_decided(judgment: Judgment) -> Answer:
    """A later review is about the decision that the caller was given."""
    return msgspec.structs.replace(judgment.answer, pick=judgment.outcome)


def _record(
    store: Store,
    job: Job,
    state: str | None,
    questions: Questions,
    answers: Sequence[Answer] = (),
    error: JevError | None = None,
) -> None:
    job.emit_telemetry(len(questions), error)
    call = job.call(job.ending(error))
    add = partial(store.history.add, call, state, questions, answers)
    if call.cached:
        store.writer.submit_background(add, keep=True)  # it cost nothing, so the reply need not wait for it
    else:
        job.save(store.writer, add)


def _result(job: Job, judgments: dict[str, Judgment], answers: Answers) -> AskResult:
    is_cached = job.attempts.count == 0
    return AskResult(
        model=answers.version,
        answers=judgments,
        input_tokens=round(answers.reused_input_tokens) if is_cached else job.input_tokens,
        output_tokens=round(answers.reused_output_tokens) if is_cached else job.output_tokens,
        cached=is_cached,
        latency_ms=job.elapsed_ms,
        cost_usd=dollars(job.cost_usd),
        possibly_billed_usd=dollars(job.unconfirmed_usd),
        attempts=job.attempts.count,
        request_id=job.request_id,
        cached_answers=0 if is_cached else answers.reused,
        extras=job.extras,
    )
