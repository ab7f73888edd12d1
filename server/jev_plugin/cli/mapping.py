"""jev map and jev results."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from jev_plugin.cli import views
from jev_plugin.cli.flags import flags_of, given, json_flag
from jev_plugin.cli.invocation import read_stdin, run_job, show
from jev_plugin.cli.questions import question_flags, with_questions
from jev_plugin.model.options import MapOptions, ResultsOptions
from jev_plugin.model.results import DryRun, Page, RunSummary
from jev_plugin.session import AsyncJev


def _line_numbers(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("must be a line number, or several with commas between") from None


def _print_export(export: Callable[[Path], object], *, as_json: bool) -> None:
    """For `--out -`. It goes through a private file, so that nothing is printed unless all of it can be."""
    with tempfile.TemporaryDirectory() as folder:
        export(path := Path(folder, "out.jsonl" if as_json else "out.csv"))
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.flush()


@click.command("map")
@click.argument("source", nargs=-1, required=True)
@question_flags
@flags_of(MapOptions, but=("source", "items", "questions", "set", "header"))
@click.option("--header", metavar="LINE[,LINE]", callback=_line_numbers, help="Where the header is; default: found")
@click.option("--no-header", is_flag=True, help="The table has no header")
@json_flag
def map_command(source: tuple[str, ...], as_json: bool, no_header: bool, **flags: Any) -> int:
    """Ask about every row, file, function, line, event, hunk or commit.

    SOURCE is a file, a folder, a quoted glob, git:changes, git:staged, git:A...B, run:RUN_ID, or - for standard input.
    '!GLOB' leaves paths out.
    """
    prints_items = flags["out"] == "-"
    options = with_questions(flags | ({"header": False} if no_header else {}) | ({"out": None} if prints_items else {}))
    if not ("questions" in options or "set" in options or options.get("dry_run")):
        raise click.UsageError("Give --questions FILE, --set NAME, or one question with --noul, --choice or --score.")
    stdin = read_stdin() if "-" in (*source, *options.get("against", ())) else None

    async def run(jev: AsyncJev) -> DryRun | RunSummary:
        result = await jev.within(stdin=stdin).map(source=list(source), **options)
        if isinstance(result, DryRun):
            return result
        if prints_items:
            _print_export(result.export, as_json=as_json)
        return result.summary()

    result = run_job(run)
    with redirect_stdout(sys.stderr if prints_items else sys.stdout):
        show(result.to_json(), views.mapped, as_json=as_json)
    if isinstance(result, DryRun):
        return 0
    lacks_its_file = "out" in options and result.out is None
    return 1 if result.status != "complete" or lacks_its_file else 0


@click.command("results")
@click.argument("run_id")
@flags_of(ResultsOptions, but=("run_id",))
@json_flag
def results_command(run_id: str, as_json: bool, **flags: Any) -> None:
    """List, group, estimate, compare or export a run, for free."""

    def results(**changes: Any) -> Page:
        return run_job(lambda jev: jev.results(run_id, **given(flags | changes)))

    if flags["out"] == "-":
        _print_export(lambda path: results(out=path), as_json=as_json)
    else:
        show(results().to_json(), views.page, as_json=as_json)
