"""Runs git so that it only reads, within limits of time and size.

Callers use plumbing commands alone. Unlike `git diff` and `git log`, those never refresh the index, check a signature,
or heed the settings that restyle output. What they would still heed is overridden here.
"""

import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from jev_plugin.errors import JevError, invalid, shortened
from jev_plugin.privacy.git_config import find_git
from jev_plugin.sources.documents import MAX_FILE_BYTES
from jev_plugin.sources.readers.files import MAX_WHOLE_FILE_BYTES

_TIMEOUT_S = 120
_MOST_ERROR_BYTES = 65_536
_SETTINGS = (
    "core.fsmonitor=",  # an old git would take `false` for the name of a program
    f"core.hooksPath={os.devnull}",
    "core.quotePath=true",
    f"core.bigFileThreshold={MAX_WHOLE_FILE_BYTES}",  # a larger file counts as binary
    "diff.default.binary=auto",
    "diff.suppressBlankEmpty=false",
)
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # for a git too old to know the one above
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_UNWANTED_VARIABLES = (
    "GIT_CONFIG",  # only `git config` heeds it, and would then not list the filters that other commands run
    *("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF"),
    *("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)


class GitFailed(JevError):
    def __init__(self, source: str, complaint: str) -> None:
        is_partial = "promisor" in complaint or "lazy fetch" in complaint
        if is_partial:
            message = "needs files that this partial clone lacks. Run `git diff` on the same range, which fetches them."
        else:
            message = f"cannot be read. Put right what git reports: {shortened(complaint, 400)}"
        super().__init__("validation", f"{source} {message}")
        self.complaint = complaint


@dataclass(frozen=True)
class Git:
    source: str  # as the user named it, for messages
    folder: Path
    environment: Mapping[str, str]
    filters: frozenset[str] = frozenset()  # the names of those that are turned off

    def without_filters(self) -> Git:
        """Git has no switch for all clean filters, so each one that is configured is emptied."""
        keys = self.names("config", "--null", "--name-only", "--list")
        names = {key[len("filter.") :].rpartition(".")[0] for key in keys if key.startswith("filter.")}
        if odd := next((name for name in names if "=" in name), None):
            raise invalid(f"git's filter {odd!r} cannot be turned off, because of the = in its name. Rename it.")
        return replace(self, filters=frozenset(names))

    def line(self, *words: str) -> str:
        return os.fsdecode(self.run(*words)).removesuffix("\n")

    def names(self, *words: str, stdin: bytes = b"") -> list[str]:
        """For a command that ends each with a NUL."""
        return os.fsdecode(self.run(*words, stdin=stdin)).split("\0")[:-1]

    def run(self, *words: str, stdin: bytes = b"") -> bytes:
        # Files in place of two more pipes, so that neither side can wait for the other.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as complaints:
            given.write(stdin)
            given.seek(0)
            try:
                process = subprocess.Popen(
                    [*self._command(), *words],
                    cwd=self.folder,
                    env=self._variables(),
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=complaints,
                )
            except OSError as error:
                raise invalid(f"{self.source} needs git, which did not start: {error.strerror}.") from None
            output = self._output_of(process)
            if process.returncode:
                complaints.seek(0)
                raise GitFailed(self.source, complaints.read(_MOST_ERROR_BYTES).decode(errors="replace"))
        return output

    def check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise JevError(
                "too_large",
                f"{self.source} is over the limit of {MAX_FILE_BYTES >> 20} MiB. "
                "Name a shorter range, or have git ignore generated files.",
            )

    def _command(self) -> list[str]:
        program = find_git()
        if program is None:
            raise invalid(f"{self.source} needs git, which is not on the PATH. Install it, or name a saved .diff file.")
        emptied = [f"filter.{name}.{key}=" for name in self.filters for key in ("clean", "process", "required")]
        return [program, "--no-pager", *(word for setting in (*_SETTINGS, *emptied) for word in ("-c", setting))]

    def _variables(self) -> dict[str, str]:
        return {name: value for name, value in self.environment.items() if name not in _UNWANTED_VARIABLES} | _VARIABLES

    def _output_of(self, process: subprocess.Popen[bytes]) -> bytes:
        is_late = threading.Event()

        def stop() -> None:
            is_late.set()
            process.kill()

        timer = threading.Timer(_TIMEOUT_S, stop)
        timer.daemon = True
        with process:
            timer.start()
            try:
                assert process.stdout is not None
                output: bytes = process.stdout.read(MAX_FILE_BYTES + 1)
                self.check_size(len(output))
                process.wait()
            finally:
                timer.cancel()
                process.kill()
        if is_late.is_set():
            raise JevError("timeout", f"git took over {_TIMEOUT_S} seconds for {self.source}. Name a shorter range.")
        return output
