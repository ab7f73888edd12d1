"""Makes the document that a `git:` name stands for."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from jev_plugin.errors import invalid
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import Document, printable_name
from jev_plugin.sources.exclusions import Exclusions
from jev_plugin.sources.git import CHANGES, PREFIX, STAGED, changes
from jev_plugin.sources.git.blobs import OldFiles
from jev_plugin.sources.git.history import commits_in
from jev_plugin.sources.git.patches import Patch, written
from jev_plugin.sources.git.repository import Repository
from jev_plugin.sources.git.revisions import base_of, resolve


@dataclass
class GitDocument(Document):
    """It is in UTF-8 whatever its files were in, and a branch's name says nothing of its format."""

    old_files: OldFiles | None = None

    def old_file(self, name: str) -> bytes | None:
        return self.old_files.read(name) if self.old_files else None

    @property
    def suffix(self) -> str:
        return ""

    def use_encoding(self, encoding: str | None) -> None:
        self.encoding = "utf-8"


class Snapshot(NamedTuple):
    document: Document
    skipped: list[tuple[str, str]]  # the changed files that it lacks, each with the reason


@dataclass(frozen=True)
class GitLocation:
    name: str
    repository: Repository
    workspace: Workspace
    exclusions: Exclusions
    encoding: str | None  # of whatever is not in UTF-8

    def diff(self, never_read: Collection[Path]) -> Snapshot:
        repository = self.repository
        if self.name not in (CHANGES, STAGED):
            revisions = resolve(repository, self.name.removeprefix(PREFIX))
            patches = changes.between(repository, base_of(repository, revisions), revisions.right)
            return self._snapshot(patches, commit=None if revisions.left else revisions.right)
        if not repository.has_working_tree:
            raise invalid(f"{self.name} needs a working tree, and this repository is bare. Name a commit or a range.")
        if self.name == STAGED:
            return self._snapshot(changes.staged(repository))
        found = changes.uncommitted(repository, self._may_read)
        return self._snapshot(patch for patch in found if repository.git.folder / patch.path not in never_read)

    def commits(self) -> Snapshot:
        return Snapshot(GitDocument(self.name, b"\n".join(self._commit_lines())), [])

    def _commit_lines(self) -> Iterator[bytes]:
        repository = self.repository
        for commit in commits_in(repository, resolve(repository, self.name.removeprefix(PREFIX)), self.encoding):
            wanted = [name for name in map(repository.name_of, commit.paths) if not self.exclusions.has(name)]
            if wanted or not commit.paths:
                commit.paths = [printable_name(name) for name in wanted if not self._withheld(name)]
                yield msgspec.json.encode(commit)

    def _snapshot(self, patches: Iterable[Patch], commit: str | None = None) -> Snapshot:
        name_of = self.repository.name_of
        data, skipped = bytearray(), []
        blobs: dict[str, str] = {}
        for patch in patches:
            name = name_of(patch.path)
            if self.exclusions.has(name):
                continue
            if patch.skipped:
                skipped.append((printable_name(name), self._withheld(name) or patch.skipped))
            else:
                data += written(Patch(name, name_of(patch.old_path), patch.body), self.encoding)
                self.repository.git.check_size(len(data))
                if patch.old_blob and patch.body.startswith(b"@@") and not self._withheld(name_of(patch.old_path)):
                    blobs[name_of(patch.old_path)] = patch.old_blob
        heading = f"commit {commit}\n".encode() if commit and data else b""  # as `git show` has it
        return Snapshot(GitDocument(self.name, heading + data, old_files=OldFiles(self.repository.git, blobs)), skipped)

    def _may_read(self, path: str) -> bool:
        name = self.repository.name_of(path)
        return not (self.exclusions.has(name) or self._withheld(name))

    def _withheld(self, name: str) -> str | None:
        return self.workspace.withheld(f"{self.workspace.root}/{name}")
