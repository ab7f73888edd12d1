"""jev map and jev results."""

from typing import Any

import click

from jev_plugin.cli import views
from jev_plugin.cli.flags import flags_of, given, json_flag
from jev_plugin.cli.invocation import read_stdin, run_job, show
from jev_plugin.cli.questions import question_flags, with_questions
from jev_plugin.model.options import MapOptions, ResultsOptions
from jev_plugin.model.results import DryRun, RunSummary
from jev_plugin.session import AsyncJev


@click.command("map")
@click.argument("source", nargs=-1, required=True)
@question_flags
@flags_of(MapOptions, but=("source", "items", "questions", "set"))
@json_flag
def map_command(source: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Ask about every row, file, line, chunk or hunk.

    SOURCE is a file, a folder, a quoted glob, or - for standard input.
    """
    options = with_questions(flags)
    if not ("questions" in options or "set" in options or options.get("dry_run")):
        raise click.UsageError("Give --questions FILE, --set NAME, or one question with --noul, --choice or --score.")
    stdin = read_stdin() if "-" in source else None

    async def run(jev: AsyncJev) -> DryRun | RunSummary:
        result = await jev.within(stdin=stdin).map(source=list(source), **options)
        return result if isinstance(result, DryRun) else result.summary()

    result = run_job(run)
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
    """Page, filter or export a run, for free."""
    show(run_job(lambda jev: jev.results(run_id, **given(flags))).to_json(), views.page, as_json=as_json)
