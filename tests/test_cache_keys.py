"""An answer that a release has cached must be found by every later one, so its key is spelt out here."""

import hashlib
import json

import pytest

from tests.support.samples import REFUND, TEAM, write_csv

TEXT = 'Zoë said "no"\t\\ \x1f\x7f\u2028 😀'
TEXT_JSON = '"Zoë said \\"no\\"\\t\\\\ \\u001f\x7f\u2028 😀"'
NUMBERS = {"small": 1e-07, "large": 1e22, "whole": 1.0, "huge": 2**70, "none": None, "list": [True, 0.1]}
NUMBERS_JSON = '{"small":1e-07,"large":1e+22,"whole":1.0,"huge":1180591620717411303424,"none":null,"list":[true,0.1]}'
REFUND_JSON = '{"type":"noul","instructions":"Does the writer want a refund of a payment?"}'


@pytest.fixture
def assert_only_key(jev, api, home):
    def check(state, question, scope=""):
        text = f"{api.url}/v1/systemone '{api.version}'{scope}\n{state}\n{question}"
        key = hashlib.blake2b(text.encode(), key=(home / "jev.db.key").read_bytes(), digest_size=16).digest()
        assert jev.sql("SELECT key FROM answers") == [(key,)]

    return check


@pytest.mark.parametrize(("state", "state_json"), [(TEXT, TEXT_JSON), (NUMBERS, NUMBERS_JSON)])
def test_the_key_of_an_ask(jev, assert_only_key, state, state_json):
    jev.ask(state, {"q": REFUND})
    assert_only_key(state_json, REFUND_JSON)


def test_the_key_of_a_row_asked_alone(jev, project, assert_only_key):
    write_csv(project / "t.csv", [("text", "empty"), (f" {TEXT} ", "")])
    jev.map("t.csv", {"q": REFUND}, context="policy")
    assert_only_key(f'{{"context":"policy","item":{{"text":{TEXT_JSON},"empty":""}}}}', REFUND_JSON)


def test_the_key_of_a_json_row(jev, project, assert_only_key):
    (project / "t.jsonl").write_text(json.dumps(NUMBERS), encoding="utf-8")
    jev.map("t.jsonl", {"q": REFUND})
    assert_only_key(f'{{"item":{NUMBERS_JSON}}}', REFUND_JSON)


def test_the_key_of_a_file(jev, project, assert_only_key):
    (project / "a.py").write_bytes(b"one\r\ntwo\n")
    jev.map("*.py", {"q": REFUND})
    assert_only_key('{"item":{"path":"a.py","text":"one\\ntwo\\n"}}', REFUND_JSON)


def test_the_key_of_a_packed_item(jev, assert_only_key):
    jev.map(None, {"q": TEAM}, items=[TEXT], layout="packed")
    instructions = f'{{"item":{TEXT_JSON},"question":"Which team should handle `item`?"}}'
    criteria = '{"billing":"Refund, payment, invoice","shipping":"Parcel, courier","technical":"Crash, login"}'
    question = f'{{"type":"choice","instructions":{instructions},"criteria":{criteria}}}'
    assert_only_key('"Each question holds its own `item`."', question)


def test_the_key_for_another_model(jev, api, assert_only_key):
    api.version = "nimble"
    jev.ask("text", {"q": REFUND}, model="nimble")
    whole_request = hashlib.blake2b(f'{{"q":{REFUND_JSON}}}'.encode(), digest_size=16).hexdigest()
    assert_only_key('"text"', "0", scope=f" {whole_request}")
