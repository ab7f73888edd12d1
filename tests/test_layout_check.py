"""The packing check tells harm from noise. The truth is known, because the tests make the noise and the harm."""

import random

import pytest

from jev_plugin.model.answers import Answer, encode_answers
from jev_plugin.model.questions import Choice, Noul
from jev_plugin.runs.layout_check import LayoutChecker, compare_layouts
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


def _notes(count, words=1):
    return [f"{n}{' note' * words}" for n in range(count)]


@pytest.mark.parametrize(
    ("count", "words", "layout"), [(199, 1, "single"), (200, 1, "packed"), (200, 700, "packed"), (200, 1400, "single")]
)
def test_packing_starts_at_two_hundred_items_on_which_it_saves_a_fifth(jev, count, words, layout):
    assert jev.map(None, ASKED, items=_notes(count, words), dry_run=True)["layout"]["used"] == layout


@pytest.mark.parametrize(("flips", "alone", "layout"), [(2, 0.71, "single"), (2, 0.69, "packed"), (1, 0.99, "packed")])
def test_two_answers_that_flip_by_four_tenths_are_harm(jev, api, flips, alone, layout):
    api.faults.distort = lambda answer, is_packed: (
        answer | {"noul": 0.3 if is_packed else alone} if answer["noul"] > 0.5 else answer
    )
    items = _notes(200) + [f"refund my payment {n}" for n in range(flips)]
    assert jev.map(None, ASKED, items=items)["layout"]["used"] == layout


@pytest.mark.parametrize(("packed", "layout"), [(0.75, "single"), (0.77, "packed")])
def test_a_shift_of_four_hundredths_is_harm(jev, api, packed, layout):
    api.faults.distort = lambda answer, is_packed: answer | {"noul": packed if is_packed else 0.8}
    assert jev.map(None, ASKED, items=_notes(200))["layout"]["used"] == layout


@pytest.mark.parametrize(
    "change",
    [
        {"questions": {"q": REFUND | {"instructions": "Is it late?"}}},
        {"fields": ["other"]},
        {"items": [{"text": text} for text in _notes(200, words=200)]},
        {"model": "jev-1.13.0-simulated"},
    ],
    ids=["questions", "fields", "size", "model"],
)
def test_a_verdict_does_not_pass_to_other_work(jev, change):
    work = {"questions": ASKED, "fields": ["text"], "items": [{"text": text, "other": text} for text in _notes(200)]}
    jev.map(**work)
    assert jev.map(**work, dry_run=True)["layout"]["check"]["remembered"]
    assert "check" not in jev.map(**work | change, dry_run=True)["layout"]


def test_a_flip_of_exactly_the_documented_size_counts():
    assert compare_layouts([[(Answer.of_noul(0.3), Answer.of_noul(0.7))]] * 2).verdict == "differs"


def test_no_more_than_96_are_asked_alone_however_many_kinds_of_answer_there_are():
    checker = LayoutChecker({"q": Choice("Which?", dict.fromkeys(map(str, range(77))))}, range(1_000))
    outcomes = [encode_answers([Answer(n % 77, 1, 1, (1,))]) for n in range(1_000)]
    assert len(checker.choose(range(1_000), outcomes)) == 96
