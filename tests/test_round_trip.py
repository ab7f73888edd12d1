"""An export is the user's own file with answers added, and mapping it again gives the same items."""

import json

import pytest

from tests.support.files import write_files
from tests.support.samples import REFUND, TEAM, read_csv, write_tickets
from tests.support.session import stored_bytes
from tests.support.sources import mapped

ASKED = {"q": REFUND}
FORMULAS = ["@shop it is late", "+44 20 7946 0000 call me", "- a point", "-5.00", "=1+1", "'=quoted", "'tis so"]
SOURCES = {
    "t.csv": "id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(FORMULAS)) + "Total,21\n",
    "jira.csv": "Summary,Comment,Comment\nFails,Seen,Fixed\nSlow,Often,\n",
    "own-ref.csv": "ref,text\nA-1,Refund me\nA-2,Late\n",
    "furniture.csv": "ref,item\nA1,Chair\nA2,Table\n",
    "a.log": "  -first line\n@second\n",
    "a.diff": "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a = 0\n+a = 1\n",
    "a.md": "# Notes\n\nRefund me\n",
}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
@pytest.mark.parametrize("name", SOURCES)
def test_mapping_an_export_is_free_and_keeps_corrections_and_columns(jev, project, name, suffix):
    write_files(project, SOURCES)
    first = jev.map(name, ASKED)
    item = jev.results(first, order="input")["items"][0]
    jev.review(run_id=first["run_id"], items=[{"ref": item["ref"], "expected": {"q": not item["answer"]}}])
    jev.results(first, out=f"1.{suffix}")
    again = jev.map(f"1.{suffix}", ASKED, out=f"2.{suffix}")
    assert (again["requests"], again["counts"]["judged"]) == (0, first["counts"]["judged"])
    assert jev.results(again, filter="corrected")["total"] == 1
    if suffix in ("csv", "tsv"):
        assert (project / f"2.{suffix}").read_bytes() == (project / f"1.{suffix}").read_bytes()


def test_formulas_are_guarded_and_a_negative_number_is_not_touched(project):
    mapped(project, "t.csv", SOURCES["t.csv"], out="out.csv")
    guarded = ["'@shop it is late", "'+44 20 7946 0000 call me", "'- a point", "-5.00", "'=1+1", "''=quoted", "'tis so"]
    assert [row["text"] for row in read_csv(project / "out.csv")][:-1] == guarded


def test_another_question_adds_its_columns_to_an_export(jev, project):
    write_tickets(project / "t.csv", 2)
    jev.map("t.csv", ASKED, out="1.csv")
    jev.map("1.csv", {"team": TEAM}, out="2.csv")
    assert list(read_csv(project / "2.csv")[0])[2:6] == ["jev_q", "jev_q_p", "jev_team", "jev_team_p"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_csv_keeps_its_separator_and_encoding(project, separator, encoding):
    mapped(project, "t.csv", f"id{separator}text\r\n1{separator}Größe\r\n".encode(encoding), out="out.csv")
    start = separator.join(["id", "text", "jev_q", "jev_q_p", "jev_status\r\n1", "Größe", ""])
    assert (project / "out.csv").read_bytes().startswith(start.encode(encoding))


def test_a_csv_keeps_the_users_own_bytes_when_the_encoding_is_wrong(project):
    mapped(project, "t.csv", b"id,text\n1,\xa35 refund\n", encoding="cp1250", out="out.csv")
    assert b"1,\xa35 refund," in (project / "out.csv").read_bytes()


def test_answers_that_the_sources_encoding_cannot_hold_make_it_utf8(jev, project):
    (project / "t.csv").write_bytes("text\nGröße\n".encode("cp1252"))
    jev.map("t.csv", {"q": TEAM | {"criteria": ["請求", "配送"]}}, out="out.csv")
    (row,) = read_csv(project / "out.csv")
    assert (row["text"], row["jev_q"] in ("請求", "配送")) == ("Größe", True)


def test_a_dash_prints_the_items_and_leaves_the_summary_to_stderr(cli, jev, project):
    write_tickets(project / "t.csv", 3)
    done = cli("map", "t.csv", "--noul", "Is it?", "--out", "-")
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == ["id", "0", "1", "2"]
    assert "complete" in done.stderr
    lines = cli("results", jev.history()["calls"][0]["id"], "--out", "-", "--json").stdout.splitlines()
    assert [json.loads(line)["ref"] for line in lines] == ["t.csv:2", "t.csv:3", "t.csv:4"]
    assert [path.name for path in project.iterdir()] == ["t.csv"]


def test_an_excerpt_shows_a_column_named_path(project):
    run = mapped(project, "t.csv", "path,text\n/checkout/pay,Fails\n")
    assert run.results().items[0].excerpt == "/checkout/pay | Fails"
    assert mapped(project, "a.md", "Fails").results().items[0].excerpt == "Fails"


def test_after_a_limit_the_skipped_filter_lists_what_the_counts_say(jev):
    run = jev.map(None, ASKED, items=["a", "", "b", "c"], limit=1)
    page = jev.results(run, filter="skipped")
    assert run["counts"]["skipped"] == page["total"] == len(page["items"]) == 3


def test_a_secret_in_a_columns_name_is_neither_shown_nor_stored_but_is_exported(jev, project, home):
    secret = "postgres://app:hunter2pass@db/main"
    write_files(project, {"t.csv": f"text,{secret}\nLate,x\n"})
    run = jev.map("t.csv", ASKED, out="now.csv")
    assert "hunter2pass" not in json.dumps(run)
    jev.restart()
    assert b"hunter2pass" not in stored_bytes(home)
    jev.results(run, out="later.csv")
    assert [read_csv(project / name)[0][secret] for name in ("now.csv", "later.csv")] == ["x", "x"]
