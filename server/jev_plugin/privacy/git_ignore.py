"""Git's ignore rules, as they apply to a walk that never enters an ignored folder."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jev_plugin.privacy.checkouts import Checkout
from jev_plugin.privacy.git_config import excludes_file
from jev_plugin.privacy.paths import as_prefix
from jev_plugin.privacy.patterns import NameSet, Pattern

_UNESCAPED_SPACES_AT_END = re.compile(r"(?<!\\) +$")


class Rule(NamedTuple):
    pattern: Pattern
    ignores: bool  # false for a line that starts with `!`
    only_folders: bool


Rules = tuple[Rule, ...]  # a later rule overrides an earlier one


class IgnoredNames:
    """What git ignores among the entries of one folder."""

    def __init__(self, rules: Rules) -> None:
        self._for_folders = _latest_first(rules)
        self._for_files = _latest_first(tuple(rule for rule in rules if not rule.only_folders))

    def has(self, name: str, *, is_folder: bool) -> bool:
        for names, ignores in self._for_folders if is_folder else self._for_files:
            if name in names:
                return ignores
        return False


_ignored_names = lru_cache(maxsize=64)(IgnoredNames)  # most folders have the same rules


def ignored_in(folder: str, rules: Rules) -> IgnoredNames:
    return _ignored_names(tuple(rule for rule in rules if rule.pattern.applies_in(folder)))


def rules_of_folder(folder: str) -> Rules:
    return tuple(_read(folder + ".gitignore", folder))


def rules_inherited_by(start: Path, checkout: Checkout) -> Rules:
    """The rules from above a folder. One that is itself ignored inherits none, since it was asked for by name."""
    folder = as_prefix(checkout.top)
    rules = (*_read(excludes_file(checkout), folder), *_read(checkout.common_dir / "info" / "exclude", folder))
    for name in start.relative_to(checkout.top).parts:
        rules += rules_of_folder(folder)
        if ignored_in(folder, rules).has(name, is_folder=True):
            return ()
        folder += name + "/"
    return rules


def _latest_first(rules: Rules) -> list[tuple[NameSet, bool]]:
    """Neighbouring rules with the same effect are tested as one."""
    runs = groupby(reversed(rules), key=lambda rule: rule.ignores)
    return [(NameSet(rule.pattern.name for rule in run), ignores) for ignores, run in runs]


def _read(file: str | Path, base: str) -> Iterator[Rule]:
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return
    for raw_line in Path(file).read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n"):
        line = _UNESCAPED_SPACES_AT_END.sub("", raw_line)
        glob = line.removeprefix("!").removesuffix("/")
        if not glob or line.startswith("#"):
            continue
        if line.endswith("\\") or "//" in line:  # git matches nothing with these
            continue
        from_base = glob.removeprefix("/") if "/" in glob else "**/" + glob
        yield Rule(Pattern.anchored(base, from_base), ignores=not line.startswith("!"), only_folders=line.endswith("/"))
