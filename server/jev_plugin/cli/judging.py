"""jev ask, map, results and models."""

import sys
from argparse import Namespace

from jev_plugin.asking import ask, list_models
from jev_plugin.cli import views
from jev_plugin.cli.invocation import options_of, read_stdin, run_job, show, with_judge
from jev_plugin.cli.terminal import progress_bar
from jev_plugin.errors import invalid, unknown
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.sources.documents import STDIN, Document

_REQUEST_KEYS = ("state", "questions", "set", "model", "cache")


def run_ask(flags: Namespace) -> None:
    questions = _quick_question(flags)
    is_given_questions = bool(questions or flags.set)
    if flags.state is not None and (flags.file or not is_given_questions):
        flags.wrong_usage("--state goes with --noul, --choice, --score or --set, and without FILE")
    if flags.state is None and not flags.file and sys.stdin.isatty():
        flags.wrong_usage("give a request FILE, or --state with a question")

    async def job(judge: Judge) -> Json:
        request = {"state": flags.state, "questions": questions, "set": flags.set}
        if flags.state is None:
            document = (
                Document.named(judge.workspace, flags.file)
                if flags.file not in (None, "-")
                else Document(STDIN, read_stdin())
            )
            request = request | {"state": document.text()} if is_given_questions else _request_in(document)
        use_cache = flags.cache and str(request.get("cache", True)).lower() not in ("false", "no", "off")
        model = flags.model or request.get("model")
        return await ask(
            judge, request.get("state"), request.get("questions"), request.get("set"), model, cache=use_cache
        )

    show(flags, run_job(job), views.asked)


def run_map(flags: Namespace) -> int:
    from jev_plugin.bulk.mapping import MapOptions, map_items

    questions = _quick_question(flags)
    if not (questions or flags.set or flags.dry_run):
        flags.wrong_usage("give --questions FILE, --set NAME, or one question with --noul, --choice or --score")
    options = options_of(MapOptions, flags, questions=questions, stdin=read_stdin() if "-" in flags.source else None)
    with progress_bar() as progress:
        result = run_job(lambda judge: map_items(judge, options, progress))
    show(flags, result, views.mapped)
    return int(
        result["status"] == "partial" or (result["status"] == "complete" and bool(flags.out) and "out" not in result)
    )


def run_results(flags: Namespace) -> None:
    from jev_plugin.bulk.results import Query, results

    show(flags, with_judge(lambda judge: results(judge, options_of(Query, flags))), views.page)


def run_models(flags: Namespace) -> None:
    show(flags, run_job(list_models), views.models)


def _quick_question(flags: Namespace) -> Json | None:
    if (flags.option and not flags.choice) or (flags.level and not flags.score):
        flags.wrong_usage("--option goes with --choice, and --level with --score")
    options = {name: description or None for name, _, description in (option.partition("=") for option in flags.option)}
    for kind, criteria in (("noul", None), ("choice", options), ("score", flags.level)):
        if instructions := getattr(flags, kind):
            return {"answer": {"type": kind, "instructions": instructions, "criteria": criteria}}
    return None


def _request_in(document: Document) -> Json:
    from jev_plugin.sets.yaml_text import read_json_or_yaml

    request = read_json_or_yaml(document)
    if not isinstance(request, dict):
        raise invalid(
            f"{document.name} must hold a request: state and questions. To judge it as text, add --noul or --set."
        )
    for key, value in request.items():
        if key not in _REQUEST_KEYS:
            raise unknown(f"key in {document.name}", key, _REQUEST_KEYS)
        if key in ("set", "model") and not isinstance(value, str):
            raise invalid(f"{key} in {document.name} must be a name.")
    return request
