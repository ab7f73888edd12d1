"""What a map reads: its paths or inline items, as one stream of items."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jev_plugin.errors import JevError, invalid, listed
from jev_plugin.jsontext import Json
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace, is_glob, real_path
from jev_plugin.sources.documents import STDIN, Document, NotText, without_colour
from jev_plugin.sources.units import DIFF_SUFFIXES, TABLE_SUFFIXES, Item, UnitReader

MAX_ITEMS = 1_000_000

_UNIT_OF_SUFFIX = {
    suffix: unit
    for unit, suffixes in (("row", TABLE_SUFFIXES), ("line", (".log", ".txt")), ("hunk", DIFF_SUFFIXES))
    for suffix in suffixes
}
_SHEET = re.compile(r"(.*\.xls[xm])#(.+)", re.IGNORECASE)
_DIFF_START = re.compile(r"^(diff --(git|cc) |--- .*\n\+\+\+ )", re.MULTILINE)


@dataclass(frozen=True)
class SourceSpec:
    paths: Sequence[str] = ()  # files, folders and globs; `-` stands for `stdin`
    items: Sequence[Any] | None = None
    stdin: bytes | None = None
    unit: str = "auto"
    fields: Sequence[str] = ()
    header: bool = True


def split_sheet(name: str) -> tuple[str, str | None]:
    """`book.xlsx#Sheet` as its two halves."""
    found = _SHEET.fullmatch(name)
    return (found[1], found[2]) if found else (name, None)


class Source:
    """`columns`, `describe` and `fingerprint` are complete once it has been read to its end."""

    def __init__(
        self,
        workspace: Workspace,
        spec: SourceSpec,
        masker: Masker,
        most_tokens: int,
        never_read: Sequence[Path] = (),
    ) -> None:
        if bool(spec.paths) == (spec.items is not None):
            raise invalid("Give either source (a path, a glob or a list of them) or items, and not both.")
        if not all(name.strip() for name in spec.paths):
            raise invalid('source holds an empty path. Name a file, a folder or a glob; "." is the whole project.')
        self._workspace, self._spec = workspace, spec
        self._never_read = set(never_read)
        self._reader = UnitReader(workspace, masker, most_tokens, spec.fields, spec.header)
        self._encodings: dict[str, None] = {}
        self._contents = hashlib.blake2b(digest_size=16)
        self._only_file: Document | None = None
        self.unit = _choose_unit(workspace, spec)
        if spec.fields and self.unit not in ("row", "item"):
            raise invalid(
                f"fields chooses a table's columns, but the unit here is {self.unit}. Drop fields, or set unit to row."
            )

    def __iter__(self) -> Iterator[Item]:
        self._contents = hashlib.blake2b(digest_size=16)
        self._workspace.read_deny_rules_again()
        count = 0
        for count, item in enumerate(self._items(), 1):
            if count > MAX_ITEMS:
                raise JevError("too_large", f"The source has over {MAX_ITEMS:,} items. Map it in parts.")
            yield item
        if not count:
            raise invalid(
                f"There is nothing to judge in {listed(self._spec.paths) or 'items'}: no {self.unit}s were found."
            )

    @property
    def columns(self) -> list[str]:
        return list(self._reader.columns)

    @property
    def is_one_table(self) -> bool:
        return self.unit == "row" and (self._only_file is not None or self._spec.stdin is not None)

    @property
    def fingerprint(self) -> str:
        return self._contents.hexdigest()

    def describe(self) -> Json:
        facts = {
            "unit": self.unit,
            "columns_sent": listed(self._reader.sent_columns),
            "columns_not_sent": listed(name for name in self.columns if name not in self._reader.sent_columns),
            "encoding": listed(self._encodings),
            "notes": list(dict.fromkeys(self._reader.notes))[:3],
        }
        return {name: fact for name, fact in facts.items() if fact}

    def _items(self) -> Iterator[Item]:
        if self._spec.items is not None:
            yield from self._reader.inline(self._spec.items)
        seen: set[object] = set()
        for name in self._spec.paths:
            if name == "-" and self._spec.stdin is not None:
                yield from self._read(Document(STDIN, self._spec.stdin))
            elif named := _named_file(self._workspace, name):
                path = self._workspace.readable_file(named[0])
                if real_path(path) in self._never_read:
                    raise invalid(f"{name} is both a source and out. Write the result to another file.")
                if (path, named[1]) not in seen:
                    seen.add((path, named[1]))
                    yield from self._read(self._named_document(path), named[1])
            else:
                yield from self._found_by(name, seen)

    def _named_document(self, path: Path) -> Document:
        """A lone file is kept, so that a log that grows during the run can still be exported after it."""
        document = self._only_file or Document.read(self._workspace, path)
        if len(self._spec.paths) == 1:
            self._only_file = document
        return document

    def _found_by(self, pattern: str, seen: set[object]) -> Iterator[Item]:
        from jev_plugin.sources.walk import find_files

        outputs = {path.name for path in self._never_read}
        matched = False
        for found, skipped in find_files(self._workspace, pattern):
            path = Path(found)
            matched = True
            if (path, None) in seen or (path.name in outputs and real_path(path) in self._never_read):
                continue
            seen.add((path, None))
            name = self._workspace.name_of(path).encode(errors="replace").decode()
            if skipped:
                self._contents.update(f"{name}\0".encode())
                yield Item(name, skipped=skipped)
                continue
            try:
                yield from self._read(Document.read(self._workspace, path))
            except NotText:
                yield Item(name, skipped="binary")
            except JevError as error:
                if self.unit == "row":
                    raise
                yield Item(name, fault=error)
        if not matched:
            raise invalid(
                f"No file matches {pattern} in {self._workspace.root}. `**/` reaches into subfolders; "
                "a git-ignored folder is read only when the glob starts with its name."
            )

    def _read(self, document: Document, sheet: str | None = None) -> Iterator[Item]:
        self._contents.update(f"{document.name}\0{len(document.data)}\0".encode())
        self._contents.update(document.data)
        reader = self._reader
        by_unit = {
            "file": reader.whole_file,
            "line": reader.lines,
            "chunk": reader.chunks,
            "hunk": reader.hunks,
        }
        if self.unit == "row":
            yield from reader.rows(document, sheet)
        elif self.unit != "hunk" and (reason := reader.unsafe_as_text(document)):
            yield Item(document.name, skipped=reason)
        else:
            yield from by_unit[self.unit](document)
        if document.encoding:
            self._encodings["utf-8" if document.encoding == "ascii" else document.encoding] = None


def has_columns(workspace: Workspace, spec: SourceSpec) -> bool:
    """Whether a set's `fields` apply. The same set can also be asked about files or plain strings."""
    if spec.items is not None:
        return any(isinstance(item, dict) for item in spec.items)
    is_tables = bool(spec.paths) and all(name.lower().endswith(TABLE_SUFFIXES) or name == "-" for name in spec.paths)
    return _choose_unit(workspace, spec) == "row" or (spec.unit == "auto" and is_tables)


def _choose_unit(workspace: Workspace, spec: SourceSpec) -> str:
    if spec.items is not None:
        return "item"
    if spec.unit != "auto":
        return spec.unit
    if spec.stdin is not None:
        start = spec.stdin[:65_536]
        is_table = spec.fields or start.lstrip().startswith((b"{", b"[{", b'["', b"[\n", b"PK\x03\x04"))
        is_diff = _DIFF_START.search(without_colour(start.decode(errors="replace")))
        return "row" if is_table else "hunk" if is_diff else "line"
    if spec.fields:
        return "row"
    named = [_named_file(workspace, name) for name in spec.paths]
    suffixes = {Path(file[0]).suffix.lower() if file else "" for file in named}
    units = {_UNIT_OF_SUFFIX.get(suffix, "file") for suffix in suffixes}
    # Several .txt files are documents, where one alone is a list.
    return units.pop() if len(units) == 1 and not (len(named) > 1 and ".txt" in suffixes) else "file"


def _named_file(workspace: Workspace, name: str) -> tuple[str, str | None] | None:
    """The file and the sheet that `name` gives outright, or None for a folder or a glob."""
    workspace.refuse_network_path(name)
    path = workspace.root / os.path.expanduser(name)
    if os.path.exists(path):
        return None if path.is_dir() else (name, None)
    file, sheet = split_sheet(name)
    return None if sheet is None and is_glob(name) else (file, sheet)
