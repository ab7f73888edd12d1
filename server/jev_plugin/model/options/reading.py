"""The options of the jobs that read what is stored."""

from typing import Annotated, Literal

from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.declaration import About, Options
from jev_plugin.model.options.shared import (
    DaysOption,
    LimitOption,
    OffsetOption,
    WhereOption,
)


class ResultsOptions(Options, kw_only=True):
    run_id: Annotated[
        str,
        About(
            "Of a map, or an eval_id to list its cases",
            manual="The id that a map returned. With an `eval_id`, it lists that evaluation's cases.",
        ),
    ]
    question: Annotated[
        str | None, About("Its id; default: the first", manual="The id of the question to list, filter and sort by.")
    ] = None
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
        About(
            "accepted, rejected, review: a tuned gate. distinct: repeats once. wrong: an evaluation's mistakes",
            manual="Keep only these items. `accepted`, `rejected` and `review` are the gates of a tuned set. "
            "`distinct` lists repeated items once. `wrong` lists an evaluation's mistakes.",
        ),
    ] = None
    where: WhereOption = None
    answer: Annotated[str | bool | int | None, About("Only this decision: an option, true/false or a level")] = None
    min: Annotated[
        float | None,
        About(
            "Least probability or score; a label overrides it",
            manual="The lowest probability or score to list. A label counts as certain: 1 for yes, 0 for no, or its "
            "level.",
        ),
    ] = None
    max: Annotated[
        float | None, About("Greatest probability or score", manual="The highest probability or score to list.")
    ] = None
    threshold: Annotated[
        float | None,
        About(
            "Decide a noul as yes from here up",
            least=0,
            most=1,
            manual="Decide a noul as yes from this probability up.",
        ),
    ] = None
    order: Annotated[
        Literal["top", "bottom", "uncertain", "input", "audit"] | None,
        About(
            "top: highest first. audit: draws a random sample to label",
            manual="`top` lists the highest probability or score first, and `uncertain` the least certain. `audit` "
            "draws a random sample to label. Without it, a choice and a whole export keep the input's order, "
            "and the others use `top`.",
        ),
    ] = None
    limit: Annotated[int | None, About("Rows to list; default: 20, or all with out", least=1)] = None
    offset: OffsetOption = 0
    columns: Annotated[list[str] | None, About("Source columns to show with each item", metavar="A,B")] = None
    excerpt: Annotated[int, About("Characters shown of each item", least=0, most_for_tools=4000)] = 120
    by: Annotated[
        list[str] | None,
        About(
            "Count answers by these columns or jev_ answers; created:month buckets a date",
            manual="Count the answers for each value of these columns, in place of listing items. `created:month` "
            "groups a date by month.",
            metavar="A,B",
        ),
    ] = None
    estimate: Annotated[
        bool,
        About(
            "Each answer's true share with a 95% interval, corrected by audit labels",
            manual="Give each answer's true share with a 95% interval, in place of listing items. It needs an audit.",
        ),
    ] = False
    changed_from: Annotated[
        str | None, About("Only items that this earlier run decided otherwise", metavar="RUN_ID")
    ] = None
    out: Annotated[
        str | None,
        About(
            "Write the matches to a .csv, .xlsx or .jsonl",
            manual="A `.csv`, `.tsv`, `.xlsx` or `.jsonl` file to write the matching items to. An `order` or a "
            "`limit` that you give applies to it.",
            metavar="FILE",
        ),
    ] = None
    for_review: Annotated[
        bool,
        About(
            "With out: a sheet for a person to label, of 100 random items",
            manual="With `out`, write a sheet for a person to label. Without a `limit`, it has 100 items drawn at "
            "random.",
        ),
    ] = False


class HistoryOptions(Options, kw_only=True):
    id: Annotated[str | None, About("Show this one call in full", manual="The id of one call, to show it in full.")] = (
        None
    )
    days: DaysOption = 7
    filter: Annotated[
        Literal[
            "all", "live", "cached", "errors", "uncertain", "slow", "unreviewed", "reviewed",
            "correct", "partial", "incorrect", "runs", "evals",
        ],
        About("Which calls to list"),
    ] = "all"  # fmt: skip
    below: Annotated[
        float,
        About(
            "Certainty that counts as uncertain",
            manual="With the filter `uncertain`, the certainty below which a call is listed.",
            least=0,
            most=1,
        ),
    ] = UNCERTAIN_BELOW
    q: Annotated[
        str | None,
        About("Search stored text", manual="Words to find in the stored states, items, questions and notes."),
    ] = None
    limit: LimitOption = 20
    offset: OffsetOption = 0


class UsageOptions(Options, kw_only=True):
    days: DaysOption = 7


class ModelsOptions(Options):
    pass
