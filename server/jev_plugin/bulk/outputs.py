"""The rule for result files: only our own unchanged file is replaced, and never a complete one by a lesser one."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from jev_plugin.errors import invalid, listed
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Judge
from jev_plugin.sources.atomic_file import replacing


class Output:
    def __init__(self, judge: Judge, name: str, suffixes: tuple[str, ...]) -> None:
        self._runs = judge.store.runs
        self.path = judge.workspace.locate_for_writing(name)
        self.name = judge.workspace.name_of(self.path)
        self.suffix = self.path.suffix.lower()
        if self.suffix not in suffixes:
            raise invalid(f"out is {name}, but its name must end in one of: {listed(suffixes)}.")

    def check(self, *, complete: bool) -> None:
        if not os.path.lexists(self.path):
            return
        earlier = self._runs.output(self.path)
        if earlier is None or not self.path.is_file():
            raise invalid(f"{self.name} exists and was not written by jev, so it is not replaced. Choose another out.")
        if earlier["content"] != _content_hash(self.path):
            raise invalid(
                f"{self.name} has been changed since jev wrote it, so it is not replaced. Choose another out."
            )
        if earlier["complete"] and not complete:
            raise invalid(
                f"{self.name} holds a complete result, which a sample or a part never replaces. Choose another out."
            )

    @contextmanager
    def writing(self, *, complete: bool, encoding: str = "utf-8") -> Iterator[TextIO]:
        self.check(complete=complete)
        with replacing(self.path, encoding=encoding) as file:
            yield file
            self.check(complete=complete)
        self._runs.remember_output(self.path, _content_hash(self.path), complete=complete)

    def write_lines(self, lines: Iterable[Json], *, complete: bool) -> None:
        with self.writing(complete=complete) as file:
            file.writelines(encode(line) + "\n" for line in lines)


def _content_hash(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise invalid(f"Cannot read {path}: {error.strerror}. Close it elsewhere, or choose another out.") from None
