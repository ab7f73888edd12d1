import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.model.tokens import estimate_tokens
from jev_plugin.privacy.masking import Masker
from jev_plugin.sets.question_sets import load_set
from jev_plugin.sources.chunks import cut_into_chunks, split_lines
from jev_plugin.sources.source import Source, SourceSpec
from tests.support.session import refused

ROWS = [
    {"id": "1", "name": "Zoë Müller", "text": "Où est ma facture, s'il vous plaît ?"},
    {"id": "2", "name": "José", "text": 'He said "no"; twice'},
    {"id": "3", "name": "Åsa", "text": "Le café est très cher à Paris"},
]
GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


@pytest.fixture
def read(jev, project):
    def items(name, data=None, **terms):
        if data is not None:
            (project / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(Source(jev.judge.workspace, SourceSpec([name], **terms), Masker(), 20_000))

    return items


def _sent(items):
    return [part.content for item in items for part in item.parts]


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
    assert (_sent(read("t.xlsx")), read("t.xlsx")[0].ref) == (ROWS, "t.xlsx:4")
    assert _sent(read("t.xlsx#Sheet")) == [{"note": "Read me"}]


def test_fields_choose_columns_in_any_case_and_a_misspelt_one_lists_the_real_ones(read):
    assert _sent(read("t.csv", _delimited(GRID), fields=["TEXT"])) == [{"text": row["text"]} for row in ROWS]
    with refused("validation", "Did you mean 'text'", "id, name, text"):
        read("t.csv", fields=["txt"])


def test_without_a_header_the_first_row_is_data(read):
    assert _sent(read("t.csv", "a,b\nc,d\n", header=False))[0] == {"column_1": "a", "column_2": "b"}


def test_a_broken_row_fails_alone_and_an_unclosed_quote_is_refused_by_line(read):
    assert [bool(item.fault) for item in read("t.csv", "a,b\n1,2\n3,4,5\n6,7\n")] == [False, True, False]
    assert [bool(item.fault) for item in read("t.jsonl", '{"a":1}\n{"a":\n{"a":3}\n')] == [False, True, False]
    with refused("validation", "t.csv:3", "quote"):
        read("t.csv", 'a,b\n1,2\n3,"4\n5,6\n')


def test_lines_keep_their_numbers_and_lose_their_colours(read):
    log = read("a.log", "first\r\n\r\n\x1b[31mthird\x1b[0m\r\n")
    assert ([item.ref for item in log], _sent(log)) == (["a.log:1", "a.log:3"], ["first", "third"])


_CELLS = st.text('ab ,;"\n\té語', min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(rows=st.lists(st.tuples(_CELLS, _CELLS), min_size=1, max_size=6), separator=st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_saves_is_read_back(read, rows, separator):
    items = read("t.csv", _delimited([("one", "two"), *rows], delimiter=separator))
    assert [tuple(item.value.values()) for item in items] == rows


@given(rows=st.lists(st.dictionaries(st.text(max_size=3), st.text() | st.integers(), min_size=1), min_size=1))
def test_whatever_a_json_writer_saves_is_read_back(read, rows):
    assert [item.value for item in read("t.jsonl", "\n".join(map(json.dumps, rows)))] == rows
    assert [item.value for item in read("t.json", json.dumps(rows, indent=1))] == rows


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
def test_a_question_set_keeps_the_text_that_was_typed(jev, project, data):
    (folder := project / ".jev" / "questions").mkdir(parents=True)
    (folder / "Mine.yml").write_bytes(data)
    assert load_set(jev.judge.workspace, "mine").questions["version"].criteria == {
        "no": "on",
        "1.10": "null",
        "true": None,
    }


def test_a_faulty_or_missing_set_is_refused_with_its_place(jev, examples):
    with refused("validation", "Did you mean 'triage'"):
        load_set(jev.judge.workspace, "trige")
    (examples / "twice.yaml").write_text(SET + "  version: {}\n", encoding="utf-8")
    with refused("validation", "twice.yaml:9 repeats"):
        load_set(jev.judge.workspace, "twice.yaml")


def test_a_header_with_a_gap_is_not_taken_for_a_title(read):
    assert [item.value["name"] for item in read("t.csv", "name,,comment\nann,x,hello\nbob,y,bye\n")] == ["ann", "bob"]


def test_one_column_of_unquoted_prose_is_read_whole_or_refused_as_ambiguous(read):
    texts = ["Good, but slow", "Fine", "Late, wet, broken"]
    assert _sent(read("t.csv", "\n".join(["feedback", *texts]))) == [{"feedback": text} for text in texts]
    with refused("validation", "could be a title"):
        read("t.csv", "feedback\nGood, but slow\nBad, and late\n")
    assert _sent(read("t.csv", fields=["feedback"]))[0] == {"feedback": "Good, but slow"}


def test_ask_sends_only_the_fields_that_a_set_names(jev, api, examples):
    jev.ask({"Text": "My parcel", "email": "someone@example.com"}, set_name="triage")
    assert api.received[-1][1]["state"] == {"item": {"Text": "My parcel"}}


def test_a_header_narrower_than_its_rows_is_still_the_header_and_no_cell_is_lost(read, project):
    first, _ = read("t.csv", "user,text\nann,hello,admin\nbob,bye,staff\n")
    assert (bool(first.fault), first.value) == (True, {"user": "ann", "text": "hello, admin"})
    book = openpyxl.Workbook()
    for row in (["user", "text"], ["ann", "hello", "a note"], ["bob", "bye", "another"]):
        book.active.append(row)
    book.save(project / "t.xlsx")
    assert _sent(read("t.xlsx", fields=["text"])) == [{"text": "hello"}, {"text": "bye"}]
    assert read("t.xlsx#Sheet")[0].ref == "t.xlsx#Sheet:2"


def test_a_large_nested_row_is_judged_in_chunks(read):
    (item,) = read("t.jsonl", json.dumps({"messages": [{"text": f"message {n}"} for n in range(9000)]}))
    assert len(item.parts) > 1
    assert "message 8999" in item.parts[-1].content


def test_an_empty_path_is_not_the_whole_project(read):
    with refused("validation", "empty path"):
        read("")
