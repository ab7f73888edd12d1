"""`where` on a map and on results, and runs that take their items from an earlier run."""

import json

import pytest

from jev_plugin import Jev
from tests.support.desk import ASKED, desk_rows, map_desk, sent, write_rows
from tests.support.samples import REFUND, TEAM, read_csv, write_tickets
from tests.support.session import refused, stored_bytes

RECENT_AND_OPEN = ["status=open", "created>=2026-12-01"]


def _ids(page):
    return [item["id"] for item in page["items"]]


def _recent_and_open(rows):
    return [row for row in rows if row["status"].lower() == "open" and row["created"] >= "2026-12"]


def test_a_map_sends_only_the_rows_that_meet_where(jev, api, project):
    rows, run = map_desk(jev, project, where=RECENT_AND_OPEN, out="out.csv")
    wanted = _recent_and_open(rows)
    assert [row for row in rows if row["text"] in sent(api)] == wanted
    assert "example.com" not in sent(api)
    assert run["skipped"] == [{"reason": "does not meet where", "count": len(rows) - len(wanted)}]
    statuses = [row["jev_status"] for row in read_csv(project / "out.csv")]
    assert statuses == ["judged" if row in wanted else "skipped: does not meet where" for row in rows]


def test_a_dry_run_prices_only_those_and_limit_samples_among_them(jev, project):
    rows, dry = map_desk(jev, project, where=RECENT_AND_OPEN, dry_run=True)
    assert dry["counts"]["to_judge"] == len(_recent_and_open(rows))
    _, run = map_desk(jev, project, where=RECENT_AND_OPEN, limit=3)
    assert set(_ids(jev.results(run))) < {row["id"] for row in _recent_and_open(rows)}
    assert run["counts"]["judged"] == 3


def test_a_where_that_nothing_meets_names_the_values_that_exist(jev, api, project):
    with refused("validation", "status=opne", "closed"):
        map_desk(jev, project, where=["status=opne"])
    assert api.totals.requests == 0


def test_cells_that_cannot_be_compared_are_named(jev):
    items = [{"text": "a", "amount": amount} for amount in ("１２．５", "about 9", "", "3")]
    run = jev.map(None, {"q": REFUND}, items=items, where="amount>5")
    assert run["counts"]["judged"] == 1
    assert run["warnings"] == ["amount>5 leaves out cells that it cannot compare, such as: about 9."]


@pytest.mark.parametrize(
    ("source", "where", "refs"),
    [("a.log", "item~REFUND", ["a.log:2"]), ("*.md", "path~b", ["b.md"]), ("*.md", "item~parcel", ["a.md"])],
)
def test_where_selects_lines_and_files_too(jev, project, source, where, refs):
    for name, text in {"a.log": "one\na refund\n", "a.md": "my parcel", "b.md": "hello"}.items():
        (project / name).write_text(text, encoding="utf-8")
    run = jev.map(source, {"q": REFUND}, where=where)
    assert [item["ref"] for item in jev.results(run)["items"]] == refs


def test_where_on_results_spans_questions_and_columns(jev, project):
    _, run = map_desk(jev, project, out="all.csv")
    expected = [
        row["id"]
        for row in read_csv(project / "all.csv")
        if row["product"] == "app" and row["jev_team"] != "technical" and float(row["jev_refund_p"]) < 0.7
    ]
    where = ["product=app", "jev_team=billing", "jev_team=shipping", "jev_refund_p<0.7"]
    page = jev.results(run, where=where, limit=100)
    assert _ids(page) == expected
    assert page["total"] == len(expected) > 5


def test_every_column_of_an_export_can_be_named_and_agrees_with_it(jev, project):
    (project / "s.json").write_text(json.dumps({"questions": ASKED, "thresholds": {"refund": {"accept": 0.8}}}))
    _, run = map_desk(jev, project, 12, None, set="s.json")
    labels = [{"ref": "t.csv:2", "expected": {"team": "technical", "refund": True}, "note": "odd"}]
    jev.review(run_id=run["run_id"], items=labels)
    jev.results(run, out="all.csv")
    exported = read_csv(project / "all.csv")
    shown = jev.results(run, columns=list(exported[0]), limit=100)["items"]
    for item, row in zip(shown, exported, strict=True):
        for name, cell in item["columns"].items():
            assert cell == row[name] or float(cell) == float(row[name])


def test_a_listing_shows_the_rows_id_and_the_columns_asked_for(jev, project):
    rows, run = map_desk(jev, project)
    (item,) = jev.results(run, where="id=t-7", columns=["Status", "created:month"])["items"]
    assert item["id"] == "T-7"
    assert item["columns"] == {"Status": rows[7]["status"], "created:month": rows[7]["created"][:7]}
    assert run["summary"]["refund"]["top"][0]["id"].startswith("T-")


def test_columns_can_be_named_after_the_source_has_gone(jev, project):
    rows, run = map_desk(jev, project)
    (project / "t.csv").unlink()
    jev.restart()
    assert jev.results(run, where=RECENT_AND_OPEN)["total"] == len(_recent_and_open(rows))


def test_a_column_too_large_to_keep_is_read_from_the_source(jev, project, home):
    rows = [{"text": f"refund {n}", "log": f"{n} " * 20_000 + f"end{n}"} for n in range(30)]
    write_rows(project / "t.csv", rows)
    run = jev.map("t.csv", {"q": REFUND}, fields=["text"])
    assert [item["ref"] for item in jev.results(run, where="log~end29")["items"]] == ["t.csv:31"]
    jev.restart()
    assert b"end29" not in stored_bytes(home)
    write_rows(project / "t.csv", rows[1:])
    with refused("validation", "has changed"):
        jev.results(run, where="log~end29")


def test_unsent_columns_are_masked_before_they_are_stored_or_shown(jev, project, home):
    write_rows(project / "t.csv", [{"text": "a refund", "password": "swordfish", "url": "postgres://a:hunter2pass@db"}])
    run = jev.map("t.csv", {"q": REFUND}, fields=["text"])
    shown = str(jev.results(run, columns=["password", "url"])) + str(jev.results(run, by=["password"]))
    assert "masked" not in run
    jev.restart()
    for secret in ("swordfish", "hunter2pass"):
        assert secret not in shown
        assert secret.encode() not in stored_bytes(home)


def test_the_cells_of_rows_that_were_left_out_are_not_stored(jev, project, home):
    map_desk(jev, project, where="id=T-1")
    jev.restart()
    assert b"person1@" in stored_bytes(home)
    assert b"person2@" not in stored_bytes(home)


@pytest.mark.parametrize("mode", ["meta", "off"])
def test_without_history_no_cell_is_stored_and_only_the_same_process_can_name_them(jev, project, home, mode):
    jev.restart(TYPESAFE_HISTORY=mode)
    rows, run = map_desk(jev, project, where="product=app")
    assert jev.results(run, by=["status"])["total"] == len(rows) / 2
    jev.restart()
    for word in (b"example.com", b"closed", b"product"):
        assert word not in stored_bytes(home)
    assert jev.results(run, where="jev_refund_p>=0")["total"] == len(rows) / 2
    for where in ("status=open", "item~refund"):
        with refused("validation", "without its text"):
            jev.results(run, where=where)


def test_items_that_were_left_out_are_selected_by_their_real_cells(jev, project):
    rows, run = map_desk(jev, project, where="status=open")
    page = jev.results(run, filter="skipped", where="product=app", columns=["status"], limit=100)
    assert page["total"] == sum((row["status"], row["product"]) == ("closed", "app") for row in rows)
    assert page["items"][0]["columns"] == {"status": "closed"}
    with Jev() as python:
        records = python.map([*rows, rows[0] | {"text": ""}], ASKED, fields=["text"], limit=5).to_records(
            "status!=open"
        )
    assert {record["status"] for record in records} == {"closed"}


def test_a_secret_in_a_condition_is_not_stored(jev, project, home):
    token = "ghp_" + "a1B2c3" * 6
    with refused("validation", "nothing to judge"):
        map_desk(jev, project, where=f"text~{token}")
    jev.restart()
    assert token.encode() not in stored_bytes(home)


def test_clearing_the_history_clears_the_columns(jev, cli, project, home):
    _, run = map_desk(jev, project)
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "verdict": "correct"}])
    jev.restart()
    cli("clear-history")
    assert b"example.com" not in stored_bytes(home)


def test_a_funnel_sends_only_what_the_earlier_run_found_and_exports_both_runs_columns(jev, api, project):
    rows, first = map_desk(jev, project, questions={"team": TEAM})
    api.received.clear()
    second = jev.map(f"run:{first['run_id']}", {"refund": REFUND}, where="jev_team=billing", out="out.csv")
    billing = [row for row in rows if row["team"] == "billing"]
    assert [row for row in rows if row["text"] in sent(api)] == billing
    assert "example.com" not in sent(api)
    assert "jev_" not in sent(api)
    exported = read_csv(project / "out.csv")
    assert [row["jev_team"] for row in exported] == [row["team"] for row in rows]
    assert [row["id"] for row in exported if row["jev_refund"]] == [row["id"] for row in billing]
    assert jev.results(second, by=["jev_team", "product"])["total"] == len(billing)


def test_a_chain_of_three_keeps_two_questions_with_one_id_apart(jev, project):
    _, first = map_desk(jev, project, questions={"topic": TEAM}, where="product=app")
    second = jev.map(f"run:{first['run_id']}", {"topic": REFUND}, where="jev_topic=billing")
    third = jev.map(f"run:{second['run_id']}", {"last": REFUND}, where="jev_topic=yes", out="out.jsonl")
    lines = [json.loads(line) for line in (project / "out.jsonl").read_text(encoding="utf-8").splitlines()]
    judged = [
        (line["item"]["product"], line["jev_topic_earlier"], line["jev_topic"]) for line in lines if "answers" in line
    ]
    assert judged == [("app", "billing", "yes")] * third["counts"]["judged"]


def test_a_chain_follows_corrections_and_leaves_out_what_the_earlier_run_did(jev, project):
    _, first = map_desk(jev, project, limit=10)
    assert jev.map(f"run:{first['run_id']}", {"q": REFUND})["counts"]["judged"] == 10
    other = jev.results(first, where="jev_team!=billing")["items"][0]["ref"]
    jev.review(run_id=first["run_id"], items=[{"ref": other, "expected": {"team": "billing"}}])
    second = jev.map(f"run:{first['run_id']}", {"q": REFUND}, where="jev_team=billing")
    assert other in [item["ref"] for item in jev.results(second)["items"]]


def test_a_chain_from_a_changed_source_is_refused(jev, api, project):
    write_tickets(project / "t.csv", 5)
    first = jev.map("t.csv", {"q": REFUND})
    write_tickets(project / "t.csv", 5, seed=1)
    requests = api.totals.requests
    with refused("validation", "has changed"):
        jev.map(f"run:{first['run_id']}", {"team": TEAM})
    assert api.totals.requests == requests


def test_a_run_outlasts_retention_while_a_later_one_needs_its_columns(jev, project, clock):
    _, first = map_desk(jev, project)
    clock(days=20)
    second = jev.map(f"run:{first['run_id']}", {"q": REFUND})
    clock(days=20)
    jev.restart()
    jev.map(None, {"q": REFUND}, items=["x"])
    jev.restart()
    assert jev.results(second, where="jev_team=billing")["total"]


def test_python_chains_runs_of_rows_that_it_holds(api):
    rows = desk_rows(30)
    with Jev() as jev:
        first = jev.map(rows, {"team": TEAM}, fields=["text"], where="status=open")
        second = jev.map(first, {"refund": REFUND}, where=["jev_team=billing", "product=app"])
        records = second.to_records("jev_status=judged")
    expected = [
        row for row in rows if (row["status"].lower(), row["team"], row["product"]) == ("open", "billing", "app")
    ]
    assert [(record["ref"], record["email"]) for record in records] == [(row["id"], row["email"]) for row in expected]
    assert "example.com" not in sent(api)


def test_the_command_line_keeps_a_comma_in_a_condition_and_refuses_a_repeated_question(jev, cli, project):
    rows, run = map_desk(jev, project)
    assert "T-3" in cli("results", run["run_id"], "--where", f"text={rows[3]['text']}").stdout
    twice = ["--question", "team", "--answer", "billing", "--question", "refund", "--answer", "yes"]
    assert "--where" in cli("results", run["run_id"], *twice, status=2).stderr


def test_order_and_limit_apply_to_out(jev, project):
    _, run = map_desk(jev, project, 300)
    top = jev.results(run, question="refund", order="top", limit=5, offset=2)
    assert jev.results(run, question="refund", order="top", limit=5, offset=2, out="top.csv")["total"] == 5
    assert [row["id"] for row in read_csv(project / "top.csv")] == _ids(top)
    assert jev.results(run, limit=250, out="many.csv")["total"] == 250


def test_columns_chooses_the_sources_columns_for_a_file(jev, project):
    _, run = map_desk(jev, project, questions={"q": REFUND})
    jev.results(run, columns=["ID", "status"], out="out.csv")
    assert list(read_csv(project / "out.csv")[0]) == ["id", "status", "jev_q", "jev_q_p", "jev_status"]


def test_a_run_replaces_its_own_export_after_its_labels_were_carried_over(jev, project):
    _, old = map_desk(jev, project, questions={"q": REFUND})
    jev.review(run_id=old["run_id"], items=[{"ref": "t.csv:2", "verdict": "incorrect"}])
    jev.results(old, out="out.csv")
    _, new = map_desk(jev, project, questions={"q": REFUND | {"instructions": "Is a refund wanted?"}})
    jev.review(run_id=new["run_id"], source=f"run:{old['run_id']}")
    assert jev.results(old, out="out.csv")["out"] == "out.csv"


def test_a_sorted_export_loses_no_row(jev, project):
    _, run = map_desk(jev, project, where="product=app")
    jev.results(run, question="refund", order="bottom", out="sorted.csv")
    values = [row["jev_refund_p"] for row in read_csv(project / "sorted.csv")]
    assert values == sorted(filter(None, values), key=float) + [""] * 30


def test_only_the_agents_screen_is_trimmed(jev, cli, project):
    _, run = map_desk(jev, project, 400)
    assert len(json.loads(cli("results", run["run_id"], "--json", "--limit", 20_000).stdout)["items"]) == 400
    page = jev.results(run, limit=20_000)
    assert page["next_offset"] == len(page["items"]) <= 200


def test_a_choices_export_has_the_runner_up(jev, project):
    jev.map(None, {"team": TEAM}, items=["A refund of the payment for my parcel"], out="out.csv")
    (row,) = read_csv(project / "out.csv")
    assert (row["jev_team"], row["jev_team_runner_up"]) == ("billing", "shipping")
    assert 0 < float(row["jev_team_runner_up_p"]) < float(row["jev_team_p"])
