import json

import pytest

from jev_plugin.simulator.validation import typed_refusal
from tests.support.samples import MOOD, REFUND, STATE, TEAM, write_csv
from tests.support.session import refused


def _write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path.name


def _case(name, state=STATE, low=0.7, high=1):
    return {"id": name, "state": state, "question": REFUND, "expected": {"type": "noul", "min": low, "max": high}}


def test_run_prints_the_documented_lines_and_keeps_pass_fail_and_error_apart(cli, api, project):
    api.faults.choose = lambda body: typed_refusal(400, "api_usage_error") if body["state"] == "poison" else None
    cases = _write_lines(project / "c.jsonl", [_case("a"), _case("b", "poison"), _case("c", "Hello there")])
    done = cli("eval", "run", cases, status=1)
    passed, erred, failed, summary = map(json.loads, done.stdout.splitlines())
    shown = [
        "type",
        "id",
        "status",
        "passed",
        "measured",
        "resolved_model",
        "elapsed_ms",
        "input_tokens",
        "output_tokens",
        "question",
        "label",
        "label_position",
    ]
    assert (list(passed), passed["status"], failed["status"]) == (shown, "pass", "fail")
    assert (erred["status"], erred["error"]) == ("error", {"kind": "validation"})
    assert [summary[name] for name in ("total", "passed", "failed", "errors")] == [3, 1, 1, 1]
    assert "accuracy with errors 0.33" in done.stderr


def test_a_run_asks_afresh_unless_told_to_rescore(jev, api, project):
    cases = _write_lines(project / "c.jsonl", [_case("a")])
    costs = [jev.evaluate(cases, cache=cache)["cost_usd"] for cache in (False, False, True)]
    assert (costs[0] == costs[1] > costs[2] == 0, api.totals.requests) == (True, 2)


def test_validate_lists_every_fault_with_its_line(cli, api, project):
    choice = {"id": "e", "state": "s", "question": TEAM, "expected": {"type": "choice", "allowed": ["sales"]}}
    lines = [_case("a"), _case("a"), _case("c", low=0.9, high=0.1), _case("d") | {"note": 1}, choice]
    path = project / _write_lines(project / "c.jsonl", lines)
    path.write_text(path.read_text(encoding="utf-8") + "\n{broken\n", encoding="utf-8")
    faults = json.loads(cli("eval", "validate", path.name, "--json", status=1).stdout)["faults"]
    assert [fault.split(":")[1] for fault in faults] == ["2", "3", "4", "5", "7"]
    assert api.totals.requests == 0


def test_a_jev_bridge_set_takes_its_truth_from_expected_or_else_from_a_correct_verdict(jev, project):
    answers = {"refund": {"type": "noul", "noul": 0.5}, "mood": {"type": "score", "score": 0.5}}
    call = {"state": f"{STATE} I am annoyed.", "questions": {"refund": REFUND, "mood": MOOD}, "answers": answers}
    lines = [
        call | {"id": "a", "verdict": "correct", "expected": None},
        call | {"id": "b", "verdict": "partial", "expected": {"refund": False}},
        call | {"id": "c", "verdict": "incorrect"},
    ]
    cases = _write_lines(project / "c.jsonl", lines)
    statuses = {line["id"]: line["status"] for line in jev.baseline(cases)[:-1]}
    assert statuses == {"a/refund": "pass", "a/mood": "pass", "b/refund": "fail"}
    assert jev.evaluate(cases)["unlabelled"] == 1
    assert "the figures are too good" in jev.evaluate(cases)["warnings"][0]


@pytest.mark.parametrize("layout", ["single", "packed"])
def test_labels_are_read_as_meant_and_never_sent(jev, api, project, layout):
    (project / "set.json").write_text(json.dumps({"questions": {"refund": REFUND, "team": TEAM}}), encoding="utf-8")
    rows = [[f"{STATE} {n}", label, " Billing "] for n, label in enumerate(["Yes", "TRUE", "1"])]
    write_csv(project / "t.csv", [["Text", "Refund", "right team"], *rows], delimiter=";")
    report = jev.evaluate("t.csv", set="set.json", labels={"team": "right team"}, layout=layout)
    assert (report["counts"]["passed"], report["columns_sent"], report["layout"]["used"]) == (6, "Text", layout)
    assert " Billing " not in json.dumps([body for _, body in api.received])
    write_csv(project / "t.csv", [["Text", "Refund"], ["a", "yes"], ["b", "maybe"]])
    with refused("validation", "t.csv:3", "'maybe'"):
        jev.evaluate("t.csv", set="set.json")


def test_the_tool_fits_one_screen_and_compares_with_an_earlier_run(serve, examples):
    server = serve()
    first = server.call("jev_eval", cases="coding-decisions.jsonl")
    assert (first["status"], first["counts"]["total"]) == ("complete", 28)
    again = server.call("jev_eval", cases="coding-decisions.jsonl", baseline=first["eval_id"])
    assert again["against_baseline"]["verdict"] == "within noise"
    assert len(json.dumps(again, separators=(",", ":"), ensure_ascii=False)) <= 6000


def test_labels_of_levels_named_one_to_five_are_read_by_name(jev, project):
    stars = MOOD | {"criteria": ["1", "2", "3", "4", "5"]}
    (project / "set.json").write_text(json.dumps({"stars": stars}), encoding="utf-8")
    write_csv(project / "t.csv", [["text", "stars"], ["bad", 1], ["great", 5]])
    assert [line["label_position"] for line in jev.baseline("t.csv", set="set.json")[:-1]] == [0, 4]


def test_an_exports_answers_are_not_sent_even_without_its_status_column(jev, project):
    (project / "set.json").write_text(json.dumps({"refund": REFUND}), encoding="utf-8")
    write_csv(project / "t.csv", [["text", "jev_refund", "refund"], [STATE, "yes", "no"]])
    assert jev.evaluate("t.csv", set="set.json")["columns_sent"] == "text"


def test_an_evaluation_asks_afresh_by_default(jev, api, project):
    cases = _write_lines(project / "c.jsonl", [_case("a")])
    for _ in range(2):
        jev.call("jev_eval", cases=cases)
    assert api.totals.requests == 2
