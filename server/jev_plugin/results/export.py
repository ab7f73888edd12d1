"""Writes a run to CSV, xlsx or JSONL: every input item in order, in the user's own text, with reviews applied."""

import csv
import operator
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TextIO

from jev_plugin.jsontext import Json, as_text, encode, encode_each
from jev_plugin.model.plain_values import plain_value
from jev_plugin.results.export_columns import ExportColumns
from jev_plugin.results.item_results import ItemResult
from jev_plugin.results.joining import Join, Joined
from jev_plugin.results.outputs import Output
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.exported import FORMULA
from jev_plugin.store.outputs import Contents
lazy from jev_plugin.results.workbook_export import write_workbook

_TEXT_TABLES = (".csv", ".tsv")
SHEET_SUFFIXES = (*_TEXT_TABLES, ".xlsx")
SUFFIXES = (*SHEET_SUFFIXES, ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Sheet:
    """A table that is small enough to hold."""

    names: list[str]
    rows: list[list[Any]]
    choices: dict[str, list[str]] = field(default_factory=dict)  # for the drop-down list of a column to fill in
    guide: list[list[str]] = field(default_factory=list)  # a workbook shows it on a second sheet


def write_export(run: StoredRun, join: Join, columns: ExportColumns, output: Output, contents: Contents) -> None:
    batches: Iterable[Joined] = map(_with_plain_values, join) if run.details.unit in ("item", "pair") else join
    if output.suffix in _TEXT_TABLES:
        with output.writing(contents, _encoding_of_table(run, columns.words)) as file:
            _write_table(batches, columns, file, _separator(run, output))
    elif output.suffix == ".xlsx":
        rows = (_without_nesting(row) for batch in batches for row in columns.rows(batch))
        with output.writing(contents) as file:
            write_workbook(file.buffer, columns.headings, rows)
    else:
        with output.writing(contents) as file:
            _write_lines(batches, run.names, columns.extra_names, file)


def write_sheet(run: StoredRun, sheet: Sheet, output: Output, contents: Contents) -> None:
    """It is meant for a spreadsheet, so a CSV gets the byte-order mark that Excel needs."""
    rows = [_without_nesting(plain_value(row, "An item")) for row in sheet.rows]
    with output.writing(contents, "utf-8-sig" if output.suffix in _TEXT_TABLES else "utf-8") as file:
        if output.suffix in _TEXT_TABLES:
            csv.writer(file, delimiter=_separator(run, output)).writerows(map(_as_cells, [sheet.names, *rows]))
        elif output.suffix == ".xlsx":
            write_workbook(file.buffer, sheet.names, rows, sheet.choices, sheet.guide)
        else:
            file.writelines(encode(dict(zip(sheet.names, row, strict=True))) + "\n" for row in rows)


def _separator(run: StoredRun, output: Output) -> str:
    return "\t" if output.suffix == ".tsv" else run.details.separator or ","


def _encoding_of_table(run: StoredRun, other_words: Iterable[Any]) -> str:
    """A CSV is written as it was read. Its own cells then keep their bytes, even if the encoding was a wrong guess."""
    details = run.details
    if details.separator and details.encoding:
        words = [*other_words, *run.names, *(each for question in run.questions.values() for each in question.outcomes)]
        with suppress(LookupError, UnicodeEncodeError):  # the files differ, or an answer cannot be written in it
            "".join(map(str, words)).encode(details.encoding)
            return details.encoding
    # Excel needs a byte-order mark and other programs trip on one, so only a spreadsheet's rows get it.
    is_from_spreadsheet = details.unit == "row" and details.encoding != "utf-8"
    return "utf-8-sig" if is_from_spreadsheet else "utf-8"


def _without_nesting(cells: Iterable[Any]) -> list[Any]:
    return [as_text(cell) if isinstance(cell, dict | list) else cell for cell in cells]


def _with_plain_values(batch: Joined) -> Joined:
    """Items that came from Python can hold what no file can."""
    return replace(batch, values=[plain_value(value, "An item") for value in batch.values])


def _write_table(batches: Iterable[Joined], columns: ExportColumns, file: TextIO, separator: str) -> None:
    @lru_cache(maxsize=4_096)
    def answer_cells(result: ItemResult) -> tuple[str, ...]:
        return tuple("" if cell is None else str(cell) for cell in _as_cells(columns.answer_cells(result)))

    writer = csv.writer(file, delimiter=separator)
    writer.writerow(_as_cells(columns.headings))
    for batch in batches:
        own_cells = zip(*map(_as_cells, columns.leading_columns(batch)), strict=True)
        writer.writerows(map(operator.add, own_cells, map(answer_cells, batch.results), strict=True))


def _as_cells(values: Iterable[Any]) -> list[Any]:
    return [value if isinstance(value, str) and value[:1].isalnum() else _as_cell(value) for value in values]


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run `=1+1`. With an apostrophe before it, it stays text."""
    if isinstance(value, str):
        return "'" + value if FORMULA.match(value) else value
    return as_text(value) if isinstance(value, dict | list | bool) else value


def _write_lines(batches: Iterable[Joined], names: list[str], extra_names: list[str], file: TextIO) -> None:
    @lru_cache(maxsize=4_096)
    def rest_of_line(result: ItemResult) -> str:
        return encode(_result_json(result, names)).removeprefix("{")

    for batch in batches:
        rests = list(map(rest_of_line, batch.results))
        if extra_names:
            extras = (encode(dict(zip(extra_names, cells, strict=True)))[1:-1] for cells in batch.extras)
            rests = [f"{extra},{rest}" for extra, rest in zip(extras, rests, strict=True)]
        lines = zip(encode_each(batch.refs), encode_each(batch.values), rests, strict=True)
        file.write("".join(f'{{"ref":{ref},"item":{item},{rest}\n' for ref, item, rest in lines))


def _result_json(result: ItemResult, names: list[str]) -> Json:
    if result.error:
        return {"error": result.error}
    line: Json = {"answers": {name: each.to_json() for name, each in zip(names, result.judgments, strict=True)}}
    if any(judgment.review == "marked wrong" for judgment in result.judgments):
        line["marked_wrong"] = True
    if result.note:
        line["note"] = result.note
    return line
