import argparse
import json
import json.decoder
import re
import tokenize
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.jsontext import encode
from jev_plugin.privacy.detection.names import names_a_secret
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.secret_patterns import find_secrets
from tests.masking_corpus import HARMLESS, HEX_SECRET, RULES, SECRET, WITH_SECRETS, filled
from tests.support.samples import REFUND
from tests.support.session import stored_bytes

# Built from pieces, so that no scanner takes this file for a leak.
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
PRIVATE_KEY = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("template", "secret", "mask"),
    [
        ("connect postgres://app:{}@db/main failed", "hunter2pass", "[password 1]"),
        ("Authorization: Bearer {}", "abc123def456ghi789", "[token 1]"),
        ("aws_id = {}", "AKIA" + "IOSFODNN7EXAMPL3", "[aws key 1]"),
        ("+token {}", "ghp_" + "a1B2" * 9, "[github token 1]"),
        ('client = Client("{}")', "sk-" + "proj-a1b2c3d4e5f6g7h8i9j0k1", "[api key 1]"),
        ('password = "{}"', "correct-horse", "[password 1]"),
        ('{{"api_key": "{}"}}', "9f8e7d6c5b4a", "[api key 1]"),
        ("DB_PASSWORD={}", "swordfish", "[password 1]"),
        ("MAIL_API_KEY={}\n", "SG.aB3dE.qR7sT", "[api key 1]"),
        ("export DB_PASS={}", "Xk29&fjq8.z", "[password 1]"),
        ("  POSTGRES_PASSWORD: {}", "correcthorse", "[password 1]"),
        ("Server=db;Uid=app;Pwd={};", "hunter2pass", "[password 1]"),
        ("password: {}", "SuperSecretPass", "[password 1]"),
        ("password: {}", "p@ss(w0rd).2024x", "[password 1]"),
        ("Server=db;Password={};", "MyPass_word1", "[password 1]"),
        ('- name: DB_PASSWORD\n  value: "{}"', "S3cr3tP4ss", "[password 1]"),
        ("config['password'] = '{}'", "S3cr3tP4ss", "[password 1]"),
        ('const password: string = "{}";', "S3cr3tP4ss", "[password 1]"),
        ("define('DB_PASSWORD', '{}');", "S3cr3tP4ss", "[password 1]"),
        ("<password>{}</password>", "S3cr3tP4ss", "[password 1]"),
        ("mysql --password {} -h db", "S3cr3tP4ss", "[password 1]"),
        ("ENV DB_PASSWORD {}", "S3cr3tP4ss", "[password 1]"),
        ("Authorization: Token {}", "9944b09199c62bcf9418ad84", "[token 1]"),
        ("postgres://user:{}@host/db", "password", "[password 1]"),
        ("redis://user:{}@host", "yourPa55", "[password 1]"),
        ("amqp://user:{}@host", "123#it's", "[password 1]"),
        ("DB_PASSWORD={} ./run.sh", "swordfish", "[password 1]"),
        ("password: {}  # production", "swordfish", "[password 1]"),
        ("my password is {}, I think", "^hz)U=5k4$Nl", "[password 1]"),
        ("I changed my password to {}.", "2024summer", "[password 1]"),
        ("\x1b[93m{}\x1b[0m", "ghp_" + "a1B2" * 9, "[github token 1]"),
        ("GET /feed?token={}&page=2", "9a8b7c6d5e4f", "[token 1]"),
    ],
)
def test_a_secret_becomes_a_mask_that_says_what_it_hides(template, secret, mask):
    assert Masker().text(template.format(secret)) == template.format(mask)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_finds_its_own_example(rule):
    assert [finding.rule for finding in find_secrets(filled(rule.example))] == [rule.name]


def test_no_two_rules_share_a_name():
    assert len({rule.name for rule in RULES}) == len(RULES)


@pytest.mark.parametrize("secret", [SECRET, HEX_SECRET], ids=["short", "hex"])
@pytest.mark.parametrize("template", WITH_SECRETS)
def test_a_secret_of_the_corpus_is_masked_and_nothing_beside_it(template, secret):
    masked = Masker().text(filled(template, secret))
    assert re.sub(r"\[[a-z ]+ 1\]", "▮", masked) == re.sub(r"<S>/<S>|<S>=*|<W>", "▮", template)


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_of_the_corpus_passes_unchanged(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    "row",
    [
        {"name": "DB_PASSWORD", "value": "swordfish"},
        {"Value": SECRET, "Key": "stripe_api_key"},
        {"env": [{"name": "AZURE_OPENAI_KEY", "value": SECRET}]},
        {"DB_PASSWORD_PROD": "swordfish"},
        {"Wi-Fi password": "swordfish"},
        {"What is your password?": SECRET},
        {"api_keys": {"billing": SECRET}},
        {"passwords": [SECRET]},
        {"headers": {"Cookie": f"sid={SECRET}; theme=dark"}},
        {"headers": [["X-Api-Key", SECRET]]},
        {"Authorization": f"Bearer {SECRET}"},
        {"args": ["run", "--token", SECRET]},
        {f"postgres://app:{SECRET}@db": "a column's name"},
    ],
    ids=encode,
)
def test_a_secret_in_a_parsed_row_is_masked(row):
    assert not re.search(f"{SECRET}|swordfish", encode(Masker().content(row)))
    assert Masker().suspects([encode(row)]) == {0}


MENTIONS = [
    "How easy was it to reset your password",
    "Did you receive the token?",
    "Rate our API key",
    "Ease of changing password",
    "Forgot password",
    "Password strength",
    "password_reset",
    "q3_password",
    "has_password",
    "trade_secret",
    "Company secret",
    "QA_PASS",
    "Boarding pass",
    "Issue key",
    "key",
    "Prior authorization",
]


@pytest.mark.parametrize("answer", ["Very easy", "Impossible", "Straightforward", "FAILED", "2026-01-04", "PROJ-1234"])
@pytest.mark.parametrize("column", MENTIONS)
def test_a_column_that_only_mentions_a_secret_keeps_its_values(column, answer):
    assert Masker().content({column: answer}) == {column: answer}


@pytest.mark.parametrize("column", MENTIONS)
def test_a_column_that_only_mentions_a_secret_does_not_name_one(column):
    assert not names_a_secret(column)


@pytest.mark.parametrize("column", ["password", "Admin Password", "pwd", "API key", "clientSecret", "access_token_2"])
def test_a_column_of_secrets_names_one(column):
    assert names_a_secret(column)


def test_two_fields_that_mask_to_the_same_name_both_keep_their_values():
    row = {f"password={SECRET}": 1, "password=[password 1]": 2}
    assert Masker().content(row) == {"password=[password 1]": 1, "password=[password 1] (2)": 2}


def test_a_private_key_is_masked_without_moving_the_lines_after_it():
    assert Masker().text(f"a\n{PRIVATE_KEY}\nb") == "a\n[private key 1]\n\n\n\nb"


def test_a_field_is_masked_by_its_name():
    assert Masker().content({"password": "one two three four five"}) == {"password": "[password 1]"}
    row = {
        "user": "ada",
        "Password": "$ecr3t words",
        "token": "comma",
        "Forgot password": "She cannot log in today",
        "api_key": {"value": "9f8e7d6c5b4a"},
    }
    assert Masker().content(row) == row | {"Password": "[password 1]", "api_key": {"value": "[api key 2]"}}


@pytest.mark.parametrize("module", [argparse, json.decoder, tokenize])
def test_ordinary_code_passes_unchanged(module):
    source = Path(module.__file__).read_text(encoding="utf-8")
    assert Masker().text(source) == source


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password and the token has expired. The secret is good coffee.",
        'password = os.environ["DB_PASSWORD"]',
        '{"url":"http://host:8080","by":"a@example.com"}',
        "    SECRET_KEY: SecretStr\nPWD=/srv/app",
        "PASSWORD: config.password\npassword: Optional[str]\nlogin(password=new_password)",
        "{'url':'http://host:8080','by':'a@example.com'} postgres://app:${DB_PASSWORD}@db",
        "http://localhost:3000?email=a@example.com",
        "token = self.next_token()",
        'api_key: "${API_KEY}"',
        "The bearer instrument is at https://example.com:8080/a@b",
    ],
)
def test_talk_about_secrets_passes_unchanged(text):
    assert Masker().text(text) == text


@given(st.text("abcdefghijklmnopqrstuvwxyz ,.\nこんにちは"))
def test_prose_passes_unchanged(text):
    assert Masker().text(text) == text


def test_a_masked_secret_is_neither_sent_nor_stored_and_option_names_come_back(jev, api, home):
    url = "postgres://app:hunter2pass@db/main"
    pick = {"type": "choice", "instructions": "Which one failed?", "criteria": [url, "cache"]}
    result = jev.ask(f"cannot reach {url}", {"pick": pick, "refund": REFUND})
    assert result["answers"]["pick"]["choice"] == url
    assert result["bridge"]["masked"] == {"password": 1}
    jev.restart()
    assert "hunter2pass" not in json.dumps(api.received[-1][1])
    assert b"hunter2pass" not in stored_bytes(home)
