"""Estimated shares keep their word: audits are replayed on made-up populations whose truth is known."""

import math
import random
from collections import Counter
from statistics import fmean, median

import pytest
from scipy.stats import binomtest

from jev_plugin.errors import JevError
from jev_plugin.model.shares import FEWEST_LABELS, Prediction, Share, estimate_shares, labels_to_halve
from jev_plugin.model.statistics import proportion

DRAWS = 300
NO, YES = Prediction(0, 1.0), Prediction(1, 1.0)


def _noul(dice):
    """Probabilities pile up near 0, and Jev says yes too seldom."""
    probability = round(dice.betavariate(0.35, 0.65), 2)
    odds = 1.6 * probability**1.2
    label = int(dice.random() < odds / (odds + (1 - probability) ** 1.2))
    return Prediction(int(probability >= 0.5), max(probability, 1 - probability)), label


def _choice(outcome_count):
    """Most answers tie at exactly 1.0, a few of those are wrong, and the mistakes favour outcome 0."""

    def item(dice):
        confidence = 1.0 if dice.random() < 0.73 else round(1 - 0.5 * dice.random() ** 2, 2)
        decision = label = dice.randrange(outcome_count)
        if dice.random() > (0.98 if confidence == 1 else confidence - 0.1):
            decision = 0 if label and dice.random() < 0.5 else dice.randrange(outcome_count)
        return Prediction(decision, confidence), label

    return item


def _binary(share, found, false_alarms):
    """Jev finds some of the yeses and calls some noes yes. Its confidence says nothing."""

    def item(dice):
        label = int(dice.random() < share)
        decision = int(dice.random() < (found if label else false_alarms))
        return Prediction(decision, dice.choice([0.6, 0.85, 0.95, 1.0])), label

    return item


def _confidently_wrong(dice):
    return (NO, 1) if dice.random() < 0.03 else _noul(dice)


KINDS = {
    "noul": _noul,
    "choice": _choice(4),
    "77 options": _choice(77),
    "0.5% rare": _binary(0.005, 0.8, 0.002),
    "2% rare": _binary(0.02, 0.8, 0.008),
    "5% rare": _binary(0.05, 0.8, 0.02),
    "over-called": _binary(0.04, 0.9, 0.046),
    "useless": _binary(0.3, 0.5, 0.5),
    "confidently wrong": _confidently_wrong,
    "perfect": _binary(0.3, 1, 0),
}


class Population:
    def __init__(self, items):
        self.items = items
        self.judged = Counter(prediction for prediction, _ in items)
        self.outcome_count = 1 + max(label for _, label in items)
        labels = Counter(label for _, label in items)
        self.truth = [labels[outcome] / len(items) for outcome in range(self.outcome_count)]

    @classmethod
    def of(cls, kind, size=20_000):
        dice = random.Random(0)
        return cls([KINDS[kind](dice) for _ in range(size)])

    def samples(self, n, draws=DRAWS):
        dice = random.Random(1)
        return [dice.sample(self.items, n) for _ in range(draws)]

    def estimate(self, sample, not_judged=0):
        return estimate_shares(self.outcome_count, self.judged, sample, not_judged)

    def labels_to_halve(self, sample, not_judged=0):
        return labels_to_halve(self.outcome_count, self.judged, sample, not_judged, outcome=1)

    def worst_coverage(self, estimates):
        return min(
            fmean(shares[outcome].low <= truth <= shares[outcome].high for shares in estimates)
            for outcome, truth in enumerate(self.truth)
        )


def _width(share):
    return share.high - share.low


def _worst_width_ratio(population, n):
    """The mean width over that of Wilson's interval on the labels alone, for the outcome where it is largest."""
    samples = population.samples(n, 100)
    estimates = [population.estimate(sample) for sample in samples]
    ratios = []
    for outcome in range(population.outcome_count):
        alone = [proportion(sum(label == outcome for _, label in sample), n).interval for sample in samples]
        ratios.append(sum(_width(shares[outcome]) for shares in estimates) / sum(high - low for low, high in alone))
    return max(ratios)


def _skip_hard_ones(sample):
    """A tenth go unlabelled, and Jev's missed yeses first."""
    ordered = sorted(sample, key=lambda item: item[0].decision - item[1])
    skipped = len(sample) // 10
    return [(prediction, None) for prediction, _ in ordered[:skipped]] + ordered[skipped:]


@pytest.mark.parametrize(("size", "n"), [(500, FEWEST_LABELS), (500, 300), (20_000, 150)])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "77 options"])
def test_each_interval_covers_the_truth(kind, size, n):
    population = Population.of(kind, size)
    assert population.worst_coverage([population.estimate(sample) for sample in population.samples(n)]) >= 0.93


def test_each_of_77_intervals_covers_the_truth():
    population = Population.of("77 options")
    assert population.worst_coverage([population.estimate(sample) for sample in population.samples(400, 150)]) >= 0.93


@pytest.mark.parametrize("kind", ["noul", "choice", "over-called"])
def test_jevs_own_count_fails_the_same_test(kind):
    population = Population.of(kind)
    estimates = [
        population.estimate([(prediction, prediction.decision) for prediction, _ in sample])
        for sample in population.samples(400, 50)
    ]
    assert population.worst_coverage(estimates) < 0.5


@pytest.mark.parametrize("size", [500, 20_000])
@pytest.mark.parametrize("kind", ["noul", "choice"])
def test_150_labels_give_an_interval_a_fifth_narrower_than_they_do_alone(kind, size):
    assert _worst_width_ratio(Population.of(kind, size), 150) <= 0.8


def test_a_useless_model_costs_little():
    assert _worst_width_ratio(Population.of("useless"), 150) <= 1.1


def test_the_value_corrects_a_count_that_is_twice_the_truth():
    population = Population.of("over-called")
    values = [population.estimate(sample)[1].value for sample in population.samples(400, 100)]
    assert fmean(values) == pytest.approx(population.truth[1], rel=0.05)


@pytest.mark.parametrize("hits", [0, 1, 5, 50, 100])
def test_with_one_stratum_the_interval_is_close_to_clopper_and_pearsons(hits):
    _, share = estimate_shares(2, {NO: 10**7}, [(NO, 1)] * hits + [(NO, 0)] * (100 - hits))
    exact = binomtest(hits, 100).proportion_ci()
    assert share.low == pytest.approx(exact.low, abs=0.001)
    assert share.high == pytest.approx(exact.high, abs=0.001)


def test_skipping_the_hard_items_does_not_mislead():
    population = Population.of("noul")
    estimates = [population.estimate(_skip_hard_ones(sample)) for sample in population.samples(150)]
    assert population.worst_coverage(estimates) >= 0.93


@pytest.mark.parametrize(("judged", "n"), [(10, 10), (200, 150), (1_000, 150)])
@pytest.mark.parametrize("kind", ["noul", "2% rare", "perfect"])
def test_a_run_on_a_sample_covers_the_share_of_the_whole(kind, judged, n):
    whole = Population.of(kind, 5_000)
    estimates = [
        estimate_shares(2, Counter(prediction for prediction, _ in run), run[:n], 5_000 - judged)
        for run in whole.samples(judged)
    ]
    assert whole.worst_coverage(estimates) >= 0.93


@pytest.mark.parametrize("size", [7, 49, 500])
@pytest.mark.parametrize("kind", ["choice", "77 options"])
def test_with_every_item_labelled_the_share_is_exact(kind, size):
    population = Population.of(kind, size)
    assert population.estimate(population.items) == [Share(truth, truth, truth) for truth in population.truth]


def test_with_every_item_drawn_only_the_skipped_are_in_doubt():
    _, share = estimate_shares(2, {NO: 6, YES: 4}, [(NO, 0)] * 5 + [(NO, None)] + [(YES, 1)] * 4)
    assert share.low == 0.4
    assert share.high == 0.5


def test_values_add_up_and_lie_within_their_intervals_however_odd_the_sample():
    dice = random.Random(0)
    for _ in range(500):
        outcome_count = dice.choice([2, 3, 10])
        items = []
        for _ in range(dice.randint(1, 6)):
            prediction = Prediction(dice.randrange(outcome_count), dice.choice([0.0, 0.75, 1.0]))
            items += [(prediction, dice.randrange(outcome_count))] * dice.choice([1, 20, 500])
        sample = items[: dice.choice([FEWEST_LABELS, 100, len(items)])]
        sample = _skip_hard_ones(sample) if dice.random() < 0.5 else sample
        judged = Counter(prediction for prediction, _ in items)
        shares = estimate_shares(outcome_count, judged, sample, dice.choice([0, 1, 10_000]))
        assert math.fsum(share.value for share in shares) == pytest.approx(1)
        assert all(0 <= share.low <= share.value <= share.high <= 1 for share in shares)
        assert 0 <= labels_to_halve(outcome_count, judged, sample, outcome=0) <= len(items) - len(sample)


def test_too_few_labels_are_refused():
    with pytest.raises(JevError, match=f"needs {FEWEST_LABELS} audit labels"):
        estimate_shares(2, {NO: 500}, [(NO, 0)] * (FEWEST_LABELS - 1))


def test_an_empty_run_is_refused():
    with pytest.raises(JevError, match="no judged items"):
        estimate_shares(2, {}, [])


@pytest.mark.parametrize("size", [500, 20_000])
@pytest.mark.parametrize("kind", ["noul", "choice", "over-called", "perfect"])
def test_the_labels_asked_for_about_halve_the_interval(kind, size):
    population = Population.of(kind, size)
    ratios = []
    for order in population.samples(min(size, 1_500), 40):
        more = population.labels_to_halve(order[:150])
        before, after = population.estimate(order[:150]), population.estimate(order[: 150 + more])
        ratios.append(_width(after[1]) / _width(before[1]))
    assert 0.43 <= median(ratios) <= 0.57


def test_no_labels_are_asked_for_when_none_are_left():
    population = Population.of("noul", 100)
    assert population.labels_to_halve(population.items, not_judged=1_000) == 0


def test_no_labels_are_asked_for_when_the_doubt_is_in_the_items_not_judged():
    population = Population.of("noul", 200)
    assert population.labels_to_halve(population.items[:150], not_judged=10_000) == 0


def test_no_labels_are_asked_for_when_the_doubt_is_in_the_skipped_items():
    population = Population.of("noul")
    assert population.labels_to_halve(_skip_hard_ones(population.items[:1_000])) == 0
