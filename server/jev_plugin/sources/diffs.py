"""Hunks of a unified diff."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from jev_plugin.errors import invalid, shortened
from jev_plugin.sources.documents import Document

_FILE_HEADER = re.compile(r"^(?:---|\+\+\+) ([^\t\n\0]{1,4096})", re.MULTILINE)
_SIDE = re.compile(r"^[abciow]/")  # the last four with git's diff.mnemonicPrefix


class Hunk(NamedTuple):
    ref: str  # the changed file, and the lines on its new side
    path: str
    old_path: str
    text: str  # empty for a binary file, a rename or a change of mode


def read_hunks(document: Document) -> Iterator[Hunk]:
    try:
        files = PatchSet(document.lines())
    except UnidiffParseError as error:
        cause = shortened(str(error).split(":")[0], 80)  # the rest quotes the file
        raise invalid(
            f"{document.name} is not a whole unified diff ({cause}). Save it again with `git diff`."
        ) from None
    if not files:
        raise invalid(f"{document.name} holds no unified diff. Save one with `git diff --no-color > change.diff`.")
    for file in files:
        old_path = _path(file.source_file)
        path = old_path if file.target_file == "/dev/null" else _path(file.target_file)
        if not file:
            yield Hunk(path, path, old_path, "")
        for hunk in file:
            first, length = (
                (hunk.target_start, hunk.target_length)
                if hunk.target_length
                else (hunk.source_start, hunk.source_length)
            )
            yield Hunk(f"{path}:{first}-{first + length - 1}", path, old_path, str(hunk))


def paths_in(text: str) -> set[str]:
    """Of every file that the text changes, even if it is not a whole diff."""
    return {_path(name) for name in _FILE_HEADER.findall(text)}


def _path(name: str) -> str:
    if name.startswith('"'):  # git quotes an unusual name, with its bytes in octal
        name = (
            codecs.decode(name.strip('"').encode(), "unicode_escape", "replace")
            .encode("latin-1", "replace")
            .decode(errors="replace")
        )
    return _SIDE.sub("", name)
