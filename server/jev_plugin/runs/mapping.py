"""The map job: from its options to a dry run's estimate, or to a stored `Run`."""

import asyncio
import json
import os
from contextlib import aclosing
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from jev_plugin.answering.answerer import Answerer
from jev_plugin.answering.jobs import Caller, Job
from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, encode, parse
from jev_plugin.model.checks import check_state
from jev_plugin.model.items import Header, SourceSpec
from jev_plugin.model.options import MapOptions
from jev_plugin.model.questions import questions_to_json
from jev_plugin.model.results import DryRun, Layout, Tally, dollars
from jev_plugin.model.subjects import subject_finder
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.projects import find_project
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.progress import Progress
from jev_plugin.results.export import SUFFIXES
from jev_plugin.results.outputs import Output
from jev_plugin.results.run import Making, Run
from jev_plugin.results.stored_run import StoredRun, Unstored
from jev_plugin.runs.background import for_each_in_thread
from jev_plugin.runs.finishing import Finisher
from jev_plugin.runs.pipeline import Pipeline, StartedAgain, kind_of_work
from jev_plugin.runs.plan import Batch, Plan
from jev_plugin.runs.prepared import Prepared, Wanted, largest_item_tokens, spread_sample
from jev_plugin.runs.recording import Recording, recorded
from jev_plugin.runs.texts import Texts
from jev_plugin.sets.question_sets import questions_or_set
from jev_plugin.sources.frames import rows_of
from jev_plugin.sources.source import Source
from jev_plugin.sources.units import has_columns
from jev_plugin.store import Store
from jev_plugin.store.items import ItemRows
from jev_plugin.store.outputs import Contents
from jev_plugin.store.runs import RunDetails, RunOptions, RunText

# For a dry run that looks at a source before its questions have been written.
_ANY_QUESTION = {"example": {"type": "noul", "instructions": "Is `item` an example of what is wanted?"}}


class MapJob:
    """Making one checks everything that can be checked without reading the source."""

    def __init__(
        self,
        options: MapOptions,
        stdin: bytes | None,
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
        self._has_no_questions = options.dry_run and options.questions is None and options.set is None
        questions = _ANY_QUESTION if self._has_no_questions else options.questions
        self._asked = questions_or_set(workspace, questions, options.set)
        self._thresholds = [self._asked.thresholds.get(name) for name in self._asked.questions]
        context = self._asked.context if options.context in (None, "") else options.context
        self._context = None if context is None else check_state(context, "context")
        self._builder = RequestBuilder(self._asked.questions, masker, of_items=True, context=self._context)

        model = answerer.endpoint.model_name(options.model or self._asked.model)
        self._job = Job("map", caller, model, options.cache, options.max_cost_usd)
        self._output = Output(store, workspace, options.out, SUFFIXES) if options.out else None
        if self._output:
            self._output.check_is_ours()
        self._spec = self._source_spec(stdin)
        self._most_tokens = largest_item_tokens(self._builder, answerer.cache.resolve(model).name)
        never_read = [self._output.path] if self._output else []
        self._source = Source(workspace, self._spec, masker, self._most_tokens, never_read)
        self._work = kind_of_work(self._builder, self._spec.fields, self._source.unit)

    async def dry_run(self) -> DryRun:
        prepared, wanted, pipeline = await self._prepare()
        plan = await pipeline.plan()
        estimate = await pipeline.estimate(plan)
        warnings = ["No questions were given, so this prices one short example."] if self._has_no_questions else []
        try:
            self._answerer.budget.check_run(self._job, estimate.cost_usd)
        except JevError as error:
            warnings.append(error.message)
        estimate.cost_usd = round(estimate.cost_usd, 6)

        finisher = self._finisher(0, prepared, wanted)
        await for_each_in_thread(finisher.unjudgeable(), lambda _rows: None)
        tally = finisher.tallier.tally()
        tally.counts.to_judge = wanted.item_count
        tally.counts.cached = wanted.item_count - len({position for position, _ in wanted.positions_of(plan.missing)})
        return DryRun(
            status="dry_run",
            counts=tally.counts,
            cost_usd=0,
            estimate=estimate,
            source=self._source.describe(),
            layout=pipeline.layout,
            masked=dict(self._masker.counts),
            failed=tally.failed,
            skipped=tally.skipped,
            warnings=warnings,
            request=self._one_request(plan),
        )

    async def run(self, progress: Progress | None) -> Run:
        job, store = self._job, self._store
        job.work = store.db.fingerprint(self._work + encode([job.caller.folder, self._spec.paths, self._options.limit]))
        about = {
            "source": self._spec.paths or "inline items",
            "set": self._options.set,
            "context": self._builder.context,
        }
        about = {name: fact for name, fact in about.items() if fact}
        async with recorded(store, job, about, self._builder.questions, progress) as recording:
            prepared, wanted, pipeline = await self._prepare()
            plan = await pipeline.plan()
            await pipeline.admit(plan)
            details = self._details(pipeline.layout, is_sample=wanted.item_count < len(prepared.judgeable()))
            item_count = wanted.item_count + len(prepared.skipped_at) + len(prepared.fault_at)
            await recording.commit(partial(store.runs.save_details, recording.run, details, item_count))
            finisher = await self._judge(recording, prepared, wanted, pipeline, plan)

            def save() -> None:
                store.runs.save_details(
                    recording.run, msgspec.structs.replace(details, layout=pipeline.layout), item_count
                )
                store.labels.adopt_textless(recording.run, job.caller.project)
                store.labels.adopt_wordings(
                    store.history.wordings_of(store.history.get(job.id, None)), details.wordings
                )
                if self._spec.paths and self._workspace.confined:
                    store.ledger.add_context(read_tokens=finisher.paid_tokens)

            tally = finisher.tallier.tally()
            await recording.finish("partial" if tally.counts.failed else "complete", pipeline.stopped_by, save)
        return await asyncio.to_thread(self._result, prepared.texts, tally, pipeline)

    def _source_spec(self, stdin: bytes | None) -> SourceSpec:
        options = self._options
        paths = [options.source] if isinstance(options.source, str) else options.source or []
        header = _header_of(options.header)
        spec = SourceSpec(paths, options.items, stdin, options.unit, options.fields or [], header, options.encoding)
        if self._asked.fields and not options.fields and has_columns(self._workspace, spec):
            return msgspec.structs.replace(spec, fields=list(self._asked.fields))
        return spec

    async def _prepare(self) -> tuple[Prepared, Wanted, Pipeline]:
        folder = self._workspace.root
        subject_of = subject_finder(self._source.unit, folder, find_project(folder).checkout)
        prepared = Prepared(Texts(self._store.db.fingerprint, subject_of))
        await for_each_in_thread(self._source.items(), partial(prepared.add, self._builder))
        prepared.texts.seal()

        judgeable = prepared.judgeable()
        chosen = spread_sample(judgeable, self._options.limit) if self._options.limit else judgeable
        wanted = await asyncio.to_thread(Wanted, prepared, chosen)
        if self._output:
            is_whole = len(chosen) == len(judgeable)
            self._output.check_size(Contents(is_whole, len(chosen), len(self._asked.questions)))
        pipeline = Pipeline(
            self._job, self._answerer, self._store, prepared.texts, wanted, self._options.layout, self._work
        )
        return prepared, wanted, pipeline

    async def _judge(
        self, recording: Recording, prepared: Prepared, wanted: Wanted, pipeline: Pipeline, plan: Plan
    ) -> Finisher:
        """Stores each item as soon as it has its answers or its error."""

        async def start() -> Finisher:
            finisher = self._finisher(recording.run, prepared, wanted)
            for rows in finisher.unjudgeable():
                await recording.add(rows, finisher.tallier.tally())
            for rows in finisher.outside_the_sample():
                await recording.add(rows, finisher.tallier.tally())
            await recording.add(ItemRows(), finisher.tallier.tally())
            await recording.report(0, wanted.item_count)
            return finisher

        finisher = await start()
        async with aclosing(pipeline.run(plan)) as events:
            async for event in events:
                if isinstance(event, StartedAgain):
                    await recording.commit(partial(self._store.items.remove_unreviewed, recording.run))
                    finisher = await start()
                    continue
                for rows in finisher.finish(event):
                    await recording.add(rows, finisher.tallier.tally())
                counts = finisher.tallier.counts
                await recording.report(counts.judged + counts.failed - len(prepared.fault_at), wanted.item_count)
        return finisher

    def _finisher(self, run: int, prepared: Prepared, wanted: Wanted) -> Finisher:
        return Finisher(run, prepared, wanted, self._builder.questions, self._thresholds)

    def _details(self, layout: Layout, *, is_sample: bool) -> RunDetails:
        options, spec, source, store = self._options, self._spec, self._source, self._store
        description, columns = source.describe(), source.masked(source.columns)
        has_masked_columns = columns != source.columns
        given = RunOptions(
            list(spec.paths),
            spec.unit,
            list(spec.fields),
            spec.header,
            options.limit,
            options.layout,
            options.max_cost_usd,
            spec.encoding,
        )
        return RunDetails(
            thresholds=self._thresholds,
            wordings=[store.db.fingerprint(question.wire).hex() for question in self._builder.questions.values()],
            context_hash=store.db.fingerprint(self._builder.context_json).hex(),
            unit=source.unit,
            encoding=description.encoding or None,
            fingerprint=store.db.fingerprint(source.fingerprint).hex(),
            most_tokens=self._most_tokens,
            layout=layout,
            is_sample=is_sample,
            is_one_table=source.is_one_table,
            outputs=[str(self._output.path)] if self._output else [],
            text=RunText(
                questions=questions_to_json(self._builder.questions),
                context=self._builder.context,
                set=options.set,
                options=given,
                columns=columns,
                source=description,
                masked=dict(self._masker.counts),
                sent_columns=source.masked(source.sent_columns),
                repeats={} if has_masked_columns else source.repeats,
                has_masked_columns=has_masked_columns,
            ),
            separator=source.separator,
        )

    def _result(self, texts: Texts, tally: Tally, pipeline: Pipeline) -> Run:
        job, asked, layout = self._job, self._asked, pipeline.layout
        call = self._store.history.get(job.id, None)
        stored = StoredRun(self._store, call, Unstored(asked.questions, tally, None if call.has_text else texts.find))
        making = Making(
            self._source, self._options.top, job.requests, dollars(job.unconfirmed_usd) or 0, pipeline.stopped_by
        )
        run = Run(stored, self._workspace, self._masker, making)

        is_same_as_single = layout.check is not None and layout.check.verdict == "agrees"
        layout_name = None if is_same_as_single else layout.used
        run.warnings += drift_warnings(asked.thresholds, asked.questions, self._context, job.version, layout_name)
        run.warnings += stored.stranded_label_warnings()
        if self._options.out:
            try:
                run.out = run.export(self._options.out)
            except JevError as error:
                run.warnings.append(f"out was not written. {error.message}")
        return run

    def _one_request(self, plan: Plan) -> Json | None:
        text = next(chain(plan.missing, plan.cached), None)
        if text is None:
            return None
        request = plan.request(Batch([text], plan.packs(text)))
        return dict(json.loads(self._answerer.endpoint.body(self._job.model, request.state, request.questions_json())))


def with_rows(rows: Any, options: Json) -> Json:
    """A Python caller's `rows`, as the `source` or the `items` of a map's options."""
    if rows is None:
        return options if options.get("items") is None else options | {"items": _items_of(options["items"])}
    if options.get("source") is not None or options.get("items") is not None:
        raise invalid("Give the rows once: first, or as source, or as items.")
    is_list_of_paths = (
        isinstance(rows, list | tuple) and bool(rows) and all(isinstance(row, os.PathLike) for row in rows)
    )
    if isinstance(rows, str | os.PathLike) or is_list_of_paths:
        return options | {"source": rows}
    return options | {"items": rows_of(rows)}


def _header_of(given: bool | int | list[int]) -> Header:
    if isinstance(given, bool):
        return given
    lines = sorted(set(given)) if isinstance(given, list) else [given]
    if not lines or lines[0] < 1:
        raise invalid("header counts lines from 1. If the table has no header, give false.")
    return lines


def _items_of(items: Any) -> list[Any]:
    """Models sometimes send the list as JSON text."""
    return rows_of(parse(items, "items") if isinstance(items, str) else items)
