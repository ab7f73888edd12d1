"""A whole file as one record."""

from jev_plugin.sources.documents import Document, check_size
from jev_plugin.sources.records import Batches, Record

MAX_WHOLE_FILE_BYTES = 32 * 2**20


def read_records(document: Document) -> Batches:
    check_size(document.name, len(document.data), MAX_WHOLE_FILE_BYTES)
    text = document.text()
    file = {"path": document.name, "text": text}
    is_empty = not text or text.isspace()
    yield [Record(document.name, file, file, "empty" if is_empty else None)]
