"""Starts the dashboard, and ends it when nobody has used it for a while."""

import os
import socket
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress

lazy import uvicorn

from jev_plugin.errors import JevError, invalid
from jev_plugin.session import AsyncJev
lazy from jev_plugin.dashboard.app import build_app
lazy from jev_plugin.dashboard.guard import Access

# For Windows. A venv's python.exe starts the real one, which would open a window if it had no console to inherit.
_OWN_HIDDEN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def serve_dashboard(open_session: Callable[[], AsyncJev], port: int, idle_s: float, *, open_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise invalid(f"Cannot listen on port {port}: {error.strerror}. Leave out --port to get a free one.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    access, port = Access(), listener.getsockname()[1]
    server = uvicorn.Server(
        uvicorn.Config(build_app(open_session, access, port), log_level="error", lifespan="off", ws="none")
    )
    link = f"http://127.0.0.1:{port}/#code={access.code}"
    print(
        f"The dashboard is at {link} (the link works once; it exits after {idle_s / 60:g} idle minutes)",
        flush=True,
    )

    def exit_when_idle() -> None:
        while (left := access.last_used + idle_s - time.monotonic()) > 0:
            time.sleep(left)
        server.should_exit = True

    threading.Thread(target=exit_when_idle, daemon=True).start()
    # Without a screen, a text browser would take the terminal and use up the link.
    if open_browser and (
        sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    ):
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run(sockets=[listener])


def start_detached(flags: list[str]) -> str:
    """The line with the link, from a process that outlives this one."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "jev_plugin.cli", "ui", *flags],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=_OWN_HIDDEN_CONSOLE,
        encoding="utf-8",
    )
    line = child.stdout.readline().strip() if child.stdout else ""
    if "#code=" not in line:
        raise JevError("network", f"The dashboard did not start. {line}")
    return line
