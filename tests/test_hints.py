"""Hints on rewording, from answers alone."""

import random

import pytest

from jev_plugin.model.answers import Answer
from jev_plugin.model.hints import Sample, rewording_hints
from jev_plugin.model.questions import Choice, Noul
from tests.support.samples import REFUND, TEAM, tickets

NOUL = Noul("Is it?")
CHOICE = Choice("Which?", dict.fromkeys(["billing", "payments", "shipping", "other"]))


def choice(*probabilities):
    top = max(probabilities)
    return Answer(probabilities.index(top), top, (top - 0.25) / 0.75, probabilities)


BILLING, PAYMENTS, SHIPPING, OTHER = (choice(*(float(at == pick) for at in range(4))) for pick in range(4))
YES, NO, UNSURE = map(Answer.of_noul, (0.95, 0.05, 0.55))


def hints(is_a_search=False, **answers):
    samples = {}
    for name, own in answers.items():
        question = NOUL if own[0].is_noul else CHOICE
        counts = [sum(answer.pick == pick for answer in own) for pick in range(len(question.outcomes))]
        samples[name] = Sample(question, own, counts)
    return rewording_hints(samples, is_a_search=is_a_search)


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        (
            [choice(0.55, 0.45, 0, 0)] * 10 + [BILLING, PAYMENTS] * 4 + [SHIPPING] * 12,
            "billing and payments compete on 10 of their 18",
        ),
        ([BILLING, SHIPPING] * 20, "none of 40 items got payments."),
        ([OTHER] * 24 + [BILLING, PAYMENTS, SHIPPING] * 2, "other takes 24 of 30"),
        ([UNSURE] * 17 + [YES] * 3, "17 of 20 answers are unsure"),
        ([YES] * 20, "all 20 answers are yes"),
        ([NO] * 100, "all 100 answers are no"),
    ],
)
def test_each_trouble_is_named(answers, words):
    (hint,) = hints(q=answers)
    assert hint.startswith("q: ")
    assert words in hint


def test_two_questions_that_always_agree_are_named_unless_both_nearly_always_say_no():
    assert "a and b agree on 30 of 30" in hints(a=[YES, NO] * 15, b=[YES, NO] * 15)[0]
    assert hints(a=[YES] * 2 + [NO] * 50, b=[YES] * 2 + [NO] * 50) == []


@pytest.mark.parametrize(
    "answers", [[UNSURE] * 4, [YES] * 10, [NO] * 50, [BILLING, SHIPPING] * 8, [OTHER] * 4 + [BILLING]]
)
def test_a_small_sample_supports_no_hint(answers):
    assert hints(q=answers) == []


def test_a_search_that_finds_nothing_gets_no_hint():
    assert hints(is_a_search=True, q=[NO] * 500) == []


def test_there_are_at_most_three():
    assert len(hints(**{name: [UNSURE] * 30 for name in "abcde"})) == 3


@pytest.mark.parametrize("size", [10, 20, 50, 200])
def test_sound_questions_seldom_get_a_hint(size):
    """A third of the noul's answers are unsure, and one choice in ten is a close call."""
    dice = random.Random(size)

    def one_choice():
        pick, rival = dice.sample(range(4), 2)
        top = 0.6 if dice.random() < 0.1 else 0.95
        return choice(*(top if at == pick else 1 - top if at == rival else 0 for at in range(4)))

    def draws():
        return {"a": dice.choices([YES, NO, UNSURE], k=size), "b": [one_choice() for _ in range(size)]}

    assert sum(bool(hints(**draws())) for _ in range(400)) <= 8


def test_a_summary_has_the_hints_and_repeated_items_count_once(jev, cli):
    texts = [text for text, _ in tickets(60)]
    questions = {"a": REFUND, "b": REFUND | {"instructions": "Is a refund of a payment wanted?"}}
    assert "a and b agree" in jev.map(None, questions, items=texts)["hints"][0]
    assert "hints" not in jev.map(None, {"team": TEAM}, items=texts)
    assert "hints" not in jev.map(None, {"team": TEAM}, items=texts[:1] * 60)
    assert "Hint: answer: 60 of 60" in cli("map", "-", "--noul", "Is it about an order?", stdin="\n".join(texts)).stdout


def test_a_later_summary_says_how_many_of_its_answers_are_labels(jev):
    texts = ["My parcel is late", "Refund the invoice"]
    first = jev.map(None, {"team": TEAM}, items=texts)
    ref = jev.results(first)["items"][0]["ref"]
    jev.call("jev_review", run_id=first["run_id"], items=[{"ref": ref, "expected": {"team": "technical"}}])
    summary = jev.map(None, {"team": TEAM}, items=texts)["summary"]["team"]
    assert "from_labels" not in first["summary"]["team"]
    assert (summary["from_labels"], summary["counts"]["technical"]) == (1, 1)
