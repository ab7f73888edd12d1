"""The schema, as numbered steps. Append a step; never change one that has been released.

Times are milliseconds since the Unix epoch. Answers are JSON `[pick, value, certainty, probabilities]`,
by position, so they hold no option names.
"""

import sqlite3
from collections.abc import Callable

lazy from jev_plugin.store.migrations import format_1, format_2, format_3

APPLICATION_ID = int.from_bytes(b"jev1")
FORMAT = 3


def migrate(connection: sqlite3.Connection, found_format: int, fingerprint: Callable[[str], bytes]) -> None:
    """Runs inside the caller's transaction, so a file is migrated whole or not at all."""
    if found_format < 1:
        _execute(connection, format_1.SCHEMA)
    if found_format < 2:
        _execute(connection, format_2.NEW_TABLES)
        format_2.convert(connection, fingerprint)
        _execute(connection, format_2.OLD_TABLES)
    if found_format < 3:
        _execute(connection, format_3.RUNS)
        _execute(connection, format_3.LEDGER)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def _execute(connection: sqlite3.Connection, script: str) -> None:
    """A blank line separates the statements. `executescript` would commit between them."""
    for statement in script.split("\n\n"):
        connection.execute(statement)
