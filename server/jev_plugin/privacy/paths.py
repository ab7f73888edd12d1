"""Small questions about paths. Code that runs once per file keeps them as text, because pathlib is slow."""

import os
import re
import unicodedata
from pathlib import Path, PurePath

_NETWORK_START = re.compile(r"\s*([\\/]{2}|[\\/]\?\?[\\/])")


def is_glob(name: str) -> bool:
    return any(character in name for character in "*?[{")


def is_network_path(name: str) -> bool:
    r"""Whether it starts like `\\host\share`. Merely looking one up can send a Windows login to that host."""
    return _NETWORK_START.match(name) is not None


def real_path(path: str | PurePath) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def as_posix(path: str | PurePath) -> str:
    return str(path).replace(os.sep, "/")


def as_prefix(folder: str | PurePath) -> str:
    """The text that starts every path in this folder."""
    return as_posix(folder).rstrip("/") + "/"


def in_both_forms(name: str) -> list[str]:
    """`é` as one character, as it is typed, and as two, as macOS often saves it."""
    return [unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]


def as_spelt_on_disk(path: Path) -> Path:
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    folder = as_spelt_on_disk(path.parent)
    return next(filter(os.path.lexists, map(folder.joinpath, in_both_forms(path.name))), folder / path.name)
