"""The list of commands. Each is imported only when it is used, so that a quick one starts quickly."""

from importlib import import_module

import click

from jev_plugin.version import __version__

_MODULES = {
    "demo": "demo",
    "ask": "asking",
    "map": "mapping",
    "check": "checking",
    "results": "mapping",
    "review": "reporting",
    "eval": "evaluating",
    "stats": "reporting",
    "history": "reporting",
    "models": "asking",
    "ui": "reporting",
    "doctor": "upkeep",
    "selftest": "upkeep",
    "key": "upkeep",
    "import": "upkeep",
    "clear-cache": "upkeep",
    "clear-history": "upkeep",
    "serve": "upkeep",
    "session-start": "upkeep",
}


class _LazyGroup(click.Group):
    def list_commands(self, _context: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, _context: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        defined = vars(import_module(f"jev_plugin.cli.{_MODULES[name]}")).values()
        return next(each for each in defined if isinstance(each, click.Command) and each.name == name)


@click.group("jev", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="jev %(version)s")
def jev_command() -> None:
    """Put typed questions to TypeSafe's Jev, and get probabilities back."""
