"""The messages of an mbox file, each with its text decoded and its attachments named."""

import codecs
import re
from collections.abc import Iterator, Sequence
from email import errors, policy
from email.message import Message
from email.parser import BytesParser
from email.utils import parsedate_to_datetime
from typing import cast

from jev_plugin.errors import JevError, invalid
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers import MESSAGE_START
from jev_plugin.sources.readers.html_text import text_of_html
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.tables import Table, TableRow

_HEADERS = ("from", "to", "cc", "date", "subject")
_COLUMNS = (*_HEADERS, "text", "attachments")
_LATER_START = re.compile(rb"\n(?=" + MESSAGE_START.pattern + rb")")
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_FOLD = re.compile(r"\r?\n[ \t]*")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_BATCH_SIZE = 100


class _RawHeaders(policy.Compat32):
    """The modern policy parses a header each time that it is looked at, and takes several times as long."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


_PARSER = BytesParser(policy=_RawHeaders())


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    data = document.data
    starts = [0] if MESSAGE_START.match(data) else []
    starts += [found.end() for found in _LATER_START.finditer(data)]
    if not starts:
        raise invalid(
            f"{document.name} has no message, which starts with `From `, a sender and a date. Export it as mbox."
        )
    if data[: starts[0]].strip():
        starts.insert(0, 0)  # the rest of a message, in a file that was cut
    return Table(list(_COLUMNS), in_batches(_rows(data, starts), _BATCH_SIZE), is_grid=True)


def _rows(data: bytes, starts: list[int]) -> Iterator[TableRow]:
    line = 1 + data.count(b"\n", 0, starts[0])
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        raw = data[start:end]
        row = TableRow(line, dict.fromkeys(_COLUMNS, ""))
        try:
            _fill(row, _PARSER.parsebytes(_ESCAPED_FROM.sub(rb"\n\1", raw.removeprefix(codecs.BOM_UTF8))))
        except Exception as error:  # on a damaged message, the email and html packages raise many built-in errors
            cause = error.message if isinstance(error, JevError) else type(error).__name__
            row.fault = f"The message is damaged ({cause}). Export it again."
        yield row
        line += raw.count(b"\n")


def _fill(row: TableRow, message: Message) -> None:
    cells = row.value
    for name in _HEADERS:
        cells[name] = ", ".join(map(_decoded_header, message.get_all(name, ())))
    if not message.keys():
        raise invalid("it has no headers")
    cells["date"] = _iso_date(cells["date"])
    if message.get_content_type() in _ENCRYPTED:
        row.skipped = "encrypted message"
        return
    attachments: list[str] = []
    cells["text"] = _text_of(message, attachments)
    cells["attachments"] = "; ".join(attachments)


def _text_of(part: Message, attachments: list[str]) -> str:
    """It adds the names of the attachments that it passes to the list."""
    kind, filename = part.get_content_type(), part.get_filename()
    has_parts = kind.startswith("multipart/") or kind == "message/rfc822"
    if filename or part.get_content_disposition() == "attachment" or not (has_parts or kind.startswith("text/")):
        attachments.append(_decoded_header(filename or kind))
        return ""
    if not has_parts:
        text = _decoded_body(part)
        return text_of_html(text) if kind == "text/html" else text.strip()
    if not part.is_multipart():
        raise invalid("its parts cannot be told apart")
    parts = cast(list[Message], part.get_payload())
    if kind != "multipart/alternative":
        return "\n\n".join(filter(None, [_text_of(inner, attachments) for inner in parts]))
    text = ""
    for inner in sorted(parts, key=lambda inner: inner.get_content_type() != "text/plain"):
        if not text:
            text = _text_of(inner, attachments)
        elif inner.is_multipart():
            _text_of(inner, attachments)  # Apple Mail puts attachments beside the HTML
    return text


def _decoded_body(part: Message) -> str:
    data = cast(bytes, part.get_payload(decode=True))
    if any(isinstance(defect, errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise invalid("its base64 is cut short")
    text = Document("its text", data, _encoding_of(part, data)).text()
    return text.encode(errors="replace").decode()  # UTF-7 can hold half of a character


def _encoding_of(part: Message, data: bytes) -> str | None:
    """None where the part does not say, or gives a name such as `unknown-8bit`."""
    try:
        encoding = codecs.lookup(part.get_content_charset() or "ascii").name
    except LookupError:
        encoding = "ascii"
    return None if encoding == "ascii" and not data.isascii() else encoding


def _decoded_header(value: str) -> str:
    value = _FOLD.sub(" ", value).strip()
    if value.isascii() and "=?" not in value:
        return value
    # As a subject it is free text, so an address that breaks the rules stays as it was written.
    return str(policy.default.header_factory("subject", value))


def _iso_date(value: str) -> str:
    try:
        return parsedate_to_datetime(value).isoformat()
    except ValueError, OverflowError:
        return value
