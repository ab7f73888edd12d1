"""Hunks of a unified diff, as git writes them: coloured or not, and for a merge too."""

import codecs
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from jev_plugin.errors import invalid
from jev_plugin.model.items import nth_ref
from jev_plugin.sources.chunks import split_lines
from jev_plugin.sources.documents import Document, without_colour
from jev_plugin.sources.readers.patch_mails import MAIL_START, without_messages
from jev_plugin.sources.records import Batches, Record

SHORT_HASH = 7
_FILE_HEADER = re.compile(r"^(?:---|\+\+\+) ([^\t\r\n\0]{1,4096})", re.MULTILINE)
_GIT_HEADER = re.compile(r'diff --(?:git .* (?="?[bciow]/)|git \S+ |cc |combined )(.+)')
_HUNK_HEADER = re.compile(r"@@+((?: -\d{1,9}(?:,\d{1,9})?)+ \+\d{1,9}(?:,\d{1,9})?) @@")
_SIDE = re.compile(r"^[abciow]/")  # the last four with git's diff.mnemonicPrefix
_LOG_ENTRY = re.compile(r"commit ([0-9a-f]{7,64})(?: |$)")
_ONE_LINE_ENTRY = re.compile(r"([0-9a-f]{7,64})(?: |$)")
_BINARY_NOTICE = ("Binary files ", "GIT binary patch")
_BINARY = "binary, or marked as binary in .gitattributes"


class Hunk(NamedTuple):
    ref: str  # the changed file, and the lines on its new side
    path: str
    old_path: str
    text: str  # empty for a binary file, a rename or a change of mode
    commit: str | None = None
    is_binary: bool = False
    section: int = 0


class HunkRecord(Record, gc=False):
    """A hunk that has text."""

    section: int = 0  # the hunks of one change to a file have the same


class Side(NamedTuple):
    """What a hunk shows of the file before its change, or after it."""

    first: int  # the number of its first line in that file
    lines: list[str]  # without their prefixes
    rows: list[int]  # where each is among the hunk's lines, whose header is 0


def read_records(document: Document) -> Batches:
    """One hunk to a batch, so that those before a damaged one are kept."""
    uses: Counter[str] = Counter()
    for hunk in read_hunks(document):
        uses[hunk.ref] += 1
        ref = nth_ref(hunk.ref, uses[hunk.ref])  # a series of commits can change a place twice
        paths = (hunk.path, hunk.old_path)
        facts = {"commit": hunk.commit} if hunk.commit else None
        if hunk.text:
            change = {"path": hunk.path, "diff": hunk.text}
            yield [HunkRecord(ref, change, change, paths=paths, facts=facts, section=hunk.section)]
        else:
            yield [Record(ref, skipped=_BINARY if hunk.is_binary else "no text changes", paths=paths, facts=facts)]


def read_hunks(document: Document) -> Iterator[Hunk]:
    if not document.data or document.data.isspace():
        return  # what `git diff` gives when nothing has changed
    # A lone carriage return is part of a changed line, not the end of one.
    blocks = document.blocks(keep_endings=True)
    lines: Iterator[str] = (line.rstrip("\r\n") for block in blocks for line in split_lines(without_colour(block)))
    first_line = next(lines, "")
    entry = _ONE_LINE_ENTRY if _ONE_LINE_ENTRY.match(first_line) else _LOG_ENTRY
    lines = without_messages(chain([first_line], lines))
    old_path = path = last_name = ""
    commit: str | None = None
    announced: Hunk | None = None  # a file that has had no hunk so far
    has_sides = True
    section = 0
    for line in lines:
        if found := _GIT_HEADER.match(line):
            if announced:
                yield announced
            has_sides = line != f"diff --git {found[1]} {found[1]}"  # as with --no-prefix
            name = _path(found[1], has_side=has_sides)
            announced = Hunk(name, name, name, "", commit)
        elif found := entry.match(line) or MAIL_START.match(line):
            commit = found[1][:SHORT_HASH] if found[1].strip("0") else None  # all zeros with --zero-commit
        elif announced and line.startswith(_BINARY_NOTICE):
            announced = announced._replace(is_binary=True)
        elif found := _FILE_HEADER.match(line):
            is_repeated = line.startswith("+") and found[1] == last_name
            last_name = found[1]
            section += 1
            old_path, path = path, _path(found[1], has_side=has_sides and not is_repeated)
            old_path = path if is_repeated else old_path
        elif path and (found := _HUNK_HEADER.match(line)):
            spans = _spans(found[1])
            first, length = spans[-1] if spans[-1][1] else spans[0]
            name = old_path if path == "/dev/null" else path
            announced = None
            ref = f"{name}:{first}-{first + length - 1}"
            body = _body(lines, [length for _, length in spans], f"{document.name}, in the hunk at {ref},")
            yield Hunk(ref, name, old_path, "\n".join([line, *body, ""]), commit, section=section)
    if announced:
        yield announced
    elif not path:
        raise invalid(f"{document.name} holds no unified diff. Save one with `git diff > change.diff`.")


def sides_of(hunk: str) -> list[Side]:
    """The old side, or one for each parent of a merge, and last the new side."""
    header, *lines = hunk.removesuffix("\n").split("\n")
    # An empty side is numbered by the line before it.
    sides = [Side(max(first, 1) if length else first + 1, [], []) for first, length in _spans(header.split("@ ")[1])]
    parents = len(sides) - 1
    for row, line in enumerate(lines, 1):
        if line.startswith("\\"):
            continue
        marks = line[:parents].ljust(parents)
        shown = "-" if "-" in marks else " "
        for side, mark in zip(sides, marks + " ", strict=True):
            if mark == shown:
                side.lines.append(line[parents:])
                side.rows.append(row)
    return sides


def heading_of(hunk: str) -> tuple[int, str]:
    """The text after the line numbers in a hunk's header, and where it starts."""
    header = hunk.partition("\n")[0]
    heading = header.partition(" @@")[2].lstrip("@").removeprefix(" ")
    return len(header) - len(heading), heading


def part_namer(hunk: HunkRecord) -> Callable[[int, int], str]:
    """Gives the ref of a part of a hunk, from its first and last line in the hunk's text."""
    old, *_, new = sides_of(hunk.value["diff"])
    side = new if new.lines else old  # as in the hunk's own ref

    def ref_of(first_line: int, last_line: int) -> str:
        first = min(bisect_left(side.rows, first_line - 1), len(side.rows) - 1)
        last = max(bisect_left(side.rows, last_line) - 1, first)  # removed lines take the number of the next
        return f"{hunk.paths[0]}:{side.first + first}-{side.first + last}"

    return ref_of


def paths_in(text: str) -> set[str]:
    """Of every file that the text changes, even if it is not a whole diff."""
    names = _FILE_HEADER.findall(without_colour(text))
    return {_path(name, has_side=has_side) for name in names for has_side in (True, False)}


def _spans(numbers: str) -> list[tuple[int, int]]:
    return [(int(first), int(length or 1)) for first, length in re.findall(r"(\d+),?(\d*)", numbers)]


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
