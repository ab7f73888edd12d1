"""A whole file as one record, and the refs of its chunks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable

from jev_plugin.model.items import nth_ref
from jev_plugin.sources.documents import Document, check_size
from jev_plugin.sources.records import Batches, Record

MAX_WHOLE_FILE_BYTES = 32 * 2**20


class PagedFile(Record, gc=False):
    """A file in which the user finds a place by its page, because its lines are only those of the extracted text."""

    page_starts: tuple[int, ...] = ()  # the first line of each page


def read_records(document: Document) -> Batches:
    check_size(document.name, len(document.data), MAX_WHOLE_FILE_BYTES)
    yield [file_record(document.name, document.text())]


def file_record(name: str, text: str) -> Record:
    file = {"path": name, "text": text}
    is_empty = not text or text.isspace()
    return Record(name, file, file, "empty" if is_empty else None)


def check_text_size(name: str, characters: int) -> None:
    check_size(f"The text of {name}", characters, MAX_WHOLE_FILE_BYTES)


def chunk_namer(file: Record) -> Callable[[int, int], str]:
    """Gives the ref of each chunk in turn, from its first and last line."""
    if not isinstance(file, PagedFile):
        return lambda first, last: f"{file.ref}:{first}-{last}"
    uses: Counter[str] = Counter()

    def by_page(first_line: int, last_line: int) -> str:
        first, last = bisect_right(file.page_starts, first_line), bisect_right(file.page_starts, last_line)
        ref = f"{file.ref}:p{first}" if first == last else f"{file.ref}:p{first}-{last}"
        uses[ref] += 1
        return nth_ref(ref, uses[ref])

    return by_page
