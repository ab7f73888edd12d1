"""What installing the project as a user would takes: its files as a git repository, and uv."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = os.environ.get("UV") or shutil.which("uv")
OUTER_ENVIRONMENT = dict(os.environ)  # before a test scrubs it
GIT_IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
_PASSED_ON = ("UV_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SYSTEMROOT", "TEMP")


def installer_environment():
    """uv keeps its cache and its package index under another HOME."""
    cache = subprocess.check_output([UV, "cache", "dir"], env=OUTER_ENVIRONMENT, encoding="utf-8").strip()
    return {name: value for name, value in OUTER_ENVIRONMENT.items() if name.upper().startswith(_PASSED_ON)} | {
        "PATH": os.pathsep.join([str(Path(UV).parent), str(Path(shutil.which("git")).parent), os.defpath]),
        "UV_CACHE_DIR": cache,
        "UV_PYTHON": os.path.realpath(sys.executable),
    }


def commit_a_copy(folder):
    """Of the working tree, so that a change is tested before it is committed."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, env=OUTER_ENVIRONMENT, encoding="utf-8").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in (["init", "-q"], ["add", "-A"], [*GIT_IDENTITY, "commit", "-qm", "Copy"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


def start_hook():
    """Its command, as Claude Code runs it."""
    (hook,) = json.loads((ROOT / "hooks" / "hooks.json").read_bytes())["hooks"]["SessionStart"][0]["hooks"]
    assert hook["command"] == "uv"
    return [require(UV, "uv"), *(word.replace("${CLAUDE_PLUGIN_ROOT}", str(ROOT)) for word in hook["args"])]


def require(program, what):
    """A machine may lack it. CI may not."""
    if not program:
        (pytest.fail if OUTER_ENVIRONMENT.get("CI") else pytest.skip)(f"{what} is missing")
    return str(program)
