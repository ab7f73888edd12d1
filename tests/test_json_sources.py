"""The rows of a JSON file, wherever they lie in it, and the fields inside them."""

import json

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import JevError
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers import read_table
from tests.support.labelled import SET, write_set
from tests.support.samples import REFUND
from tests.support.session import refused
from tests.support.sources import items_sent, mapped, values

ROWS = [{"id": 1, "text": "The parcel came late"}, {"id": 2, "text": "Lovely service"}]
ISSUE = {
    "key": "A-1",
    "fields": {"summary": "Late", "reporter": {"email": "pat@example.com"}},
    "labels": [{"name": "bug"}, {"name": "ui"}],
}


@pytest.mark.parametrize(
    "whole",
    [
        {"took": 3, "hits": {"total": {"value": 2}, "hits": ROWS}},
        {"data": {"repository": {"issues": {"nodes": ROWS}}}, "errors": []},
        {"name": "Family chat", "id": 1, "messages": ROWS},
        {"message": "All is well", "saved": "2026-12-01 10:00", "results": ROWS},
    ],
)
def test_one_clear_list_is_found_at_any_depth(project, whole):
    assert values(mapped(project, "t.json", json.dumps(whole))) == ROWS


def test_with_several_lists_the_message_offers_each_and_fields_can_decide(project):
    text = json.dumps({"data": {"tickets": ROWS}, "users": [{"name": "ann"}], "tags": ["a", "b"]})
    with refused("validation", "t.json#data.tickets", "t.json#users"):
        mapped(project, "t.json", text)
    assert values(mapped(project, "t.json#data.tickets", text)) == ROWS
    assert values(mapped(project, "t.json#tags", text)) == ["a", "b"]
    assert values(mapped(project, "t.json", text, fields=["text"])) == ROWS
    with refused("validation", "Did you mean 'users'"):
        mapped(project, "t.json#user", text)


@pytest.mark.parametrize("comments", [1, 50])
def test_a_single_record_stays_one_item(project, comments):
    record = {"title": "Export fails", "body": "It does nothing.", "comments": [{"text": "Me too"}] * comments}
    run = mapped(project, "t.json", json.dumps(record))
    assert values(run) == [record]
    assert "t.json#comments" in run.summary().source.notes[0]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_what_pandas_writes_gives_its_rows(project, orient):
    text = pandas.DataFrame(ROWS).to_json(orient=orient)
    assert [row["text"] for row in values(mapped(project, "t.json", text, fields=["text"]))] == [
        row["text"] for row in ROWS
    ]


def test_a_line_of_a_log_among_json_lines_fails_as_one_row(project):
    run = mapped(project, "t.jsonl", '{"a": "x"}\n2024-01-01 12:00 crashed\n{"a": "y"}\n')
    assert [item.status for item in run] == ["judged", "failed", "judged"]


def test_a_dotted_field_sends_only_that_value_from_a_file_from_items_and_in_an_ask(jev, api, project):
    fields = ["Fields.Summary", "labels.name"]
    assert values(mapped(project, "t.json", json.dumps({"total": 1, "issues": [ISSUE]}), fields=fields)) == [ISSUE]
    assert items_sent(api) == [{"fields.summary": "Late", "labels.name": ["bug", "ui"]}]
    run = jev.map(None, {"q": REFUND}, items=[ISSUE], fields=fields)
    assert run["counts"]["cached"] == 1
    jev.results(run, out="out.csv")
    assert "Late" in (project / "out.csv").read_text(encoding="utf-8")
    write_set(project, SET.replace("[text]", "[fields.summary]"))
    jev.ask(ISSUE, set="refunds")
    assert api.received[-1][1]["state"] == {"fields.summary": "Late"}
    with refused("validation", "Did you mean 'fields.summary'"):
        jev.map("t.json", {"q": REFUND}, fields=["fields.sumary"])


def test_a_dotted_field_under_a_secrets_name_is_masked(api, project):
    row = {"db": {"password": "swordfish"}, "password": {"value": "Vq7mZk29xLp4a"}}
    mapped(project, "t.jsonl", json.dumps(row), fields=["db.password", "password.value"])
    assert all(value.startswith("[") for value in items_sent(api)[0].values())


_JSON = st.recursive(
    st.none() | st.integers() | st.text('a 0{}[]":,#', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["0", "a", "data", "columns"]), inner),
    max_leaves=10,
)


@given(_JSON, st.integers(0, 3), st.sampled_from([(), ("a",), ("a.a",)]))
def test_any_json_whole_or_cut_gives_rows_or_is_refused(value, cut, fields):
    text = json.dumps({"a": value, "data": value})
    try:
        assert list(read_table(Document("t.json", text[: len(text) - cut].encode()), fields).rows)
    except JevError as error:
        assert error.kind == "validation"
