"""The `!pattern` entries of a source, which leave paths out as the lines of a .gitignore do."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

lazy from wcmatch import glob

from jev_plugin.errors import invalid
from jev_plugin.privacy.paths import as_posix, as_prefix
from jev_plugin.sources.records import Batches

_MARK = "!"
_WAY_UP = re.compile(r"^(\.\./)+")


def without_exclusions(names: Sequence[str]) -> list[str]:
    return [name for name in names if not name.startswith(_MARK)]


class Exclusions:
    def __init__(self, root: Path, names: Sequence[str]) -> None:
        self._prefix = as_prefix(root)
        patterns = [name.removeprefix(_MARK) for name in names if name.startswith(_MARK)]
        if patterns and len(patterns) == len(names):
            raise invalid(
                'source has only ! patterns, which leave paths out. Add what to read, as in [".", "!vendor"]. '
                "For a file whose name starts with !, put ./ before it."
            )
        self._rules = [_Rule(pattern, self._prefix) for pattern in patterns]
        self._folders: dict[str, bool] = {}

    def __bool__(self) -> bool:
        return bool(self._rules)

    def has(self, path: str, *, is_folder: bool = False) -> bool:
        """`path` is absolute, or starts from the project folder. What lies in an excluded folder is excluded too."""
        if not self._rules:
            return False
        path = posixpath.normpath(as_posix(os.path.join(self._prefix, path)))  # noqa: PTH118
        is_inside = path.startswith(self._prefix)
        inner = path.removeprefix(self._prefix) if is_inside else posixpath.relpath(path, self._prefix)
        return self._has(unicodedata.normalize("NFC", inner), is_folder)

    def leave_out_of(self, hunks: Batches) -> Batches:
        """A file that was renamed goes by its new name."""
        for records in hunks:
            yield [record for record in records if not self.has(record.paths[0])]

    def _has(self, path: str, is_folder: bool) -> bool:
        folder, _, name = path.rpartition("/")
        if name in ("", ".", ".."):
            return False
        if folder not in self._folders:
            self._folders[folder] = self._has(folder, is_folder=True)
        return self._folders[folder] or any(rule.matches(path, is_folder) for rule in self._rules)


class _Rule:
    def __init__(self, pattern: str, root: str) -> None:
        glob = unicodedata.normalize("NFC", as_posix(os.path.expanduser(pattern)))
        if not glob.strip("/. "):
            raise invalid(f'"!{pattern}" names nothing to leave out. Write it as in "!vendor" or "!*_test.go".')
        self._only_folders = glob.endswith(("/", "/**"))
        self._is_at_any_depth = glob.startswith("**/") or "/" not in glob.rstrip("/")
        glob = glob.rstrip("/").removesuffix("/**")
        readings = [f"**/{glob}"] if self._is_at_any_depth else list(_from_root(glob, root))
        self._regex = _compile(readings, pattern)

    def matches(self, path: str, is_folder: bool) -> bool:
        if self._only_folders and not is_folder:
            return False
        return self._regex.match(_WAY_UP.sub("", path) if self._is_at_any_depth else path) is not None


def _from_root(glob: str, root: str) -> Iterator[str]:
    """`/build` starts at the project, as in a .gitignore. But a whole absolute path looks the same."""
    yield posixpath.normpath(glob.lstrip("/") or "*")
    if Path(glob).is_absolute():
        yield posixpath.relpath(glob, root)


def _compile(globs: list[str], pattern: str) -> re.Pattern[str]:
    """Letter case counts, or `*Test.java` would leave out `Contest.java`."""
    as_typed = [each.replace("[", r"\[") for each in globs]  # `app/[id]` may be a folder's real name
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    try:
        alternatives, _ = glob.translate(globs + as_typed, flags=flags)
        return re.compile("|".join(alternatives))
    except Exception as error:  # wcmatch has no base class of its own
        raise invalid(f"The pattern !{pattern} cannot be used: {error}") from None
