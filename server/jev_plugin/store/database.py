"""Opens the SQLite file that every process shares, and turns its failures into `storage` errors."""

import hashlib
import os
import secrets
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from jev_plugin.errors import JevError
from jev_plugin.store.migrations import APPLICATION_ID, MIGRATIONS

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]

DAY_MS = 86_400_000
HOUR_MS = 3_600_000
_LOCK_WAIT_S = 5.0
_MOST_DEFERRED = 50_000  # bounds memory while the file cannot be written
_HASH_KEY_BYTES = 32
_FIXES = {
    "SQLITE_BUSY": "Another program holds it locked; close that program.",
    "SQLITE_READONLY": "Make the file and its folder writable.",
    "SQLITE_CONSTRAINT": "The history was cleared during this run. Run it again; cached answers are free.",
    "SQLITE_FULL": "Free some disk space.",
    "SQLITE_IOERR": "Check that the disk has space and works.",
    "SQLITE_CORRUPT": "It was left as it is. Move it aside to start afresh.",
    "SQLITE_NOTADB": "It was left as it is. Move it aside, or point TYPESAFE_DB at another file.",
}


def now_ms() -> int:
    return int(time.time() * 1000)


def placeholders(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))


def open_read_only(path: Path) -> sqlite3.Connection:
    """Unlike an ordinary connection, this one does not fold the write-ahead log into the file as it closes."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=_LOCK_WAIT_S)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._hash_key_path = path.with_name(path.name + ".key")
        self._hash_key = b""
        self._local = threading.local()
        self._deferred: deque[Callable[[], object]] = deque()
        self._flushing = threading.Lock()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        try:
            return self._connection().execute(sql, parameters).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        row = self.row(sql, parameters)
        return None if row is None else row[0]

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction under the write lock. Inside another, it is part of that one."""
        try:
            connection = self._connection()
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def defer(self, write: Callable[[], object]) -> None:
        """Queue a write for the next `flush`."""
        if len(self._deferred) < _MOST_DEFERRED:
            self._deferred.append(write)

    def flush(self, *, wait: bool = True) -> bool:
        """Whether all was written. What cannot be written now stays queued."""
        if not self._deferred:
            return True
        if not self._flushing.acquire(blocking=wait):
            return False
        try:
            with self._lock_wait(_LOCK_WAIT_S if wait else 0):
                while batch := list(self._deferred):
                    with self.write():
                        for write in batch:
                            write()
                    for _ in batch:
                        self._deferred.popleft()
        except JevError:
            return False
        finally:
            self._flushing.release()
        return True

    def hasher(self) -> "hashlib.blake2b":
        """Keyed from a separate file, so that a copy of the database cannot confirm a guess at a text."""
        if not self._hash_key:
            self.rows("SELECT 1")
        return hashlib.blake2b(key=self._hash_key, digest_size=16)

    def fingerprint(self, text: str) -> bytes:
        hasher = self.hasher()
        hasher.update(text.encode(errors="surrogatepass"))
        return hasher.digest()

    def erase_log(self) -> None:
        """Deleted text lingers in the write-ahead log until that is emptied."""
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def files(self) -> list[Path]:
        return [self.path, self._hash_key_path]

    def size_in_bytes(self) -> int:
        return int(self.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))

    def health(self) -> dict[str, Any]:
        with self.write() as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            connection.execute(f"PRAGMA user_version = {version}")  # proves that it can be written
        return {
            "format": version,
            "sqlite": sqlite3.sqlite_version,
            "check": self.value("PRAGMA quick_check(1)"),
        }

    def close(self) -> None:
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    @contextmanager
    def _lock_wait(self, seconds: float) -> Iterator[None]:
        self.rows(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            yield
        finally:
            self.rows(f"PRAGMA busy_timeout = {_LOCK_WAIT_S * 1000:.0f}")

    def _connection(self) -> sqlite3.Connection:
        try:
            connection: sqlite3.Connection = self._local.connection
        except AttributeError:
            connection = self._local.connection = self._open()
        return connection

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        # A writer that was killed can leave a journal that only a writable connection can recover.
        with suppress(sqlite3.OperationalError), closing(open_read_only(self.path)) as preview:
            preview.execute("PRAGMA busy_timeout = 100")
            self._version(preview)
        connection = sqlite3.connect(self.path, timeout=_LOCK_WAIT_S, isolation_level=None)
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = Row
        version = self._version(connection)
        _switch_to_wal(connection)
        for pragma in (
            "synchronous = NORMAL",
            "secure_delete = ON",
            "foreign_keys = ON",
            "cache_size = -4000",  # for each thread
            "wal_autocheckpoint = 8000",
        ):
            connection.execute(f"PRAGMA {pragma}")
        if version < len(MIGRATIONS) or not self._hash_key_path.exists():
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                self._migrate(connection)
                self._create_hash_key()
        self._hash_key = self._hash_key_path.read_bytes()[:_HASH_KEY_BYTES]

    def _migrate(self, connection: sqlite3.Connection) -> None:
        # Asked again under the lock: another process may have migrated meanwhile.
        for step in MIGRATIONS[self._version(connection) :]:
            for statement in step.split("\n\n"):
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _create_hash_key(self) -> None:
        if not self._hash_key_path.exists():
            draft = self._hash_key_path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_bytes(secrets.token_bytes(_HASH_KEY_BYTES))
            draft.replace(self._hash_key_path)

    def _version(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise JevError(
                "storage",
                f"{self.path} belongs to another program and was left untouched. Point TYPESAFE_DB at another "
                "file, or unset it. `jev import` reads a jev-bridge database.",
            )
        if version > len(MIGRATIONS):
            raise JevError("storage", f"{self.path} was written by a newer jev and was left untouched. Update jev.")
        return int(version)

    def _failure(self, error: sqlite3.Error | OSError) -> JevError:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        fix = _FIXES.get(code, "Check JEV_HOME and TYPESAFE_DB, and that you can write there.")
        reason = getattr(error, "strerror", None) or error
        return JevError("storage", f"Cannot use {self.path}: {reason}. {fix}", retryable=code == "SQLITE_BUSY")


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """The busy timeout does not cover this switch, so processes that start together must retry it."""
    deadline = time.monotonic() + _LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
