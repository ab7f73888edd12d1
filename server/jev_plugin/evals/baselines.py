"""The lines that an evaluation writes, and that a later one is compared with. They never hold a state or a question."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from jev_plugin.errors import invalid
from jev_plugin.evals.metrics import Scored
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers.json_rows import json_rows

_HOW_TO_MAKE_ONE = "Make a baseline with `jev eval run CASES > FILE`."


class CaseError(msgspec.Struct, frozen=True):
    kind: str


class CaseLine(msgspec.Struct, frozen=True, omit_defaults=True, tag="case", gc=False):
    """One question of one case. `measured` and `label` may name an option, so only a full history keeps them."""

    id: str
    status: Literal["pass", "fail", "error"]
    passed: bool | None = None
    measured: int | float | str | None = None
    resolved_model: str | None = None
    elapsed_ms: int | float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: CaseError | None = None

    # 0.1.0 and jev-mcp write none of these.
    question: str | None = None
    label: str | None = None  # the one right outcome, if there is only one
    label_position: int | None = None

    @classmethod
    def of_scored(
        cls, scored: Scored, question: str, model: str | None, *, elapsed_ms: int, input_tokens: int, output_tokens: int
    ) -> CaseLine:
        passed, truth = scored.passed, scored.truth
        return cls(
            scored.id,
            "pass" if passed else "fail",
            passed=passed,
            measured=scored.question.measured(scored.answer),
            resolved_model=model,
            elapsed_ms=elapsed_ms,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            question=question,
            label=None if truth is None else scored.question.name_of(truth),
            label_position=truth,
        )


class SummaryLine(msgspec.Struct, frozen=True, tag="summary"):
    total: int
    passed: int
    failed: int
    errors: int
    input_tokens: int
    output_tokens: int
    average_elapsed_ms: float

    @classmethod
    def of(cls, lines: Sequence[CaseLine], input_tokens: int, output_tokens: int) -> SummaryLine:
        statuses = [line.status for line in lines]
        return cls(
            total=len(lines),
            passed=statuses.count("pass"),
            failed=statuses.count("fail"),
            errors=statuses.count("error"),
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            average_elapsed_ms=round(sum(line.elapsed_ms or 0 for line in lines) / len(lines), 1),
        )


def is_eval_id(name: str) -> bool:
    """Whether a baseline's name is that of a stored evaluation, and not of a file."""
    return name.startswith("eval-") and "." not in name


def read_baseline(workspace: Workspace, name: str) -> list[CaseLine]:
    """From the JSONL that `jev eval run` or jev-mcp wrote."""
    document = Document.named(workspace, name)
    lines = []
    for row in json_rows(document):
        kind = row.value.get("type") if isinstance(row.value, dict) else None
        if kind == "summary":
            continue
        problem = f"{document.name}:{row.line} is not a line of a baseline"
        if kind != "case":
            raise invalid(f"{problem}. {_HOW_TO_MAKE_ONE}")
        try:
            lines.append(msgspec.convert(row.value, CaseLine))
        except msgspec.ValidationError as error:
            raise invalid(f"{problem} ({error}). {_HOW_TO_MAKE_ONE}") from None
    return _unless_empty(name, lines)


def stored_baseline(eval_id: str, stored_lines: Any) -> list[CaseLine]:
    """From the case lines that were stored with an evaluation."""
    return _unless_empty(eval_id, msgspec.convert(stored_lines, list[CaseLine]))


def _unless_empty(name: str, lines: list[CaseLine]) -> list[CaseLine]:
    if not lines:
        raise invalid(f"{name} holds no results. {_HOW_TO_MAKE_ONE}")
    return lines
