"""Finds the documents that a source names: files, folders, globs, git and standard input."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from jev_plugin.errors import JevError, NothingToJudge, invalid, listed
from jev_plugin.model.items import SourceSpec
from jev_plugin.privacy.paths import is_glob, real_path
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import STDIN, Document, known_encoding, printable_name, suffix_of
from jev_plugin.sources.exclusions import Exclusions, without_exclusions
from jev_plugin.sources.git import CHANGES, STAGED, is_git
from jev_plugin.sources.readers import DATABASE
lazy from jev_plugin.sources.git.location import GitLocation
lazy from jev_plugin.sources.git.repository import open_repository
lazy from jev_plugin.sources.readers.databases import copy_table
lazy from jev_plugin.sources.walk import find_files

_PART = re.compile(r"(.*\.(?:xls[xm]?|ods|(?:json|sqlite3?|db)(?:\.gz)?))#(.+)", re.IGNORECASE)
_WHY_EMPTY = {CHANGES: "there are no uncommitted changes", STAGED: "there are no staged changes"}


class NamedFile(NamedTuple):
    name: str
    part: str | None = None


class Located(NamedTuple):
    document: Document
    is_named: bool  # the user named this very file, so a fault in it stops the run


class Unread(NamedTuple):
    """A file that a folder, a glob or a change holds, but that must not or could not be read."""

    name: str
    skipped: str | None = None
    fault: JevError | None = None


def split_part(name: str) -> NamedFile:
    """`book.xlsx#Sheet`, `shop.sqlite#table` or `file.json#hits` as its two halves."""
    found = _PART.fullmatch(name)
    return NamedFile(found[1], found[2]) if found else NamedFile(name)


def named_file(workspace: Workspace, name: str) -> NamedFile | None:
    """The file that `name` gives outright, or None for a folder or a glob."""
    workspace.refuse_network_path(name)
    path = workspace.root / os.path.expanduser(name)
    if os.path.exists(path):
        return None if path.is_dir() else NamedFile(name)
    file = split_part(name)
    if file.part is None and is_glob(name):
        return None
    return file


def read_with_rows(workspace: Workspace, path: Path | str, part: str | None = None) -> Document:
    """For a file that may be a table. Of a database it holds one table, with the rows that are still in its log."""
    name = printable_name(workspace.name_of(path))
    is_packed = name.lower().endswith(".gz")
    if is_packed or suffix_of(name) not in DATABASE.suffixes:
        document = replace(Document.read(workspace, path), part=part)
        if is_packed or not document.data.startswith(DATABASE.signatures):
            return document
    return copy_table(real_path(path), name, part)


class Locations:
    """Gives each document once, in the order named. It can be iterated again."""

    def __init__(self, workspace: Workspace, spec: SourceSpec, never_read: Sequence[Path]) -> None:
        self._workspace = workspace
        self._spec = spec
        self._names = without_exclusions(spec.paths)
        self.exclusions = Exclusions(workspace.root, spec.paths)
        self._never_read = set(never_read)
        # A lone file is kept, so that a log that grows during the run can still be exported after it.
        self._only_file: Document | None = None
        # So is what git gave, since work in the tree goes on.
        self._from_git: dict[str, list[Located | Unread]] = {}

    def __iter__(self) -> Iterator[Located | Unread]:
        self._workspace.read_deny_rules_again()
        seen: set[tuple[str, str | None]] = set()
        for name in self._names:
            if name == "-" and self._spec.stdin is not None:
                if self._spec.stdin:  # or a table's reader would take an empty pipe for a fault
                    yield Located(Document(STDIN, self._spec.stdin), is_named=True)
            elif is_git(name):
                yield from self._in_git(name, seen)
            elif file := named_file(self._workspace, name):
                yield from self._named(file, seen)
            else:
                yield from self._matching(name, seen)

    @property
    def is_one_document(self) -> bool:
        return self._only_file is not None or self._spec.stdin is not None

    @property
    def is_kept(self) -> bool:
        """Whether it holds something that a second reading might not find again."""
        return self.is_one_document or bool(self._from_git)

    def nothing_to_judge(self, unit: str) -> NothingToJudge:
        why = f"no {unit}s were found"
        if len(self._names) == 1:
            why = _WHY_EMPTY.get(self._names[0], why)
        if self.exclusions:
            why += " outside the ! patterns"
        return NothingToJudge(f"There is nothing to judge in {listed(self._names) or 'items'}: {why}.")

    def _in_git(self, name: str, seen: set[tuple[str, str | None]]) -> Iterator[Located | Unread]:
        if (name, None) in seen:
            return
        seen.add((name, None))
        if name not in self._from_git:
            encoding = self._spec.encoding and known_encoding(self._spec.encoding)
            repository = open_repository(self._workspace, name)
            location = GitLocation(name, repository, self._workspace, self.exclusions, encoding)
            document, skipped = location.commits() if self._spec.unit == "commit" else location.diff(self._never_read)
            self._from_git[name] = [Located(document, is_named=True), *(Unread(*file) for file in skipped)]
        yield from self._from_git[name]

    def _named(self, file: NamedFile, seen: set[tuple[str, str | None]]) -> Iterator[Located]:
        if self.exclusions.has(os.path.expanduser(file.name)):
            return
        path = self._workspace.readable_file(file.name)
        if real_path(path) in self._never_read:
            raise invalid(f"{file.name} is both a source and out. Write the result to another file.")
        key = (self._workspace.name_of(path), file.part)
        if key in seen:
            return
        seen.add(key)
        if self._only_file:
            document = self._only_file
        elif self._spec.unit in ("auto", "row"):
            document = read_with_rows(self._workspace, path, file.part)
        else:
            document = replace(Document.read(self._workspace, path), part=file.part)
        if len(self._names) == 1:
            self._only_file = document
        yield Located(document, is_named=True)

    def _matching(self, pattern: str, seen: set[tuple[str, str | None]]) -> Iterator[Located | Unread]:
        output_names = tuple(path.name for path in self._never_read)
        read = read_with_rows if self._spec.unit == "row" or self._spec.fields else Document.read
        has_matched = False
        for path, skipped in find_files(self._workspace, pattern, self.exclusions):
            has_matched = True
            name = self._workspace.name_of(path)
            is_output = name.endswith(output_names) and real_path(Path(path)) in self._never_read
            if is_output or (name, None) in seen:
                continue
            seen.add((name, None))
            if skipped:
                yield Unread(printable_name(name), skipped)
                continue
            try:
                yield Located(read(self._workspace, path), is_named=False)
            except JevError as error:
                yield Unread(printable_name(name), fault=error)
        # A glob whose files were all left out is no mistake, but a misspelt one still is.
        if not has_matched and not (self.exclusions and any(find_files(self._workspace, pattern))):
            raise invalid(
                f"No file matches {pattern} in {self._workspace.root}. `**/` reaches into subfolders; "
                "a git-ignored folder is read only when the glob starts with its name."
            )
