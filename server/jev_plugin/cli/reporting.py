"""jev stats, history, review and ui."""

import re
from typing import Any

import click

from jev_plugin.cli import report_views, views
from jev_plugin.cli.flags import flags_of, given, json_flag, pairs_flag
from jev_plugin.cli.invocation import open_session, run_job, show
from jev_plugin.errors import unknown
from jev_plugin.jsontext import Json
from jev_plugin.model.declaration import declared
from jev_plugin.model.options import HistoryOptions, ReviewOptions
lazy from jev_plugin.dashboard.launcher import serve_dashboard, start_detached

_FILTERS: list[str] = declared(HistoryOptions)["filter"].schema["enum"]


@click.command("stats")
@click.argument("days", type=click.FloatRange(0), default=7.0)
@json_flag
def stats_command(days: float, as_json: bool) -> None:
    """Report spend."""
    show(run_job(lambda jev: jev.usage(days)).to_json(), report_views.usage, as_json=as_json)


@click.command("history", epilog=f"Filters: {', '.join(_FILTERS)}.")
@click.argument("words", nargs=-1, metavar="[DAYS] [FILTER] | ID")
@click.option("--all", "all_projects", is_flag=True, help="Every project, not only this one")
@click.option("-q", "--search", "q", metavar="TEXT", help="Search stored text")
@flags_of(HistoryOptions, but=("id", "days", "filter", "q"))
@json_flag
def history_command(words: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """List past calls, or show one."""
    options = given(flags)
    for word in words:
        if re.fullmatch(r"\d{1,6}(\.\d+)?", word):
            options["days"] = float(word)
        elif word in _FILTERS:
            options["filter"] = word
        elif "-" in word:
            options["id"] = word
        else:
            raise click.UsageError(unknown("filter", word, _FILTERS).message)
    show(run_job(lambda jev: jev.history(**options)).to_json(), report_views.history, as_json=as_json)


@click.command("review")
@click.argument("call_id", metavar="ID")
@click.option("--ref", help="The item, when ID is a run's")
@pairs_flag("--expected", "expected", "QUESTION=ANSWER", "The right answer")
@click.option("--verdict", type=click.Choice(["correct", "partial", "incorrect"]))
@click.option("--withdraw", is_flag=True, help="Take the review back")
@flags_of(ReviewOptions, but=("id", "run_id", "items", "expected", "verdict", "audit"))
@json_flag
def review_command(
    call_id: str, ref: str | None, withdraw: bool, source: str | None, by: str | None, as_json: bool, **flags: Any
) -> None:
    """Record the right answer for a call or an item, or a sheet of them."""
    review = given(flags)
    if [bool(review), withdraw, bool(source)].count(True) != 1:
        raise click.UsageError(
            "Give --verdict, --expected or --note; or --withdraw or --source alone. `jev history ID` shows the call."
        )
    if withdraw:
        review = {"verdict": None}
    if source:
        options: Json = {"run_id": call_id, "source": source}
    elif ref:
        options = {"run_id": call_id, "items": [{"ref": ref, **review}]}
    else:
        options = {"id": call_id, **review}
    show(run_job(lambda jev: jev.review(**options, by=by)).to_json(), views.reviewed, as_json=as_json)


@click.command("ui")
@click.option("--port", type=click.IntRange(0, 65_535), default=0)
@click.option("--no-open", is_flag=True, help="Only print the link")
@click.option("--detach", is_flag=True, help="Keep it running in the background")
@click.option(
    "--idle-minutes", type=click.FloatRange(0), default=60.0, show_default=True, help="Exit after this long unused"
)
def ui_command(port: int, no_open: bool, detach: bool, idle_minutes: float) -> None:
    """Open the dashboard."""
    if detach:
        flags = ["--port", str(port), "--idle-minutes", str(idle_minutes)]
        print(start_detached([*flags, "--no-open"] if no_open else flags))
    else:
        serve_dashboard(open_session, port, idle_minutes * 60, open_browser=not no_open)
