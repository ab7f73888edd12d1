"""The released version, from the repository's history. It runs on this environment's packages."""

import io
import subprocess
import sys
import tarfile

from tests.support.installing import OUTER_ENVIRONMENT, ROOT

RELEASE = "844de05"  # 0.1.0
FORMAT_2 = "d2829ef"  # a commit that writes format 2


def released_jev(folder, commit=RELEASE):
    """Unpacks it, and returns the command that stands for its `jev`. None if this clone lacks the commit."""
    archive = subprocess.run(
        ["git", "archive", commit, "server"], cwd=ROOT, env=OUTER_ENVIRONMENT, capture_output=True, check=False
    )
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    launcher = folder / "server" / "jev.py"  # a script's own folder comes first on the import path
    launcher.write_text("from jev_plugin.cli.main import main\nraise SystemExit(main())\n", encoding="utf-8")
    return [sys.executable, launcher]
