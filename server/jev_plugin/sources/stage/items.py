"""Makes items: it masks each record's content, encodes it, and splits what is too large for one request."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from jev_plugin.jsontext import encode, encode_each
from jev_plugin.model.column_table import ALL_TEXT
from jev_plugin.model.items import Item, Part
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.privacy.masking import Masker
from jev_plugin.sources.chunks import cut_into_chunks
from jev_plugin.sources.readers.diffs import HunkRecord, part_namer
from jev_plugin.sources.readers.files import chunk_namer
from jev_plugin.sources.records import BATCH_SIZE, Batches, Record
from jev_plugin.sources.stage.rows import is_empty, selected

# A batch is searched for secrets in one go, and no other thread runs during a search.
_BATCH_CHARACTERS = 2**18


def item_of(
    ref: str, value: Any, masker: Masker, *, columns: Sequence[str] = (), most_tokens: int | None = None
) -> Item:
    """With `most_tokens`, the item that a map makes of this row. Without, the value whole, as an ask sends it."""
    if most_tokens is None:
        return Item(ref, (_part(ref, value, masker),))
    content = selected(value, columns)
    if is_empty(content):
        return Item(ref, skipped="empty")
    return Item(ref, _parts(Record(ref, content=content), masker, most_tokens, numbered=False))


def items_of(
    batches: Batches, masker: Masker, most_tokens: int, *, numbered: bool, with_cells: bool
) -> Iterator[list[Item]]:
    """With `numbered`, the refs of a split item's parts say which lines or pages they hold. A hunk's always do."""
    surely_fits = most_tokens // 2  # in characters, none of which is as much as two tokens
    for records, texts in _encoded(batches):
        suspects = masker.suspects(texts)
        items = []
        for position, (record, text) in enumerate(zip(records, texts, strict=True)):
            ref = record.ref
            if record.skipped or record.fault:
                items.append(Item(ref, (), record.skipped, record.fault))
            elif len(text) < surely_fits and position not in suspects and len(record.pieces) <= 1:
                items.append(Item(ref, (Part(ref, text),)))
            elif record.pieces:
                items.append(Item(ref, tuple(_part(ref, piece, masker) for piece in record.pieces)))
            else:
                items.append(Item(ref, _parts(record, masker, most_tokens, numbered=numbered)))
        if with_cells:
            _add_cells(items, records, suspects, masker.uncounted())
        yield items


def _add_cells(items: list[Item], records: list[Record], suspects: set[int], masker: Masker) -> None:
    """A row is masked as a whole, since one cell can show that another is a secret."""
    rows = [record.content if record.row is None else record.row for record in records]
    if any(record.row is not None for record in records):
        suspects = masker.suspects(encode_each(rows))
    for position in suspects:
        parts = items[position].parts
        is_masked_already = records[position].row is None and len(parts) == 1
        rows[position] = json.loads(parts[0].text) if is_masked_already else masker.fork().content(rows[position])
    for item, record, row in zip(items, records, rows, strict=True):
        if item.parts or record.row is not None:
            item.cells = row if isinstance(row, dict) else {ALL_TEXT: row}
            if record.facts:
                item.cells = item.cells | masker.fork().content(record.facts)


def _encoded(batches: Batches) -> Iterator[tuple[list[Record], list[str]]]:
    """The records in batches of an even size, beside the JSON of their content, which is not yet masked."""
    records: list[Record] = []
    texts: list[str] = []
    characters = 0
    for batch in batches:
        for record, text in zip(batch, encode_each([record.content for record in batch]), strict=True):
            records.append(record)
            texts.append(text)
            characters += len(text)
            if len(records) == BATCH_SIZE or characters >= _BATCH_CHARACTERS:
                yield records, texts
                records, texts, characters = [], [], 0
    if records:
        yield records, texts


def _part(ref: str, content: Any, masker: Masker) -> Part:
    return Part(ref, encode(masker.fork().content(content)))


def _parts(record: Record, masker: Masker, most_tokens: int, *, numbered: bool) -> tuple[Part, ...]:
    """Where the content is too large, its longest text is cut, and its other cells go with every chunk."""
    ref, content = record.ref, record.content
    if _is_nested(content) and estimate_tokens(encode(content)) > most_tokens:
        # No one cell need be to blame, so the whole becomes a text with a value on each line.
        content = json.dumps(masker.fork().content(content), ensure_ascii=False, indent=0)
    name = _longest_cell(content)
    text = content if name is None else content[name]
    if not isinstance(text, str) or len(text) < most_tokens / 2 or estimate_tokens(text) <= most_tokens:
        return (_part(ref, content, masker),)
    parts = []
    ref_of = chunk_namer(record)
    if isinstance(record, HunkRecord):
        ref_of, numbered = part_namer(record), True
    # It is masked first, so that no secret is cut in two.
    for chunk in cut_into_chunks(masker.fork().text(text), most_tokens // 2):
        piece = chunk.text if name is None else content | {name: chunk.text}
        parts.append(_part(ref_of(chunk.first, chunk.last) if numbered else ref, piece, masker))
    return tuple(parts)


def _is_nested(content: Any) -> bool:
    cells = content.values() if isinstance(content, dict) else [content]
    return any(isinstance(cell, dict | list) for cell in cells)


def _longest_cell(content: Any) -> str | None:
    if not isinstance(content, dict):
        return None
    lengths = {name: len(cell) for name, cell in content.items() if isinstance(cell, str)}
    return max(lengths, key=lengths.__getitem__, default=None)
