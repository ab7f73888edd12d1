"""Typed questions for TypeSafe's Jev: from Python, the command line and Claude Code.

with Jev() as jev:
    jev.ask("I was charged twice", {"refund": Noul("Is money wanted back?")}).answers["refund"].decision
"""

# Every command and hook passes through this module, and most need none of these.
from jev_plugin.version import __version__
lazy from jev_plugin.blocking import Jev
lazy from jev_plugin.errors import JevError
lazy from jev_plugin.model.questions import Choice, Noul, Score
lazy from jev_plugin.results.run import Run
lazy from jev_plugin.session import AsyncJev

__all__ = ["AsyncJev", "Choice", "Jev", "JevError", "Noul", "Run", "Score", "__version__"]
