import json

import openpyxl
import pytest

from tests.support.desk import desk_rows, map_desk, write_rows
from tests.support.samples import MOOD, REFUND, TEAM, read_csv
from tests.support.session import refused

ASKED = {"team": TEAM, "refund": REFUND, "mood": MOOD}


@pytest.fixture
def run(jev, project):
    return map_desk(jev, project, 200, ASKED)[1]


def _sheet(jev, project, run, **arguments):
    jev.results(run, for_review=True, out="sheet.csv", **arguments)
    return read_csv(project / "sheet.csv")


def _read_back(jev, run, name="sheet.csv"):
    return jev.review(run_id=run["run_id"], source=name, by="person")


def _labels(jev, run):
    return {item["ref"]: item["answer"] for item in jev.results(run, filter="reviewed", limit=200)["items"]}


def test_an_audit_sheet_has_what_was_sent_and_none_of_jevs_answers(jev, project, run):
    rows = _sheet(jev, project, run, columns=["product"])
    labels = ["label_team", "label_refund", "label_mood"]
    assert list(rows[0]) == ["jev_ref", "id", "text", "product", *labels, "note", "row_key"]
    assert len(rows) == 100
    assert not any(row[label] for row in rows for label in labels)


def test_a_sheet_of_picked_items_shows_jevs_answers_and_is_no_audit(jev, project, run):
    rows = _sheet(jev, project, run, order="uncertain", limit=40)
    write_rows(project / "sheet.csv", [row | {"label_team": row["jev_team"]} for row in rows])
    assert "audit" not in _read_back(jev, run)["accuracy_of_reviewed"][0]


def test_a_workbook_has_drop_down_lists_and_comes_back_sorted_and_filtered(jev, cli, project, run):
    jev.results(run, for_review=True, out="sheet.xlsx", limit=40)
    book = openpyxl.load_workbook(project / "sheet.xlsx")
    sheet = book.active
    lists = {}
    for rule in sheet.data_validations.dataValidation:
        title, cells = rule.formula1.split("!")
        lists[str(rule.sqref)] = [cell.value for cell in book[title][cells.replace("$", "")][0]]
    assert lists == {"D2:D41": list(TEAM["criteria"]), "E2:E41": ["yes", "no"], "F2:F41": ["0", "1", "2"]}
    assert ("billing", "Refund, payment, invoice") in book["Questions"].values

    for line, row in enumerate(sorted(list(sheet.values)[1:], key=lambda row: row[2]), 2):
        for column, cell in enumerate([*row[:3], "shipping", True, 2, *row[6:]], 1):
            sheet.cell(line, column, cell)
        sheet.row_dimensions[line].hidden = line % 2 == 0
    book.save(project / "sheet.xlsx")
    result = json.loads(cli("review", run["run_id"], "--source", "sheet.xlsx", "--json").stdout)
    assert [each["audit"]["n"] for each in result["accuracy_of_reviewed"]] == [40] * 3
    assert jev.results(run, estimate=True, question="mood")["estimate"]["by_person"] == 40


@pytest.mark.parametrize(("separator", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")])
def test_a_sheet_saved_in_another_locale_gives_the_same_labels(jev, project, run, separator, encoding):
    filled = {"label_team": " Technical", "label_refund": "WAHR", "label_mood": "1,0", "note": "Grüße; später"}
    rows = [row | filled for row in _sheet(jev, project, run, limit=5)]
    path = write_rows(project / "sheet.csv", rows, delimiter=separator)
    path.write_bytes(path.read_text(encoding="utf-8").encode(encoding))
    assert _read_back(jev, run)["reviewed"] == 5
    for item in jev.results(run, filter="reviewed")["items"]:
        assert (item["answer"], item["others"], item["note"]) == (
            "technical",
            {"refund": True, "mood": 1},
            filled["note"],
        )


def test_a_partly_filled_sheet_records_what_is_there_and_is_not_called_random(jev, project, run):
    rows = _sheet(jev, project, run)
    write_rows(project / "sheet.csv", [row | {"label_team": "billing" * (n % 2)} for n, row in enumerate(rows)])
    result = _read_back(jev, run)
    assert (result["reviewed"], result["empty_rows"]) == (50, 50)
    assert "do not count as a random sample" in result["warnings"][0]


def test_bad_cells_are_listed_by_row_and_nothing_is_recorded(jev, project, run):
    rows = [row | {"label_team": "billing"} for row in _sheet(jev, project, run, limit=5)]
    rows[1] |= {"label_team": "biling", "label_refund": "maybe"}
    rows[3] |= {"jev_ref": "t.csv:999", "row_key": ""}
    rows[4] = rows[0] | {"label_team": "shipping"}
    write_rows(project / "sheet.csv", rows)
    faults = (
        "sheet.csv:3: Unknown option in label_team",
        "sheet.csv:3: label_refund",
        "sheet.csv:5",
        "sheet.csv:6: Row 2",
    )
    with refused("validation", "Nothing was recorded", *faults):
        _read_back(jev, run)
    assert _labels(jev, run) == {}


def test_a_label_goes_to_its_text_when_a_spreadsheet_has_changed_the_ref(jev, project):
    run = jev.map(None, {"team": TEAM}, items=[{"id": "007", "text": "a parcel"}, {"id": "7", "text": "a crash"}])
    (row,) = _sheet(jev, project, run, where="text~parcel")
    write_rows(project / "sheet.csv", [row | {"jev_ref": "7", "label_team": "billing"}])
    _read_back(jev, run)
    assert _labels(jev, run) == {"007": "billing"}


def test_a_label_goes_to_its_text_when_the_keys_were_left_out_of_a_sort(jev, project, run):
    rows = _sheet(jev, project, run, limit=2)
    keys = [row["row_key"] for row in reversed(rows)]
    write_rows(project / "sheet.csv", [rows[0] | {"label_team": "billing", "row_key": keys[0]}])
    _read_back(jev, run)
    assert _labels(jev, run) == {rows[0]["jev_ref"]: "billing"}


def test_a_sheet_holds_no_secret(jev, project):
    write_rows(project / "t.csv", [{"text": "see postgres://app:hunter2pass@db"}])
    (row,) = _sheet(jev, project, jev.map("t.csv", {"team": TEAM}))
    assert row["text"] == "see postgres://app:[password 1]@db"


def test_a_callers_own_random_sheet_counts_as_an_audit(jev, project, run):
    write_rows(project / "own.csv", [{"jev_ref": f"t.csv:{line}", "label_team": "billing"} for line in range(2, 42)])
    jev.review(run_id=run["run_id"], source="own.csv", audit=True)
    assert jev.results(run, estimate=True)["estimate"]["n"] == 40


def test_a_sheet_of_other_rows_is_refused(jev, project, run):
    write_rows(project / "sheet.csv", [row | {"label_team": "billing"} for row in _sheet(jev, project, run, limit=3)])
    write_rows(project / "t.csv", [row | {"text": f"New: {row['text']}"} for row in desk_rows(200)])
    with refused("validation", "has another text"):
        _read_back(jev, jev.map("t.csv", ASKED, fields=["text"]))


def test_a_filled_sheet_is_never_replaced_and_an_empty_one_is_noticed(jev, project, run):
    rows = _sheet(jev, project, run)
    with refused("validation", "has no labels"):
        _read_back(jev, run)
    write_rows(project / "sheet.csv", [row | {"label_team": "billing"} for row in rows])
    with refused("validation", "has been changed"):
        _sheet(jev, project, run)


def test_the_sources_own_note_and_label_columns_are_not_read_as_a_review(jev, project):
    run = jev.map(None, {"team": TEAM}, items=[{"note": "=a parcel", "label_team": "nonsense"}])
    (row,) = _sheet(jev, project, run)
    assert (row["note"], row["source_label_team"]) == ("'=a parcel", "nonsense")
    write_rows(project / "sheet.csv", [row | {"label_team": "billing"}])
    _read_back(jev, run)
    assert "note" not in jev.results(run)["items"][0]


def test_notes_are_in_results_and_exports_and_follow_their_labels(jev, project, run):
    jev.review(
        run_id=run["run_id"], items=[{"ref": "t.csv:3", "expected": {"team": "billing"}, "note": "=a chargeback"}]
    )
    _, again = map_desk(jev, project, 200, ASKED, out="out.csv")
    assert [item["ref"] for item in jev.results(again, where="jev_note~chargeback")["items"]] == ["t.csv:3"]
    assert [row["jev_note"] for row in read_csv(project / "out.csv")[:2]] == ["", "'=a chargeback"]
    jev.results(run, out="out.jsonl", filter="reviewed")
    assert json.loads((project / "out.jsonl").read_text(encoding="utf-8"))["note"] == "=a chargeback"
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:3", "verdict": None}])
    assert jev.results(run, where="jev_note!=")["total"] == 0


def test_a_note_that_the_sources_encoding_cannot_hold_makes_the_export_utf_8(jev, project):
    (project / "t.csv").write_bytes("text;n\nGrüße aus Köln, für später;1\n".encode("cp1252"))
    run = jev.map("t.csv", {"q": REFUND})
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:2", "note": "確認"}])
    jev.results(run, out="out.csv")
    assert "確認" in (project / "out.csv").read_text(encoding="utf-8-sig")


def test_an_export_of_labels_is_read_on_another_machine(jev, cli, project, run, tmp_path):
    jev.review(run_id=run["run_id"], items=[{"ref": "t.csv:3", "expected": {"team": "technical"}}], by="person")
    cli("eval", "export", "--out", "labels.jsonl")
    jev.restart(JEV_HOME=tmp_path / "elsewhere")
    write_rows(project / "t.csv", desk_rows(10)[::-1])
    other = jev.map("t.csv", {"team": TEAM}, fields=["text"])
    result = jev.review(run_id=other["run_id"], source="labels.jsonl")
    assert _labels(jev, other) == {"t.csv:10": "technical"}
    assert result["accuracy_of_reviewed"][0]["by_person"] == 1
