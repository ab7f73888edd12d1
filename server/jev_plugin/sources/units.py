"""Turns one document into items: rows, lines, chunks, hunks or the whole file."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, as_text, check_sendable, encode
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.secret_patterns import names_a_secret
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.chunks import cut_into_chunks, split_lines
from jev_plugin.sources.delimited import read_delimited
from jev_plugin.sources.diffs import paths_in, read_hunks
from jev_plugin.sources.documents import Document, check_size, without_colour
from jev_plugin.sources.json_rows import read_json_table
from jev_plugin.sources.tables import Table, match_columns, without_answers

MAX_WHOLE_FILE_BYTES = 32 * 2**20
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)

DIFF_SUFFIXES = (".diff", ".patch")
_CHUNK_TOKENS = 500
_LONGEST_KEY_LINES = 300


class Part(NamedTuple):
    ref: str
    content: Any  # what is sent, before masking


class Item(NamedTuple):
    """An item has parts to judge, or else it was skipped or has a fault."""

    ref: str
    value: Any = None  # the user's own, for the export
    parts: Sequence[Part] = ()
    skipped: str | None = None
    fault: JevError | None = None


def nth_ref(ref: str, occurrence: int) -> str:
    return ref if occurrence == 1 else f"{ref}#{occurrence}"


@dataclass
class UnitReader:
    workspace: Workspace
    masker: Masker
    most_tokens: int  # anything larger is judged in chunks
    fields: Sequence[str] = ()
    header: bool = True
    columns: dict[str, None] = field(default_factory=dict)
    sent_columns: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def open_table(self, document: Document, sheet: str | None = None) -> Table:
        if document.suffix in WORKBOOK_SUFFIXES or document.data.startswith(b"PK\x03\x04"):
            from jev_plugin.sources.workbooks import read_workbook

            return read_workbook(document, sheet, self.fields, header=self.header)
        if document.suffix in JSON_SUFFIXES or document.data[:200].lstrip().startswith((b"{", b'["', b"[{", b"[\n")):
            return read_json_table(document)
        return read_delimited(document, self.fields, header=self.header)

    def rows(self, document: Document, sheet: str | None = None) -> Iterator[Item]:
        table = self.open_table(document, sheet)
        sent = match_columns(self.fields, table.columns, document.name)
        if not sent and (own := without_answers(table.columns)) != table.columns:
            sent = own
        self.sent_columns |= dict.fromkeys(sent or table.columns)
        self.notes += [f"{document.name}: {note}" for note in table.notes]
        self.columns |= dict.fromkeys(table.columns)
        name = f"{document.name}#{sheet}" if sheet else document.name
        previous_line = nth_on_line = 0
        for row in table.rows:
            nth_on_line, previous_line = nth_on_line + 1 if row.line == previous_line else 1, row.line
            ref = nth_ref(f"{name}:{row.line}", nth_on_line)
            if row.fault or row.skipped:
                yield Item(ref, row.value, skipped=row.skipped, fault=invalid(row.fault) if row.fault else None)
            else:
                yield self.record(ref, row.value, sent)

    def inline(self, values: Sequence[Any]) -> Iterator[Item]:
        check_sendable(values, "items")
        names = list({name: None for value in values if isinstance(value, dict) for name in value})
        sent = match_columns(self.fields, names, "items")
        self.sent_columns |= dict.fromkeys(sent or names)
        refs: set[str] = set()
        for position, value in enumerate(values, 1):
            ref = as_text(value["id"]) if isinstance(value, dict) and value.get("id") is not None else str(position)
            if ref in refs:
                raise invalid(f"Two items have the id or position {ref!r}. Give each its own id.")
            refs.add(ref)
            yield self.record(ref, value, sent)

    def unsafe_as_text(self, document: Document) -> str | None:
        """Why a diff or a table must not be sent as plain text, where its own unit would hold a part of it back."""
        may_be_diff = document.suffix in DIFF_SUFFIXES or b"+++ " in document.data
        changed = paths_in(document.text()) if may_be_diff else ()
        if any(self.workspace.withheld(self.workspace.root / path) for path in changed):
            return "diff of a credential or denied file; use unit hunk"
        if document.suffix in (".csv", ".tsv"):
            with suppress(JevError):  # what is no table after all has no columns
                if any(map(names_a_secret, read_delimited(document, (), header=True).columns)):
                    return "table with a column of secrets; use unit row"
        return None

    def whole_file(self, document: Document) -> Iterator[Item]:
        check_size(document.name, len(document.data), MAX_WHOLE_FILE_BYTES)
        text = document.text()
        yield self._text(document.name, {"path": document.name, "text": text}, "text", numbered=True)

    def chunks(self, document: Document) -> Iterator[Item]:
        check_size(document.name, len(document.data), MAX_WHOLE_FILE_BYTES)
        text, name = document.text(), document.name
        lines = split_lines(text)
        if not text.strip():
            yield Item(name, skipped="empty")
        chunks = cut_into_chunks(self.masker.fork().text(text), min(_CHUNK_TOKENS, self.most_tokens))
        # The pieces of one long line have the same range, and count as one item.
        for (first, last), pieces in groupby(chunks, key=lambda chunk: chunk[:2]):
            ref = f"{name}:{first}-{last}"
            if parts := [Part(ref, {"path": name, "text": piece.text}) for piece in pieces if piece.text.strip()]:
                yield Item(ref, {"path": name, "text": "".join(lines[first - 1 : last])}, parts)

    def lines(self, document: Document) -> Iterator[Item]:
        for number, (line, masked) in enumerate(self._without_private_keys(document.lines()), 1):
            if line.strip():
                ref, safe = f"{document.name}:{number}", without_colour(masked).strip()
                item = self._text(ref, safe, None) if safe else Item(ref, skipped="empty once masked")
                yield item._replace(value=line.rstrip("\n"))

    def hunks(self, document: Document) -> Iterator[Item]:
        seen: dict[str, int] = {}
        for hunk in read_hunks(document):
            seen[hunk.ref] = times = seen.get(hunk.ref, 0) + 1
            ref = nth_ref(hunk.ref, times)  # a series of commits can change a place twice
            reasons = (self.workspace.withheld(self.workspace.root / path) for path in (hunk.path, hunk.old_path))
            if reason := next(filter(None, reasons), None if hunk.text else "no text changes"):
                yield Item(ref, skipped=reason)
            else:
                yield self._text(ref, {"path": hunk.path, "diff": hunk.text}, "diff")

    def record(self, ref: str, value: Any, sent: list[str]) -> Item:
        content = value
        if isinstance(value, dict):
            if not value.keys() <= self.columns.keys():
                self.columns |= dict.fromkeys(value)
            content = {
                name: cell.strip() if isinstance(cell := value[name], str) else cell
                for name in sent or value
                if name in value
            }
        cells = content.values() if isinstance(content, dict) else [content]
        if all(cell is None or cell == [] or (isinstance(cell, str) and not cell.strip()) for cell in cells):
            return Item(ref, value, skipped="empty")
        if isinstance(content, str):
            return self._text(ref, content, None)
        if any(isinstance(cell, dict | list) for cell in cells) and estimate_tokens(encode(content)) > self.most_tokens:
            as_lines = json.dumps(self.masker.fork().content(content), ensure_ascii=False, indent=0)
            return Item(ref, value, self._text(ref, as_lines, None).parts)
        texts = (
            [name for name, cell in content.items() if cell and isinstance(cell, str)]
            if isinstance(content, dict)
            else []
        )
        if not texts:
            return Item(ref, value, [Part(ref, content)])
        return Item(ref, value, self._text(ref, content, max(texts, key=lambda name: len(content[name]))).parts)

    def _text(self, ref: str, content: Any, key: str | None, *, numbered: bool = False) -> Item:
        """An item whose text, at `key`, is cut into chunks if it is too large for one request."""
        text = content if key is None else content[key]
        if not text or text.isspace():
            return Item(ref, content, skipped="empty")
        if len(text) < self.most_tokens / 2 or estimate_tokens(text) <= self.most_tokens:
            return Item(ref, content, [Part(ref, content)])
        parts = []
        for chunk in cut_into_chunks(self.masker.fork().text(text), self.most_tokens // 2):
            piece: Json | str = chunk.text if key is None else {**content, key: chunk.text}
            parts.append(Part(f"{ref}:{chunk.first}-{chunk.last}" if numbered else ref, piece))
        return Item(ref, content, parts)

    def _without_private_keys(self, lines: Iterator[str]) -> Iterator[tuple[str, str]]:
        """Each line beside a copy that is safe to send alone. Only a private key spans lines."""
        for line in lines:
            if "PRIVATE KEY" not in line or "-----BEGIN" not in line:
                yield line, line
                continue
            block = [line]
            while len(block) < _LONGEST_KEY_LINES and block[-1].rfind("-----END") <= block[-1].rfind("-----BEGIN"):
                if (following := next(lines, None)) is None:
                    break
                block.append(following)
            yield from zip(block, self.masker.fork().text("".join(block)).split("\n"), strict=False)
