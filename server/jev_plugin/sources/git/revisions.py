"""From the revisions that a user typed to the hashes of commits. No other command is given the typed text."""

import re
from typing import NamedTuple

from jev_plugin.errors import JevError, invalid
from jev_plugin.sources.git.process import GitFailed
from jev_plugin.sources.git.repository import Repository

FETCH_MORE = "Fetch more with `git fetch --unshallow`; in GitHub Actions, set fetch-depth: 0."
_FORMS = "Use git:changes, git:staged, a commit such as git:HEAD, or a range such as git:main...HEAD."
_HASH = re.compile(r"[0-9a-f]{40,64}")
_IN_BRACES = re.compile(r"\{[^{}]*\}")  # as the time in `main@{10:30}`


class Range(NamedTuple):
    left: str | None  # None for a single revision
    right: str
    is_from_merge_base: bool = False


def resolve(repository: Repository, text: str) -> Range:
    for dots in ("...", ".."):
        if dots in text:
            left, right = (_commit(repository, side or "HEAD") for side in text.split(dots, 1))
            return Range(left, right, is_from_merge_base=dots == "...")
    return Range(None, _commit(repository, text))


def base_of(repository: Repository, revisions: Range) -> str:
    """What the right side is compared with. For a single commit that is its first parent."""
    source = repository.git.source
    if revisions.left is None:
        parent = recorded_parent(repository, revisions.right)
        if parent and repository.is_shallow and not _find(repository, parent):
            raise invalid(f"{source} needs that commit's parent, which this shallow clone lacks. {FETCH_MORE}")
        return parent or _empty_tree(repository)
    if not revisions.is_from_merge_base:
        return revisions.left
    try:
        return repository.git.line("merge-base", revisions.left, revisions.right)
    except GitFailed:
        if repository.is_shallow:
            raise invalid(
                f"This shallow clone lacks the commit where the sides of {source} part. {FETCH_MORE}"
            ) from None
        raise invalid(f"The sides of {source} share no history. Use two dots to compare them as they are.") from None


def head_or_nothing(repository: Repository) -> str:
    """Before the first commit, every file is new."""
    return _find(repository, "HEAD") or _empty_tree(repository)


def recorded_parent(repository: Repository, commit: str) -> str | None:
    """From the commit itself, since git's other commands show none at the edge of a shallow clone."""
    second_line = repository.git.run("cat-file", "commit", commit).split(b"\n", 2)[1]
    return second_line.removeprefix(b"parent ").decode() if second_line.startswith(b"parent ") else None


def _commit(repository: Repository, name: str) -> str:
    source = repository.git.source
    if not name or name.startswith("-") or not name.isprintable():
        raise invalid(f"{source} names no revision, and git's options cannot be given. {_FORMS}")
    # `HEAD:folder` would show the folder's files without the path that a deny rule knows them by.
    if ":" in _IN_BRACES.sub("", name):
        raise invalid(f"{source} names a path inside a commit, but only whole commits are read. {_FORMS}")
    if commit := _find(repository, name):
        return commit
    raise _unknown(repository, name)


def _find(repository: Repository, name: str) -> str | None:
    try:
        found = repository.git.line("rev-parse", "--verify", "--quiet", name)
        if not _HASH.fullmatch(found):
            return None
        return repository.git.line("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")
    except GitFailed:
        return None


def _unknown(repository: Repository, name: str) -> JevError:
    start = f"{name!r} in {repository.git.source} is not a commit of this"
    if repository.is_shallow:
        return invalid(f"{start} shallow clone. {FETCH_MORE} A branch that was only fetched is named origin/NAME.")
    if not _find(repository, "HEAD"):
        return invalid(f"{start} repository, whose branch has no commit yet. Use git:changes or git:staged.")
    return invalid(f"{start} repository. {_FORMS} A branch that was only fetched is named origin/NAME.")


def _empty_tree(repository: Repository) -> str:
    """Its hash depends on the repository's algorithm. Without -w nothing is written."""
    return repository.git.line("hash-object", "-t", "tree", "--stdin")
