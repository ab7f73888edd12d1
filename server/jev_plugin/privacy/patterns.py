"""Patterns in the style of gitignore, which Claude Code's permission rules share.

A pattern is split into the folders where it applies and the names that it matches there. The slow half, the folder,
is then tested once for all the files in it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

lazy from wcmatch import fnmatch, glob

_SPECIAL = re.compile(r"[*?\[\\]")
_ANY_DEPTH = "**/"


class Pattern(NamedTuple):
    base: str  # the folder that it starts from, with a slash at its end
    folders: str  # a glob for the way from there, which is empty or has a slash at its end
    name: str

    @classmethod
    def anchored(cls, base: str, glob: str) -> Pattern:
        name = glob.rpartition("/")[2]
        if name == "**":
            return cls(base, glob + "/", "*")
        return cls(base, glob.removesuffix(name), name)

    def applies_in(self, folder: str) -> bool:
        if not folder.startswith(self.base):
            return False
        if self.folders == _ANY_DEPTH:
            return True
        way = folder[len(self.base) :]
        if not _SPECIAL.search(self.folders):
            return way == self.folders
        # Globs are vague about a slash at the end, so both sides get a file's name.
        return _compile_path_glob(self.folders + "x").match(way + "x") is not None


class NameSet:
    """The names that match any of some globs. Most globs are a plain name or `*.suffix`, which need no regex."""

    def __init__(self, globs: Iterable[str]) -> None:
        names, endings, others = [], [], []
        for pattern in globs:
            if not _SPECIAL.search(pattern):
                names.append(pattern)
            elif pattern.startswith("*") and not _SPECIAL.search(pattern[1:]):
                endings.append(pattern[1:])
            else:
                others.append(_translate_name_glob(pattern))
        self._names = frozenset(names)
        self._endings = tuple(endings)
        self._others = re.compile("|".join(others)) if others else None

    def __contains__(self, name: str) -> bool:
        if name in self._names or name.endswith(self._endings):
            return True
        return self._others is not None and self._others.match(name) is not None


@lru_cache(maxsize=1024)
def _compile_path_glob(pattern: str) -> re.Pattern[str]:
    (regex,), _ = glob.translate(pattern, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)
    return re.compile(regex)


@lru_cache(maxsize=1024)
def _translate_name_glob(pattern: str) -> str:
    (regex,), _ = fnmatch.translate(pattern, flags=fnmatch.DOTMATCH | fnmatch.FORCEUNIX)
    return str(regex)
