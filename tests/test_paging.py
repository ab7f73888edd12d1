"""Which items of a stored run are listed, and in which order."""

import pytest

from tests.support.labelled import DOUBTFUL, LIKELY, SET, UNLIKELY, write_set


@pytest.fixture
def run(jev, project):
    write_set(project, SET + "thresholds:\n  refund: {accept: 0.8, reject: 0.3}\n")
    return jev.map(None, set="refunds", items=[{"text": text} for text in (DOUBTFUL, LIKELY, UNLIKELY)])


@pytest.mark.parametrize(
    ("terms", "refs"),
    [
        ({"order": "bottom"}, "312"),
        ({"max": 0.7}, "13"),
        ({"filter": "accepted"}, "2"),
        ({"filter": "rejected"}, "3"),
        ({"filter": "review"}, "1"),
    ],
)
def test_a_page_lists_what_was_asked_for(jev, run, terms, refs):
    assert [item["ref"] for item in jev.results(run, **terms)["items"]] == list(refs)


def test_an_item_that_was_audited_leaves_the_audit_sample_and_the_unreviewed(jev, run):
    first, *rest = (item["ref"] for item in jev.results(run, order="audit")["items"])
    jev.review(run_id=run["run_id"], items=[{"ref": first, "verdict": "correct"}], audit=True)
    assert [item["ref"] for item in jev.results(run, order="audit")["items"]] == rest
    assert {item["ref"] for item in jev.results(run, filter="unreviewed")["items"]} == set(rest)


def test_a_corrected_item_has_the_label_and_jevs_own_number(jev, run):
    (before,) = jev.results(run, filter="accepted")["items"]
    jev.review(run_id=run["run_id"], items=[{"ref": "2", "expected": {"refund": False}}])
    (after,) = jev.results(run, filter="corrected")["items"]
    assert (after["answer"], after["corrected_from"], after["p"]) == (False, True, before["p"])
