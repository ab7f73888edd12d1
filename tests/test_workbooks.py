import datetime
import io
import json
import zipfile

import openpyxl
import pytest
import xlsxwriter

from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers import read_table
from tests.support.session import refused

ASKED = {"late": {"type": "noul", "instructions": "Is `item` about a late parcel?"}}
REVIEWS = [["id", "text", "note"], [1, "Late", "a"], [2, "Fine", "b"], [3, "Wet", "c"]]


def _book(rows, *, merged=(), hidden_rows=(), hidden_columns="", number_format=None):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in rows:
        sheet.append(row)
    for cells in merged:
        sheet.merged_cells.add(cells)  # unlike merge_cells, this leaves the covered values in the file
    for line in hidden_rows:
        sheet.row_dimensions[line].hidden = True
    for letter in hidden_columns:
        sheet.column_dimensions[letter].hidden = True
    if number_format:
        sheet["A2"].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


def _edited(data, old, new, part="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(io.BytesIO(data)) as before, zipfile.ZipFile(file := io.BytesIO(), "w") as after:
        assert old in before.read(part)
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new) if name == part else before.read(name))
    return file.getvalue()


def _table(data, fields=(), header=True):
    return read_table(Document("t.xlsx", data), fields, header=header)


def _shown(table):
    return [list(row.value.values()) for row in table.rows if not row.skipped]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (1234567, "General", "1234567"),
        (0.1 + 0.2, "General", "0.3"),
        (1e21, "General", "1e+21"),
        (True, "00000", "TRUE"),
        ("7", "00000", "7"),
        (1234.5678, "#,##0.00", "1234.5678"),
        (-1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "-1234.5"),
        (1234.5, "[$€-407] #,##0", "1234.5"),
        (2.6, "0", "2.6"),
        (12345, "00.00E+00", "12345"),
        (0.5, "# ??/100", "0.5"),
        (12, '0"%"', "12"),
        (12, r"0\%", "12"),
        (12, '0 "days"', "12"),
        (datetime.datetime(2024, 3, 5), "d-mmm-yy", "2024-03-05"),
        (datetime.datetime(2024, 3, 5, 9, 30), "m/d/yy h:mm", "2024-03-05 09:30:00"),
    ],
)
def test_a_format_that_only_changes_the_look_leaves_the_text_plain(value, code, text):
    assert _shown(_table(_book([["value"], [value]], number_format=code))) == [[text]]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (501, "00000", "00501"),
        (-5, "000", "-005"),
        (1234567, "00000", "1234567"),
        (5.125, "00.0", "05.125"),
        (7, '"$"00', "07"),
        (21341234, r"00000\-0000", "02134-1234"),
        (42, '[Blue]"INV-"0000;General', "INV-0042"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (501, "[<=99999]00000;00000-0000", "00501"),
        (5011234, "[<=99999]00000;00000-0000", "00501-1234"),
        (0.07, "0%", "7%"),
        (-0.12345, "0.0%;[Red](0.0%)", "-12.345%"),
        (2, "0%", "200%"),
        (0.4375, "h:mm AM/PM", "10:30:00"),
        (1.4375, "h:mm", "10:30:00"),
        (0.125, "[h]:mm", "3:00:00"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (-0.0625, "[h]:mm", "-1:30:00"),
        (1.5 / 86_400, "[ss].0", "0:00:01.500000"),
        (10**10, "yyyy-mm-dd", "10000000000"),
    ],
)
def test_a_format_that_changes_the_meaning_is_applied_without_rounding(value, code, text):
    assert _shown(_table(_book([["value"], [value]], number_format=code))) == [[text]]


@pytest.mark.parametrize("from_1904", [False, True])
@pytest.mark.parametrize("built_in", [14, 31, 57])
def test_a_date_is_read_in_either_calendar_and_in_east_asian_formats(built_in, from_1904):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "day")
        sheet.write("A2", datetime.date(2024, 3, 5), book.add_format({"num_format": 14}))
    data = _edited(file.getvalue(), b'numFmtId="14"', b'numFmtId="%d"' % built_in, "xl/styles.xml")
    assert _shown(_table(data)) == [["2024-03-05"]]


def test_escapes_become_their_characters():
    rows = [["text"], ["Late_x000D_\nand wet"], ["_xD83D__xDE00_ _xD83D_"], ["_x005F_x000D_"]]
    assert _shown(_table(_book(rows))) == [["Late\r\nand wet"], ["😀 \ufffd"], ["_x000D_"]]


def test_shared_strings_keep_typed_escapes_and_rich_text_but_not_reading_aids():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", "a\rb", "_x000D_", "東京"])
        sheet.write_rich_string("A5", "very ", book.add_format({"bold": True}), "late")
    reading = '東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>'
    data = _edited(file.getvalue(), "東京</t>".encode(), reading.encode(), "xl/sharedStrings.xml")
    assert _shown(_table(data)) == [["a\rb"], ["_x000D_"], ["東京"], ["very late"]]


def test_a_merged_value_is_in_each_row_that_it_spans():
    rows = [["product", "text"], ["Kettle", "Late"], [None, "Fine"], ["stale", "Wet"], [None, "Quick"]]
    table = _table(_book(rows, merged=["A2:A4"]))
    assert _shown(table) == [["Kettle", "Late"], ["Kettle", "Fine"], ["Kettle", "Wet"], ["", "Quick"]]


def test_a_merged_value_is_repeated_under_a_missing_name_and_without_a_header():
    rows = [["Kettle", "Late"], [None, "Fine"]]
    repeated = [["Kettle", "Late"], ["Kettle", "Fine"]]
    assert _shown(_table(_book([[None, "text"], *rows], merged=["A2:A3"]))) == repeated
    assert _shown(_table(_book(rows, merged=["A1:A2"]), header=False)) == repeated


def test_a_merged_value_is_seen_even_if_its_first_cell_is_hidden():
    rows = [["code", "product", "text"], ["Kettle", None, "Late"], [None, None, "Fine"]]
    table = _table(_book(rows, merged=["A2:B3"], hidden_rows=[2], hidden_columns="A"))
    assert _shown(table) == [["", "Kettle", "Fine"]]


def test_a_merged_title_is_not_the_header():
    table = _table(_book([["Reviews in March"], [], *REVIEWS], merged=["A1:C2"]))
    assert table.columns == ["id", "text", "note"]
    assert len(_shown(table)) == 3


def test_a_merged_name_is_not_repeated_across_columns():
    table = _table(_book([["name", None, "text"], ["Ann", "Lee", "Late"]], merged=["A1:B1"]))
    assert table.columns == ["name", "column_2", "text"]


def test_a_header_and_records_of_double_height_are_read_once():
    rows = [["id", "text"], [], [1, "Late"], [], [2, "Fine"]]
    table = _table(_book(rows, merged=["A1:A2", "B1:B2", "A3:A4", "B3:B4"]))
    assert table.columns == ["id", "text"]
    assert _shown(table) == [["1", "Late"], ["2", "Fine"]]


def test_under_group_names_the_lowest_row_names_the_columns():
    rows = [["id", "Review", None, "Reply", None], [None, "text", "stars", "by", "day"], ["a", "Late", 1, "Ann", "Mon"]]
    table = _table(_book(rows, merged=["A1:A2", "B1:C1", "D1:E1"]))
    assert table.columns == ["id", "text", "stars", "by", "day"]
    assert _shown(table) == [["a", "Late", "1", "Ann", "Mon"]]


def test_hidden_rows_are_counted_and_exported_but_not_judged(jev, project):
    (project / "t.xlsx").write_bytes(_book(REVIEWS, hidden_rows=[2, 4]))
    jev.map("t.xlsx", ASKED, out="out.jsonl")
    lines = [json.loads(line) for line in (project / "out.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [line["item"]["text"] for line in lines] == ["Late", "Fine", "Wet"]
    assert ["answers" in line for line in lines] == [False, True, False]
    assert lines[0]["error"] == {"kind": "skipped", "message": "hidden row"}


def test_a_hidden_row_is_never_the_header():
    table = _table(_book([["key", "text", "internal"], *REVIEWS], hidden_rows=[1]), ["text"])
    assert table.columns == ["id", "text", "note"]
    assert [row.skipped for row in table.rows] == ["hidden row", None, None, None]


def test_hidden_rows_keep_their_places_in_a_long_sheet():
    hidden = [line for line in range(2, 2_502) if line % 7 and line != 2_400]
    rows = list(_table(_book([["n", "text"], *([n, "a"] for n in range(2_500))], hidden_rows=hidden)).rows)
    assert [row.line for row in rows] == list(range(2, 2_502))
    assert [row.line for row in rows if row.skipped] == hidden


def test_a_filter_that_matches_nothing_leaves_only_skipped_rows():
    table = _table(_book(REVIEWS, hidden_rows=[2, 3, 4]))
    assert [row.skipped for row in table.rows] == ["hidden row"] * 3


def test_a_sheet_with_nothing_visible_is_refused():
    with refused("validation", "Every row", "Unhide"):
        _table(_book(REVIEWS, hidden_rows=[1, 2, 3, 4]))


@pytest.mark.parametrize("hiding", [b'hidden="true"', b'ht="0" customHeight="1"'])
def test_rows_that_other_programs_hide_are_skipped(hiding):
    data = _edited(_book(REVIEWS, hidden_rows=[2, 3]), b'hidden="1"', hiding)
    assert _shown(_table(data)) == [["3", "Wet", "c"]]


@pytest.mark.parametrize("title", [[], ["Reviews"]])
@pytest.mark.parametrize(("indent", "letter"), [(0, "C"), (2, "E")])
def test_a_hidden_column_is_unsent_by_default_wherever_the_table_starts(title, indent, letter):
    table = _table(_book([title, *([None] * indent + row for row in REVIEWS)], hidden_columns=letter))
    assert table.unsent_by_default == ["note"]
    assert "hidden columns are sent only if `fields` names them: note" in table.notes
    assert [row.value["note"] for row in table.rows] == ["a", "b", "c"]


def test_a_range_of_hidden_columns_hides_each_of_them():
    data = _edited(_book(REVIEWS, hidden_columns="B"), b'max="2"', b'max="16384"')
    assert _table(data).unsent_by_default == ["text", "note"]


@pytest.mark.parametrize("name", ["t.xls", "t.ods"])
def test_other_kinds_of_workbook_are_refused_with_the_fix(jev, project, name):
    with zipfile.ZipFile(project / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    (project / "t.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    with refused("validation", name, "Save it as xlsx"):
        jev.map(name, ASKED)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"</sheetData>", b""),
        (b'<row r="3"', b'<row r="2"'),
        (b"<worksheet", b'<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet'),
    ],
)
def test_a_damaged_sheet_is_refused_with_the_fix(jev, project, old, new):
    (project / "t.xlsx").write_bytes(_edited(_book(REVIEWS), old, new))
    with refused("validation", "t.xlsx", "Save it again"):
        jev.map("t.xlsx", ASKED)


def test_a_small_file_that_repeats_a_long_text_is_held_to_the_size_limit():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", *["long"] * 600])
    data = _edited(file.getvalue(), b"long", b"x" * 2**20, "xl/sharedStrings.xml")
    with refused("too_large", "t.xlsx", "512 MiB"):
        _shown(_table(data))
