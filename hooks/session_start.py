"""Says nothing when all is well, and one line to the user when it is not. It never fails the session.

It runs on whichever Python uv finds, because on the first launch the server is still installing.
"""

import json
import os
import subprocess
from pathlib import Path

_SIGNS_OF_A_SETUP = (
    "CLAUDE_PLUGIN_OPTION_API_KEY",
    "TYPESAFE_API_KEY",
    "TYPESAFE_API_KEY_FILE",
    "TYPESAFE_BASE_URL",
    "TYPESAFE_API_URL",
    "JEV_PROVIDER",
)
_NO_KEY = "jev: No API key yet. Run /plugin configure jev@jev, or /jev:setup for the other ways."


def main() -> None:
    scripts = Path(os.environ["CLAUDE_PLUGIN_DATA"], "venv", "Scripts" if os.name == "nt" else "bin")
    suffix = ".exe" if os.name == "nt" else ""
    if os.path.exists(scripts / f"jev{suffix}") and os.path.exists(python := scripts / f"python{suffix}"):
        subprocess.run([python, "-P", "-m", "jev_plugin.cli", "session-start"], stderr=subprocess.DEVNULL, check=False)
    elif not _is_anything_set_up():
        print(json.dumps({"systemMessage": _NO_KEY}))


def _is_anything_set_up() -> bool:
    homes = (os.environ.get("JEV_HOME") or "~/.jev", os.environ.get("JEV_BRIDGE_HOME") or "~/.jev-bridge")
    has_file = any(os.path.exists(Path(home, ".env").expanduser()) for home in homes)
    return has_file or any(map(os.environ.get, _SIGNS_OF_A_SETUP))


main()
