"""jev ask and jev models."""

import sys
from typing import Any

import click

from jev_plugin.cli import views
from jev_plugin.cli.flags import flags_of, json_flag
from jev_plugin.cli.invocation import read_stdin, run_job, show
from jev_plugin.cli.questions import question_flags, with_questions
from jev_plugin.errors import invalid, unknown
from jev_plugin.jsontext import Json
from jev_plugin.model.options import AskOptions
from jev_plugin.model.results import AskResult
from jev_plugin.session import AsyncJev
from jev_plugin.sources.documents import STDIN, Document
lazy from jev_plugin.sets.yaml_text import read_json_or_yaml

_REQUEST_KEYS = ("state", "questions", "set", "model", "cache")


@click.command("ask")
@click.argument("file", required=False)
@click.option("--state", metavar="TEXT", help="The text to judge")
@question_flags
@flags_of(AskOptions, but=("state", "questions", "set"))
@json_flag
def ask_command(file: str | None, as_json: bool, **flags: Any) -> None:
    """Ask about one state.

    FILE is a request as JSON or YAML, or with a question flag the text to judge. Without it, standard input is read.
    """
    options = with_questions(flags)
    has_questions = "questions" in options or "set" in options
    if "state" in options and (file or not has_questions):
        raise click.UsageError("--state goes with --noul, --choice, --score or --set, and without FILE.")
    if "state" not in options and not file and sys.stdin.isatty():
        raise click.UsageError("Give a request FILE, or --state with a question.")

    async def ask(jev: AsyncJev) -> AskResult:
        if "state" in options:
            return await jev.ask(**options)
        document = Document.named(jev.scope.workspace, file) if file and file != "-" else Document(STDIN, read_stdin())
        request = {"state": document.text()} if has_questions else _request_in(document)
        return await jev.ask(**request | options)

    show(run_job(ask).to_json(), views.asked, as_json=as_json)


@click.command("models")
@json_flag
def models_command(as_json: bool) -> None:
    """List the provider's models."""
    show(run_job(AsyncJev.models).to_json(), views.models, as_json=as_json)


def _request_in(document: Document) -> Json:
    request = read_json_or_yaml(document)
    if not isinstance(request, dict):
        raise invalid(
            f"{document.name} must hold a request: state and questions. To judge it as text, add --noul or --set."
        )
    for key in request:
        if key not in _REQUEST_KEYS:
            raise unknown(f"key in {document.name}", key, _REQUEST_KEYS)
    # In YAML every value is text.
    use_cache = str(request.get("cache")).lower() not in ("false", "no", "off")
    return {"state": None} | request | {"cache": use_cache}
