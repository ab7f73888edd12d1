"""The options of an ask and a map."""

from typing import Annotated, Any, Literal

from jev_plugin.jsontext import Json
from jev_plugin.model.declaration import About, Options
from jev_plugin.model.options.shared import (
    CacheOption,
    FieldsOption,
    LayoutOption,
    MaxCostOption,
    ModelOption,
    QuestionsOption,
    SetOption,
    WhereOption,
)


class AskOptions(Options, kw_only=True):
    state: Annotated[
        Any,
        About(
            "Raw evidence, not your conclusion. Name its fields and cite them in backticks.",
            manual="The text or data to judge. If it is an object, a question can name one of its fields in backticks.",
            schema={"type": ["string", "object", "array"]},
        ),
    ]
    questions: QuestionsOption = None
    set: SetOption = None
    model: ModelOption = None
    cache: CacheOption = True


class MapOptions(Options, kw_only=True):
    source: Annotated[
        str | list[str] | None,
        About(
            'A path, folder or glob, or a list ("!glob" leaves out); git:changes, git:staged, git:A...B; run:RUN_ID',
            manual="What to read: a path, a folder, a glob, a `git:` source or `run:RUN_ID`. It may be a list, in "
            "which `!glob` leaves paths out.",
        ),
    ] = None
    items: Annotated[
        Any,
        About(
            "In place of source: strings, or objects (id becomes the ref)",
            manual="The items themselves, as strings or objects. Use it in place of `source`.",
            schema={"type": "array"},
        ),
    ] = None
    questions: QuestionsOption = None
    set: SetOption = None
    unit: Annotated[
        Literal["auto", "row", "file", "function", "chunk", "line", "event", "hunk", "commit"],
        About(
            "auto: tables give rows, .log/.txt lines, git: and .diff hunks, a glob or folder files (pdf and docx too). "
            "function: for code. event: keeps a stack trace whole. chunk: about 50 lines.",
            manual="What counts as one item. `auto` takes the rows of a table, the lines of a log, the hunks of a "
            "diff, and otherwise whole files.",
        ),
    ] = "auto"
    split: Annotated[
        str | None,
        About(
            "Regex for the line that starts each event",
            manual="A regular expression for the line that starts each event of a log.",
            metavar="REGEX",
        ),
    ] = None
    group: Annotated[
        bool,
        About(
            "Judge once the items that differ only in times, ids and measurements; dry_run lists the commonest",
            manual="Judge only once the items that differ in nothing but times, ids and measurements.",
        ),
    ] = False
    fields: FieldsOption = None
    where: WhereOption = None
    against: Annotated[
        Any,
        About(
            "A second source, or the same for duplicates: judges likely pairs, as `item.left` and `item.right`",
            manual="A second source. Each item is judged in pairs with its likeliest partners there. Give the same "
            "source to find duplicates.",
            schema={"type": ["string", "array"], "items": {"type": "string"}},
            metavar="SOURCE",
            has_commas=True,
        ),
    ] = None
    candidates: Annotated[
        int,
        About(
            "With against: partners tried for each item",
            manual="With `against`, how many partners are tried for each item.",
            least=1,
            most=50,
        ),
    ] = 5
    header: Annotated[
        bool | int | list[int],
        About(
            "false if a table has none, or its line number(s); default: found",
            manual="The line number of a table's header, or a list of them. `false` says that it has none.",
            metavar="LINES",
        ),
    ] = True
    encoding: Annotated[
        str | None,
        About("The file's, such as cp1252; default: detected", manual="The file's encoding, such as `cp1252`."),
    ] = None
    context: Annotated[
        str | Json | list[Any] | None,
        About(
            "Shared by all items: a query, a policy",
            manual="Text that is sent with every item, such as a query or a policy. A question calls it `context`.",
        ),
    ] = None
    context_source: Annotated[
        str | list[str] | None,
        About(
            "In place of context: a source to read it from, such as RULES.md or git:changes",
            manual="A source to read the context from, such as `RULES.md` or `git:changes`.",
            metavar="SOURCE",
            has_commas=True,
        ),
    ] = None
    limit: Annotated[
        int | None,
        About(
            "Judge only a sample spread over the input",
            manual="Judge only this many items, spread over the input. The others count as skipped.",
            least=1,
        ),
    ] = None
    dry_run: Annotated[
        bool,
        About(
            "Free: count, columns, cost and one request. Needs no questions.",
            manual="Send nothing. Show the count, the columns, the estimated cost and one request. It needs no key "
            "and no questions.",
        ),
    ] = False
    max_cost_usd: MaxCostOption = 0.5
    out: Annotated[
        str | None,
        About(
            "New .csv, .xlsx or .jsonl: every item with its answers",
            manual="A `.csv`, `.tsv`, `.xlsx` or `.jsonl` file to write, with every item and its answers.",
            metavar="FILE",
        ),
    ] = None
    layout: LayoutOption = "auto"
    top: Annotated[
        int, About("Best items to list for each question, as far as one screen allows", least=0, most_for_tools=200)
    ] = 10
    model: ModelOption = None
    cache: CacheOption = True
