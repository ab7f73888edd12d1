"""A file, or standard input, as text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from jev_plugin.errors import JevError, invalid
from jev_plugin.privacy.workspace import Workspace

MAX_FILE_BYTES = 256 * 2**20
MAX_LINE_CHARACTERS = 8 * 2**20
STDIN = "stdin"
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")

# With every encoding that it knows to choose from, chardet takes a short Windows file for a rare one.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "euc-jp", "gb18030", "cp949", "big5"),
)


class NotText(JevError):
    def __init__(self, name: str) -> None:
        super().__init__("validation", f"{name} is not a text file. Save it as text, CSV or xlsx.")


@dataclass
class Document:
    name: str
    data: bytes
    encoding: str | None = None  # known once it has been opened as text

    @classmethod
    def read(cls, workspace: Workspace, path: Path) -> "Document":
        name = workspace.name_of(path).encode(errors="replace").decode()
        try:
            check_size(name, path.stat().st_size)
            return cls(name, path.read_bytes())
        except OSError as error:
            raise invalid(f"Cannot read {name}: {error.strerror}.") from None

    @classmethod
    def named(cls, workspace: Workspace, name: str) -> "Document":
        return cls.read(workspace, workspace.readable_file(name))

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    def text(self, *, keep_endings: bool = False) -> str:
        return self._open(newline="" if keep_endings else None).read()

    def lines(self, *, keep_endings: bool = False) -> Iterator[str]:
        """Each line ends in `\\n`, unless the endings are kept as they were."""
        stream = self._open(newline="" if keep_endings else None)
        while line := stream.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise JevError(
                    "too_large",
                    f"{self.name} has a line of over {MAX_LINE_CHARACTERS:,} characters. Break it into lines.",
                )
            yield line

    def _open(self, newline: str | None) -> io.TextIOWrapper:
        if self.encoding is None:
            import chardet

            # The escape character of a coloured log would make it count as binary.
            sample = self.data.replace(b"\x1b", b" ")
            found = chardet.detect(sample, max_bytes=MAX_FILE_BYTES, compat_names=False, include_encodings=_ENCODINGS)
            self.encoding = found["encoding"]
        if self.encoding is None:
            raise NotText(self.name)
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding, errors="replace", newline=newline)


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def check_size(name: str, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise JevError("too_large", f"{name} is over the limit of {limit >> 20} MiB. Split it into smaller files.")
