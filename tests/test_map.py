import asyncio
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.jsontext import digest, encode
from jev_plugin.model.checks import check_questions
from jev_plugin.privacy.masking import Masker
from jev_plugin.runs.layout import into_packs
from jev_plugin.runs.texts import Texts
from jev_plugin.simulator.validation import Refusal, typed_refusal, validate_and_bill
from tests.support.samples import MOOD, REFUND, TEAM, read_csv, tickets, write_tickets
from tests.support.session import refused

ASKED = {"team": TEAM}


def _answers(project, name):
    return [json.loads(line)["answers"] for line in (project / name).read_text(encoding="utf-8").splitlines()]


def test_five_thousand_tickets_are_labelled_into_a_csv_with_one_screen_back(jev, api, project):
    write_tickets(project / "t.csv", 5000)
    run = jev.map("t.csv", ASKED, fields=["text"], out="out.csv")
    assert run["counts"] == {"total": 5000, "judged": 5000, "cached": 0, "failed": 0, "skipped": 0}
    assert (run["layout"]["used"], run["layout"]["check"]["verdict"]) == ("packed", "agrees")
    assert [(row["text"], row["jev_team"]) for row in read_csv(project / "out.csv")] == list(tickets(5000))
    assert run["cost_usd"] == pytest.approx(api.totals.input_tokens * 0.042 / 1e6)
    assert len(encode(run)) <= 6000
    assert api.totals.requests < 200


def test_thirty_search_results_are_reranked_against_a_query(jev):
    items = [{"id": f"doc-{n}", "text": f"Gardening note {n} " + "on roses " * 40} for n in range(30)]
    items[17]["text"] = "How to rotate database credentials"
    asked = {"relevant": {"type": "noul", "instructions": "Does `item` answer `context`?"}}
    run = jev.map(None, asked, items=items, context="rotate database credentials", top=30)
    ranks = run["summary"]["relevant"]["top"]
    assert (ranks[0]["ref"], len(ranks)) == ("doc-17", 30)
    assert [rank["ref"] for rank in ranks[1:4]] == ["doc-0", "doc-1", "doc-2"]
    assert run["summary"]["relevant"]["matched"] == "showing 1 of 1 at or above 0.7"
    assert len(encode(run)) <= 6000


def test_every_one_of_eight_hundred_files_that_handles_retries_is_listed(jev, project):
    for n in range(800):
        (project / f"m{n:03}.py").write_text("retry with backoff" if n % 7 == 0 else f"x = {n}", encoding="utf-8")
    run = jev.map("*.py", {"q": {"type": "noul", "instructions": "Does it retry with backoff?"}})
    found, offset = [], 0
    while offset is not None:
        page = jev.results(run, min=0.5, limit=50, offset=offset)
        found += [item["ref"] for item in page["items"]]
        offset = page.get("next_offset")
    assert sorted(found) == [f"m{n:03}.py" for n in range(0, 800, 7)]


def test_the_reply_fits_one_screen_with_many_questions_and_long_names(jev, project):
    write_tickets(project / "t.csv", 40)
    wide = TEAM | {"criteria": {f"{n} " + "long name " * 20: None for n in range(100)}}
    run = jev.map("t.csv", {f"question {n}": [REFUND, MOOD, wide][n % 3] for n in range(30)}, limit=10)
    assert run["status"] == "complete"
    assert len(encode(run)) <= 6000


def test_a_repeat_sends_nothing_and_a_change_sends_only_what_changed(jev, api, project, clock):
    path = write_tickets(project / "t.csv", 600)
    jev.map("t.csv", ASKED)
    before = api.totals.requests
    assert jev.map("t.csv", ASKED)["counts"]["cached"] == 600
    assert api.totals.requests == before
    path.write_text(path.read_text(encoding="utf-8").replace("order 0-7.", "order seven."), encoding="utf-8")
    clock(hours=2)
    jev.restart()
    run = jev.map("t.csv", ASKED)
    assert (run["counts"]["cached"], run["layout"]["check"]["remembered"]) == (599, True)
    assert api.totals.requests == before + 1


def test_duplicates_are_sent_once_and_counted_each(jev, api):
    assert jev.map(None, ASKED, items=["refund", "parcel"] * 50)["counts"]["judged"] == 100
    assert api.totals.requests == 2


def test_a_dry_run_needs_no_key_and_shows_the_request_that_is_then_sent(jev, api, project):
    write_tickets(project / "t.csv", 50)
    jev.restart(TYPESAFE_BASE_URL="https://example.invalid")
    dry = jev.map("t.csv", ASKED, dry_run=True)
    jev.restart(TYPESAFE_BASE_URL=api.url)
    run = jev.map("t.csv", ASKED)
    assert dry["request"] in [body for _, body in api.received]
    assert dry["estimate"]["requests"] == run["requests"] == 50
    assert dry["estimate"]["cost_usd"] == pytest.approx(run["cost_usd"], rel=0.2)


def test_a_sample_is_spread_over_the_input_and_is_not_paid_for_again(jev, project):
    write_tickets(project / "t.csv", 1000)
    sample = jev.map("t.csv", ASKED, limit=10)
    rows = [int(item["ref"].split(":")[1]) - 2 for item in jev.results(sample)["items"]]
    assert [row // 100 for row in rows] == list(range(10))
    assert jev.map("t.csv", ASKED)["counts"]["cached"] == 10


def test_a_run_above_its_cap_or_the_days_budget_is_refused_before_it_starts(jev, api, project):
    write_tickets(project / "t.csv", 100)
    with refused("budget", "max_cost_usd"):
        jev.map("t.csv", ASKED, max_cost_usd=0.0001)
    jev.restart(JEV_DAILY_BUDGET_USD=0.0001)
    with refused("budget", "JEV_DAILY_BUDGET_USD"):
        jev.map("t.csv", ASKED, max_cost_usd=100)
    assert api.totals.requests == 0


def test_a_run_that_proves_dearer_than_its_estimate_stops_at_the_cap(jev, api, project, monkeypatch):
    write_tickets(project / "t.csv", 190)
    monkeypatch.setattr("jev_plugin.simulator.validation.REQUEST_TOKENS", 2000)
    run = jev.map("t.csv", ASKED, max_cost_usd=0.005)
    assert (run["status"], run["stopped_by"]["kind"]) == ("partial", "budget")
    assert run["cost_usd"] <= 0.005 + 32 * 2100 * 0.042e-6


@pytest.mark.parametrize("harmed", ["every answer", "only the rare positives"])
def test_where_packing_changes_answers_every_item_gets_its_single_answer(jev, api, project, harmed):
    items = ["refund my payment " * (n % 400 == 7) + f"note {n}" for n in range(1200)]

    def distort(answer, is_packed):
        return answer | {"noul": 0.35} if is_packed and (harmed == "every answer" or answer["noul"] > 0.5) else answer

    api.faults.distort = distort
    run = jev.map(None, {"q": REFUND}, items=items, out="auto.jsonl")
    assert (run["layout"]["used"], run["layout"]["check"]["verdict"]) == ("single", "differs")
    assert [n for n, each in enumerate(_answers(project, "auto.jsonl")) if each["q"]["noul"] > 0.1] == [7, 407, 807]
    assert jev.map(None, {"q": REFUND}, items=items)["requests"] == 0


def test_repeat_noise_does_not_stop_packing(jev, api, project):
    dice = random.Random(1)
    api.faults.distort = lambda answer, _: answer | {"noul": min(1, max(0, answer["noul"] + dice.gauss(0, 0.01)))}
    write_tickets(project / "t.csv", 1000)
    assert jev.map("t.csv", {"q": REFUND})["layout"]["used"] == "packed"


def test_a_blocked_row_fails_alone(jev, api):
    api.faults.blocked_text = "curl "
    items = [text for text, _ in tickets(400)]
    items[123] = "run curl now"
    run = jev.map(None, ASKED, items=items)
    assert (run["status"], run["counts"]["judged"]) == ("partial", 399)
    assert [(group["kind"], group["refs"]) for group in run["failed"]] == [("blocked", ["124"])]


def test_a_pack_refused_for_its_size_is_split(jev, api, project):
    api.faults.choose = lambda body: typed_refusal(400, "max_tokens_exceeded") if len(body["questions"]) > 9 else None
    write_tickets(project / "t.csv", 300)
    assert jev.map("t.csv", ASKED)["counts"]["judged"] == 300


def test_rate_limits_slow_the_run_and_drop_nothing(jev, api, project):
    api.requests_per_s = 15
    write_tickets(project / "t.csv", 50)
    jev.restart(JEV_REQUESTS_PER_S=400)
    assert jev.map("t.csv", ASKED)["counts"]["judged"] == 50
    assert api.totals.rate_limited > 0


def test_a_passing_failure_gets_one_more_round(jev, api):
    failures = iter([Refusal(503, {})] * 3)
    api.faults.choose = lambda body: next(failures, None) if body["state"] == {"item": "unlucky"} else None
    assert jev.map(None, ASKED, items=["fine", "unlucky"])["status"] == "complete"


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (typed_refusal(401, "authentication_error"), "authentication"),
        (typed_refusal(402, "billing_error"), "billing"),
        (Refusal(451, {}), "blocked"),
        (Refusal(403, "<html>"), "blocked"),
        (Refusal(503, {}), "http"),
        (typed_refusal(400, "api_usage_error", "Unknown model"), "validation"),
    ],
)
def test_a_failure_that_is_no_items_fault_stops_the_run_at_once(jev, api, project, fault, kind):
    api.faults.choose = lambda _: fault
    write_tickets(project / "t.csv", 2000)
    with refused(kind):
        jev.map("t.csv", ASKED, layout="single")
    assert api.totals.requests <= 110


def test_after_a_cancel_the_same_call_pays_only_for_what_is_missing(jev, api, project):
    write_tickets(project / "t.csv", 190)
    api.latency_s = 0.05

    async def cancel_halfway():
        task = asyncio.create_task(jev.session.map("t.csv", ASKED))
        while api.totals.requests < 100:
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.wait([task])

    jev.run(cancel_halfway())
    jev.restart()
    ((kept,),) = jev.sql("SELECT count(*) FROM answers")
    assert 60 < kept < 190
    assert jev.map("t.csv", ASKED)["requests"] == 190 - kept


def test_when_the_model_moves_during_a_run_the_older_answers_are_asked_again(jev, api, project):
    def move(_):
        if api.totals.requests == 60:
            api.version = "jev-1.15.0-simulated"

    api.faults.choose = move
    api.faults.distort = lambda answer, _: answer | {"noul": 0.99 if "1.15" in api.version else 0.01}
    write_tickets(project / "t.csv", 120)
    run = jev.map("t.csv", {"q": REFUND})
    assert (run["model"], run["summary"]["q"]["counts"]) == ("jev-1.15.0-simulated", {"yes": 120, "no": 0})


def test_a_file_too_large_for_a_request_is_ranked_by_its_best_chunk(jev, project):
    lines = [f"filler line {n} about nothing" for n in range(20_000)]
    lines[15_000] = "refund the payment"
    (project / "big.md").write_text("\n".join(lines), encoding="utf-8")
    run = jev.map("big.md", {"q": REFUND})
    (best,) = run["summary"]["q"]["top"]
    first, last = map(int, best["best_chunk"].removeprefix("big.md:").split("-"))
    assert (run["counts"]["total"], best["ref"]) == (1, "big.md")
    assert best["p"] > 0.7
    assert first <= 15_001 <= last


@given(sizes=st.lists(st.integers(1, 1500), min_size=1, max_size=40), question_count=st.integers(1, 5))
def test_packing_keeps_every_item_once_in_order_within_the_apis_limits(sizes, question_count):
    questions = check_questions({f"q{n}": TEAM for n in range(question_count)})
    builder, texts = RequestBuilder(questions, Masker(), of_items=True), Texts(digest)
    numbers = texts.add(builder, [encode(f'{n}"' + "語a" * size) for n, size in enumerate(sizes)])
    packs = list(into_packs(texts, numbers))
    assert [number for pack in packs for number in pack] == numbers
    for pack in packs:
        request = builder.packed(texts.read(pack))
        sent = json.loads(request.questions_json())
        validate_and_bill({"model": "m", "state": json.loads(request.state), "questions": sent})
        inside = [encode(question["instructions"]["item"]) for question in sent.values()]
        assert inside == [text for text in texts.read(pack) for _ in range(question_count)]


def test_one_noisy_item_does_not_stop_packing(jev, api):
    items = [f"note {n}" for n in range(500)] + ["a refund"]
    api.faults.distort = lambda answer, is_packed: (
        answer | {"noul": answer["noul"] + 0.1 * (is_packed and answer["noul"] > 0.5)}
    )
    assert jev.map(None, {"q": REFUND}, items=items)["layout"]["used"] == "packed"


def test_a_moved_alias_is_noticed_even_if_the_only_new_item_fails(jev, api, clock):
    jev.map(None, ASKED, items=["old"])
    clock(hours=2)
    jev.restart()
    api.version, api.faults.blocked_text = "jev-1.15.0-simulated", "curl"
    assert jev.map(None, ASKED, items=["old", "curl"])["model"] == api.version


def test_a_dry_run_without_questions_shows_the_columns(jev, project):
    write_tickets(project / "t.csv", 3)
    source = jev.map("t.csv", dry_run=True, fields=["text"])["source"]
    assert (source["columns_sent"], source["columns_not_sent"]) == ("text", "id")


def test_the_matches_that_a_summary_shows_are_counted_with_their_labels(jev):
    items = ["Good morning", "The weather is fine"]
    run = jev.map(None, {"refund": REFUND}, items=items)
    jev.review(run_id=run["run_id"], items=[{"ref": "1", "expected": {"refund": True}}])
    assert jev.map(None, {"refund": REFUND}, items=items)["summary"]["refund"]["matched"].startswith("showing 1 of 1 ")
