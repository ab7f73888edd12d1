"""Gateways, and models other than Jev."""

import pytest

from jev_plugin.model.questions import Noul
from jev_plugin.model.thresholds import Threshold, drift_warnings
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.simulator.validation import Refusal
from tests.support.samples import MOOD, REFUND, STATE, TEAM
from tests.support.session import refused

KEY = "a-key-for-tests-0123456789"
LUNA = "openai/gpt-6-luna-decisions"
PATHS = {"typesafe": "/v1", "openrouter": "/api/v1", "vercel": "/typesafe/v1", "cloudflare": "/client/v4"}


def _use(jev, api, provider, **settings):
    jev.restart(
        JEV_PROVIDER=provider, TYPESAFE_API_URL=api.url + PATHS[provider], CLOUDFLARE_ACCOUNT_ID="a1", **settings
    )


@pytest.mark.parametrize(
    ("provider", "path", "variable", "latest", "pinned", "usd_per_mtok"),
    [
        ("openrouter", "/api/v1", "OPENROUTER_API_KEY", "~typesafe/jev-latest", "typesafe/jev-1.13", 0.05),
        ("vercel", "/typesafe/v1", "AI_GATEWAY_API_KEY", "typesafe-ai/jev", "typesafe-ai/jev-1.13.0", 0.05),
        ("cloudflare", "/client/v4", "CLOUDFLARE_API_TOKEN", "typesafe/jev", "typesafe/jev-1.13.0", 0.042),
    ],
)
def test_each_provider_has_its_own_key_models_envelope_and_cost(
    jev, api, provider, path, variable, latest, pinned, usd_per_mtok
):
    api.key = KEY
    jev.restart(
        JEV_PROVIDER=provider, TYPESAFE_API_URL=api.url + path, TYPESAFE_API_KEY="other", CLOUDFLARE_ACCOUNT_ID="a1"
    )
    with refused("authentication"):
        jev.ask(STATE, {"q": REFUND})
    assert "authorization" not in api.received[-1][0]
    jev.restart(**{variable: KEY})
    result = jev.ask(STATE, {"q": REFUND})
    assert result["bridge"]["cost_usd"] == pytest.approx(api.totals.input_tokens * usd_per_mtok / 1e6)
    assert jev.ask(STATE, {"q": REFUND})["bridge"]["cached"]
    jev.ask(STATE, {"q": REFUND}, model="jev-1.13.0")
    assert [body["model"] for _, body in list(api.received)[1:]] == [latest, pinned]
    assert jev.call("jev_models")["default"] == latest


def test_another_model_on_this_machine_is_free_never_packed_and_cached_by_whole_request(jev, api):
    api.version = "nimble"
    jev.restart(TYPESAFE_DEFAULT_MODEL="nimble")
    assert jev.ask(STATE, {"a": REFUND})["bridge"]["cost_usd"] == 0
    assert jev.ask(STATE, {"a": REFUND})["bridge"]["cached"]
    jev.ask(STATE, {"a": REFUND, "b": MOOD})
    assert list(api.received[-1][1]["questions"]) == ["a", "b"]
    assert jev.map(None, {"a": REFUND}, items=["x", "y"], layout="packed")["layout"]["used"] == "single"


def test_a_local_model_gets_a_long_item_in_chunks_of_up_to_two_thousand_tokens(jev, api, project):
    api.version = "nimble"
    (project / "long.md").write_text("".join(f"some words on line {n}\n" for n in range(1000)), encoding="utf-8")
    assert jev.map("long.md", {"q": REFUND}, model="nimble")["counts"]["judged"] == 1
    assert max(estimate_tokens(body["state"]["item"]["text"]) for _, body in api.received) <= 2000


@pytest.mark.parametrize("written", ["jev-1.16.0", "jev-1.16", "typesafe-ai/jev-1.16.0", "typesafe/jev-1.16-20261216"])
@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("typesafe", "jev-1.16.0"),
        ("openrouter", "typesafe/jev-1.16"),
        ("vercel", "typesafe-ai/jev-1.16.0"),
        ("cloudflare", "typesafe/jev-1.16.0"),
    ],
)
def test_a_version_is_sent_in_the_providers_spelling(jev, written, provider, sent):
    jev.restart(JEV_PROVIDER=provider, TYPESAFE_BASE_URL="", CLOUDFLARE_ACCOUNT_ID="a1")
    request = jev.map(None, {"q": REFUND}, items=["a"], model=written, dry_run=True)["request"]
    assert request["model"] == sent


def test_a_gateway_that_is_named_only_by_its_address_gets_the_name_as_written(jev, api):
    jev.ask(STATE, {"q": REFUND}, model="typesafe/jev-1.16")
    assert api.received[-1][1]["model"] == "typesafe/jev-1.16"


def test_an_alias_that_the_provider_lacks_is_refused_with_a_name_that_works(jev, api):
    assert "1.16" in jev.ask(STATE, {"q": REFUND}, model="jev-preview")["model"]
    _use(jev, api, "vercel")
    with refused("validation", "no jev-preview", "jev-1.16.0"):
        jev.ask(STATE, {"q": REFUND}, model="jev-preview")


@pytest.mark.parametrize(
    ("answering", "warns"), [("typesafe/jev-1.14-20261014", False), ("typesafe/jev-1.16-20261216", True)]
)
def test_thresholds_hold_for_the_same_version_at_another_provider(answering, warns):
    tuned = {"q": Threshold(accept=0.8, model="jev-1.14.0").with_checksum()}
    assert bool(drift_warnings(tuned, {"q": Noul("Is it?")}, None, answering)) == warns


def test_a_refusal_leaves_the_other_questions_of_an_ask_answered_and_cached(jev, api):
    api.faults.distort = lambda answer, _: {"type": "refusal"} if answer["type"] == "noul" else answer
    result = jev.ask(STATE, {"refund": REFUND, "team": TEAM})
    assert list(result["answers"]) == ["team"]
    assert result["bridge"]["refused"] == ["refund"]
    jev.review(id=result["bridge"]["call_id"], verdict="correct")
    with refused("refusal", "refund"):
        jev.ask(STATE, {"refund": REFUND})

    api.faults.distort = lambda answer, _: answer
    assert list(jev.ask(STATE, {"refund": REFUND, "team": TEAM})["answers"]) == ["refund", "team"]
    assert list(api.received[-1][1]["questions"]) == ["refund"]


def test_a_refusal_in_a_pack_costs_no_second_request(jev, api):
    api.faults.distort = lambda answer, _: {"type": "refusal"} if answer["noul"] > 0.5 else answer
    items = [f"Hello {n}" for n in range(40)] + ["Give me a refund of my money"]
    run = jev.map(None, {"refund": REFUND}, items=items, layout="packed", model="jev-1.14.0-simulated")
    assert (run["counts"]["judged"], run["counts"]["failed"]) == (40, 1)
    assert run["failed"][0]["kind"] == "refusal"
    assert api.totals.requests == 1


def test_a_local_model_gets_time_to_load_unless_the_user_set_a_timeout(jev, api, monkeypatch):
    monkeypatch.setattr("jev_plugin.api.client._TIMEOUT_S", 0.05)
    monkeypatch.setattr("jev_plugin.api.client._CALL_LIMIT_S", 0.1)
    api.version, api.latency_s = "nimble", 0.4
    assert jev.ask(STATE, {"q": REFUND}, model="nimble")["bridge"]["attempts"] == 1
    jev.restart(TYPESAFE_TIMEOUT_MS=50)
    with refused("timeout"):
        jev.ask("Another text", {"q": REFUND}, model="nimble")


def test_ollamas_overflow_is_too_large(jev, api):
    api.faults.queued.append(Refusal(400, {"error": "prompt is longer than the context; input is never truncated"}))
    with refused("too_large"):
        jev.ask(STATE, {"q": REFUND})


@pytest.mark.parametrize("provider", ["typesafe", "openrouter"])
def test_another_hosted_model_has_its_own_price_and_is_not_cut_small(jev, api, project, provider):
    api.version = LUNA
    _use(jev, api, provider)
    (project / "long.md").write_text("".join(f"some words on line {n}\n" for n in range(1000)), encoding="utf-8")
    estimate = jev.map("long.md", {"q": REFUND}, model=LUNA, dry_run=True)["estimate"]
    assert estimate["requests"] == 1
    assert estimate["cost_usd"] == pytest.approx(estimate["tokens"] * 0.10 / 1e6, rel=0.01)


def test_an_unknown_price_is_assumed_aloud_until_it_is_reported_or_set(jev, api):
    api.version = "acme/judge-2.0"
    _use(jev, api, "cloudflare")
    bridge = jev.ask(STATE, {"q": REFUND}, model=api.version)["bridge"]
    assert bridge["cost_usd"] == pytest.approx(api.totals.input_tokens * 0.25 / 1e6)
    assert "price of acme/judge-2.0 is not known" in bridge["warnings"][-1]

    _use(jev, api, "vercel")
    assert "warnings" not in jev.ask(STATE, {"q": REFUND}, model=api.version)["bridge"]
    _use(jev, api, "cloudflare", TYPESAFE_USD_PER_MTOK=0)
    assert jev.ask("Another text", {"q": REFUND}, model=api.version)["bridge"]["cost_usd"] == 0


def test_a_question_that_is_always_refused_stops_the_run(jev, api):
    api.faults.distort = lambda answer, _: {"type": "refusal"} if answer["type"] == "noul" else answer
    with refused("refusal", "refund"):
        jev.map(None, {"team": TEAM, "refund": REFUND}, items=[f"text {n}" for n in range(150)])
    assert api.totals.requests < 70


def test_a_price_that_was_reported_for_one_name_of_jev_guards_the_cap_under_another(jev, api, monkeypatch):
    monkeypatch.setattr("jev_plugin.simulator.server._GATEWAY_USD_PER_TOKEN", 0.5e-6)
    _use(jev, api, "openrouter")
    jev.ask(STATE, {"q": REFUND}, model="jev-1.13.0")
    with refused("budget"):
        jev.map(None, {"q": REFUND}, items=[f"text {n}" for n in range(30)], max_cost_usd=0.001)
    assert api.totals.requests == 1


def test_one_request_learns_an_unknown_price_before_the_others_go(jev, api, monkeypatch):
    monkeypatch.setattr("jev_plugin.simulator.server._GATEWAY_USD_PER_TOKEN", 5e-6)
    api.version = "acme/judge-2.0"
    _use(jev, api, "vercel")
    run = jev.map(None, {"q": REFUND}, items=[f"text {n}" for n in range(30)], model=api.version, max_cost_usd=0.005)
    assert run["cost_usd"] <= 0.005
