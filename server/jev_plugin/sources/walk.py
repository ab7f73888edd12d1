"""Finds the files of a folder or a glob, without entering what git ignores."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

lazy from wcmatch import glob

from jev_plugin.errors import invalid
from jev_plugin.privacy.checkouts import CLAUDE_WORKTREES, find_checkout
from jev_plugin.privacy.git_ignore import Rules, ignored_in, rules_inherited_by, rules_of_folder
from jev_plugin.privacy.paths import as_prefix, in_both_forms, is_glob, real_path
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.atomic_file import DRAFT_SUFFIX
from jev_plugin.sources.exclusions import Exclusions

_LINK = "link"
_UNREADABLE = "unreadable folder"
PASSED_OVER = ("/.git", "/.jev/project-id", DRAFT_SUFFIX)  # how the paths of git's and our own files end

_IsExcluded = Callable[[str, bool], bool]  # of a path, and whether it is a folder


class Found(NamedTuple):
    path: str  # absolute, with forward slashes
    skipped: str | None = None


def find_files(workspace: Workspace, name: str, exclusions: Exclusions | None = None) -> Iterator[Found]:
    """In name order. A folder that is named outright is read even if git ignores it."""
    base, pattern = _split_glob(workspace, name)
    matcher = _compile(pattern, name)
    if not os.path.isdir(base):
        return
    # The walk takes the real way, since git's rules know no other. Paths are given back as they were typed.
    real = real_path(base)
    prefix, real_prefix = as_prefix(base), as_prefix(real)

    def is_excluded(entry: str, is_folder: bool) -> bool:
        return exclusions.has(prefix + entry[len(real_prefix) :], is_folder=is_folder) if exclusions else False

    for entry, skipped in _walk_from(real, None if "**" in pattern else pattern.count("/"), is_excluded):
        inner = entry[len(real_prefix) :]
        if (
            matcher
            and not any(map(matcher.match, (inner,) if inner.isascii() else in_both_forms(inner)))
            and skipped != _UNREADABLE
        ):
            continue
        path = prefix + inner
        if reason := workspace.withheld(path):
            yield Found(path, reason)
        elif skipped == _LINK or (prefix != real_prefix and not skipped):
            yield Found(path, _fault_of_link(workspace, path))
        else:
            yield Found(path, skipped)


def _split_glob(workspace: Workspace, name: str) -> tuple[Path, str]:
    """The folder to start from, and the pattern beneath it. A folder's real name may look like a glob."""
    workspace.refuse_network_path(name)
    parts = Path(name).parts
    fixed = len(parts)
    while fixed and is_glob(str(Path(*parts[:fixed]))) and not os.path.isdir(workspace.root.joinpath(*parts[:fixed])):
        fixed -= 1
    return workspace.locate(str(Path(*parts[:fixed]))), "/".join(parts[fixed:]) or "**"


def _compile(pattern: str, name: str) -> re.Pattern[str] | None:
    """None stands for a pattern that matches every file."""
    if pattern in ("**", "**/*"):
        return None
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX | glob.IGNORECASE
    try:
        alternatives, _ = glob.translate(pattern, flags=flags)
        return re.compile("|".join(alternatives))
    except Exception as error:  # wcmatch has no base class of its own
        raise invalid(f"The glob {name} cannot be used: {error}") from None


def _fault_of_link(workspace: Workspace, path: str) -> str | None:
    real = real_path(path)
    if not workspace.allows(real):
        return "link that leads outside the project"
    return workspace.withheld(real) if os.path.isfile(real) else "link to a folder or to nothing"


def _walk_from(start: Path, depth: int | None, is_excluded: _IsExcluded) -> Iterator[tuple[str, str | None]]:
    checkout = find_checkout(start)
    rules = rules_inherited_by(start, checkout) if checkout else ()
    # A glob over the whole checkout does not mean the copies in its worktrees too. One that starts nearer them does.
    copies = checkout.linked_worktrees() if checkout and checkout.top == start else ()
    return _walk(as_prefix(start), rules, depth, (CLAUDE_WORKTREES, *map(as_prefix, copies)), is_excluded)


def _walk(
    folder: str, rules: Rules, depth: int | None, copies: tuple[str, ...], is_excluded: _IsExcluded
) -> Iterator[tuple[str, str | None]]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=attrgetter("name"))
    except OSError:
        yield folder, _UNREADABLE
        return
    rules += rules_of_folder(folder)
    ignored = ignored_in(folder, rules)
    for entry in entries:
        path = folder + entry.name
        if path.endswith(PASSED_OVER) or is_excluded(path, entry.is_dir(follow_symlinks=False)):
            continue
        if (
            sys.platform == "win32"
            and entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        ):
            yield path, _LINK  # a junction, which Windows does not count as a symbolic link
        elif entry.is_dir(follow_symlinks=False):
            subfolder = path + "/"
            if depth != 0 and not subfolder.endswith(copies) and not ignored.has(entry.name, is_folder=True):
                yield from _walk(subfolder, rules, None if depth is None else depth - 1, copies, is_excluded)
        elif ignored.has(entry.name, is_folder=False):
            yield path, "git-ignored"
        elif entry.is_symlink():
            yield path, _LINK
        else:
            yield path, None if entry.is_file() else "not a regular file"
