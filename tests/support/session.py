"""The jobs, called in this process as the server calls them."""

import asyncio
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from jev_plugin.asking import ask
from jev_plugin.bulk.mapping import MapOptions, map_items
from jev_plugin.bulk.results import Query, results
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.evals.evaluation import EvalOptions, evaluate
from jev_plugin.judge import Judge
from jev_plugin.privacy.workspace import Workspace, current_project
from jev_plugin.reports.history import HistoryQuery, history
from jev_plugin.reports.review import review
from jev_plugin.reports.usage import usage


class Session:
    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self._runner = asyncio.Runner()
        self._judge = None

    @property
    def judge(self):
        self._judge = self._judge or Judge(Workspace(current_project(), Settings.load(), confined=True))
        return self._judge

    def run(self, job):
        return self._runner.run(job)

    def restart(self, **environment):
        """As a new process would be, with these settings changed."""
        if self._judge:
            self.run(self._judge.close())
        self._judge = None
        for name, value in environment.items():
            self._monkeypatch.setenv(name, str(value))

    def close(self):
        self.restart()
        self._runner.close()

    def ask(self, state, questions=None, **terms):
        return self.run(ask(self.judge, state, questions, **terms))

    def map(self, source=None, questions=None, **terms):
        return self.run(map_items(self.judge, MapOptions(source, questions=questions, **terms)))

    def evaluate(self, cases, **terms):
        return self.run(evaluate(self.judge, EvalOptions(cases, **terms)))

    def results(self, run, **terms):
        return results(self.judge, Query(run["run_id"], **terms))

    def review(self, by="agent", **arguments):
        return review(self.judge, arguments, by)

    def history(self, **terms):
        return history(self.judge, HistoryQuery(**terms), self.judge.project)

    def usage(self, days=7):
        return usage(self.judge, days)

    def sql(self, statement, *parameters):
        self.judge.store.db.flush()
        return query(self.judge.settings.database, statement, *parameters)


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
