"""Each documented limit is where the docs say it is."""

import json

import pytest

from jev_plugin.model.tokens import estimate_tokens
from tests.support.samples import REFUND, STATE
from tests.support.session import refused

ASKED = {"q": REFUND}


def _nested(levels):
    return json.loads("[" * levels + '"text"' + "]" * levels)


def test_a_request_takes_two_thousand_questions(jev):
    questions = {f"q{n}": REFUND for n in range(2000)}
    assert len(jev.ask(STATE, questions)["answers"]) == 2000
    with refused("validation", "2001 questions"):
        jev.ask(STATE, questions | ASKED)


def test_a_state_takes_fifty_eight_levels_of_nesting(jev):
    assert jev.ask(_nested(58), ASKED)["answers"]
    with refused("validation", "nested"):
        jev.ask(_nested(59), ASKED)


def test_a_review_takes_a_thousand_items(jev):
    run = jev.map(None, ASKED, items=[STATE] * 1001)
    reviews = [{"ref": str(n), "verdict": "correct"} for n in range(1, 1002)]
    with refused("validation", "1001 entries"):
        jev.review(run_id=run["run_id"], items=reviews)
    assert jev.review(run_id=run["run_id"], items=reviews[:1000])["reviewed"] == 1000


def test_a_page_has_twenty_items_of_a_hundred_and_twenty_characters(jev):
    page = jev.results(jev.map(None, ASKED, items=["x" * 500] * 21))
    assert [len(item["excerpt"]) for item in page["items"]] == [120] * 20


def test_a_file_that_is_judged_whole_or_in_chunks_is_at_most_32_mib(jev, project):
    (project / "big.md").write_bytes(b"word\n" * (32 * 2**20 // 5 + 1))
    with refused("too_large", "32 MiB"):
        jev.map("big.md", ASKED, dry_run=True)


def test_a_yaml_set_is_at_most_one_mib(jev, project):
    (project / "set.yaml").write_text(f"questions: {ASKED}\n# {'x' * 2**20}\n", encoding="utf-8")
    with refused("too_large", "1 MiB"):
        jev.ask(STATE, set="set.yaml")


@pytest.mark.parametrize(("mebibytes", "is_served"), [(15.9, True), (16.1, False)])
def test_a_message_may_be_sixteen_mib(serve, mebibytes, is_served):
    server = serve()
    server.write(b'{"jsonrpc":"2.0","id":9,%s"method":"ping"}' % (b" " * int(mebibytes * 2**20)))
    assert ("result" in server.read()) == is_served


def test_a_chunk_is_about_five_hundred_tokens(jev, api, project):
    (project / "long.md").write_text("".join(f"some words on line {n}\n" for n in range(1000)), encoding="utf-8")
    jev.map("long.md", ASKED, unit="chunk")
    assert 400 < max(estimate_tokens(body["state"]["item"]["text"]) for _, body in api.received) <= 550


@pytest.mark.parametrize("question_count", [2, 3, 6, 12])
def test_a_maps_reply_is_at_most_six_thousand_characters(jev, question_count):
    items = [f"Refund my payment {n}{' word' * 60}" for n in range(40)]
    run = jev.map(None, {f"q{n}": REFUND for n in range(question_count)}, items=items, top=30)
    assert len(json.dumps(run, separators=(",", ":"), ensure_ascii=False)) <= 6000
