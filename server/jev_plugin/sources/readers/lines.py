"""Each line of a log or a list as a record, the blank ones too."""

from jev_plugin.sources.documents import Document
from jev_plugin.sources.records import Batches, Record


def read_records(document: Document) -> Batches:
    name, first = document.name, 1
    for lines in document.line_batches():
        yield [Record(f"{name}:{number}", line.rstrip("\r\n")) for number, line in enumerate(lines, first)]
        first += len(lines)
