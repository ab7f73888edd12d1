"""What an evaluation returns."""

import json
from typing import Literal

import msgspec

from jev_plugin.cases.case import CaseFile
from jev_plugin.evals.baselines import CaseLine, SummaryLine
from jev_plugin.evals.comparison import Comparison
from jev_plugin.evals.metrics import QuestionMetrics, Scored
from jev_plugin.evals.ranking import Ranking
from jev_plugin.evals.tuning import Shortfall, Tuned
from jev_plugin.jsontext import Json
from jev_plugin.model.questions import Outcome
from jev_plugin.model.results import Layout, Result
from jev_plugin.results.excerpts import excerpt

_EXCERPT = 160


class Validation(Result, kw_only=True):
    status: Literal["valid", "invalid"]
    cases: int
    unlabelled: int
    label_columns: dict[str, str] = {}
    columns_sent: str | None = None
    notes: list[str] = []
    unmatched_labels: dict[str, dict[str, int]] = {}  # by question: the values that are no answer, with their counts
    warnings: list[str] = []
    faults: list[str]

    @classmethod
    def of(cls, file: CaseFile, warnings: list[str]) -> Validation:
        faults = file.fault_lines()
        return cls(
            status="invalid" if faults else "valid",
            cases=len(file.cases),
            unlabelled=file.unlabelled,
            label_columns=file.label_columns,
            columns_sent=file.columns_sent,
            notes=file.notes,
            unmatched_labels=file.unmatched_labels,
            warnings=warnings,
            faults=faults,
        )


class CaseCounts(Result):
    total: int
    passed: int
    failed: int
    errors: int


class Mistake(Result):
    id: str
    line: int
    ref: str
    expected: Outcome | list[Outcome]
    got: float | str
    p: float
    excerpt: str

    @classmethod
    def of(cls, scored: Scored, ref: str) -> Mistake:
        shown = excerpt(json.loads(scored.case.item.parts[0].text), _EXCERPT, ref, "row")
        got = scored.question.measured(scored.answer)
        return cls(scored.id, scored.case.line, ref, scored.expected, got, scored.sureness, shown)


class Evaluation(Result, kw_only=True):
    eval_id: str
    status: Literal["complete", "partial"]
    counts: CaseCounts
    cost_usd: float
    possibly_billed_usd: float = 0
    model: str | None
    layout: Layout
    label_columns: dict[str, str] = {}
    columns_sent: str | None = None
    notes: list[str] = []
    unlabelled: int = 0
    labels_by: dict[str, int] = {}
    metrics: list[QuestionMetrics]
    rankings: list[Ranking] = []  # of the wordings that share their labels
    worst: list[Mistake] = []
    error_messages: dict[str, str] = {}
    against_baseline: Comparison | None = None
    tuned: list[Tuned] = []
    shortfalls: list[Shortfall] = []
    out: str | None = None
    warnings: list[str] = []
    lines: list[CaseLine] = []  # one for each case and question; they are not part of the report's JSON
    summary_line: SummaryLine | None = None

    def to_json(self) -> Json:
        return Result.to_json(msgspec.structs.replace(self, lines=[], summary_line=None))

    def baseline(self) -> list[Json]:
        """The documented JSONL, which a later evaluation can be compared with."""
        return list(msgspec.to_builtins([*self.lines, self.summary_line]))

    def __repr__(self) -> str:
        return f"<Evaluation {self.eval_id}: {self.status}, {self.counts.passed:,} of {self.counts.total:,} passed>"
