"""The map job: from its options to a dry run's estimate, or to a stored `Run`."""

import asyncio
import json
from collections.abc import Callable
from contextlib import aclosing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from jev_plugin.answering.answerer import Answerer
from jev_plugin.answering.jobs import Caller, Job
from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.column_table import ColumnTable
from jev_plugin.model.items import NOT_SAMPLED, Item, outline_of_item
from jev_plugin.model.lint import citation_warnings, given_answer_warnings, wording_warnings
from jev_plugin.model.options import MapOptions
from jev_plugin.model.questions import questions_to_json
from jev_plugin.model.results import DryRun, Layout, ListedItem, Tally, dollars
from jev_plugin.model.subjects import subject_finder
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.projects import find_project
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.progress import Progress
from jev_plugin.results.export import SUFFIXES
from jev_plugin.results.matching import Matching
from jev_plugin.results.outputs import Output
from jev_plugin.results.run import Making, Run
from jev_plugin.results.stored_run import StoredRun, Unstored
from jev_plugin.runs.background import for_each_in_thread
from jev_plugin.runs.context import context_of
from jev_plugin.runs.finishing import Finisher
from jev_plugin.runs.grouping import commonest_groups, group_items
from jev_plugin.runs.inputs import InputOpener, paths_of
from jev_plugin.runs.kept_columns import blocks_to_keep
from jev_plugin.runs.pairing import open_input
from jev_plugin.runs.pipeline import Pipeline, StartedAgain, kind_of_work
from jev_plugin.runs.plan import Batch, Plan
from jev_plugin.runs.prepared import Prepared, Wanted, largest_item_tokens, spread_sample
from jev_plugin.runs.recording import Recording, recorded
from jev_plugin.runs.texts import Texts
from jev_plugin.sets.question_sets import questions_or_set
from jev_plugin.sources.cells import Cells
from jev_plugin.sources.pairs import PairSource
from jev_plugin.store import Store
from jev_plugin.store.items import ItemRows
from jev_plugin.store.outputs import Contents
from jev_plugin.store.runs import RunDetails, RunText

# For a dry run that looks at a source before its questions have been written.
_ROWS_LOOKED_AT = 30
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
        open_run: Callable[[str], StoredRun],
    ) -> None:
        self._open_run = open_run
        self._options = options
        self._workspace = workspace
        self._masker = masker
        self._answerer = answerer
        self._store = store
        self._has_no_questions = options.dry_run and options.questions is None and options.set is None
        questions = _ANY_QUESTION if self._has_no_questions else options.questions
        has_own_context = bool(options.context_source) or options.context not in (None, "")
        self._asked = questions_or_set(workspace, questions, options.set, reads_context=not has_own_context)
        self._thresholds = [self._asked.thresholds.get(name) for name in self._asked.questions]
        self._context = context_of(options, self._asked, workspace, open_run)
        self._builder = RequestBuilder(self._asked.questions, masker, of_items=True, context=self._context.value)

        model = answerer.endpoint.model_name(options.model or self._asked.model)
        if not self._has_no_questions:
            citation_warnings(self._builder.questions, self._state_of(None))  # refuses a missing context
        self._job = Job("map", caller, model, options.cache, options.max_cost_usd)
        self._output = Output(store, workspace, options.out, SUFFIXES) if options.out else None
        if self._output:
            self._output.check_is_ours()
        is_local = answerer.endpoint.runs_locally(answerer.cache.resolve(model).name)
        self._most_tokens = largest_item_tokens(self._builder, is_local=is_local)
        never_read = [self._output.path] if self._output else []
        opener = InputOpener(options, self._asked.fields or (), stdin, workspace, masker, never_read, open_run)
        self._input = open_input(opener, self._most_tokens)
        self._source = self._input.source
        self._work = kind_of_work(self._builder, self._input.options.fields, self._source.unit)

    async def dry_run(self) -> DryRun:
        prepared, wanted, pipeline = await self._prepare(Cells() if self._input.conditions else None)
        plan = await pipeline.plan()
        estimate = await pipeline.estimate(plan)
        warnings = ["No questions were given, so this prices one short example."] if self._has_no_questions else []
        warnings += self._warnings(prepared.texts) + self._answerer.prices.warnings(plan.version)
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
            group_count=len(wanted.texts) if self._options.group else None,
            groups=await asyncio.to_thread(self._commonest_groups, prepared, wanted),
        )

    async def run(self, progress: Progress | None) -> Run:
        job, store = self._job, self._store
        options, paths = self._options, paths_of(self._options.source)
        against = self._input.options.against
        choice = [job.caller.folder, paths, options.limit, options.where, against.paths if against else None]
        job.work = store.db.fingerprint(self._work + encode(choice))
        about = {
            "source": paths or "inline items",
            "where": self._masker.uncounted().content(options.where),
            "set": self._options.set,
            "context": self._builder.context,
        }
        about = {name: fact for name, fact in about.items() if fact}
        mask = self._masker.uncounted().text
        async with recorded(store, job, about, self._builder.questions, progress, mask) as recording:
            cells = Cells() if self._input.conditions or store.columns.keeps_text else None
            prepared, wanted, pipeline = await self._prepare(cells)
            plan = await pipeline.plan()
            await pipeline.admit(plan)
            details = self._details(pipeline.layout, prepared, wanted)
            item_count = wanted.item_count + len(prepared.skipped_at) + len(prepared.fault_at)
            await self._keep(recording, details, wanted, cells, item_count)
            finisher = await self._judge(recording, prepared, wanted, pipeline, plan)

            def save() -> None:
                store.runs.save_details(
                    recording.run, msgspec.structs.replace(details, layout=pipeline.layout), item_count
                )
                store.labels.adopt_textless(recording.run, job.caller.project)
                store.labels.adopt_wordings(
                    store.history.wordings_of(store.history.get(job.id, None)), details.wordings
                )
                if paths and self._workspace.confined:
                    store.ledger.add_context(read_tokens=finisher.paid_tokens)

            tally = finisher.tallier.tally()
            await recording.finish("partial" if tally.counts.failed else "complete", pipeline.stopped_by, save)
        return await asyncio.to_thread(self._result, prepared.texts, tally, pipeline)

    async def _prepare(self, cells: Cells | None) -> tuple[Prepared, Wanted, Pipeline]:
        """`cells` is filled as the source is read."""
        folder = Path(self._input.options.folder or self._workspace.root)
        subject_of = subject_finder(self._source.unit, folder, find_project(folder).checkout)
        prepared = Prepared(Texts(self._store.db.fingerprint, subject_of))

        def add(items: list[Item]) -> None:
            prepared.add(self._builder, items)
            if cells:
                cells.add(items)

        await for_each_in_thread(self._source.items(with_cells=cells is not None), add)
        prepared.texts.seal()
        wanted = await asyncio.to_thread(self._choose, prepared, cells)
        if self._output:
            self._output.check_size(Contents(not prepared.is_sample, wanted.item_count, len(self._asked.questions)))
        pipeline = Pipeline(
            self._job, self._answerer, self._store, prepared.texts, wanted, self._options.layout, self._work
        )
        return prepared, wanted, pipeline

    def _choose(self, prepared: Prepared, cells: Cells | None) -> Wanted:
        table = cells.table() if cells else ColumnTable(len(prepared.refs), {})
        prepared.left_out |= self._input.left_out(table, prepared.judgeable())
        if self._options.group:
            group_items(prepared, prepared.judgeable())
        if self._input.limit:
            judgeable = prepared.judgeable()
            prepared.left_out[NOT_SAMPLED] = judgeable & ~spread_sample(judgeable, self._input.limit)
        return Wanted(prepared, prepared.judgeable())

    async def _keep(
        self, recording: Recording, details: RunDetails, wanted: Wanted, cells: Cells | None, item_count: int
    ) -> None:
        """What later queries need, apart from the answers."""
        store, run = self._store, recording.run
        if cells and store.columns.keeps_text:
            await for_each_in_thread(
                blocks_to_keep(cells, wanted.items),
                lambda blocks: store.writer.submit_background(
                    partial(store.columns.add, run, blocks), hurry=True
                ).result(),
            )
        if isinstance(self._source, PairSource):
            await recording.commit(partial(store.columns.save_pairs, run, self._source.pairs))
        await recording.commit(partial(store.runs.save_details, run, details, item_count))

    async def _judge(
        self, recording: Recording, prepared: Prepared, wanted: Wanted, pipeline: Pipeline, plan: Plan
    ) -> Finisher:
        """Stores each item as soon as it has its answers or its error."""

        async def start() -> Finisher:
            finisher = self._finisher(recording.run, prepared, wanted)
            for rows in finisher.unjudgeable():
                await recording.add(rows, finisher.tallier.tally())
            for rows in finisher.left_out():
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

    def _details(self, layout: Layout, prepared: Prepared, wanted: Wanted) -> RunDetails:
        options, source, store = self._options, self._source, self._store
        description, columns = source.describe(), source.masked(source.columns)
        has_masked_columns = columns != source.columns
        given = msgspec.structs.replace(
            self._input.options,
            limit=options.limit,
            layout=options.layout,
            max_cost_usd=options.max_cost_usd,
        )
        parent = self._input.parent
        return RunDetails(
            thresholds=self._thresholds,
            wordings=[store.db.fingerprint(question.wire).hex() for question in self._builder.questions.values()],
            context_hash=store.db.fingerprint(self._builder.context_json).hex(),
            unit=source.unit,
            encoding=description.encoding or None,
            fingerprint=store.db.fingerprint(source.fingerprint).hex(),
            most_tokens=self._most_tokens,
            layout=layout,
            is_sample=prepared.is_sample,
            is_one_table=source.is_one_table,
            outputs=[*self._input.outputs, *([str(self._output.path)] if self._output else [])],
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
            population=store.db.fingerprint(prepared.digest()).hex(),
            has_repeats=wanted.has_repeats,
            group_count=len(wanted.texts) if options.group else None,
            parent=parent.call.seq if parent else None,
        )

    def _result(self, texts: Texts, tally: Tally, pipeline: Pipeline) -> Run:
        job, asked, layout = self._job, self._asked, pipeline.layout
        call = self._store.history.get(job.id, None)
        stored = StoredRun(self._store, call, Unstored(asked.questions, tally, None if call.has_text else texts.find))
        making = Making(
            self._source, self._options.top, job.requests, dollars(job.unconfirmed_usd) or 0, pipeline.stopped_by
        )
        run = Run(stored, self._workspace, self._masker, self._open_run, making)

        is_same_as_single = layout.check is not None and layout.check.verdict == "agrees"
        layout_name = None if is_same_as_single else layout.used
        run.warnings += drift_warnings(asked.thresholds, asked.questions, self._context.value, job.version, layout_name)
        run.warnings += self._warnings(texts) + self._answerer.prices.warnings(job.version or job.model)
        run.warnings += stored.stranded_label_warnings()
        if self._options.against is not None and not Matching.of(stored):
            run.warnings.append("There are no best partners without a noul. Add one that asks if a pair is the same.")
        if self._options.out:
            try:
                run.out = run.export(self._options.out)
            except JevError as error:
                run.warnings.append(f"out was not written. {error.message}")
        return run

    def _warnings(self, texts: Texts) -> list[str]:
        """Those that cost nothing, once the source has been read."""
        warnings, questions, source = (
            self._context.warnings + self._input.warnings,
            self._builder.questions,
            self._source,
        )
        if self._has_no_questions:
            return warnings
        unsent = source.masked(name for name in source.columns if name not in source.sent_columns)
        state = self._state_of(outline_of_item(source.unit, source.masked(source.sent_columns)))
        warnings += wording_warnings(questions) + citation_warnings(questions, state, unsent)
        if source.unit == "row" and not self._input.options.fields:
            spread = range(0, len(texts), len(texts) // _ROWS_LOOKED_AT + 1)
            warnings += given_answer_warnings(questions, [json.loads(texts.read([text])[0]) for text in spread])
        return warnings

    def _state_of(self, item: Any) -> Json:
        return {"item": item} if self._builder.context is None else {"item": item, "context": self._builder.context}

    def _commonest_groups(self, prepared: Prepared, wanted: Wanted) -> list[ListedItem]:
        return (
            commonest_groups(prepared, wanted.items, self._options.top, self._source.unit)
            if self._options.group
            else []
        )

    def _one_request(self, plan: Plan) -> Json | None:
        text = next(chain(plan.missing, plan.cached), None)
        if text is None:
            return None
        request = plan.request(Batch([text], plan.packs(text)))
        return dict(json.loads(self._answerer.endpoint.body(self._job.model, request.state, request.questions_json())))
