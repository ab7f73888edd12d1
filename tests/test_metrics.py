"""The metrics beside scikit-learn's and SciPy's, on random data."""

import random

import msgspec
import pytest
from scipy import stats
from sklearn import calibration, metrics

from jev_plugin.cases.case import Expectation
from jev_plugin.cli.eval_views import evaluated
from jev_plugin.evals.metrics import (
    ConfusionMatrix,
    Scored,
    brier,
    coverage,
    question_metrics,
    reliability,
    running_precision,
)
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Choice, Score
from jev_plugin.model.statistics import binomial_tail, mean, paired_p_value, proportion

OPTIONS = Choice("Which?", dict.fromkeys("abc"))


@pytest.fixture(params=range(5))
def seed(request):
    return request.param


def _close(value):
    return pytest.approx(value, abs=0.00051)


def _forecasts(seed):
    dice = random.Random(seed)
    chances = [round(dice.random(), 2) + 0.001 for _ in range(300)]
    return [(min(chance, 1), dice.random() < chance) for chance in chances]


def test_precision_recall_and_f1(seed):
    dice = random.Random(seed)
    truths = dice.choices("abcd", k=200)
    decisions = [truth if dice.random() < 0.6 else dice.choice("bcde") for truth in truths]
    ours = ConfusionMatrix()
    for truth, decision in zip(truths, decisions, strict=True):
        ours.add([truth], decision)
    macro = metrics.precision_recall_fscore_support(truths, decisions, average="macro", zero_division=0)
    assert msgspec.structs.astuple(ours.macro())[:3] == _close(macro[:3])
    of_b = metrics.precision_recall_fscore_support(truths, decisions, labels=["b"], average=None)
    assert [each.value for each in msgspec.structs.astuple(ours.of_label("b"))] == _close(
        [each[0] for each in of_b[:3]]
    )
    matrix = metrics.confusion_matrix(truths, decisions)
    assert ours.most_confused()[0].count == max(matrix[i][j] for i in range(5) for j in range(5) if i != j)


def test_brier_score_and_reliability(seed):
    chances, truths = zip(*_forecasts(seed), strict=True)
    scores = [brier(Answer.of_noul(chance), int(truth)) for chance, truth in _forecasts(seed)]
    assert mean(scores).value == _close(metrics.brier_score_loss(truths, chances))
    assert mean(scores).interval == _close(stats.norm.interval(0.95, sum(scores) / 300, stats.sem(scores)))
    observed, predicted = calibration.calibration_curve(truths, chances, n_bins=10, strategy="uniform")
    table = reliability(_forecasts(seed))
    assert [row.value for row in table] == _close(list(observed))
    assert [row.predicted for row in table] == _close(list(predicted))


def test_accuracy_against_coverage(seed):
    chances, truths = zip(*_forecasts(seed), strict=True)
    precisions, _, cuts = metrics.precision_recall_curve(truths, chances)
    ours = {cut: hits / count for cut, hits, count in running_precision(_forecasts(seed))}
    assert [ours[cut] for cut in cuts] == _close(list(precisions[:-1]))
    lowest = min(cut for cut, precision in zip(cuts, precisions, strict=False) if precision >= 0.8)
    assert coverage(_forecasts(seed), 0.8)[0].from_probability == _close(lowest)


def test_intervals_and_the_paired_test(seed):
    dice = random.Random(seed)
    n = dice.randint(1, 400)
    hits = dice.randint(n * 2 // 5, n * 3 // 5)
    reference = stats.binomtest(hits, n)
    assert proportion(hits, n).interval == _close(list(reference.proportion_ci(method="wilson")))
    assert paired_p_value(hits, n - hits) == pytest.approx(reference.pvalue)


@pytest.mark.parametrize("n", [1, 22, 300, 100_000])
@pytest.mark.parametrize("rate", [0.5, 0.9, 0.999])
def test_the_binomial_tail_is_exact(n, rate):
    for hits in (0, 1, n // 2, int(n * rate), int(n * rate) + 1, int(n * (rate + 0.002)), n, n + 1):
        assert binomial_tail(hits, n, rate) == pytest.approx(stats.binom.sf(hits - 1, n, rate), rel=1e-6, abs=1e-200)


def _decided(pick, *allowed, question=OPTIONS):
    probabilities = tuple(0.9 if outcome == pick else 0.05 for outcome in range(3))
    value = pick if question.type == "score" else 0.9
    return Scored("id", None, question, Expectation(allowed), Answer(pick, value, 0.85, probabilities))


def test_an_answer_that_was_only_marked_wrong_counts_against_every_figure():
    result = question_metrics("q", [_decided(0, 0), _decided(1, 1), _decided(0, 1, 2)], 0, 0.9)
    assert result.accuracy.value == 0.667
    assert result.by_label["a"].precision.value == 0.5
    assert result.by_label["b"].recall.value == 0.5
    assert result.macro.n == 3
    assert result.brier.value > 0.5
    assert result.reliability[0].value == 0.667
    assert result.automate.coverage == 0


def test_avoiding_the_answer_that_was_marked_wrong_earns_no_precision():
    result = question_metrics("q", [_decided(1, 0), _decided(1, 1, 2)], 0, 0.9)
    assert result.by_label["b"].precision.value == 0


def test_a_middle_level_that_was_marked_wrong_is_a_level_away():
    marked = _decided(1, 0, 2, question=Score("How much?", ["low", "middle", "high"]))
    assert question_metrics("q", [marked], 0, 0.9).mean_distance.value == 1


def _with_many_labels():
    """The commonest labels are fine, one of middling size fails, and twelve have a single case that is wrong."""
    rare = [f"rare {n}" for n in range(12)]
    names = ["common", "usual", "failing", *rare]
    question = Choice("Which?", dict.fromkeys(names))
    decisions = {("common", "common"): 300, ("usual", "usual"): 200, ("failing", "failing"): 8}
    decisions |= {("failing", "common"): 12} | {(name, "common"): 1 for name in rare}
    scored = []
    for (truth, got), count in decisions.items():
        answer = Answer(names.index(got), 1, 1, tuple(float(name == got) for name in names))
        scored += [Scored("id", None, question, Expectation((names.index(truth),)), answer)] * count
    return question_metrics("q", scored, 0, 0.9)


def test_labels_are_listed_worst_first_and_single_cases_do_not_crowd_out_a_failing_one():
    labels = list(_with_many_labels().by_label)
    assert labels[0] == "failing"
    assert labels[-2:] == ["common", "usual"]


def test_the_terminal_keeps_the_worst_labels_and_counts_the_rest():
    counts = dict.fromkeys(("passed", "failed", "errors", "total"), 0)
    report = {"eval_id": "e", "model": "m", "counts": counts, "cost_usd": 0}
    text = evaluated(report | {"metrics": [msgspec.to_builtins(_with_many_labels())]})
    _, _, first, *rest = text.split("label, worst first")[1].splitlines()
    assert first.split()[0] == "failing"
    assert rest[11].strip().startswith("and 3 more")


def test_a_question_with_no_answers_has_no_accuracy_and_not_zero():
    assert msgspec.to_builtins(question_metrics("q", [], 2, 0.9)) == {
        "question": "q",
        "accuracy": {"value": None, "n": 0},
        "errors": 2,
        "accuracy_with_errors": {"value": 0, "n": 2, "interval": [0, 0.658]},
    }
