"""Takes git's diff apart by file, and writes it again with the project's paths and in one encoding."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jev_plugin.sources.documents import Document, NotText

BINARY = b"Binary files differ\n"
_FILE_START = re.compile(rb"^diff --git ", re.MULTILINE)
_BODY_START = re.compile(rb"^(?:@@ |Binary files )", re.MULTILINE)
_RENAME = re.compile(rb"^rename from (.+)\nrename to (.+)$", re.MULTILINE)
_OLD_BLOB = re.compile(rb"^index (?!0+\.)([0-9a-f]+)\.\.", re.MULTILINE)
_HUNK_START = re.compile(rb"^(?=@@ )", re.MULTILINE)
_CHANGED_LINE = re.compile(rb"^[+-].*", re.MULTILINE)
_AMBIGUOUS = re.compile(rb'[\x00-\x20"\\]')


class Patch(NamedTuple):
    """The change to one file."""

    path: str
    old_path: str
    body: bytes = b""  # its hunks, or BINARY, or nothing for a rename or a change of mode
    skipped: str | None = None
    old_blob: str | None = None  # the hash of the file before the change


def split_by_file(diff: bytes) -> Iterator[Patch]:
    for section in _FILE_START.split(diff)[1:]:
        found = _BODY_START.search(section)
        header, body = (section[: found.start()], section[found.start() :]) if found else (section, b"")
        if renamed := _RENAME.search(header):
            old_path, path = _unquoted(renamed[1]), _unquoted(renamed[2])
        else:
            both_names = header.partition(b"\n")[0]  # `a/NAME b/NAME`, where NAME may hold spaces
            old_path = path = _unquoted(both_names[: len(both_names) // 2]).removeprefix("a/")
        blob = _OLD_BLOB.search(header)
        old_blob = blob[1].decode() if blob else None
        yield Patch(path, old_path, BINARY if body.startswith(b"Binary") else body, old_blob=old_blob)


def hunks_missing_from(other: bytes, body: bytes) -> bytes:
    """The hunks of `body` that add or remove a line which `other` does not."""
    if body == other:
        return b""
    unmatched = Counter(_CHANGED_LINE.findall(other))
    missing = []
    for hunk in _HUNK_START.split(body)[1:]:
        changed = Counter(_CHANGED_LINE.findall(hunk))
        if all(count <= unmatched[line] for line, count in changed.items()):
            unmatched.subtract(changed)
        else:
            missing.append(hunk)
    return b"".join(missing)


def as_added(data: bytes) -> bytes:
    """The hunk that git will give once the file is staged, so that its answer is then in the cache."""
    if not data:
        return b""
    text = data.removesuffix(b"\n")
    count = text.count(b"\n") + 1
    span = b"1" if count == 1 else b"1,%d" % count
    return b"@@ -0,0 +%s @@\n+%s\n" % (span, text.replace(b"\n", b"\n+"))


def written(patch: Patch, encoding: str | None) -> bytes:
    old, new = _quoted(f"a/{patch.old_path}"), _quoted(f"b/{patch.path}")
    names = b"--- %s\n+++ %s\n" % (old, new) if patch.body.startswith(b"@@") else b""
    return b"diff --git %s %s\n%s%s" % (old, new, names, in_utf8(patch.body, encoding))


def in_utf8(data: bytes, encoding: str | None) -> bytes:
    """Line by line, because the two sides of a change can differ in their encoding."""
    if _is_utf8(data):
        return data
    lines = data.split(b"\n")
    encoding = encoding or _detected(b"\n".join(line for line in lines if not _is_utf8(line)))
    return b"\n".join(line if _is_utf8(line) else line.decode(encoding, "replace").encode() for line in lines)


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _detected(data: bytes) -> str:
    document = Document("", data)
    try:
        next(document.blocks())
    except NotText:
        return "utf-8"
    # Lines that were cut at a byte cannot be in a wider encoding.
    return document.encoding if document.encoding and not document.encoding.startswith("utf") else "utf-8"


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def _quoted(name: str) -> bytes:
    return b'"%s"' % _AMBIGUOUS.sub(lambda found: b"\\%03o" % found[0][0], os.fsencode(name))
