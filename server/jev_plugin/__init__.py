"""Typed questions for TypeSafe's Jev: from Python, the command line and Claude Code.

with Jev() as jev:
    jev.ask("I was charged twice", {"refund": Noul("Is money wanted back?")}).answers["refund"].decision
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jev_plugin.version import __version__

if TYPE_CHECKING:
    from jev_plugin.blocking import Jev
    from jev_plugin.errors import JevError
    from jev_plugin.model.questions import Choice, Noul, Score
    from jev_plugin.results.run import Run
    from jev_plugin.session import AsyncJev

__all__ = ["AsyncJev", "Choice", "Jev", "JevError", "Noul", "Run", "Score", "__version__"]

_MODULES = {
    "AsyncJev": "session",
    "Choice": "model.questions",
    "Jev": "blocking",
    "JevError": "errors",
    "Noul": "model.questions",
    "Run": "results.run",
    "Score": "model.questions",
}


def __getattr__(name: str) -> Any:
    """Each name is imported when first used, since every command and hook passes through this module."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
