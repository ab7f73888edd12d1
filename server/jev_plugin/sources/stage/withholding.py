"""Holds back text that quotes a credential file or a denied one, or that has a column of secrets."""

from collections.abc import Iterator, Sequence

from jev_plugin.errors import JevError
from jev_plugin.privacy.detection.names import names_a_secret
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import Document, suffix_of
from jev_plugin.sources.readers import DELIMITED, PDF, TEXT_UNITS, WORD
from jev_plugin.sources.records import Batches, Record
from jev_plugin.sources.stage.sides import Version
lazy from jev_plugin.sources.readers.delimited import read_table
lazy from jev_plugin.sources.readers.diffs import paths_in

_SECRET_COLUMN = "table with a column of secrets; use unit row"
_FIRST_ROWS = 50  # enough to find a table's header


def without_withheld_paths(batches: Batches, workspace: Workspace) -> Batches:
    for records in batches:
        yield [_unless_withheld(record, workspace) for record in records]


def unsafe_as_text(document: Document, workspace: Workspace) -> str | None:
    """Why a diff or a table must not be sent as plain text, where its own unit would hold a part of it back."""
    suffix = document.suffix
    if suffix in (*PDF.suffixes, *WORD.suffixes):
        return None  # their bytes are not their text
    may_be_diff = suffix in TEXT_UNITS["hunk"].suffixes or b"+++ " in document.data
    if may_be_diff and _changes_a_withheld_file(document, workspace):
        return "diff of a credential or denied file; use unit hunk"
    if suffix in DELIMITED.suffixes and _has_a_column_of_secrets(document):
        return _SECRET_COLUMN
    return None


def unsafe_lines(version: Version, paths: Sequence[str], workspace: Workspace) -> dict[int, str]:
    """The lines of a changed file that no hunk may show, from 0, each with the reason."""
    suffixes = set(map(suffix_of, paths))
    for suffix in suffixes.intersection(DELIMITED.suffixes) if version.has_start else ():
        start = "\n".join(version.lines[:_FIRST_ROWS]).encode()
        if _has_a_column_of_secrets(Document(f"table{suffix}", start, "utf-8-sig")):
            return dict.fromkeys(range(len(version.lines)), _SECRET_COLUMN)
    is_diff = not suffixes.isdisjoint(TEXT_UNITS["hunk"].suffixes)
    if is_diff or "+++ " in version.text:
        return dict(_quoted_changes(version.lines, workspace, starts_unseen=is_diff and not version.has_start))
    return {}


def _quoted_changes(lines: list[str], workspace: Workspace, *, starts_unseen: bool) -> Iterator[tuple[int, str]]:
    """The lines of a diff that change a withheld file, or one whose name is out of sight."""
    reason = "part of a diff that does not name its file" if starts_unseen else None
    for number, line in enumerate(lines):
        names = lines[number : number + 2]
        if line.startswith("--- ") and names[-1].startswith("+++ "):
            reason = None
        if line.startswith(("--- ", "+++ ")) and any(
            workspace.withheld(workspace.root / path) for path in paths_in(line)
        ):
            reason = "diff of a credential or denied file"
        elif line and line[0] not in " +-@\\":
            reason = None
        if reason:
            yield number, reason


def _unless_withheld(record: Record, workspace: Workspace) -> Record:
    for path in record.paths:
        if reason := workspace.withheld(workspace.root / path):
            return Record(record.ref, skipped=reason, facts=record.facts)
    return record


def _changes_a_withheld_file(document: Document, workspace: Workspace) -> bool:
    paths = {path for block in document.blocks() for path in paths_in(block)}
    return any(workspace.withheld(workspace.root / path) for path in paths)


def _has_a_column_of_secrets(document: Document) -> bool:
    try:
        columns = read_table(document, (), header=True).columns
    except JevError:
        return False  # it is no table after all
    return any(map(names_a_secret, columns))
