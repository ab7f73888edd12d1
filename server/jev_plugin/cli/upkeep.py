"""jev doctor, selftest, key set, import, clear-cache, clear-history and serve, and the start hook."""

import getpass
import sys
from pathlib import Path

import click

from jev_plugin.cli import views
from jev_plugin.cli.flags import json_flag
from jev_plugin.cli.invocation import open_session, run_job, show, with_session
from jev_plugin.cli.main import serve
from jev_plugin.cli.terminal import say
from jev_plugin.config.keys import find_key, save_key
from jev_plugin.config.settings import Settings
from jev_plugin.doctor import Checkup, diagnose, startup_problem
from jev_plugin.jsontext import Json, encode
from jev_plugin.privacy.projects import find_project
from jev_plugin.session import AsyncJev
lazy from jev_plugin.formats.bridge_import import import_bridge
lazy from jev_plugin.live_check import full_check, one_question, quick_check


@click.command("doctor")
@click.option("--live", is_flag=True, help="Also ask one question")
@json_flag
def doctor_command(live: bool, as_json: bool) -> int:
    """Check the set-up."""
    report = diagnose(open_session)
    settings_are_sound = next(check.ok for check in report.checks if check.check == "settings")
    if live and settings_are_sound:
        report = Checkup.of([*report.checks, run_job(one_question)], jev_on_path=report.jev_on_path)
    show(report.to_json(), views.checks, as_json=as_json)
    return 0 if report.ok else 1


@click.command("selftest")
@click.option("--report", metavar="FILE", help="Run every documented example and a packing check, and write a report")
@json_flag
def selftest_command(report: str | None, as_json: bool) -> int:
    """Ask the API one question of each type."""
    result = run_job(lambda jev: full_check(jev, report) if report else quick_check(jev))
    show(result.to_json(), views.checks, as_json=as_json)
    return 0 if result.ok else 1


@click.group("key")
def key_group() -> None:
    """Save the API key."""


@key_group.command("set")
def key_set_command() -> None:
    """Save the key from a hidden prompt, or from standard input."""
    settings = Settings.load()
    prompt = f"API key for {settings.provider} (hidden): "
    save_key(settings, getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.read())
    say(f"Saved in {settings.env_file}. A running server uses it from its next call.")
    key = find_key(Settings.load())
    if key and key.source != str(settings.env_file):
        say(f"Note that the key from {key.source} comes first.")


@click.command("import")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--project", metavar="DIR", type=click.Path(path_type=Path), help="The project to file it under; default: this one"
)
@json_flag
def import_command(path: Path | None, project: Path | None, as_json: bool) -> None:
    """Bring in a jev-bridge database, by default ~/.jev-bridge/jev.db."""

    def bring_in(jev: AsyncJev) -> Json:
        owner = find_project(project.expanduser().resolve()) if project else jev.project
        return import_bridge(jev.store, jev.new_masker(), path and path.expanduser(), owner.name).to_json()

    show(with_session(bring_in), views.plain, as_json=as_json)


@click.command("clear-cache")
@json_flag
def clear_cache_command(as_json: bool) -> None:
    """Forget every cached answer."""
    show({"answers_removed": with_session(lambda jev: jev.store.cache.clear())}, views.plain, as_json=as_json)


@click.command("clear-history")
@click.option("--reviews", is_flag=True, help="Delete the reviewed ones too")
@click.option("--yes", is_flag=True, help="Do not ask first")
@json_flag
def clear_history_command(reviews: bool, yes: bool, as_json: bool) -> int:
    """Forget every call that has not been reviewed, in all projects."""
    if reviews and not yes:
        if not sys.stdin.isatty():
            raise click.UsageError("--reviews deletes labels for good, so it needs a terminal to ask in, or --yes.")
        if not click.confirm("Delete every review, in all projects? `jev eval export --all` saves them."):
            say("Nothing was deleted.", sys.stderr)
            return 1
    removed = with_session(lambda jev: jev.store.retention.clear_history(reviews_too=reviews))
    show({"calls_removed": removed, "reviews": "deleted" if reviews else "kept"}, views.plain, as_json=as_json)
    return 0


@click.command("serve")
def serve_command() -> int:
    """Run the MCP server on stdio."""
    return serve()


@click.command("session-start", hidden=True)
def session_start_command() -> None:
    if problem := startup_problem(open_session):
        print(encode({"systemMessage": f"jev: {problem}"}))
