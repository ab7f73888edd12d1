"""The options of a review and an evaluation."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, UnsetType

from jev_plugin.jsontext import Json
from jev_plugin.model.declaration import About, Options
from jev_plugin.model.options.shared import (
    FieldsOption,
    LayoutOption,
    MaxCostOption,
    ModelOption,
)


class ReviewOptions(Options, kw_only=True):
    id: Annotated[str | None, About("The call_id of an ask", manual="The `call_id` of the ask to review.")] = None
    verdict: Annotated[
        Literal["correct", "partial", "incorrect", None] | UnsetType,
        About(
            "null alone withdraws the review",
            manual="Whether Jev was right. `null`, with nothing else, withdraws the review.",
        ),
    ] = UNSET
    expected: Annotated[
        Json | None,
        About(
            "{question id: the right answer}",
            manual="The right answers, by question id. Each is true or false, an option, or a level from 0.",
        ),
    ] = None
    note: Annotated[str | None, About("Why", manual="A note that is kept with the review.")] = None
    run_id: Annotated[str | None, About("The map whose items are reviewed")] = None
    items: Annotated[
        list[Json] | None,
        About(
            "[{ref, expected or verdict, note?}]",
            manual="Up to 1,000 items of the run. Each has its `ref`, with `expected` or `verdict`, and may have a "
            "`note`.",
        ),
    ] = None
    source: Annotated[
        str | None,
        About(
            "A filled for_review sheet or an eval export; or run:OLD_ID, for its labels",
            manual="In place of `items`: a filled review sheet, a file from `jev eval export`, or `run:OLD_ID` to "
            "carry that run's labels over.",
            metavar="FILE|run:OLD_ID",
        ),
    ] = None
    by: Annotated[
        Literal["agent", "person"],
        About(
            "person only if the user gave these labels",
            manual="Who gave the labels. In a tool call the default is `agent`.",
        ),
    ] = "person"
    audit: Annotated[
        bool,
        About(
            "You drew these items at random yourself. Not needed after order audit.",
            manual="Says that you drew these items at random yourself. It is not needed for items that jev drew.",
        ),
    ] = False


class EvalOptions(Options, kw_only=True):
    cases: Annotated[
        str,
        About(
            'A JSONL case file, a table with label columns, "reviews" or "reviews:RUN_ID"',
            manual="The labelled cases: a table with label columns, a JSONL case file, `reviews` for this project's "
            "labels, or `reviews:RUN_ID`.",
        ),
    ]
    questions: Annotated[
        Any,
        About(
            "As in jev_map, in place of set",
            manual="The questions to measure, as in `jev_map`.",
            schema={"type": "object"},
        ),
    ] = None
    set: Annotated[
        str | None,
        About(
            "Saved question set",
            manual="The name of a saved set, or its path. Use it in place of `questions`.",
            metavar="NAME|FILE",
        ),
    ] = None
    context: Annotated[
        str | Json | list[Any] | None,
        About("With questions: as in jev_map", manual="With `questions`, the shared context, as in `jev_map`."),
    ] = None
    labels: Annotated[
        Json | None,
        About(
            "{question id: label column}; default: the column of that name. Wordings that share one are ranked.",
            manual="The label column of each question, by its id. Without it, each uses the column of its own name. "
            "Questions that share a column are ranked as wordings.",
        ),
    ] = None
    label_map: Annotated[
        Json | None,
        About(
            '{label value: answer, or null to leave its rows out}; "*" stands for all other values',
            manual="The answer that each label value stands for. `null` leaves its rows out, and `*` means all other "
            "values.",
        ),
    ] = None
    fields: FieldsOption = None
    model: ModelOption = None
    layout: LayoutOption = "auto"
    baseline: Annotated[
        str | None,
        About(
            "An earlier eval_id or out file",
            manual="An earlier `eval_id` or `out` file to compare with.",
            metavar="FILE|EVAL_ID",
        ),
    ] = None
    tune: Annotated[bool, About("Save in the set the thresholds that the labels can guarantee")] = False
    precision: Annotated[
        float,
        About(
            "Share of accepted answers that must be right",
            manual="For tuning: the share of accepted answers that must be right.",
            least=0.5,
            most=1,
        ),
    ] = 0.95
    recall: Annotated[
        float | None,
        About(
            "Share of true yeses that reject must keep; default: precision",
            manual="For tuning a noul: the share of true yeses that must not be rejected.",
            least=0.5,
            most=1,
        ),
    ] = None
    cache: Annotated[bool, About("Rescore cached answers for free; default false")] = False
    dry_run: Annotated[bool, About("Only validate the cases")] = False
    max_cost_usd: MaxCostOption = 0.5
    out: Annotated[str | None, About("Save a .jsonl baseline", metavar="FILE")] = None
