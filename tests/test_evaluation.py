import json
from collections import Counter

import pytest

from jev_plugin.evals.evaluation import EvalOptions, read_cases
from jev_plugin.sets.question_sets import load_set
from jev_plugin.simulator.validation import typed_refusal
from tests.support.samples import MOOD, REFUND, STATE, TEAM, read_csv, write_csv
from tests.support.session import refused

SET = """\
# Kept by the support team.
fields: [text]
questions:
  refund:  # the one that matters
    type: noul
    instructions: Does the writer want a refund of a payment?
"""


def _write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path.name


def _case(name, state=STATE, low=0.7, high=1):
    return {"id": name, "state": state, "question": REFUND, "expected": {"type": "noul", "min": low, "max": high}}


@pytest.fixture
def saved_set(project):
    (folder := project / ".jev" / "questions").mkdir(parents=True)
    (folder / "refunds.yaml").write_text(SET, encoding="utf-8")
    return folder / "refunds.yaml"


def test_the_whole_loop_from_map_to_tuned_decisions(jev, api, cli, project, saved_set):
    """One shared word gives about 0.6: a yes by default, which the reviews show to be wrong."""
    kinds = ["Refund my payment", "What is your refund policy", "Where is my parcel"]
    write_csv(project / "t.csv", [["text"], *([f"{kinds[n % 3]} {n}"] for n in range(150))])
    run = jev.map("t.csv", set="refunds")
    assert run["summary"]["refund"]["counts"] == {"yes": 100, "no": 50}

    drawn = jev.results(run, order="audit", limit=100, excerpt=30)["items"]
    labels = [{"ref": item["ref"], "expected": {"refund": item["excerpt"].startswith("Refund")}} for item in drawn]
    jev.review("person", run_id=run["run_id"], items=labels[:70], audit=True)
    jev.review("agent", run_id=run["run_id"], items=labels[70:], audit=True)
    cli("eval", "export", "--out", "cases.jsonl")
    exported = (project / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    assert Counter(json.loads(line)["labelled_by"]["refund"] for line in exported) == {"person": 70, "agent": 30}

    (tuned,) = jev.evaluate("cases.jsonl", set="refunds", tune=True).report["tuned"]
    assert tuned["reject"] < 0.7 < tuned["accept"]
    assert (tuned["tuned_on"], tuned["held_out"]["decided"]["n"], tuned["held_out"]["meets_target"]) == (50, 50, True)
    assert saved_set.read_text(encoding="utf-8").startswith(SET)

    again = jev.map("t.csv", set="refunds", out="out.csv")
    assert (again["summary"]["refund"]["counts"], again["requests"]) == ({"yes": 50, "no": 100}, 0)
    unreviewed = [row for row in read_csv(project / "out.csv") if row["jev_status"] == "judged"]
    assert {(row["text"][:5], row["jev_refund"], row["jev_refund_gate"]) for row in unreviewed} == {
        ("Refun", "yes", "accepted"),
        ("What ", "no", "rejected"),
        ("Where", "no", "rejected"),
    }
    assert jev.evaluate("cases.jsonl", set="refunds", cache=True).report["counts"]["passed"] == 100
    assert "only copy" in cli("eval", "export", "--out", "cases.jsonl", status=1).stderr
    assert "warnings" not in again
    assert jev.ask(kinds[0], set_name="refunds")["answers"]["refund"]["gate"] == "accepted"

    assert "jev-1.13.0-simulated answered" in jev.map("t.csv", set="refunds", model="jev-1.13.0")["warnings"][0]
    saved_set.write_text(saved_set.read_text(encoding="utf-8").replace("want", "ask for"), encoding="utf-8")
    assert "another wording" in jev.ask(STATE, set_name="refunds")["bridge"]["warnings"][0]


def test_tuning_is_refused_before_any_spend_with_too_few_labels_or_only_picked_ones(jev, api, project, saved_set):
    write_csv(project / "few.csv", [["text", "refund"], *([f"text {n}", "no"] for n in range(59))])
    picked = (
        {"id": str(n), "state": f"t{n}", "questions": {"refund": REFUND}, "expected": {"refund": False}}
        for n in range(99)
    )
    for cases in ("few.csv", _write_lines(project / "picked.jsonl", picked)):
        with refused("validation", "too few labels"):
            jev.evaluate(cases, set="refunds", tune=True)
    assert (api.totals.requests, saved_set.read_text(encoding="utf-8")) == (0, SET)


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
    ]
    assert (list(passed), passed["status"], failed["status"]) == (shown, "pass", "fail")
    assert (erred["status"], erred["error"]) == ("error", {"kind": "validation"})
    assert [summary[name] for name in ("total", "passed", "failed", "errors")] == [3, 1, 1, 1]
    assert "accuracy with errors 0.33" in done.stderr


def test_a_run_asks_afresh_unless_told_to_rescore(jev, api, project):
    cases = _write_lines(project / "c.jsonl", [_case("a")])
    costs = [jev.evaluate(cases, cache=cache).report["cost_usd"] for cache in (False, False, True)]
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
    evaluation = jev.evaluate(_write_lines(project / "c.jsonl", lines))
    statuses = {line["id"]: line["status"] for line in evaluation.lines[:-1]}
    assert statuses == {"a/refund": "pass", "a/mood": "pass", "b/refund": "fail"}
    assert evaluation.report["unlabelled"] == 1


@pytest.mark.parametrize("layout", ["single", "packed"])
def test_labels_are_read_as_meant_and_never_sent(jev, api, project, layout):
    (project / "set.json").write_text(json.dumps({"questions": {"refund": REFUND, "team": TEAM}}), encoding="utf-8")
    rows = [[f"{STATE} {n}", label, " Billing "] for n, label in enumerate(["Yes", "TRUE", "1"])]
    write_csv(project / "t.csv", [["Text", "Refund", "right team"], *rows], delimiter=";")
    report = jev.evaluate("t.csv", set="set.json", labels={"team": "right team"}, layout=layout).report
    assert (report["counts"]["passed"], report["columns_sent"], report["layout"]["used"]) == (6, "Text", layout)
    assert " Billing " not in json.dumps([body for _, body in api.received])
    write_csv(project / "t.csv", [["Text", "Refund"], ["a", "yes"], ["b", "maybe"]])
    with refused("validation", "t.csv:3", "'maybe'"):
        jev.evaluate("t.csv", set="set.json")


@pytest.mark.parametrize(
    ("after", "verdict", "status"),
    [
        (["fail"] + ["pass"] * 19, "within noise", 0),
        (["fail"] * 8 + ["pass"] * 12, "worse", 1),
        (["error"] + ["pass"] * 19, "incomplete", 1),
    ],
)
def test_compare_tells_a_regression_from_noise(cli, project, after, verdict, status):
    names = [
        _write_lines(
            project / name, ({"type": "case", "id": str(n), "status": each} for n, each in enumerate(statuses))
        )
        for name, statuses in (("a.jsonl", ["pass"] * 20), ("b.jsonl", after))
    ]
    assert json.loads(cli("eval", "compare", *names, "--json", status=status).stdout)["verdict"] == verdict


def test_two_wordings_or_two_models_are_compared_directly(cli, project, saved_set):
    saved_set.with_name("vague.yaml").write_text(SET.replace("a refund of a payment", "money"), encoding="utf-8")
    write_csv(project / "t.csv", [["text", "refund"], *([f"{STATE} {n}", "yes"] for n in range(10))])
    assert "Fixed 10" in cli("eval", "compare", "vague", "refunds", "--by", "set", "--cases", "t.csv").stdout
    by_model = ("jev-1.13.0", "jev-1.14.0", "--by", "model", "--cases", "t.csv", "--set", "refunds")
    assert "within noise" in cli("eval", "compare", *by_model).stdout


def test_the_tool_fits_one_screen_and_compares_with_an_earlier_run(serve, examples):
    server = serve()
    first = server.call("jev_eval", cases="coding-decisions.jsonl")
    assert (first["status"], first["counts"]["total"]) == ("complete", 28)
    again = server.call("jev_eval", cases="coding-decisions.jsonl", baseline=first["eval_id"])
    assert again["against_baseline"]["verdict"] == "within noise"
    assert len(json.dumps(again, separators=(",", ":"), ensure_ascii=False)) <= 6000


def test_tuning_does_not_reject_rare_positives_for_the_sake_of_many_easy_negatives(jev, project, saved_set):
    rows = [[f"{STATE} {n}", "no" if n % 4 == 0 else "yes"] for n in range(16)]
    rows[0][0] += " Writer wants."  # the highest probability of all belongs to a negative
    write_csv(project / "t.csv", [["text", "refund"], *rows, *([f"parcel {n}", "no"] for n in range(384))])
    (tuned,) = jev.evaluate("t.csv", set="refunds", tune=True).report["tuned"]
    assert (tuned["reject"] < 0.5, tuned["held_out"]["positives_rejected"]["value"]) == (True, 0)


def test_a_row_inserted_into_a_labelled_table_changes_no_other_case(jev, project, saved_set):
    rows = [[f"{STATE} {n}", ["yes", "no"][n % 2]] for n in range(10)]
    write_csv(project / "t.csv", [["text", "refund"], *rows])
    before = jev.evaluate("t.csv", set="refunds").report["eval_id"]
    write_csv(project / "t.csv", [["text", "refund"], ["Hello", "no"], *rows])
    changes = jev.evaluate("t.csv", set="refunds", baseline=before).report["against_baseline"]
    assert changes.keys() & {"fixed", "broke", "lost", "new"} == {"new"}


def test_labels_of_levels_named_one_to_five_are_read_by_name(jev, project):
    stars = MOOD | {"criteria": ["1", "2", "3", "4", "5"]}
    (project / "set.json").write_text(json.dumps({"stars": stars}), encoding="utf-8")
    write_csv(project / "t.csv", [["text", "stars"], ["bad", 1], ["great", 5]])
    file = read_cases(jev.judge, EvalOptions("t.csv"), load_set(jev.judge.workspace, "set.json"))
    assert [case.expected["stars"].allowed for case in file.cases] == [(0,), (4,)]


def test_an_exports_answers_are_not_sent_even_without_its_status_column(jev, project):
    (project / "set.json").write_text(json.dumps({"refund": REFUND}), encoding="utf-8")
    write_csv(project / "t.csv", [["text", "jev_refund", "refund"], [STATE, "yes", "no"]])
    assert jev.evaluate("t.csv", set="set.json").report["columns_sent"] == "text"


def test_labels_that_all_say_no_tune_nothing(jev, project, saved_set):
    write_csv(project / "t.csv", [["text", "refund"], *([f"{STATE} {n}", "no"] for n in range(70))])
    assert "one side has 0" in jev.evaluate("t.csv", set="refunds", tune=True).report["warnings"][0]
    assert saved_set.read_text(encoding="utf-8") == SET
