"""The tools, called in this process as the server calls them."""

import asyncio
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from jev_plugin.errors import JevError
from jev_plugin.mcp.server import open_confined_session
from jev_plugin.mcp.tools import run_tool


class Session:
    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self._runner = asyncio.Runner()
        self._jev = None

    @property
    def session(self):
        self._jev = self._jev or open_confined_session("test")
        return self._jev

    def run(self, job):
        return self._runner.run(job)

    def restart(self, **environment):
        """As a new process would be, with these settings changed."""
        if self._jev:
            self.run(self._jev.close())
        self._jev = None
        for name, value in environment.items():
            self._monkeypatch.setenv(name, str(value))

    def close(self):
        self.restart()
        self._runner.close()

    def call(self, tool, **arguments):
        return self.run(run_tool(self.session, tool, arguments))

    def ask(self, state, questions=None, **arguments):
        return self.call("jev_ask", state=state, questions=questions, **arguments)

    def map(self, source=None, questions=None, **arguments):
        return self.call("jev_map", source=source, questions=questions, **arguments)

    def evaluate(self, cases, **arguments):
        """The whole report, as `jev eval run --json` prints it."""
        return self.run(self.session.evaluate(cases, **arguments)).to_json()

    def baseline(self, cases, **arguments):
        return self.run(self.session.evaluate(cases, **arguments)).baseline()

    def results(self, run, **arguments):
        return self.call("jev_results", run_id=run["run_id"], **arguments)

    def review(self, by="agent", **arguments):
        return self.call("jev_review", by=by, **arguments)

    def history(self, **arguments):
        return self.call("jev_history", **arguments)

    def usage(self, days=7):
        return self.call("jev_usage", days=days)

    def sql(self, statement, *parameters):
        self.session.store.close()
        return query(self.session.settings.database, statement, *parameters)


def query(database, statement, *parameters):
    with closing(sqlite3.connect(database, timeout=10)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.glob("jev.db*"))


@contextmanager
def refused(kind, *words):
    with pytest.raises(JevError) as caught:
        yield caught
    assert caught.value.kind == kind, caught.value.message
    for word in words:
        assert word in caught.value.message


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
