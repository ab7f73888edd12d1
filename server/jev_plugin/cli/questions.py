"""The flags that give `jev ask` and `jev map` their questions."""

import click

from jev_plugin.cli.flags import Command, given
from jev_plugin.jsontext import Json
from jev_plugin.model.questions import Choice, Noul, Score

_FLAGS = (
    click.option(
        "--set", "--questions", metavar="NAME|FILE", help="A saved question set, or a YAML or JSON file of questions"
    ),
    click.option("--noul", metavar="QUESTION", help="One yes-or-no question"),
    click.option("--choice", metavar="QUESTION", help="One question with --option"),
    click.option("--score", metavar="QUESTION", help="One question with --level"),
    click.option("--option", multiple=True, metavar="NAME[=DESCRIPTION]"),
    click.option("--level", multiple=True, metavar="DESCRIPTION", help="Lowest first"),
)


def question_flags(command: Command) -> Command:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def with_questions(flags: Json) -> Json:
    """The flags that were given, with those of a single question turned into `questions`."""
    options = given(flags)
    noul, choice, score = (options.pop(name, None) for name in ("noul", "choice", "score"))
    named_options, levels = options.pop("option"), options.pop("level")
    if sum(map(bool, (options.get("set"), noul, choice, score))) > 1:
        raise click.UsageError("Give only one of --set, --noul, --choice and --score.")
    if (named_options and not choice) or (levels and not score):
        raise click.UsageError("--option goes with --choice, and --level with --score.")
    if (choice and not named_options) or (score and not levels):
        raise click.UsageError(
            "--choice needs an --option for each answer, and --score a --level for each, lowest first."
        )
    if noul:
        options["questions"] = {"answer": Noul(noul)}
    elif choice:
        criteria = {
            name: description or None for name, _, description in (each.partition("=") for each in named_options)
        }
        options["questions"] = {"answer": Choice(choice, criteria)}
    elif score:
        options["questions"] = {"answer": Score(score, list(levels))}
    return options
