"""Checks against the configured API, for anyone who has a key. Nothing runs them unasked."""

import json
import re
import shutil
import tempfile
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from jev_plugin.api.replies import Reply
from jev_plugin.asking import ask
from jev_plugin.bulk.layout import TOLERANCE, worst_difference
from jev_plugin.bulk.mapping import MapOptions, map_items
from jev_plugin.bulk.outputs import Output
from jev_plugin.bulk.stored_run import StoredRun
from jev_plugin.config.shipped_files import shipped
from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Judge
from jev_plugin.model.checks import check_questions
from jev_plugin.privacy.workspace import Workspace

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


async def one_question(judge: Judge) -> Json:
    example = Example(
        "live question",
        "jev_ask",
        {"state": _STATE, "questions": {"refund": _QUESTIONS["refund"]}},
        {"refund": True},
    )
    return await _checked(example.where, _try(judge, example))


async def quick_check(judge: Judge) -> Json:
    example = Example(
        "one question of each type",
        "jev_ask",
        {"state": _STATE, "questions": _QUESTIONS},
        {"refund": True, "team": "billing", "tone": 0},
    )
    check = await _checked(example.where, _try(judge, example))
    return {"ok": check["ok"], "checks": [check]}


async def full_check(users_judge: Judge, report_name: str) -> Json:
    """Runs in a copy of the shipped examples, because the documented requests name those files."""
    output = Output(users_judge, report_name, (".md",))
    output.check(complete=True)
    users_judge.client.require_key()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(shutil.copytree(shipped("examples"), Path(scratch, "jev-selftest"))).resolve()
        judge = Judge(Workspace(root, users_judge.settings, confined=True))
        try:
            examples = [example for example in documented_examples() if example.tool in ("jev_ask", "jev_map")]
            checks = [await _checked(example.where, _try(judge, example)) for example in examples]
            checks.append(await _checked("packed against single", _compare_layouts(judge)))
        finally:
            await judge.close()
    with output.writing(complete=True) as file:
        file.write(
            f"# jev live check\n\nEndpoint: {judge.client.endpoint.url}\n\n| Check | Result | Detail |\n| --- | "
            "--- | --- |\n"
        )
        for check in checks:
            file.write(
                f"| {check['check']} | {'ok' if check['ok'] else 'problem'} | {check['detail'].replace('|', '/')} |\n"
            )
    return {"ok": all(check["ok"] for check in checks), "checks": checks, "report": output.name}


async def _checked(name: str, attempt: Awaitable[str]) -> Json:
    try:
        return {"check": name, "ok": True, "detail": await attempt}
    except JevError as error:
        return {"check": name, "ok": False, "detail": error.message}


async def _try(judge: Judge, example: Example) -> str:
    given = example.arguments
    if example.tool == "jev_ask":
        result = await ask(judge, given["state"], given.get("questions"), given.get("set"), cache=False)
        questions = check_questions(given["questions"]) if example.decisions else {}
        answers = Reply.parse(encode(result).encode(), None).answers(list(questions), list(questions.values()))
        decided = {
            name: (question, answer) for (name, question), answer in zip(questions.items(), answers, strict=True)
        }
    else:
        result = await map_items(judge, replace(MapOptions(**given), cache=False, out=None, dry_run=False))
        run = _complete_run(judge, result)
        refs = run.runs.positions_of_refs(run.seq, [key.rsplit(" ", 1)[0] for key in example.decisions])
        decided = {
            f"{ref} {name}": (question, answer)
            for ref, position in refs.items()
            for (name, question), answer in zip(run.questions.items(), run.answers_at(position)[1], strict=True)
        }
    for key, expected in example.decisions.items():
        question, answer = decided[key]
        if answer.pick != question.read_label(expected, key):
            raise invalid(
                f"{result['model']} decided {encode(question.outcomes[answer.pick])} for {key} ({answer.value}), "
                f"not {encode(expected)}."
            )
    return f"{result['model']} answered, and made the {len(example.decisions)} decision(s) described"


async def _compare_layouts(judge: Judge) -> str:
    runs = [
        _complete_run(
            judge,
            await map_items(judge, MapOptions(source="tickets.csv", set="triage", layout=layout, cache=False)),
        )
        for layout in ("single", "packed")
    ]
    positions = range(runs[0].details["counts"]["total"])
    single, packed = ([run.answers_at(position)[1] for position in positions] for run in runs)
    check = worst_difference(list(zip(packed, single, strict=True)))
    detail = (
        f"over {len(positions)} tickets the worst group differs by {check:.3f} on average; the tolerance is {TOLERANCE}"
    )
    if check > TOLERANCE:
        raise invalid(f"They differ: {detail}.")
    return detail


def _complete_run(judge: Judge, result: Json) -> StoredRun:
    if result["status"] != "complete":
        raise invalid(f"The run was partial: {result['failed'][0]['message']}")
    return StoredRun.find(judge, result["run_id"])
