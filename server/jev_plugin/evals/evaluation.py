"""The evaluation job, from its arguments to its report."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from jev_plugin.bulk.engine import Progress
from jev_plugin.bulk.mapping import DEFAULT_MAX_COST_USD
from jev_plugin.bulk.outputs import Output
from jev_plugin.bulk.recording import recorded
from jev_plugin.bulk.stored_run import find_call
from jev_plugin.bulk.summary import REPLY_CHARACTERS, clipped
from jev_plugin.bulk.survey import largest_item_tokens
from jev_plugin.errors import JevError, invalid
from jev_plugin.evals.baselines import CaseLine, SummaryLine, is_eval_id, read_baseline, stored_baseline
from jev_plugin.evals.case_lines import is_case_line, read_case_lines
from jev_plugin.evals.case_tables import read_case_table
from jev_plugin.evals.cases import CaseFile
from jev_plugin.evals.comparison import compare
from jev_plugin.evals.metrics import Scored, question_metrics
from jev_plugin.evals.reviews_export import reviewed_cases
from jev_plugin.evals.running import Results, run_cases
from jev_plugin.evals.set_tuning import check_can_tune, tune_set
from jev_plugin.evals.tuning import Targets
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Form, Judge
from jev_plugin.judge.work import dollars
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.sets.question_sets import QuestionSet, load_set
from jev_plugin.sources.documents import Document
from jev_plugin.sources.locations import split_sheet
from jev_plugin.sources.readers import JSON, read_table
from jev_plugin.sources.readers.json_rows import json_rows
from jev_plugin.sources.tables import TableRow

REVIEWS = "reviews"
_WORST_CASES = 8
_WORDS = ("by_label", "confused", "worst", "measured", "label", "label_columns", "columns_sent", "error_messages")
# What `for_an_agent` leaves out, one step after another until the report fits.
_LEAST_NEEDED_FIRST = (
    ("coverage_curve",),
    ("by_label",),
    ("reliability",),
    ("confused", "macro", "brier"),
    ("interval", "worst"),
)


@dataclass(frozen=True)
class EvalOptions:
    cases: str
    set: str | None = None
    labels: dict[str, str] | None = None
    fields: list[str] | None = None
    model: str | None = None
    layout: str = "auto"
    baseline: str | None = None
    tune: bool = False
    precision: float = 0.95
    recall: float | None = None
    cache: bool = False
    dry_run: bool = False
    max_cost_usd: float = DEFAULT_MAX_COST_USD
    out: str | None = None


@dataclass(frozen=True)
class Evaluation:
    report: Json
    lines: list[Json]  # the documented JSONL
    case_lines: list[CaseLine]  # the same without its summary, for a comparison


async def evaluate(judge: Judge, options: EvalOptions, progress: Progress | None = None) -> Evaluation:
    asked = load_set(judge.workspace, options.set) if options.set else None
    file = await asyncio.to_thread(read_cases, judge, options, asked)
    if options.dry_run:
        return Evaluation(file.report(), [], [])
    baseline, output = _prepare(judge, options, file, asked)
    model = options.model or (asked.model if asked else None)
    job = judge.new_job("eval", model, use_cache=options.cache, is_bulk=True, max_cost_usd=options.max_cost_usd)
    questions = Form(asked.questions, judge.new_masker()).questions if asked else {}
    with recorded(judge, job, {"cases": file.name} | ({"set": options.set} if asked else {}), questions) as recording:
        thresholds = asked.thresholds if asked and not options.tune else {}
        results = await run_cases(judge, job, file, options.layout, thresholds, progress)
        lines = msgspec.to_builtins(
            [*results.lines, SummaryLine.of(results.lines, job.input_tokens, job.output_tokens)]
        )
        counts = {name: lines[-1][name] for name in ("total", "passed", "failed", "errors")}
        report = {
            "eval_id": job.id,
            "status": "partial" if counts["errors"] else "complete",
            "counts": counts,
            "cost_usd": dollars(job.cost_usd),
            "model": job.version,
            "layout": results.engine.layout.to_json(),
            **await asyncio.to_thread(_findings, file, results, options.precision),
        }
        warnings: list[str] = []
        if baseline:
            with _as_warning(report, warnings):
                report["against_baseline"] = msgspec.to_builtins(compare(baseline, results.lines))
        if asked and options.tune:
            tuning = await asyncio.to_thread(
                tune_set,
                judge.workspace,
                asked,
                results.scored,
                Targets.of(options.precision, options.recall),
                model=results.engine.version,
                layout=results.engine.layout.used,
            )
            report |= msgspec.to_builtins(tuning)
            warnings += tuning.warnings
            if not tuning.tuned:
                report["status"] = "partial"
        if output:
            with _as_warning(report, warnings):
                output.write_lines(lines, complete=not counts["errors"])
                report["out"] = output.name
        if asked and not options.tune:
            warnings += drift_warnings(asked.thresholds, asked.questions, asked.context, job.version)
        report = {name: value for name, value in (report | {"warnings": warnings}).items() if value not in ([], {})}
        details = judge.new_masker().content(
            {"counts": counts, "report": report, "lines": lines[:-1]}, by_field_name=False
        )
        judge.store.ledger.add_context(results.read_tokens if judge.workspace.confined else 0, 0)
        kept = details if judge.settings.history == "full" else without(details, (*_WORDS, "warnings"))
        recording.finish(report["status"], kept, len(lines), results.engine.stopped_by)
    return Evaluation(report, lines, results.lines)


def read_cases(judge: Judge, options: EvalOptions, asked: QuestionSet | None) -> CaseFile:
    if options.cases.partition(":")[0] == REVIEWS:
        lines, _ = reviewed_cases(judge, judge.project, options.cases.partition(":")[2])
        if not lines:
            raise invalid(
                "There are no reviews with labels and stored text here yet. Record some with jev_review or the "
                "dashboard."
            )
        return read_case_lines(
            REVIEWS, (TableRow(n, line) for n, line in enumerate(lines, 1)), asked, judge.new_masker()
        )
    name, sheet = split_sheet(options.cases)
    document = Document.named(judge.workspace, name)
    document.sheet = sheet
    if asked is None and document.suffix not in JSON.suffixes:
        raise invalid(f"{document.name} is a table, so it needs set: the questions to ask about each row.")
    if asked is None or (
        document.suffix in JSON.suffixes and any(is_case_line(row.value) for row in islice(json_rows(document), 20))
    ):
        return read_case_lines(document.name, json_rows(document), asked, judge.new_masker())
    masker, fields, labels = judge.new_masker(), options.fields or asked.fields, options.labels or {}
    form = Form(asked.questions, masker, of_items=True, context=asked.context)
    most_tokens = largest_item_tokens(form, judge.client.endpoint.model_name(options.model or asked.model))
    return read_case_table(document.name, read_table(document, fields), asked, labels, fields, masker, most_tokens)


def load_baseline(judge: Judge, name: str) -> list[CaseLine]:
    """From a file, or by the id of a stored evaluation."""
    if is_eval_id(name):
        return stored_baseline(name, judge.store.runs.load(find_call(judge, name)["seq"])[1].get("lines", []))
    return read_baseline(judge.workspace, name)


def for_an_agent(report: Json) -> Json:
    """The report on one screen."""
    if len(report.get("faults", ())) > _WORST_CASES * 2:
        report = report | {
            "faults": report["faults"][: _WORST_CASES * 2],
            "faults_in_all": len(report["faults"]),
        }
    for step, names in enumerate(_LEAST_NEEDED_FIRST):
        if step == 0 or len(encode(report)) > REPLY_CHARACTERS - 100:
            report = without(report, names)
    note = {"note": "The dashboard has the full tables and plots."} if "eval_id" in report else {}
    return clipped(report, REPLY_CHARACTERS - 100) | note


def without(value: Any, names: tuple[str, ...]) -> Any:
    if isinstance(value, list):
        return [without(inner, names) for inner in value]
    if isinstance(value, dict):
        return {name: without(inner, names) for name, inner in value.items() if name not in names}
    return value


def _prepare(
    judge: Judge, options: EvalOptions, file: CaseFile, asked: QuestionSet | None
) -> tuple[list[CaseLine], Output | None]:
    """Everything that can be refused before money is spent."""
    if refusal := file.refusal():
        raise refusal
    if options.tune:
        if asked is None:
            raise invalid("tune needs set: the question set that the thresholds are saved in.")
        check_can_tune(judge.workspace, asked, file.cases, Targets.of(options.precision, options.recall))
    elif options.recall is not None:
        raise invalid("recall is a target for tuning. Add tune, or leave it out.")
    output = Output(judge, options.out, (".jsonl",)) if options.out else None
    if output:
        output.check(complete=True)
    return load_baseline(judge, options.baseline) if options.baseline else [], output


def _findings(file: CaseFile, results: Results, target: float) -> Json:
    everything = [each for scored in results.scored.values() for each in scored]
    failures = sorted((each for each in everything if not each.passed), key=lambda each: -each.sureness)
    return {
        **file.facts,
        **({"unlabelled": file.unlabelled} if file.unlabelled else {}),
        "labels_by": dict(Counter(each.expectation.author for each in everything if each.expectation.author)),
        "metrics": [
            msgspec.to_builtins(
                question_metrics(name, results.scored.get(name, []), results.errors.get(name, 0), target)
            )
            for name in dict.fromkeys([*results.scored, *results.errors])
        ],
        "worst": [_failure(each) for each in failures[:_WORST_CASES]],
        "error_messages": results.error_messages,
    }


def _failure(scored: Scored) -> Json:
    expectation, question = scored.expectation, scored.question
    allowed = [question.outcomes[outcome] for outcome in expectation.allowed]
    expected = (
        "{:g} to {:g}".format(*expectation.span) if expectation.span else allowed if len(allowed) > 1 else allowed[0]
    )
    return {
        "id": scored.id,
        "line": scored.case.line,
        "expected": expected,
        "got": question.measured(scored.answer),
        "p": scored.sureness,
    }


@contextmanager
def _as_warning(report: Json, warnings: list[str]) -> Iterator[None]:
    """The answers are paid for by now, so a step that fails must not take the report with it."""
    try:
        yield
    except JevError as error:
        report["status"] = "partial"
        warnings.append(error.message)
