"""The text of a Word document with its tracked changes accepted: a line for each paragraph and each row of a table."""

import io
import re
import zipfile
import zlib
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import parse

from jev_plugin.errors import invalid
from jev_plugin.sources.documents import Document, check_archive
from jev_plugin.sources.readers.files import check_text_size, file_record
from jev_plugin.sources.records import Record

MAX_UNPACKED_BYTES = 64 * 2**20  # of the parts that hold text, which leaves out images
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # an encrypted document has the container of the old .doc
_PARTS = ("header", "document", "footnotes", "endnotes", "footer")  # in the order that they are sent
_PART_NAME = re.compile(rf"word/({'|'.join(_PARTS)})\d*\.xml")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# What was deleted or moved away, properties (whose tab stops are no tabs), and the second copy of a text box.
_LEFT_OUT = frozenset({"del", "moveFrom", "pPr", "rPr", "Fallback"})
_MALFORMED = (zipfile.BadZipFile, zlib.error, ParseError, ValueError, LookupError, RuntimeError, OSError, EOFError)


def read_file(document: Document) -> Record:
    name = document.name
    if document.data.startswith(_OLE_SIGNATURE):
        return Record(name, skipped="encrypted or old Word file; save it as .docx without a password")
    try:
        with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
            parts = _text_parts(archive)
            _check_unpacked_size(document, parts)
            texts = [_text_of_part(archive, part) for part in parts]
            has_pictures = any(member.startswith("word/media/") for member in archive.namelist())
    except _MALFORMED as error:
        message = f"{name} is damaged or is not a Word document ({type(error).__name__}). Save it again as .docx."
        return Record(name, fault=invalid(message))
    text = "\n".join(dict.fromkeys(f"{text}\n" for text in texts if text))  # sections often repeat a header
    if has_pictures and not text:
        return Record(name, skipped="Word file with only pictures; add its text with OCR")
    check_text_size(name, len(text))
    return file_record(name, text)


def _text_parts(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    kinds = {member: found[1] for member in archive.infolist() if (found := _PART_NAME.fullmatch(member.filename))}
    # Word knows no other methods, and zipfile unpacks them without a limit.
    is_packed_oddly = any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in kinds)
    if is_packed_oddly or "document" not in kinds.values():
        raise zipfile.BadZipFile
    return sorted(kinds, key=lambda part: (_PARTS.index(kinds[part]), part.filename))


def _check_unpacked_size(document: Document, parts: list[zipfile.ZipInfo]) -> None:
    unpacked = sum(part.file_size for part in parts)
    check_archive(document.name, len(document.data), unpacked, limit=MAX_UNPACKED_BYTES, harmless=2**23, save_as="text")


def _text_of_part(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> str:
    with archive.open(part) as file:
        root = parse(file, forbid_dtd=True).getroot()
    return "" if root is None else _text_within(root).strip()


def _text_within(parent: Element) -> str:
    return "".join([_text_of(child) for child in parent])


def _text_of(element: Element) -> str:
    kind = _local_name(element.tag)
    if kind == "t":
        return element.text or ""
    if kind in _LEFT_OUT or (kind == "r" and _is_hidden(element)):
        return ""
    if kind == "p":
        # With its mark deleted, a paragraph runs on into the next.
        is_joined = _descendant(element, "pPr", "rPr", "del") is not None
        return _text_within(element) + ("" if is_joined else "\n")
    if kind == "tr":
        is_deleted = _descendant(element, "trPr", "del") is not None
        return "" if is_deleted else f"|{_text_within(element)}\n"
    if kind == "tc":
        return f" {' '.join(_text_within(element).split())} |"
    if kind == "txbxContent":
        return "\n" + _text_within(element)
    return _CHARACTERS.get(kind) or _text_within(element)


def _is_hidden(run: Element) -> bool:
    vanish = _descendant(run, "rPr", "vanish")
    return vanish is not None and not {"0", "false", "off"} & set(vanish.attrib.values())


def _descendant(element: Element, first: str, *rest: str) -> Element | None:
    for child in element:
        if _local_name(child.tag) == first:
            return _descendant(child, *rest) if rest else child
    return None


@lru_cache(maxsize=1_024)
def _local_name(tag: str) -> str:
    """The strict form of the format has the same names in other namespaces."""
    return tag.rpartition("}")[2]
