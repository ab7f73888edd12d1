"""Which paths may be read, sent and written."""

import os
import posixpath
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path, PurePath

from jev_plugin.config.settings import Settings
from jev_plugin.errors import invalid
from jev_plugin.privacy.credential_files import is_credential_file
from jev_plugin.privacy.paths import (
    as_posix,
    as_prefix,
    as_spelt_on_disk,
    in_both_forms,
    is_glob,
    is_network_path,
    real_path,
)
from jev_plugin.privacy.permission_rules import PermissionRules

__all__ = ["Workspace", "current_project", "is_glob", "is_too_wide", "real_path"]

_NEVER_WRITTEN = {".git", ".claude"}
_REASONS = {"deny": "denied by Claude Code settings", "ask": "under an ask rule in Claude Code settings"}


def current_project() -> Path:
    return Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).resolve()


@dataclass(frozen=True)
class Workspace:
    """A tool is confined to the project. The command line is not, because the user typed the path."""

    root: Path  # what relative paths start from
    settings: Settings
    confined: bool
    added: tuple[Path, ...] = ()  # folders that the client allows too
    started_in: Path | None = None  # the project that the agent left for a worktree; it stays allowed, with its rules

    def starting_from(self, folder: Path) -> Workspace:
        """For reading a run's source again. The run may have been made in another folder of the same project."""
        return self if folder == self.root else replace(self, root=folder, started_in=self.started_in or self.root)

    def locate(self, name: str) -> Path:
        """The absolute path with its links still in place, once its target is known to be allowed."""
        if not name.strip() or "\0" in name:
            raise invalid("A path is empty or holds a NUL. Name a file, a folder or a glob.")
        self.refuse_network_path(name)
        path = Path(os.path.normpath(self.root / os.path.expanduser(name)))
        path = as_spelt_on_disk(path)
        real = real_path(path)
        if self.allows(real):
            return path
        if real.is_relative_to(self.root):
            raise invalid(
                f"The project folder is {self.root}, a home or root folder, which tools never treat as a project. "
                f"Start the client in the project's own folder, or {self._how_to_allow(real)}"
            )
        raise invalid(
            f"{name} leads outside the project ({self.root}). Copy it into the project, or {self._how_to_allow(real)}"
        )

    def refuse_network_path(self, name: str) -> None:
        """Call this before anything looks a name up on the disk. A share that the user has allowed passes."""
        if not is_network_path(name):
            return
        path = PurePath(os.path.normpath(name))
        if not any(map(path.is_relative_to, (*self._projects, *self.added, *self.settings.allowed_dirs))):
            raise invalid(
                f"{name} is a network path, which is not opened. Copy the file into the project, or have the user add "
                f"its folder to JEV_ALLOWED_DIRS in {self.settings.env_file}."
            )

    def locate_for_writing(self, name: str) -> Path:
        typed = self.locate(name)
        path = real_path(typed)
        rules = PermissionRules(("Edit", "Write"), self._projects) if self.confined else None
        for route in (typed, path):
            # A project may itself lie under `.claude`, as a worktree does.
            inner = route.relative_to(self.root) if route.is_relative_to(self.root) else route
            if _NEVER_WRITTEN & {part.lower() for part in inner.parts}:
                raise invalid(f"{name} is under .git or .claude, where nothing is written. Choose another folder.")
            if rules and (verdict := rules.verdict(*_split(route))):
                raise invalid(f"{name} is not written, since editing it is {_REASONS[verdict]}. Choose another path.")
        return path

    def readable_file(self, name: str) -> Path:
        """One file that was named outright."""
        self.read_deny_rules_again()
        path = self.locate(name)
        if not os.path.isfile(path):
            kind = "is not a regular file" if os.path.exists(path) else f"does not exist (looked for {path})"
            raise invalid(f"{name} {kind}. Name a saved file; a folder, a pipe or a device cannot be read here.")
        if reason := self.withheld(path) or self.withheld(real_path(path)):
            raise invalid(f"{name} is never sent ({reason}). Copy what is safe to judge into another file.")
        return path

    def allows(self, real: Path) -> bool:
        return not self.confined or any(real.is_relative_to(folder) for folder in self._allowed_folders)

    def withheld(self, path: str | PurePath) -> str | None:
        """Why the file at this absolute path must not leave the machine, if it must not."""
        folder, name = _split(path)
        if is_credential_file(folder.removeprefix(self._lower_prefix), name):
            return "credential file"
        verdict = self._read_rules.verdict(folder, name)
        if not (verdict or (folder.isascii() and name.isascii())):  # a rule may be typed in the other Unicode form
            spellings = zip(in_both_forms(folder), in_both_forms(name), strict=True)
            verdict = next(filter(None, starmap(self._read_rules.verdict, spellings)), None)
        return _REASONS[verdict] if verdict else None

    def name_of(self, path: str | PurePath) -> str:
        return as_posix(path).removeprefix(self._prefix)

    def read_deny_rules_again(self) -> None:
        """A server lives long, and the user may add a rule meanwhile."""
        self.__dict__.pop("_read_rules", None)

    @cached_property
    def _read_rules(self) -> PermissionRules:
        return PermissionRules(("Read",), self._projects)

    @property
    def _projects(self) -> list[Path]:
        return [self.root, self.started_in] if self.started_in else [self.root]

    @cached_property
    def _prefix(self) -> str:
        return as_prefix(self.root)

    @cached_property
    def _lower_prefix(self) -> str:
        return self._prefix.lower()

    @cached_property
    def _allowed_folders(self) -> list[Path]:
        offered = [folder for folder in (*self._projects, *self.added) if not is_too_wide(folder)]
        # A relative entry would mean a different folder in every project.
        return offered + [real_path(folder) for folder in self.settings.allowed_dirs if folder.is_absolute()]

    def _how_to_allow(self, real: Path) -> str:
        folder = real if os.path.isdir(real) else real.parent
        return (
            f"have the user add the line JEV_ALLOWED_DIRS={folder} to {self.settings.env_file} (join several with "
            f"{os.pathsep!r})."
        )


def is_too_wide(folder: Path) -> bool:
    return real_path(Path.home()).is_relative_to(folder) or folder.parent == folder


def _split(path: str | PurePath) -> tuple[str, str]:
    """The folder with its slash, and the name. Both are in lower case, because many disks ignore it."""
    text = as_posix(path).lower()
    if "./" in text:  # a path from a diff may hold `..`
        text = posixpath.normpath(text)
    folder, slash, name = text.rpartition("/")
    return folder + slash, name
