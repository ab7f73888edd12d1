"""Checks against the configured API, for anyone who has a key. Nothing runs them unasked."""

import json
import re
import shutil
import tempfile
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from pathlib import Path

from jev_plugin.config.shipped_files import shipped
from jev_plugin.doctor import Check, Checkup
from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.decisions import Judgment
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.outputs import Output
from jev_plugin.results.run import Run
from jev_plugin.runs.layout_check import compare_layouts
from jev_plugin.session import AsyncJev
from jev_plugin.store.outputs import Contents

_EXAMPLE = re.compile(r"^```json (jev_\w+)\n(.*?)^```\n(?:\nShould decide `(.*?)`)?", re.DOTALL | re.MULTILINE)
_STATE = "I was charged twice for my subscription. Please refund the second payment."
_QUESTIONS = {
    "refund": {"type": "noul", "instructions": "Does the writer ask for a refund of a payment?"},
    "team": {
        "type": "choice",
        "instructions": "Which team handles this?",
        "criteria": {"billing": "Payments and refunds", "shipping": "Parcels"},
    },
    "tone": {
        "type": "score",
        "instructions": "How rude is the writer?",
        "criteria": ["Polite, says please", "Insulting"],
    },
}


@dataclass(frozen=True)
class Example:
    where: str
    tool: str
    arguments: Json
    decisions: Json  # what the text says should be decided, by question or, for a map, by `ref question`


def documented_examples() -> Iterator[Example]:
    """The README and the docs are there only in a checkout."""
    top = shipped("skills").parent
    for pattern in ("skills/**/*.md", "commands/*.md", "docs/*.md", "README.md"):
        for path in sorted(top.glob(pattern)):
            text = path.read_text(encoding="utf-8")
            for found in _EXAMPLE.finditer(text):
                line = text.count("\n", 0, found.start()) + 1
                yield Example(
                    f"{path.relative_to(top).as_posix()}:{line}",
                    found[1],
                    json.loads(found[2]),
                    json.loads(found[3] or "{}"),
                )


async def one_question(jev: AsyncJev) -> Check:
    request = {"state": _STATE, "questions": {"refund": _QUESTIONS["refund"]}}
    return await _checked("live question", _try(jev, Example("", "jev_ask", request, {"refund": True})))


async def quick_check(jev: AsyncJev) -> Checkup:
    decisions = {"refund": True, "team": "billing", "tone": 0}
    example = Example("", "jev_ask", {"state": _STATE, "questions": _QUESTIONS}, decisions)
    return Checkup.of([await _checked("one question of each type", _try(jev, example))])


async def full_check(users_session: AsyncJev, report_name: str) -> Checkup:
    """Runs in a copy of the shipped examples, because the documented requests name those files."""
    output = Output(users_session.store, users_session.scope.workspace, report_name, (".md",))
    output.check_is_ours()
    users_session.answerer.client.require_key()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(shutil.copytree(shipped("examples"), Path(scratch, "jev-selftest"))).resolve()
        jev = users_session.within(workspace=Workspace(root, users_session.settings, confined=True))
        examples = [example for example in documented_examples() if example.tool in ("jev_ask", "jev_map")]
        checks = [await _checked(example.where, _try(jev, example)) for example in examples]
        checks.append(await _checked("packed against single", _compare_layouts(jev)))
    with output.writing(Contents(complete=True)) as file:
        file.write(f"# jev live check\n\nEndpoint: {jev.answerer.endpoint.url}\n\n")
        file.write("| Check | Result | Detail |\n| --- | --- | --- |\n")
        for check in checks:
            file.write(f"| {check.check} | {'ok' if check.ok else 'problem'} | {check.detail.replace('|', '/')} |\n")
    return Checkup.of(checks, report=output.name)


async def _checked(name: str, attempt: Awaitable[str]) -> Check:
    try:
        return Check(name, True, await attempt)
    except JevError as error:
        return Check(name, False, error.message)


async def _try(jev: AsyncJev, example: Example) -> str:
    model: str | None
    if example.tool == "jev_ask":
        result = await jev.ask(**example.arguments | {"cache": False})
        model, judgments = result.model, result.answers
    else:
        options = {name: value for name, value in example.arguments.items() if name not in ("cache", "out", "dry_run")}
        run = await jev.map(dry_run=False, cache=False, **options)
        model, judgments = run.model, _judgments_of(run)
    for key, expected in example.decisions.items():
        judgment = judgments[key]
        if judgment.outcome != judgment.question.read_label(expected, key):
            raise invalid(
                f"{model} decided {encode(judgment.decision)} for {key} ({judgment.value}), not {encode(expected)}."
            )
    return f"{model} answered, and made the {len(example.decisions)} decision(s) described"


async def _compare_layouts(jev: AsyncJev) -> str:
    packed, single = [
        await jev.map("tickets.csv", set="triage", layout=layout, cache=False) for layout in ("packed", "single")
    ]
    pairs = [
        [(a.answer, b.answer) for a, b in zip(one.answers.values(), other.answers.values(), strict=True)]
        for one, other in zip(_complete(packed), _complete(single), strict=True)
    ]
    check = compare_layouts(pairs)
    detail = (
        f"over {check.items} tickets, {check.confident_flips} confident answer(s) flipped, and the largest shift "
        f"was {check.worst_mean_difference:.3f}"
    )
    if check.verdict == "differs":
        raise invalid(f"They differ: {detail}.")
    return detail


def _judgments_of(run: Run) -> dict[str, Judgment]:
    return {f"{item.ref} {name}": judgment for item in _complete(run) for name, judgment in item.answers.items()}


def _complete(run: Run) -> Run:
    if run.status != "complete":
        raise invalid(f"The run was partial: {run.summary().failed[0].message}")
    return run
