"""A ranking finds the best wording, and neither its verdicts nor the winner's figure mistake luck for merit."""

import random
from statistics import NormalDist, fmean

import pytest

from jev_plugin.evals.ranking import RankedWording, rank_wordings
from jev_plugin.model.statistics import proportion


def _draw(dice, accuracies, cases, correlation=0.3):
    """Outcomes for wordings with these true accuracies, which tend to fail on the same hard cases."""
    difficulties = [dice.gauss(0, correlation**0.5) for _ in range(cases)]
    spread = (1 - correlation) ** 0.5
    limits = {question: NormalDist().inv_cdf(accuracy) for question, accuracy in accuracies.items()}
    return {question: [dice.gauss(each, spread) < limit for each in difficulties] for question, limit in limits.items()}


def _replay(accuracies, cases, calls):
    dice = random.Random(0)
    named = {f"q{n}": accuracy for n, accuracy in enumerate(accuracies)}
    return [rank_wordings("label", _draw(dice, named, cases)) for _ in range(calls)]


def _coverage(estimates, truth):
    return fmean(each.interval[0] <= truth <= each.interval[1] for each in estimates)


@pytest.fixture(scope="module")
def equal_rankings():
    return _replay([0.7] * 12, cases=100, calls=400)


def test_the_figure_for_the_luckiest_of_equal_wordings_is_unbiased_and_its_interval_holds(equal_rankings):
    estimates = [ranking.expected_accuracy for ranking in equal_rankings]
    assert fmean(each.value for each in estimates) == pytest.approx(0.7, abs=0.01)
    assert _coverage(estimates, 0.7) >= 0.93


def test_the_measured_figure_fails_the_same_replay(equal_rankings):
    estimates = [proportion(round(ranking.wordings[0].accuracy * 100), 100) for ranking in equal_rankings]
    assert fmean(each.value for each in estimates) > 0.75
    assert _coverage(estimates, 0.7) < 0.9


def test_equal_wordings_are_seldom_worse(equal_rankings):
    assert fmean(any(each.verdict == "worse" for each in ranking.wordings) for ranking in equal_rankings) <= 0.05


def test_the_figure_is_inside_its_interval_and_never_above_the_measured_one(equal_rankings):
    for ranking in equal_rankings:
        assert ranking.expected_accuracy.interval[0] <= ranking.expected_accuracy.value
        assert ranking.expected_accuracy.value <= ranking.wordings[0].accuracy


def test_a_clear_winner_keeps_its_figure_and_the_rest_are_worse():
    for ranking in _replay([0.7, 0.7, 0.9, 0.7], cases=400, calls=20):
        assert ranking.best == "q2"
        assert ranking.expected_accuracy.value == pytest.approx(ranking.wordings[0].accuracy, abs=0.002)
        assert [each.verdict for each in ranking.wordings] == ["best", "worse", "worse", "worse"]


@pytest.mark.parametrize(("hits", "n"), [(40, 50), (0, 1), (1, 1)])
def test_wordings_that_always_agree_keep_the_measured_figure_and_the_given_order(hits, n):
    ranking = rank_wordings("label", dict.fromkeys("cab", [True] * hits + [False] * (n - hits)))
    assert ranking.expected_accuracy == proportion(hits, n)
    assert [each.question for each in ranking.wordings] == ["c", "a", "b"]


def test_the_level_is_shared_among_all_pairs_of_wordings():
    passed = {"vague": [False] * 6 + [True] * 14, "exact": [True] * 20}
    assert rank_wordings("label", passed).wordings == [
        RankedWording("exact", 1.0, "best"),
        RankedWording("vague", 0.7, "worse", pytest.approx(2 / 2**6, abs=1e-4)),
    ]
    passed["close"] = [True] * 19 + [False]
    assert rank_wordings("label", passed).wordings[-1] == RankedWording(
        "vague", 0.7, "within noise", pytest.approx(2 / 2**6, abs=1e-4)
    )


def test_the_same_outcomes_give_the_same_ranking():
    assert _replay([0.7] * 5, cases=50, calls=5) == _replay([0.7] * 5, cases=50, calls=5)


@pytest.mark.parametrize("passed", [{}, {"a": [], "b": []}, {"a": [True], "b": [True, False]}])
def test_missing_results_are_refused(passed):
    with pytest.raises(ValueError, match="same cases"):
        rank_wordings("label", passed)
