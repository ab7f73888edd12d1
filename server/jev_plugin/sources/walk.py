"""Finds the files of a folder or a glob, without entering what git ignores."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec
from wcmatch import glob

from jev_plugin.errors import invalid
from jev_plugin.privacy.workspace import Workspace, is_glob, real_path
from jev_plugin.sources.atomic_file import DRAFT_SUFFIX

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX | glob.IGNORECASE

Rules = tuple[tuple[str, GitIgnoreSpec], ...]  # the folder that each ignore file governs, outermost first


class Found(NamedTuple):
    path: Path
    skipped: str | None = None


def find_files(workspace: Workspace, name: str) -> Iterator[Found]:
    """In name order. A folder that is named outright is read even if git ignores it."""
    parts = Path(name).parts
    fixed = len(parts)
    while fixed and is_glob(str(Path(*parts[:fixed]))) and not os.path.isdir(workspace.root.joinpath(*parts[:fixed])):
        fixed -= 1
    base = workspace.locate(str(Path(*parts[:fixed])))
    pattern = "/".join(parts[fixed:]) or "**"
    try:
        matcher = glob.compile(pattern, flags=_FLAGS)
    except Exception as error:  # wcmatch has no base class of its own
        raise invalid(f"The glob {name} cannot be used: {error}") from None
    depth = None if "**" in pattern else pattern.count("/")
    prefix = base.as_posix().rstrip("/") + "/"
    has_links = real_path(base) != base
    for entry, skipped in _walk(prefix, _inherited_rules(base), depth) if os.path.isdir(base) else ():
        if skipped == "unreadable folder" or matcher.match(entry[len(prefix) :]):
            path = Path(entry)
            is_linked = skipped == "link" or (has_links and not skipped)
            yield Found(path, workspace.withheld(path) or (_fault_of_link(workspace, path) if is_linked else skipped))


def _fault_of_link(workspace: Workspace, path: Path) -> str | None:
    real = real_path(path)
    if not workspace.allows(real):
        return "link that leads outside the project"
    return workspace.withheld(real) if os.path.isfile(real) else "link to a folder or to nothing"


def _walk(folder: str, rules: Rules, depth: int | None) -> Iterator[tuple[str, str | None]]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield folder, "unreadable folder"
        return
    if any(entry.name == ".gitignore" for entry in entries):
        rules += _rules_in(Path(folder, ".gitignore"), folder)
    for entry in entries:
        path = folder + entry.name
        if entry.name == ".git" or entry.name.endswith(DRAFT_SUFFIX):
            continue
        if (
            sys.platform == "win32"
            and entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        ):
            yield path, "link"  # a junction, which Windows does not count as a symbolic link
        elif entry.is_dir(follow_symlinks=False):
            if depth != 0 and not _is_ignored(rules, path + "/"):
                yield from _walk(path + "/", rules, depth and depth - 1)
        elif _is_ignored(rules, path):
            yield path, "git-ignored"
        else:
            yield path, "link" if entry.is_symlink() else None if entry.is_file() else "not a regular file"


def _is_ignored(rules: Rules, path: str) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path[len(folder) :]).include
        if verdict is not None:
            return verdict
    return False


def _inherited_rules(base: Path) -> Rules:
    lineage = [base, *base.parents]
    top = next((folder for folder in lineage if (folder / ".git").exists()), None)
    if top is None:
        return ()
    user_rules = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    files = [(user_rules, top), (top / ".git" / "info" / "exclude", top)]
    files += [(folder / ".gitignore", folder) for folder in reversed(lineage[1 : lineage.index(top) + 1])]
    rules = tuple(rule for file, folder in files for rule in _rules_in(file, folder.as_posix().rstrip("/") + "/"))
    return () if base != top and _is_ignored(rules, base.as_posix() + "/") else rules


def _rules_in(file: Path, folder: str) -> Rules:
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return ()
    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    # Git passes over a line that is no pattern, where pathspec raises.
    return (
        (
            folder,
            GitIgnoreSpec.from_lines(line for line in lines if line.strip() != "!" and not line.endswith("\\")),
        ),
    )
