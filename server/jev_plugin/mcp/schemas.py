"""What the model reads about each tool. Every character costs its context, so a test holds the total."""

from collections.abc import Sequence

from jev_plugin.jsontext import Json
from jev_plugin.model.declaration import Options, declared
from jev_plugin.model.options import (
    AskOptions,
    EvalOptions,
    HistoryOptions,
    MapOptions,
    ModelsOptions,
    ResultsOptions,
    ReviewOptions,
    UsageOptions,
)

INSTRUCTIONS = """\
Jev answers typed questions about text with probabilities, in about 150 ms and for a fraction of a cent. \
It writes no text. Use it to label, filter, rank, route, triage or check many things, above all ones you \
have not read.
- Many items (table rows, files, functions, log events, git changes), also to search by meaning, rank, match or \
find duplicates: jev_map. Give it the path or glob and do not read the data yourself. jev_results lists, groups, \
estimates and exports.
- One text: jev_ask, with all your questions about it in one call.
- Not for a few items already in context, counting, arithmetic, dates, exact matches or writing.
- jev_review records corrections; jev_eval turns labels into metrics and thresholds.
The server holds the API key: never ask for it. Before writing questions, read the question-design skill \
(resource jev://guide)."""


def _tool(
    name: str,
    title: str,
    description: str,
    options: type[Options],
    *,
    returns: dict[str, str],
    always_returns: Sequence[str] = (),
    reads_only: bool,
    calls_out: bool,
) -> Json:
    inputs = {name: option.tool_schema() for name, option in declared(options).items()}
    required = [name for name, option in declared(options).items() if option.is_required]
    outputs = {field: _output_schema(types) for field, types in returns.items()}
    return {
        "name": name,
        "title": title,
        "description": description,
        "inputSchema": _object(inputs, required),
        "outputSchema": _object(outputs, always_returns),
        "annotations": {
            "readOnlyHint": reads_only,
            "destructiveHint": False,
            "idempotentHint": True,
            "openWorldHint": calls_out,
        },
    }


def _output_schema(types: str) -> Json:
    if types.endswith("[]"):
        return {"type": "array", "items": {"type": types.removesuffix("[]")}}
    return {"type": types.split("|") if "|" in types else types}


def _object(properties: Json, required: Sequence[str]) -> Json:
    schema: Json = {"type": "object", "properties": properties}
    return schema | {"required": list(required)} if required else schema


TOOLS = [
    _tool(
        "jev_ask",
        "Ask Jev about one text",
        "Ask typed questions about one state, all in one call. A noul returns the probability of yes; a choice, an "
        "option with probabilities; a score, the expected level from 0. For many items or a file use jev_map.",
        AskOptions,
        returns={"model": "string", "answers": "object", "usage": "object", "bridge": "object"},
        always_returns=["model", "answers", "usage", "bridge"],
        reads_only=True,
        calls_out=True,
    ),
    _tool(
        "jev_map",
        "Judge many items by reference",
        "Ask the same questions about each row, file, function, log event or diff hunk, to label, filter, search or "
        "rank them. The server reads the source itself and returns one screen: counts, top and uncertain items with "
        "refs. Questions call the thing judged `item` and the shared context `context`. For a large source try limit "
        "50, heed the warnings and hints, then run all. Repeating a call pays only for what is new.",
        MapOptions,
        returns={
            "run_id": "string",
            "status": "string",
            "counts": "object",
            "cost_usd": "number",
            "summary": "object",
            "out": "string",
        },
        always_returns=["status", "counts", "cost_usd"],
        reads_only=False,
        calls_out=True,
    ),
    _tool(
        "jev_results",
        "Read a map run",
        "List, filter, cross-tabulate, compare or export the items of a jev_map run, even one still running, or "
        "estimate true shares from an audit. Free: it never calls Jev.",
        ResultsOptions,
        returns={
            "run_id": "string",
            "total": "integer",
            "items": "object[]",
            "groups": "object[]",
            "estimate": "object",
            "next_offset": "integer",
            "out": "string",
        },
        always_returns=["run_id", "total"],
        reads_only=False,
        calls_out=False,
    ),
    _tool(
        "jev_review",
        "Record a review",
        "Record the right answers for one call (id) or for items of a map run (run_id, with items or source). "
        "Adds to earlier reviews, and never overrules a person's. An answer is true/false, an option or a level "
        "from 0.",
        ReviewOptions,
        returns={
            "id": "string",
            "verdict": "string|null",
            "note": "string|null",
            "expected": "object|null",
            "reviewed_at": "integer|null",
            "run_id": "string",
            "reviewed": "integer",
        },
        reads_only=False,
        calls_out=False,
    ),
    _tool(
        "jev_eval",
        "Evaluate questions on labelled cases",
        "Measure or rank questions against known labels: accuracy, the worst cases, changes from a baseline.",
        EvalOptions,
        returns={
            "eval_id": "string",
            "status": "string",
            "counts": "object",
            "metrics": "object[]",
            "worst": "object[]",
            "faults": "string[]",
        },
        always_returns=["status"],
        reads_only=False,
        calls_out=True,
    ),
    _tool(
        "jev_history",
        "Look up past calls",
        "List this project's past calls and runs with latency and accuracy, or give id for one call's state, "
        "questions and answers.",
        HistoryOptions,
        returns={"stats": "object", "total": "integer", "calls": "object[]", "id": "string", "answers": "object|null"},
        reads_only=True,
        calls_out=False,
    ),
    _tool(
        "jev_usage",
        "Report spend",
        "Spend by day, project, model and job, the budget left, and what the cache saved. Its calls are API "
        "requests and cache hits.",
        UsageOptions,
        returns={
            "calls": "integer",
            "hit_rate": "number",
            "cost_usd": "number",
            "saved_usd": "number",
            "by_day": "object[]",
            "budget": "object",
        },
        always_returns=["calls", "cost_usd", "budget"],
        reads_only=True,
        calls_out=False,
    ),
    _tool(
        "jev_models",
        "List models",
        "List the provider's model aliases. Pinned versions such as jev-1.14.0 work too.",
        ModelsOptions,
        returns={"models": "object[]", "default": "string"},
        always_returns=["models"],
        reads_only=True,
        calls_out=True,
    ),
]
