import asyncio
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.jsontext import encode
from tests.support.labelled import LIKELY, SET, write_set
from tests.support.samples import MOOD, REFUND, STATE, TEAM
from tests.support.session import refused

ALL = {"refund": REFUND, "team": TEAM, "mood": MOOD}


def _sent(api):
    return list(api.received[-1][1]["questions"])


def test_a_repeat_is_free_and_gives_the_same_answers(jev, api):
    first = jev.ask(STATE, ALL)
    jev.restart()
    again = jev.ask(STATE, ALL)
    assert (again["answers"], again["usage"], again["model"]) == (first["answers"], first["usage"], api.version)
    assert (first["bridge"]["cached"], again["bridge"]["cached"], again["bridge"]["cost_usd"]) == (False, True, 0)
    assert first["bridge"]["cost_usd"] == pytest.approx(api.totals.input_tokens * 0.042 / 1e6)
    assert api.totals.requests == 1


def test_adding_a_question_sends_only_that_question(jev, api):
    jev.ask(STATE, {"refund": REFUND})
    result = jev.ask(STATE, {"renamed": REFUND, "mood": MOOD})
    assert _sent(api) == ["mood"]
    assert list(result["answers"]) == ["renamed", "mood"]
    assert (result["bridge"]["cached"], result["bridge"]["cached_answers"]) == (False, 1)


def test_order_is_part_of_the_question_and_of_the_state(jev, api):
    jev.ask({"a": "x", "b": "y"}, {"q": TEAM})
    jev.ask({"b": "y", "a": "x"}, {"q": TEAM})
    jev.ask({"a": "x", "b": "y"}, {"q": TEAM | {"criteria": dict(reversed(TEAM["criteria"].items()))}})
    assert api.totals.requests == 3


_PARTS = st.tuples(*[st.text('ab\n"', max_size=2)] * 3)


@given(one=_PARTS, other=_PARTS)
def test_cache_keys_are_equal_only_for_equal_scope_state_and_question(jev, one, other):
    def key(scope, state, question):
        return jev.session.store.cache.keys(repr(scope), encode(state), [encode(question)])

    assert (key(*one) == key(*other)) == (one == other)


def test_another_endpoint_shares_no_answers(jev, api):
    jev.ask(STATE, ALL)
    jev.restart(TYPESAFE_API_URL=f"{api.url}/staging/v1")
    assert not jev.ask(STATE, ALL)["bridge"]["cached"]


def test_cache_false_asks_afresh(jev, api):
    jev.ask(STATE, ALL)
    jev.ask(STATE, ALL, cache=False)
    assert api.totals.requests == 2


def test_an_alias_shares_its_answers_with_the_version_it_names(jev, api):
    jev.ask(STATE, ALL)
    assert jev.ask(STATE, ALL, model=api.version)["bridge"]["cached"]


def test_after_an_hour_one_question_checks_the_alias(jev, api, clock):
    jev.ask(STATE, ALL)
    clock(hours=1)
    jev.restart()
    jev.ask(STATE, ALL)
    assert (_sent(api), api.totals.requests) == (["refund"], 2)
    assert jev.ask(STATE, ALL)["bridge"]["cached"]


def test_one_result_never_mixes_model_versions(jev, api):
    jev.ask(STATE, {"refund": REFUND})
    api.version = "jev-1.15.0-simulated"
    result = jev.ask(STATE, {"refund": REFUND, "mood": MOOD})
    assert (result["model"], _sent(api), api.totals.requests) == (api.version, ["refund"], 3)


def test_an_answer_of_a_known_version_lasts_ninety_days(jev, api, clock):
    jev.ask(STATE, ALL, model=api.version)
    clock(days=89)
    assert jev.ask(STATE, ALL, model=api.version)["bridge"]["cached"]
    clock(days=1)
    assert not jev.ask(STATE, ALL, model=api.version)["bridge"]["cached"]


def test_an_answer_lasts_an_hour_where_a_gateway_only_echoes_the_alias(jev, api, clock):
    jev.restart(JEV_PROVIDER="vercel", TYPESAFE_API_URL=f"{api.url}/typesafe/v1")
    jev.ask(STATE, ALL)
    clock(minutes=59)
    assert jev.ask(STATE, ALL)["bridge"]["cached"]
    clock(minutes=2)
    jev.ask(STATE, ALL)
    assert _sent(api) == list(ALL)
    assert api.totals.requests == 2


def test_the_least_recently_used_answer_goes_first(jev, clock):
    jev.restart(TYPESAFE_CACHE_MAX=2)
    for state in ("first", "second", "first", "third"):
        jev.ask(state, {"q": REFUND})
        jev.restart()
        clock(seconds=5)
    assert [jev.ask(state, {"q": REFUND})["bridge"]["cached"] for state in ("first", "second")] == [True, False]


def test_identical_requests_in_flight_are_sent_and_charged_once(jev, api):
    api.latency_s = 0.1

    async def together():
        return await asyncio.gather(*(jev.session.ask(STATE, ALL) for _ in range(5)))

    costs = sorted(result.cost_usd for result in jev.run(together()))
    assert (api.totals.requests, costs[:4]) == (1, [0] * 4)
    assert jev.usage()["cost_usd"] == costs[4] > 0


def test_a_cancelled_caller_does_not_take_a_shared_request_with_it(jev, api):
    api.latency_s = 0.3

    async def cancel_the_first():
        first, second = (asyncio.create_task(jev.session.ask(STATE, ALL)) for _ in range(2))
        await asyncio.sleep(0.1)
        first.cancel()
        return await second

    assert list(jev.run(cancel_the_first()).answers) == list(ALL)


def test_too_many_questions_for_one_request_are_split(jev, api):
    questions = {f"q{n}": {"type": "noul", "instructions": f"{n} " + "word " * 200} for n in range(400)}
    assert list(jev.ask(STATE, questions)["answers"]) == list(questions)
    assert api.totals.billed_requests > 1


def test_a_state_far_over_the_limit_is_refused_unsent_by_its_kind_of_text(jev, api):
    with refused("too_large", "jev_map"):
        jev.ask("語" * 70_000, ALL)
    assert api.totals.requests == 0


def test_a_spent_budget_stops_live_calls_and_not_cached_ones(jev, api):
    cost = jev.ask(STATE, ALL)["bridge"]["cost_usd"]
    jev.restart(JEV_DAILY_BUDGET_USD=cost * 1.2)
    with refused("budget", "JEV_DAILY_BUDGET_USD"):
        jev.ask("another text", ALL)
    assert jev.ask(STATE, ALL)["bridge"]["cached"]
    assert api.totals.requests == 1


def test_an_attempt_without_a_reply_counts_against_the_budget(jev, api):
    api.faults.queued.append("reset")
    jev.ask(STATE, ALL)
    usage = jev.usage()
    assert usage["budget"]["spent_today_usd"] == pytest.approx(usage["cost_usd"] + usage["possibly_billed_usd"])


def test_telemetry_is_one_line_without_content(jev, capsys):
    jev.restart(JEV_TELEMETRY="true")
    result = jev.ask(STATE, ALL)
    line = json.loads(capsys.readouterr().err)
    assert line.pop("elapsed_ms") > 0
    assert line == {
        "schema_version": 1,
        "event": "jev_call",
        "tool": "jev_ask",
        "question_count": 3,
        "attempts": 1,
        "retry_count": 0,
        "timeout_count": 0,
        "status": "success",
        "requested_model": "jev-latest",
        "resolved_model": result["model"],
        **result["usage"],
    }


def test_the_cost_report_adds_up(jev, api):
    cost = jev.ask(STATE, {"a": REFUND})["bridge"]["cost_usd"]
    jev.ask(STATE, {"a": REFUND})
    jev.ask(STATE, {"b": MOOD})
    usage = jev.usage()
    assert (usage["calls"], usage["live_calls"], usage["cache_hits"]) == (3, 2, 1)
    assert (usage["input_tokens"], usage["saved_usd"]) == (api.totals.input_tokens, cost)
    assert usage["resent_states"]["calls"] == 1
    assert usage["by_project"] == [{"project": "project", "calls": 3, "cost_usd": usage["cost_usd"]}]
    assert usage["by_day"][0]["day"] == time.strftime("%Y-%m-%d")
    assert usage["budget"]["left_usd"] == pytest.approx(5 - usage["cost_usd"])


def test_a_sets_fields_apply_to_a_row_with_a_column_named_item(jev, api, project):
    write_set(project)
    jev.ask({"item": "A kettle", "text": STATE, "email": "someone@example.com"}, set="refunds")
    assert api.received[-1][1]["state"] == {"text": STATE}


def test_thresholds_decide_an_ask_as_they_decide_a_map(jev, cli, project):
    write_set(project, SET + "thresholds:\n  refund: {accept: 0.95, reject: 0.9}\n")
    answer = jev.ask({"text": LIKELY}, set="refunds")["answers"]["refund"]
    assert (answer["noul"] > 0.5, answer["gate"], answer["decision"]) == (True, "rejected", False)
    assert jev.results(jev.map(None, set="refunds", items=[{"text": LIKELY}]))["items"][0]["answer"] is False
    assert "refund: no  (rejected)" in cli("ask", "--state", LIKELY, "--set", "refunds").stdout


def test_a_sets_model_and_context_are_sent(jev, api, project):
    write_set(project, f"model: jev-1.13.0\ncontext: Our policy\nquestions: {{team: {TEAM}}}\n")
    jev.ask(STATE, set="refunds", cache=False)
    jev.map(None, set="refunds", items=[STATE], cache=False)
    assert {(body["model"], body["state"]["context"]) for _, body in api.received} == {("jev-1.13.0", "Our policy")}
