"""Drawing an audit, and the estimate that rests on it. The estimator's own replays are in test_shares."""

import json
from collections import Counter

import pytest

from jev_plugin.results.stored_run import StoredRun
from tests.support.desk import desk_rows, map_desk, write_rows
from tests.support.samples import REFUND, TEAM
from tests.support.session import refused

SIZE = 900


@pytest.fixture
def desk(jev, project):
    """Jev finds every refund, but the truth is that only those about the app are wanted."""
    rows, run = map_desk(jev, project, SIZE, {"refund": REFUND})
    truth = {f"t.csv:{line}": "refund" in row["text"] and row["product"] == "app" for line, row in enumerate(rows, 2)}
    return run, truth


def _draw(jev, run, count, **arguments):
    return [item["ref"] for item in jev.results(run, order="audit", limit=count, excerpt=0, **arguments)["items"]]


def _label(jev, run, truth, refs, **arguments):
    items = [{"ref": ref, "expected": truth[ref]} for ref in refs]
    return jev.review(run_id=run["run_id"], items=items, **arguments)


def _estimate(jev, run, **arguments):
    return jev.results(run, estimate=True, **arguments)["estimate"]


def test_audit_labels_correct_the_share(jev, desk):
    run, truth = desk
    assert "order audit" in _estimate(jev, run)["advice"]
    for _ in range(3):
        _label(jev, run, truth, _draw(jev, run, 200))
    estimate = _estimate(jev, run)
    yes, true_share = estimate["shares"]["yes"], sum(truth.values()) / SIZE
    assert (estimate["n"], estimate["items"], estimate["by_person"]) == (600, SIZE, 0)
    assert yes["value"] == pytest.approx(true_share, abs=0.025)
    assert yes["uncorrected"] > yes["interval"][1]
    assert 0 < estimate["labels_to_halve"] <= 300


def test_with_every_item_labelled_the_share_is_exact(jev, project):
    _, run = map_desk(jev, project, 8, {"refund": REFUND})
    refs = _draw(jev, run, 20)
    _label(jev, run, {ref: ref == "t.csv:2" for ref in refs}, refs)
    assert _estimate(jev, run)["shares"]["yes"]["interval"] == [0.125, 0.125]


def test_picked_labels_do_not_count(jev, desk):
    run, truth = desk
    _draw(jev, run, 50)
    review = _label(jev, run, truth, [item["ref"] for item in jev.results(run, limit=100)["items"]])
    assert "audit" not in review["accuracy_of_reviewed"][0]
    assert _estimate(jev, run)["shares"] == {}


def test_drawn_items_count_by_whatever_route_their_labels_return(jev, cli, desk):
    run, truth = desk
    first, *others = _draw(jev, run, 30)
    _label(jev, run, truth, others)
    assert _estimate(jev, run)["n"] == 29
    reviewed = cli("review", run["run_id"], "--ref", first, "--expected", f"refund={truth[first]}", "--json").stdout
    assert json.loads(reviewed)["accuracy_of_reviewed"][0]["audit"]["n"] == 30
    shown = cli("results", run["run_id"], "--estimate").stdout
    assert "from 30 audit labels (1 by a person)" in shown


def test_a_sample_with_many_labels_missing_is_not_called_random(jev, desk):
    run, truth = desk
    refs = _draw(jev, run, 100)
    review = _label(jev, run, truth, refs[:70], audit=True)
    assert "audit" not in review["accuracy_of_reviewed"][0]
    assert "30 item(s) drawn" in review["warnings"][0]
    assert _estimate(jev, run)["shares"] == {}
    assert _draw(jev, run, 30) == refs[70:]


def test_a_few_missing_labels_widen_the_interval(jev, desk):
    run, truth = desk
    refs = _draw(jev, run, 100)
    _label(jev, run, truth, refs[:95])
    before = _estimate(jev, run)
    _label(jev, run, truth, refs[95:])
    after = _estimate(jev, run)
    assert (before["n"], before["missing_labels"], after["n"]) == (95, 5, 100)
    assert before["shares"]["yes"]["interval"][1] > after["shares"]["yes"]["interval"][1]


def test_an_unfinished_second_sample_leaves_the_first_as_it_was(jev, desk):
    run, truth = desk
    _label(jev, run, truth, _draw(jev, run, 200))
    before = _estimate(jev, run)
    _label(jev, run, truth, _draw(jev, run, 20)[:10])
    assert _estimate(jev, run) == before


def test_a_drawn_item_that_was_labelled_before_is_counted_and_not_shown_again(jev, desk):
    run, truth = desk
    picked = list(truth)[: SIZE // 2]
    _label(jev, run, truth, picked)
    refs = _draw(jev, run, 100)
    _label(jev, run, truth, refs)
    assert not set(refs) & set(picked)
    assert 140 < _estimate(jev, run)["n"] < 270


def test_a_sample_of_some_items_is_no_audit(jev, desk):
    run, truth = desk
    page = jev.results(run, order="audit", answer=True, limit=50)
    _label(jev, run, truth, [item["ref"] for item in page["items"]])
    assert "do not count" in page["warnings"][0]
    assert _estimate(jev, run)["n"] == 0


def test_a_callers_own_random_sample_counts_until_it_is_withdrawn(jev, desk):
    run, truth = desk
    refs = list(truth)[::20]
    _label(jev, run, truth, refs, audit=True)
    assert _estimate(jev, run)["n"] == 45
    jev.review(run_id=run["run_id"], items=[{"ref": refs[0], "verdict": None}])
    assert _estimate(jev, run)["n"] == 44


def test_an_audit_holds_for_the_same_items_and_not_for_others(jev, project, desk):
    run, truth = desk
    _label(jev, run, truth, _draw(jev, run, 50))
    assert _estimate(jev, map_desk(jev, project, SIZE, {"refund": REFUND, "team": TEAM})[1])["n"] == 50
    write_rows(project / "t.csv", desk_rows(2 * SIZE))
    assert _estimate(jev, jev.map("t.csv", {"refund": REFUND}, fields=["text"]))["n"] == 0


def test_an_audit_goes_with_labels_that_are_carried_to_a_new_wording(jev, project, desk):
    run, truth = desk
    _label(jev, run, truth, _draw(jev, run, 50))
    _, new = map_desk(jev, project, SIZE, {"refund": REFUND | {"instructions": "Is a refund wanted?"}})
    jev.review(run_id=new["run_id"], source=f"run:{run['run_id']}")
    assert _estimate(jev, new)["n"] == 50


def test_an_estimate_within_where_goes_by_jevs_own_answers(jev, desk):
    run, truth = desk
    for _ in range(3):
        _label(jev, run, truth, _draw(jev, run, 200))
    estimate = _estimate(jev, run, where="jev_refund=yes")
    assert estimate["items"] == run["summary"]["refund"]["counts"]["yes"]
    assert 0.2 < estimate["shares"]["yes"]["value"] < 0.8


def test_an_earlier_runs_labels_do_not_choose_an_estimates_items(jev, project):
    _, first = map_desk(jev, project, SIZE, {"team": TEAM})
    second = jev.map(f"run:{first['run_id']}", {"refund": REFUND})
    refs = _draw(jev, second, 200)
    _label(jev, second, dict.fromkeys(refs, True), refs)
    before = _estimate(jev, second, where="jev_team=billing")
    _label(jev, first, dict.fromkeys(refs, "shipping"), refs)
    assert _estimate(jev, second, where="jev_team=billing") == before


def test_a_pruned_run_gives_no_estimate(jev, cli, desk):
    run, truth = desk
    _label(jev, run, truth, _draw(jev, run, 40))
    cli("clear-history")
    with refused("validation", "pruned"):
        _estimate(jev, run)


def test_a_callers_own_sample_is_offered_first_for_another_question(jev, project, desk):
    run, truth = desk
    refs = list(truth)[::20]
    _label(jev, run, truth, refs, audit=True)
    assert _draw(jev, map_desk(jev, project, SIZE, {"team": TEAM})[1], len(refs)) == refs


def test_the_estimate_of_a_sampled_run_is_about_the_whole_source(jev, project):
    _, run = map_desk(jev, project, SIZE, {"refund": REFUND}, limit=40)
    refs = _draw(jev, run, 40)
    _label(jev, run, {ref: n < 20 for n, ref in enumerate(refs)}, refs)
    estimate = _estimate(jev, run)
    low, high = estimate["shares"]["yes"]["interval"]
    assert estimate["items"] == SIZE
    assert high - low > 0.25


def test_the_shuffle_falls_in_with_no_pattern_in_the_rows(jev, desk):
    """Under a fair shuffle, two drawn items are in the same class about once in `period` times."""
    store = jev.session.store
    run = StoredRun(store, jev.session.find_call(desk[0]["run_id"]))
    samples = [store.items.positions(run.select(0, order="audit", seed=7919**seed), 60) for seed in range(3, 203)]
    for period in (2, 5, 13, 34, 55, 77, 89):
        classes = [Counter(position % period for position in sample) for sample in samples]
        alike = sum(count * (count - 1) for each in classes for count in each.values()) / (200 * 60 * 59)
        assert alike == pytest.approx((SIZE / period - 1) / (SIZE - 1), rel=0.08)
    assert len({position for sample in samples for position in sample}) == SIZE
