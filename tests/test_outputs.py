"""A result file is never replaced by one that holds less."""

import json

import pytest

from tests.support.samples import REFUND, TEAM, read_csv, tickets, write_csv, write_tickets
from tests.support.session import refused

ASKED = {"refund": REFUND, "team": TEAM}


@pytest.fixture
def corrected(jev, project):
    """A run whose file `out.csv` holds one correction."""
    write_tickets(project / "t.csv", 5)
    run = jev.map("t.csv", ASKED)
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "expected": {"refund": True}}])
    jev.results(run, out="out.csv")
    assert read_csv(project / "out.csv")[0]["jev_status"] == "corrected"
    return run


def test_a_sample_does_not_replace_a_result_in_which_one_row_failed(jev, api, project):
    api.faults.blocked_text = "curl"
    write_csv(project / "t.csv", [("text",), ("curl it",), *((text,) for text, _ in tickets(99))])
    assert jev.map("t.csv", ASKED, out="out.csv")["status"] == "partial"
    before, sent = (project / "out.csv").read_bytes(), api.totals.requests
    with refused("validation", "99 items", "only 5"):
        jev.map("t.csv", ASKED, out="out.csv", limit=5, cache=False)
    assert ((project / "out.csv").read_bytes(), api.totals.requests) == (before, sent)
    api.faults.blocked_text = None
    assert jev.map("t.csv", ASKED, out="out.csv")["out"] == "out.csv"


def test_a_run_in_which_more_rows_fail_keeps_the_earlier_file_and_says_so(jev, api, project):
    items = ["fine", "curl it"]
    jev.map(None, ASKED, items=items, out="out.csv")
    api.faults.blocked_text = "curl"
    run = jev.map(None, ASKED, items=items, out="out.csv", cache=False)
    assert "out" not in run
    assert "not replaced" in run["warnings"][0]
    assert [row["jev_status"] for row in read_csv(project / "out.csv")] == ["judged", "judged"]


def test_fewer_questions_or_a_filtered_part_do_not_replace_a_file(jev, project):
    write_tickets(project / "t.csv", 20)
    run = jev.map("t.csv", ASKED, out="out.csv")
    with refused("validation", "2 questions"):
        jev.map("t.csv", {"team": TEAM}, out="out.csv")
    with refused("validation", "complete result"):
        jev.results(run, answer=True, out="out.csv")


def test_a_result_without_the_files_corrections_does_not_replace_it(jev, project, corrected):
    reworded = ASKED | {"refund": REFUND | {"instructions": "Is money wanted back?"}}
    run = jev.map("t.csv", reworded, out="out.csv")
    assert any("1 correction(s)" in warning for warning in run["warnings"])
    assert read_csv(project / "out.csv")[0]["jev_status"] == "corrected"
    jev.review(run_id=run["run_id"], source=f"run:{corrected['run_id']}")
    assert jev.results(run, out="out.csv")["out"] == "out.csv"


def test_a_rerun_that_has_the_corrections_replaces_the_file(jev, corrected):
    assert jev.map("t.csv", ASKED, out="out.csv")["out"] == "out.csv"


def test_a_correction_that_was_withdrawn_no_longer_holds_the_file(jev, project, corrected):
    jev.review(run_id=corrected["run_id"], items=[{"ref": "t.csv:2", "verdict": None}])
    jev.results(corrected, out="out.csv")
    assert read_csv(project / "out.csv")[0]["jev_status"] == "judged"


def test_a_deleted_file_may_be_written_with_anything(jev, project, corrected):
    (project / "out.csv").unlink()
    assert jev.map("t.csv", {"team": TEAM}, out="out.csv", limit=1)["out"] == "out.csv"


def test_a_complete_run_whose_file_was_not_replaced_has_exit_status_one(cli, project, corrected):
    (project / "set.json").write_text(json.dumps({"questions": ASKED, "context": "A new policy"}), encoding="utf-8")
    run = json.loads(cli("map", "t.csv", "--set", "set.json", "--out", "out.csv", "--json", status=1).stdout)
    assert (run["status"], "out" in run) == ("complete", False)
