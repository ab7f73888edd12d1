"""The metrics beside scikit-learn's and SciPy's, on random data."""

import random

import pytest
from scipy import stats
from sklearn import calibration, metrics

from jev_plugin.evals.metrics import brier, classification, coverage, reliability, running_precision
from jev_plugin.model.answers import Answer
from jev_plugin.model.statistics import mean, paired_p_value, proportion

pytestmark = pytest.mark.parametrize("seed", range(5))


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
    ours = classification(list(zip(truths, decisions, strict=True)), None)
    macro = metrics.precision_recall_fscore_support(truths, decisions, average="macro", zero_division=0)
    assert [ours["macro"][name] for name in ("precision", "recall", "f1")] == _close(macro[:3])
    of_b = metrics.precision_recall_fscore_support(truths, decisions, labels=["b"], average=None)
    assert [estimate["value"] for estimate in ours["by_label"]["b"].values()] == _close([each[0] for each in of_b[:3]])
    matrix = metrics.confusion_matrix(truths, decisions)
    assert ours["confused"][0]["count"] == max(matrix[i][j] for i in range(5) for j in range(5) if i != j)


def test_brier_score_and_reliability(seed):
    chances, truths = zip(*_forecasts(seed), strict=True)
    scores = [brier(Answer.of_noul(chance), int(truth)) for chance, truth in _forecasts(seed)]
    assert mean(scores)["value"] == _close(metrics.brier_score_loss(truths, chances))
    assert mean(scores)["interval"] == _close(stats.norm.interval(0.95, sum(scores) / 300, stats.sem(scores)))
    observed, predicted = calibration.calibration_curve(truths, chances, n_bins=10, strategy="uniform")
    table = reliability(_forecasts(seed))
    assert [row["value"] for row in table] == _close(list(observed))
    assert [row["predicted"] for row in table] == _close(list(predicted))


def test_accuracy_against_coverage(seed):
    chances, truths = zip(*_forecasts(seed), strict=True)
    precisions, _, cuts = metrics.precision_recall_curve(truths, chances)
    ours = {cut: hits / count for cut, hits, count in running_precision(_forecasts(seed))}
    assert [ours[cut] for cut in cuts] == _close(list(precisions[:-1]))
    lowest = min(cut for cut, precision in zip(cuts, precisions, strict=False) if precision >= 0.8)
    assert coverage(_forecasts(seed), 0.8)["automate"]["from_probability"] == _close(lowest)


def test_intervals_and_the_paired_test(seed):
    dice = random.Random(seed)
    n = dice.randint(1, 400)
    hits = dice.randint(n * 2 // 5, n * 3 // 5)
    reference = stats.binomtest(hits, n)
    assert proportion(hits, n)["interval"] == _close(list(reference.proportion_ci(method="wilson")))
    assert paired_p_value(hits, n - hits) == pytest.approx(reference.pvalue)
