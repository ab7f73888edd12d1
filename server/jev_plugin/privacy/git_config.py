"""Asks git where the user's own ignore file is, since only git knows all its configuration files and includes."""

import os
import shutil
import subprocess
from pathlib import Path

from jev_plugin.privacy.checkouts import Checkout
from jev_plugin.privacy.paths import is_network_path

_TIMEOUT_S = 5


def excludes_file(checkout: Checkout) -> Path:
    """The file that `core.excludesFile` names, or else git's default."""
    configured = _configured_path(checkout, "core.excludesFile")
    if configured is None or (is_network_path(configured) and not is_network_path(str(Path.home()))):
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    return checkout.top / configured


def _configured_path(checkout: Checkout, key: str) -> str | None:
    git = find_git()
    if git is None:
        return None
    try:
        # `git config` runs no hook, filter or monitor that the repository names.
        done = subprocess.run(
            [git, "--no-pager", "config", "--null", "--path", "--get", key],
            cwd=checkout.top,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        )
    except OSError, subprocess.SubprocessError:  # also when the key is not set
        return None
    return os.fsdecode(done.stdout).removesuffix("\0")


def find_git() -> str | None:
    """Only in the PATH's absolute folders. A plain search could find a `git` that the project itself holds."""
    name = "git.exe" if os.name == "nt" else "git"
    candidates = (Path(folder, name) for folder in os.get_exec_path())
    return next((str(path) for path in candidates if path.is_absolute() and shutil.which(path)), None)
