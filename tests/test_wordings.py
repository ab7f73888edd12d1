"""Drafts in maps and evaluations: warnings, inline questions, rankings, mistakes and label maps."""

import json

import pytest

from jev_plugin import Jev, Noul
from jev_plugin.jsontext import encode
from tests.support.desk import desk_rows, sent, write_rows
from tests.support.samples import REFUND, TEAM
from tests.support.session import refused, stored_bytes

VAGUE = TEAM | {"criteria": {"billing": "Refund", "shipping": "Boats", "technical": "Machines"}}
BOTH = {"questions": {"vague": VAGUE, "clear": TEAM}, "labels": {"vague": "team", "clear": "team"}}


@pytest.fixture
def rows(project):
    rows = desk_rows(90)
    write_rows(project / "t.csv", rows)
    return rows


def evaluate(jev, **arguments):
    return jev.call("jev_eval", **{"cases": "t.csv", "fields": ["text"]} | arguments)


@pytest.mark.usefixtures("rows")
@pytest.mark.parametrize("dry_run", [True, False])
def test_maps_and_evaluations_warn_of_a_wording_and_of_a_column_that_is_not_sent(jev, dry_run):
    questions = {
        "team": TEAM | {"instructions": "Which team owns `product`?"},
        "risky": {"type": "noul", "instructions": "risky?"},
    }
    mapped = jev.map("t.csv", questions, fields=["text"], dry_run=dry_run)
    for result in (mapped, evaluate(jev, questions=questions, dry_run=dry_run)):
        assert sorted(warning.partition(":")[0] for warning in result["warnings"]) == ["risky", "team"]
        assert "fields" in "".join(result["warnings"])


@pytest.mark.usefixtures("rows")
def test_citing_a_context_that_is_not_there_is_refused_before_anything_is_sent(jev, api):
    questions = {"team": TEAM | {"instructions": "By `context`, which team handles `item`?"}}
    for job in (lambda: jev.map("t.csv", questions), lambda: evaluate(jev, questions=questions)):
        with refused("validation", "context"):
            job()
    assert api.totals.requests == 0
    assert evaluate(jev, questions=questions, context="We are a shop.")["status"] == "complete"


def test_wordings_that_share_a_column_are_ranked_and_only_the_bests_mistakes_are_shown(jev, api, project, rows):
    rows[4]["team"] = next(team for team in TEAM["criteria"] if team != rows[4]["team"])
    write_rows(project / "t.csv", rows)
    report = evaluate(jev, **BOTH)
    (ranking,) = report["rankings"]
    assert [(each["question"], each["verdict"]) for each in ranking["wordings"]] == [
        ("clear", "best"),
        ("vague", "worse"),
    ]
    assert ranking["expected_accuracy"]["value"] <= ranking["wordings"][0]["accuracy"]
    assert [(case["ref"], case["excerpt"]) for case in report["worst"]] == [("t.csv:6", rows[4]["text"])]
    assert len(encode(report)) <= 6_000
    assert "'team'" not in sent(api).replace("'questions': {'team'", "")


@pytest.mark.usefixtures("rows")
def test_different_questions_about_one_column_are_not_ranked(jev):
    arguments = {"questions": {"bills": REFUND, "ships": REFUND}, "labels": {"bills": "team", "ships": "team"}}
    label_map = {"bills": {"billing": True, "*": False}, "ships": {"shipping": True, "*": False}}
    assert "rankings" not in evaluate(jev, **arguments, label_map=label_map)


def test_wordings_are_ranked_on_reviews_too(jev, rows):
    run = jev.map("t.csv", {"team": TEAM}, fields=["text"])
    jev.review(run_id=run["run_id"], items=[{"ref": f"t.csv:{n + 2}", "expected": rows[n]["team"]} for n in range(40)])
    report = jev.call("jev_eval", cases="reviews", **BOTH)
    assert report["rankings"][0]["best"] == "clear"
    assert jev.call("jev_results", run_id=report["eval_id"], filter="wrong")["items"][0]["ref"].startswith("t.csv:")


def test_an_eval_id_pages_through_its_cases_and_its_mistakes(jev, cli, rows):
    eval_id = evaluate(jev, **BOTH)["eval_id"]
    jev.restart()
    assert jev.call("jev_results", run_id=eval_id)["total"] == 2 * len(rows)
    page = jev.call("jev_results", run_id=eval_id, question="vague", filter="wrong", limit=5)
    wrong = {f"t.csv:{line}": row for line, row in enumerate(rows, 2) if row["team"] != "billing"}
    assert (page["total"], page["next_offset"]) == (len(wrong), 5)
    for item in page["items"]:
        row = wrong[item["ref"]]
        assert (item["answer"], item["expected"], item["excerpt"]) == ("billing", row["team"], row["text"])
    assert "(wrong: shipping)" in cli("results", eval_id, "--filter", "wrong").stdout
    with refused("validation", "by is for a map run"):
        jev.call("jev_results", run_id=eval_id, by=["status"])


def test_without_history_an_evaluations_cases_keep_no_text(jev, home, rows):
    jev.restart(TYPESAFE_HISTORY="meta")
    eval_id = evaluate(jev, **BOTH)["eval_id"]
    assert jev.call("jev_results", run_id=eval_id, filter="wrong")["items"][0]["wrong"]
    jev.restart()
    assert b"shipping" not in stored_bytes(home)
    assert rows[0]["text"].encode() not in stored_bytes(home)


def test_labels_that_are_no_option_are_counted_and_can_be_mapped(jev, api, cli, project, rows):
    renamed = {"billing": "Payments", "shipping": "spam", "technical": "technical"}
    write_rows(project / "t.csv", [row | {"team": renamed[row["team"]]} for row in rows])
    counts = {renamed[team]: sum(row["team"] == team for row in rows) for team in ("billing", "shipping")}
    assert evaluate(jev, questions={"team": TEAM}, dry_run=True)["unmatched_labels"] == {"team": counts}
    with refused("validation", f"Payments ({counts['Payments']})", "label_map"):
        evaluate(jev, questions={"team": TEAM})
    with refused("validation", "label_map", "Did you mean 'billing'"):
        evaluate(jev, questions={"team": TEAM}, label_map={"payments": "biling"})
    with refused("validation", "label_map", "Did you mean 'Payments'"):
        evaluate(jev, questions={"team": TEAM}, label_map={"paymnets": "billing", "*": "shipping"})
    assert api.totals.requests == 0

    report = evaluate(jev, questions={"team": TEAM}, label_map={"payments": "billing", "spam": None})
    assert (report["counts"]["passed"], report["unlabelled"]) == (len(rows) - counts["spam"], counts["spam"])
    (project / "q.json").write_text(json.dumps({"team": TEAM}), encoding="utf-8")
    cli("eval", "validate", "t.csv", "--set", "q.json", "--label-map", "Payments=billing", "--label-map", "*=")


@pytest.mark.usefixtures("rows")
def test_python_evaluates_a_draft_but_tunes_only_a_set():
    draft = {
        "questions": {"q": Noul("Is a refund wanted?")},
        "labels": {"q": "team"},
        "label_map": {"billing": True, "*": False},
    }
    with Jev() as jev:
        assert jev.evaluate("t.csv", **draft).counts.total == 90
        with refused("validation", "tune needs set"):
            jev.evaluate("t.csv", tune=True, **draft)
