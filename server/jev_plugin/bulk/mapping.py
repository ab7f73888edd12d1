"""The map job, from its arguments to its one screen."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from jev_plugin.bulk.batch import Batch, off_the_loop
from jev_plugin.bulk.engine import Engine, Estimate, Progress
from jev_plugin.bulk.export import SUFFIXES, export
from jev_plugin.bulk.outputs import Output
from jev_plugin.bulk.recording import Recording, recorded
from jev_plugin.bulk.stored_run import StoredRun, hold_words, wording_key
from jev_plugin.bulk.summary import REPLY_CHARACTERS, clipped, summarise
from jev_plugin.bulk.survey import Entries, Tally, largest_item_tokens
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Form, Judge
from jev_plugin.judge.work import dollars
from jev_plugin.model.checks import check_state
from jev_plugin.model.items import SourceSpec
from jev_plugin.model.questions import questions_to_json
from jev_plugin.model.thresholds import drift_warnings
from jev_plugin.sets.question_sets import questions_or_set
from jev_plugin.sources.source import Source
from jev_plugin.sources.units import has_columns

DEFAULT_MAX_COST_USD = 0.50
# For a dry run that looks at a source before its questions have been written.
_ANY_QUESTION = {"example": {"type": "noul", "instructions": "Is `item` an example of what is wanted?"}}


@dataclass(frozen=True)
class MapOptions:
    source: str | list[str] | None = None
    items: list[Any] | None = None
    questions: Any = None
    set: str | None = None
    unit: str = "auto"
    fields: list[str] | None = None
    header: bool = True
    context: Any = None
    limit: int | None = None
    dry_run: bool = False
    max_cost_usd: float = DEFAULT_MAX_COST_USD
    out: str | None = None
    layout: str = "auto"
    top: int = 10
    model: str | None = None
    cache: bool = True
    stdin: bytes | None = None


async def map_items(judge: Judge, options: MapOptions, progress: Progress | None = None) -> Json:
    with Batch() as batch:
        mapping = _Mapping(judge, options, batch, progress)
        return await (mapping.dry_run() if options.dry_run else mapping.run())


def kind_of_work(form: Form, fields: object, unit: str) -> str:
    return encode([[question.wire for question in form.questions.values()], form.context, fields, unit])


class _Mapping:
    def __init__(self, judge: Judge, options: MapOptions, batch: Batch, progress: Progress | None) -> None:
        self._judge, self._options, self._batch, self._progress = judge, options, batch, progress
        self._is_a_look = options.dry_run and options.questions is None and options.set is None
        questions = _ANY_QUESTION if self._is_a_look else options.questions
        self._asked = asked = questions_or_set(judge.workspace, questions, options.set)
        context = asked.context if options.context in (None, "") else options.context
        self._context = None if context is None else check_state(context, "context")
        self._job = judge.new_job(
            "map",
            options.model or asked.model,
            use_cache=options.cache,
            is_bulk=True,
            max_cost_usd=options.max_cost_usd,
        )
        self._form = Form(asked.questions, judge.new_masker(), of_items=True, context=self._context)
        self._output = Output(judge, options.out, SUFFIXES) if options.out else None
        paths = [options.source] if isinstance(options.source, str) else options.source or []
        self._spec = SourceSpec(paths, options.items, options.stdin, options.unit, options.fields or [], options.header)
        if asked.fields and not options.fields and has_columns(judge.workspace, self._spec):
            self._spec = msgspec.structs.replace(self._spec, fields=list(asked.fields))
        self._most_tokens = largest_item_tokens(self._form, judge.memory.resolve(self._job.model).version)
        never_read = [self._output.path] if self._output else []
        self._source = Source(judge.workspace, self._spec, self._form.masker, self._most_tokens, never_read)
        self._entries = Entries()
        self._is_sample = False
        self._tally = Tally(self._form, [asked.thresholds.get(name) for name in asked.questions])

    async def dry_run(self) -> Json:
        engine, estimate = await self._plan()
        for entry in self._entries:
            if not self._tally.count_unjudged(entry):
                self._tally.counts["cached"] += all(piece.answers for piece in entry.pieces)
        counts = self._tally.counts
        counts["to_judge"] = counts["total"] - counts["failed"] - counts["skipped"]
        result = {
            "status": "dry_run",
            "counts": counts,
            "cost_usd": 0,
            "estimate": asdict(estimate) | {"cost_usd": round(estimate.cost_usd, 6)},
            **self._description(engine),
        }
        warnings = ["No questions were given, so this prices one short example."] * self._is_a_look
        try:
            self._judge.budget.check(self._job, estimate.cost_usd, "This run")
        except JevError as error:
            warnings.append(error.message)
        result |= {"warnings": warnings} if warnings else {}
        if request := engine.first_request():
            body = self._judge.client.endpoint.body(encode(self._job.model), request.state, request.questions_json())
            result["request"] = clipped(json.loads(body), REPLY_CHARACTERS - len(encode(result)) - 100)
            if result["request"] != json.loads(body):
                result["request_shortened"] = True
        return clipped(result, REPLY_CHARACTERS)

    async def run(self) -> Json:
        judge, job = self._judge, self._job
        job.work = judge.store.db.fingerprint(
            self._kind_of_work() + encode([judge.project, self._spec.paths, self._options.limit])
        )
        about = {
            "source": self._spec.paths or "inline items",
            "set": self._options.set,
            "context": json.loads(self._form.context or "null"),
        }
        with recorded(
            judge, job, {name: fact for name, fact in about.items() if fact}, self._form.questions
        ) as recording:
            engine, estimate = await self._plan()
            await engine.run(estimate)
            await off_the_loop(self._save(recording, engine))
        return await asyncio.to_thread(self._result, recording, engine)

    def _kind_of_work(self) -> str:
        return kind_of_work(self._form, self._spec.fields, self._source.unit)

    async def _plan(self) -> tuple[Engine, Estimate]:
        if self._output:
            self._output.check(complete=True)
        await off_the_loop(self._entries.read(self._source, self._form, self._batch))
        chosen = whole_input = await asyncio.to_thread(self._batch.seal)
        if self._options.limit and self._entries.keep_sample(self._options.limit):
            self._is_sample = True
            sample = {piece for entry in self._entries for piece in entry.pieces}
            chosen = [piece for piece in whole_input if piece in sample]
        if self._output and self._is_sample:
            self._output.check(complete=False)
        engine = Engine(
            self._judge,
            self._job,
            self._batch,
            whole_input,
            chosen,
            self._options.layout,
            self._kind_of_work(),
            self._progress,
        )
        return engine, await engine.plan()

    def _description(self, engine: Engine) -> Json:
        masked = {"masked": dict(self._form.masker.counts)} if self._form.masker.counts else {}
        return {
            "source": msgspec.to_builtins(self._source.describe()),
            "layout": engine.layout.to_json(),
            **masked,
            **self._tally.problems(),
        }

    def _save(self, recording: Recording, engine: Engine) -> Iterator[None]:
        store, keep_text = self._judge.store, self._judge.settings.history == "full"
        stored = 0
        for items in self._tally.stored_items(self._entries, self._batch, keep_text=keep_text):
            store.runs.add_items(recording.seq, items, keep_text=keep_text)
            stored += len(items)
            yield
        spec, description = self._spec, self._description(engine)
        words = {
            "questions": questions_to_json(self._form.questions),
            "context": json.loads(self._form.context or "null"),
            "set": self._options.set,
            "spec": {"paths": spec.paths, "unit": spec.unit, "fields": spec.fields, "header": spec.header},
            "columns": self._source.columns,
            "description": description,
        }
        details: Json = {
            "counts": self._tally.counts,
            "by_question": self._tally.by_question(),
            "thresholds": [
                (tuned := self._asked.thresholds.get(name)) and asdict(tuned) for name in self._asked.questions
            ],
            "source": {name: description["source"].get(name) for name in ("unit", "encoding")},
            "layout": description["layout"],
            "fingerprint": store.db.fingerprint(self._source.fingerprint).hex(),
            "context_hash": store.db.fingerprint(self._form.context or "").hex(),
            "most_tokens": self._most_tokens,
            "root": str(self._judge.workspace.root),
            "is_sample": self._is_sample,
            "is_one_table": self._source.is_one_table,
            "outputs": [str(self._output.path)] if self._output else [],
        }
        if keep_text:
            details["words"] = words
        else:
            hold_words(self._job.id, words)
        call = store.history.by_seq(recording.seq)
        wordings = [wording_key(self._judge, call, *asked) for asked in self._form.questions.items()]
        store.runs.inherit_labels(recording.seq, self._judge.project, wordings, details["context_hash"])
        store.ledger.add_context(self._tally.read_tokens if spec.paths and self._judge.workspace.confined else 0, 0)
        recording.finish("partial" if self._tally.counts["failed"] else "complete", details, stored, engine.stopped_by)

    def _result(self, recording: Recording, engine: Engine) -> Json:
        def text_at(position: int, question: int) -> str:
            return self._batch.text(self._entries[position].best()[question][2])

        job, asked = self._job, self._asked
        run = StoredRun(self._judge, self._judge.store.history.by_seq(recording.seq), text_at)
        run.questions = dict(zip(run.names, asked.questions.values(), strict=True))  # option names, unmasked
        head = {
            "run_id": job.id,
            "status": run.progress,
            "counts": self._tally.counts,
            "cost_usd": dollars(job.cost_usd),
            "model": job.version,
            "requests": job.requests,
            **run.words["description"],
        }
        warnings = drift_warnings(
            asked.thresholds, asked.questions, self._context, job.version, engine.layout.unless_equivalent
        )
        if engine.stopped_by:
            head["stopped_by"] = engine.stopped_by.to_json()
        if self._output:
            try:
                export(run, self._output, self._source)
                head["out"] = self._output.name
            except JevError as error:
                warnings.append(f"out was not written. {error.message}")
        return summarise(run, head | ({"warnings": warnings} if warnings else {}), self._options.top)
