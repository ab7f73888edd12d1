"""What the model reads about each tool. Every character costs its context, so a test holds the total."""

from typing import Any

from jev_plugin.jsontext import Json
from jev_plugin.model.vocabulary import HISTORY_FILTERS, LAYOUTS, RESULT_FILTERS, RESULT_ORDERS, UNITS, VERDICTS

INSTRUCTIONS = """\
Jev answers typed questions about text with probabilities, in about 150 ms and for a fraction of a cent. \
It writes no text. Use it to label, filter, rank, route, triage or check many things, above all ones you \
have not read.
- Many items (table rows, files, log lines, diff hunks, search results), ranking included: jev_map. Give it \
the path or glob and do not read the data yourself. jev_results pages and exports a run.
- One text: jev_ask, with all your questions about it in one call.
- Not for a few items already in context, counting, arithmetic, dates, exact matches or writing.
- jev_review records corrections; jev_eval turns labels into metrics and thresholds.
The server holds the API key: never ask for it. Before writing questions, read the question-design skill \
(resource jev://guide)."""


def _field(types: str, description: str = "", **more: Any) -> Json:
    names = types.split("|")
    return {
        "type": names if len(names) > 1 else types,
        **({"description": description} if description else {}),
        **more,
    }


def _object(required: tuple[str, ...] = (), **properties: Json) -> Json:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def _returns(**types: str) -> Json:
    return _object((), **{name: _field(each) for name, each in types.items()})


def _question(kind: str, criteria: Json, *required: str) -> Json:
    return {"properties": {"type": {"const": kind}, "criteria": criteria}} | (
        {"required": list(required)} if required else {}
    )


_QUESTIONS = _field(
    "object",
    "By id. Jev never sees the id: put the whole question in instructions.",
    additionalProperties=_object(("type", "instructions"), instructions=_field("string|object"))
    | {
        "anyOf": [
            _question("noul", _field("object", 'Yes or no. Optional {"true": meaning, "false": meaning}')),
            _question("choice", _field("object", "One of 2-255 options: {name: description}"), "criteria"),
            _question("score", _field("array", "2-10 described levels, lowest first"), "criteria"),
        ]
    },
)
_SET = _field("string", "Saved set .jev/questions/NAME.yaml, in place of questions")
_STRINGS = _field("array", items=_field("string"))
_MODEL = _field("string")
_CACHE = _field("boolean", "false asks afresh")
_DAYS = _field("number", minimum=0, default=7)
_LIMIT = _field("integer", minimum=1, maximum=200, default=20)
_OFFSET = _field("integer", minimum=0)
_LAYOUT = {"enum": list(LAYOUTS)}
_MAX_COST = _field("number", minimum=0, default=0.5)
_PROBABILITY = _field("number", minimum=0, maximum=1)


def _tool(
    name: str, title: str, description: str, inputs: Json, outputs: Json, *, reads_only: bool, calls_out: bool
) -> Json:
    hints = {
        "readOnlyHint": reads_only,
        "destructiveHint": False,
        "idempotentHint": True,
        "openWorldHint": calls_out,
    }
    return {
        "name": name,
        "title": title,
        "description": description,
        "inputSchema": inputs,
        "outputSchema": outputs,
        "annotations": hints,
    }


TOOLS = [
    _tool(
        "jev_ask",
        "Ask Jev about one text",
        "Ask typed questions about one state, all in one call. A noul returns the probability of yes; a choice, an "
        "option with probabilities; a score, the expected level from 0. For many items or a file use jev_map.",
        _object(
            ("state",),
            state=_field(
                "string|object|array",
                "Raw evidence, not your conclusion. Name its fields and cite them in backticks.",
            ),
            questions=_QUESTIONS,
            set=_SET,
            model=_MODEL,
            cache=_CACHE,
        ),
        _returns(model="string", answers="object", usage="object", bridge="object")
        | {"required": ["model", "answers", "usage", "bridge"]},
        reads_only=True,
        calls_out=True,
    ),
    _tool(
        "jev_map",
        "Judge many items by reference",
        "Ask the same questions about each row, file, log line, chunk or diff hunk, to label, filter, search or rank "
        "them. The server reads the source itself and returns one screen: counts, top and uncertain items with refs. "
        "Questions call the thing judged `item` and the shared context `context`. For a large source try limit 20, "
        "check the answers, then run all. Repeating a call pays only for what is new.",
        _object(
            source=_field(
                "string|array",
                "Path, folder or glob in the project, or a list of them",
                items=_field("string"),
            ),
            items=_field("array", "In place of source: strings, or objects (id becomes the ref)"),
            questions=_QUESTIONS,
            set=_SET,
            unit={
                "enum": list(UNITS),
                "description": "auto: a csv/tsv/json(l)/xlsx gives rows, .log/.txt lines, .diff hunks, a glob "
                "or folder files. chunk gives line ranges.",
            },
            fields=_STRINGS | {"description": "Columns to send; default all"},
            header=_field("boolean", default=True),
            context=_field("string|object|array", "Shared by all items: a query, a policy"),
            limit=_field("integer", "Judge only a sample spread over the input", minimum=1),
            dry_run=_field("boolean", "Free: count, columns, cost and one request. Needs no questions."),
            max_cost_usd=_MAX_COST,
            out=_field("string", "New .csv or .jsonl file: every item with its answers"),
            layout=_LAYOUT | {"description": "Items a request. Leave it at auto."},
            top=_field("integer", "Ranks to show", minimum=0, maximum=200, default=10),
            model=_MODEL,
            cache=_CACHE,
        ),
        _returns(
            run_id="string",
            status="string",
            counts="object",
            cost_usd="number",
            summary="object",
            out="string",
        )
        | {"required": ["status", "counts", "cost_usd"]},
        reads_only=False,
        calls_out=True,
    ),
    _tool(
        "jev_results",
        "Read a map run",
        "Page, filter, sort or export the items of a jev_map run. Free: it never calls Jev.",
        _object(
            ("run_id",),
            run_id=_field("string"),
            question=_field("string", "Default: the first"),
            filter={"enum": list(RESULT_FILTERS)},
            answer=_field("string|boolean|integer", "Only this decision: an option, true/false or a level"),
            min=_field("number", "Least probability or score"),
            max=_field("number"),
            threshold=_PROBABILITY | {"description": "Decide a noul as yes from here up"},
            order={"enum": list(RESULT_ORDERS), "description": "audit: a random sample still to review"},
            limit=_LIMIT,
            offset=_OFFSET,
            excerpt=_field("integer", "Characters", minimum=0, maximum=4000, default=120),
            out=_field("string", "Write all matches to a .csv or .jsonl"),
        ),
        _returns(run_id="string", total="integer", items="array", next_offset="integer", out="string")
        | {"required": ["run_id", "total"]},
        reads_only=False,
        calls_out=False,
    ),
    _tool(
        "jev_review",
        "Record a review",
        "Record the right answers for one call (id) or for items of a map run (run_id, items). Adds to earlier "
        "reviews. expected maps question id to true/false, an option or a level from 0.",
        _object(
            id=_field("string"),
            verdict={"enum": [*VERDICTS, None], "description": "null alone withdraws the review"},
            expected=_field("object"),
            note=_field("string"),
            run_id=_field("string"),
            items=_field("array", "[{ref, expected or verdict, note?}]", items=_field("object")),
            by={"enum": ["agent", "person"], "description": "person only if the user gave these labels"},
            audit=_field("boolean", "The items are a whole page of jev_results order audit"),
        ),
        _returns(
            id="string",
            verdict="string|null",
            note="string|null",
            expected="object|null",
            reviewed_at="integer|null",
            run_id="string",
            reviewed="integer",
        ),
        reads_only=False,
        calls_out=False,
    ),
    _tool(
        "jev_eval",
        "Evaluate questions on labelled cases",
        "Measure questions against known labels: accuracy, calibration, the worst cases, changes from a baseline. "
        "With tune, saves in the set the thresholds that the labels can guarantee.",
        _object(
            ("cases",),
            cases=_field(
                "string",
                'A JSONL case file, a table with label columns (needs set), "reviews" or "reviews:RUN_ID"',
            ),
            set=_field("string", "Saved question set"),
            labels=_field("object", "{question id: label column}; default: the column of that name"),
            fields=_STRINGS,
            model=_MODEL,
            layout=_LAYOUT,
            baseline=_field("string", "An earlier eval_id or out file"),
            tune=_field("boolean"),
            precision=_field("number", minimum=0.5, maximum=1, default=0.95),
            recall=_field("number", "Of yeses, kept from reject; default: precision", minimum=0.5, maximum=1),
            cache=_field("boolean", "true rescores cached answers for free"),
            dry_run=_field("boolean", "Only validate the cases"),
            max_cost_usd=_MAX_COST,
            out=_field("string", "Save a .jsonl baseline"),
        ),
        _returns(eval_id="string", status="string", counts="object", metrics="array", worst="array", faults="array")
        | {"required": ["status"]},
        reads_only=False,
        calls_out=True,
    ),
    _tool(
        "jev_history",
        "Look up past calls",
        "List this project's past calls and runs with latency and accuracy, or give id for one call's state, "
        "questions and answers.",
        _object(
            id=_field("string"),
            days=_DAYS,
            filter={"enum": list(HISTORY_FILTERS)},
            below=_PROBABILITY | {"description": "Certainty that counts as uncertain", "default": 0.6},
            q=_field("string", "Search stored text"),
            limit=_LIMIT,
            offset=_OFFSET,
        ),
        _returns(stats="object", total="integer", calls="array", id="string", answers="object|null"),
        reads_only=True,
        calls_out=False,
    ),
    _tool(
        "jev_usage",
        "Report spend",
        "Spend by day, project, model and job, the budget left, and what the cache saved. Its calls are API "
        "requests and cache hits.",
        _object(days=_DAYS),
        _returns(
            calls="integer",
            hit_rate="number",
            cost_usd="number",
            saved_usd="number",
            by_day="array",
            budget="object",
        )
        | {"required": ["calls", "cost_usd", "budget"]},
        reads_only=True,
        calls_out=False,
    ),
    _tool(
        "jev_models",
        "List models",
        "List the provider's model aliases. Pinned versions such as jev-1.14.0 work too.",
        _object(),
        _returns(models="array", default="string") | {"required": ["models"]},
        reads_only=True,
        calls_out=True,
    ),
]
