"""Runs the cases through the pipeline that a map uses, and scores the answers against their labels."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

import msgspec

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.cases.case import Case, CaseFile
from jev_plugin.errors import JevError
from jev_plugin.evals.baselines import CaseError, CaseLine
from jev_plugin.evals.metrics import Scored
from jev_plugin.jsontext import encode
from jev_plugin.model.answers import Answer, decode_answers
from jev_plugin.model.decisions import decide
from jev_plugin.model.thresholds import Thresholds
from jev_plugin.privacy.masking import Masker
from jev_plugin.results.excerpts import excerpt
from jev_plugin.runs.background import for_each_in_thread
from jev_plugin.runs.pipeline import Answered, Failed, Pipeline
from jev_plugin.runs.prepared import Prepared, best_chunks
from jev_plugin.runs.recording import Recording
from jev_plugin.runs.texts import Texts
from jev_plugin.store.cases import StoredCase

_LONGEST_KEPT_TEXT = 4_000


@dataclass(frozen=True, slots=True)
class Bill:
    elapsed_ms: float = 0
    input_tokens: float = 0
    output_tokens: float = 0


@dataclass
class CaseAnswers:
    """What became of each text, by its number."""

    outcomes: dict[int, str] = field(default_factory=dict)
    errors: dict[int, JevError] = field(default_factory=dict)
    bills: dict[int, Bill] = field(default_factory=dict)  # its share of the request that paid for it

    def add(self, answered: Answered) -> None:
        self.outcomes.update(zip(answered.texts, answered.outcomes, strict=True))
        if answered.is_paid:
            purchases, sharers = answered.purchases, len(answered.texts)
            bill = Bill(
                sum(purchase.latency_ms for purchase in purchases),
                sum(purchase.input_tokens for purchase in purchases) / sharers,
                sum(purchase.output_tokens for purchase in purchases) / sharers,
            )
            self.bills.update(dict.fromkeys(answered.texts, bill))


@dataclass
class Scores:
    lines: list[CaseLine] = field(default_factory=list)  # the documented JSONL, without its summary
    scored: dict[str, list[Scored]] = field(default_factory=lambda: defaultdict(list))  # by question
    cases: list[StoredCase] = field(default_factory=list)  # one for each line
    errors: Counter[str] = field(default_factory=Counter)  # by question
    error_messages: dict[str, str] = field(default_factory=dict)  # the first of each kind


async def prepare_cases(cases: Sequence[Case], texts: Texts, masker: Masker) -> Prepared:
    """A case's position is its index. Cases with the same questions and context share a builder."""
    prepared, builders = Prepared(texts), {}

    def add(case: Case) -> None:
        wordings = {name: question.wording for name, question in case.questions.items()}
        key = encode([wordings, case.is_item, case.context])
        if key not in builders:
            builders[key] = RequestBuilder(case.questions, masker.fork(), of_items=case.is_item, context=case.context)
        prepared.add(builders[key], [case.item])

    await for_each_in_thread(cases, add)
    texts.seal()
    return prepared


async def answer_cases(pipeline: Pipeline, recording: Recording, text_count: int) -> CaseAnswers:
    plan = await pipeline.plan()
    await pipeline.admit(plan)
    await recording.report(0, text_count)
    answers = CaseAnswers()
    async with aclosing(pipeline.run(plan)) as events:
        async for event in events:
            if isinstance(event, Answered):
                answers.add(event)
            elif isinstance(event, Failed):
                answers.errors.update(dict.fromkeys(event.texts, event.error))
            else:
                answers = CaseAnswers(bills=answers.bills)
            await recording.report(len(answers.outcomes) + len(answers.errors), text_count)
    return answers


def score_cases(
    file: CaseFile, prepared: Prepared, answers: CaseAnswers, thresholds: Thresholds, model: str | None
) -> Scores:
    """One line for each labelled question. A duplicate or cached case shows no tokens, as it cost none."""
    scores, unclaimed_bills = Scores(), dict(answers.bills)
    for position, case in enumerate(file.cases):
        ref, text = file.ref_of(case), _text_to_keep(case)
        texts = [chunk.text for chunk in prepared.chunks(position)]
        bills = [unclaimed_bills.pop(number, Bill()) for number in texts]
        elapsed_ms = round(sum(bill.elapsed_ms for bill in bills))
        error = next((answers.errors[text] for text in texts if text in answers.errors), None)
        by_question = {} if error else _best_answers(case, [answers.outcomes[text] for text in texts])
        for name, expectation in case.expected.items():
            line_id = case.id if len(case.questions) == 1 else f"{case.id}/{name}"
            question, group = case.questions[name], _group_of(name, case, scores)
            if error:
                scores.errors[group] += 1
                scores.error_messages.setdefault(error.kind, error.message)
                scores.lines.append(
                    CaseLine(line_id, "error", elapsed_ms=elapsed_ms, error=CaseError(error.kind), question=group)
                )
                scores.cases.append(StoredCase(ref, group, "error", text=text, error={"kind": error.kind}))
                continue
            # What is scored is what a map would decide.
            decision = decide(question, by_question[name], thresholds.get(name)).outcome
            scored = Scored(
                line_id, case, question, expectation, msgspec.structs.replace(by_question[name], pick=decision)
            )
            scores.scored[group].append(scored)
            answer = question.outcomes[decision]
            scores.cases.append(
                StoredCase(
                    ref, group, "pass" if scored.passed else "fail", answer, scored.expected, scored.sureness, text
                )
            )
            scores.lines.append(
                CaseLine.of_scored(
                    scored,
                    group,
                    model,
                    elapsed_ms=elapsed_ms,
                    input_tokens=round(sum(bill.input_tokens for bill in bills) / len(case.expected)),
                    output_tokens=round(sum(bill.output_tokens for bill in bills) / len(case.expected)),
                )
            )
    return scores


def _text_to_keep(case: Case) -> str:
    text = case.item.parts[0].text
    return text if len(text) <= _LONGEST_KEPT_TEXT else encode(excerpt(json.loads(text), _LONGEST_KEPT_TEXT, "", "row"))


def _best_answers(case: Case, outcomes: list[str]) -> dict[str, Answer]:
    by_chunk = list(map(decode_answers, outcomes))
    best = enumerate(zip(case.questions, best_chunks(by_chunk), strict=True))
    return {name: by_chunk[chunk][question] for question, (name, chunk) in best}


def _group_of(name: str, case: Case, scores: Scores) -> str:
    """Questions of different types that share an id are measured apart."""
    kind, earlier = case.questions[name].type, scores.scored.get(name)
    return f"{name} ({kind})" if earlier and earlier[0].question.type != kind else name
