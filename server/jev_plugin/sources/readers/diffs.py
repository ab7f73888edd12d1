"""Hunks of a unified diff, as git writes them: coloured or not, and for a merge too."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jev_plugin.errors import invalid
from jev_plugin.model.items import nth_ref
from jev_plugin.sources.chunks import split_lines
from jev_plugin.sources.documents import Document, without_colour
from jev_plugin.sources.records import Batches, Record

_FILE_HEADER = re.compile(r"^(?:---|\+\+\+) ([^\t\r\n\0]{1,4096})", re.MULTILINE)
_GIT_HEADER = re.compile(r'diff --(?:git .* (?="?[bciow]/)|git \S+ |cc |combined )(.+)')
_HUNK_HEADER = re.compile(r"@@+((?: -\d{1,9}(?:,\d{1,9})?)+ \+\d{1,9}(?:,\d{1,9})?) @@")
_SIDE = re.compile(r"^[abciow]/")  # the last four with git's diff.mnemonicPrefix


class Hunk(NamedTuple):
    ref: str  # the changed file, and the lines on its new side
    path: str
    old_path: str
    text: str  # empty for a binary file, a rename or a change of mode


def read_records(document: Document) -> Batches:
    """One hunk to a batch, so that those before a damaged one are kept."""
    uses: Counter[str] = Counter()
    for hunk in read_hunks(document):
        uses[hunk.ref] += 1
        ref = nth_ref(hunk.ref, uses[hunk.ref])  # a series of commits can change a place twice
        paths = (hunk.path, hunk.old_path)
        if hunk.text:
            change = {"path": hunk.path, "diff": hunk.text}
            yield [Record(ref, change, change, paths=paths)]
        else:
            yield [Record(ref, skipped="no text changes", paths=paths)]


def read_hunks(document: Document) -> Iterator[Hunk]:
    # A lone carriage return is part of a changed line, not the end of one.
    blocks = document.blocks(keep_endings=True)
    lines = (line.rstrip("\r\n") for block in blocks for line in split_lines(without_colour(block)))
    old_path = path = announced = last_name = ""
    has_sides = True
    for line in lines:
        if found := _GIT_HEADER.match(line):
            if announced:
                yield Hunk(announced, announced, announced, "")
            has_sides = line != f"diff --git {found[1]} {found[1]}"  # as with --no-prefix
            announced = _path(found[1], has_side=has_sides)
        elif found := _FILE_HEADER.match(line):
            is_repeated = line.startswith("+") and found[1] == last_name
            last_name = found[1]
            old_path, path = path, _path(found[1], has_side=has_sides and not is_repeated)
            old_path = path if is_repeated else old_path
        elif path and (found := _HUNK_HEADER.match(line)):
            spans = [(int(first), int(length or 1)) for first, length in re.findall(r"(\d+),?(\d*)", found[1])]
            first, length = spans[-1] if spans[-1][1] else spans[0]
            name = old_path if path == "/dev/null" else path
            announced = ""
            ref = f"{name}:{first}-{first + length - 1}"
            body = _body(lines, [length for _, length in spans], f"{document.name}, in the hunk at {ref},")
            yield Hunk(ref, name, old_path, "\n".join([line, *body, ""]))
    if announced:
        yield Hunk(announced, announced, announced, "")
    elif not path:
        raise invalid(f"{document.name} holds no unified diff. Save one with `git diff > change.diff`.")


def paths_in(text: str) -> set[str]:
    """Of every file that the text changes, even if it is not a whole diff."""
    names = _FILE_HEADER.findall(without_colour(text))
    return {_path(name, has_side=has_side) for name in names for has_side in (True, False)}


def _body(lines: Iterator[str], lengths: list[int], where: str) -> Iterator[str]:
    """`lengths` counts the lines still to come in each old side, and last in the new side."""
    parents = len(lengths) - 1
    while any(length > 0 for length in lengths):
        line = next(lines, "?")
        if not line.startswith("\\"):  # "No newline at end of file"
            marks = line[:parents].ljust(parents)
            if marks.strip(" +-"):
                raise invalid(f"{where} is cut short or has been edited. Save it again with `git diff`.")
            in_old_side = "-" if "-" in marks else " "
            for side, mark in enumerate(marks):
                if mark == in_old_side:
                    lengths[side] -= 1
            if "-" not in marks:
                lengths[-1] -= 1
        yield line


def _path(name: str, *, has_side: bool) -> str:
    if name.startswith('"'):  # git quotes an unusual name, with its bytes in octal
        unescaped = codecs.decode(name.strip('"').encode(), "unicode_escape", "replace")
        name = unescaped.encode("latin-1", "replace").decode(errors="replace")
    return _SIDE.sub("", name) if has_side else name
