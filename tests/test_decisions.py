"""Where a number becomes a decision, a doubt, a gate or a warning."""

import pytest

from tests.support.labelled import SET, write_set
from tests.support.samples import REFUND, STATE


def _only_item(jev, api, question, answer, **terms):
    api.faults.distort = lambda simulated, _: simulated | answer
    return jev.results(jev.map(None, {"q": question}, items=[STATE]), **terms)["items"]


@pytest.mark.parametrize(("p", "is_uncertain"), [(0.2, False), (0.21, True), (0.79, True), (0.8, False)])
def test_an_answer_is_uncertain_below_a_certainty_of_six_tenths(jev, api, p, is_uncertain):
    assert len(_only_item(jev, api, REFUND, {"noul": p}, filter="uncertain")) == is_uncertain


@pytest.mark.parametrize(
    ("tuned_for", "words"),
    [("model: jev-1.13.0", "for jev-1.13.0"), ("wording: abc", "another wording"), ("layout: packed", "packed layout")],
)
def test_a_run_warns_when_what_its_thresholds_were_tuned_for_has_changed(jev, project, tuned_for, words):
    write_set(project, SET + f"thresholds:\n  refund: {{accept: 0.8, {tuned_for}}}\n")
    assert words in jev.map(None, set="refunds", items=[{"text": STATE}])["warnings"][0]
