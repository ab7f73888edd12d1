"""Matches paths against Claude Code's `Read` and `Edit` rules. Where a rule could be read two ways, the wider wins.

Paths are compared in lower case, because many disks ignore it. A path in a linked worktree is also compared as the
same path in the main checkout, so a rule binds every copy of a file.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from jev_plugin.privacy.checkouts import find_checkout
from jev_plugin.privacy.claude_settings import read_permissions
from jev_plugin.privacy.paths import as_prefix, real_path
from jev_plugin.privacy.patterns import NameSet, Pattern

Verdict = Literal["deny", "ask"]

_RULE = re.compile(r"(\w+)(?:\((.*)\))?", re.DOTALL)
_name_set = lru_cache(maxsize=64)(NameSet)  # most folders have the same rules


class _Rule(NamedTuple):
    verdict: Verdict
    pattern: Pattern
    is_relative: bool


class PermissionRules:
    """The rules for some of Claude Code's tools, as they stand now. The first project is the one in use."""

    def __init__(self, tools: Sequence[str], projects: Sequence[Path]) -> None:
        self._projects = projects
        self._main_of = _main_checkout_by_worktree(projects)
        self._own_worktree = self._worktree_of(_key(projects[0]))
        self._rules = set(self._load(tools))
        self._names_by_folder: dict[str, list[tuple[Verdict, NameSet]]] = {}

    def verdict(self, folder: str, name: str) -> Verdict | None:
        """`folder` is absolute and ends in a slash. Both are in lower case."""
        if not self._rules:
            return None
        if folder not in self._names_by_folder:
            self._names_by_folder[folder] = list(self._names_in(folder))
        for verdict, names in self._names_by_folder[folder]:
            if name in names:
                return verdict
        return None

    def _names_in(self, folder: str) -> Iterator[tuple[Verdict, NameSet]]:
        rules = [rule for rule in self._rules if self._applies(rule, folder)]
        for verdict in ("deny", "ask"):
            if globs := frozenset(rule.pattern.name for rule in rules if rule.verdict == verdict):
                yield verdict, _name_set(globs)

    def _applies(self, rule: _Rule, folder: str) -> bool:
        worktree = self._worktree_of(folder)
        if worktree is not None and rule.pattern.applies_in(self._in_main_checkout(folder)):
            return True
        if worktree is not None and worktree == self._own_worktree and rule.is_relative:
            return False  # or `Edit(.claude/**)` would cover the whole of a worktree that lies there
        return rule.pattern.applies_in(folder)

    def _worktree_of(self, folder: str) -> str | None:
        return max((top for top in self._main_of if folder.startswith(top)), key=len, default=None)

    def _in_main_checkout(self, folder: str) -> str:
        worktree = self._worktree_of(folder)
        return folder if worktree is None else self._main_of[worktree] + folder.removeprefix(worktree)

    def _load(self, tools: Sequence[str]) -> Iterator[_Rule]:
        for source in read_permissions([*self._projects, *_counterparts_in_main(self._projects)]):
            origins = [*self._projects, source.origin] if source.origin else self._projects
            for glob in _globs_for(tools, source.deny):
                yield from self._anchor("deny", glob, origins)
            for glob in _globs_for(tools, source.ask):
                yield from self._anchor("ask", glob, origins)

    def _anchor(self, verdict: Verdict, glob: str, origins: Sequence[Path]) -> Iterator[_Rule]:
        is_relative = not glob.startswith(("//", "~/"))
        for origin in origins:
            base, rest = _split_base(glob, origin)
            for folder in {_key(base), _key(real_path(base))}:
                start = self._in_main_checkout(folder) if is_relative else folder
                yield from (_Rule(verdict, pattern, is_relative) for pattern in _patterns(start, rest))


def _globs_for(tools: Sequence[str], rules: list[str]) -> Iterator[str]:
    for rule in rules:
        found = _RULE.fullmatch(rule.strip())
        if found and found[1] in tools:
            yield (found[2] or "//**").lower()


def _split_base(glob: str, origin: Path) -> tuple[Path, str]:
    """The folder that a rule starts from, and the rest of it."""
    if origin.drive and re.match(r"//[a-z]/", glob):  # on Windows, `//c/…`
        return Path(f"{glob[2]}:/"), glob[4:]
    if glob.startswith("//"):
        return Path(origin.anchor), glob[2:]
    if glob.startswith("~/"):
        return Path.home(), glob[2:]
    if glob.startswith("/"):
        return origin, glob[1:]
    if glob.startswith("../"):
        return _split_base(glob[3:], origin.parent)
    return origin, "**/" + glob.removeprefix("./")


def _patterns(base: str, glob: str) -> Iterator[Pattern]:
    glob = glob.strip("/") or "**"
    for reading in {glob, glob.replace("[", r"\[")}:  # `app/[id]` may be a folder's real name
        yield Pattern.anchored(base, reading)
        yield Pattern.anchored(base, reading + "/**")


def _main_checkout_by_worktree(projects: Sequence[Path]) -> dict[str, str]:
    checkouts = filter(None, map(find_checkout, projects))
    return {_key(top): _key(checkout.main) for checkout in checkouts for top in checkout.linked_worktrees()}


def _counterparts_in_main(projects: Sequence[Path]) -> Iterator[Path]:
    """Local settings are not committed, so a worktree has no copy of them."""
    for project in projects:
        if checkout := find_checkout(project):
            yield checkout.main / real_path(project).relative_to(checkout.top)


def _key(folder: Path) -> str:
    return as_prefix(folder).lower()
