import csv
import datetime
import hashlib
import io
import itertools
import json
from decimal import Decimal
from uuid import UUID

import numpy
import openpyxl
import pandas
import polars
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jev_plugin.config.settings import Settings
from jev_plugin.jsontext import encode, encode_each
from jev_plugin.model.items import MAX_ITEMS, SourceDescription, SourceSpec
from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sets.question_sets import load_set
from jev_plugin.sources.chunks import cut_into_chunks, split_lines
from jev_plugin.sources.frames import rows_of
from jev_plugin.sources.source import Source
from jev_plugin.sources.stage.items import item_of
from tests.support.session import refused

ROWS = [
    {"id": "1", "name": "Zoë Müller", "text": "Où est ma facture, s'il vous plaît ?"},
    {"id": "2", "name": "José", "text": 'He said "no"; twice'},
    {"id": "3", "name": "Åsa", "text": "Le café est très cher à Paris"},
]
GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


@pytest.fixture
def workspace(project):
    return Workspace(project, Settings.load(), confined=True)


@pytest.fixture
def source(workspace, project):
    def make(name=None, data=None, *, masker=None, **terms):
        if data is not None:
            (project / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        spec = SourceSpec([] if name is None else [name], **terms)
        return Source(workspace, spec, masker or Masker(), 20_000)

    return make


@pytest.fixture
def read(source):
    return lambda *arguments, **terms: _items(source(*arguments, **terms))


def _items(source):
    return [item for batch in source.items() for item in batch]


def _values(source):
    return [value for batch in source.values() for _, value in batch]


def _texts(items):
    return [part.text for item in items for part in item.parts]


def _sent(items):
    return [json.loads(text) for text in _texts(items)]


def _refs(items):
    return [item.ref for item in items]


def _json_lines(rows):
    return "\n".join(map(json.dumps, rows))


def _delimited(grid, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(grid)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_encodings_and_separators_give_the_same_rows(read, encoding, separator):
    assert _sent(read("t.csv", _delimited(GRID, delimiter=separator).encode(encoding))) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        _delimited(GRID, lineterminator="\r"),
        _delimited([["Tickets, week 12"], [], *GRID]),
        _delimited([["Tickets", "", ""], ["", "", ""], *GRID, ["", "", ""]]),
        _delimited([GRID[0], [], GRID[1], ["", " ", ""], *GRID[2:], []]),
        _delimited([[*row, "", ""] for row in GRID]),
        _delimited([["", *row] for row in GRID]),
        f"```csv\n{_delimited(GRID)}```\n",
        _delimited([GRID[0], ["", "(full)", ""], *GRID[1:], ["Total", "3"]]),
        "sep=;\r\n" + _delimited(GRID, delimiter=";"),
        _delimited(GRID, quoting=csv.QUOTE_ALL),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_rows(read, text):
    assert _sent(read("T.CSV", text)) == ROWS


def test_japanese_saved_by_windows_is_read(read):
    texts = ["先月の請求書が届いていません。", "荷物がまだ届きません。至急確認してください。"]
    assert _sent(read("t.csv", "\r\n".join(["本文", *texts]).encode("cp932"))) == [{"本文": text} for text in texts]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("t.json", json.dumps(ROWS, indent=2)),
        ("t.json", json.dumps({"tickets": ROWS})),
        ("t.json", "\n".join(map(json.dumps, ROWS))),
        ("t.json", json.dumps({"total": 3, "tags": ["a"], "tickets": ROWS, "next": None}, indent=1)),
        ("t.jsonl", json.dumps(ROWS)),
    ],
)
def test_json_in_its_usual_shapes_gives_the_same_rows(read, name, text):
    assert _sent(read(name, text)) == ROWS


def test_a_workbook_gives_its_fullest_sheet_or_the_named_one(read, project):
    book = openpyxl.Workbook()
    for row in (["note"], ["Read me"]):
        book.active.append(row)
    data = book.create_sheet("Data")
    for row in (["Weekly report"], [], GRID[0], *([int(number), *rest] for number, *rest in GRID[1:])):
        data.append(row)
    book.save(project / "t.xlsx")
    assert _sent(read("t.xlsx")) == ROWS
    assert read("t.xlsx")[0].ref == "t.xlsx:4"
    assert _sent(read("t.xlsx#Sheet")) == [{"note": "Read me"}]


def test_fields_choose_columns_in_any_case_and_a_misspelt_one_lists_the_real_ones(read):
    assert _sent(read("t.csv", _delimited(GRID), fields=["TEXT"])) == [{"text": row["text"]} for row in ROWS]
    with refused("validation", "Did you mean 'text'", "id, name, text"):
        read("t.csv", fields=["txt"])


def test_without_a_header_the_first_row_is_data(read):
    assert _sent(read("t.csv", "a,b\nc,d\n", header=False))[0] == {"column_1": "a", "column_2": "b"}


def test_a_broken_row_fails_alone(read):
    assert [bool(item.fault) for item in read("t.csv", "a,b\n1,2\n3,4,5\n6,7\n")] == [False, True, False]
    assert [bool(item.fault) for item in read("t.jsonl", '{"a":1}\n{"a":\n{"a":3}\n')] == [False, True, False]


def test_lines_keep_their_numbers_and_lose_their_colours(read):
    log = read("a.log", "first\r\n\r\n\x1b[31mthird\x1b[0m\r\n")
    assert _refs(log) == ["a.log:1", "a.log:3"]
    assert _sent(log) == ["first", "third"]


_CELLS = st.text('ab ,;"\n\té語', min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(rows=st.lists(st.tuples(_CELLS, _CELLS), min_size=1, max_size=6), separator=st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_saves_is_read_back(source, rows, separator):
    table = source("t.csv", _delimited([("one", "two"), *rows], delimiter=separator))
    assert [tuple(row.values()) for row in _values(table)] == rows


@given(rows=st.lists(st.dictionaries(st.text(max_size=3), st.text() | st.integers(), min_size=1), min_size=1))
def test_whatever_a_json_writer_saves_is_read_back(source, rows):
    assert _values(source("t.jsonl", _json_lines(rows))) == rows
    assert _values(source("t.json", json.dumps(rows, indent=1))) == rows


@given(text=st.text("ab 1\n\f語", max_size=300), most_tokens=st.integers(4, 40))
def test_chunks_are_the_whole_text_with_true_line_ranges(text, most_tokens):
    chunks, lines = list(cut_into_chunks(text, most_tokens)), split_lines(text)
    assert "".join(chunk.text for chunk in chunks) == text
    for chunk in chunks:
        assert chunk.text in "".join(lines[chunk.first - 1 : chunk.last])
        assert estimate_tokens(chunk.text) <= most_tokens * 1.5


SET = """\
questions:
  version:
    type: choice
    instructions: Which is named?
    criteria:
      no: on
      1.10: null
      true:
"""


@pytest.mark.parametrize(
    "data",
    [SET.encode(), SET.replace("\n", "\r\n").encode("utf-16"), f"```yaml\n{SET}```\n".replace("  ", "\t").encode()],
)
def test_a_question_set_keeps_the_text_that_was_typed(workspace, project, data):
    (folder := project / ".jev" / "questions").mkdir(parents=True)
    (folder / "Mine.yml").write_bytes(data)
    assert load_set(workspace, "mine").questions["version"].criteria == {
        "no": "on",
        "1.10": "null",
        "true": None,
    }


def test_a_faulty_or_missing_set_is_refused_with_its_place(workspace, examples):
    with refused("validation", "Did you mean 'triage'"):
        load_set(workspace, "trige")
    (examples / "twice.yaml").write_text(SET + "  version: {}\n", encoding="utf-8")
    with refused("validation", "twice.yaml:9 repeats"):
        load_set(workspace, "twice.yaml")


def test_a_header_with_a_gap_is_not_taken_for_a_title(read):
    assert [row["name"] for row in _sent(read("t.csv", "name,,comment\nann,x,hello\nbob,y,bye\n"))] == ["ann", "bob"]


def test_one_column_of_unquoted_prose_is_read_whole_or_refused_as_ambiguous(read):
    texts = ["Good, but slow", "Fine", "Late, wet, broken"]
    assert _sent(read("t.csv", "\n".join(["feedback", *texts]))) == [{"feedback": text} for text in texts]
    with refused("validation", "could be a title"):
        read("t.csv", "feedback\nGood, but slow\nBad, and late\n")
    assert _sent(read("t.csv", fields=["feedback"]))[0] == {"feedback": "Good, but slow"}


def test_ask_sends_only_the_fields_that_a_set_names(jev, api, examples):
    jev.ask({"Text": "My parcel", "email": "someone@example.com"}, set="triage")
    assert api.received[-1][1]["state"] == {"item": {"Text": "My parcel"}}


def test_a_header_narrower_than_its_rows_is_still_the_header_and_no_cell_is_lost(read, source, project):
    first, _ = read("t.csv", "user,text\nann,hello,admin\nbob,bye,staff\n")
    assert first.fault
    assert _values(source("t.csv"))[0] == {"user": "ann", "text": "hello, admin"}
    book = openpyxl.Workbook()
    for row in (["user", "text"], ["ann", "hello", "a note"], ["bob", "bye", "another"]):
        book.active.append(row)
    book.save(project / "t.xlsx")
    assert _sent(read("t.xlsx", fields=["text"])) == [{"text": "hello"}, {"text": "bye"}]
    assert read("t.xlsx#Sheet")[0].ref == "t.xlsx#Sheet:2"


def test_a_large_nested_row_is_judged_in_chunks(read):
    (item,) = read("t.jsonl", json.dumps({"messages": [{"text": f"message {n}"} for n in range(9000)]}))
    assert len(item.parts) > 1
    assert "message 8999" in item.parts[-1].text


def test_an_empty_path_is_not_the_whole_project(read):
    with refused("validation", "empty path"):
        read("")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "é"),
        ("utf-8", "😀"),
        ("cp1252", "It cost £5"),
        ("cp1252", "it’s “fine” – €5"),
        ("utf-16-le", "hello there é"),
        ("cp932", "先月の請求書が届いていません。①髙橋"),
    ],
)
def test_a_short_file_is_decoded(read, encoding, text):
    assert _sent(read("t.csv", f"id,text\n1,{text}\n".encode(encoding))) == [{"id": "1", "text": text}]


def test_utf8_is_recognised_after_a_long_stretch_of_ascii(read):
    assert _sent(read("a.log", "plain text\n" * 30_000 + "café"))[-1] == "café"


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
_EVERY_CHARACTER = "".join(chr(code) for code in range(0x11000) if not 0xD800 <= code < 0xE000)


@given(values=st.lists(_JSON, max_size=3))
@example(values=[_EVERY_CHARACTER, 2**70, -(2**64)])
@example(values=["text", {"nested": [1e-07, 1e22]}])
def test_the_quick_encoder_writes_the_same_bytes(values):
    assert encode_each(values) == [encode(value) for value in values]


@given(line=_JSON.map(json.dumps))
@example(line="[-0, -0.0, 1E5, 1e-400, 0.1234567890123456789012, 123456789012345678901234567890]")
@example(line='{"a": 1, "b": 2, "a": 3}')
def test_the_quick_decoder_reads_the_same_values(source, line):
    (row,) = _values(source("t.jsonl", f'{{"value": {line}}}'))
    assert encode(row["value"]) == encode(json.loads(line))


@pytest.mark.parametrize("line", ['"\\ud800"', "1e999", "[" * 70 + "]" * 70])
def test_a_json_row_that_cannot_be_sent_fails_alone(read, line):
    assert [bool(item.fault) for item in read("t.jsonl", f'{{"a":1}}\n{{"a":{line}}}\n')] == [False, True]


def test_batches_are_limited_in_items_and_in_text(source):
    assert [len(batch) for batch in source(items=["a"] * 2_500).items()] == [1_000, 1_000, 500]
    assert max(len("".join(_texts(batch))) for batch in source(items=["word " * 1_000] * 500).items()) < 2**20


def test_only_the_last_row_of_a_long_table_can_be_its_total(read):
    items = read("t.csv", _delimited([["name", "count"], *[["Total", "3"]] * 2_000]))
    assert [item.ref for item in items if item.skipped] == ["t.csv:2001"]


KEY_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *[KEY_BODY] * 200, "-----END " + "PRIVATE KEY-----"])


def test_a_private_key_is_masked_wherever_a_batch_of_lines_ends(read):
    items = read("a.log", f"before\n{KEY}\n\nafter\n" * 10)
    assert _sent(items) == ["before", "[private key 1]", "after"] * 10


@pytest.mark.parametrize("unit", ["row", "line", "chunk", "file"])
def test_values_match_the_items_and_are_neither_masked_nor_counted(source, unit):
    masker = Masker()
    notes = source("a.txt", f"note\n\npassword=hunter2222\n{KEY}\n", unit=unit, masker=masker)
    pairs = [pair for batch in notes.values() for pair in batch]
    assert not masker.counts
    assert "hunter2222" in str(pairs)
    items = _items(notes)
    assert _refs(items) == [ref for ref, _ in pairs]
    assert "hunter2222" not in str(items)


@pytest.mark.parametrize("read_to_the_end", [_items, _values])
def test_either_pass_describes_the_source(source, read_to_the_end):
    table = source("t.csv", "id;text\n1;hello\n", fields=["text"])
    read_to_the_end(table)
    assert table.describe() == SourceDescription("row", "text", "id", "utf-8", ["t.csv: columns are separated by ';'"])
    assert table.columns == ["id", "text"]
    assert table.is_one_table
    assert table.fingerprint == hashlib.blake2b(b"t.csv\x0016\x00id;text\n1;hello\n", digest_size=16).hexdigest()


def test_too_many_lines_are_refused_before_any_item_is_made(source):
    with refused("too_large", "1,000,000 items"):
        next(source("a.log", "a\n" * (MAX_ITEMS + 1)).items())


def test_blank_lines_do_not_count_towards_the_limit(read):
    assert _sent(read("a.log", "\n" * MAX_ITEMS + "a")) == ["a"]


def test_a_labelled_row_gets_the_text_that_a_map_sends(read):
    row = {"text": " password=hunter2222 ", "label": "yes"}
    assert [item_of("1", row, Masker(), columns=["text"], most_tokens=20_000)] == read(items=[row], fields=["text"])


ANSWERS = {"refund": {"type": "noul", "noul": 0.9}}


def _export_of(source):
    pairs = [pair for batch in source.values() for pair in batch]
    return _json_lines({"ref": ref, "item": value, "answers": ANSWERS} for ref, value in pairs)


@pytest.mark.parametrize(
    ("name", "data", "unit"),
    [
        ("t.csv", "id,text\n1,hello \n", "row"),
        ("t.jsonl", '" padded "\n{"a": 1.5}\n', "row"),
        ("a.log", "  \x1b[31mred\x1b[0m \n", "line"),
        ("a.py", "  one\ntwo\n", "file"),
        ("a.py", "  one\ntwo\n", "chunk"),
        ("a.diff", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", "hunk"),
    ],
)
def test_mapping_an_export_sends_what_the_first_run_sent(source, read, name, data, unit):
    first = source(name, data, unit=unit)
    assert _texts(read("out.jsonl", _export_of(first))) == _texts(_items(first))


def test_fields_name_the_columns_of_an_exported_item(read):
    lines = [{"ref": "t.csv:2", "item": ROWS[0], "error": {"kind": "timeout", "message": "Too slow."}}]
    assert _sent(read("out.jsonl", _json_lines(lines), fields=["name"])) == [{"name": "Zoë Müller"}]
    assert _sent(read(items=lines, fields=["name"])) == [{"name": "Zoë Müller"}]


def test_an_exported_line_of_a_private_key_stays_unsent(read):
    line = {"ref": "a.log:2", "item": KEY_BODY, "error": {"kind": "skipped", "message": "empty once masked"}}
    assert _sent(read("out.jsonl", json.dumps(line))) == []


def test_a_row_that_only_resembles_an_export_is_sent_whole(read):
    row = {"ref": "A1", "item": "kettle", "answers": {"happy": "yes"}}
    assert _sent(read("t.jsonl", json.dumps(row))) == [row]


def test_earlier_answers_are_left_out_of_inline_items_and_late_rows(read):
    answered = {"text": "b", "jev_team": "billing"}
    assert _sent(read(items=[answered])) == [{"text": "b"}]
    assert _sent(read("t.jsonl", _json_lines([{"text": "a"}] * 1_500 + [answered])))[-1] == {"text": "b"}


def test_inline_items_with_one_id_get_refs_of_their_own(read):
    items = read(items=[{"id": "a"}, {"id": "a"}, {"id": "a#2"}, {"id": "a"}, "text", {"id": 5}])
    assert _refs(items) == ["a", "a#2", "a#2#2", "a#3", "5", "5#2"]


@pytest.mark.parametrize(
    ("cell", "sent"),
    [
        (float("nan"), "null"),
        (pandas.NA, "null"),
        (pandas.NaT, "null"),
        (numpy.datetime64("NaT", "s"), "null"),
        (datetime.date(2026, 12, 1), '"2026-12-01"'),
        (pandas.Timestamp("2026-12-01 09:30"), '"2026-12-01T09:30:00"'),
        (datetime.time(9, 30), '"09:30:00"'),
        (Decimal("19.90"), '"19.90"'),
        (UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        (numpy.int64(3), "3"),
        (numpy.float32(0.1), "0.1"),
        (numpy.bool_(True), "true"),
        (numpy.array([[1.5, numpy.nan]]), "[[1.5,null]]"),
        ((1, "a"), '[1,"a"]'),
    ],
)
def test_a_python_value_is_sent_as_plain_json_and_exported_as_it_was(source, cell, sent):
    rows = source(items=[{"text": "a", 7: cell}])
    assert _texts(_items(rows)) == [f'{{"text":"a","7":{sent}}}']
    assert _values(rows)[0][7] is cell


@pytest.mark.parametrize(("cell", "words"), [(b"a", "bytes"), (float("inf"), "infinite"), ("\ud800", "surrogate")])
def test_an_inline_value_that_cannot_be_sent_is_refused_with_its_place(read, cell, words):
    with refused("validation", "items.1", words):
        read(items=["fine", {"a": cell}])


@pytest.mark.parametrize("make", [list, iter, pandas.DataFrame, polars.DataFrame])
def test_rows_come_from_lists_generators_and_frames(make):
    assert rows_of(make(ROWS)) == ROWS


@pytest.mark.parametrize("make", [pandas.Series, polars.Series])
def test_a_series_gives_its_values(read, make):
    items = read(items=rows_of(make(["a", None])))
    assert _sent(items) == ["a"]
    assert items[1].skipped == "empty"


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (ROWS[0], "single dict"),
        (b"text", "bytes"),
        (3, "int"),
        (polars.LazyFrame(ROWS), "collect"),
        (pandas.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
    ],
    ids=["dict", "bytes", "number", "lazy frame", "repeated column"],
)
def test_what_is_not_rows_is_refused(rows, words):
    with refused("validation", words):
        rows_of(rows)


def test_an_endless_generator_is_refused():
    with refused("too_large", "1,000,000 items"):
        rows_of(itertools.repeat("a"))
