import operator
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import JevError
from jev_plugin.model.conditions import matches, parse_conditions
from jev_plugin.model.items import Item
from jev_plugin.sources.cells import Cells
from jev_plugin.sources.records import in_batches
from tests.support.session import refused

RECORD = {"Status": " Open ", "n": "10", "created": "2026-12-01T09:30:00Z", "tags": [{"name": "Bug"}], "note": None}
SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def meeting(conditions, rows, batch_size=1_000):
    cells = Cells()
    for batch in in_batches(rows, batch_size):
        cells.add([Item("", cells=row) for row in batch])
    return list(matches(parse_conditions(conditions), cells.table()).items)


def cells_meeting(condition, cells):
    return [cells[position] for position in meeting([condition], [{"x": cell} for cell in cells])]


@pytest.mark.parametrize(
    ("conditions", "holds"),
    [
        (["status=open"], True),
        (["status=closed", "STATUS=open"], True),
        (["status=open", "n=11"], False),
        (["status!=closed", "status!=open"], False),
        (["status~PE"], True),
        (["item~bug"], True),
        (["item~<<<"], False),
        (["n>9"], True),
        (["n=10.0"], True),
        (['n="10.0"'], False),
        (["created=2026-12-01"], True),
        (["created=2026-12"], True),
        (["created:quarter=2026-Q4"], True),
        (["created:week=2026-W49"], True),
        (["created>2026-12-01"], False),
        (["created<2026-12-01T12:00:00+01:00"], True),
        (["created<2026-12-01T10:00:00+01:00"], False),
        (["tags.name=bug"], True),
        (["Tags.Name!=bug"], False),
        (["note="], True),
        (["note<5"], False),
        (["status='; DROP TABLE runs; --"], False),
    ],
)
def test_a_condition(conditions, holds):
    assert bool(meeting(conditions, [RECORD])) is holds


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("staus=open", "Did you mean 'Status'"),
        ("tags.nam=bug", "Unknown name in where 'tags.nam'"),
        ("open", "NAME OP VALUE"),
        ("n=>5", "NAME OP VALUE"),
        ("n<>5", "NAME OP VALUE"),
        ("status!~open", "NAME OP VALUE"),
        ("n>", "no value"),
        ("n=1 AND status=open", "two conditions"),
        ("n='1' and status='open'", "two conditions"),
        ("n>0,5", "holds numbers"),
        ("status>5", "holds no numbers"),
        ("status>2026-01-01", "holds no dates"),
        ("created>=December", "holds dates"),
        ("created>1/2/2026", "two ways"),
        ("created:decade=1", "month"),
    ],
)
def test_a_faulty_condition_is_refused(condition, words):
    with refused("validation", words):
        meeting([condition], [RECORD])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%d %H:%M:%S",
        "%Y/%m/%d",
        "%m/%d/%Y %I:%M %p",
        "%d/%m/%y",
        "%d.%m.%Y",
        "%d/%b/%y %H:%M",
        "%B %d, %Y",
        "%a, %d %b %Y %H:%M:%S +0100",
        "%Y年%m月%d日",
    ],
)
def test_dates_compare_as_dates_however_they_were_saved(form):
    cells = [day.strftime(form) for day in (date(2026, 1, 12), date(2026, 11, 30), date(2026, 12, 1), date(2027, 1, 2))]
    assert cells_meeting("x>=2026-12-01", [*cells, "", "unknown"]) == cells[2:]


def test_a_unix_time_is_a_date():
    assert cells_meeting("x=2026-12-01", [1796083199, 1796083200, "1796083200000"]) == [1796083200, "1796083200000"]


@pytest.mark.parametrize("cells", [["1/2/2026", "3/4/2026"], ["13/2/2026", "2/13/2026"]])
def test_dates_that_could_be_read_two_ways_are_refused(cells):
    with refused("validation", "two ways", "2026-12-31"):
        cells_meeting("x>=2026-02-01", cells)


@pytest.mark.parametrize(
    "cells",
    [["99.5", "1200.25"], ["99,5", "1.200,25"], ["$99.50", "$1,200"], ["99,50 €", "1 200,00 €"], [99.5, 1200]],
)
def test_numbers_compare_as_numbers_however_they_were_saved(cells):
    assert cells_meeting("x>100", [*cells, "", "n/a"]) == cells[1:]


def test_a_number_that_could_be_read_two_ways_is_refused():
    with refused("validation", "1,200", "two ways"):
        cells_meeting("x>100", ["1,200", "15"])


@pytest.mark.parametrize(
    "cells", [["10.1.10.5", "10.1.10.77"], ["2026-12-01-0007", "2026-12-01-0008"], ["1.2.10", "1.2.10-rc1"]]
)
def test_what_only_starts_like_a_date_is_text(cells):
    assert cells_meeting(f"x={cells[0]}", cells) == cells[:1]


def test_a_word_is_in_no_month():
    assert cells_meeting("x>=2026-12", ["pending", "2026-12", "2027-01-05", "2026-11-30"]) == ["2026-12", "2027-01-05"]


def test_long_ids_are_told_apart():
    assert cells_meeting("x=1234567890123456789", [1234567890123456788, 1234567890123456789]) == [1234567890123456789]


def test_letter_case_and_unicode_form_do_not_matter():
    assert cells_meeting("x~ÜBER", ["u\u0308ber uns", "uber"]) == ["u\u0308ber uns"]


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(list(SIGNS)), st.integers(-(10**9), 10**9))
def test_numbers_compare_as_numbers(cell, sign, value):
    assert bool(meeting([f"n {sign} {value}"], [{"n": cell}])) is SIGNS[sign](cell, value)


@given(
    st.lists(st.dictionaries(st.sampled_from("ab"), st.integers(0, 400) | st.lists(st.integers(0, 3)))),
    st.integers(1, 9),
)
def test_the_batches_that_rows_come_in_make_no_difference(rows, batch_size):
    rows = [*rows, {"a": 0}]
    expected = [
        at for at, row in enumerate(rows) if row.get("a") == 1 or (isinstance(row.get("a"), list) and 1 in row["a"])
    ]
    assert meeting(["a=1"], rows, batch_size) == expected


@given(st.sampled_from(list(RECORD)), st.text("=!<>~./-:0129eT é'", max_size=18))
def test_any_text_is_a_condition_or_is_refused(name, rest):
    try:
        assert meeting([name + rest], [RECORD]) in ([], [0])
    except JevError as error:
        assert error.kind == "validation"


@given(st.lists(st.text("0123456789,.-/: TZ+apm", max_size=22), min_size=1), st.sampled_from(["5", "2026-01-02T03:04"]))
def test_any_cells_are_compared_or_refused(cells, value):
    try:
        assert set(cells_meeting(f"x>{value}", cells)) <= set(cells)
    except JevError as error:
        assert error.kind == "validation"
