"""The packing check tells harm from noise. The truth is known, because the tests make the noise and the harm."""

import random

import pytest

from jev_plugin.model.answers import Answer, encode_answers
from jev_plugin.model.questions import Noul
from jev_plugin.runs.layout_check import LayoutChecker
from tests.support.samples import REFUND, write_tickets

RUNS = 100
ASKED = {"q": REFUND}


def _wobble(p, dice):
    """Unbiased, and largest for close calls. It flips about 2.5% of decisions."""
    return p + dice.gauss(0, 0.32 * p * (1 - p))


def _shift(p, dice):
    return _wobble(p, dice) - 0.1


def _scramble_a_fifth(p, dice):
    return 1 - p if dice.random() < 0.2 else _wobble(p, dice)


def _lose_the_rare_yeses(p, dice):
    return 0.35 if p > 0.75 else _wobble(p, dice)


def _outcome(p):
    return encode_answers([Answer.of_noul(round(min(1, max(0, p)), 2))])


def _share_of_runs_that_differ(pack, share_of_yes=0.4):
    verdicts = []
    for seed in range(RUNS):
        dice = random.Random(seed)
        singles = [
            dice.betavariate(4, 0.7) if dice.random() < share_of_yes else dice.betavariate(0.5, 5) for _ in range(500)
        ]
        checker = LayoutChecker({"q": Noul("Is it?")}, range(len(singles)))
        for text in checker.choose(range(len(singles)), [_outcome(pack(p, dice)) for p in singles]):
            checker.add_single(text, _outcome(singles[text]))
        verdicts.append(checker.result().verdict)
    return verdicts.count("differs") / RUNS


def test_an_unbiased_wobble_hardly_ever_stops_packing():
    assert _share_of_runs_that_differ(_wobble) <= 0.03


@pytest.mark.parametrize(
    ("harm", "share_of_yes"), [(_shift, 0.4), (_scramble_a_fifth, 0.4), (_lose_the_rare_yeses, 0.1)]
)
def test_harm_nearly_always_does(harm, share_of_yes):
    assert _share_of_runs_that_differ(harm, share_of_yes) >= 0.9


def test_a_verdict_is_remembered_until_the_run_asks_afresh(jev, project):
    write_tickets(project / "a.csv", 300)
    write_tickets(project / "b.csv", 300, seed=1)
    assert 24 <= jev.map("a.csv", ASKED)["layout"]["check"]["items"] <= 96
    assert jev.map("b.csv", ASKED)["layout"]["check"]["remembered"]
    assert "remembered" not in jev.map("b.csv", ASKED, cache=False)["layout"]["check"]
    assert "remembered" not in jev.map("b.csv", ASKED, context="Another policy")["layout"]["check"]


@pytest.mark.parametrize("size", [3, 50])
def test_a_small_sample_cannot_approve_packing_for_the_full_run(jev, api, project, size):
    write_tickets(project / "t.csv", 400)
    assert jev.map("t.csv", ASKED, limit=size)["layout"]["used"] == "packed"
    api.faults.distort = lambda answer, is_packed: answer | {"noul": 1 - answer["noul"]} if is_packed else answer
    assert jev.map("t.csv", ASKED)["layout"]["used"] == "single"
