"""Reads a jev-bridge database without changing it, and remembers which of its rows were brought in."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from jev_plugin.errors import invalid
from jev_plugin.jsontext import Json
from jev_plugin.store.database import Database, Row, open_read_only

_QUERIES = {
    "calls": "SELECT rowid AS row_id, * FROM calls ORDER BY rowid",
    "history": """SELECT history.*, states.body AS state, asked.body AS questions FROM history
                  LEFT JOIN payloads AS states ON kept AND states.hash = state_hash
                  LEFT JOIN payloads AS asked ON kept AND asked.hash = questions_hash ORDER BY ts""",
}


def read_bridge_table(path: Path, table: str) -> Iterator[Json]:
    """Its first release had no history, so a missing table is an empty one."""
    try:
        with closing(open_read_only(path)) as connection:
            connection.row_factory = Row
            tables = {row[0] for row in connection.execute("SELECT name FROM sqlite_schema")}
            if not {"calls", "cache"} <= tables:
                raise invalid(f"{path} is not a jev-bridge database: it lacks the calls and cache tables.")
            if table in tables:
                yield from map(dict, connection.execute(_QUERIES[table]))
    except sqlite3.Error as error:
        raise invalid(f"Cannot read {path} as a jev-bridge database: {error}. Name its jev.db.") from None


def claim_import(db: Database, origin: str) -> bool:
    """False if this row has been imported before."""
    return db.change("INSERT OR IGNORE INTO imported VALUES (?)", [origin]) == 1
