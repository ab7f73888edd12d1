"""What holds for masking whatever the text: lines, repetition, screening and time."""

import subprocess
import sys
import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from jev_plugin.jsontext import encode
from jev_plugin.privacy.masking import Masker
from tests.masking_corpus import ALL_TEXTS, CONTEXT_RULES, SECRET, filled

# Whole cases, their halves, and the characters that JSON escapes or that change length in lower case.
_cases = st.integers(0, len(ALL_TEXTS) - 1).map(lambda position: ALL_TEXTS[position])
_pieces = st.one_of(
    _cases,
    st.builds(lambda text, cut: text[:cut], _cases, st.integers(0, 40)),
    st.builds(lambda text, cut: text[cut:], _cases, st.integers(0, 40)),
    st.sampled_from([SECRET, "password", "name", "value", "Cookie", "--token", "own\\key\t1"]),
    st.text("\n\r\t\x08\x1b\\\"' -.:=İK😀", max_size=3),
)
_texts = st.lists(_pieces, max_size=4).map("".join)
_items = st.recursive(
    _texts | st.integers(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_texts, inner), max_leaves=4
)


@seed(1)
@settings(max_examples=500, deadline=None)
@given(_texts)
def test_line_breaks_are_kept(text):
    assert Masker().text(text).count("\n") == text.count("\n")


@seed(1)
@settings(max_examples=500, deadline=None)
@given(_items)
def test_masking_again_changes_nothing(item):
    masked = Masker().content(item)
    assert Masker().content(masked) == masked


@seed(1)
@settings(max_examples=500, deadline=None)
@given(st.lists(_items, max_size=5))
def test_every_item_that_masking_changes_is_a_suspect(items):
    masker = Masker("own\\key\t1")
    changed = {position for position, item in enumerate(items) if masker.fork().content(item) != item}
    assert changed <= masker.suspects([encode(item) for item in items])


@pytest.mark.parametrize("before", ["", "\n", "\n-", "\x1b", "\x08", "\\n", "%20", "\x1b[93m", "İ ", "see."])
def test_every_text_of_the_corpus_that_masking_changes_is_a_suspect(before):
    texts = [before + text for text in ALL_TEXTS]
    changed = {position for position, text in enumerate(texts) if Masker().text(text) != text}
    assert changed <= Masker().suspects([encode(text) for text in texts])


def test_ordinary_rows_are_no_suspects():
    rows = [
        "I was charged twice on my credit card",
        {"author": "ann@example.test", "url": "https://example.test/a", "text": "The passenger's keyboard broke"},
        {"id": "550e8400-e29b-41d4-a716-446655440000", "text": "請求書が届いていません"},
    ]
    assert Masker().suspects([encode(row) for row in rows]) == set()


def test_importing_compiles_no_pattern():
    code = "import jev_plugin.privacy.masking as m, jev_plugin.privacy.detection.scanning as s; "
    code += "print(s.regex.cache_info().currsize)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0"


def _growth(unit, repeats):
    """How many times longer sixteen times the text takes. A quadratic pattern would give 256."""

    def cpu_seconds(text):
        started = time.process_time()
        Masker().text(text)
        return time.process_time() - started

    Masker().text(unit * 2)  # compiles what it needs
    short = max(cpu_seconds(unit * repeats), 0.001)
    return min(cpu_seconds(unit * repeats * 16) for _ in range(2)) / short  # one run may pay for a garbage collection


@pytest.mark.parametrize("rule", CONTEXT_RULES, ids=lambda rule: rule.name)
def test_no_rule_takes_more_than_linear_time_on_its_unfinished_example(rule):
    opening = filled(rule.example.partition("<S>")[0])
    assert _growth(opening, 200) < 64
    assert _growth(opening + SECRET, 200) < 64


@pytest.mark.parametrize(
    "unit",
    [
        "-----BEGIN " + "PRIVATE KEY-----",
        "://a:",
        "://a:b",
        "bearer ",
        "sk-",
        "eyJaaaaaaaaa.",
        "token=",
        'password="',
        "-eyJ",
        "--token ",
        "password>",
        "name: a value:",
        "token=a.",
        "key",
        "key.",
        "token:jjwt-api:0",
        "a.",
        ".sk-a",
        ".SG",
        ".eyJaaaaaaaaa",
        "password ",
        "password: a ",
        'password=\\"',
        "cookie:a=",
        "$2a$",
        "mysql -p ",
        "kind: Secret\n",
        "kind: Secret\ndata:\n a: b\n",
        "password=[password 1] ",
    ],
)
def test_no_pattern_takes_more_than_linear_time(unit):
    assert _growth(unit, 1_000) < 64
