import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode
from jev_plugin.model.checks import check_questions, check_state
from jev_plugin.model.questions import questions_to_json
from jev_plugin.simulator.validation import validate_and_bill
from tests.support.samples import MOOD, REFUND, TEAM
from tests.support.session import refused


@pytest.mark.parametrize(
    ("given_questions", "meant"),
    [
        ([{"id": "a", **REFUND}], {"a": REFUND}),
        (json.dumps({"a": TEAM}), {"a": TEAM}),
        ({"a": json.dumps(MOOD)}, {"a": MOOD}),
        (
            {"a": REFUND | {"criteria": {"Yes": "y", "no": "n"}}},
            {"a": REFUND | {"criteria": {"true": "y", "false": "n"}}},
        ),
        ({"a": TEAM | {"criteria": ["x", "y"]}}, {"a": TEAM | {"criteria": {"x": None, "y": None}}}),
    ],
)
def test_what_has_one_reading_is_repaired(given_questions, meant):
    assert questions_to_json(check_questions(given_questions)) == meant


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"type": "choice", "instructions": "?", "options": ["a", "b"]}, ["'options'", "Did you mean 'criteria'"]),
        ({"type": "boolean", "instructions": "?"}, ["questions.q.type", "Did you mean 'noul'"]),
        ({"type": "noul", "instruction": "?"}, ["Did you mean 'instructions'"]),
        ({"type": "noul"}, ["questions.q.instructions is missing"]),
        (TEAM | {"criteria": {"only": None}}, ["questions.q.criteria has 1"]),
        (TEAM | {"criteria": [str(n) for n in range(256)]}, ["has 256"]),
        (MOOD | {"criteria": ["only"]}, ["has 1"]),
        (MOOD | {"criteria": ["low", None]}, ["questions.q.criteria.1 is empty"]),
        (MOOD | {"criteria": list("abcdefghijk")}, ["has 11"]),
        (REFUND | {"criteria": {"maybe": "m"}}, ["'maybe'"]),
        (REFUND | {"criteria": {"yes": "a", "true": "b"}}, ["twice"]),
    ],
)
def test_a_faulty_question_is_refused_by_field_and_never_sent(jev, api, question, words):
    with refused("validation", *words):
        jev.ask("text", {"q": question})
    assert api.totals.requests == 0


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ("  ", "empty"),
        ({}, "empty"),
        (7, "must be text"),
        ({"a": [float("inf")]}, "state.a.0 is NaN"),
        ({"a": "half \ud83d"}, "state.a holds a lone surrogate"),
        (json.loads("[" * 70 + "1" + "]" * 70), "nested"),
    ],
)
def test_a_state_that_cannot_be_sent_exactly_is_refused(state, words):
    with refused("validation", words):
        check_state(state)


def test_large_integers_key_order_and_json_looking_text_arrive_unchanged(jev, api):
    for state in ({"z": 2**70 + 1, "a": "x"}, '{"looks": "like json"}'):
        jev.ask(state, {"q": REFUND})
        assert encode(api.received[-1][1]["state"]) == encode(state)


_WORDS = st.sampled_from(["noul", "choice", "score", "yes", "false", "id", "", " ", "{", "a"]) | st.text(max_size=4)
_ANY = st.recursive(
    st.none() | st.booleans() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)
_NEARLY_A_QUESTION = st.fixed_dictionaries(
    {"type": st.sampled_from(["noul", "choice", "score"]) | _ANY}, optional={"instructions": _ANY, "criteria": _ANY}
)


@given(st.dictionaries(_WORDS, _NEARLY_A_QUESTION, min_size=1, max_size=1) | _ANY)
def test_whatever_passes_the_checks_is_accepted_by_the_api_and_passes_again(raw):
    try:
        checked = questions_to_json(check_questions(raw))
    except JevError as error:
        assert error.kind == "validation"
        return
    assert validate_and_bill(json.loads(encode({"model": "m", "state": "s", "questions": checked}))) > 0
    assert questions_to_json(check_questions(checked)) == checked
