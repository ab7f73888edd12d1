"""Tables as they really come. A row is never dropped, merged or taken for a header on a weak sign."""

import csv
import gzip
import io
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import JevError
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers import read_table
from tests.support.files import write_files
from tests.support.samples import REFUND
from tests.support.session import refused
from tests.support.sources import items_sent, mapped, values

ASKED = {"q": REFUND}


def _table(text, name="t.csv", fields=(), header=True):
    return read_table(Document(name, text.encode()), fields, header=header)


def _rows(text, **terms):
    """Each row's cells, or None for one that fails."""
    return [None if row.fault else list(row.value.values()) for row in _table(text, **terms).rows]


@pytest.mark.parametrize("place", [0, 150, 1_100])
@pytest.mark.parametrize(
    "bad", ['"Deluxe" kettle', '"never closed', '"two\nlines, and "an inner" quote"', '"a "b" c"'], ids=len
)
@pytest.mark.parametrize("quote", ["", '"'], ids=["bare", "quoted"])
def test_one_bad_quote_fails_one_row_wherever_it_stands(place, bad, quote):
    lines = [f"{n},web,{quote}text {n}{quote}" for n in range(1_101)]
    lines[place] = f"{place},web,{bad}"
    rows = _rows("\n".join(["id,channel,text", *lines]))
    assert rows == [None if n == place else [str(n), "web", f"text {n}"] for n in range(1_101)]


@pytest.mark.parametrize(("name", "separator"), [("t.tsv", "\t"), ("t.csv", ",")])
def test_a_stray_quote_and_a_later_inch_mark_do_not_merge_the_rows_between(name, separator):
    rows = [["7", '"Deluxe kettle'], ["8", "Fine"], ["9", 'Not 27"'], ["10", "Quick"]]
    assert _rows("\n".join(map(separator.join, [["id", "text"], *rows])), name=name) == rows


def test_a_cell_of_several_lines_with_a_comma_in_each_stays_one_cell():
    assert _rows('id,text\n1,"Dear Sam\nThanks, Ann\nYours, truly"\n') == [["1", "Dear Sam\nThanks, Ann\nYours, truly"]]


def test_quotes_may_be_escaped_with_backslashes_and_other_backslashes_stay():
    text = 'id,text\n1,"ends \\"so\\""\n2,"C:\\temp, \\"a\\", b"\n3,"two\n\\"lines"\n'
    assert [text for _, text in _rows(text)] == ['ends "so"', 'C:\\temp, "a", b', 'two\n"lines']
    assert _rows('id,text\n1,"C:\\dir\\"\n2,"say ""a\\""b"""\n') == [["1", "C:\\dir\\"], ["2", 'say "a\\"b"']]


def test_backslashes_in_an_unquoted_cell_stay():
    cell = '{"msg": "say \\"hi\\" now"}'
    assert _rows(f"id\tpayload\n1\t{cell}\n", name="t.tsv") == [["1", cell]]


def test_the_row_names_of_r_are_a_first_column():
    table = _table('"team";"text"\n"1";"web";"Late"\n"2";"web";"Fine"\n')
    assert [row.value for row in table.rows][1] == {"column_1": "2", "team": "web", "text": "Fine"}
    assert "row names" in table.notes[-1]


@pytest.mark.parametrize(
    "top", ["# exported by desk, v2\n# filter: open, mine\n", "# it's \"odd\n", "#a\n\n#b\n", "# exported, today\n"]
)
def test_comment_lines_are_no_rows(top):
    table = _table(f'{top}id,text\n1,"Late\n# not a comment"\n# page "2\n2,Fine\n')
    assert [row.value for row in table.rows] == [
        {"id": "1", "text": "Late\n# not a comment"},
        {"id": "2", "text": "Fine"},
    ]
    assert "comments" in table.notes[-1]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("#,text\n1,Late\n#2,Fine\n", [["1", "Late"], ["#2", "Fine"]]),
        ("# of calls,text\n1,Late\n", [["1", "Late"]]),
        ("# made today\n# id,text\n1,Late\n", [["1", "Late"]]),
        ("# made today\nid,text\n#1,Late\n", [["#1", "Late"]]),
        ("text\n#monday blues\n# 1 fan\n", [["#monday blues"], ["# 1 fan"]]),
    ],
)
def test_a_hash_that_starts_a_header_or_a_row_is_no_comment(text, rows):
    assert _rows(text) == rows


def test_a_survey_export_has_three_header_rows():
    text = 'Id,Q1\nResponse ID,What could we do better?\n"{""ImportId"":""_id""}","{""ImportId"":""Q1""}"\nR_0,Less\n'
    assert [row.value for row in _table(text).rows] == [{"Id": "R_0", "Q1": "Less"}]


def test_a_heading_that_spans_columns_joins_the_names_under_it():
    table = _table("Body,Staff,,Comment\n,Count,FTE,\nA,10,9,Late\nB,20,18,\n")
    assert (table.columns, len(list(table.rows))) == (["Body", "Staff Count", "Staff FTE", "Comment"], 2)
    assert "give header" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "columns", "count"),
    [
        ("name,rating,notes\nAnn,N/A,\nBob,4,\nCy,5,\n", ["name", "rating", "notes"], 3),
        ("email,text,\n,Slow,follow up\nb@x.org,Nice,done\nc@x.org,Bad,done\n", ["email", "text", "column_3"], 3),
        ("#Order,Note\n#1001,late\nDraft,call back\n#1003,fine\n", ["#Order", "Note"], 3),
        ("# of seats,Title,Points\nA-1,Fix,\nA-2,Add,3\n", ["# of seats", "Title", "Points"], 2),
        ("# made today\ntag,note,extra\n#love,nice\n#food,good,x\n", ["tag", "note", "extra"], 2),
        ('date,note\n2024-01-01,"Called\n2024-01-02, again"\n2024-02-01,ok\n', ["date", "note"], 2),
        ("id,text\na,\nb,Late\nc,\nd,\n", ["id", "text"], 4),
        ("Details,,Money,\nid,name,net,tax\n1,Ann,5,1\n2,Bob,6,1\n", ["id", "name", "net", "tax"], 2),
        ("Sales,,\nRegion,2025,2026\nNorth,1,2\nSouth,3,4\n", ["Region", "2025", "2026"], 2),
        ("Staff 2026\nBody,Count,Pay,,\nA,1,2,3,4\nB,5,6,7,8\n", ["Body", "Count", "Pay", "column_4", "column_5"], 2),
    ],
)
def test_a_weak_sign_changes_neither_the_header_nor_the_rows(text, columns, count):
    table = _table(text)
    assert (table.columns, len(list(table.rows))) == (columns, count)


def test_header_names_the_lines_of_the_header(jev, cli, project):
    text = "Report,Sales\n" * 300 + "Who,What\nname,text\nann,Late\n"
    assert values(mapped(project, "t.csv", text, header=302)) == [{"name": "ann", "text": "Late"}]
    assert values(mapped(project, "t.csv", text, header=[301, 302])) == [{"Who name": "ann", "What text": "Late"}]
    assert "Who name" in cli("map", "t.csv", "--dry-run", "--header", "301,302").stdout
    assert "column_1" in cli("map", "t.csv", "--dry-run", "--no-header").stdout
    for header, words in ((0, "from 1"), (400, "line 400")):
        with refused("validation", words):
            jev.map("t.csv", ASKED, header=header)


def test_a_header_with_an_unnamed_column_is_the_header_and_its_passwords_are_masked(api, project):
    mapped(project, "t.csv", "name,address line 1,password,\nann,High St,Vq7mZk29xLp4a,new\nbob,Low Rd,Vq7mZk2,old\n")
    assert {item["name"]: item["password"] for item in items_sent(api)} == dict.fromkeys(["ann", "bob"], "[password 1]")


def test_a_field_that_is_repeated_sends_every_column_of_that_name(api, project):
    mapped(project, "t.csv", "Summary,Comment,Key,Comment\nFails,Seen,A-1,Fixed\n", fields=["comment"])
    assert list(items_sent(api)[0].values()) == ["Seen", "Fixed"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1253", "Η παραγγελία μου δεν έχει φτάσει ακόμα"),
        ("cp1254", "Siparişim hâlâ gelmedi, paramı geri istiyorum"),
        ("cp1255", "ההזמנה שלי עדיין לא הגיעה"),
        ("cp1256", "لم يصل طلبي بعد، أريد استرداد أموالي"),
        ("cp874", "คำสั่งซื้อของฉันยังมาไม่ถึง"),
    ],
)
def test_windows_files_of_many_scripts_are_read(project, encoding, text):
    assert values(mapped(project, "t.csv", f"id;text\n1;{text}\n".encode(encoding))) == [{"id": "1", "text": text}]


def test_a_damaged_byte_in_utf8_affects_one_character():
    data = "très abîmé\n".encode() * 16 + b"caf\xc3\n"
    assert Document("a.txt", data).text().endswith("très abîmé\ncaf\ufffd\n")


@pytest.mark.parametrize("control", ["\v", "\b", "\0"])
def test_a_control_character_does_not_hide_later_utf8(control):
    assert Document("a.txt", (f"a{control}b\n" + "plain\n" * 30_000 + "café").encode()).text().endswith("café")


def test_encoding_overrides_detection(jev, project):
    data = "\ufefftext\nGröße\n".encode() + b"caf\xe9\n"
    assert values(mapped(project, "t.csv", data, encoding="UTF8")) == [{"text": "Größe"}, {"text": "caf\ufffd"}]
    for name in ("klingon", "hex"):
        with refused("validation", "Unknown encoding"):
            jev.map("t.csv", ASKED, encoding=name)


@pytest.mark.parametrize(("saved", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_in_either_unicode_form_and_so_do_deny_rules(jev, project, saved, typed):
    on_disk, name = (unicodedata.normalize(form, "été/café") for form in (saved, typed))
    write_files(project, {f"{on_disk}.csv": f"id,{on_disk}\n1,Late\n"})
    for source in (f"{name}.csv", f"{name[:-1]}*.csv", f"**/{name}.csv"):
        assert jev.map(source, ASKED, fields=[name])["counts"]["judged"] == 1
    write_files(project, {".claude/settings.json": f'{{"permissions": {{"deny": ["Read(./{name}.csv)"]}}}}'})
    with refused("validation", "never sent"):
        jev.map(f"{on_disk}.csv", ASKED)


def test_line_numbers_are_those_of_grep(project):
    log = "start\n\r1%\r50%\r100%\nerror\r\n"
    assert [(item.ref, item.value) for item in mapped(project, "a.log", log)][2] == ("a.log:3", "error")
    assert [item.ref for item in mapped(project, "a.log", log, unit="chunk")] == ["a.log:1-3"]
    assert [row.line for row in _table('id,text\n1,"a\rb"\n2,c\n').rows] == [2, 3]
    assert values(mapped(project, "mac.txt", "a\rb\r")) == ["a", "b"]
    assert _rows('id,text\r1,"a\nb"\r2,c\r') == [["1", "a\nb"], ["2", "c"]]


def test_a_log_with_a_hole_of_zeros_is_read(project):
    assert len(values(mapped(project, "b.log", ("first\n" + "\0" * 9 + "second\n").encode("utf-16")))) == 2
    assert values(mapped(project, "a.log", b"\0" * 5_000 + b"first\n" + b"\0" * 99 + b"second\n")) == [
        "first",
        "second",
    ]


@pytest.mark.parametrize(
    ("name", "text"), [("t.csv", "text\nLate\n"), ("t.jsonl", '{"text": "Late"}\n'), ("a.log", "Late\n")]
)
def test_a_gz_is_read_as_the_file_inside(project, name, text):
    assert values(mapped(project, f"{name}.gz", gzip.compress(text.encode()))) == values(mapped(project, name, text))


def test_a_gz_that_is_cut_short_too_large_or_a_credential_file_is_refused(project):
    packed = gzip.compress(b"text\n" * 1_000)
    with refused("validation", "cannot be unpacked"):
        mapped(project, "t.csv.gz", packed[:-12])
    with refused("validation", "credential file"):
        mapped(project, "credentials.json.gz", packed)
    with refused("validation", "not a text file"):
        mapped(project, "all.tar.gz", gzip.compress(b"Plain text, then a key\n" * 5_000))
    with refused("too_large", "unpacked"):
        mapped(project, "t.csv.gz", gzip.compress(bytes(2**20)) * 257)


def test_a_diff_without_prefixes_keeps_its_paths(project):
    diff = "diff --git c/parse.c c/parse.c\n--- {}\n+++ c/parse.c\n@@ -0,0 +1 @@\n+int a;\n"
    for old in ("c/parse.c", "/dev/null"):
        assert [item.ref for item in mapped(project, "a.diff", diff.format(old))] == ["c/parse.c:1-1"]


@given(
    st.text('a1 ,;\t"\\#\r\n', max_size=60), st.sampled_from(["t.csv", "t.tsv"]), st.sampled_from([True, False, [2]])
)
def test_any_text_is_a_table_or_is_refused(text, name, header):
    try:
        lines = [row.line for row in _table(text, name, header=header).rows]
    except JevError:
        return
    assert lines == sorted(set(lines))


@given(st.lists(st.text('ab ,"\\#\n', min_size=1, max_size=8).map(lambda text: f"x{text}x"), min_size=1, max_size=6))
def test_whatever_is_written_with_backslashes_is_read_back(texts):
    rows = [[str(n), text] for n, text in enumerate(['x"x', *texts])]
    writer = csv.writer(file := io.StringIO(), doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL)
    writer.writerows([["id", "text"], *rows])
    assert _rows(file.getvalue()) == rows


def test_a_sheets_hidden_rows_and_columns_are_not_sent_even_from_its_export(jev, api, project):
    book = openpyxl.Workbook()
    for row in (["text", "salary"], ["Late", 100], ["Private", 200]):
        book.active.append(row)
    book.active.column_dimensions["B"].hidden = book.active.row_dimensions[3].hidden = True
    book.save(project / "t.xlsx")
    run = jev.map("t.xlsx", ASKED, out="out.csv")
    assert (run["counts"]["skipped"], run["source"]["columns_not_sent"]) == (1, "salary")
    assert jev.map("out.csv", ASKED)["requests"] == 0
    jev.map("t.xlsx", ASKED, fields=["salary"])
    assert items_sent(api) == [{"text": "Late"}, {"salary": "100"}]
