"""Runs of pairs. The simulator says yes to a pair that shares words with the question, so these set its answers."""

import json

import pandas
import pytest

from jev_plugin import Jev
from jev_plugin.simulator import overlap
from tests.support.desk import sent, write_rows
from tests.support.samples import TEAM, read_csv
from tests.support.session import refused

SAME = {"same": {"type": "noul", "instructions": "Are `item.left` and `item.right` the same product?"}}
OURS = ["Sony turntable PSLX350H #1", "Bose speaker AM53 #2", "Sony switcher SBV40S #3", "zzz"]
THEIRS = ["Bose AM-53 speaker system #2", "Sony PS-LX350H turntable #1", "Sony remote RM100 #9"]


@pytest.fixture(autouse=True)
def same_if_the_number_is(monkeypatch):
    def numbers(item):
        text = json.dumps(item)
        return frozenset([text.count("#") == 2 and len({part[0] for part in text.split("#")[1:]}) == 1])

    monkeypatch.setattr(overlap, "_words", numbers)
    monkeypatch.setattr(overlap, "answer", _answer)


def _answer(evidence, _context, question):
    if question["type"] != "noul":
        return {
            "type": "choice",
            "choice": "billing",
            "confidence": 1,
            "probabilities": dict.fromkeys(TEAM["criteria"], 0) | {"billing": 1},
        }
    return {"type": "noul", "noul": 0.9 if True in evidence else 0.1}


@pytest.fixture
def tables(project):
    write_rows(project / "a.csv", [{"id": f"a{n}", "title": title, "cost": f"cost{n}"} for n, title in enumerate(OURS)])
    write_rows(project / "b.csv", [{"id": f"b{n}", "name": name} for n, name in enumerate(THEIRS)])


def _match(jev, **arguments):
    return jev.map("a.csv", SAME, **{"against": "b.csv", "fields": ["title", "name"]} | arguments)


@pytest.mark.usefixtures("tables")
def test_each_item_gets_its_best_partner_and_the_rest_are_counted(jev, api):
    run = _match(jev)
    matches = run["matches"]
    assert [(each["ref"], each["partner"]) for each in matches["best"]] == [
        ("a.csv:2", "b.csv:3"),
        ("a.csv:3", "b.csv:2"),
    ]
    assert (matches["matched"], matches["unmatched"], matches["without_candidates"]) == (2, 2, 1)
    assert "Only candidates" in matches["note"]
    assert api.received[0][1]["state"]["item"].keys() == {"left", "right"}
    assert "cost" not in sent(api)
    best = jev.results(run, where=["jev_best=yes", "jev_same=yes"])["items"]
    assert [(item["ref"], item["id"]) for item in best] == [
        ("a.csv:2 ~ b.csv:3", "a0 ~ b1"),
        ("a.csv:3 ~ b.csv:2", "a1 ~ b0"),
    ]


@pytest.mark.usefixtures("tables")
def test_only_the_candidates_of_the_chosen_items_are_judged(jev):
    assert _match(jev, candidates=1)["counts"]["judged"] == 3
    assert _match(jev, candidates=1, where="title~bose")["counts"]["judged"] == 1
    assert _match(jev, candidates=1, limit=1, dry_run=True)["counts"]["to_judge"] <= 1


@pytest.mark.usefixtures("tables")
def test_a_later_export_has_both_rows_and_a_label_overrules_a_match(jev, project):
    run = _match(jev)
    jev.review(run_id=run["run_id"], items=[{"ref": "a.csv:2 ~ b.csv:3", "expected": False}])
    jev.restart()
    jev.results(run, out="out.csv")
    rows = read_csv(project / "out.csv")
    assert [(row["left.cost"], row["right.id"]) for row in rows if row["jev_cluster"]] == [("cost1", "b0")]
    assert (rows[-1]["left.title"], rows[-1]["jev_status"]) == ("zzz", "skipped: no candidate")
    write_rows(project / "b.csv", [{"id": "b0", "name": "Sony"}])
    with refused("validation", "has changed"):
        jev.results(run, out="later.csv")


def test_duplicates_come_as_clusters_and_each_pair_is_asked_once(jev, cli, project):
    names = [
        "Acme Corp #1",
        "Globex Ltd #2",
        "ACME Corporation #1",
        "Acme Corp. #1",
        "Globex Limited #2",
        "Acme Foods #3",
    ]
    write_rows(project / "c.csv", [{"name": name} for name in names])
    run = jev.map("c.csv", SAME, against="./c.csv")
    assert [each["refs"] for each in run["matches"]["clusters"]] == [
        ["c.csv:2", "c.csv:4", "c.csv:5"],
        ["c.csv:3", "c.csv:6"],
    ]
    assert (run["matches"]["matched"], run["matches"]["unmatched"]) == (5, 1)
    pairs = [frozenset(item["ref"].split(" ~ ")) for item in jev.results(run, limit=100)["items"]]
    assert len(set(pairs)) == len(pairs)
    assert {len(pair) for pair in pairs} == {2}
    assert "2 clusters" in cli("map", "c.csv", "--against", "c.csv", "--noul", SAME["same"]["instructions"]).stdout


@pytest.mark.usefixtures("tables")
def test_pairs_can_be_asked_about_again_and_put_on_a_sheet(jev, api, project):
    first = _match(jev)
    second = jev.map(f"run:{first['run_id']}", {"team": TEAM}, where="jev_same=yes", out="out.csv")
    assert second["counts"]["judged"] == 2
    assert "cost" not in sent(api)
    assert [row["right.id"] for row in read_csv(project / "out.csv") if row["jev_team"]] == ["b1", "b0"]
    jev.results(first, for_review=True, out="sheet.csv")
    assert list(read_csv(project / "sheet.csv")[0])[:5] == [
        "jev_ref",
        "left.id",
        "right.id",
        "left.title",
        "right.name",
    ]


@pytest.mark.usefixtures("tables")
def test_a_run_can_be_one_side(jev, api):
    first = jev.map("b.csv", SAME, fields=["name"], where="name~bose")
    run = jev.map("a.csv", SAME, against=f"run:{first['run_id']}", fields=["title", "name"])
    assert [each["partner"] for each in run["matches"]["best"]] == ["b.csv:2"]


def test_columns_that_were_held_back_stay_so_in_every_later_run(jev, api, project):
    rows = [{"text": f"Acme {n}", "email": f"p{n}@example.com"} for n in range(3)]
    write_rows(project / "c.csv", rows)
    (project / "c.txt").write_bytes((project / "c.csv").read_bytes())
    plain = jev.map("c.csv", SAME, fields=["text"])
    for pairs in (
        jev.map(None, SAME, items=rows, against=rows, fields=["text"]),
        jev.map("c.csv", SAME, against=f"run:{plain['run_id']}"),
        jev.map("c.csv", SAME, against="c.txt", fields=["text"]),
    ):
        later = jev.map(f"run:{pairs['run_id']}", {"team": TEAM})
        assert jev.map(f"run:{later['run_id']}", {"team": TEAM}, cache=False)["counts"]["judged"]
    assert "example.com" not in sent(api)


@pytest.mark.usefixtures("tables")
def test_a_threshold_decides_the_clusters_too(jev, project):
    run = _match(jev)
    assert jev.results(run, threshold=0.95, where="jev_cluster!=")["total"] == 0
    assert jev.results(run, threshold=0.95, where="jev_same=yes")["total"] == 0
    jev.results(run, threshold=0.05, out="out.csv")
    assert all(row["jev_cluster"] for row in read_csv(project / "out.csv") if row["jev_same"])


def test_a_sample_of_duplicates_counts_only_the_sampled_items(jev):
    names = [f"Acme branch {n}" for n in range(30)]
    matches = jev.map(None, SAME, items=names, against=names, limit=4)["matches"]
    assert matches["matched"] + matches["unmatched"] == 4


def test_python_matches_frames_and_lists():
    ours = pandas.DataFrame({"title": OURS})
    with Jev() as jev:
        run = jev.map(ours, SAME, against=THEIRS)
        records = run.to_records("jev_same=yes")
        assert [(record["left.title"], record["right"]) for record in records] == [
            (OURS[0], THEIRS[1]),
            (OURS[1], THEIRS[0]),
        ]
        assert jev.map(ours, SAME, against=ours).summary().matches.cluster_count == 0


def test_secrets_on_either_side_are_masked_and_credential_files_stay_out(jev, api, project):
    (project / "a.txt").write_text("database postgres://app:hunter2pass@db\n", encoding="utf-8")
    (project / "b.txt").write_text("database postgres://app:swordfish99@db\n", encoding="utf-8")
    (project / ".env").write_text("database=1\n", encoding="utf-8")
    assert jev.map("a.txt", SAME, against="b.txt")["counts"]["judged"] == 1
    assert "hunter2pass" not in sent(api)
    assert "swordfish99" not in sent(api)
    with refused("validation", "never sent"):
        jev.map("a.txt", SAME, against=".env")


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("fields", "words"), [(["title"], "no column of b.csv"), (["title", "name", "x"], "neither source")]
)
def test_fields_must_say_what_to_send_of_both_sources(jev, api, fields, words):
    with refused("validation", words):
        _match(jev, fields=fields)
    assert api.totals.requests == 0


@pytest.mark.usefixtures("tables")
def test_candidates_are_found_again_once_a_source_or_their_number_changes(jev, project):
    def pairs(**arguments):
        return _match(jev, dry_run=True, **arguments)["counts"]["to_judge"]

    before = pairs()
    assert pairs() == before
    assert pairs(candidates=1) == 3
    assert pairs() == before
    write_rows(project / "b.csv", [{"id": "b0", "name": "zzz"}])
    assert pairs() == 1
