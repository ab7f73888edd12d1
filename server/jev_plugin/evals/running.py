"""Asks the cases through the map's engine, and scores the answers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from jev_plugin.bulk.batch import Batch, Piece, off_the_loop
from jev_plugin.bulk.engine import Engine, Progress
from jev_plugin.bulk.mapping import kind_of_work
from jev_plugin.bulk.survey import Entry, entry_of
from jev_plugin.evals.baselines import CaseError, CaseLine
from jev_plugin.evals.cases import Case, CaseFile
from jev_plugin.evals.metrics import Scored
from jev_plugin.jsontext import encode
from jev_plugin.judge import Form, Job, Judge, Outcome
from jev_plugin.model.decisions import decide
from jev_plugin.model.thresholds import Thresholds


@dataclass
class Results:
    engine: Engine
    lines: list[CaseLine] = field(default_factory=list)  # the documented JSONL, without its summary
    scored: dict[str, list[Scored]] = field(default_factory=lambda: defaultdict(list))  # by question
    errors: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    error_messages: dict[str, str] = field(default_factory=dict)  # the first of each kind
    read_tokens: int = 0


async def run_cases(
    judge: Judge, job: Job, file: CaseFile, layout: str, thresholds: Thresholds, progress: Progress | None
) -> Results:
    masker = judge.new_masker()
    forms: dict[str, Form] = {}
    entries: list[Entry] = []
    bills: dict[Piece, tuple[float, float, float]] = {}

    def read(batch: Batch) -> Iterator[None]:
        for count, case in enumerate(file.cases):
            key = encode(
                [
                    {name: question.wording for name, question in case.questions.items()},
                    case.is_item,
                    case.context,
                ]
            )
            if key not in forms:
                forms[key] = Form(case.questions, masker.fork(), of_items=case.is_item, context=case.context)
            entries.append(entry_of(case.item, forms[key], batch))
            if count % 1_000 == 999:
                yield

    def note_bill(pieces: list[Piece], outcome: Outcome) -> None:
        share = (outcome.latency_ms, outcome.input_tokens / len(pieces), outcome.output_tokens / len(pieces))
        bills.update(dict.fromkeys(pieces, share))

    with Batch() as batch:
        await off_the_loop(read(batch))
        pieces = batch.seal()
        # A pack and its check need one set of questions and one context.
        work = kind_of_work(next(iter(forms.values())), file.facts.get("columns_sent"), "case")
        can_pack = len(forms) == 1 and file.cases[0].is_item
        engine = Engine(judge, job, batch, pieces, pieces, layout if can_pack else "single", work, progress)
        engine.observe = note_bill
        await engine.run(await engine.plan())
    results = Results(engine, read_tokens=sum(piece.tokens for piece in pieces if piece.was_sent))
    for case, entry in zip(file.cases, entries, strict=True):
        _score(results, case, entry, thresholds, [bills.pop(piece, (0, 0, 0)) for piece in entry.pieces])
    return results


def _score(
    results: Results, case: Case, entry: Entry, thresholds: Thresholds, bills: list[tuple[float, float, float]]
) -> None:
    """One line for each labelled question. A duplicate or cached case shows no tokens, as it cost none."""
    elapsed_ms, input_tokens, output_tokens = (sum(amounts) for amounts in zip(*bills, strict=True))
    answers = {} if entry.error else dict(zip(case.questions, (best[0] for best in entry.best()), strict=True))
    for name, expectation in case.expected.items():
        line_id = case.id if len(case.questions) == 1 else f"{case.id}/{name}"
        question = case.questions[name]
        known = results.scored[name]
        group = name if not known or known[0].question.type == question.type else f"{name} ({question.type})"
        if error := entry.error:
            results.errors[group] += 1
            results.error_messages.setdefault(error.kind, error.message)
            results.lines.append(
                CaseLine(line_id, "error", elapsed_ms=round(elapsed_ms), error=CaseError(error.kind), question=group)
            )
            continue
        answer = answers[name]
        if name in thresholds:  # what is scored is what a map would decide
            answer = msgspec.structs.replace(answer, pick=decide(question, answer, thresholds[name]).outcome)
        scored = Scored(line_id, case, question, expectation, answer)
        results.scored[group].append(scored)
        results.lines.append(
            CaseLine.of_scored(
                scored,
                group,
                results.engine.version,
                elapsed_ms=round(elapsed_ms),
                input_tokens=round(input_tokens / len(case.expected)),
                output_tokens=round(output_tokens / len(case.expected)),
            )
        )
