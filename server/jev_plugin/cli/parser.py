"""The commands and their flags. A flag has the name of the tool argument that it stands for."""

import argparse
import math
from collections.abc import Callable
from typing import Any

from jev_plugin import __version__
from jev_plugin.model.vocabulary import HISTORY_FILTERS, LAYOUTS, RESULT_FILTERS, RESULT_ORDERS, UNITS, VERDICTS

Parser = argparse.ArgumentParser


def build_parser() -> Parser:
    parser = Parser(prog="jev", description="Put typed questions to TypeSafe's Jev, and get probabilities back.")
    parser.add_argument("--version", action="version", version=f"jev {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _command(commands, "demo", "run the whole loop on the shipped example", has_json=False)
    _ask(_command(commands, "ask", "ask about one state"))
    _map(_command(commands, "map", "ask about every row, file, line, chunk or hunk"))
    _results(_command(commands, "results", "page, filter or export a run, for free"))
    _review(_command(commands, "review", "record the right answer for a call or an item"))
    _eval(
        commands.add_parser("eval", help="measure, compare and tune on labelled cases").add_subparsers(
            required=True, metavar="ACTION"
        )
    )
    _command(commands, "stats", "report spend").add_argument("days", nargs="?", type=_number(float), default=7)
    _history(_command(commands, "history", "list past calls, or show one"))
    _command(commands, "models", "list the provider's models")
    ui = _command(commands, "ui", "open the dashboard", has_json=False)
    ui.add_argument("--port", type=_number(int, most=65_535), default=0)
    ui.add_argument("--no-open", action="store_true", help="only print the link")
    ui.add_argument("--detach", action="store_true", help="keep it running in the background")
    ui.add_argument("--idle-minutes", type=_number(float), default=60, help="exit after this long unused (60)")
    _command(commands, "doctor", "check the set-up").add_argument(
        "--live", action="store_true", help="also ask one question"
    )
    selftest = _command(commands, "selftest", "ask the API one question of each type")
    selftest.add_argument(
        "--report",
        metavar="FILE",
        help="run every documented example and a packing check, and write a report",
    )
    key = commands.add_parser("key", help="save the API key").add_subparsers(required=True, metavar="ACTION")
    _command(key, "set", "save the key from a hidden prompt, or from stdin", "key_", has_json=False)
    bridge = _command(commands, "import", "bring in a jev-bridge database")
    bridge.add_argument("path", nargs="?", help="default: ~/.jev-bridge/jev.db")
    bridge.add_argument("--project", metavar="DIR", help="the project to file it under (default: this folder)")
    _command(commands, "clear-cache", "forget every cached answer")
    clear = _command(commands, "clear-history", "forget every call that has not been reviewed, in all projects")
    clear.add_argument("--reviews", action="store_true", help="delete the reviewed ones too")
    clear.add_argument("--yes", action="store_true", help="do not ask first")
    _command(commands, "serve", "run the MCP server on stdio", has_json=False)
    commands.add_parser("session-start").set_defaults(command="session_start", json=False)
    return parser


def _command(commands: Any, name: str, summary: str, prefix: str = "", *, has_json: bool = True) -> Parser:
    parser: Parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.set_defaults(command=prefix + name.replace("-", "_"), json=False, wrong_usage=parser.error)
    if has_json:
        parser.add_argument("--json", action="store_true", help="print JSON, as the tool of the same job returns it")
    return parser


def _number(kind: Callable[[str], float], least: float = 0, most: float = 1e12) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if math.isnan(value) or not least <= value <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:g}")
        return value

    return number


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError("must be NAME=VALUE")
    return name, value


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _question_flags(parser: Parser) -> None:
    asked = parser.add_mutually_exclusive_group()
    asked.add_argument(
        "--set",
        "--questions",
        metavar="NAME|FILE",
        help="a saved question set, or a YAML or JSON file of questions",
    )
    asked.add_argument("--noul", metavar="QUESTION", help="one yes-or-no question")
    asked.add_argument("--choice", metavar="QUESTION", help="one question with --option")
    asked.add_argument("--score", metavar="QUESTION", help="one question with --level")
    parser.add_argument("--option", action="append", default=[], metavar="NAME[=DESCRIPTION]")
    parser.add_argument("--level", action="append", default=[], metavar="DESCRIPTION", help="lowest first")
    parser.add_argument("--model")
    parser.add_argument("--no-cache", dest="cache", action="store_false", help="ask afresh")


def _bulk_flags(parser: Parser) -> None:
    parser.add_argument(
        "--fields", type=_names, action="extend", metavar="A,B", help="the columns to send (default: all)"
    )
    parser.add_argument("--layout", choices=LAYOUTS)
    parser.add_argument("--max-cost-usd", type=_number(float), metavar="USD", help="refuse or stop above this (0.50)")


def _page_flags(parser: Parser) -> None:
    parser.add_argument("--limit", type=_number(int, 1))
    parser.add_argument("--offset", type=_number(int))


def _ask(parser: Parser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE|-",
        help="a request as JSON or YAML; with a question flag, the text to judge",
    )
    parser.add_argument("--state", metavar="TEXT", help="the text to judge")
    _question_flags(parser)


def _map(parser: Parser) -> None:
    parser.add_argument("source", nargs="+", metavar="SOURCE", help="a file, a folder, a quoted glob, or - for stdin")
    _question_flags(parser)
    _bulk_flags(parser)
    parser.add_argument("--unit", choices=UNITS)
    parser.add_argument("--no-header", dest="header", action="store_false", help="the table's first row is data")
    parser.add_argument("--context", metavar="TEXT", help="shared by all items: a query, a policy")
    parser.add_argument("--limit", type=_number(int, 1), metavar="N", help="judge only a sample spread over the input")
    parser.add_argument("--dry-run", action="store_true", help="show the count, the cost and one request; send nothing")
    parser.add_argument("--out", metavar="FILE", help="write every item to a .csv, .tsv or .jsonl")
    parser.add_argument("--top", type=_number(int, most=200), metavar="N", help="ranks to show (10)")


def _results(parser: Parser) -> None:
    parser.add_argument("run_id", metavar="RUN_ID")
    parser.add_argument("--question", help="default: the first")
    parser.add_argument("--filter", choices=RESULT_FILTERS)
    parser.add_argument("--answer", help="only this decision")
    parser.add_argument("--min", type=_number(float), help="the least probability or score")
    parser.add_argument("--max", type=_number(float))
    parser.add_argument("--threshold", type=_number(float, most=1), help="decide a noul as yes from here up")
    parser.add_argument("--order", choices=RESULT_ORDERS)
    _page_flags(parser)
    parser.add_argument("--excerpt", type=_number(int), metavar="CHARACTERS")
    parser.add_argument("--out", metavar="FILE", help="write all matches to a .csv, .tsv or .jsonl")


def _review(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a call's id, or a run's with --ref")
    parser.add_argument("--ref", help="the item of the run")
    verdict = parser.add_mutually_exclusive_group()
    verdict.add_argument("--verdict", choices=VERDICTS)
    verdict.add_argument("--withdraw", action="store_true", help="take the review back")
    parser.add_argument("--expected", type=_pair, action="append", default=[], metavar="QUESTION=ANSWER")
    parser.add_argument("--note")
    parser.add_argument("--by", choices=("person", "agent"), default="person")


def _history(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="DAYS|FILTER|ID", help=f"filters: {', '.join(HISTORY_FILTERS)}")
    parser.add_argument("--all", action="store_true", help="every project, not only this folder")
    parser.add_argument("-q", "--search", dest="q", metavar="TEXT")
    parser.add_argument("--below", type=_number(float, most=1), help="the certainty that counts as uncertain (0.6)")
    _page_flags(parser)


def _eval(actions: Any) -> None:
    summaries = {
        "validate": "check a case file offline",
        "run": "ask the cases: JSONL on stdout, a report on stderr",
        "tune": "pick thresholds and save them in the set",
        "compare": "compare two baselines, models or sets; exits 1 if B is worse or incomplete",
    }
    for name, summary in summaries.items():
        parser = _command(actions, name, summary, "eval_")
        if name == "compare":
            parser.add_argument(
                "sides",
                nargs=2,
                metavar="A|B",
                help="two baselines or eval ids; with --by, two models or sets",
            )
            parser.add_argument("--by", choices=("model", "set"), help="run --cases both ways first")
            parser.add_argument("--cases")
            parser.add_argument("--strict", action="store_true", help="exit 1 if any case broke")
        else:
            parser.add_argument(
                "cases", metavar="CASES", help="a case file, a labelled table, reviews or reviews:RUN_ID"
            )
        parser.add_argument("--set", metavar="NAME|FILE", required=name == "tune")
        parser.add_argument("--label", type=_pair, action="append", default=[], metavar="QUESTION=COLUMN")
        _bulk_flags(parser)
        if name != "validate":
            parser.add_argument("--model")
            parser.add_argument("--cache", action="store_true", help="rescore cached answers for free")
            parser.add_argument("--precision", type=_number(float, 0.5, 1), help="the target (0.95)")
        if name == "tune":
            parser.add_argument(
                "--recall",
                type=_number(float, 0.5, 1),
                help="the share of yeses that reject must spare (the precision)",
            )
        if name == "run":
            parser.add_argument("--baseline", metavar="FILE|EVAL_ID")
            parser.add_argument("--out", metavar="FILE", help="also save the JSONL here")
    export = _command(actions, "export", "write your reviews as cases", "eval_", has_json=False)
    export.add_argument("id", nargs="?", metavar="ID", help="only this run or call")
    export.add_argument("--all", action="store_true", help="every project, not only this folder")
    export.add_argument("--out", metavar="FILE", help="default: stdout")
