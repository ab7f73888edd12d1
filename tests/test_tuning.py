"""Thresholds keep their word: on made-up populations whose truth is known, and through the public interfaces."""

import json
import os
import random
import re
from collections import Counter
from dataclasses import asdict

import pytest
import yaml

from jev_plugin.cases.case import Case, Expectation
from jev_plugin.evals.bounds import fewest_cases
from jev_plugin.evals.metrics import Scored
from jev_plugin.evals.tuning import Targets, tune_question
from jev_plugin.model.answers import Answer
from jev_plugin.model.items import Item, Part
from jev_plugin.model.questions import Choice, Noul, Score
from jev_plugin.model.thresholds import Threshold
from tests.support.labelled import DOUBTFUL, LIKELY, SET, UNLIKELY, write_labels, write_lines, write_set
from tests.support.samples import REFUND, STATE, read_csv, write_csv
from tests.support.session import refused

NOUL = Noul("Is it?")
CHOICE = Choice("Which?", dict.fromkeys("abc"))
SCORE = Score("How much?", ["low", "middle", "high"])
DRAWS = 150
CLEAR = ((LIKELY, "yes", 50), (UNLIKELY, "no", 50))
FROM_0_1_0 = "thresholds:\n  refund: {accept: 0.8, reject: 0.7, model: jev-1.14.0-simulated}\n"


def _scored(text, probability, *allowed, question=NOUL, is_representative=True):
    """A choice or a score decides its outcome 1, so that 1 is the label that `accept` hopes for in every type."""
    rest = (1 - probability) / 2
    answer = Answer.of_noul(probability) if question is NOUL else Answer(1, probability, 1, (rest, probability, rest))
    item = Item(str(text), [Part(str(text), json.dumps(text))])
    case = Case(str(text), 1, item, {}, {}, is_representative=is_representative)
    return Scored(case.id, case, question, Expectation(allowed), answer)


def _tune(rows, precision=0.9, recall=None, question=NOUL):
    scored = [_scored(n, *row, question=question) for n, row in enumerate(rows)]
    return tune_question("q", scored, Targets.of(precision, recall))


def _noul_population(share_of_yes):
    dice = random.Random(0)
    labels = [int(dice.random() < share_of_yes) for _ in range(5_000)]
    return [(round(dice.betavariate(3, 1.2) if label else dice.betavariate(1, 4), 2), label) for label in labels]


def _decision_population():
    """Most answers tie at exactly 1.0, and a few of those are wrong."""
    dice = random.Random(0)
    probabilities = [1.0 if dice.random() < 0.7 else round(dice.uniform(0.4, 0.99), 2) for _ in range(5_000)]
    return [(each, int(dice.random() < (0.98 if each == 1 else each - 0.15))) for each in probabilities]


def _replay(population, n, question=NOUL):
    dice = random.Random(1)
    draws = (_tune(dice.choices(population, k=n), question=question)[0] for _ in range(DRAWS))
    return [tuned for tuned in draws if tuned]


def _misses_precision(population, tuned):
    accepted = [label for probability, label in population if tuned.accept and probability >= tuned.accept]
    return sum(accepted) < 0.9 * len(accepted)


def _misses_recall(population, tuned):
    lost = [tuned.reject is not None and probability <= tuned.reject for probability, label in population if label]
    return sum(lost) > 0.1 * len(lost)


def _saved(path):
    return yaml.safe_load(path.read_text(encoding="utf-8"))["thresholds"]["refund"]


@pytest.fixture
def saved_set(project):
    return write_set(project)


@pytest.mark.parametrize("question", [NOUL, CHOICE, SCORE], ids=lambda question: question.type)
def test_most_draws_save_an_accept_and_at_most_a_tenth_miss_its_precision(question):
    population = _noul_population(0.4) if question is NOUL else _decision_population()
    saved = _replay(population, 300, question)
    assert sum(tuned.accept is not None for tuned in saved) > 0.7 * DRAWS
    assert sum(_misses_precision(population, tuned) for tuned in saved) <= 0.1 * DRAWS


@pytest.mark.parametrize(("share_of_yes", "n"), [(0.4, 300), (0.05, 700)])
def test_most_draws_save_a_reject_and_at_most_a_tenth_miss_its_recall(share_of_yes, n):
    population = _noul_population(share_of_yes)
    saved = _replay(population, n)
    assert sum(tuned.reject is not None for tuned in saved) > 0.7 * DRAWS
    assert sum(_misses_recall(population, tuned) for tuned in saved) <= 0.1 * DRAWS


@pytest.mark.parametrize(("target", "fewest"), [(0.8, 11), (0.9, 22), (0.95, 45), (0.99, 230)])
def test_the_documented_number_of_right_answers_is_just_enough(target, fewest):
    assert fewest_cases(target) == fewest
    assert _tune([(1.0, 1)] * fewest, target, question=CHOICE)[0].accept == 1.0
    assert _tune([(1.0, 1)] * (fewest - 1), target, question=CHOICE)[0] is None


def test_answers_that_tie_are_not_split_in_a_lucky_order():
    tuned, _ = _tune([(1.0, 1)] * 85 + [(1.0, 0)] * 15, question=CHOICE)
    assert tuned is None


def test_with_many_labels_one_sure_mistake_does_not_end_the_search():
    rows = [(1.0, 0), *((1 - n / 50_000, 1) for n in range(1, 20_000))]
    tuned, _ = _tune(rows, question=CHOICE)
    assert tuned.observed.decided.value == 1


def test_copies_of_a_text_count_once():
    copies = [_scored(n % 10, 1.0, 1, question=CHOICE) for n in range(300)]
    tuned, (shortfall,) = tune_question("q", copies, Targets.of(0.9))
    assert tuned is None
    assert shortfall.n == 10


def test_copies_whose_labels_differ_are_a_mistake():
    scored = [_scored(0, 1.0, 0, question=CHOICE), *(_scored(n, 1.0, 1, question=CHOICE) for n in range(22))]
    assert tune_question("q", scored, Targets.of(0.9))[0] is None


def test_picked_labels_support_nothing():
    scored = [_scored(n, 1.0, 1, question=CHOICE, is_representative=n < 10) for n in range(300)]
    assert tune_question("q", scored, Targets.of(0.9))[0] is None


@pytest.mark.parametrize("allowed", [(0, 2), (1, 2)], ids=["the same answer", "another answer"])
def test_a_text_whose_answer_was_only_marked_wrong_counts_against_precision(allowed):
    tuned, _ = _tune([(1.0, 1)] * 44 + [(1.0, *allowed)] * 16, question=CHOICE)
    assert tuned is None


def test_thresholds_do_not_spend_their_room_for_error_on_answers_that_are_mostly_wrong():
    tuned, _ = _tune([(0.95, 1)] * 500 + [(0.8, 1)] * 10 + [(0.2, 0)] * 10 + [(0.05, 0)] * 500)
    assert tuned.accept == 0.8
    assert tuned.reject == 0.2


def test_reject_stays_below_accept_where_both_targets_would_allow_an_overlap():
    dice, population = random.Random(2), _noul_population(0.5)
    for _ in range(30):
        tuned, _ = _tune(dice.choices(population, k=200), precision=0.6)
        assert tuned.reject < tuned.accept
        assert tuned.observed.accepted_precision.value > 0.6
        assert tuned.observed.positives_rejected.value < 0.4


def test_a_shortfall_names_a_target_and_a_number_of_labels_that_do_suffice():
    rows = [(1.0, 1)] * 47 + [(1.0, 0)] * 3
    _, (shortfall,) = _tune(rows, question=CHOICE)
    assert _tune(rows, shortfall.can_promise, question=CHOICE)[0]
    assert not _tune(rows, shortfall.can_promise + 0.01, question=CHOICE)[0]
    assert shortfall.more_labels == 100
    assert _tune(rows * 3, question=CHOICE)[0]


def test_no_more_labels_are_asked_for_when_the_answers_are_not_good_enough():
    _, (shortfall,) = _tune([(1.0, 1)] * 80 + [(1.0, 0)] * 20, question=CHOICE)
    assert shortfall.more_labels is None


def test_a_threshold_keeps_its_guarantee_through_a_stored_dict_and_an_old_dict_has_none():
    threshold = Threshold(1, 0.2, precision=0.9, recall=0.9, confidence=0.9, n=300).with_checksum()
    assert Threshold(**asdict(threshold) | {"accept": 1.0}).is_guaranteed
    assert not Threshold(accept=0.8, reject=None, model="m", wording="w", layout="l").is_guaranteed


def test_the_whole_loop_from_map_to_tuned_decisions(jev, cli, project, saved_set):
    """A doubtful text is a yes by default, which the reviews show to be wrong."""
    kinds = [LIKELY, DOUBTFUL, UNLIKELY]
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

    (tuned,) = jev.evaluate("cases.jsonl", set="refunds", tune=True, precision=0.85)["tuned"]
    assert tuned["reject"] < 0.7 < tuned["accept"]
    assert tuned["guarantee"] == {"precision": 0.85, "recall": 0.85, "confidence": 0.9, "n": 100}
    assert saved_set.read_text(encoding="utf-8").startswith(SET)

    again = jev.map("t.csv", set="refunds", out="out.csv")
    assert again["summary"]["refund"]["counts"] == {"yes": 50, "no": 100}
    assert again["requests"] == 0
    assert "warnings" not in again
    unreviewed = [row for row in read_csv(project / "out.csv") if row["jev_status"] == "judged"]
    assert {(row["text"][:5], row["jev_refund"], row["jev_refund_gate"]) for row in unreviewed} == {
        ("Refun", "yes", "accepted"),
        ("What ", "no", "rejected"),
        ("Where", "no", "rejected"),
    }
    assert jev.evaluate("cases.jsonl", set="refunds", cache=True)["counts"]["passed"] == 100
    assert "only copy" in cli("eval", "export", "--out", "cases.jsonl", status=1).stderr
    assert jev.ask(LIKELY, set="refunds")["answers"]["refund"]["gate"] == "accepted"

    assert "jev-1.13.0-simulated answered" in jev.map("t.csv", set="refunds", model="jev-1.13.0")["warnings"][0]
    saved_set.write_text(saved_set.read_text(encoding="utf-8").replace("want", "ask for"), encoding="utf-8")
    assert "another wording" in jev.ask(STATE, set="refunds")["bridge"]["warnings"][0]


def test_a_threshold_that_the_labels_do_not_support_is_not_saved(cli, project, saved_set):
    write_labels(project, (LIKELY, "yes", 18), (UNLIKELY, "no", 82))
    report = cli("eval", "tune", "t.csv", "--set", "refunds", "--precision", 0.9, status=1).stdout
    assert "100 labels can promise a precision of 0.87, not 0.9. Reaching it would take about 40 more" in report
    assert "100 labels can promise a recall of 0.87" in report
    assert saved_set.read_text(encoding="utf-8") == SET


def test_many_easy_negatives_do_not_bury_rare_positives(jev, cli, project, saved_set):
    write_labels(project, (LIKELY, "yes", 32), (DOUBTFUL, "yes", 18), (DOUBTFUL, "no", 100), (UNLIKELY, "no", 850))
    report = cli("eval", "tune", "t.csv", "--set", "refunds", "--precision", 0.9, "--recall", 0.95).stdout
    assert "at least 95% of yeses are spared, with 90% confidence" in report
    assert _saved(saved_set)["reject"] < 0.5
    assert _saved(saved_set)["recall"] == 0.95
    assert _saved(saved_set)["precision"] == 0.9
    doubtful = jev.ask(DOUBTFUL, set="refunds")["answers"]["refund"]
    assert doubtful["gate"] == "review"
    assert doubtful["decision"] is True


def test_the_tool_takes_recall_and_promises_only_the_side_that_it_saved(serve, project, saved_set):
    write_labels(project, *CLEAR)
    result = serve().call("jev_eval", cases="t.csv", set="refunds", tune=True, precision=0.9, recall=0.99)
    assert result["tuned"][0]["reject"] is None
    assert result["tuned"][0]["guarantee"] == {"precision": 0.9, "confidence": 0.9, "n": 100}
    assert result["shortfalls"] == [
        {"question": "refund", "side": "reject", "target": 0.99, "n": 100, "can_promise": 0.95, "more_labels": 400}
    ]


@pytest.mark.parametrize("label", ["yes", "no"])
def test_labels_that_all_say_the_same_tune_nothing(jev, project, saved_set, label):
    write_labels(project, (LIKELY, label, 70))
    assert jev.evaluate("t.csv", set="refunds", tune=True)["status"] == "partial"
    assert saved_set.read_text(encoding="utf-8") == SET


def test_thresholds_from_0_1_0_apply_and_are_said_to_carry_no_guarantee(jev, project):
    write_set(project, SET + FROM_0_1_0)
    write_labels(project, (DOUBTFUL, "no", 3))
    asked = jev.ask(DOUBTFUL, set="refunds")
    assert asked["answers"]["refund"]["gate"] == "rejected"
    assert "carry no guarantee" in asked["bridge"]["warnings"][0]
    assert "carry no guarantee" in jev.map("t.csv", set="refunds")["warnings"][0]
    assert "carry no guarantee" in jev.evaluate("t.csv", set="refunds")["warnings"][0]


@pytest.mark.parametrize(("key", "value"), [("accept", 0.5), ("reject", 0.3), ("precision", 0.99), ("n", 5000)])
def test_a_number_edited_by_hand_ends_the_guarantee(jev, project, saved_set, key, value):
    write_labels(project, *CLEAR)
    jev.evaluate("t.csv", set="refunds", tune=True)
    edited = re.sub(rf"\b{key}: [\d.]+", f"{key}: {value}", saved_set.read_text(encoding="utf-8"))
    saved_set.write_text(edited, encoding="utf-8")
    assert "carry no guarantee" in jev.ask(STATE, set="refunds")["bridge"]["warnings"][0]


def test_earlier_thresholds_that_cannot_be_renewed_stay_as_they_were(jev, project):
    path = write_set(project, SET + FROM_0_1_0)
    write_labels(project, (LIKELY, "yes", 15), (UNLIKELY, "no", 50))
    report = jev.evaluate("t.csv", set="refunds", tune=True)
    assert "tuned" not in report
    assert "The earlier thresholds of refund were not renewed. They still apply, unchanged." in report["warnings"]
    assert path.read_text(encoding="utf-8") == SET + FROM_0_1_0


def test_tuning_again_to_a_lower_target_says_that_the_promise_is_weaker(jev, project):
    write_set(project, SET)
    write_labels(project, *CLEAR)
    jev.evaluate("t.csv", set="refunds", tune=True, precision=0.9)
    report = jev.evaluate("t.csv", set="refunds", tune=True, precision=0.8)
    assert any("promise less" in warning for warning in report["warnings"])


def test_an_earlier_side_is_not_kept_beside_a_renewed_one(jev, project):
    path = write_set(project, SET + FROM_0_1_0)
    write_labels(project, *CLEAR)
    report = jev.evaluate("t.csv", set="refunds", tune=True, recall=0.99)
    assert "reject" not in _saved(path)
    assert "The earlier reject of refund (0.7) could not be renewed, and was removed." in report["warnings"]


@pytest.mark.parametrize("name", ["refunds.json", "refunds.yaml"])
def test_a_set_written_as_json_is_tuned_and_stays_json(jev, project, name):
    content = {"description": "Café", "questions": {"refund": REFUND}}
    path = write_set(project, json.dumps(content, indent=4), name)
    write_labels(project, *CLEAR)
    (tuned,) = jev.evaluate("t.csv", set="refunds", tune=True)["tuned"]
    saved = json.loads(path.read_text(encoding="utf-8"))
    assert saved.pop("thresholds")["refund"]["accept"] == tuned["accept"]
    assert saved == content
    assert "warnings" not in jev.ask(STATE, set="refunds")["bridge"]


def test_saving_keeps_comments_line_endings_and_the_keys_that_follow(jev, project):
    tail = "\n# About it.\ndescription: Refunds\n"
    path = write_set(project, f"{SET}thresholds:\n  refund: {{accept: 0.8}}  # a guess\n{tail}".replace("\n", "\r\n"))
    write_labels(project, *CLEAR)
    jev.evaluate("t.csv", set="refunds", tune=True)
    without_numbers = re.sub(r"\{.*\}", "{}", path.read_bytes().decode())
    assert without_numbers == f"{SET}thresholds:\n  # a guess\n  refund: {{}}\n{tail}".replace("\n", "\r\n")


@pytest.mark.parametrize(
    "text",
    [
        "{questions: {refund: {type: noul, instructions: Is it a refund}}}",
        "refund:\n  type: noul\n  instructions: Is it a refund?\n",
        json.dumps({"refund": REFUND}),
    ],
    ids=["flow style", "bare YAML", "bare JSON"],
)
def test_a_set_that_cannot_hold_thresholds_is_refused_before_any_spend(jev, api, project, text):
    write_set(project, text)
    write_labels(project, *CLEAR)
    with refused("validation", "cannot be added", "`questions` key"):
        jev.evaluate("t.csv", set="refunds", tune=True)
    assert api.totals.requests == 0


def test_a_set_where_nothing_is_written_is_refused_before_any_spend(jev, api, project):
    write_set(project / ".claude")
    write_labels(project, *CLEAR)
    with refused("validation", "nothing is written"):
        jev.evaluate("t.csv", set=".claude/.jev/questions/refunds.yaml", tune=True)
    assert api.totals.requests == 0


def test_a_read_only_set_is_refused_before_any_spend(jev, api, project, saved_set, monkeypatch):
    saved_set.chmod(0o444)
    if os.access(saved_set, os.W_OK):
        monkeypatch.setattr(os, "access", lambda path, _mode: path != saved_set)  # root may write any file
    write_labels(project, *CLEAR)
    with refused("validation", "read-only"):
        jev.evaluate("t.csv", set="refunds", tune=True)
    assert api.totals.requests == 0


def test_a_set_that_is_damaged_during_the_run_costs_only_the_thresholds(jev, api, project, saved_set):
    def damage_the_set(_request):
        saved_set.write_text("questions: [", encoding="utf-8")

    api.faults.choose = damage_the_set
    write_labels(project, *CLEAR)
    report = jev.evaluate("t.csv", set="refunds", tune=True)
    assert report["status"] == "partial"
    assert report["counts"]["passed"] == 100
    assert "tuned" not in report


def test_too_few_labels_or_only_picked_ones_or_only_copies_are_refused_before_any_spend(jev, api, project, saved_set):
    write_labels(project, (LIKELY, "yes", 44))
    write_csv(project / "copies.csv", [["text", "refund"], *([STATE, "yes"] for _ in range(99))])
    picked = (
        {"id": str(n), "state": f"t{n}", "questions": {"refund": REFUND}, "expected": {"refund": False}}
        for n in range(99)
    )
    for cases in ("t.csv", "copies.csv", write_lines(project / "picked.jsonl", picked)):
        with refused("validation", "too few labels"):
            jev.evaluate(cases, set="refunds", tune=True)
    assert api.totals.requests == 0


def test_a_target_of_one_and_a_recall_without_tuning_are_refused(jev, api, project, saved_set):
    write_labels(project, *CLEAR)
    with refused("validation", "below 1"):
        jev.evaluate("t.csv", set="refunds", tune=True, precision=1)
    with refused("validation", "Add tune"):
        jev.evaluate("t.csv", set="refunds", recall=0.9)
    assert api.totals.requests == 0


def test_the_documented_example_saves_a_guarantee_for_each_question(cli, examples):
    done = cli("eval", "tune", "tickets-labelled.csv", "--set", "triage", "--precision", 0.8, "--json")
    assert [tuned["question"] for tuned in json.loads(done.stdout)["tuned"]] == ["team", "urgent"]


def test_the_demo_ends_with_a_guarantee(cli):
    assert "at least 80% of these are right, with 90% confidence" in cli("demo").stdout
