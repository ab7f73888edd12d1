"""What jev needs of the SQLite that its Python was built with."""

import sqlite3
from collections.abc import Collection
from contextlib import closing

from jev_plugin.errors import JevError


def check_sqlite() -> str:
    with closing(sqlite3.connect(":memory:")) as db:
        options = [option for (option,) in db.execute("PRAGMA compile_options")]
    return check_build(sqlite3.sqlite_version_info, options)


def check_build(version: tuple[int, ...], options: Collection[str]) -> str:
    has_fts5 = "ENABLE_FTS5" in options
    found = f"{'.'.join(map(str, version))}, {'with' if has_fts5 else 'without'} FTS5"
    if version < (3, 35) or not has_fts5:
        raise JevError(
            "storage",
            f"jev needs SQLite 3.35 or later with FTS5, and this Python has {found}. "
            "Set UV_MANAGED_PYTHON=1 to run on a Python of uv's own.",
        )
    return found
