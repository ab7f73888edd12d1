"""Decides what one item of a source is, where the user has not said."""

import re
from collections.abc import Mapping

from jev_plugin.errors import invalid
from jev_plugin.model.items import SourceSpec
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import suffix_of, without_colour
from jev_plugin.sources.exclusions import without_exclusions
from jev_plugin.sources.git import CHANGES, STAGED, is_git
from jev_plugin.sources.locations import named_file
from jev_plugin.sources.readers import MESSAGE_START, PDF, TABLE_SIGNATURES, TABLE_SUFFIXES, TEXT_UNITS

_UNIT_OF_SUFFIX = dict.fromkeys(TABLE_SUFFIXES, "row") | {
    suffix: name for name, unit in TEXT_UNITS.items() for suffix in unit.suffixes
}
_DIFF_START = re.compile(r"^(diff --(git|cc) |--- .*\n\+\+\+ )", re.MULTILINE)
_STDIN_SAMPLE_BYTES = 65_536


def choose_unit(workspace: Workspace, spec: SourceSpec) -> str:
    if spec.items is not None:
        return "item"
    names = without_exclusions(spec.paths)
    if any(map(is_git, names)):
        return _unit_with_git(workspace, spec, names)
    if spec.unit == "commit":
        raise invalid("unit commit needs a git: source, such as git:main...HEAD. Name one, or drop unit.")
    return _unit_of_files(workspace, spec, names)


def _unit_with_git(workspace: Workspace, spec: SourceSpec, names: list[str]) -> str:
    source = next(filter(is_git, names))
    if spec.fields:
        raise invalid(f"fields chooses a table's columns, but {source} gives hunks or commits. Drop fields.")
    if spec.unit not in ("auto", "hunk", "commit"):
        raise invalid(f"{source} gives hunks or commits, not {spec.unit}s. Drop unit, or name the files themselves.")
    if spec.unit == "commit":
        if other := next((name for name in names if name in (CHANGES, STAGED) or not is_git(name)), None):
            raise invalid(f"{other} has no commits. Drop unit, or name only ranges such as git:main...HEAD.")
        return "commit"
    files = [name for name in names if not is_git(name)]
    if files and _unit_of_files(workspace, spec, files) != "hunk":
        raise invalid(
            f"{source} gives hunks, so only diffs can be listed with it. Map the other files in another call. "
            'To narrow it, leave paths out, as in "!docs".'
        )
    return "hunk"


def _unit_of_files(workspace: Workspace, spec: SourceSpec, names: list[str]) -> str:
    if spec.unit != "auto":
        return spec.unit
    if spec.split is not None:
        return "event"
    if spec.fields:
        return "row"
    if spec.stdin is not None:
        return _unit_of_stdin(spec.stdin[:_STDIN_SAMPLE_BYTES])
    files = [named_file(workspace, name) for name in names]
    suffixes = {suffix_of(file.name) if file else "" for file in files}
    if len(files) > 1 and ".txt" in suffixes:
        return "file"  # several .txt files are documents, where one alone is a list
    units = {_UNIT_OF_SUFFIX.get(suffix, "file") for suffix in suffixes}
    return units.pop() if len(units) == 1 else "file"


def has_columns(workspace: Workspace, spec: SourceSpec) -> bool:
    """Whether a set's `fields` apply. The same set can also be asked about files or plain strings."""
    if spec.items is not None:
        return any(isinstance(item, Mapping) for item in spec.items)
    if choose_unit(workspace, spec) == "row":
        return True
    names = without_exclusions(spec.paths)
    names_tables = all(name == "-" or (suffix_of(name) in TABLE_SUFFIXES and not is_git(name)) for name in names)
    return spec.unit == "auto" and bool(names) and names_tables


def _unit_of_stdin(start: bytes) -> str:
    if start.lstrip().startswith(TABLE_SIGNATURES):
        return "row"
    if start.startswith(PDF.signatures):
        return "file"
    if _DIFF_START.search(without_colour(start.decode(errors="replace"))):
        return "hunk"
    return "row" if MESSAGE_START.match(start) else "line"
