"""Finds the git working tree that holds a folder, from git's own files and without running git."""

import os
from dataclasses import dataclass
from pathlib import Path

from jev_plugin.privacy.paths import is_network_path, real_path

CLAUDE_WORKTREES = "/.claude/worktrees/"  # where Claude Code keeps the worktrees that it makes
_LONGEST_POINTER_BYTES = 8192


@dataclass(frozen=True)
class Checkout:
    """A working tree of a git repository. Every path is absolute, with its links resolved."""

    top: Path
    main: Path  # the main working tree, which is `top` unless this is a linked worktree
    common_dir: Path  # the `.git` directory that all the repository's worktrees share
    git_dir: Path  # this working tree's own part of it

    def linked_worktrees(self) -> set[Path]:
        """The top of each working tree of this repository, except the main one."""
        markers = (_follow(pointer) for pointer in self.common_dir.glob("worktrees/*/gitdir"))
        # Git's list lacks this one if it was moved by hand.
        return {self.top, *(marker.parent for marker in markers if marker)} - {self.main}


def find_checkout(folder: Path) -> Checkout | None:
    """The innermost working tree that holds the folder. A submodule is a repository of its own."""
    real = real_path(folder)
    for top in (real, *real.parents):
        marker = top / ".git"
        git_dir = real_path(marker) if os.path.isdir(marker) else _follow(marker, prefix="gitdir:")
        if git_dir is not None:
            return _describe(top, git_dir)
    return None


def _describe(top: Path, git_dir: Path) -> Checkout:
    common_dir = _follow(git_dir / "commondir")
    if common_dir is None:
        return Checkout(top=top, main=top, common_dir=git_dir, git_dir=git_dir)
    # A bare repository has no main working tree, so its own folder stands in, as in `git worktree list`.
    main = common_dir.parent if common_dir.name == ".git" else common_dir
    return Checkout(top=top, main=main, common_dir=common_dir, git_dir=git_dir)


def _follow(pointer: Path, prefix: str = "") -> Path | None:
    """The path that one of git's one-line files names, if it exists."""
    if not os.path.isfile(pointer):
        return None
    try:
        with pointer.open("rb") as file:
            line = os.fsdecode(file.readline(_LONGEST_POINTER_BYTES))
        name = line.removeprefix(prefix).strip()
        if not line.startswith(prefix) or not name:
            return None
        if is_network_path(name) and not is_network_path(str(pointer)):
            return None
        target = real_path(pointer.parent / name)
    except OSError, ValueError:
        return None
    return target if os.path.exists(target) else None
