import email.utils
import json
import time
from compression import gzip, zstd

import httpx
import pytest

from jev_plugin.api.failures import retry_after_s
from jev_plugin.api.replies import Reply
from jev_plugin.model.answers import Answer, decode_answer
from jev_plugin.model.checks import check_questions
from jev_plugin.simulator import Simulator
from jev_plugin.simulator.validation import Refusal, typed_refusal
from tests.support.samples import MOOD, REFUND, STATE, TEAM
from tests.support.session import refused, stored_bytes

KEY = "test-key-0123456789abcdef"


@pytest.mark.parametrize(
    ("fault", "kind", "attempts", "words"),
    [
        (typed_refusal(400, "max_tokens_exceeded"), "too_large", 1, "size limit"),
        (
            Refusal(400, {"error": {"message": 'upstream: {"error_type":"max_tokens_exceeded"}'}}),
            "too_large",
            1,
            "size",
        ),
        (typed_refusal(400, "api_usage_error", "Unknown model: x"), "validation", 1, "Unknown model: x"),
        (typed_refusal(401, "authentication_error", "No."), "authentication", 1, "key was refused"),
        (typed_refusal(403, "authentication_error", "No."), "authentication", 1, "key is missing"),
        (typed_refusal(402, "billing_error", "Empty."), "billing", 1, "no credit"),
        (Refusal(403, "<html>Blocked</html>"), "blocked", 1, "key is not at fault"),
        (Refusal(403, "error code: 1010"), "blocked", 1, "whatever it sends"),
        (Refusal(451, {"title": "Unavailable", "status": 451}), "blocked", 1, "region"),
        (Refusal(404, {"detail": "Not Found"}), "http", 1, "TYPESAFE_BASE_URL"),
        (Refusal(408, ""), "timeout", 3, "Try again"),
        (Refusal(429, {"error": "Slow."}), "rate_limit", 3, "rate limit"),
        (Refusal(429, {}, {"retry-after": "18000"}), "rate_limit", 1, "300 minutes"),
        (typed_refusal(503, "model_unavailable", "Down."), "http", 3, "Down"),
        (typed_refusal(529, "system_overloaded", "Busy."), "http", 3, "overloaded"),
        ("reset", "network", 3, "connection broke"),
        ("cut", "network", 3, "connection broke"),
        ("stall", "timeout", 3, "TYPESAFE_TIMEOUT_MS"),
        (Refusal(200, "not json"), "invalid_response", 1, "is missing"),
    ],
)
def test_each_failure_has_its_kind_and_only_passing_ones_are_retried(jev, api, fault, kind, attempts, words):
    jev.restart(TYPESAFE_TIMEOUT_MS=500 if fault == "stall" else 10_000)
    api.faults.choose = lambda _: fault
    with refused(kind, words) as caught:
        jev.ask(STATE, {"q": REFUND})
    assert api.totals.requests == attempts
    if isinstance(fault, Refusal) and isinstance(fault.body, dict):
        assert (caught.value.status, caught.value.request_id[:4]) == (fault.status, "req_")


def test_a_retry_is_numbered_and_waits_as_long_as_the_server_asks(jev, api):
    api.faults.queued.extend([Refusal(429, {}, {"retry-after-ms": "150"}), Refusal(500, {})])
    bridge = jev.ask(STATE, {"q": REFUND})["bridge"]
    assert bridge["attempts"] == 3
    assert bridge["latency_ms"] >= 150
    assert [headers.get("x-typesafe-retry-count") for headers, _ in api.received] == [None, "1", "2"]


def test_retry_after_is_read_in_all_its_forms():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after_s({"retry-after": "1.5"}) == 1.5
    assert 590 < retry_after_s({"retry-after": email.utils.formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [retry_after_s({"retry-after": text}) for text in ("soon", "-1", "nan", "inf")] == [None] * 4


def test_the_connection_is_kept_between_calls(jev, api):
    for n in range(5):
        jev.ask(f"text {n}", {"q": REFUND})
    assert api.totals.connections == 1
    assert api.received[0][0]["user-agent"].startswith("jev-plugin/")


def test_a_redirect_is_not_followed(jev, api):
    with Simulator() as elsewhere:
        api.faults.queued.append(Refusal(307, {}, {"location": f"{elsewhere.url}/v1/systemone"}))
        with refused("http", "never followed"):
            jev.ask(STATE, {"q": REFUND})
        assert elsewhere.totals.connections == 0


def test_an_endless_reply_is_cut_off(jev, api):
    api.faults.queued.append(Refusal(200, "x" * (33 * 2**20)))
    with refused("invalid_response", "32 MiB"):
        jev.ask(STATE, {"q": REFUND})


@pytest.mark.parametrize(
    "body",
    [
        {"detail": [{"loc": ["body", "state"], "msg": "Bad", "input": "a very private sentence"}]},
        {"error": f"Cannot handle 'a very private sentence' sent with {KEY}"},
    ],
)
def test_an_error_that_repeats_the_state_or_the_key_leaks_neither(jev, api, home, body):
    jev.restart(TYPESAFE_API_KEY=KEY, TYPESAFE_HISTORY="full")
    api.faults.queued.append(Refusal(422, body))
    with refused("validation") as caught:
        jev.ask("a very private sentence", {"q": REFUND})
    jev.restart()
    assert "private" not in caught.value.message
    assert KEY[:10].encode() not in caught.value.message.encode() + stored_bytes(home)


def _read(question, answer):
    reply = Reply.parse(json.dumps({"answers": {"q": answer}}).encode(), None)
    return decode_answer(reply.answers(["q"], list(check_questions({"q": question}).values()))[0])


def _choice(choice, *probabilities):
    return {
        "type": "choice",
        "choice": choice,
        "probabilities": dict(zip(TEAM["criteria"], probabilities, strict=True)),
    }


def test_the_roundings_of_real_replies_are_accepted_as_they_are():
    assert _read(TEAM, _choice("shipping", 0.45, 0.44, 0.1)).pick == 1
    score = {"type": "score", "score": 1.04, "confidence": 1, "probabilities": {"2": 0, "1": 1, "0": 0}, "new": 1}
    assert _read(MOOD, score) == Answer(1, 1.04, 1, (0, 1, 0))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (REFUND, None),
        (REFUND, {"type": "noul", "noul": -1}),
        (REFUND, {"type": "noul", "noul": True}),
        (REFUND, {"type": "noul", "noul": float("nan")}),
        (TEAM, _choice("sales", 1, 0, 0)),
        (TEAM, _choice("billing", 0.1, 0.9, 0)),
        (TEAM, _choice("billing", 0.5, 0.1, 0)),
        (MOOD, {"type": "score", "score": 3, "probabilities": {"2": 1}}),
    ],
)
def test_an_impossible_answer_is_an_error(question, answer):
    with refused("invalid_response"):
        _read(question, answer)


def test_an_impossible_answer_is_charged_and_not_cached(jev, api):
    api.faults.distort = lambda answer, _: answer | {"noul": -1}
    with refused("invalid_response"):
        jev.ask(STATE, {"q": REFUND})
    api.faults.distort = lambda answer, _: answer
    assert not jev.ask(STATE, {"q": REFUND})["bridge"]["cached"]
    assert jev.usage()["input_tokens"] == api.totals.input_tokens


def test_a_request_to_this_machine_goes_through_no_proxy(jev, api):
    with Simulator() as proxy:
        jev.restart(http_proxy=proxy.url, no_proxy="")
        jev.ask(STATE, {"q": REFUND})
        assert (proxy.totals.connections, api.totals.requests) == (0, 1)


@pytest.mark.parametrize("codec", [gzip, zstd])
def test_the_simulator_takes_a_compressed_request_as_the_vendors_sdk_sends_it(api, codec):
    body = json.dumps({"model": "jev-latest", "state": STATE, "questions": {"q": REFUND}}).encode()
    headers = {"content-encoding": codec.__name__.removeprefix("compression.")}
    reply = httpx.post(f"{api.url}/v1/systemone", content=codec.compress(body), headers=headers, trust_env=False)
    assert reply.json()["answers"]["q"]["noul"] > 0.7
