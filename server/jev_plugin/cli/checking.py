"""jev check."""

import os
import sys
from typing import Any

import click

from jev_plugin.cli import views
from jev_plugin.cli.flags import flags_of, json_flag
from jev_plugin.cli.invocation import read_stdin, run_job
from jev_plugin.cli.questions import question_flags, with_questions
from jev_plugin.cli.terminal import lines, say
from jev_plugin.errors import NothingToJudge, listed
from jev_plugin.jsontext import Json, encode, without
from jev_plugin.model.answers import MATCH_FROM
from jev_plugin.model.formatting import money
from jev_plugin.model.options import MapOptions
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.hits import check_has_noul
from jev_plugin.results.stored_run import RUN_PREFIX
from jev_plugin.session import AsyncJev
from jev_plugin.sets.question_sets import SETS_FOLDER, questions_or_set
from jev_plugin.sources.exclusions import without_exclusions

_FOUND, _NOT_JUDGED = 3, 1
_NOT_FOR_A_CHECK = ("limit", "dry_run", "top", "out", "against", "candidates", "header")


@click.command("check")
@click.argument("source", nargs=-1)
@question_flags
@click.option(
    "--fail-at",
    type=click.FloatRange(0, 1),
    default=MATCH_FROM,
    show_default=True,
    help="A yes counts from this probability, unless the set has a tuned accept",
)
@flags_of(MapOptions, but=("source", "items", "questions", "set", *_NOT_FOR_A_CHECK))
@json_flag
def check_command(source: tuple[str, ...], fail_at: float, as_json: bool, **flags: Any) -> int:
    """Check changes or files against rules, in which yes is a fault.

    SOURCE is as for map, and defaults to git:changes. It exits 0 if there is no yes or no input, 3 if there is a
    yes, and 1 if anything could not be judged.
    """
    options = with_questions(flags)
    if not ("questions" in options or "set" in options):
        raise click.UsageError("Give --set NAME, or one question with --noul.")
    names = list(source)
    if not without_exclusions(names):
        usual, unit = _usual_source()
        names, options = [usual, *names], {"unit": unit} | options
    if not any(name.startswith(RUN_PREFIX) for name in names):
        names.append(f"!{SETS_FOLDER.as_posix()}")  # a rule's own wording would break it
    stdin = read_stdin() if "-" in names else None

    async def check(jev: AsyncJev) -> Json:
        workspace = jev.scope.workspace
        check_has_noul(
            questions_or_set(workspace, options.get("questions"), options.get("set"), reads_context=False).questions
        )
        try:
            run = await jev.within(stdin=stdin).map(
                source=_without_withheld(workspace, names), dry_run=False, **options
            )
        except NothingToJudge as error:
            return {"hits": [], "note": error.message}
        summary = without(run.summary(top=0).to_json(), ["summary", "hints"])
        return {"hits": [hit.to_json() for hit in run.hits(fail_at)], "unchecked": run.unchecked(), **summary}

    result = run_job(check)
    if as_json:
        print(encode(result), flush=True)
    else:
        _show(result)
    if result.get("status", "complete") != "complete" or result.get("unchecked"):
        return _NOT_JUDGED
    return _FOUND if result["hits"] else 0


def _usual_source() -> tuple[str, str]:
    """With its unit. Under pre-commit, it is the changes that were asked for."""
    old, new = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if old and new:
        return f"git:{old}...{new}", "auto"
    if os.environ.get("PRE_COMMIT_REMOTE_NAME"):
        return ".", "function"  # a first push, of everything
    return "git:staged" if os.environ.get("PRE_COMMIT") else "git:changes", "auto"


def _without_withheld(workspace: Workspace, names: list[str]) -> list[str]:
    """pre-commit names every changed file, and one that is never sent must not stop the check of the others."""
    kept = []
    for name in names:
        if os.path.isfile(name) and (reason := workspace.withheld(workspace.root / name)):
            say(f"skipped: {name} ({reason})", sys.stderr)
        else:
            kept.append(name)
    if not without_exclusions(kept):
        raise NothingToJudge("There is nothing that may be sent.")
    return kept


def _show(result: Json) -> None:
    """Only the hits go to standard output, in the form that editors and CI turn into links."""
    for hit in result["hits"]:
        say(f"{hit['place']}: {hit['question']} ({hit['p']:.2f})")
    if "counts" not in result:
        return say(result["note"], sys.stderr)
    total = f"{len(result['hits']):,} found in {result['counts']['judged']:,} judged"
    footer = f"{total} · {money(result['cost_usd'])} · {result['run_id']}"
    unchecked = result["unchecked"] and f"Not checked: {listed(result['unchecked'])}. To pass over one, add '!PATH'."
    return say(lines(*views.problems(result), unchecked, *views.remarks(result), footer), sys.stderr)
