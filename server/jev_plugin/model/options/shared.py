"""The options that several jobs take."""

from typing import Annotated, Any, Literal

from jev_plugin.model.declaration import CONTENT, About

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

QuestionsOption = Annotated[
    Any,
    About(
        "By id. Jev never sees the id: put the whole question in instructions.",
        manual="The questions, each under an id of your choice. Jev never sees the id.",
        schema={"type": "object", "additionalProperties": _QUESTION},
    ),
]
SetOption = Annotated[
    str | None,
    About(
        "Saved set .jev/questions/NAME.yaml, in place of questions",
        metavar="NAME|FILE",
        manual="The name of a saved set in `.jev/questions/`, or its path. Use it in place of `questions`.",
    ),
]
FieldsOption = Annotated[
    list[str] | None,
    About(
        "Columns to send; default all",
        metavar="A,B",
        manual="The columns to send to Jev. A dotted path such as `labels.name` sends a nested value.",
    ),
]
CacheOption = Annotated[bool, About("Reuse cached answers; default true")]
LayoutOption = Annotated[
    Literal["auto", "single", "packed"],
    About(
        "Whether a request holds one item or many; leave it at auto",
        manual="Whether a request holds one item (`single`) or many (`packed`). `auto` packs where that is "
        "cheaper, and checks that the answers stay the same.",
    ),
]
MaxCostOption = Annotated[float, About("Refuse or stop a job that would cost more than this", least=0, metavar="USD")]
WhereOption = Annotated[
    list[str] | None,
    About(
        "Conditions that all must hold, with = != < <= > >= or ~ (contains): status=open, created>=2026-12-01, "
        "jev_team=billing, jev_urgent_p>=0.7, item~refund. Several = on one name mean any.",
        manual="Conditions that an item must meet, such as `status=open`, `created>=2026-12-01` or `item~refund`.",
        metavar="CONDITION",
        has_commas=True,
    ),
]
DaysOption = Annotated[float, About("How far back to look", manual="How many days to look back.", least=0)]
LimitOption = Annotated[int, About("Rows to list", least=1, most_for_tools=200)]
OffsetOption = Annotated[int, About("Rows to pass over", least=0)]
ModelOption = Annotated[str | None, About("A version such as jev-1.14.0; default: the latest")]
