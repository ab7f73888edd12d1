"""The evaluation job, from its options to its report."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import msgspec

from jev_plugin.answering.answerer import Answerer
from jev_plugin.answering.jobs import Caller, Job
from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.cases.case import CaseFile
from jev_plugin.cases.from_reviews import REVIEWS, review_cases
from jev_plugin.cases.tables import read_case_table
from jev_plugin.errors import JevError, invalid
from jev_plugin.evals.baselines import CaseLine, SummaryLine, is_eval_id, read_baseline, stored_baseline
from jev_plugin.evals.comparison import compare
from jev_plugin.evals.metrics import question_metrics
from jev_plugin.evals.report import CaseCounts, Evaluation, Mistake, Validation
from jev_plugin.evals.scoring import Scores, answer_cases, prepare_cases, score_cases
from jev_plugin.evals.set_tuning import check_can_tune, tune_set
from jev_plugin.evals.tuning import Targets
from jev_plugin.evals.wordings import rankings_of, warnings_on
from jev_plugin.formats.case_lines import is_case_line, read_case_lines
from jev_plugin.model.checks import check_state
from jev_plugin.model.options import EvalOptions
from jev_plugin.model.results import Layout, dollars
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.progress import Progress
from jev_plugin.results.outputs import Output
from jev_plugin.reviews.labelled import labelled_texts
from jev_plugin.runs.pipeline import Pipeline, kind_of_work
from jev_plugin.runs.prepared import Prepared, Wanted, largest_item_tokens
from jev_plugin.runs.recording import recorded
from jev_plugin.runs.texts import Texts
from jev_plugin.sets.question_sets import QuestionSet, questions_or_set
from jev_plugin.sets.shared_context import refuse_name_as_context
from jev_plugin.sources.locations import read_with_rows, split_part
from jev_plugin.sources.readers import JSON, read_table
from jev_plugin.sources.readers.json_rows import json_rows
from jev_plugin.store import Store
from jev_plugin.store.cases import StoredCase
from jev_plugin.store.outputs import Contents

_WORST_CASES = 8
_LINES_THAT_TELL_THE_FORMAT = 20


class EvalJob:
    def __init__(
        self,
        options: EvalOptions,
        caller: Caller,
        workspace: Workspace,
        masker: Masker,
        answerer: Answerer,
        store: Store,
    ) -> None:
        self._options = options
        self._workspace = workspace
        self._masker = masker
        self._answerer = answerer
        self._store = store
        self._asked = _questions_of(options, workspace)
        model = answerer.endpoint.model_name(options.model or (self._asked.model if self._asked else None))
        self._job = Job("eval", caller, model, options.cache, options.max_cost_usd)
        self._visible_project = caller.project if workspace.confined else None

    async def validate(self) -> Validation:
        file = await asyncio.to_thread(self._read_cases)
        return Validation.of(file, warnings_on(file, self._asked, self._masker))

    async def run(self, progress: Progress | None) -> Evaluation:
        options, asked, job, store = self._options, self._asked, self._job, self._store
        file = await asyncio.to_thread(self._read_cases)
        self._check_before_spending(file)
        warnings = warnings_on(file, asked, self._masker)
        output = Output(store, self._workspace, options.out, (".jsonl",)) if options.out else None
        if output:
            output.check_size(Contents(complete=True, items=sum(len(case.expected) for case in file.cases)))
        baseline = (
            load_baseline(store, self._workspace, self._visible_project, options.baseline) if options.baseline else None
        )

        about = {"cases": file.name, "set": options.set} if options.set else {"cases": file.name}
        questions = RequestBuilder(asked.questions, self._masker.fork()).questions if asked else {}
        async with recorded(store, job, about, questions, progress) as recording:
            prepared = await prepare_cases(file.cases, Texts(store.db.fingerprint), self._masker)
            pipeline = self._pipeline(file, prepared)
            answers = await answer_cases(pipeline, recording, len(prepared.texts))
            thresholds = asked.thresholds if asked and not options.tune else {}
            scores = await asyncio.to_thread(score_cases, file, prepared, answers, thresholds, job.version)
            report = await asyncio.to_thread(self._report, file, scores, pipeline.layout)
            report.warnings += warnings + self._answerer.prices.warnings(job.version or job.model)
            await asyncio.to_thread(self._follow_up, report, scores, baseline, output)
            stored = [report.to_json(), report.baseline()[:-1]]
            masked_report, masked_lines = await asyncio.to_thread(self._masker.content, stored, by_field_name=False)
            cases = await asyncio.to_thread(self._masked, scores.cases)

            def save() -> None:
                store.runs.save_evaluation(recording.run, masked_report, masked_lines)
                store.cases.add(recording.run, cases)
                if self._workspace.confined:
                    store.ledger.add_context(read_tokens=sum(prepared.texts.tokens[text] for text in answers.bills))

            await recording.finish(report.status, pipeline.stopped_by, save)
        return report

    def _masked(self, cases: list[StoredCase]) -> list[StoredCase]:
        """Their texts are masked already. A question's id or an option's name is not."""
        masker = self._masker.uncounted()
        names = masker.content([[case.question, case.answer, case.expected] for case in cases], by_field_name=False)
        return [
            msgspec.structs.replace(case, question=question, answer=answer, expected=expected)
            for case, (question, answer, expected) in zip(cases, names, strict=True)
        ]

    def _read_cases(self) -> CaseFile:
        options, asked, masker = self._options, self._asked, self._masker.fork()
        kind, _, call_id = options.cases.partition(":")
        if kind == REVIEWS:
            call = self._store.history.get(call_id, self._visible_project) if call_id else None
            texts = labelled_texts(self._store, self._job.caller.project, call).texts
            return review_cases(texts, asked, options.labels or {}, masker)

        name, part = split_part(options.cases)
        document = read_with_rows(self._workspace, self._workspace.readable_file(name), part)
        is_json = document.suffix in JSON.suffixes
        if asked is None and not is_json:
            raise invalid(f"{document.name} is a table, so it needs questions or set, to ask about each row.")
        first_rows = islice(json_rows(document), _LINES_THAT_TELL_THE_FORMAT) if is_json else ()
        if asked is None or any(is_case_line(row.value) for row in first_rows):
            return read_case_lines(document.name, json_rows(document), asked, masker)
        fields = options.fields or asked.fields
        builder = RequestBuilder(asked.questions, masker, of_items=True, context=asked.context)
        most_tokens = largest_item_tokens(builder, is_local=self._answerer.endpoint.runs_locally(self._job.model))
        table = read_table(document, fields)
        return read_case_table(
            document.name, table, asked, options.labels or {}, options.label_map or {}, fields, masker, most_tokens
        )

    def _check_before_spending(self, file: CaseFile) -> None:
        options = self._options
        file.check()
        if options.tune:
            if self._asked is None or self._asked.path is None:
                raise invalid(
                    "tune needs set, to save the thresholds in. Save the questions as .jev/questions/NAME.yaml."
                )
            check_can_tune(self._workspace, self._asked, file.cases, Targets.of(options.precision, options.recall))
        elif options.recall is not None:
            raise invalid("recall is a target for tuning. Add tune, or leave it out.")

    def _pipeline(self, file: CaseFile, prepared: Prepared) -> Pipeline:
        texts, wanted = prepared.texts, Wanted(prepared, prepared.judgeable())
        builder = texts.builders[0]
        # A pack and its check need one set of questions and one context.
        can_pack = builder.of_items and all(other is builder for other in texts.builders)
        layout = self._options.layout if can_pack else "single"
        work = kind_of_work(builder, file.columns_sent, "case")
        return Pipeline(self._job, self._answerer, self._store, texts, wanted, layout, work)

    def _report(self, file: CaseFile, scores: Scores, layout: Layout) -> Evaluation:
        job = self._job
        summary = SummaryLine.of(scores.lines, job.input_tokens, job.output_tokens)
        everything = [each for scored in scores.scored.values() for each in scored]
        rankings = rankings_of(file, scores.scored)
        # Of several wordings only the best is worth learning from.
        beaten = {wording.question for ranking in rankings for wording in ranking.wordings[1:]}
        failures = [
            each for name, scored in scores.scored.items() if name not in beaten for each in scored if not each.passed
        ]
        failures.sort(key=lambda each: -each.sureness)
        report = Evaluation(
            eval_id=job.id,
            status="partial" if summary.errors else "complete",
            counts=CaseCounts(summary.total, summary.passed, summary.failed, summary.errors),
            cost_usd=dollars(job.cost_usd),
            possibly_billed_usd=dollars(job.unconfirmed_usd) or 0,
            model=job.version,
            layout=layout,
            label_columns=file.label_columns,
            columns_sent=file.columns_sent,
            notes=file.notes,
            unlabelled=file.unlabelled,
            labels_by=dict(Counter(each.expectation.author for each in everything if each.expectation.author)),
            metrics=[
                question_metrics(name, scores.scored.get(name, []), scores.errors[name], self._options.precision)
                for name in dict.fromkeys([*scores.scored, *scores.errors])
            ],
            rankings=rankings,
            worst=[Mistake.of(each, file.ref_of(each.case)) for each in failures[:_WORST_CASES]],
            error_messages=scores.error_messages,
            lines=scores.lines,
            summary_line=summary,
        )
        if file.called_wrong:
            report.warnings.append(
                f"{file.called_wrong:,} case(s) were called wrong but have no label. This format leaves them out, "
                "so the figures are too good. Give them an `expected`."
            )
        return report

    def _follow_up(
        self, report: Evaluation, scores: Scores, baseline: list[CaseLine] | None, output: Output | None
    ) -> None:
        """Compares, tunes and writes, as the options ask."""
        options, asked = self._options, self._asked
        if baseline:
            with _as_warning(report):
                report.against_baseline = compare(baseline, report.lines)
        if asked and options.tune:
            targets = Targets.of(options.precision, options.recall)
            tuning = tune_set(
                self._workspace, asked, scores.scored, targets, model=report.model, layout=report.layout.used
            )
            report.tuned, report.shortfalls = tuning.tuned, tuning.shortfalls
            report.warnings += tuning.warnings
            if not tuning.tuned:
                report.status = "partial"
        elif asked:
            report.warnings += drift_warnings(asked.thresholds, asked.questions, asked.context, report.model)
        if output:
            counts = report.counts
            with _as_warning(report):
                output.write_lines(report.baseline(), Contents(not counts.errors, counts.passed + counts.failed))
                report.out = output.name


def _questions_of(options: EvalOptions, workspace: Workspace) -> QuestionSet | None:
    """None if the cases bring their own."""
    if options.context and options.questions is None:
        raise invalid("context goes with questions. A set or a case file has its own.")
    if options.questions is None and not options.set:
        return None
    asked = questions_or_set(workspace, options.questions, options.set or None)
    if not options.context:
        return asked
    refuse_name_as_context(workspace, options.context)
    return replace(asked, context=check_state(options.context, "context"))


def load_baseline(store: Store, workspace: Workspace, project: str | None, name: str) -> list[CaseLine]:
    """From a file, or by the id of a stored evaluation."""
    if is_eval_id(name):
        return stored_baseline(name, store.runs.evaluation_part(store.history.get(name, project).seq, "lines") or [])
    return read_baseline(workspace, name)


@contextmanager
def _as_warning(report: Evaluation) -> Iterator[None]:
    """The answers are paid for by now, so a step that fails must not take the report with it."""
    try:
        yield
    except JevError as error:
        report.status = "partial"
        report.warnings.append(error.message)
