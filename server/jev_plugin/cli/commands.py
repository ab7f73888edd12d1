"""Finds the function of a command, importing only its module."""

from argparse import Namespace
from importlib import import_module

_MODULES = {
    "judging": ("ask", "map", "results", "models"),
    "reporting": ("stats", "history", "review", "ui"),
    "evaluating": ("eval_validate", "eval_run", "eval_tune", "eval_compare", "eval_export"),
    "upkeep": ("doctor", "selftest", "key_set", "import", "clear_cache", "clear_history", "session_start"),
    "demo": ("demo",),
}


def run_command(flags: Namespace) -> int:
    module = next(module for module, commands in _MODULES.items() if flags.command in commands)
    return int(getattr(import_module(f"jev_plugin.cli.{module}"), f"run_{flags.command}")(flags) or 0)
