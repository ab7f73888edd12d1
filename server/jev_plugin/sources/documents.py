"""A file, or standard input, as text."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

lazy import chardet

from jev_plugin.errors import JevError, invalid
from jev_plugin.privacy.workspace import Workspace

MAX_FILE_BYTES = 256 * 2**20
MAX_LINE_CHARACTERS = 8 * 2**20
STDIN = "stdin"
# Text is decoded a block at a time, because no other thread runs during one call.
_BLOCK_CHARACTERS = 2**15
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_SAMPLE_LINES = 16
_MOST_COMPRESSION = 200  # real sheets reach about 20
_PACKED_NAME = re.compile(r"(?<!\.tar)\.gz$", re.IGNORECASE)  # an archive could hold a credential file
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_GZIP_SIGNATURE = b"\x1f\x8b"
_LOG_NAME = re.compile(r"(\.log|\.out|\.txt|syslog|messages)([.-][\d-]+)?(\.gz)?$", re.IGNORECASE)
_HOLE = re.compile(rb"\x00\x00\x00\x00\x00\x00\x00\x00+")

# With every encoding that it knows to choose from, chardet takes a short Windows file for a rare one.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc-jp", "gb18030", "cp949", "big5"),
)


class NotText(JevError):
    def __init__(self, name: str) -> None:
        super().__init__("validation", f"{name} is not a text file. Save it as text, CSV or xlsx.")


@dataclass
class Document:
    name: str
    data: bytes  # unpacked, if the file is a .gz
    encoding: str | None = None  # unless it was given, known once it has been opened as text
    part: str | None = None  # as in `book.xlsx#Sheet` or `file.json#hits`

    @classmethod
    def read(cls, workspace: Workspace, path: Path | str) -> Document:
        name = printable_name(workspace.name_of(path))
        try:
            with io.FileIO(path) as file:
                check_size(name, os.fstat(file.fileno()).st_size)
                data = file.readall()
        except OSError as error:
            raise invalid(f"Cannot read {name}: {error.strerror}.") from None
        is_packed = data.startswith(_GZIP_SIGNATURE) and _PACKED_NAME.search(name)
        data = _unpacked(name, data) if is_packed else data
        # A log that was emptied while it was open, or cut short by a crash, has a stretch of zeros.
        may_have_holes = _LOG_NAME.search(name) and b"\0" in data and not data.startswith(_UTF16_MARKS)
        return cls(name, _HOLE.sub(b"", data) if may_have_holes else data)

    @classmethod
    def named(cls, workspace: Workspace, name: str) -> Document:
        return cls.read(workspace, workspace.readable_file(name))

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    def use_encoding(self, encoding: str | None) -> None:
        """None leaves it to detection."""
        if encoding:
            self.encoding = "utf-8-sig" if encoding == "utf-8" and self.data.startswith(codecs.BOM_UTF8) else encoding

    def text(self, *, keep_endings: bool = False) -> str:
        return "".join(self.blocks(keep_endings=keep_endings))

    def blocks(self, *, keep_endings: bool = False) -> Iterator[str]:
        """The text, in stretches of whole lines. They end in `\\n`, unless the endings are kept as they were."""
        stream = self._open(newline="\n" if keep_endings else self._newline())
        while block := stream.read(_BLOCK_CHARACTERS):
            block += stream.readline()
            yield block if keep_endings else block.replace("\r\n", "\n")

    def line_batches(self) -> Iterator[list[str]]:
        """The lines that `grep -n` counts, each with its ending."""
        return self._line_batches(self._newline())

    def row_lines(self) -> Iterator[str]:
        """For a CSV. Excel for Mac ends its rows with `\\r`, although a cell may hold a `\\n`."""
        first_line = self._open(newline="").readline(MAX_LINE_CHARACTERS)
        return chain.from_iterable(self._line_batches("" if first_line.endswith("\r") else "\n"))

    def count_line_feeds(self) -> int:
        starts = range(0, len(self.data), _BLOCK_CHARACTERS)
        return sum(self.data.count(b"\n", start, start + _BLOCK_CHARACTERS) for start in starts)

    def _newline(self) -> str | None:
        """A lone `\\r` redraws a progress bar. It ends a line only in a file that has no other ending."""
        return "\n" if b"\n" in self.data else None

    def _line_batches(self, newline: str | None) -> Iterator[list[str]]:
        stream = self._open(newline)
        while lines := stream.readlines(_BLOCK_CHARACTERS):
            if len(lines[-1]) >= MAX_LINE_CHARACTERS:  # so long a line always ends its batch
                yield lines[:-1]
                raise JevError(
                    "too_large",
                    f"{self.name} has a line of over {MAX_LINE_CHARACTERS:,} characters. Break it into lines.",
                )
            yield lines

    def _sample(self) -> bytes:
        """ASCII says nothing about an encoding, and a few other lines say enough. Later damage cannot mislead."""
        data = self.data
        if b"\0" not in data:  # binary files and UTF-16 have no such lines
            data = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), _SAMPLE_LINES))
        return data.replace(b"\x1b", b" ")  # the escape character of a coloured log would make it count as binary

    def _open(self, newline: str | None) -> io.TextIOWrapper:
        if self.encoding is None:
            found = chardet.detect(
                self._sample(), max_bytes=MAX_FILE_BYTES, compat_names=False, include_encodings=_ENCODINGS
            )
            self.encoding = found["encoding"]
        if self.encoding is None:
            raise NotText(self.name)
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding, errors="replace", newline=newline)


def _unpacked(name: str, data: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            unpacked = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise invalid(f"{name} cannot be unpacked ({error}). Download or pack it again.") from None
    check_size(f"{name}, unpacked,", len(unpacked))
    return unpacked


def known_encoding(name: str) -> str:
    """Python's name for an encoding that the user has given."""
    try:
        "".encode(name)
        found = codecs.lookup(name).name
    except LookupError, ValueError:
        raise invalid(f"Unknown encoding {name!r}. Use a name such as utf-8, cp1252 or shift_jis.") from None
    return found


def suffix_of(name: str) -> str:
    """In lower case. That of `a.csv.gz` is `.csv`."""
    stem, dot, ending = name.rpartition("/")[2].lower().removesuffix(".gz").rpartition(".")
    return dot + ending if stem else ""


def printable_name(name: str) -> str:
    """A file's name may hold bytes that are no characters."""
    return name.encode(errors="replace").decode()


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def check_archive(name: str, packed: int, unpacked: int, *, limit: int, harmless: int, save_as: str) -> None:
    """Refuses a zip file that would swell. Up to `harmless` bytes, it may do so by any factor."""
    check_size(f"{name}, unpacked,", unpacked, limit)
    if unpacked > max(harmless, _MOST_COMPRESSION * packed):
        raise JevError("too_large", f"{name} unpacks to over {_MOST_COMPRESSION} times its size. Save it as {save_as}.")


def check_size(name: str, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise JevError("too_large", f"{name} is over the limit of {limit >> 20} MiB. Split it into smaller files.")
