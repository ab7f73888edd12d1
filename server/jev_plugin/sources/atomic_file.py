"""Writes a file so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from jev_plugin.errors import JevError

DRAFT_SUFFIX = ".jev-draft"


@contextmanager
def replacing(path: Path, *, encoding: str) -> Iterator[TextIO]:
    draft = path.with_name(f".{secrets.token_hex(6)}{DRAFT_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("x", encoding=encoding, errors="backslashreplace", newline="") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise JevError(
            "storage", f"Cannot write {path}: {error.strerror}. Close it elsewhere, or choose another path."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
