"""The rule for result files: only jev's own unchanged file is replaced, and never by one that holds less."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from jev_plugin.errors import JevError, invalid, listed
from jev_plugin.jsontext import Json, encode
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.atomic_file import replacing
from jev_plugin.store import Store
from jev_plugin.store.outputs import Contents, WrittenFile


class Output:
    def __init__(self, store: Store, workspace: Workspace, name: str, suffixes: tuple[str, ...]) -> None:
        self._store = store
        self.path = workspace.locate_for_writing(name)
        self.name = workspace.name_of(self.path)
        self.suffix = self.path.suffix.lower()
        if self.suffix not in suffixes:
            raise invalid(f"out is {name}, but its name must end in one of: {listed(suffixes)}.")

    def check_is_ours(self) -> Contents | None:
        """Returns what the file holds, if it exists."""
        if not os.path.lexists(self.path):
            return None
        earlier = self._store.outputs.find(self.path)
        if earlier is None or not self.path.is_file():
            raise self._refusal("exists and was not written by jev")
        if earlier.hash != _content_hash(self.path):
            raise self._refusal("has been changed since jev wrote it")
        return earlier.contents

    def check_size(self, new: Contents) -> Contents | None:
        """The part of the rule that can be checked before a run is paid for."""
        old = self.check_is_ours()
        if old and old.complete and not new.complete:
            raise self._refusal("holds a complete result, and this is a sample, a part or a masked copy")
        if old and new.items < old.items:
            raise self._refusal(f"holds answers for {old.items:,} items, and this has only {new.items:,}")
        if old and new.questions < old.questions:
            raise self._refusal(f"holds answers to {old.questions:,} questions, and this has only {new.questions:,}")
        return old

    @contextmanager
    def writing(self, contents: Contents, encoding: str = "utf-8") -> Iterator[TextIO]:
        self._check(contents)
        with replacing(self.path, encoding=encoding) as file:
            yield file
            self._check(contents)  # it may have been edited meanwhile
        written = WrittenFile(_content_hash(self.path), contents)
        self._store.writer.commit(lambda: self._store.outputs.remember(self.path, written))

    def write_lines(self, lines: Iterable[Json], contents: Contents) -> None:
        with self.writing(contents) as file:
            file.writelines(encode(line) + "\n" for line in lines)

    def _check(self, new: Contents) -> None:
        old = self.check_size(new)
        if old and (lost := old.corrections - new.corrections - new.confirmations):
            raise self._refusal(f"holds {len(lost):,} correction(s) that this result lacks")

    def _refusal(self, fact: str) -> JevError:
        return invalid(f"{self.name} {fact}, so it is not replaced. Choose another out, or delete that file first.")


def _content_hash(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise invalid(f"Cannot read {path}: {error.strerror}. Close it elsewhere, or choose another out.") from None
