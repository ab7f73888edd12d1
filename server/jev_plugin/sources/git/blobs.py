"""Reads changed files as they were before the change, since a hunk alone may not show what is a secret."""

import io
from collections.abc import Mapping

from jev_plugin.errors import JevError
from jev_plugin.sources.git.process import Git

_FILES_PER_READING = 200


class OldFiles:
    """They are asked for in the order of the diff, so a reading takes the next few as well."""

    def __init__(self, git: Git, blobs: Mapping[str, str]) -> None:
        self._git = git
        self._blobs = blobs  # the hash of each file, by its name
        self._held: dict[str, bytes | None] = {}

    def read(self, name: str) -> bytes | None:
        if name not in self._blobs:
            return None
        if name not in self._held:
            names = list(self._blobs)
            start = names.index(name)
            self._held = self._read_all(names[start : start + _FILES_PER_READING])
        return self._held[name]

    def _read_all(self, names: list[str]) -> dict[str, bytes | None]:
        files: dict[str, bytes | None] = dict.fromkeys(names)
        asked = "".join(f"{self._blobs[name]}\n" for name in names).encode()
        try:
            output = io.BytesIO(self._git.run("cat-file", "--batch", stdin=asked))
        except JevError:
            return files  # their hunks are then masked by the stricter rules for a file that cannot be had
        for name in names:
            _, kind, *size = output.readline().split()
            data = output.read(int(size[0]) + 1)[:-1] if size else None
            files[name] = data if kind == b"blob" else None
        return files
