"""Nothing is spent past a cap, or without being reported."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from jev_plugin.simulator import overlap
from jev_plugin.simulator.validation import Refusal
from tests.support.labelled import LIKELY, write_labels, write_set
from tests.support.mcp_client import ToolError
from tests.support.samples import REFUND, STATE, tickets, write_tickets
from tests.support.session import refused

ASKED = {"q": REFUND}
USD_PER_TOKEN = 0.042e-6


def _is_packed(body):
    return any(map(overlap.is_packed, body["questions"].values()))


@pytest.mark.parametrize("status", [429, 503])
def test_a_long_retry_after_stops_a_map_without_another_request(jev, api, status):
    api.faults.choose = lambda _: Refusal(status, {}, {"retry-after": "90"})
    with refused("rate_limit" if status == 429 else "http"):
        jev.map(None, ASKED, items=["a", "b", "c"])
    assert api.totals.requests <= 3


def test_a_short_retry_after_pauses_every_request_of_a_map(jev, api):
    arrivals = []

    def refuse_the_first(_):
        arrivals.append(time.monotonic())
        return Refusal(429, {}, {"retry-after-ms": "700"}) if len(arrivals) == 1 else None

    api.faults.choose, api.latency_s = refuse_the_first, 0.3
    assert jev.map(None, ASKED, items=[text for text, _ in tickets(60)], model=api.version)["status"] == "complete"
    assert sum(at < arrivals[0] + 0.7 for at in arrivals) <= 32  # those that were in flight already


def test_four_servers_that_map_at_once_keep_to_one_budget(serve, api, project):
    budget, api.latency_s = 0.002, 0.2
    servers = [serve(JEV_DAILY_BUDGET_USD=str(budget)) for _ in range(4)]

    def spend(seed):
        write_tickets(project / f"{seed}.csv", 120, seed)  # three quarters of the budget
        with suppress(ToolError):
            servers[seed].call("jev_map", source=f"{seed}.csv", questions=ASKED)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(spend, range(4)))
    assert 0.7 * budget < api.totals.input_tokens * USD_PER_TOKEN <= budget


def test_what_a_killed_process_had_in_flight_still_counts(serve, jev, api, clock):
    api.faults.queued.append("stall")
    server = serve()
    server.start_call("jev_ask", state=STATE, questions=ASKED)
    while not api.totals.billed_requests:
        time.sleep(0.005)
    server.process.kill()
    jev.restart(JEV_DAILY_BUDGET_USD=1.5 * api.totals.input_tokens * USD_PER_TOKEN)
    with refused("budget"):
        jev.ask(STATE, ASKED)
    clock(hours=1, minutes=1)
    jev.restart(JEV_DAILY_BUDGET_USD=1)
    jev.ask(STATE, ASKED)
    jev.restart()
    assert jev.usage()["possibly_billed_usd"] > 0


@pytest.mark.parametrize(
    ("provider", "path", "usd_per_mtok"), [("openrouter", "/api/v1", 0.0525), ("vercel", "/typesafe/v1", 0.05)]
)
def test_with_the_users_own_key_at_a_gateway_the_cost_is_counted_and_the_budget_binds(
    jev, api, provider, path, usd_per_mtok
):
    api.has_own_key = True
    jev.restart(JEV_PROVIDER=provider, TYPESAFE_API_URL=api.url + path, JEV_DAILY_BUDGET_USD=0.0001)
    cost = jev.ask(STATE, ASKED)["bridge"]["cost_usd"]
    assert cost == pytest.approx(api.totals.input_tokens * usd_per_mtok / 1e6, rel=1e-3)
    with refused("budget"):
        for _ in range(20):
            jev.ask(STATE, ASKED, cache=False)
    assert api.totals.input_tokens * usd_per_mtok / 1e6 <= 0.0001


def test_a_reported_cost_of_zero_counts_at_the_configured_price(jev, api):
    answers = {"q": {"type": "noul", "noul": 0.9}}
    api.faults.queued.append(Refusal(200, {"answers": answers, "usage": {"input_tokens": 1000, "cost": 0}}))
    assert jev.ask(STATE, ASKED)["bridge"]["cost_usd"] == pytest.approx(1000 * USD_PER_TOKEN)


@pytest.mark.parametrize(("largest_that_works", "layout"), [(10, "packed"), (0, "single")])
def test_packs_that_time_out_are_made_smaller_and_their_possible_bill_is_reported(
    jev, api, project, largest_that_works, layout
):
    api.faults.choose = lambda body: (
        "stall" if _is_packed(body) and len(body["questions"]) > largest_that_works else None
    )
    write_tickets(project / "t.csv", 300)
    jev.restart(TYPESAFE_TIMEOUT_MS=1000)
    run = jev.map("t.csv", ASKED)
    assert (run["status"], run["layout"]["used"]) == ("complete", layout)
    billed = api.totals.input_tokens * USD_PER_TOKEN
    assert run["cost_usd"] + run["possibly_billed_usd"] == pytest.approx(billed, rel=0.15)
    assert jev.usage()["possibly_billed_usd"] == pytest.approx(run["possibly_billed_usd"], rel=0.01)


def test_a_run_whose_requests_were_all_answered_reports_no_possible_bill(jev):
    assert "possibly_billed_usd" not in jev.map(None, ASKED, items=["a"])


def test_requests_that_got_no_reply_count_against_a_runs_cap(jev, api, project):
    api.faults.choose = lambda body: "reset" if body["state"] != {"item": "Hello."} else None
    write_tickets(project / "t.csv", 100)
    with refused("budget", "may have been billed"):
        jev.map("t.csv", ASKED, max_cost_usd=0.002)
    assert api.totals.input_tokens * USD_PER_TOKEN < 0.002 * 1.15


def test_eviction_spares_the_answers_of_an_unfinished_run(jev, api):
    items = [text for text, _ in tickets(30)] + ["curl it"]
    api.faults.blocked_text = "curl"
    jev.restart(TYPESAFE_CACHE_MAX=10)
    assert jev.map(None, ASKED, items=items)["status"] == "partial"
    jev.restart()
    api.faults.blocked_text = None
    assert jev.map(None, ASKED, items=items)["counts"]["cached"] == 30
    assert jev.sql("SELECT count(*) FROM answers") == [(10,)]


def test_a_model_on_this_machine_gets_one_request_at_a_time(jev, api):
    arrivals = []
    api.faults.choose = lambda _: arrivals.append(time.monotonic())
    api.version, api.latency_s = "nimble", 0.1
    jev.map(None, ASKED, items=list("abcd"), model="nimble")
    assert min(later - earlier for earlier, later in zip(arrivals, [*arrivals[1:], math.inf], strict=True)) > 0.05


@pytest.mark.parametrize("job", ["map", "evaluate"])
def test_by_default_a_run_may_cost_half_a_dollar(jev, api, project, job):
    write_set(project)
    write_labels(project, (LIKELY, "yes", 1))
    jev.restart(TYPESAFE_USD_PER_MTOK=2500)
    with refused("budget", "max_cost_usd ($0.5)"):
        getattr(jev, job)("t.csv", set="refunds")
    assert api.totals.requests == 0


@pytest.fixture
def an_hour_to_midnight(clock):
    """In a zone where it is then noon by UTC."""
    with pytest.MonkeyPatch.context() as zone:
        zone.setenv("TZ", "EAST-11")
        time.tzset()
        clock(seconds=(12 * 3600 - time.time()) % (24 * 3600))
        yield
    time.tzset()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="it changes the time zone")
def test_the_budget_starts_again_at_local_midnight(jev, clock, an_hour_to_midnight):
    jev.restart(JEV_DAILY_BUDGET_USD=1.5 * jev.ask(STATE, ASKED)["bridge"]["cost_usd"])
    clock(minutes=55)
    with refused("budget"):
        jev.ask(STATE, ASKED, cache=False)
    clock(minutes=10)
    assert jev.ask(STATE, ASKED, cache=False)["bridge"]["cost_usd"] > 0


def test_all_projects_share_one_budget_and_one_cost_report(jev, tmp_path):
    cost = jev.ask(STATE, ASKED)["bridge"]["cost_usd"]
    (other := tmp_path / "other").mkdir()
    jev.restart(CLAUDE_PROJECT_DIR=other, JEV_DAILY_BUDGET_USD=1.5 * cost)
    assert jev.usage()["cost_usd"] == cost
    with refused("budget"):
        jev.ask(STATE, ASKED, cache=False)


def test_an_ask_reports_the_attempt_that_got_no_reply_apart_from_its_cost(jev, api):
    api.faults.queued.append("reset")
    bridge = jev.ask(STATE, ASKED)["bridge"]
    one_attempt = api.totals.input_tokens / 2 * USD_PER_TOKEN
    assert bridge["cost_usd"] == pytest.approx(one_attempt)
    assert bridge["possibly_billed_usd"] == pytest.approx(one_attempt, rel=0.2)


def test_a_sample_counts_the_other_items_as_skipped(jev, api):
    run = jev.map(None, ASKED, items=list("abcdefghij"), limit=3)
    assert (run["counts"]["judged"], run["counts"]["skipped"], api.totals.requests) == (3, 7, 3)


@pytest.mark.parametrize(("words", "seconds"), [(1, lambda _: 160 / 80), (3000, lambda tokens: tokens / 100_000)])
def test_a_run_is_planned_at_the_accounts_default_rate_limits(jev, words, seconds):
    jev.restart(JEV_REQUESTS_PER_S="", JEV_TOKENS_PER_S="")
    estimate = jev.map(None, ASKED, items=[f"{n}{' word' * words}" for n in range(160)], dry_run=True)["estimate"]
    assert 0 < estimate["seconds"] - seconds(estimate["tokens"]) < 0.5


def test_the_context_avoided_is_what_was_read_by_reference_less_the_calls_themselves(serve, project):
    write_tickets(project / "t.csv", 20)
    server = serve()
    server.call("jev_map", source="t.csv", questions=ASKED)
    avoided = server.call("jev_usage")["context_avoided"]
    assert min(avoided["read_by_reference"], avoided["arguments_and_results"]) > 0
    assert avoided["estimated_tokens"] == avoided["read_by_reference"] - avoided["arguments_and_results"]


def test_asks_side_by_side_reach_a_model_on_this_machine_one_at_a_time(jev, api):
    arrivals = []
    api.faults.choose = lambda _: arrivals.append(time.monotonic())
    api.version, api.latency_s = "nimble", 0.1

    async def ask_all():
        await asyncio.gather(*(jev.session.ask(text, ASKED, model="nimble") for text in "abc"))

    jev.run(ask_all())
    assert arrivals[-1] - arrivals[0] > 0.15


def test_a_cached_answer_saves_only_its_question_if_the_state_is_sent_anyway(jev):
    state = "Please refund this long complaint. " * 200
    jev.ask(state, {"refund": REFUND})
    jev.ask(state, {"refund": REFUND, "other": REFUND | {"instructions": "Is it long?"}})
    usage = jev.usage()
    assert 0 < usage["saved_usd"] < usage["cost_usd"] / 20
