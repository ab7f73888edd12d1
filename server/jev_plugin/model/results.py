"""What asks and maps return. `to_json` gives any result in the shape that the tools and `--json` document."""

from typing import Literal

import msgspec

from jev_plugin.jsontext import Json
from jev_plugin.model.decisions import Judgment
from jev_plugin.model.items import SourceDescription
from jev_plugin.model.questions import Outcome

RunStatus = Literal["running", "complete", "partial", "stopped", "killed", "pruned"]


class Result(msgspec.Struct, omit_defaults=True):
    """A field that has its default is left out of the JSON, where it would only cost an agent's context.

    A default of 0 does not match 0.0.
    """

    def to_json(self) -> Json:
        return dict(msgspec.to_builtins(self))


class AskResult(Result):
    model: str  # the version that answered
    answers: dict[str, Judgment]
    input_tokens: int  # for a cached call, those of the calls that bought its answers
    output_tokens: int
    cached: bool
    latency_ms: float
    cost_usd: float
    possibly_billed_usd: float = 0
    attempts: int = 0
    request_id: str | None = None
    cached_answers: int = 0  # of a call that was only partly cached
    refused: list[str] = []  # the questions that the model would not answer
    warnings: list[str] = []
    call_id: str | None = None
    masked: dict[str, int] = {}
    extras: Json = {}  # whatever else the API's reply held

    def to_json(self) -> Json:
        """The API's own reply, with jev's facts under `bridge`, where jev-bridge had them."""
        bridge: Json = {"cached": self.cached, "latency_ms": self.latency_ms, "cost_usd": self.cost_usd}
        for name in (
            "possibly_billed_usd",
            "attempts",
            "request_id",
            "cached_answers",
            "refused",
            "warnings",
            "call_id",
            "masked",
        ):
            if fact := getattr(self, name):
                bridge[name] = fact
        return {
            **self.extras,
            "model": self.model,
            "answers": {name: judgment.to_json() for name, judgment in self.answers.items()},
            "usage": {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens},
            "bridge": bridge,
        }


class Counts(Result):
    """Every item is judged, failed or skipped, once its run has finished. `cached` is part of `judged`."""

    total: int
    judged: int
    cached: int
    failed: int
    skipped: int
    to_judge: int | None = None  # in a dry run


class Problem(Result, kw_only=True):
    """The items that failed in one way, or were skipped for one reason."""

    kind: str | None = None
    message: str | None = None
    reason: str | None = None
    count: int
    refs: list[str] = []  # the first few


class QuestionTally(Result):
    decisions: list[int]  # how many items got each outcome, before any label
    uncertain: int
    gates: dict[str, int]


class Tally(Result):
    counts: Counts
    by_question: list[QuestionTally]
    failed: list[Problem] = []
    skipped: list[Problem] = []


class LayoutCheck(Result):
    verdict: Literal["agrees", "differs", "incomplete"]
    items: int
    worst_mean_difference: float
    confident_flips: int = 0
    remembered: bool = False


class Layout(Result):
    used: Literal["single", "packed"]
    why: str
    check: LayoutCheck | None = None


class CostEstimate(Result):
    requests: int
    tokens: int
    cost_usd: float
    seconds: float


class ListedItem(Result):
    """One item's answer to one question. An item that was not judged has only its `error`."""

    ref: str
    id: str | None = None  # the row's own
    name: str | None = None  # of a function
    commit: str | None = None
    count: int = 1  # the identical or grouped items that it stands for
    question: str | None = None  # of an evaluation's case, where a page mixes several
    answer: Outcome | None = None
    expected: Outcome | list[Outcome] | None = None  # in an evaluation
    wrong: bool = False
    was: Outcome | None = None  # in the run that `changed_from` names
    p: float | None = None
    score: float | None = None
    best_chunk: str | None = None
    gate: str | None = None
    corrected_from: Outcome | None = None
    marked_wrong: bool = False
    reviewed: bool = False
    others: dict[str, Outcome] = {}  # its decisions for the run's other questions
    also_yes: dict[str, float] = {}  # in a summary: the other nouls that say yes, with their probabilities
    note: str | None = None
    columns: Json = {}
    excerpt: str | None = None
    error: Json | None = None


class DryRun(Result):
    status: Literal["dry_run"]
    counts: Counts
    cost_usd: float
    estimate: CostEstimate
    source: SourceDescription
    layout: Layout
    masked: dict[str, int] = {}
    failed: list[Problem] = []
    skipped: list[Problem] = []
    warnings: list[str] = []
    group_count: int | None = None
    groups: list[ListedItem] = []  # the commonest
    request: Json | None = None  # one of those that the run would send


class Group(Result):
    key: dict[str, str | None]
    total: int
    counts: dict[str, int]


class EstimatedShare(Result):
    value: float
    interval: list[float]  # 95%
    uncorrected: float  # the share by Jev's own decisions


class ShareEstimate(Result):
    n: int  # the audit labels that it rests on
    shares: dict[str, EstimatedShare]  # empty while there are too few
    items: int | None = None  # what the shares are of
    by_person: int | None = None
    missing_labels: int = 0  # each widens the intervals
    labels_to_halve: int | None = None  # the widest interval
    advice: str | None = None


class Move(Result):
    was: str
    now: str
    count: int


class Changes(Result):
    compared: int
    moves: list[Move]  # commonest first
    not_in_that_run: int = 0


class Page(Result, kw_only=True):
    run_id: str
    status: RunStatus | None = None  # only if the run has not finished
    question: str | None = None
    counts: dict[str, int] | None = None  # of yes and no, at another threshold
    total: int
    changes: Changes | None = None
    estimate: ShareEstimate | None = None
    items: list[ListedItem] | None = None
    groups: list[Group] | None = None
    group_count: int | None = None
    corrected: int = 0  # of the groups' items, those that count under a label and not under Jev's answer
    next_offset: int | None = None
    out: str | None = None
    next: str | None = None  # what to do with the file
    warnings: list[str] = []


class QuestionSummary(Result):
    is_choice: bool
    counts: dict[str, int]
    uncertain: int
    gates: dict[str, int] = {}
    from_labels: int = 0  # how many of the counted answers are a reviewer's, and not Jev's
    matched: int | None = None  # how many answers of a noul are at or above `match_from`
    match_from: float | None = None
    shown_elsewhere: int = 0  # of those, how many a trimmed summary lists under another question
    top: list[ListedItem] = []
    examples: list[ListedItem] = []
    least_certain: list[ListedItem] = []

    def to_json(self) -> Json:
        summary: Json = {"counts": self.counts, "uncertain": self.uncertain}
        if self.from_labels:
            summary["from_labels"] = self.from_labels
        if self.gates:
            summary["gates"] = self.gates
        if self.matched is not None:
            summary["matched"] = self._what_is_shown(self.matched, self.match_from or 0)
        ranked = {item.ref for item in self.top}
        doubtful = [item for item in self.least_certain if item.ref not in ranked]
        for name, items in (("top", self.top), ("examples", self.examples), ("least_certain", doubtful)):
            if items:
                summary[name] = [self._item_json(item) for item in items]
        return summary

    def _what_is_shown(self, matched: int, least: float) -> str:
        def is_match(item: ListedItem) -> bool:
            """A label counts in place of the probability."""
            is_labelled = item.reviewed or item.corrected_from is not None
            return item.answer is True if is_labelled else (item.p or 0) >= least

        here = list(filter(is_match, self.top))
        shown = sum(item.count for item in here)
        text = f"showing {min(matched, shown + self.shown_elsewhere)} of {matched} at or above {least:g}"
        if shown > len(here):
            text += f", as {len(here)} entries"
        return f"{text}, {self.shown_elsewhere} of them as also_yes above" if self.shown_elsewhere else text

    def _item_json(self, item: ListedItem) -> Json:
        fields = item.to_json()
        if not self.is_choice:
            del fields["answer"]  # except for a choice, the number says it all
        return fields


class Hit(Result):
    """A yes, in a check."""

    place: str  # `path:line`
    question: str
    p: float
    ref: str


class BestPartner(Result):
    ref: str
    partner: str
    p: float


class Cluster(Result):
    cluster: int
    size: int
    refs: list[str]


class MatchSummary(Result, kw_only=True):
    """It counts the items of the first source, where the rest of a run's summary counts pairs."""

    question: str
    matched: int
    unmatched: int
    without_candidates: int = 0  # part of `unmatched`
    undecided: int = 0  # no match so far, but some of their pairs have no answer
    best: list[BestPartner] = []
    cluster_count: int | None = None
    clusters: list[Cluster] = []
    note: str


class RunSummary(Result, kw_only=True):
    run_id: str
    status: RunStatus
    counts: Counts
    group_count: int | None = None
    cost_usd: float
    possibly_billed_usd: float = 0
    model: str | None
    requests: int
    source: SourceDescription
    layout: Layout
    masked: dict[str, int] = {}
    failed: list[Problem] = []
    skipped: list[Problem] = []
    stopped_by: Json | None = None
    out: str | None = None
    warnings: list[str] = []
    hints: list[str] = []  # on rewording
    matches: MatchSummary | None = None
    summary: dict[str, QuestionSummary]
    questions_not_shown: int = 0

    def to_json(self) -> Json:
        by_question = {name: summary.to_json() for name, summary in self.summary.items()}
        return super().to_json() | {"summary": by_question}


class Model(Result):
    name: str
    description: str
    release_date: str


class Models(Result):
    models: list[Model]
    default: str


def dollars(amount: float) -> float:
    """Without the noise of floating point. One token costs about 4e-8."""
    return round(amount, 10)
