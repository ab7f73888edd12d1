"""The `jev` command. It exits 0 for success, 1 for failure or a partial run, and 2 for wrong usage."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

lazy import click

lazy from jev_plugin.cli.group import jev_command
lazy from jev_plugin.cli.terminal import report_failure
lazy from jev_plugin.errors import JevError, is_closed_pipe

_BRIDGE_SPELLINGS = ("--stats", "--history", "--ui", "--selftest", "--clear-cache", "--clear-history")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["serve"]:
        return serve()
    if words and words[0] in _BRIDGE_SPELLINGS:
        words[0] = words[0].removeprefix("--")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    try:
        # Globs are jev's to expand, on Windows too.
        return int(jev_command.main(words, "jev", standalone_mode=False, windows_expand_args=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        print("jev: stopped. The same command again pays only for what is missing.", file=sys.stderr)
    except JevError as error:
        report_failure(error, as_json="--json" in words)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it flushes on exit
    return 1


def serve() -> int:
    # Importing the SDK makes many objects and no garbage.
    gc.disable()
    # The SDK's two top packages would also load its client and its decorator server, which nothing here uses.
    sys.set_lazy_imports_filter(lambda importer, *_: importer in ("mcp", "mcp.server"))
    sys.set_lazy_imports("all")
    import_module("mcp.server")
    sys.set_lazy_imports("normal")
    sys.set_lazy_imports_filter(None)
    from jev_plugin.mcp.server import serve as serve_mcp

    gc.freeze()
    gc.enable()
    serve_mcp()
    return 0
