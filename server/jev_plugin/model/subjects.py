"""The subject of a label: the text that was judged, less what is incidental to it.

A label then still applies after an empty column is added, the columns are reordered, or a file is named from another
folder. Subjects are stored as hashes, so a change here needs a migration.
"""

import posixpath
from collections.abc import Callable
from pathlib import Path

import msgspec

from jev_plugin.jsontext import encode

_EMPTY = (b'""', b"null", b"[]", b"{}")
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def subject_finder(unit: str, folder: Path, checkout: Path) -> Callable[[str], str]:
    """The function from an item's JSON to its subject's, for a run that was started in `folder`."""
    if unit in ("row", "item", "hunk"):
        return _without_empty_fields
    if unit in ("file", "chunk", "function") and folder != checkout:
        return lambda text: _with_path_from(checkout.as_posix(), folder.as_posix(), text)
    return lambda text: text


def _without_empty_fields(text: str) -> str:
    has_several_fields = text.startswith("{") and ',"' in text
    if not has_several_fields:
        return text
    fields = _decode_fields(text)
    filled = {name: fields[name] for name in sorted(fields) if bytes(fields[name]) not in _EMPTY}
    return msgspec.json.encode(filled).decode()


def _with_path_from(checkout: str, folder: str, text: str) -> str:
    file = msgspec.json.decode(text)
    path = posixpath.join(folder, file["path"])
    return encode(file | {"path": path.removeprefix(checkout.rstrip("/") + "/")})
