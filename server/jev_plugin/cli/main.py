"""The `jev` command. It exits 0 for success, 1 for failure or a partial run, and 2 for wrong usage."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode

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

    from jev_plugin.cli.commands import run_command
    from jev_plugin.cli.parser import build_parser
    from jev_plugin.cli.terminal import say

    options = build_parser().parse_args(words)
    try:
        return run_command(options)
    except JevError as error:
        if options.json:
            print(encode({"error": error.to_json()}))
        else:
            say(
                f"jev: {error.kind}: {error.message}" + (f" ({error.request_id})" if error.request_id else ""),
                sys.stderr,
            )
    except KeyboardInterrupt:
        say("jev: stopped. The same command again pays only for what is missing.", sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python reports it again as it exits
    return 1


def serve() -> int:
    # Importing the SDK makes many objects and no garbage.
    gc.disable()
    from jev_plugin.mcp.server import serve as serve_mcp

    gc.freeze()
    gc.enable()
    serve_mcp()
    return 0
