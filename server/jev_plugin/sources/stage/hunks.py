"""Selects what is sent of a diff's hunks. Each side is read as part of its file, without the diff's prefixes."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from jev_plugin.errors import JevError
from jev_plugin.privacy.detection.blocks import in_blocks, in_fragment, in_unknown_data, key_material
from jev_plugin.privacy.line_secrets import LineSecret, by_line, with_masks
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.paths import real_path
from jev_plugin.privacy.secret_patterns import find_secrets
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import Document, suffix_of, without_colour
from jev_plugin.sources.git.location import GitDocument
from jev_plugin.sources.readers import DELIMITED
from jev_plugin.sources.readers.diffs import HunkRecord, heading_of, sides_of
from jev_plugin.sources.readers.files import MAX_WHOLE_FILE_BYTES
from jev_plugin.sources.records import Batches, Record
from jev_plugin.sources.stage.sides import NEW, OLD, Placed, Version, alone, in_file, matches
from jev_plugin.sources.stage.withholding import unsafe_lines

_NEARBY_LINES = 4  # outside a block, what shows a value to be a secret is this close to it

_Secrets = dict[int, list[LineSecret]]


def with_hunk_content(batches: Batches, diff: Document, workspace: Workspace, masker: Masker) -> Batches:
    for records in _by_file(batches):
        hunks = [record for record in records if isinstance(record, HunkRecord)]
        yield list(_safe(hunks, diff, workspace, masker)) if hunks else records


def _by_file(batches: Batches) -> Batches:
    """The hunks of one change to a file make a batch. Any other record is alone in its own."""
    held: list[Record] = []
    try:
        for records in batches:
            for record in records:
                if held and not _is_same_change(held[0], record):
                    yield held
                    held = []
                held.append(record)
    except JevError:
        yield held  # the hunks before a damaged one are kept
        raise
    yield held


def _is_same_change(one: Record, other: Record) -> bool:
    return isinstance(one, HunkRecord) and isinstance(other, HunkRecord) and one.section == other.section


def _safe(hunks: list[HunkRecord], diff: Document, workspace: Workspace, masker: Masker) -> Iterator[Record]:
    paths = hunks[0].paths
    is_delimited = any(suffix_of(path) in DELIMITED.suffixes for path in paths)
    blocks_of = cache(lambda version: by_line(version.text, in_blocks(version.text)))
    unsafe_in = cache(lambda version: unsafe_lines(version, paths, workspace))
    for hunk, sides in zip(hunks, _placed(hunks, diff, workspace), strict=True):
        reasons = (unsafe_in(side.version).get(line) for side in sides for line in range(side.start, side.end))
        if reason := next(filter(None, reasons), None):
            hunk.skipped, hunk.content = reason, None
        else:
            text = hunk.value["diff"]
            secrets = _secrets_of(text, sides, blocks_of, is_delimited=is_delimited)
            hunk.content = hunk.value | {"diff": with_masks(text, secrets, masker, margin=len(sides) - 1)}
        yield hunk


def _placed(hunks: list[HunkRecord], diff: Document, workspace: Workspace) -> list[list[Placed]]:
    sides = [sides_of(hunk.value["diff"]) for hunk in hunks]
    path, old_path = hunks[0].paths
    if len({len(each) for each in sides}) > 1:
        return alone(sides)
    if isinstance(diff, GitDocument):
        data = diff.old_file(old_path)
        return alone(sides) if data is None else in_file(sides, _lines_of(data), OLD)
    # A saved diff may have been applied to the project, or be waiting for that.
    lines = {name: _lines_of(_saved_file(name, workspace)) for name in {path, old_path}}
    for name, known in ((path, NEW), (old_path, OLD)):
        if matches(sides, lines[name], known):
            return in_file(sides, lines[name], known)
    return alone(sides)


def _saved_file(name: str, workspace: Workspace) -> bytes:
    """Empty if it is missing or may not be read."""
    try:
        path = workspace.locate(name)
        may_read = os.path.isfile(path) and not (workspace.withheld(path) or workspace.withheld(real_path(path)))
        return path.read_bytes() if may_read and path.stat().st_size <= MAX_WHOLE_FILE_BYTES else b""
    except JevError, OSError, ValueError:
        return b""


def _lines_of(data: bytes) -> list[str]:
    return without_colour(data.decode(errors="replace")).replace("\r\n", "\n").split("\n")


def _secrets_of(
    text: str, sides: list[Placed], blocks_of: Callable[[Version], _Secrets], *, is_delimited: bool
) -> _Secrets:
    """By their places in the hunk's own text."""
    heading_start, heading = heading_of(text)
    secrets: _Secrets = defaultdict(list)
    for placed in sides:
        version = placed.version
        if not placed.side.lines:
            continue
        found = [blocks_of(version), _near(version, placed.start, placed.end)]
        if not version.has_start:
            found.append(by_line(version.text, in_fragment(version.text, is_delimited=is_delimited)))
        if not version.has_end:
            found.append(by_line(version.text, in_unknown_data(version.text, heading)))
        for in_version in filter(None, found):
            for number, row in enumerate(placed.side.rows, placed.start):
                secrets[row] += [secret.moved(len(sides) - 1) for secret in in_version.get(number, ())]
    for secret in _in_heading(heading, sides[OLD], blocks_of, is_delimited=is_delimited) if heading else ():
        if secret.start < len(heading):  # git cuts a long line short
            secrets[0].append(secret._replace(end=min(secret.end, len(heading))).moved(heading_start))
    return secrets


def _near(version: Version, start: int, end: int, reach: int = _NEARBY_LINES) -> _Secrets:
    first = max(start - reach, 0)
    text = "\n".join([*version.lines[first : end + reach], ""])
    return {first + number: secrets for number, secrets in by_line(text, find_secrets(text)).items()}


def _in_heading(
    heading: str, old: Placed, blocks_of: Callable[[Version], _Secrets], *, is_delimited: bool
) -> list[LineSecret]:
    """Git repeats an earlier line of the old file after the second `@@`."""
    version = old.version
    for number in reversed(range(old.start)):
        if version.lines[number].startswith(heading):
            nearby = _near(version, number, number + 1, reach=1)
            return [*blocks_of(version).get(number, ()), *nearby.get(number, ())]
    guessed = in_fragment(heading, is_delimited=True) if is_delimited else key_material(heading)
    return by_line(heading, guessed).get(0, [])
