"""What is kept, for how long, and what clearing takes away."""

import pytest

from tests.support.samples import REFUND, STATE
from tests.support.session import stored_bytes

ASKED = {"q": REFUND}


def _call(jev, state=STATE):
    return jev.ask(state, ASKED)["bridge"]["call_id"]


def _prune(jev, **environment):
    """A process prunes after its first write."""
    jev.restart(**environment)
    _call(jev, "The newest call")
    jev.restart()


def _listed(jev):
    return [call["id"] for call in jev.history(days=1000)["calls"]]


def test_a_call_is_kept_for_thirty_days(jev, clock):
    call = _call(jev)
    clock(days=29, hours=23)
    _prune(jev)
    assert call in _listed(jev)
    clock(hours=2)
    _prune(jev)
    assert call not in _listed(jev)


def test_past_the_most_calls_the_oldest_go_unless_they_were_reviewed(jev, clock):
    calls = []
    for n in range(4):
        calls.append(_call(jev, f"text {n}"))
        clock(seconds=1)
    jev.review(id=calls[0], verdict="correct")
    _prune(jev, TYPESAFE_HISTORY_MAX=2)
    assert _listed(jev)[1:] == [calls[3], calls[0]]


def test_ten_thousand_calls_are_kept(jev):
    _call(jev)
    jev.restart()
    same = ", ".join(name for _, name, *_ in jev.sql("PRAGMA table_info(calls)") if name not in ("seq", "id", "ts"))
    jev.sql(
        f"""WITH RECURSIVE copies(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM copies WHERE n < 10005)
            INSERT INTO calls (id, ts, {same}) SELECT id || n, ts - n, {same} FROM calls, copies"""
    )
    _prune(jev)
    assert jev.sql("SELECT count(*) FROM calls")[0][0] in (10_000, 10_001)  # the newest may be written after pruning


def test_the_oldest_runs_go_past_a_million_items_in_all(jev):
    runs = [jev.map(None, ASKED, items=[text])["run_id"] for text in "abc"]
    jev.restart()
    jev.sql("UPDATE runs SET item_count = 500000")
    _prune(jev)
    assert _listed(jev)[1:] == [runs[2], runs[1]]


def test_a_raised_limit_is_remembered_until_the_default_is_set_once(jev):
    def most_answers():
        jev.restart(TYPESAFE_CACHE_MAX="")
        return jev.usage()["cache"]["max_entries"]

    assert most_answers() == 1_000_000
    for limit in (2_000_000, 1_000_000):
        jev.restart(TYPESAFE_CACHE_MAX=limit)
        _call(jev, f"text {limit}")
        assert most_answers() == limit


def test_the_ledger_keeps_each_request_for_four_hundred_days_and_the_totals_for_ever(jev, clock):
    bridge = jev.ask(STATE, ASKED)["bridge"]
    for days, rows in ((399, 1), (2, 0)):
        clock(days=days)
        _prune(jev)
        assert jev.sql("SELECT count(*) FROM ledger WHERE call_id = ?", bridge["call_id"]) == [(rows,)]
    assert jev.usage(days=500)["by_day"][0]["cost_usd"] == bridge["cost_usd"]


@pytest.mark.parametrize("command", [("clear-cache",), ("clear-history", "--reviews", "--yes")])
def test_clearing_does_not_give_the_days_budget_back(jev, cli, command):
    cost = jev.ask(STATE, ASKED)["bridge"]["cost_usd"]
    jev.restart()
    cli(*command)
    usage = jev.usage()
    assert usage["cost_usd"] == usage["budget"]["spent_today_usd"] == cost > 0


def test_clearing_the_cache_erases_it_and_gives_the_space_back(jev, cli, home):
    jev.ask(STATE, {f"q{n}": REFUND | {"instructions": f"Is it {n}?"} for n in range(1000)})
    jev.restart()
    keys, before = jev.sql("SELECT key FROM answers LIMIT 20"), jev.usage()["cache"]["bytes"]
    cli("clear-cache")
    assert not [key for (key,) in keys if key in stored_bytes(home)]
    assert jev.usage()["cache"]["bytes"] < before


def test_without_its_key_file_a_database_has_its_history_and_confirms_no_guess(jev, home):
    call = _call(jev)
    jev.restart()
    (home / "jev.db.key").unlink()
    assert jev.history(id=call)["state"] == STATE
    assert not jev.ask(STATE, ASKED)["bridge"]["cached"]
