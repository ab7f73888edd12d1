import json
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.samples import TEAM
from tests.support.session import query

SCHEMA = """
CREATE TABLE cache (key TEXT PRIMARY KEY);
CREATE TABLE calls (ts, requested_model, resolved_model, cached, questions, input_tokens, output_tokens,
    saved_input_tokens, saved_usd, latency_ms, cost_usd, status);
CREATE TABLE history (id PRIMARY KEY, ts, session, client, requested_model, resolved_model, cached, forced, status,
    error, latency_ms, attempts, input_tokens, output_tokens, cost_usd, question_count, certainty, state_hash,
    questions_hash, kept, preview, digest, answers, verdict, note, expected, reviewed_at);
CREATE TABLE payloads (hash PRIMARY KEY, body);
"""
ANSWERS = {
    "team": {
        "type": "choice",
        "choice": "billing",
        "confidence": 0.7,
        "probabilities": {"billing": 0.8, "shipping": 0.2, "technical": 0},
    }
}


@pytest.fixture
def bridge(home):
    path, now = home.with_name(".jev-bridge") / "jev.db", int(time.time() * 1000)
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)
        db.execute(
            "INSERT INTO calls VALUES (?, 'jev-latest', 'jev-1.14.0', 0, 1, 300, 20, 0, 0, 150, 0.01, 200)", [now]
        )
        db.executemany(
            "INSERT INTO payloads VALUES (?, ?)", [("s", '"Lost parcel"'), ("q", json.dumps({"team": TEAM}))]
        )
        for name, kept, expected in (("abcd1234-1", 1, '{"team":"shipping","typo":1}'), ("abcd1234-2", 0, None)):
            db.execute(
                """INSERT INTO history VALUES (?1, ?2, 'abcd1234', 'cli', 'jev-latest', 'jev-1.14.0', 0, 0, 200, NULL,
                   150, 1, 300, 20, 0.01, 1, 0.7, 's', 'q', ?3, NULL, NULL, ?4, 'incorrect', 'my note', ?5, ?2)""",
                [name, now, kept, json.dumps(ANSWERS), expected],
            )
    return path


def test_usage_history_and_reviews_come_in_once_and_the_file_is_untouched(cli, jev, bridge):
    before = bridge.read_bytes()
    first, again = (json.loads(cli("import", "--json").stdout) for _ in range(2))
    assert (first["usage_rows"], first["calls"], first["reviews"], again["already_imported"]) == (1, 2, 2, 3)
    call = jev.history(id="abcd1234-1")
    assert (call["state"], call["answers"], call["expected"]) == ("Lost parcel", ANSWERS, {"team": "shipping"})
    assert call["note"] == 'my note\nLabels that fit no question: {"typo":1}'
    assert jev.history(id="abcd1234-2")["verdict"] == "incorrect"
    assert jev.usage()["cost_usd"] == 0.01
    assert bridge.read_bytes() == before


def test_imported_calls_count_their_answers_and_latency(cli, jev, bridge):
    cached = "INSERT INTO calls VALUES (?, 'jev-latest', 'jev-1.14.0', 1, 3, 0, 0, 300, 0.01, 1, 0, 200)"
    query(bridge, cached, int(time.time() * 1000))
    cli("import")
    usage = jev.usage()
    assert usage["hit_rate"] == 0.75
    assert usage["live_latency_ms"]["p50"] == 150


def test_the_user_chooses_the_project(cli, jev, bridge, tmp_path):
    cli("import", bridge, "--project", tmp_path)
    assert jev.history()["total"] == 0
    assert {call["project"] for call in json.loads(cli("history", "--all", "--json").stdout)["calls"]} == {
        str(tmp_path.resolve())
    }


def test_another_file_is_refused(cli, examples):
    assert "jev-bridge database" in cli("import", "tickets.csv", status=1).stderr
