"""Holds back text that quotes a credential file or a denied one, or that has a column of secrets."""

from jev_plugin.errors import JevError
from jev_plugin.privacy.detection.names import names_a_secret
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers import DELIMITED, PDF, TEXT_UNITS, WORD
from jev_plugin.sources.records import Batches, Record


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
        return "table with a column of secrets; use unit row"
    return None


def _unless_withheld(record: Record, workspace: Workspace) -> Record:
    for path in record.paths:
        if reason := workspace.withheld(workspace.root / path):
            return Record(record.ref, skipped=reason, facts=record.facts)
    return record


def _changes_a_withheld_file(document: Document, workspace: Workspace) -> bool:
    from jev_plugin.sources.readers.diffs import paths_in

    paths = {path for block in document.blocks() for path in paths_in(block)}
    return any(workspace.withheld(workspace.root / path) for path in paths)


def _has_a_column_of_secrets(document: Document) -> bool:
    from jev_plugin.sources.readers.delimited import read_table

    try:
        columns = read_table(document, (), header=True).columns
    except JevError:
        return False  # it is no table after all
    return any(map(names_a_secret, columns))
