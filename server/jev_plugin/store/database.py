"""Opens the SQLite file that every process shares, and turns its failures into `storage` errors."""

import ctypes
import hashlib
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from jev_plugin.errors import JevError
from jev_plugin.store.migrations import APPLICATION_ID, FORMAT, migrate

Row = sqlite3.Row
Parameters = Sequence[Any] | Mapping[str, Any]

LOCK_WAIT_S = 5.0
_MIGRATION_WAIT_S = 120  # for another process that is bringing a large file up to date
_MOST_PARAMETERS = 30_000  # SQLite takes 32,766 in one statement
_HASH_KEY_BYTES = 32
_PRAGMAS = (
    "synchronous = NORMAL",
    "secure_delete = ON",
    "foreign_keys = ON",
    "wal_autocheckpoint = 4000",  # pages; each checkpoint waits for the disk
    "cache_size = -4000",  # kilobytes, for each thread
)
_FIXES = {
    "SQLITE_BUSY": "Another program holds it locked; close that program.",
    "SQLITE_READONLY": "Make the file and its folder writable.",
    "SQLITE_FULL": "Free some disk space.",
    "SQLITE_IOERR": "Check that the disk has space and works.",
    "SQLITE_CORRUPT": "It was left as it is. Move it aside to start afresh.",
    "SQLITE_NOTADB": "It was left as it is. Move it aside, or point TYPESAFE_DB at another file.",
}


class Unavailable(JevError):
    """The file cannot be used at present, whatever is asked of it. `retryable` means that it is only locked."""

    def __init__(self, message: str, *, is_locked: bool = False) -> None:
        super().__init__("storage", message, retryable=is_locked)


class Health(msgspec.Struct):
    format: int
    damage: str | None


class _Connection(sqlite3.Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._process = os.getpid()
        super().__init__(*arguments, **options)

    def __del__(self) -> None:
        """A pool's threads end without closing theirs, which Python warns of.

        In a forked child it is never freed: closing could wait for a lock that one of the parent's threads held.
        """
        if os.getpid() == self._process:
            self.close()
        else:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))


def placeholders(count: int) -> str:
    return ",".join("?" * count)


def open_read_only(path: Path) -> sqlite3.Connection:
    """Unlike an ordinary connection, this one does not fold the write-ahead log into the file as it closes."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=LOCK_WAIT_S)


class Database:
    """Each thread has its own connection. Any thread may read; only the `Writer`'s thread changes anything."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._hash_key_path = path.with_name(path.name + ".key")
        self._hasher: hashlib.blake2b | None = None
        self._local = threading.local()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        try:
            return self._connection().execute(sql, parameters).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def values(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def all[T](self, kind: type[T], sql: str, parameters: Parameters = ()) -> list[T]:
        """Each row as a `kind`, whose fields have the columns' names."""
        return [msgspec.convert(dict(row), kind, strict=False) for row in self.rows(sql, parameters)]

    def one[T](self, kind: type[T], sql: str, parameters: Parameters = ()) -> T | None:
        return next(iter(self.all(kind, sql, parameters)), None)

    def change(self, sql: str, parameters: Parameters = ()) -> int:
        """Returns the number of rows that it changed."""
        connection = self._connection()
        assert connection.in_transaction, "changes go through the writer"
        try:
            return connection.execute(sql, parameters).rowcount
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def insert(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """`statement` is an INSERT without its VALUES.

        Many rows go in one statement, because `executemany` queues for Python's lock again after every row.
        """
        if not rows:
            return
        one_row = f"({placeholders(len(rows[0]))})"
        most_rows = _MOST_PARAMETERS // len(rows[0])
        start = 0
        while left := min(len(rows) - start, most_rows):
            # Powers of two make few distinct statements, so SQLite has compiled each of them already.
            count = 1 << (left.bit_length() - 1)
            values = list(chain.from_iterable(rows[start : start + count]))
            self.change(f"{statement} VALUES {','.join([one_row] * count)}", values)
            start += count

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            connection = self._connection()
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def wait_for_locks(self, seconds: float) -> None:
        self.rows(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")

    def hasher(self) -> hashlib.blake2b:
        """Keyed from a separate file, so that a copy of the database cannot confirm a guess at a text."""
        if self._hasher is None:
            self.rows("SELECT 1")
        assert self._hasher is not None
        return self._hasher.copy()

    def fingerprint(self, text: str) -> bytes:
        hasher = self.hasher()
        hasher.update(text.encode(errors="surrogatepass"))
        return hasher.digest()

    def shrink(self) -> None:
        """Gives the space of deleted rows back to the disk, and empties the log, where deleted text lingers."""
        self.rows("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def files(self) -> list[Path]:
        return [self.path, self._hash_key_path]

    def size_in_bytes(self) -> int:
        return int(self.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))

    def health(self) -> Health:
        with self.transaction():
            self.change(f"PRAGMA user_version = {FORMAT}")  # proves that it can be written
        check = self.value("PRAGMA quick_check(1)")
        return Health(FORMAT, None if check == "ok" else check)

    def close(self) -> None:
        """Closes this thread's connection. The next use opens another."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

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
            self._format_of(preview)
        connection = sqlite3.connect(
            self.path, timeout=LOCK_WAIT_S, isolation_level=None, factory=_Connection, check_same_thread=False
        )
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = Row
        found_format = self._format_of(connection)
        _switch_to_wal(connection)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        if found_format == FORMAT and self._hash_key_path.exists():
            self._read_hash_key()
            return
        wait_s = _MIGRATION_WAIT_S if 0 < found_format < FORMAT else LOCK_WAIT_S
        connection.execute(f"PRAGMA busy_timeout = {wait_s * 1000:.0f}")
        connection.execute("BEGIN IMMEDIATE")
        connection.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_S * 1000:.0f}")
        with connection:
            self._create_hash_key()
            self._read_hash_key()
            # Asked again under the lock: another process may have migrated meanwhile.
            migrate(connection, self._format_of(connection), self.fingerprint)

    def _create_hash_key(self) -> None:
        if not self._hash_key_path.exists():
            draft = self._hash_key_path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_bytes(secrets.token_bytes(_HASH_KEY_BYTES))
            draft.replace(self._hash_key_path)

    def _read_hash_key(self) -> None:
        self._hasher = hashlib.blake2b(key=self._hash_key_path.read_bytes()[:_HASH_KEY_BYTES], digest_size=16)

    def _format_of(self, connection: sqlite3.Connection) -> int:
        owner, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise Unavailable(
                f"{self.path} belongs to another program and was left untouched. Point TYPESAFE_DB at another "
                "file, or unset it. `jev import` reads a jev-bridge database."
            )
        if version > FORMAT:
            raise Unavailable(f"{self.path} was written by a newer jev and was left untouched. Update jev.")
        return int(version)

    def _failure(self, error: sqlite3.Error | OSError) -> JevError:
        if isinstance(error, sqlite3.IntegrityError):
            return JevError("storage", "The history was cleared meanwhile. Run it again; cached answers are free.")
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        fix = _FIXES.get(code, "Check JEV_HOME and TYPESAFE_DB, and that you can write there.")
        reason = getattr(error, "strerror", None) or error
        return Unavailable(f"Cannot use {self.path}: {reason}. {fix}", is_locked=code == "SQLITE_BUSY")


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """The busy timeout does not cover this switch, so processes that start together must retry it."""
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
