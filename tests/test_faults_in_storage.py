"""The fault suite for the writer thread and the migration, through real processes."""

import json
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from jev_plugin.store.database import LOCK_WAIT_S
from jev_plugin.store.migrations import FORMAT
from tests.support.mcp_client import JEV, McpClient, ToolError
from tests.support.release import RELEASE, released_jev
from tests.support.samples import REFUND, STATE, TEAM, read_csv, tickets, write_tickets
from tests.support.session import query, wait_until

resource = pytest.importorskip("resource", reason="it needs POSIX limits and signals")

ROWS = 20_000
MAP = {"source": "t.csv", "questions": {"team": TEAM}, "fields": ["text"]}


def _is_sound(database):
    return query(database, "PRAGMA integrity_check") == [("ok",)] and not query(database, "PRAGMA foreign_key_check")


def _maps_to_the_truth(server, project, rows):
    server.call("jev_map", **MAP, out="out.csv")
    return [row["jev_team"] for row in read_csv(project / "out.csv")] == [team for _, team in tickets(rows)]


def test_a_disk_that_fills_during_a_map_stops_the_spending_and_the_map_resumes(serve, api, project, home):
    write_tickets(project / "t.csv", ROWS)
    limit = (resource.RLIMIT_FSIZE, (3 * 2**20, 3 * 2**20))
    with McpClient(preexec_fn=lambda: resource.setrlimit(*limit)) as server, pytest.raises(ToolError) as caught:
        server.call("jev_map", **MAP)
    assert caught.value.kind == "storage"
    wasted = api.totals.input_tokens
    assert wasted > 0
    assert _is_sound(home / "jev.db")
    assert _maps_to_the_truth(serve(), project, ROWS)
    assert wasted < api.totals.input_tokens * 0.6


def test_a_map_outlasts_a_lock_that_another_program_takes_halfway(serve, api, project, home):
    write_tickets(project / "t.csv", 400)
    api.latency_s, server = 0.05, serve()
    running = server.start_call("jev_map", **MAP, layout="single")
    wait_until(lambda: api.totals.requests > 100)
    with closing(sqlite3.connect(home / "jev.db")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        time.sleep(1.5)
    assert server.result_of(running)["counts"]["judged"] == 400
    assert server.call("jev_usage")["input_tokens"] == api.totals.input_tokens


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_what_the_writer_has_queued_is_written_before_a_signal_ends_the_server(serve, home, ending):
    server = serve()
    call_ids = [server.call("jev_ask", state=STATE, questions={"q": REFUND})["bridge"]["call_id"] for _ in range(30)]
    server.process.send_signal(ending)
    server.process.wait(30)
    assert [call_id for (call_id,) in query(home / "jev.db", "SELECT id FROM calls ORDER BY seq")] == call_ids


@pytest.fixture
def old_run(project, tmp_path):
    """A large run with one label, which 0.1.0 has stored."""
    old_jev = released_jev(tmp_path / "release") or pytest.skip(f"this clone lacks commit {RELEASE}")
    write_tickets(project / "t.csv", ROWS)
    with McpClient([*old_jev, "serve"]) as old:
        run_id = old.call("jev_map", **MAP)["run_id"]
        old.call("jev_review", run_id=run_id, items=[{"ref": "t.csv:2", "expected": {"team": "billing"}}], by="person")
    return run_id


def _reading(run_id):
    return subprocess.Popen([JEV, "results", run_id, "--filter", "reviewed", "--json"], stdout=subprocess.PIPE)


def _found_the_label(process):
    return [item["answer"] for item in json.loads(process.communicate()[0])["items"]] == ["billing"]


def _is_locked(database):
    try:
        with closing(sqlite3.connect(database, timeout=0)) as connection:
            connection.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError:
        return True
    return False


def test_a_migration_that_is_killed_halfway_leaves_the_old_format_whole(old_run, home, tmp_path):
    database, dice, formats = home / "jev.db", random.Random(5), []
    shutil.copytree(home, tmp_path / "before")
    for _ in range(5):
        shutil.rmtree(home)
        shutil.copytree(tmp_path / "before", home)
        with _reading(old_run) as process:
            wait_until(lambda: _is_locked(database) or process.poll() is not None)
            time.sleep(dice.uniform(0, 0.1))
            process.kill()
        formats += query(database, "PRAGMA user_version")[0]
        assert _is_sound(database)
        assert _found_the_label(_reading(old_run))
    assert 1 in formats
    assert set(formats) <= {1, FORMAT}


def test_processes_that_start_together_wait_for_one_slow_migration(old_run, serve, api, project, home):
    with closing(sqlite3.connect(home / "jev.db")) as slow_migration:
        slow_migration.execute("BEGIN IMMEDIATE")
        processes = [_reading(old_run) for _ in range(6)]
        time.sleep(LOCK_WAIT_S + 4)
    assert list(map(_found_the_label, processes)) == [True] * 6
    assert _is_sound(home / "jev.db")
    sent = api.totals.requests
    assert serve().call("jev_map", **MAP)["counts"]["cached"] == ROWS
    assert api.totals.requests == sent
