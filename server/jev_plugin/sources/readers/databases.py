"""The rows of a table or a view in a user's SQLite database, which is never written to.

The table is first copied into a document of its own. So the size of the rest of the database does not matter, no lock
is held during a run, and only a change to this table stops a later export.
"""

import io
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from jev_plugin.errors import JevError, invalid, listed, unknown
from jev_plugin.model.fields import folded
from jev_plugin.model.items import MAX_ITEMS, Header, check_item_count
from jev_plugin.sources.documents import MAX_FILE_BYTES, Document
from jev_plugin.sources.readers.files import MAX_WHOLE_FILE_BYTES
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.tables import Table, TableRow

MAX_SECONDS = 20
_OWN_APPLICATION_ID = int.from_bytes(b"jev1")  # as in store/migrations, which this layer may not import
# A copy starts as a database does, so that it finds this reader. Then come a line of JSON for each row, and `_Layout`.
_COPY_SIGNATURE = b"SQLite format 3\0copy of a table\n"
_BLOB = b""  # stands for every blob, so that none is loaded
_WAL_FLAGS = slice(18, 20)


class _Layout(msgspec.Struct):
    columns: list[str]
    with_blobs: list[str]


def copy_table(path: Path, name: str, table: str | None) -> Document:
    with _reported(name), _opened(path, name) as connection:
        return _copy(connection, name, table)


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    if document.data.startswith(_COPY_SIGNATURE):
        copy = document
    else:  # a whole database, from a pipe or a .gz
        with _reported(document.name), _in_memory(document.data) as connection:
            copy = _copy(connection, document.name, document.part)
    layout = msgspec.json.decode(copy.data[copy.data.rindex(b"\n") :], type=_Layout)
    notes = [f"the blobs in {listed(layout.with_blobs)} were left out"] if layout.with_blobs else []
    return Table(layout.columns, in_batches(_rows(copy.data, layout.columns)), notes)


def _rows(copy: bytes, columns: list[str]) -> Iterator[TableRow]:
    lines = io.BytesIO(copy)
    lines.seek(len(_COPY_SIGNATURE))
    decode = msgspec.json.Decoder().decode
    for position, line in enumerate(lines, 1):
        if line.startswith(b"["):
            cells = decode(line)
            rowid = cells.pop()
            yield TableRow(position if rowid is None else rowid, dict(zip(columns, cells)))  # noqa: B905 (slow)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[sqlite3.Connection]:
    """Even to read, SQLite creates the log and its index where they are missing. Each way here avoids that.

    Only SQLite opens a file that may be in use: closing it in any other way drops this process's locks on it.
    """
    log = Path(f"{path}-wal")
    if os.path.isfile(log) and not os.path.exists(f"{path}-shm"):
        with TemporaryDirectory() as folder:
            for file in (path, log):
                shutil.copyfile(file, Path(folder, file.name), follow_symlinks=False)
            with _connect(Path(folder, path.name)) as connection:
                yield connection
    elif os.path.isfile(log) or not _is_in_wal_mode(path):
        with _connect(path, "&readonly_shm=1") as connection:
            yield connection
    else:
        before = path.stat().st_mtime_ns
        with _connect(path, "&immutable=1") as connection:
            yield connection
        if path.stat().st_mtime_ns != before:
            raise invalid(f"{name} changed while it was being read. Try again.")


def _is_in_wal_mode(path: Path) -> bool:
    """Such a database cannot be opened without locks."""
    try:
        with _connect(path, "&nolock=1") as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN
    return False


def _connect(path: Path, options: str = "") -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=ro{options}", uri=True))


@contextmanager
def _in_memory(data: bytes) -> Iterator[sqlite3.Connection]:
    database = bytearray(data)
    database[_WAL_FLAGS] = b"\1\1"  # a database in memory can have no log
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(database)
        yield connection


@contextmanager
def _reported(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise invalid(f"Cannot read {name}: {error.strerror}.") from None
    except (sqlite3.Error, UnicodeError) as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            message = f"Reading {name} was stopped after {MAX_SECONDS} s. Give the view a LIMIT, or save it as a table."
            raise JevError("too_large", message) from None
        if code == sqlite3.SQLITE_NOTADB:
            raise invalid(
                f"{name} is not a SQLite database, or is encrypted. Save the table as CSV; for text, set unit to line."
            ) from None
        if code == sqlite3.SQLITE_BUSY:
            raise invalid(f"{name} is locked by another program. Close that program, or try again.") from None
        raise invalid(f"Cannot read {name}: {error}. Save the table as CSV with the program that made it.") from None


def _copy(connection: sqlite3.Connection, name: str, wanted: str | None) -> Document:
    deadline = time.monotonic() + MAX_SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_WHOLE_FILE_BYTES)
    connection.text_factory = partial(str, encoding="utf-8", errors="replace")
    if connection.execute("PRAGMA application_id").fetchone()[0] == _OWN_APPLICATION_ID:
        raise invalid(f"{name} is jev's own database, which holds other projects' texts. Export a run, and map that.")
    kinds = dict(connection.execute("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"))
    table = _choose_table({each: kind for each, kind in kinds.items() if not each.startswith("sqlite_")}, name, wanted)
    columns = [column[0] for column in connection.execute(f"SELECT * FROM {_quoted(table)} LIMIT 0").description]
    has_rowid = kinds[table] == "table" and "_rowid_" not in map(str.lower, columns) and _has_rowid(connection, table)
    cells = ", ".join(f"CASE typeof({each}) WHEN 'blob' THEN x'' ELSE {each} END" for each in map(_quoted, columns))
    rowid, order = ("_rowid_", "ORDER BY _rowid_") if has_rowid else ("NULL", "")
    with closing(connection.execute(f"SELECT {cells}, {rowid} FROM {_quoted(table)} {order}")) as rows:
        return Document(name, _encoded(rows, columns, f"{name}#{table}"), part=table)


def _choose_table(kinds: dict[str, str], name: str, wanted: str | None) -> str:
    """The name comes from the database's own list, so what the user typed never becomes SQL."""
    if wanted is not None:
        matches = [wanted] if wanted in kinds else [each for each in kinds if folded(each) == folded(wanted)]
        if len(matches) != 1:
            raise unknown(f"table of {name}", wanted, kinds)
        return matches[0]
    tables = [each for each, kind in kinds.items() if kind == "table"] or list(kinds)
    if not tables:
        raise invalid(f"{name} has no tables. Name a database that has rows.")
    if len(tables) > 1:
        raise invalid(f"{name} has several tables: {listed(kinds)}. Name one, as in {name}#{tables[0]}.")
    return tables[0]


def _has_rowid(connection: sqlite3.Connection, table: str) -> bool:
    try:
        connection.execute(f"SELECT _rowid_ FROM {_quoted(table)} LIMIT 0")
    except sqlite3.OperationalError:
        return False
    return True


def _quoted(identifier: str) -> str:
    """In double quotes, a name that SQLite does not know would pass for a string."""
    return "`" + identifier.replace("`", "``") + "`"


def _encoded(rows: sqlite3.Cursor, columns: list[str], name: str) -> bytes:
    """An infinite number becomes null."""
    copy = bytearray(_COPY_SIGNATURE)
    encode_into = msgspec.json.Encoder().encode_into
    with_blobs: set[str] = set()
    for count, row in enumerate(rows, 1):
        cells = row
        if _BLOB in row:
            with_blobs.update(column for column, cell in zip(columns, row, strict=False) if cell == _BLOB)
            cells = [None if cell == _BLOB else cell for cell in row]
        encode_into(cells, copy, -1)
        copy += b"\n"
        if count > MAX_ITEMS or len(copy) > MAX_FILE_BYTES:
            check_item_count(count)
            message = f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Map a view of fewer rows or columns."
            raise JevError("too_large", message)
    encode_into(_Layout(columns, sorted(with_blobs)), copy, -1)
    return bytes(copy)
