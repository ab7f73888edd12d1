import errno
import io
import tempfile

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jev_plugin.results.workbook_export import MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_ROWS, write_workbook
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers import read_table
from tests.support.session import refused

AWKWARD = ["=1+1", "{=A1}", "00123", "1e5", "https://example.com", "#N/A", " ", "\t", "\r\n", "\0", "\x1b", "\uffff"]
AWKWARD += ["_x000D_", "_x005F_", "_x0041", "x0042_", "_", "<r>", "</r>", "&amp;", "]]>", "😀", "\x85"]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(), max_size=5).map("".join)


def _written(names, rows):
    write_workbook(file := io.BytesIO(), names, rows)
    return file


def _read_back(texts):
    file = _written(["id", "text"], ([f"r{number}", text] for number, text in enumerate(texts)))
    return [row.value["text"] for row in read_table(Document("t.xlsx", file.getvalue()), ["text"]).rows]


@given(st.lists(TEXTS, max_size=10))
@example(AWKWARD)
@example(["_x0041_x0042_", "_x0041\x01", "<r>a</r>", " a "])
def test_every_text_reads_back_the_same(texts):
    assert _read_back(texts) == texts


def test_a_lone_surrogate_is_replaced():
    assert _read_back(["a\ud83db"]) == ["a\ufffdb"]


def test_texts_are_text_cells_and_numbers_are_numbers():
    row = ["=1+1", "00123", "https://example.com", 7, 0.25, True, None, "end"]
    cells = openpyxl.load_workbook(_written(list("abcdefgh"), [row])).active[2]
    assert [cell.value for cell in cells] == row
    assert [cell.data_type for cell in cells[:6]] == ["s", "s", "s", "n", "n", "b"]
    assert cells[2].hyperlink is None


def test_numbers_that_excel_would_change_are_written_as_text():
    sheet = openpyxl.load_workbook(_written(list("abc"), [[1234567890123456789, float("nan"), float("-inf")]])).active
    assert [cell.value for cell in sheet[2]] == ["1234567890123456789", "nan", "-inf"]


def test_the_header_is_frozen_bold_and_filtered_and_columns_fit_their_text():
    sheet = openpyxl.load_workbook(_written(["id", "name", "text"], [[1, "n" * 20, "t" * 500], [2, "", ""]])).active
    assert sheet.freeze_panes == "A2"
    assert sheet.auto_filter.ref == "A1:C3"
    assert sheet["C1"].font.bold
    assert not sheet["C2"].font.bold
    assert [int(sheet.column_dimensions[letter].width) for letter in "ABC"] == [9, 21, 60]


def test_the_longest_cell_is_kept_whole_even_if_escapes_lengthen_it():
    text = "a\r" * (MAX_CELL_CHARACTERS // 2) + "a"
    assert _read_back([text]) == [text]


@pytest.mark.parametrize("text", ["a" * (MAX_CELL_CHARACTERS + 1), "😀" * 16_384], ids=["letters", "emoji"])
def test_a_cell_that_is_too_long_is_refused_and_nothing_is_left_behind(text, project, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(project))
    file = io.BytesIO()
    with refused("validation", "Row 3 ", "column 2", "32,767", ".csv or .jsonl"):
        write_workbook(file, ["id", "text"], [[1, "short"], [2, text]])
    assert not file.getvalue()
    assert not list(project.iterdir())


def test_too_many_rows_are_refused():
    with refused("validation", "Row 1,048,577 ", ".csv or .jsonl"):
        _written(["id"], [[]] * MAX_ROWS)


def test_too_many_columns_are_refused():
    with refused("validation", "Row 1 ", "16,385 columns", ".csv or .jsonl"):
        _written(["a"] * (MAX_COLUMNS + 1), [])


def test_a_full_disk_raises_the_systems_own_error():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_workbook(Full(), ["id"], [[1]])
