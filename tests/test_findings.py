"""Groups, and changes from one run to another."""

import json
from collections import Counter

import pytest

from jev_plugin.jsontext import encode
from tests.support.desk import desk_rows, map_desk, write_rows
from tests.support.samples import MOOD, REFUND, TEAM, read_csv
from tests.support.session import refused

REWORDED = TEAM | {
    "criteria": {"technical": "Crash, login, invoice", "billing": "Refund", "shipping": "Parcel, courier"}
}


def test_by_counts_each_answer_in_each_group_with_months_in_order(jev, project):
    rows, run = map_desk(jev, project)
    page = jev.results(run, by=["created:month", "product"])
    found = {
        (*group["key"].values(), team): count for group in page["groups"] for team, count in group["counts"].items()
    }
    assert found == Counter((row["created"][:7], row["product"], row["team"]) for row in rows)
    assert [group["key"]["created:month"] for group in page["groups"][::2]] == ["2026-10", "2026-11", "2026-12"]
    assert sum(group["total"] for group in page["groups"]) == page["total"] == len(rows)
    assert "items" not in page


def test_groups_ignore_letter_case_and_follow_filters_and_labels(jev, project):
    _, run = map_desk(jev, project)
    assert [group["total"] for group in jev.results(run, by=["status"])["groups"]] == [40, 20]
    (ref,) = [item["ref"] for item in jev.results(run, answer="shipping", limit=1)["items"]]
    jev.review(run_id=run["run_id"], items=[{"ref": ref, "expected": {"team": "billing"}}])
    (group,) = jev.results(run, by=["jev_team"], filter="corrected")["groups"]
    assert group == {"key": {"jev_team": "billing"}, "total": 1, "counts": {"billing": 1}}


def test_a_list_counts_in_each_of_its_groups_and_an_empty_cell_has_no_key(jev):
    items = [{"text": "a", "labels": [{"name": "bug"}, {"name": "ui"}]}, {"text": "b", "labels": []}]
    page = jev.results(jev.map(None, {"q": REFUND}, items=items, fields=["text"]), by=["labels.name"])
    assert [group["key"]["labels.name"] for group in page["groups"]] == ["bug", "ui", None]
    assert "each member" in page["warnings"][0]


def test_many_groups_are_paged_for_an_agent_and_whole_in_a_file(jev, cli, project):
    _, run = map_desk(jev, project, 500)
    page = jev.results(run, by=["id"])
    assert len(encode(page)) <= 6_000
    assert (page["group_count"], page["next_offset"]) == (500, len(page["groups"]))
    assert jev.results(run, by=["id"], offset=page["next_offset"])["groups"][0] not in page["groups"]
    jev.results(run, by=["id"], out="groups.csv")
    assert (
        sum(int(row["billing"]) for row in read_csv(project / "groups.csv"))
        == run["summary"]["team"]["counts"]["billing"]
    )
    assert len(json.loads(cli("results", run["run_id"], "--by", "id", "--json").stdout)["groups"]) == 500


def test_the_terminal_shows_bars(jev, cli, project):
    _, run = map_desk(jev, project)
    shown = cli("results", run["run_id"], "--by", "product,created:month", "--question", "refund").stdout
    assert shown.count("█·") >= 3
    assert "60 items in 6 groups" in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"by": ["prodcut"]}, "Did you mean 'product'"),
        ({"by": ["status:month"]}, "holds none"),
        ({"by": ["status"], "order": "top"}, "does not go with order"),
        ({"estimate": True, "answer": "billing"}, "does not go with answer"),
        ({"estimate": True, "min": 0}, "does not go with min"),
        ({"for_review": True}, "needs out"),
    ],
)
def test_a_query_that_cannot_be_answered_says_why(jev, project, arguments, words):
    _, run = map_desk(jev, project)
    with refused("validation", words):
        jev.results(run, **arguments)


def test_changed_from_lists_the_items_and_counts_each_move(jev, project):
    rows, old = map_desk(jev, project, questions={"team": TEAM})
    _, new = map_desk(jev, project, questions={"team": REWORDED, "refund": REFUND})
    moved = [row["id"] for row in rows if "invoice" in row["text"]]
    page = jev.results(new, changed_from=old["run_id"], limit=100)
    assert [(item["id"], item["was"], item["answer"]) for item in page["items"]] == [
        (n, "billing", "technical") for n in moved
    ]
    assert page["changes"] == {"compared": 60, "moves": [{"was": "billing", "now": "technical", "count": len(moved)}]}
    jev.results(new, changed_from=old["run_id"], out="changed.csv")
    assert [(row["id"], row["jev_team_was"]) for row in read_csv(project / "changed.csv")] == [
        (n, "billing") for n in moved
    ]


def test_a_correction_is_no_change(jev, project):
    _, old = map_desk(jev, project, questions={"refund": REFUND})
    jev.review(run_id=old["run_id"], items=[{"ref": "t.csv:2", "verdict": "incorrect"}])
    _, new = map_desk(jev, project, questions={"refund": REFUND | {"instructions": REFUND["instructions"] + " Say."}})
    assert jev.results(new, changed_from=old["run_id"])["total"] == 0


def test_after_the_source_was_edited_items_are_compared_by_their_text(jev, project):
    rows, old = map_desk(jev, project, questions={"team": TEAM})
    write_rows(project / "t.csv", desk_rows(65)[::-1])
    new = jev.map("t.csv", {"team": REWORDED}, fields=["text"])
    changes = jev.results(new, changed_from=old["run_id"])["changes"]
    assert (changes["compared"], changes["not_in_that_run"]) == (60, 5)
    assert [move["count"] for move in changes["moves"]] == [sum("invoice" in row["text"] for row in rows)]


def test_runs_that_cannot_be_compared_are_refused(jev):
    old = jev.map(None, {"q": REFUND}, items=["a"])
    for questions, items, words in (({"q": MOOD}, ["a"], "a score here"), ({"q": REFUND}, ["b"], "in common")):
        with refused("validation", words):
            jev.results(jev.map(None, questions, items=items), changed_from=old["run_id"])
