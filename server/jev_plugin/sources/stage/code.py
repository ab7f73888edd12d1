"""Cuts files into chunks, or into functions and the code between them."""

from collections.abc import Callable, Iterator
from itertools import groupby

from jev_plugin.privacy.masking import Masker
from jev_plugin.sources.chunks import cut_into_chunks, split_lines
from jev_plugin.sources.readers.files import chunk_namer
from jev_plugin.sources.records import Batches, Record, in_batches
lazy from jev_plugin.sources.readers.functions import find_spans

_CHUNK_TOKENS = 500


def in_chunks(batches: Batches, masker: Masker, most_tokens: int) -> Batches:
    return _cut(batches, lambda file: _chunks_of(file, file.value["text"], 0, {}, masker, most_tokens))


def in_functions(batches: Batches, masker: Masker, most_tokens: int) -> Batches:
    return _cut(batches, lambda file: _functions_of(file, masker, most_tokens))


def _cut(batches: Batches, records_of: Callable[[Record], Iterator[Record]]) -> Batches:
    for files in batches:
        for file in files:
            if file.skipped or file.fault:
                yield [Record(file.ref, skipped=file.skipped, fault=file.fault)]
            else:
                yield from in_batches(records_of(file))


def _functions_of(file: Record, masker: Masker, most_tokens: int) -> Iterator[Record]:
    """Each is masked alone and sent without its line numbers, so an edit elsewhere leaves it cached."""
    path, text = file.ref, file.value["text"]
    spans = find_spans(path, text)
    if spans is None:
        yield from _chunks_of(file, text, 0, {}, masker, most_tokens)
        return
    lines = split_lines(text)
    for span in spans:
        code, named = "".join(lines[span.first - 1 : span.last]), {"name": span.name} if span.name else {}
        if span.is_function:
            function = {"path": path, **named, "text": code}
            yield Record(f"{path}:{span.first}-{span.last}", function, function)
        else:
            yield from _chunks_of(file, code, span.first - 1, named, masker, most_tokens)


def _chunks_of(
    file: Record, text: str, lines_before: int, named: dict[str, str], masker: Masker, most_tokens: int
) -> Iterator[Record]:
    """`text` is the file's, or a stretch of it. It is masked first, so that no secret is cut in two."""
    about, ref_of, lines = {"path": file.ref, **named}, chunk_namer(file), split_lines(text)
    chunks = cut_into_chunks(masker.fork().text(text), min(_CHUNK_TOKENS, most_tokens))
    # The pieces of one long line have the same range, and count as one item.
    for (first, last), same_range in groupby(chunks, key=lambda chunk: (chunk.first, chunk.last)):
        if pieces := tuple(about | {"text": chunk.text} for chunk in same_range if chunk.text.strip()):
            value = about | {"text": "".join(lines[first - 1 : last])}
            yield Record(ref_of(lines_before + first, lines_before + last), value, pieces[0], pieces=pieces)
