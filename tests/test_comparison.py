"""A comparison notices harm to one question or one rare label, and does not mistake noise for it."""

import json
import random

import msgspec
import pytest

from jev_plugin.evals.baselines import CaseLine
from jev_plugin.evals.comparison import compare
from tests.support.labelled import LIKELY, SET, UNLIKELY, write_labels, write_lines, write_set
from tests.support.samples import STATE, write_csv
from tests.support.session import stored_bytes

NEW_FIELDS = ("question", "label", "label_position")
AGES = pytest.mark.parametrize("ages", ["new new", "old new", "new old", "old old"])


def _line(case, question, label, passed):
    """A noul's line if the label is yes or no, a score's if it is a digit, and otherwise a choice's."""
    if label in ("yes", "no"):
        measured = 0.8 if (label == "yes") == passed else 0.2
    elif label.isdigit():
        measured = int(label) + (0.1 if passed else 1.0)
    else:
        measured = label if passed else "another"
    return {
        "type": "case",
        "id": f"{case}/{question}" if question else str(case),
        "status": "pass" if passed else "fail",
        "passed": passed,
        "measured": measured,
        "question": question or "only",
        "label": label,
        "label_position": 0,
    }


def _results(*groups, ages="new new"):
    """The lines before and after, from groups of `(question, label, passed before, passes now, count)`."""
    sides = ([], [])
    for number, (question, label, *outcomes, count) in enumerate(groups):
        for lines, passed, age in zip(sides, outcomes, ages.split(), strict=True):
            dropped = NEW_FIELDS if age == "old" else ()
            for n in range(count):
                line = _line(f"{number}-{n}", question, label, passed)
                lines.append({name: value for name, value in line.items() if name not in dropped})
    return sides


def _compare(before, after):
    return compare(msgspec.convert(before, list[CaseLine]), msgspec.convert(after, list[CaseLine]))


def _files(project, before, after):
    return write_lines(project / "a.jsonl", before), write_lines(project / "b.jsonl", after)


def _recall_falls(rare="yes", common="no"):
    """From 0.88 to 0.70 on 50 cases, while the accuracy rises."""
    return (
        (None, rare, True, True, 35),
        (None, rare, True, False, 9),
        (None, rare, False, False, 6),
        (None, common, False, True, 40),
        (None, common, True, True, 410),
    )


def _repeat(dice, labels_by_question, cases):
    """Two runs that are equally good, and differ in 1.5% of their decisions."""
    before, after = [], []
    for question, labels in labels_by_question.items():
        for case in range(cases):
            label, was_right = dice.choice(labels), dice.random() < 0.9
            outcomes = dice.choice([(True, False), (False, True)]) if dice.random() < 0.015 else (was_right, was_right)
            before.append(_line(case, question, label, outcomes[0]))
            after.append(_line(case, question, label, outcomes[1]))
    return before, after


@pytest.mark.parametrize(
    ("after", "verdict", "status"),
    [
        (["fail"] * 5 + ["pass"] * 15, "within noise", 0),
        (["fail"] * 6 + ["pass"] * 14, "worse", 1),
        (["error"] + ["pass"] * 19, "incomplete", 1),
        (["pass"] * 19, "incomplete", 1),
    ],
)
def test_compare_tells_a_regression_from_noise(cli, project, after, verdict, status):
    sides = (
        [{"type": "case", "id": str(n), "status": each} for n, each in enumerate(side)]
        for side in (["pass"] * 20, after)
    )
    result = json.loads(cli("eval", "compare", *_files(project, *sides), "--json", status=status).stdout)
    assert result["verdict"] == verdict


def test_strict_fails_on_one_broken_case(cli, project):
    files = _files(project, *_results((None, "yes", True, False, 1)))
    assert "within noise" in cli("eval", "compare", *files, "--strict", status=1).stdout


@AGES
def test_a_fixed_question_does_not_hide_a_broken_one(ages):
    result = _compare(*_results(("team", "billing", False, True, 12), ("urgent", "no", True, False, 12), ages=ages))
    assert result.verdict == "worse"
    assert result.p_value == 1
    assert [(each.question, each.verdict) for each in result.questions] == [("urgent", "worse"), ("team", "better")]


@AGES
@pytest.mark.parametrize(("rare", "common"), [("yes", "no"), ("no", "yes"), ("fraud", "other"), ("2", "0")])
def test_better_accuracy_does_not_hide_a_fall_in_a_rare_labels_recall(ages, rare, common):
    result = _compare(*_results(*_recall_falls(rare, common), ages=ages))
    assert result.verdict == "worse"
    assert result.after.value > result.before.value
    assert [drop.label for drop in result.questions[0].recall_drops] == [rare]


def test_the_command_names_the_recall_that_fell(cli, project):
    report = cli("eval", "compare", *_files(project, *_results(*_recall_falls(), ages="old old")), status=1).stdout
    assert "recall of yes fell: before 0.88 [0.76, 0.94] n=50, after 0.70" in report


def test_a_question_that_only_gains_is_better():
    assert _compare(*_results(("a", "yes", False, True, 10), ("b", "yes", True, True, 10))).verdict == "better"


def test_a_small_harm_to_every_question_adds_up():
    result = _compare(*_results(*((question, "yes", True, False, 3) for question in "abcd")))
    assert result.verdict == "worse"
    assert {each.verdict for each in result.questions} == {"within noise"}


def test_many_quiet_questions_and_labels_do_not_hide_a_fall_in_recall():
    quiet = _repeat(random.Random(0), {f"q{n}": [f"option {k}" for k in range(20)] for n in range(10)}, 500)
    before, after = (noise + harm for noise, harm in zip(quiet, _results(*_recall_falls()), strict=True))
    assert _compare(before, after).verdict == "worse"


def test_noise_in_many_questions_and_labels_is_seldom_worse():
    dice = random.Random(0)
    questions = {f"q{n}": ["yes", "no", "no"] if n % 2 else list("abcde") for n in range(8)}
    verdicts = [_compare(*_repeat(dice, questions, 800)).verdict for _ in range(60)]
    assert verdicts.count("worse") <= 3


def test_old_ids_that_only_look_like_questions_are_judged_together():
    ids = [f"{language}/{n}" for language in ("en", "ja") for n in range(10)]
    result = compare([CaseLine(name, "pass") for name in ids], [CaseLine(name, "fail") for name in ids])
    assert [(each.question, each.verdict) for each in result.questions] == [(None, "worse")]


def test_a_jev_mcp_baseline_opens_and_a_damaged_line_is_named(cli, project):
    lines = [
        {"type": "case", "id": "a", "status": "pass", "passed": True, "measured": 0.9, "elapsed_ms": 210},
        {"type": "case", "id": "b", "status": "error", "elapsed_ms": 15, "error": {"kind": "http"}},
        {"type": "summary", "total": 2, "passed": 1, "failed": 0, "errors": 1, "average_elapsed_ms": 112.5},
    ]
    assert "within noise" in cli("eval", "compare", *_files(project, lines, lines)).stdout
    damaged = _files(project, lines, [lines[0], lines[1] | {"status": "maybe"}])
    assert "b.jsonl:2 is not a line of a baseline" in cli("eval", "compare", *damaged, status=1).stderr


def test_two_wordings_or_two_models_are_compared_directly(cli, project):
    write_set(project)
    write_set(project, SET.replace("a refund of a payment", "money"), "vague.yaml")
    write_labels(project, (STATE, "yes", 10))
    assert "Fixed 10" in cli("eval", "compare", "vague", "refunds", "--by", "set", "--cases", "t.csv").stdout
    by_model = ("jev-1.13.0", "jev-1.14.0", "--by", "model", "--cases", "t.csv", "--set", "refunds")
    assert "within noise" in cli("eval", "compare", *by_model).stdout


def test_a_run_fails_against_its_baseline_when_a_rewording_loses_the_rare_yeses(cli, project):
    write_set(project)
    write_labels(project, (LIKELY, "yes", 10), (LIKELY, "no", 30), (UNLIKELY, "no", 60))
    cli("eval", "run", "t.csv", "--set", "refunds", "--out", "before.jsonl")
    write_set(project, SET.replace("a refund of a payment", "money"))
    done = cli("eval", "run", "t.csv", "--set", "refunds", "--baseline", "before.jsonl", status=1)
    assert "recall of yes fell" in done.stderr


def test_a_row_inserted_into_a_labelled_table_changes_no_other_case(jev, project):
    write_set(project)
    rows = [[f"{STATE} {n}", ["yes", "no"][n % 2]] for n in range(10)]
    write_csv(project / "t.csv", [["text", "refund"], *rows])
    before = jev.evaluate("t.csv", set="refunds")["eval_id"]
    write_csv(project / "t.csv", [["text", "refund"], ["Hello", "no"], *rows])
    changes = jev.evaluate("t.csv", set="refunds", baseline=before)["against_baseline"]
    assert changes.keys() & {"fixed", "broke", "lost", "new"} == {"new"}


def test_a_history_without_text_stores_no_option_name_and_still_compares_labels(cli, project, home):
    def evaluate(criteria, *more, status=0):
        question = {"type": "choice", "instructions": "Which?", "criteria": criteria}
        write_set(project, json.dumps({"questions": {"refund": question}}))
        done = cli("eval", "run", "t.csv", "--set", "refunds", "--json", *more, status=status, TYPESAFE_HISTORY="meta")
        return json.loads(done.stdout)

    write_labels(project, (LIKELY, "ZEBRA1", 10), (LIKELY, "ZEBRA2", 30))
    before = evaluate({"ZEBRA1": "refund", "ZEBRA2": None})
    after = evaluate({"ZEBRA1": None, "ZEBRA2": "refund"}, "--baseline", before["eval_id"], status=1)
    assert after["against_baseline"]["questions"][0]["recall_drops"][0]["label"] == "ZEBRA1"
    assert b"ZEBRA" not in stored_bytes(home)
    stored = cli("eval", "compare", before["eval_id"], after["eval_id"], status=1, TYPESAFE_HISTORY="meta")
    assert "recall of outcome 0 fell" in stored.stdout
