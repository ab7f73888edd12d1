"""The text of a PDF, page by page."""

import hashlib
import io
import logging
import warnings
from itertools import accumulate
from typing import NamedTuple

import pypdf
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from jev_plugin.errors import JevError, invalid
from jev_plugin.sources.documents import Document, check_size
from jev_plugin.sources.readers.files import PagedFile, check_text_size
from jev_plugin.sources.records import Record

MAX_PAGES = 2_000
MAX_DRAWING_BYTES = 64 * 2**20  # of the instructions that draw the pages, which leaves out images and fonts
_STAMP_CHARACTERS = 40  # a scanner may put its name or a number on each page
_REMEMBERED_CHARACTERS = 32 * 2**20

# Without a handler, Python prints each repair that pypdf makes.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
logging.getLogger("pypdf").propagate = False
warnings.filterwarnings("ignore", module="pypdf")


class _Extracted(NamedTuple):
    pages: list[str]  # each is empty or ends in a line break
    skipped: str | None = None


class _Recent:
    """Extracting is slow, and a dry run, the run and its export each read the same files."""

    def __init__(self) -> None:
        self._by_digest: dict[bytes, _Extracted] = {}
        self._characters = 0

    def extract(self, document: Document) -> _Extracted:
        digest = hashlib.blake2b(document.data).digest()
        if known := self._by_digest.get(digest):
            return known
        extracted = _extract(document)
        if self._characters > _REMEMBERED_CHARACTERS:
            self._by_digest, self._characters = {}, 0
        self._by_digest[digest] = extracted
        self._characters += sum(map(len, extracted.pages))
        return extracted


_recent = _Recent()


def read_file(document: Document) -> Record:
    name = document.name
    try:
        pages, skipped = _recent.extract(document)
    except FileNotDecryptedError:
        return Record(name, skipped="encrypted PDF; save a copy without the password")
    except JevError:
        raise
    except LimitReachedError:
        message = f"{name} unpacks to too much, or refers to itself. Print it to a new PDF."
        return Record(name, fault=JevError("too_large", message))
    except Exception as error:  # on a damaged file, pypdf raises nearly every built-in error
        message = f"{name} is damaged or is not a PDF ({type(error).__name__}). Download or save it again."
        return Record(name, fault=invalid(message))
    if skipped:
        return Record(name, skipped=skipped)
    file = {"path": name, "text": "".join(pages)}
    starts = accumulate((page.count("\n") for page in pages[:-1]), initial=1)
    return PagedFile(name, file, file, page_starts=tuple(starts))


def _extract(document: Document) -> _Extracted:
    reader = pypdf.PdfReader(io.BytesIO(document.data))  # it tries the empty password itself
    if len(reader.pages) > MAX_PAGES:
        raise JevError("too_large", f"{document.name} has over {MAX_PAGES:,} pages. Split it into smaller files.")
    _check_drawing_size(document.name, reader)
    pages = []
    characters = 0
    for page in reader.pages:
        # A font's table of characters can give NULs and halves of characters.
        text = page.extract_text().replace("\0", "").encode(errors="replace").decode().rstrip()
        pages.append(text + "\n" if text else "")
        characters += len(text)
        check_text_size(document.name, characters)
    if characters <= _STAMP_CHARACTERS * len(pages) and any(len(page.images) for page in reader.pages):
        return _Extracted([], "scanned PDF; add its text with OCR")
    return _Extracted(pages, None if characters else "PDF with no text that can be read; add its text with OCR")


def _check_drawing_size(name: str, reader: pypdf.PdfReader) -> None:
    """pypdf limits each stream, but every page may use the same one."""
    size = 0
    for page in reader.pages:
        contents = page.get_contents()
        size += 0 if contents is None else len(contents.get_data())
        check_size(f"{name}, unpacked,", size, MAX_DRAWING_BYTES)
