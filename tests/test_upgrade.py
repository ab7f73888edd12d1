"""What 0.1.0 stored opens whole. That release itself writes the files, from the repository's history."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from jev_plugin.jsontext import without
from tests.support.mcp_client import McpClient, ToolError
from tests.support.release import FORMAT_2, RELEASE, released_jev
from tests.support.samples import MOOD, REFUND, STATE, TEAM, read_csv, tickets, write_csv, write_tickets
from tests.support.session import query, refused, stored_bytes

ASKED = {"refund": REFUND, "team": TEAM, "mood": MOOD}
TABLE = {"source": "t.csv", "questions": ASKED}
TEXTS = ["Refund my payment", "My parcel is late", "", "A crash at every start", "The invoice is wrong"]


@pytest.fixture(scope="module")
def old_jev(tmp_path_factory):
    return released_jev(tmp_path_factory.mktemp("release")) or pytest.skip(f"this clone lacks commit {RELEASE}")


@pytest.fixture
def old_server(old_jev, project):
    write_csv(project / "t.csv", [("text", "id", "notes"), *((text, text and n, "") for n, text in enumerate(TEXTS))])

    def start(**environment):
        return McpClient([*old_jev, "serve"], env=os.environ | environment)

    return start


def _review_some(server, run_id):
    by_person = [{"ref": "t.csv:2", "expected": {"team": "shipping"}, "note": "asked twice"}]
    server.call("jev_review", run_id=run_id, items=by_person, by="person")
    by_agent = [{"ref": "t.csv:3", "verdict": "correct"}, {"ref": "t.csv:5", "verdict": "incorrect"}]
    server.call("jev_review", run_id=run_id, items=by_agent, audit=True)


def test_every_run_call_review_charge_and_answer_is_still_there(old_server, jev, api, project, home):
    write_tickets(project / "large.csv", 300)
    with old_server() as old:
        call_id = old.call("jev_ask", state=STATE, questions=ASKED)["bridge"]["call_id"]
        old.call("jev_review", id=call_id, expected={"refund": False}, by="person")
        packed = old.call("jev_map", source="large.csv", questions={"team": TEAM})
        run_id = old.call("jev_map", **TABLE)["run_id"]
        _review_some(old, run_id)
        eval_id = old.call("jev_eval", cases="reviews", out="baseline.jsonl")["eval_id"]
        old.call("jev_results", run_id=run_id, out="old.csv")
        pages = [
            {"run_id": run_id, "question": "team"},
            {"run_id": run_id, "question": "mood", "order": "uncertain"},
            {"run_id": run_id, "question": "team", "filter": "corrected"},
            {"run_id": run_id, "filter": "reviewed"},
            {"run_id": packed["run_id"], "answer": "billing", "offset": 50},
        ]
        shown = [old.call("jev_results", **page) for page in pages]
        listed, call, usage = old.call("jev_history"), old.call("jev_history", id=call_id), old.call("jev_usage")
    assert query(home / "jev.db", "PRAGMA user_version") == [(1,)]

    assert without([jev.call("jev_results", **page) for page in pages], ["note"]) == without(shown, ["note"])
    assert jev.history()["calls"] == listed["calls"]
    assert jev.history(id=call_id) == call
    assert [jev.usage()[name] for name in ("cost_usd", "calls")] == [usage["cost_usd"], usage["calls"]]
    jev.call("jev_results", run_id=run_id, out="new.csv")
    old_rows, new_rows = read_csv(project / "old.csv"), read_csv(project / "new.csv")
    assert [{name: row[name] for name in old_rows[0]} for row in new_rows] == old_rows

    sent = api.totals.requests
    assert jev.ask(STATE, ASKED)["bridge"]["cached"]
    summary = jev.map("large.csv", {"team": TEAM})["summary"]
    for example in summary["team"]["examples"]:
        del example["id"]  # which 0.1.0 did not show
    assert summary == packed["summary"]
    assert jev.map(**TABLE, out="old.csv")["out"] == "old.csv"
    assert api.totals.requests == sent
    assert (project / "old.csv").read_bytes() == (project / "new.csv").read_bytes()
    for baseline in (eval_id, "baseline.jsonl"):
        assert jev.evaluate("reviews", baseline=baseline)["against_baseline"]["verdict"] == "within noise"
    assert jev.sql("PRAGMA integrity_check") == [("ok",)]
    assert jev.sql("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("history", ["full", "meta"])
def test_old_labels_and_marks_apply_to_new_runs_and_keep_their_author(old_server, jev, project, home, history):
    with old_server(TYPESAFE_HISTORY=history) as old:
        _review_some(old, old.call("jev_map", **TABLE)["run_id"])
    jev.restart(TYPESAFE_HISTORY=history)
    run = jev.map(**TABLE, out="out.csv")
    statuses = [row["jev_status"] for row in read_csv(project / "out.csv")]
    assert statuses == ["corrected", "reviewed", "marked wrong", "judged"]
    attempt = jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "verdict": None}])
    assert attempt["person_labels_kept"][0]["label"] == "shipping"
    jev.restart()
    assert (b"parcel is late" in stored_bytes(home)) == (history == "full")


def test_labels_that_were_given_from_a_subfolder_join_their_project(old_server, jev, project):
    (project / ".jev" / "questions").mkdir(parents=True)
    (project / "data").mkdir()
    (project / "t.csv").rename(project / "data" / "t.csv")
    with old_server(CLAUDE_PROJECT_DIR=str(project / "data")) as old:
        run_id = old.call("jev_map", **TABLE)["run_id"]
        _review_some(old, run_id)
    assert jev.results(jev.map("data/t.csv", ASKED), question="team", filter="corrected")["total"] == 2
    assert jev.call("jev_results", run_id=run_id, out="out.csv")["total"] == 4


@pytest.mark.parametrize(("commit", "found_format"), [(RELEASE, 1), (FORMAT_2, 2)])
def test_an_old_ledger_gives_true_figures(jev, project, home, tmp_path, commit, found_format):
    command = released_jev(tmp_path / "old", commit) or pytest.skip(f"this clone lacks commit {commit}")
    (project / ".jev" / "questions").mkdir(parents=True)
    (project / ".jev" / "questions" / "team.json").write_text(json.dumps({"team": TEAM}), encoding="utf-8")
    write_csv(project / "cases.csv", [("text", "team"), *tickets(7, seed=1)])
    (project / "data").mkdir()
    with McpClient([*command, "serve"]) as old:
        for count in (10, 30):
            write_tickets(project / "t.csv", count)
            old.call("jev_map", **TABLE)
        old.call("jev_eval", cases="cases.csv", set="team")
    with McpClient([*command, "serve"], env=os.environ | {"CLAUDE_PROJECT_DIR": str(project / "data")}) as old:
        for _ in range(2):
            old.call("jev_ask", state=STATE, questions=ASKED)
    with McpClient([*command, "serve"], env=os.environ | {"TYPESAFE_HISTORY": "off"}) as old:
        for _ in range(2):
            old.call("jev_ask", state="Not in the history", questions={"team": TEAM})
        before = old.call("jev_usage")
    assert query(home / "jev.db", "PRAGMA user_version") == [(found_format,)]

    usage, stats = jev.usage(), jev.history()["stats"]
    for name in ("calls", "cache_hits", "input_tokens", "cost_usd", "saved_usd", "by_day", "by_job"):
        assert usage[name] == before[name]
    assert usage["cached_answers"] == stats["efficiency"]["cached_answers"] == 10 * 3 + 3 + 1
    assert usage["answers"] == stats["efficiency"]["answers"] == 40 * 3 + 7 + 6 + 2
    assert usage["live_latency_ms"] == stats["performance"]["live_latency_ms"]
    assert jev.sql("SELECT sum(requests) FROM latency_hours") == [(usage["live_calls"],)]
    by_project = "SELECT project, sum(live_answers), sum(cached_answers) FROM {} GROUP BY project"
    assert jev.sql(by_project.format("ledger")) == jev.sql(by_project.format("ledger_hours"))
    assert jev.sql("PRAGMA integrity_check") == [("ok",)]


def test_an_old_result_file_is_protected_like_a_new_one(old_server, jev):
    with old_server() as old:
        run_id = old.call("jev_map", **TABLE)["run_id"]
        _review_some(old, run_id)
        old.call("jev_results", run_id=run_id, out="out.csv")
    with refused("validation", "3 questions"):
        jev.map("t.csv", {"team": TEAM}, out="out.csv")
    run = jev.map(**TABLE, context="Another policy", out="out.csv")
    assert any("correction(s)" in warning for warning in run["warnings"])


def test_a_migration_that_fails_leaves_format_1_and_the_old_release_refuses_the_new_format(old_server, jev, home):
    with old_server() as old:
        run_id = old.call("jev_map", **TABLE)["run_id"]
    database = home / "jev.db"

    def dump():
        with closing(sqlite3.connect(database)) as connection:
            return list(connection.iterdump())

    query(database, "CREATE TABLE output_corrections (in_the_way)")
    before = dump()
    with refused("storage"):
        jev.call("jev_results", run_id=run_id)
    assert dump() == before
    query(database, "DROP TABLE output_corrections")
    assert jev.call("jev_results", run_id=run_id)["total"] == 4
    with old_server() as old, pytest.raises(ToolError) as caught:
        old.call("jev_history")
    assert "newer jev" in json.loads(caught.value.text)["error"]["message"]
