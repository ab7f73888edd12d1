import json

import pytest

from tests.support.samples import MOOD, REFUND, TEAM, read_csv, write_csv, write_tickets
from tests.support.session import refused

ASKED = {"refund": REFUND, "team": TEAM, "mood": MOOD}


@pytest.fixture
def table(project):
    rows = [("id", "text"), (1, "Refund my payment"), (2, "=1+1"), (3, ""), (4, "A refund,\nfor the parcel"), (5, "-5")]
    return write_csv(project / "t.csv", rows)


def _refs(page):
    return [item["ref"] for item in page["items"]]


def test_results_filter_sort_and_page_without_the_api(jev, api, table):
    run = jev.map("t.csv", ASKED, fields=["text"])
    sent = api.totals.requests
    assert _refs(jev.results(run, min=0.5)) == ["t.csv:2", "t.csv:5"]
    assert _refs(jev.results(run, answer=False, order="input")) == ["t.csv:3", "t.csv:7"]
    assert jev.results(run, threshold=0.7)["counts"] == {"yes": 1, "no": 3}
    assert _refs(jev.results(run, filter="uncertain")) == ["t.csv:5"]
    assert _refs(jev.results(run, filter="skipped")) == ["t.csv:4"]
    page = jev.results(run, question="team", limit=1, offset=2)
    assert (_refs(page), page["total"], page["next_offset"]) == (["t.csv:5"], 4, 3)
    with refused("validation", "Did you mean 'team'"):
        jev.results(run, question="teem")
    assert api.totals.requests == sent


def test_a_csv_keeps_every_row_and_column_and_a_formula_stays_text(jev, project, table):
    jev.map("t.csv", ASKED, fields=["text"], out="out.csv")
    rows = read_csv(project / "out.csv")
    added = [f"jev_{name}{suffix}" for name in ASKED for suffix in ("", "_p")]
    assert list(rows[0]) == ["id", "text", *added, "jev_team_runner_up", "jev_team_runner_up_p", "jev_status"]
    assert [row["text"] for row in rows] == ["Refund my payment", "'=1+1", "", "A refund,\nfor the parcel", "-5"]
    assert [row["jev_status"] for row in rows] == ["judged", "judged", "skipped: empty", "judged", "judged"]
    assert (rows[0]["jev_refund"], rows[0]["jev_team"], rows[2]["jev_refund"]) == ("yes", "billing", "")


def test_jsonl_has_the_users_own_text_and_answers_as_ask_gives_them(jev, api, project):
    text = "Refund it: postgres://app:hunter2pass@db/main"
    jev.map(None, ASKED, items=[text], out="out.jsonl")
    assert "hunter2pass" not in json.dumps(api.received[-1][1])
    line = json.loads((project / "out.jsonl").read_text(encoding="utf-8"))
    assert line == {"ref": "1", "item": text, "answers": jev.ask({"item": text}, ASKED)["answers"]}


def test_out_replaces_only_its_own_unchanged_file_and_never_with_a_sample(jev, api, project):
    write_tickets(project / "t.csv", 20)
    (project / "mine.csv").write_text("precious", encoding="utf-8")
    for out, words in (("mine.csv", "not written by jev"), ("t.csv", "not written by jev"), (".git/x.csv", ".git")):
        with refused("validation", words):
            jev.map("t.csv", ASKED, out=out)
    assert api.totals.requests == 0
    for _ in range(2):
        assert jev.map("t.csv", ASKED, out="out.csv")["out"] == "out.csv"
    with refused("validation", "complete result"):
        jev.map("t.csv", ASKED, out="out.csv", limit=3)
    with (project / "out.csv").open("a", encoding="utf-8") as file:
        file.write("my note\n")
    with refused("validation", "has been changed"):
        jev.map("t.csv", ASKED, out="out.csv")
    assert sorted(path.name for path in project.iterdir()) == ["mine.csv", "out.csv", "t.csv"]


def test_out_is_never_a_source_of_its_own_run(jev, project):
    (project / "a.md").write_text("refund", encoding="utf-8")
    assert [jev.map(".", ASKED, out="out.jsonl")["counts"]["total"] for _ in range(2)] == [1, 1]


def test_a_later_export_applies_reviews_and_refuses_a_changed_source(jev, project, table):
    run = jev.map("t.csv", ASKED, fields=["text"])
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "expected": {"team": "shipping"}}])
    jev.results(run, out="out.csv")
    first = read_csv(project / "out.csv")[0]
    assert (first["jev_team"], first["jev_status"]) == ("shipping", "corrected")
    assert jev.results(run, question="team", filter="corrected")["items"][0]["corrected_from"] == "billing"
    table.write_text("id,text\n1,other\n", encoding="utf-8")
    with refused("validation", "source has changed"):
        jev.results(run, out="later.csv")
    assert not (project / "later.csv").exists()


def test_a_correction_holds_when_the_same_map_runs_again(jev, project, table):
    run = jev.map("t.csv", ASKED, fields=["text"])
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "expected": {"team": "shipping"}}])
    table.write_text("id,text\n0,A new first row\n1,Refund my payment\n", encoding="utf-8")
    jev.map("t.csv", ASKED, fields=["text"], out="out.csv")
    rows = read_csv(project / "out.csv")
    assert ([row["jev_status"] for row in rows], rows[1]["jev_team"]) == (["judged", "corrected"], "shipping")
    other_context = jev.map("t.csv", ASKED, fields=["text"], context="Another policy")
    assert jev.results(other_context, question="team", filter="corrected")["total"] == 0


def test_an_answer_called_wrong_without_a_label_is_marked_and_other_doubts_stay_listed(jev, project, table):
    run = jev.map("t.csv", ASKED, fields=["text"])
    reviews = [{"ref": "t.csv:2", "verdict": "incorrect"}, {"ref": "t.csv:5", "expected": {"team": "shipping"}}]
    jev.review(run_id=run["run_id"], items=reviews)
    assert jev.results(run)["items"][0]["marked_wrong"]
    assert _refs(jev.results(run, question="refund", filter="uncertain")) == ["t.csv:5"]
    jev.results(run, out="out.csv")
    assert read_csv(project / "out.csv")[0]["jev_status"] == "marked wrong"


def test_the_masked_copy_of_inline_items_never_replaces_their_export(jev):
    run = jev.map(None, ASKED, items=[{"text": "refund", "private": "x"}], fields=["text"], out="out.csv")
    with refused("validation", "complete result"):
        jev.results(run, out="out.csv")
    assert "masked copy" in jev.results(run, out="copy.csv")["warnings"][0]


def test_mapping_an_export_neither_sends_the_old_answers_nor_passes_them_off_as_new(jev, project, table):
    jev.map("t.csv", {"q": REFUND}, out="first.csv")
    run = jev.map("first.csv", {"q": TEAM}, out="second.csv")
    assert run["source"]["columns_sent"] == "id, text"
    assert read_csv(project / "second.csv")[0]["jev_q"] == "billing"
