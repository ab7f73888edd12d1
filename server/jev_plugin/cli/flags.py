"""A command's flags, made from its job's options. A flag has the name of the tool argument that it stands for."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from jev_plugin.jsontext import Json
from jev_plugin.model.declaration import Option, Options, declared

type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, in the shape that the tool returns.")


def flags_of(options: type[Options], *, but: Sequence[str] = ()) -> Decorator:
    """The command gets each as a keyword argument, which is None if the flag was not given."""

    def decorate(command: Command) -> Command:
        for name, option in reversed(declared(options).items()):
            if name not in but:
                command = _flag(option)(command)
        return command

    return decorate


def given(flags: Json) -> Json:
    """A flag that was not given leaves the option's own default."""
    return {name: value for name, value in flags.items() if value is not None}


def pairs_flag(name: str, parameter: str, metavar: str, description: str) -> Decorator:
    """A flag that is repeated for each `NAME=VALUE`, and gives a dict."""

    def as_dict(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> dict[str, str] | None:
        if not all("=" in text for text in texts):
            raise click.BadParameter(f"must be {metavar}")
        return {key: value for key, _, value in (text.partition("=") for text in texts)} or None

    return click.option(name, parameter, multiple=True, metavar=metavar, callback=as_dict, help=description)


def _flag(option: Option) -> Decorator:
    flag, schema = "--" + option.name.replace("_", "-"), option.tool_schema()
    description = (
        option.about.description.partition("; default")[0] if option.default is True else option.about.description
    )
    if "default" in schema:
        description = f"{description} [default: {option.default:g}]".strip()
    terms: Json = {"help": description, "default": None, "metavar": option.about.metavar}
    if option.default is True:
        terms |= {"help": f"The opposite of: {description}.", "flag_value": False, "is_flag": True}
        return click.option(flag.replace("--", "--no-"), option.name, **terms)
    if option.default is False:
        return click.option(flag, is_flag=True, **terms)
    if "items" in option.schema:
        return click.option(
            flag, multiple=True, callback=_as_list if option.about.has_commas else _split_at_commas, **terms
        )
    return click.option(flag, type=_type_of(option.schema), multiple=True, callback=_only_one, **terms)


def _type_of(schema: Json) -> Any:
    if "enum" in schema:
        return click.Choice([choice for choice in schema["enum"] if choice is not None])
    bounds = schema.get("minimum"), schema.get("maximum")
    if schema["type"] == "integer":
        return click.IntRange(*bounds)
    if schema["type"] == "number":
        return click.FloatRange(*bounds) if any(bound is not None for bound in bounds) else float
    return str


def _only_one(_context: click.Context, flag: click.Parameter, values: Sequence[Any]) -> Any:
    """Otherwise the last would silently win."""
    if len(set(values)) > 1:
        advice = " To combine, repeat --where jev_QUESTION=ANSWER." if flag.name in ("question", "answer") else ""
        raise click.BadParameter(f"it was given more than once.{advice}")
    return values[0] if values else None


def _as_list(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> list[str] | None:
    return list(texts) or None


def _split_at_commas(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> list[str] | None:
    return [name.strip() for text in texts for name in text.split(",") if name.strip()] or None
