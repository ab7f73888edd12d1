"""One call through MCP with an instant API, so that what is measured is each server's own time."""

import itertools
import json
import sys
from contextlib import ExitStack
from functools import partial

from bench.harness import heading, medians_ms, new_user, peak_megabytes, row
from tests.support.mcp_client import HANDSHAKES, MODERN
from tests.support.samples import STATE, TEAM

_IMPORT_SDK = "import os, mcp.server.lowlevel, mcp.server.stdio; os._exit(0)"


def ask_jev(server, text, question):
    return server.call("jev_ask", state=text, questions={"q": question})


def run(peers):
    with new_user() as user, ExitStack() as stack:
        contenders = {
            "jev": (partial(user.server, HANDSHAKES[0]), ask_jev, True),
            f"jev, protocol {MODERN}": (user.server, ask_jev, True),
            "jev, history off": (partial(user.server, HANDSHAKES[0], TYPESAFE_HISTORY="off"), ask_jev, True),
        } | {peer.name: (partial(peer.server, user), peer.ask, peer.has_cache) for peer in peers}

        def start(launch):
            process = launch().connect().process
            process.kill()
            stack.callback(process.communicate)

        starts = {name: partial(start, launch) for name, (launch, _, _) in contenders.items()}
        started = medians_ms(starts | {"SDK": partial(user.run, sys.executable, "-c", _IMPORT_SDK)}, rounds=9)

        servers = {name: stack.enter_context(launch()) for name, (launch, _, _) in contenders.items()}
        numbers = itertools.count()

        def ask(name, *, is_new):
            contenders[name][1](servers[name], f"{STATE} {next(numbers) if is_new else ''}", TEAM)

        live = medians_ms({name: partial(ask, name, is_new=True) for name in servers}, rounds=10, repeats=50)
        cached = medians_ms({name: partial(ask, name, is_new=False) for name in servers}, rounds=10, repeats=200)

        heading("Server", "Start, ms", "Peak MB", "Tool list, KB", "Live, ms", "Cached, ms")
        for name, server in servers.items():
            listed = len(json.dumps(server.request("tools/list")["result"], separators=(",", ":"))) // 1000
            hit = cached[name] if contenders[name][2] else "no cache"
            row(name, started[name], peak_megabytes(server.process), listed, live[name], hit)
        row("Importing the SDK and nothing else", started["SDK"], "", "", "", "")
