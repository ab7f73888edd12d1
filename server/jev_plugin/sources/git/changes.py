"""The changed files of the working tree, the index or a range. Their paths are git's own."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from jev_plugin.privacy.checkouts import CLAUDE_WORKTREES
from jev_plugin.privacy.paths import real_path
from jev_plugin.sources.git.patches import Patch, as_added, hunks_missing_from, split_by_file
from jev_plugin.sources.git.repository import Repository
from jev_plugin.sources.git.revisions import head_or_nothing
from jev_plugin.sources.readers.files import MAX_WHOLE_FILE_BYTES
from jev_plugin.sources.walk import PASSED_OVER

_DIFF_OPTIONS = (
    *("--patch", "--unified=3", "--diff-algorithm=myers", "--indent-heuristic", "--find-renames", "-l1000"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--full-index", "--src-prefix=a/", "--dst-prefix=b/"),
    *("--submodule=short", "--ignore-submodules=dirty"),  # to see if one is dirty, git would run inside it
    "--diff-filter=ADMRT",  # a file with a conflict has no patch in the index
)
_BINARY_TEST_BYTES = 8_000  # as in git
_FILTERED = "has a git filter, which is not run; use git:staged"


def between(repository: Repository, base: str, commit: str) -> list[Patch]:
    return _diff(repository, "diff-tree", "-r", base, commit)


def staged(repository: Repository) -> list[Patch]:
    patches = _in_index(repository, head_or_nothing(repository))
    entries = repository.git.names("ls-files", "-z", "--unmerged", "--", *repository.pathspecs)
    conflicts = dict.fromkeys(entry.partition("\t")[2] for entry in entries)
    return patches + [Patch(path, path, skipped="unresolved conflict") for path in conflicts]


def uncommitted(repository: Repository, may_read: Callable[[str], bool]) -> Iterator[Patch]:
    """The working tree against the last commit, and the staged hunks that it no longer holds.

    An untracked file that may not be read is only named.
    """
    head = head_or_nothing(repository)
    tracked = _diff(repository, "diff-index", head)
    others = repository.git.names("ls-files", "-z", "--others", "--exclude-standard", "--", *repository.pathspecs)
    untracked = [path for path in others if not _is_passed_over(f"/{path}")]
    filtered = _with_a_filter(repository, [patch.path for patch in tracked] + untracked)
    for patch in tracked:
        yield patch._replace(skipped=_FILTERED) if patch.path in filtered else patch
    bodies: defaultdict[str, bytes] = defaultdict(bytes)
    for patch in tracked:
        bodies[patch.path] += patch.body  # a file that became a link has two patches
    for patch in _in_index(repository, head):
        if patch.path not in filtered and (undone := hunks_missing_from(bodies[patch.path], patch.body)):
            yield patch._replace(body=undone)
    for path in untracked:
        if path.endswith("/"):
            yield Patch(path[:-1], path[:-1], skipped="another git repository")
        elif path in filtered:
            yield Patch(path, path, skipped=_FILTERED)
        else:
            yield _new_file(repository.git.folder, path) if may_read(path) else Patch(path, path)


def _in_index(repository: Repository, head: str) -> list[Patch]:
    return _diff(repository, "diff-index", "--cached", "--ita-invisible-in-index", head)


def _diff(repository: Repository, command: str, *words: str) -> list[Patch]:
    return list(split_by_file(repository.git.run(command, *_DIFF_OPTIONS, *words, "--", *repository.pathspecs)))


def _is_passed_over(path: str) -> bool:
    return path.endswith(PASSED_OVER) or (path.endswith("/") and CLAUDE_WORKTREES in path)


def _with_a_filter(repository: Repository, paths: list[str]) -> set[str]:
    """Unfiltered, such a file is not what git would store. With git-crypt, it is the secret in plain text."""
    git = repository.git
    if not (git.filters and paths):
        return set()
    asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = git.names("check-attr", "-z", "--stdin", "filter", stdin=asked)
    return {path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in git.filters}


def _new_file(top: Path, path: str) -> Patch:
    file = top / path
    if file.is_symlink() or real_path(file) != file:
        return Patch(path, path, skipped="link")
    try:
        if not file.is_file():
            return Patch(path, path, skipped="not a regular file")
        with file.open("rb") as opened:
            start = opened.read(_BINARY_TEST_BYTES)
            if b"\0" in start:
                return Patch(path, path, skipped="binary")
            if os.fstat(opened.fileno()).st_size > MAX_WHOLE_FILE_BYTES:
                return Patch(path, path, skipped=f"over {MAX_WHOLE_FILE_BYTES >> 20} MiB")
            return Patch(path, path, as_added(start + opened.read(MAX_WHOLE_FILE_BYTES)))
    except OSError:
        return Patch(path, path, skipped="unreadable file")
