"""The options of each job. Each has one name and one meaning in the tools, the command line and Python.

A description is read by the model each time it loads a tool, so it is short, and a test holds the total.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, UnsetType

from jev_plugin.jsontext import Json
from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.declaration import CONTENT, About, Options

_QUESTION = {
    "type": "object",
    "properties": {
        "type": {"type": "string", "enum": ["noul", "choice", "score"]},
        "instructions": CONTENT,
        "criteria": {
            "type": ["object", "array"],
            "items": CONTENT,
            "description": 'noul (yes or no): optional {"true": meaning, "false": meaning}. '
            "choice: 2-255 options as {name: description}. score: a list of 2-10 described levels, lowest first.",
        },
    },
    "required": ["type", "instructions"],
}

_Questions = Annotated[
    Any,
    About(
        "By id. Jev never sees the id: put the whole question in instructions.",
        schema={"type": "object", "additionalProperties": _QUESTION},
    ),
]
_Set = Annotated[str | None, About("Saved set .jev/questions/NAME.yaml, in place of questions", metavar="NAME|FILE")]
_Fields = Annotated[list[str] | None, About("Columns to send; default all", metavar="A,B")]
_Cache = Annotated[bool, About("Reuse cached answers; default true")]
_Layout = Annotated[
    Literal["auto", "single", "packed"], About("Whether a request holds one item or many; leave it at auto")
]
_MaxCost = Annotated[float, About("Refuse or stop a job that would cost more than this", least=0, metavar="USD")]
_Where = Annotated[
    list[str] | None,
    About(
        "Conditions that all must hold, with = != < <= > >= or ~ (contains): status=open, created>=2026-12-01, "
        "jev_team=billing, jev_urgent_p>=0.7, item~refund. Several = on one name mean any.",
        metavar="CONDITION",
        has_commas=True,
    ),
]
_Days = Annotated[float, About("How far back to look", least=0)]
_Limit = Annotated[int, About("Rows to list", least=1, most_for_tools=200)]
_Offset = Annotated[int, About("Rows to pass over", least=0)]
_Model = Annotated[str | None, About("A version such as jev-1.14.0; default: the latest")]


class AskOptions(Options, kw_only=True):
    state: Annotated[
        Any,
        About(
            "Raw evidence, not your conclusion. Name its fields and cite them in backticks.",
            schema={"type": ["string", "object", "array"]},
        ),
    ]
    questions: _Questions = None
    set: _Set = None
    model: _Model = None
    cache: _Cache = True


class MapOptions(Options, kw_only=True):
    source: Annotated[
        str | list[str] | None,
        About('A path, folder or glob, or a list ("!glob" leaves out); git:changes, git:staged, git:A...B; run:RUN_ID'),
    ] = None
    items: Annotated[
        Any, About("In place of source: strings, or objects (id becomes the ref)", schema={"type": "array"})
    ] = None
    questions: _Questions = None
    set: _Set = None
    unit: Annotated[
        Literal["auto", "row", "file", "function", "chunk", "line", "event", "hunk", "commit"],
        About(
            "auto: tables give rows, .log/.txt lines, git: and .diff hunks, a glob or folder files (pdf and docx too). "
            "function: for code. event: keeps a stack trace whole. chunk: about 50 lines."
        ),
    ] = "auto"
    split: Annotated[str | None, About("Regex for the line that starts each event", metavar="REGEX")] = None
    group: Annotated[
        bool, About("Judge once the items that differ only in times, ids and measurements; dry_run lists the commonest")
    ] = False
    fields: _Fields = None
    where: _Where = None
    against: Annotated[
        Any,
        About(
            "A second source, or the same for duplicates: judges likely pairs, as `item.left` and `item.right`",
            schema={"type": ["string", "array"], "items": {"type": "string"}},
            metavar="SOURCE",
            has_commas=True,
        ),
    ] = None
    candidates: Annotated[int, About("With against: partners tried for each item", least=1, most=50)] = 5
    header: Annotated[
        bool | int | list[int],
        About("false if a table has none, or its line number(s); default: found", metavar="LINES"),
    ] = True
    encoding: Annotated[str | None, About("The file's, such as cp1252; default: detected")] = None
    context: Annotated[str | Json | list[Any] | None, About("Shared by all items: a query, a policy")] = None
    context_source: Annotated[
        str | list[str] | None,
        About(
            "In place of context: a source to read it from, such as RULES.md or git:changes",
            metavar="SOURCE",
            has_commas=True,
        ),
    ] = None
    limit: Annotated[int | None, About("Judge only a sample spread over the input", least=1)] = None
    dry_run: Annotated[bool, About("Free: count, columns, cost and one request. Needs no questions.")] = False
    max_cost_usd: _MaxCost = 0.5
    out: Annotated[str | None, About("New .csv, .xlsx or .jsonl: every item with its answers", metavar="FILE")] = None
    layout: _Layout = "auto"
    top: Annotated[
        int, About("Best items to list for each question, as far as one screen allows", least=0, most_for_tools=200)
    ] = 10
    model: _Model = None
    cache: _Cache = True


class ResultsOptions(Options, kw_only=True):
    run_id: Annotated[str, About("Of a map, or an eval_id to list its cases")]
    question: Annotated[str | None, About("Its id; default: the first")] = None
    filter: Annotated[
        Literal[
            "uncertain",
            "accepted",
            "rejected",
            "review",
            "reviewed",
            "unreviewed",
            "corrected",
            "distinct",
            "wrong",
            "failed",
            "skipped",
        ]
        | None,
        About("accepted, rejected, review: a tuned gate. distinct: repeats once. wrong: an evaluation's mistakes"),
    ] = None
    where: _Where = None
    answer: Annotated[str | bool | int | None, About("Only this decision: an option, true/false or a level")] = None
    min: Annotated[float | None, About("Least probability or score; a label overrides it")] = None
    max: Annotated[float | None, About("Greatest probability or score")] = None
    threshold: Annotated[float | None, About("Decide a noul as yes from here up", least=0, most=1)] = None
    order: Annotated[
        Literal["top", "bottom", "uncertain", "input", "audit"] | None,
        About("top: highest first. audit: draws a random sample to label"),
    ] = None
    limit: Annotated[int | None, About("Rows to list; default: 20, or all with out", least=1)] = None
    offset: _Offset = 0
    columns: Annotated[list[str] | None, About("Source columns to show with each item", metavar="A,B")] = None
    excerpt: Annotated[int, About("Characters shown of each item", least=0, most_for_tools=4000)] = 120
    by: Annotated[
        list[str] | None,
        About("Count answers by these columns or jev_ answers; created:month buckets a date", metavar="A,B"),
    ] = None
    estimate: Annotated[bool, About("Each answer's true share with a 95% interval, corrected by audit labels")] = False
    changed_from: Annotated[
        str | None, About("Only items that this earlier run decided otherwise", metavar="RUN_ID")
    ] = None
    out: Annotated[str | None, About("Write the matches to a .csv, .xlsx or .jsonl", metavar="FILE")] = None
    for_review: Annotated[bool, About("With out: a sheet for a person to label; default: 100 random items")] = False


class ReviewOptions(Options, kw_only=True):
    id: Annotated[str | None, About("The call_id of an ask")] = None
    verdict: Annotated[
        Literal["correct", "partial", "incorrect", None] | UnsetType,
        About("null alone withdraws the review"),
    ] = UNSET
    expected: Annotated[Json | None, About("{question id: the right answer}")] = None
    note: Annotated[str | None, About("Why")] = None
    run_id: Annotated[str | None, About("The map whose items are reviewed")] = None
    items: Annotated[list[Json] | None, About("[{ref, expected or verdict, note?}]")] = None
    source: Annotated[
        str | None,
        About("A filled for_review sheet or an eval export; or run:OLD_ID, for its labels", metavar="FILE|run:OLD_ID"),
    ] = None
    by: Annotated[Literal["agent", "person"], About("person only if the user gave these labels")] = "person"
    audit: Annotated[bool, About("You drew these items at random yourself. Not needed after order audit.")] = False


class EvalOptions(Options, kw_only=True):
    cases: Annotated[str, About('A JSONL case file, a table with label columns, "reviews" or "reviews:RUN_ID"')]
    questions: Annotated[Any, About("As in jev_map, in place of set", schema={"type": "object"})] = None
    set: Annotated[str | None, About("Saved question set", metavar="NAME|FILE")] = None
    context: Annotated[str | Json | list[Any] | None, About("With questions: as in jev_map")] = None
    labels: Annotated[
        Json | None,
        About("{question id: label column}; default: the column of that name. Wordings that share one are ranked."),
    ] = None
    label_map: Annotated[
        Json | None, About('{label value: answer, or null to leave its rows out}; "*" stands for all other values')
    ] = None
    fields: _Fields = None
    model: _Model = None
    layout: _Layout = "auto"
    baseline: Annotated[str | None, About("An earlier eval_id or out file", metavar="FILE|EVAL_ID")] = None
    tune: Annotated[bool, About("Save in the set the thresholds that the labels can guarantee")] = False
    precision: Annotated[float, About("Share of accepted answers that must be right", least=0.5, most=1)] = 0.95
    recall: Annotated[
        float | None, About("Share of true yeses that reject must keep; default: precision", least=0.5, most=1)
    ] = None
    cache: Annotated[bool, About("Rescore cached answers for free; default false")] = False
    dry_run: Annotated[bool, About("Only validate the cases")] = False
    max_cost_usd: _MaxCost = 0.5
    out: Annotated[str | None, About("Save a .jsonl baseline", metavar="FILE")] = None


class HistoryOptions(Options, kw_only=True):
    id: Annotated[str | None, About("Show this one call in full")] = None
    days: _Days = 7
    filter: Annotated[
        Literal[
            "all", "live", "cached", "errors", "uncertain", "slow", "unreviewed", "reviewed",
            "correct", "partial", "incorrect", "runs", "evals",
        ],
        About("Which calls to list"),
    ] = "all"  # fmt: skip
    below: Annotated[float, About("Certainty that counts as uncertain", least=0, most=1)] = UNCERTAIN_BELOW
    q: Annotated[str | None, About("Search stored text")] = None
    limit: _Limit = 20
    offset: _Offset = 0


class UsageOptions(Options, kw_only=True):
    days: _Days = 7


class ModelsOptions(Options):
    pass
