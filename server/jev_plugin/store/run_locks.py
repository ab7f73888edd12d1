"""Tells a run that is under way from one that was killed.

A running process holds a lock on a small file, and the system drops that lock however the process ends. SQLite does
the locking, because it works alike on every system and within one process.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from jev_plugin.store.database import Unavailable


class RunLocks:
    def __init__(self, database: Path) -> None:
        self._database = database

    def acquire(self, run_id: str) -> Callable[[], None]:
        """Returns the function that releases it, which any thread may call."""
        path = self._path(run_id)
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            self.remove(run_id)
            raise Unavailable(f"Cannot write {path}: {error}. Check that its folder is writable.") from None

        def release() -> None:
            connection.close()
            self.remove(run_id)

        return release

    def is_held(self, run_id: str) -> bool:
        try:
            with closing(sqlite3.connect(f"{self._path(run_id).as_uri()}?mode=ro", uri=True, timeout=0)) as probe:
                probe.execute("SELECT 1 FROM sqlite_schema")
        except sqlite3.Error as error:
            return error.sqlite_errorname == "SQLITE_BUSY"
        return False

    def remove(self, run_id: str) -> None:
        with suppress(OSError):
            self._path(run_id).unlink()

    def _path(self, run_id: str) -> Path:
        return self._database.with_name(f".{run_id}.lock")
