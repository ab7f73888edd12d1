"""Selects what is sent of lines and chunks. Both are cut from a longer text, where a secret may span the cut."""

from itertools import groupby

from jev_plugin.privacy.masking import Masker
from jev_plugin.sources.chunks import cut_into_chunks, split_lines
from jev_plugin.sources.documents import without_colour
from jev_plugin.sources.exported import EMPTY_ONCE_MASKED
from jev_plugin.sources.readers.files import chunk_namer
from jev_plugin.sources.records import Batches, Record, in_batches

_CHUNK_TOKENS = 500
_LONGEST_KEY_LINES = 300


def without_blank_lines(batches: Batches) -> Batches:
    for lines in batches:
        yield [line for line in lines if line.value.strip()]


def with_line_content(batches: Batches, masker: Masker) -> Batches:
    """Each line is sent trimmed, without colours, and without its share of a private key."""
    for lines in batches:
        for line in lines:
            line.content = line.value
        if any("PRIVATE KEY" in line.value for line in lines):
            _mask_private_keys(lines, batches, masker)
        for line in lines:
            line.content = without_colour(line.content).strip()
            if not line.content:
                line.skipped = EMPTY_ONCE_MASKED
        yield lines


def _mask_private_keys(lines: list[Record], later: Batches, masker: Masker) -> None:
    """Where a key runs past the end of `lines`, that list is extended from `later`."""
    start = 0
    while start < len(lines):
        end = start + 1
        if "PRIVATE KEY" in lines[start].value and "-----BEGIN" in lines[start].value:
            end = _end_of_key(lines, start, later)
            block = lines[start:end]
            masked = masker.fork().text("".join(f"{line.value}\n" for line in block))
            for line, safe in zip(block, masked.split("\n"), strict=False):
                line.content = safe
        start = end


def _end_of_key(lines: list[Record], start: int, later: Batches) -> int:
    end = start + 1
    while end - start < _LONGEST_KEY_LINES and not _closes_key(lines[end - 1].value):
        if end == len(lines):
            following = next(later, [])
            if not following:
                break
            lines += [Record(line.ref, line.value, line.value) for line in following]
        end += 1
    return end


def _closes_key(line: str) -> bool:
    return line.rfind("-----END") > line.rfind("-----BEGIN")


def in_chunks(batches: Batches, masker: Masker, most_tokens: int) -> Batches:
    for files in batches:
        for file in files:
            if file.skipped or file.fault:
                yield [Record(file.ref, skipped=file.skipped, fault=file.fault)]
            else:
                yield from in_batches(_chunks_of(file, masker, most_tokens))


def _chunks_of(file: Record, masker: Masker, most_tokens: int) -> list[Record]:
    path, text = file.ref, file.value["text"]
    ref_of = chunk_namer(file)
    lines = split_lines(text)
    chunks = cut_into_chunks(masker.fork().text(text), min(_CHUNK_TOKENS, most_tokens))
    records = []
    # The pieces of one long line have the same range, and count as one item.
    for (first, last), same_range in groupby(chunks, key=lambda chunk: (chunk.first, chunk.last)):
        pieces = tuple({"path": path, "text": chunk.text} for chunk in same_range if chunk.text.strip())
        if not pieces:
            continue
        value = {"path": path, "text": "".join(lines[first - 1 : last])}
        records.append(Record(ref_of(first, last), value, pieces[0], pieces=pieces))
    return records
