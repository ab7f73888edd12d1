"""Events, groups and repeated items through the tools. Their rules are in test_events and test_log_groups."""

import pytest

from jev_plugin.jsontext import encode
from jev_plugin.model.log_excerpts import log_excerpt
from tests.support.desk import sent
from tests.support.samples import read_csv
from tests.support.session import refused

FAILED = {"failed": {"type": "noul", "instructions": "Does `item` report a refused database connection?"}}
TRACE = """2026-12-01 10:00:02 ERROR Could not save the order of a customer who had waited for a long time
Traceback (most recent call last):
  File "shop.py", line 3, in save
    db.connect()
OSError: database connection refused"""


def write_log(project, *lines):
    (project / "a.log").write_text("\n".join([*lines, ""]), encoding="utf-8")


def requests(count, status):
    return [f"2026-12-01 10:00:{n % 60:02} GET /orders/{n + 1000} status={status} in {n + 1} ms" for n in range(count)]


def test_a_trace_is_one_event_whose_excerpt_has_its_error(jev, api, project):
    write_log(project, "2026-12-01 10:00:01 INFO started", "", TRACE, "2026-12-01 10:00:03 INFO stopped")
    run = jev.map("a.log", FAILED, unit="event", out="out.csv")
    best = run["summary"]["failed"]["top"][0]
    assert best["ref"] == "a.log:3-7"
    assert best["excerpt"].startswith("ERROR Could not save")
    assert best["excerpt"].endswith("OSError: database connection refused")
    assert TRACE in [body["state"]["item"] for _, body in api.received]
    assert [row["ref"] for row in read_csv(project / "out.csv")] == ["a.log:1", "a.log:3-7", "a.log:8"]


def test_split_says_where_events_start_and_holds_for_a_later_export(jev, project):
    write_log(project, "CASE one", "a", "CASE two", "b", "c")
    run = jev.map("a.log", FAILED, split="^CASE")
    jev.restart()
    jev.results(run, out="out.csv")
    assert [row["item"] for row in read_csv(project / "out.csv")] == ["CASE one\na", "CASE two\nb\nc"]
    for arguments, words in (({"split": "("}, "not a regular expression"), ({"split": "a", "unit": "line"}, "Drop")):
        with refused("validation", words):
            jev.map("a.log", FAILED, **arguments)


def test_a_split_through_a_private_key_sends_none_of_it(jev, api, project):
    write_log(
        project, "-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"] * 3, "-----END PRIVATE KEY-----"
    )
    jev.map("a.log", FAILED, split=".")
    assert "MIIEvQ" not in sent(api)


def test_the_summary_lists_identical_items_once(jev, project):
    write_log(project, *["database connection refused"] * 12, "fine", "the database refused")
    run = jev.map("a.log", FAILED)
    top = run["summary"]["failed"]["top"]
    assert [(item["ref"], item.get("count")) for item in top] == [
        ("a.log:1", 12),
        ("a.log:14", None),
        ("a.log:13", None),
    ]
    assert run["summary"]["failed"]["matched"].startswith("showing 13 of 13")
    assert jev.results(run, answer=True)["total"] == 13


def test_group_judges_once_what_differs_only_in_times_ids_and_measurements(jev, api, project):
    write_log(project, *requests(50, 200), *requests(30, 500))
    run = jev.map("a.log", FAILED, group=True, out="out.csv")
    assert (api.totals.requests, run["group_count"], run["counts"]["judged"]) == (2, 2, 80)
    assert sorted(item["count"] for item in run["summary"]["failed"]["top"]) == [30, 50]
    assert [row["item"] for row in read_csv(project / "out.csv")] == requests(50, 200) + requests(30, 500)


def test_a_grouped_line_shows_its_own_text_and_a_label_holds_for_its_group(jev, project):
    write_log(project, *requests(5, 500))
    run = jev.map("a.log", FAILED, group=True)
    assert "/orders/1003" in jev.results(run, where="item~1003")["items"][0]["excerpt"]
    jev.review(run_id=run["run_id"], items=[{"ref": "a.log:2", "expected": True}])
    assert jev.results(run, answer=True)["total"] == 5


def test_distinct_lists_each_group_once_among_the_selected_items(jev, project):
    write_log(project, *requests(50, 200), *requests(30, 500))
    run = jev.map("a.log", FAILED, group=True)
    page = jev.results(run, filter="distinct", where="item~/orders/102", order="input")
    assert [(item["ref"], item["count"]) for item in page["items"]] == [("a.log:21", 10), ("a.log:71", 10)]
    jev.results(run, filter="distinct", out="out.csv")
    assert [row["jev_count"] for row in read_csv(project / "out.csv")] == ["50", "30"]


def test_a_line_that_where_leaves_out_is_not_sent_for_its_group(jev, api, project):
    write_log(project, *requests(5, 500))
    jev.map("a.log", FAILED, group=True, where="item~1003")
    assert "1000" not in sent(api)


def test_a_dry_run_lists_the_commonest_groups_for_free(jev, api, cli, project):
    write_log(project, *requests(3, 404), *requests(50, 200), *requests(30, 500))
    dry = jev.map("a.log", group=True, dry_run=True, top=2)
    assert [(group["ref"], group["count"]) for group in dry["groups"]] == [("a.log:4", 50), ("a.log:54", 30)]
    assert (dry["group_count"], api.totals.requests) == (3, 0)
    assert "status=404" in cli("map", "a.log", "--group", "--dry-run").stdout


def test_with_five_questions_entries_stay_readable_and_an_item_comes_once_with_its_yeses(jev):
    words = ["refund", "parcel", "invoice", "courier", "login"]
    questions = {word: {"type": "noul", "instructions": f"A {word} complaint, urgently?"} for word in words}
    items = [
        f"Urgently: a complaint about my {words[n % 5]} and {words[(n + 1) % 5]}, number {n}. {'It goes on. ' * 20}"
        for n in range(60)
    ]
    run = jev.map(None, questions, items=items)
    entries = [item for summary in run["summary"].values() for item in summary.get("top", ())]
    assert len(encode(run)) <= 6_000
    assert len({item["ref"] for item in entries}) == len(entries) >= 10
    assert any("also_yes above" in summary["matched"] for summary in run["summary"].values())
    assert all(len(item["excerpt"]) >= 80 and len(item["also_yes"]) == 4 for item in entries)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        (
            "____ test_total ____\n\n    def test_total():\n>       assert total() == 2\n"
            "E       assert 1 == 2\nE        +  where 1 = total()",
            "test_total",
            "E assert 1 == 2",
        ),
        ("Dec 10 07:07:45 10.0.0.1 sshd: request 38101a0b-2096-447d-96ea-a692162415ae timed out", "sshd", "timed out"),
        (
            "java.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: disk",
            "java.lang",
            "disk",
        ),
    ],
)
def test_a_long_events_excerpt_keeps_what_tells(text, start, end):
    shown = log_excerpt(text, 70)
    assert shown.startswith(start)
    assert shown.endswith(end)
