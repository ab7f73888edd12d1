"""What a map reads: locations give documents, readers give records, and the shared stage gives items."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from jev_plugin.errors import JevError, invalid, listed
from jev_plugin.model.fields import has_field, match_fields
from jev_plugin.model.items import MAX_ITEMS, Item, SourceDescription, SourceSpec, check_item_count
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.documents import Document, NotText, known_encoding
from jev_plugin.sources.exported import as_first_mapped, without_answers
from jev_plugin.sources.locations import Located, Locations, Unread
from jev_plugin.sources.readers import read_records, read_table
from jev_plugin.sources.records import BATCH_SIZE, Batches, Record
from jev_plugin.sources.stage.code import in_chunks, in_functions
from jev_plugin.sources.stage.items import items_of
from jev_plugin.sources.stage.rows import columns_to_send, names_in, row_records, select_cells
from jev_plugin.sources.stage.texts import with_line_content, with_secrets_found, without_blank_lines
from jev_plugin.sources.stage.withholding import unsafe_as_text, without_withheld_paths
from jev_plugin.sources.tables import Table, TableRow
from jev_plugin.sources.units import choose_unit, has_columns
lazy from jev_plugin.sources.readers.inline import columns_of, read_items
lazy from jev_plugin.sources.stage.events import in_events
lazy from jev_plugin.sources.stage.hunks import with_hunk_content

__all__ = ["Source", "has_columns"]

_MOST_NOTES = 3


@dataclass
class _Findings:
    """What one pass over a source has learnt. The dicts are ordered sets."""

    count: int = 0
    columns: dict[str, None] = field(default_factory=dict)
    sent_columns: dict[str, None] = field(default_factory=dict)
    encodings: dict[str, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    repeats: dict[str, str] = field(default_factory=dict)
    hidden: dict[str, None] = field(default_factory=dict)
    separators: set[str | None] = field(default_factory=set)
    contents: hashlib.blake2b = field(default_factory=lambda: hashlib.blake2b(digest_size=16))

    def add_columns(self, columns: Sequence[str], chosen: Sequence[str]) -> None:
        self.columns |= dict.fromkeys(columns)
        self.sent_columns |= dict.fromkeys(chosen or without_answers(columns))

    def keep_unsent_cells(self, records: list[Record], rows: list[TableRow], *, is_grid: bool) -> None:
        is_all_sent = self.columns.keys() == self.sent_columns.keys()
        if is_all_sent and not any(record.fault for record in records):
            return
        unseen = self.hidden.keys() - self.sent_columns.keys()
        for record, row in zip(records, rows, strict=True):
            is_a_row = isinstance(row.value, dict) and record.skipped in (None, "empty")
            if is_a_row and (is_grid or not record.fault):
                record.row = (
                    {name: cell for name, cell in row.value.items() if name not in unseen} if unseen else row.value
                )


class Source:
    """`columns`, `is_one_table`, `fingerprint` and `describe` are complete once it has been read to its end."""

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
        check_item_count(len(spec.items or ()))
        self.unit = choose_unit(workspace, spec)
        if spec.fields and self.unit not in ("row", "item"):
            raise invalid(
                f"fields chooses a table's columns, but the unit here is {self.unit}. Drop fields, or set unit to row."
            )
        if spec.split is not None and self.unit != "event":
            raise invalid(f"split says where an event starts, but the unit here is {self.unit}. Drop split or unit.")
        self._event_start = _start_pattern(spec.split)
        self.fields = spec.fields
        self._encoding = spec.encoding and known_encoding(spec.encoding)
        self._workspace = workspace
        self._spec = spec
        self._masker = masker
        self._most_tokens = most_tokens
        self._locations = Locations(workspace, spec, never_read)
        self._found = _Findings()

    def items(self, *, with_cells: bool = False) -> Iterator[list[Item]]:
        """Batches of items, masked and ready to be sent."""
        batches = self._records(for_sending=True)
        return items_of(batches, self._masker, self._most_tokens, numbered=self.unit == "file", with_cells=with_cells)

    def records(self) -> Iterator[Record]:
        """Each with what is to be sent of it, whole and not yet masked."""
        return chain.from_iterable(self._records(for_sending=True))

    def values(self) -> Iterator[list[tuple[str, Any]]]:
        """Batches of each item's ref and the user's own, unmasked value, in the order of `items`."""
        for records in self._records(for_sending=False):
            for start in range(0, len(records), BATCH_SIZE):
                yield [(record.ref, record.value) for record in records[start : start + BATCH_SIZE]]

    @property
    def columns(self) -> list[str]:
        """For an export. It leaves out those that the user cannot see and has not asked for."""
        found = self._found
        return [name for name in found.columns if name not in found.hidden or name in found.sent_columns]

    @property
    def sent_columns(self) -> list[str]:
        return list(self._found.sent_columns)

    @property
    def repeats(self) -> dict[str, str]:
        """The heading of each column that repeats an earlier one's."""
        return self._found.repeats

    @property
    def separator(self) -> str | None:
        """None unless all of it is CSV, written in one way."""
        return next(iter(self._found.separators)) if len(self._found.separators) == 1 else None

    @property
    def is_one_table(self) -> bool:
        return self.unit == "row" and self._locations.is_one_document

    @property
    def is_in_memory(self) -> bool:
        """Whether reading it again gives the same items, whatever has happened on the disk."""
        return self._spec.items is not None or self._locations.is_kept

    @property
    def fingerprint(self) -> str:
        """Of the names and bytes that were read. Stored runs hold it, so its recipe must not change."""
        return self._found.contents.hexdigest()

    def masked(self, names: Iterable[str]) -> list[str]:
        """For showing and storing. A table without a header has a row's cells, and so its secrets, for names."""
        return list(map(self._masker.uncounted().text, names))

    def describe(self) -> SourceDescription:
        found = self._found
        return SourceDescription(
            unit=self.unit,
            columns_sent=listed(self.masked(found.sent_columns)),
            columns_not_sent=listed(self.masked(name for name in found.columns if name not in found.sent_columns)),
            encoding=listed(found.encodings),
            notes=self.masked(found.notes)[:_MOST_NOTES],
        )

    def _records(self, *, for_sending: bool) -> Batches:
        """One pass over the source. Unless they are `for_sending`, the records need have no content."""
        found = _Findings()
        if self._spec.items is not None:
            batches = self._inline(self._spec.items, found, for_sending)
        else:
            batches = chain.from_iterable(self._at(place, found, for_sending) for place in self._locations)
        for records in batches:
            found.count += len(records)
            check_item_count(found.count)
            yield records
        self._found = found
        if not found.count:
            raise self._locations.nothing_to_judge(self.unit)

    def _inline(self, items: Sequence[Any], found: _Findings, for_sending: bool) -> Batches:
        columns = columns_of(items)
        sample = items[:BATCH_SIZE]
        chosen = match_fields(self._fields_among(columns, sample, "items"), columns, sample, "items")
        found.add_columns(columns, chosen)
        for records, rows in read_items(items, self._spec.refs):
            if for_sending:
                select_cells(records, rows, chosen, is_grid=False)
                found.keep_unsent_cells(records, rows, is_grid=False)
            yield records

    def _fields_among(self, columns: Sequence[str], rows: Sequence[Any], where: str) -> Sequence[str]:
        if not (self._spec.may_lack_fields and self.fields and columns):
            return () if self._spec.may_lack_fields else self.fields
        if present := [name for name in self.fields if has_field(name, columns, rows)]:
            return present
        raise invalid(
            f"fields names no column of {where}. Name the columns to send of both sources. "
            f"This one has: {listed(self.masked(columns))}."
        )

    def _at(self, place: Located | Unread, found: _Findings, for_sending: bool) -> Batches:
        """One bad file among many fails alone, except among tables, where its rows would go missing unseen."""
        if isinstance(place, Unread):
            if place.fault and self.unit == "row":
                raise place.fault
            if place.skipped:
                found.contents.update(f"{place.name}\0".encode())
            yield [Record(place.name, skipped=place.skipped, fault=place.fault)]
            return
        document = place.document
        document.use_encoding(self._encoding)
        found.contents.update(f"{document.name}\0{len(document.data)}\0".encode())
        found.contents.update(document.data)
        if for_sending:
            self._refuse_too_many(document, found.count)
        try:
            yield from self._read(document, found, for_sending)
        except NotText:
            if place.is_named:
                raise
            yield [Record(document.name, skipped="binary")]
        except JevError as error:
            if place.is_named or self.unit == "row":
                raise
            yield [Record(document.name, fault=error)]
        else:
            if document.encoding:
                found.encodings["utf-8" if document.encoding == "ascii" else document.encoding] = None

    def _refuse_too_many(self, document: Document, count: int) -> None:
        """A document with enough lines to pass the limit is counted first, which is far quicker than making items."""
        room = MAX_ITEMS - count
        if self.unit not in ("row", "line") or len(document.data) <= room or document.count_line_feeds() < room:
            return
        try:
            for records in self._read(document, _Findings(), for_sending=False):
                count += len(records)
                if count > MAX_ITEMS:
                    break
        except JevError:
            return  # the real reading meets this again, and reports it
        check_item_count(count)

    def _read(self, document: Document, found: _Findings, for_sending: bool) -> Batches:
        if self.unit == "row":
            return self._rows(document, found, for_sending)
        if self.unit == "hunk":
            hunks = self._locations.exclusions.leave_out_of(read_records(document, "hunk"))
            hunks = without_withheld_paths(hunks, self._workspace)
            if not for_sending:
                return hunks
            return with_hunk_content(hunks, document, self._workspace, self._masker)
        if self.unit == "commit":
            return read_records(document, "commit")
        if reason := unsafe_as_text(document, self._workspace):
            return iter([[Record(document.name, skipped=reason)]])
        batches = read_records(document, self.unit)
        if self.unit == "line":
            return without_blank_lines(with_line_content(batches, self._masker) if for_sending else batches)
        if self.unit == "event":
            lines = with_secrets_found(batches, self._masker) if for_sending else batches
            return in_events(lines, document.name, self._event_start, self._masker)
        if self.unit in ("chunk", "function"):
            # Masks decide where chunks are cut, so even their refs need them.
            cut = in_chunks if self.unit == "chunk" else in_functions
            return cut(batches, self._masker if for_sending else self._masker.uncounted(), self._most_tokens)
        return batches

    def _rows(self, document: Document, found: _Findings, for_sending: bool) -> Batches:
        table = read_table(document, self._spec.fields, header=self._spec.header)
        hidden = table.unsent_by_default
        table = as_first_mapped(table, has_fields=bool(self._spec.fields))
        found.repeats |= table.repeats
        found.hidden |= dict.fromkeys(hidden)
        found.separators.add(_separator_for_export(document, table))
        fields = self._fields_among(table.columns, [row.value for row in table.first_rows()], document.name)
        chosen = columns_to_send(table, fields, document.name)
        found.add_columns(table.columns, chosen)
        name = f"{document.name}#{document.part}" if document.part else document.name
        for rows in table.batches:
            if not table.is_grid:
                found.add_columns(list(names_in(rows)), chosen)
            records = row_records(rows, name)
            if for_sending:
                select_cells(records, rows, chosen, is_grid=table.is_grid)
                found.keep_unsent_cells(records, rows, is_grid=table.is_grid)
            yield records
        found.notes |= dict.fromkeys(f"{document.name}: {note}" for note in table.notes)


def _start_pattern(split: str | None) -> re.Pattern[str] | None:
    try:
        return None if split is None else re.compile(split)
    except (re.error, RecursionError, OverflowError) as error:
        raise invalid(f"split is not a regular expression: {error}. Write one such as ^ERROR.") from None


def _separator_for_export(document: Document, table: Table) -> str | None:
    """Whoever asks for a .csv of a .tsv wants commas."""
    return "," if document.suffix == ".tsv" else table.separator
