"""What a result file holds, and how it comes to be there."""

import json

from tests.support.labelled import DOUBTFUL, LIKELY, SET, UNLIKELY, write_set
from tests.support.samples import REFUND, TEAM, read_csv
from tests.support.session import refused


def _lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _correct_to_shipping(jev):
    """The run, and Jev's own answer."""
    run = jev.map(None, {"team": TEAM}, items=[LIKELY])
    jev.review(run_id=run["run_id"], items=[{"ref": "1", "expected": {"team": "shipping"}}])
    return run, jev.ask({"item": LIKELY}, {"team": TEAM})["answers"]["team"]


def test_a_corrected_row_has_the_probability_that_jev_gave_the_label(jev, project):
    run, own = _correct_to_shipping(jev)
    jev.results(run, out="out.csv")
    (row,) = read_csv(project / "out.csv")
    assert (row["jev_team"], float(row["jev_team_p"])) == ("shipping", own["probabilities"]["shipping"])


def test_a_corrected_line_holds_jevs_own_answer(jev, project):
    run, own = _correct_to_shipping(jev)
    jev.results(run, out="out.jsonl")
    (line,) = _lines(project / "out.jsonl")
    assert line["answers"]["team"] == {"type": "choice", "choice": "shipping", "corrected_from": own}


def test_a_line_says_if_it_was_marked_wrong_or_failed(jev, api, project):
    api.faults.blocked_text = "curl"
    run = jev.map(None, {"team": TEAM}, items=[LIKELY, UNLIKELY, "curl it"])
    jev.review(run_id=run["run_id"], items=[{"ref": "1", "verdict": "incorrect"}])
    jev.results(run, out="out.jsonl")
    assert [list(line) for line in _lines(project / "out.jsonl")] == [
        ["ref", "item", "answers", "marked_wrong"],
        ["ref", "item", "answers"],
        ["ref", "item", "error"],
    ]


def test_a_tsv_has_tabs_and_a_gate_for_a_question_with_thresholds(jev, project):
    write_set(project, SET + "thresholds:\n  refund: {accept: 0.8, reject: 0.3}\n")
    jev.map(None, set="refunds", items=[{"text": text} for text in (LIKELY, DOUBTFUL, UNLIKELY)], out="out.tsv")
    rows = [line.split("\t") for line in (project / "out.tsv").read_text(encoding="utf-8").splitlines()]
    assert [row[-2] for row in rows] == ["jev_refund_gate", "accepted", "review", "rejected"]


def test_every_kind_of_formula_stays_text(jev, project):
    formulas = ["=A1", "@SUM(A1)", "+A1", "-A1"]
    jev.map(None, {"q": REFUND}, items=formulas, out="out.csv")
    assert [row["item"] for row in read_csv(project / "out.csv")] == [f"'{formula}" for formula in formulas]


def test_a_write_that_fails_leaves_the_earlier_file_and_nothing_else(jev, project):
    (project / "t.log").write_text(f"{LIKELY}\n", encoding="utf-8")
    run = jev.map("t.log", {"q": REFUND}, out="out.csv")
    before = (project / "out.csv").read_bytes()
    (project / "t.log").write_text(f"{UNLIKELY}\n", encoding="utf-8")
    with refused("validation", "source has changed"):
        jev.results(run, out="out.csv")
    assert (project / "out.csv").read_bytes() == before
    assert sorted(path.name for path in project.iterdir()) == ["out.csv", "t.log"]
