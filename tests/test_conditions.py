import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import JevError
from jev_plugin.model.conditions import record_filter
from tests.support.session import refused

RECORD = {"Status": " Open ", "n": "10", "created": "2026-12-01T09:30:00Z", "tags": [{"name": "Bug"}], "note": None}
SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@pytest.mark.parametrize(
    ("conditions", "holds"),
    [
        (["status=open"], True),
        (["status=closed", "status=open"], True),
        (["status=open", "n=11"], False),
        (["status~PE"], True),
        (["n>9"], True),
        (["n=10.0"], True),
        (["created=2026-12-01"], True),
        (["created>2026-12-01"], False),
        (["created<2026-12-01T12:00:00+01:00"], True),
        (["tags.name=bug"], True),
        (["tags.name!=bug"], False),
        (["note="], True),
        (["note<5"], False),
    ],
)
def test_a_condition(conditions, holds):
    assert record_filter(conditions, list(RECORD))(RECORD) is holds


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("staus=open", "Did you mean 'Status'"),
        ("open", "NAME OP VALUE"),
        ("n=1 and status=open", "two conditions"),
        ("n>0,5", "holds numbers"),
        ("n>1/2/2026", "two ways"),
    ],
)
def test_a_faulty_condition_is_refused(condition, words):
    with refused("validation", words):
        record_filter([condition], list(RECORD))(RECORD)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(list(SIGNS)), st.integers(-(10**9), 10**9))
def test_numbers_compare_as_numbers(cell, sign, value):
    assert record_filter([f"n {sign} {value}"], ["n"])({"n": cell}) is SIGNS[sign](cell, value)


@given(st.sampled_from(list(RECORD)), st.text("=!<>~.-:0129eT é", max_size=14))
def test_any_text_is_a_condition_or_is_refused(name, rest):
    try:
        assert record_filter([name + rest], list(RECORD))(RECORD) in (True, False)
    except JevError as error:
        assert error.kind == "validation"
