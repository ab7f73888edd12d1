"""The cost report is true for asks, maps and evaluations, and every interface gives the same figures."""

import asyncio
import json
import math
import random
import re
import time
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from jev_plugin.clock import DAY_MS, HOUR_MS, now_ms
from jev_plugin.jsontext import encode
from jev_plugin.simulator.validation import Refusal
from jev_plugin.store.ledger import Charge
from tests.support.browser import opened
from tests.support.samples import MOOD, REFUND, STATE, TEAM, tickets, write_csv, write_tickets
from tests.support.session import refused

ASKED = {"team": TEAM}
BREAKDOWNS = ("by_day", "models", "by_job", "by_project")


def _texts(count):
    return [text for text, _ in tickets(count)]


def _answers(report):
    return report["cached_answers"], report["answers"]


def _charge(jev, *charges):
    store = jev.session.store
    store.writer.commit(lambda: [store.ledger.add(charge) for charge in charges])


def _request(ts, project="/p", latency_ms=100, cost_usd=0.01):
    return Charge(ts, project, "ask", "m", answered=1, live_answers=1, live_latency_ms=latency_ms, cost_usd=cost_usd)


def test_every_interface_gives_the_same_share_and_latency_for_a_partly_cached_map(serve, cli, project):
    server = serve()
    for count in (115, 310):
        write_tickets(project / "t.csv", count)
        run = server.call("jev_map", source="t.csv", questions=ASKED, layout="packed")
    assert run["counts"]["cached"] == 115

    usage, stats = server.call("jev_usage"), server.call("jev_history")["stats"]
    resource = json.loads(server.request("resources/read", {"uri": "jev://usage"})["result"]["contents"][0]["text"])
    for figures in (usage, usage["today"], resource, stats["efficiency"]):
        assert _answers(figures) == (115, 425)
        assert figures["hit_rate"] == 0.271
    latency = usage["live_latency_ms"]
    assert 0 < latency["p50"] <= latency["p95"] <= latency["max"]
    assert stats["performance"]["live_latency_ms"] == latency
    assert usage["avg_live_latency_ms"] == round(latency["mean"])

    share = "27.1% of answers (115 of 425)"
    report, listing = cli("stats").stdout, cli("history").stdout
    assert share in report.splitlines()[1]
    assert share in listing
    assert re.search(r"p50 .* ms", report)[0] in listing
    assert "Possibly billed" not in report
    with opened() as page:
        expect(page.locator(".figure").first).to_contain_text("27.1%")
        expect(page.locator(".figure").first).to_contain_text("115 of 425")
        expect(page.locator(".figure", has_text="Typical latency")).to_contain_text(re.compile(r"latency\s+\d"))
        expect(page.locator(".figure", has_text="Spent today")).to_contain_text("27.1%")


def test_a_partly_cached_ask_counts_each_question(jev):
    jev.ask(STATE, {"a": REFUND})
    jev.ask(STATE, {"a": REFUND, "b": MOOD, "c": TEAM})
    assert _answers(jev.usage()) == (1, 4)


def test_an_ask_that_shares_a_request_in_flight_is_not_paid_for_twice(jev, api):
    api.latency_s = 0.2

    async def twice():
        await asyncio.gather(*(jev.session.ask(STATE, ASKED) for _ in range(2)))

    jev.run(twice())
    assert _answers(jev.usage()) == (1, 2)


@pytest.mark.parametrize("layout", ["single", "packed"])
def test_a_question_added_to_a_map_finds_the_other_answers_cached(jev, layout):
    jev.map(items=_texts(10), questions=ASKED, layout=layout)
    jev.map(items=_texts(12), questions=ASKED | {"refund": REFUND}, layout=layout)
    assert _answers(jev.usage()) == (10, 10 + 24)


def test_a_duplicate_counts_as_it_does_in_the_runs_own_counts(jev):
    jev.map(items=["old"], questions=ASKED)
    counts = jev.map(items=["old"] * 3 + ["new"] * 5, questions=ASKED)["counts"]
    assert _answers(jev.usage()) == (counts["cached"], 1 + counts["judged"]) == (3, 9)


@pytest.mark.parametrize("verdict", ["agrees", "differs"])
def test_the_packing_check_adds_requests_but_no_answers(jev, api, verdict):
    if verdict == "differs":
        api.faults.distort = lambda answer, is_packed: answer | {"noul": 1 - answer["noul"]} if is_packed else answer
    run = jev.map(items=_texts(300), questions={"q": REFUND})
    assert run["layout"]["check"]["verdict"] == verdict
    usage = jev.usage()
    assert _answers(usage) == (0, 300)
    assert usage["live_calls"] == api.totals.requests


def test_a_failure_is_no_answer_and_has_no_latency(jev, api):
    api.faults.queued.append(Refusal(401, {"error": "no"}))
    with refused("authentication"):
        jev.ask(STATE, ASKED)
    usage = jev.usage()
    assert usage["errors"] == 1
    assert usage["answers"] == 0
    assert usage["live_latency_ms"] == dict.fromkeys(("p50", "p95", "max", "mean"))

    api.faults.blocked_text = "forbidden"
    assert jev.map(items=["one", "forbidden", "two"], questions=ASKED)["counts"]["failed"] == 1
    assert _answers(jev.usage()) == (0, 2)


def test_a_cancelled_map_counts_the_answers_that_it_had(jev, api):
    jev.map(items=_texts(5), questions=ASKED)
    api.latency_s = 1

    async def cancel_it():
        running = asyncio.create_task(jev.session.map(_texts(6), ASKED))
        while api.totals.requests < 6:
            await asyncio.sleep(0.005)
        running.cancel()
        await asyncio.wait([running])

    jev.run(cancel_it())
    assert _answers(jev.usage()) == (5, 10)


def test_an_evaluation_counts_its_answers_and_its_latency(jev, project):
    write_csv(project / "cases.csv", [("text", "team"), *tickets(10)])
    (project / "set.json").write_text(json.dumps(ASKED), encoding="utf-8")
    for _ in range(2):
        jev.evaluate("cases.csv", set="set.json", cache=True)
    stats = jev.history()["stats"]
    assert _answers(stats["efficiency"]) == (10, 20)
    assert stats["performance"]["live_latency_ms"]["p50"] > 0


@pytest.mark.parametrize("mode", ["meta", "off"])
def test_the_figures_do_not_depend_on_the_history(jev, mode):
    jev.restart(TYPESAFE_HISTORY=mode)
    jev.ask(STATE, ASKED)
    for _ in range(2):
        jev.map(items=_texts(3), questions=ASKED)
    usage, stats = jev.usage(), jev.history()["stats"]
    assert _answers(usage) == _answers(stats["efficiency"]) == (3, 7)
    for name in ("live_latency_ms", "cost_usd", "input_tokens"):
        assert stats["performance"][name] == usage[name]


def test_the_history_gives_its_own_projects_figures_and_the_report_every_projects(jev, tmp_path):
    (other := tmp_path / "other").mkdir()
    jev.ask(STATE, {"a": REFUND})
    jev.ask(STATE, {"b": MOOD})
    jev.restart(CLAUDE_PROJECT_DIR=other)
    jev.ask(STATE, {"a": REFUND})
    usage, stats = jev.usage(), jev.history()["stats"]
    assert _answers(usage) == (1, 3)
    assert usage["resent_states"]["calls"] == 1
    assert usage["resent_states"]["examples"] == []
    assert _answers(stats["efficiency"]) == (1, 1)
    assert stats["performance"]["live_latency_ms"]["p50"] is None


def test_the_figures_follow_a_project_that_is_renamed(jev, project, tmp_path):
    call_id = jev.ask(STATE, {"a": REFUND})["bridge"]["call_id"]
    jev.review(id=call_id, verdict="correct")
    before = jev.history()["stats"]["performance"]
    jev.restart()
    renamed = project.rename(tmp_path / "renamed")
    jev.restart(CLAUDE_PROJECT_DIR=renamed)
    for days in (7, 0.01):
        assert jev.history(days=days)["stats"]["performance"] == before
    assert [row["project"] for row in jev.usage()["by_project"]] == ["renamed"]


def test_a_window_starts_at_its_exact_time_and_not_on_the_hour(jev):
    hour = (now_ms() // HOUR_MS - 30) * HOUR_MS
    latencies_by_minute = {10: 9_000, 40: 300, 60: 100, 70: 200}
    _charge(jev, *(_request(hour + minute * 60_000, latency_ms=ms) for minute, ms in latencies_by_minute.items()))
    usage = jev.usage(days=(now_ms() - hour - HOUR_MS / 2) / DAY_MS)
    assert usage["answers"] == 3
    assert usage["live_latency_ms"] == {"p50": 200, "p95": 300, "max": 300, "mean": 200}


def test_a_percentile_is_at_most_a_tenth_above_the_exact_one(jev):
    dice = random.Random(0)
    latencies = sorted(round(dice.lognormvariate(5, 1), 2) for _ in range(2_000))
    _charge(jev, *(_request(now_ms() - dice.randrange(6 * DAY_MS), latency_ms=ms) for ms in latencies))
    latency = jev.usage()["live_latency_ms"]
    for name, share in (("p50", 0.5), ("p95", 0.95)):
        exact = latencies[math.ceil(share * 2_000) - 1]
        assert exact <= latency[name] <= exact * 1.1
    assert latency["max"] == latencies[-1]
    assert latency["mean"] == pytest.approx(sum(latencies) / 2_000, abs=0.01)


@pytest.fixture
def half_hour_time_zone():
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change its time zone")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        yield
    time.tzset()


def test_today_starts_at_local_midnight_whatever_the_window(half_hour_time_zone, jev):
    midnight = int(time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1)) * 1000)
    _charge(jev, _request(midnight - 1, cost_usd=1), _request(midnight, cost_usd=0.25))
    assert jev.usage()["cost_usd"] == 1.25
    for days in (7, 0.00001):
        assert jev.usage(days)["today"] == {
            "hit_rate": 0,
            "answers": 1,
            "cached_answers": 0,
            "calls": 1,
            "cost_usd": 0.25,
        }


def test_every_breakdown_adds_up_to_the_total(jev, api, cli):
    for _ in range(2):
        jev.ask(STATE, ASKED)
    api.faults.queued.append(Refusal(401, {"error": "no"}))
    with refused("authentication"):
        jev.ask("another", ASKED)
    _charge(jev, *(_request(now_ms() - n * HOUR_MS * 9, f"/project/{n}", cost_usd=0.0000204) for n in range(14)))

    usage = jev.usage()
    for name in BREAKDOWNS:
        assert sum(row["calls"] for row in usage[name]) == usage["calls"] == 17
        assert sum(row["cost_usd"] for row in usage[name]) == pytest.approx(usage["cost_usd"])
    assert usage["by_project"][-1]["project"] == "(5 other projects)"
    assert len(encode(usage)) < 2_500

    totals, _today, *tables = cli("stats").stdout.split("\n\n")
    assert len(tables) == len(BREAKDOWNS)
    for table in tables:
        printed = map(Decimal, re.findall(r"\$([\d.]+)", table))
        assert sum(printed) == Decimal(re.search(r"Spent +\$([\d.]+)", totals)[1])


@pytest.mark.parametrize(("cached", "live", "share"), [(9_999, 1, 0.999), (1, 9_999, 0.001), (5, 0, 1), (0, 5, 0)])
def test_rounding_never_makes_some_into_all_or_none(jev, cached, live, share):
    _charge(jev, Charge(now_ms(), "/p", "map", "m", cached_answers=cached, live_answers=live))
    assert jev.usage()["hit_rate"] == share
