"""Finds the git working tree that holds a folder, from git's own files and without running git."""

import os
from dataclasses import dataclass
from pathlib import Path

_LONGEST_POINTER_BYTES = 8192


@dataclass(frozen=True)
class Checkout:
    """A working tree of a git repository. Every path is absolute, with its links resolved."""

    top: Path
    main: Path  # the main working tree, which is `top` unless this is a linked worktree
    common_dir: Path  # the `.git` directory that all the repository's worktrees share
    git_dir: Path  # this working tree's own part of it


def find_checkout(folder: Path) -> Checkout | None:
    """The innermost working tree that holds the folder. A submodule is a repository of its own."""
    real = Path(os.path.realpath(folder))
    for top in (real, *real.parents):
        marker = top / ".git"
        git_dir = Path(os.path.realpath(marker)) if os.path.isdir(marker) else _follow(marker, prefix="gitdir:")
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
    """The directory that one of git's one-line files names, if it exists."""
    if not os.path.isfile(pointer):
        return None
    try:
        with pointer.open("rb") as file:
            line = os.fsdecode(file.readline(_LONGEST_POINTER_BYTES))
        target = line.removeprefix(prefix).strip()
        if not line.startswith(prefix) or not target:
            return None
        directory = Path(os.path.realpath(pointer.parent / target))
    except (OSError, ValueError):
        return None
    return directory if os.path.isdir(directory) else None
