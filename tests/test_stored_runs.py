"""A run is stored as it goes, and storing holds up nothing else."""

import sqlite3
import threading
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import go, opened
from tests.support.samples import REFUND, STATE, read_csv, tickets, write_tickets
from tests.support.session import query, wait_until

ASKED = {"q": REFUND}


@pytest.fixture
def halfway(serve, api, jev, project):
    """A server whose map has judged 60 of 100 rows and waits for the rest, with its request and its run."""
    late = {text for text, _ in list(tickets(100))[60:]}
    api.faults.choose = lambda body: "stall" if body["state"]["item"]["text"] in late else None
    write_tickets(project / "t.csv", 100)
    server = serve(TYPESAFE_TIMEOUT_MS="50000")
    request = server.start_call("jev_map", source="t.csv", fields=["text"], questions=ASKED, model=api.version)
    wait_until(lambda: jev.history()["calls"])
    run = {"run_id": jev.history()["calls"][0]["id"]}
    wait_until(lambda: jev.sql("SELECT count(*) FROM run_items") == [(60,)])
    return server, request, run


def test_another_process_reads_a_run_that_is_running(jev, cli, halfway):
    *_, run = halfway
    page = jev.results(run)
    assert (page["status"], page["total"]) == ("running", 60)
    assert "60 of 100" in page["warnings"][0]
    (listed,) = jev.history()["calls"]
    assert listed["answers"].startswith("running")
    assert listed["cost_usd"] > 0
    assert "still running" in cli("results", run["run_id"]).stdout


def test_the_dashboard_says_whether_a_run_is_running_or_was_killed(halfway):
    server, _, run = halfway
    with opened() as page:
        go(page, f"/runs/{run['run_id']}")
        expect(page.locator("main")).to_contain_text("running")
        expect(page.locator("main")).to_contain_text("t.csv:2")
        expect(page.get_by_label("Progress")).to_have_attribute("value", "60")
        server.process.kill()
        server.process.wait()
        expect(page.locator("main")).to_contain_text("killed")  # with no reload


def test_a_killed_run_says_so_keeps_its_answers_and_is_completed_by_the_same_call(jev, api, project, halfway):
    server, _, run = halfway
    server.process.kill()
    server.process.wait()
    assert jev.history(id=run["run_id"])["run"]["status"] == "killed"
    assert jev.results(run, out="out.csv")["status"] == "killed"
    assert [row["jev_status"] == "judged" for row in read_csv(project / "out.csv")] == [True] * 60 + [False] * 40
    api.faults.choose = lambda _: None
    rerun = jev.map("t.csv", ASKED, fields=["text"], model=api.version, out="out.csv")
    assert (rerun["status"], rerun["requests"], rerun["out"]) == ("complete", 40, "out.csv")


def test_a_cancelled_run_is_stopped(jev, halfway):
    server, request, run = halfway
    server.notify("notifications/cancelled", {"requestId": request})
    wait_until(lambda: jev.results(run)["status"] != "running")
    assert (jev.results(run)["status"], jev.results(run)["total"]) == ("stopped", 60)


def test_while_one_call_waits_for_a_locked_database_the_server_answers_others(serve, home):
    server = serve()
    server.call("jev_ask", state=STATE, questions=ASKED)
    with closing(sqlite3.connect(home / "jev.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        waiting = server.start_call("jev_ask", state="Another text", questions=ASKED)
        assert server.call("jev_ask", state=STATE, questions=ASKED)["bridge"]["cached"]
        assert server.call("jev_history")["total"] >= 1
        assert not server.has_replied(waiting)
    assert "warnings" not in server.result_of(waiting)["bridge"]


def test_a_repeated_run_stores_no_text_again_and_clearing_gives_the_space_back(jev, cli, home):
    items = [f"{text} {'More words. ' * 200}" for text, _ in tickets(500)]
    sizes = []
    for _ in range(2):
        jev.map(None, ASKED, items=items)
        jev.restart()
        query(home / "jev.db", "PRAGMA wal_checkpoint(TRUNCATE)")
        sizes.append((home / "jev.db").stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]
    cli("clear-history")
    assert sum(path.stat().st_size for path in home.glob("jev.db*")) < 0.3 * sizes[0]


def test_a_label_keeps_its_text_when_the_run_starts_again_and_is_killed(jev, api, serve, project):
    go_on = threading.Event()

    def answer(reply, _):
        if api.totals.requests > 1:
            go_on.wait()
        return reply

    jev.map(None, ASKED, items=["cached"])
    api.faults.distort, api.version = answer, "jev-1.15.0-simulated"
    server = serve()
    server.start_call("jev_map", items=["cached", "new"], questions=ASKED)
    wait_until(lambda: jev.sql("SELECT count(*) FROM run_items") == [(2,)] and api.totals.requests == 2)
    jev.review(run_id=jev.history()["calls"][0]["id"], items=[{"ref": "1", "verdict": "correct"}])
    api.faults.queued.append("stall")
    go_on.set()
    wait_until(lambda: api.totals.requests == 3)
    server.process.kill()
    assert jev.evaluate("reviews")["counts"]["total"] == 1
