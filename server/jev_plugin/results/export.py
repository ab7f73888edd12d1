"""Writes a run to CSV, xlsx or JSONL: every input item in order, in the user's own text, with reviews applied."""

import csv
import operator
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TextIO

from jev_plugin.jsontext import Json, as_text, encode, encode_each
from jev_plugin.model.plain_values import plain_value
from jev_plugin.results.export_columns import Columns
from jev_plugin.results.joining import ItemResult, Join, Joined
from jev_plugin.results.outputs import Output
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.sources.exported import FORMULA
from jev_plugin.store.outputs import Contents

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")


def write_export(run: StoredRun, join: Join, columns: Columns, output: Output, contents: Contents) -> None:
    batches: Iterable[Joined] = map(_with_plain_values, join) if run.details.unit == "item" else join
    if output.suffix in (".csv", ".tsv"):
        with output.writing(contents, _encoding_of_table(run)) as file:
            _write_table(batches, columns, file, "\t" if output.suffix == ".tsv" else run.details.separator or ",")
    elif output.suffix == ".xlsx":
        from jev_plugin.results.workbook_export import write_workbook

        with output.writing(contents) as file:
            write_workbook(file.buffer, columns.headings, _workbook_rows(batches, columns))
    else:
        with output.writing(contents) as file:
            _write_lines(batches, run.names, file)


def _encoding_of_table(run: StoredRun) -> str:
    """A CSV is written as it was read. Its own cells then keep their bytes, even if the encoding was a wrong guess."""
    details = run.details
    if details.separator and details.encoding:
        words = [*run.names, *(outcome for question in run.questions.values() for outcome in question.outcomes)]
        with suppress(LookupError, UnicodeEncodeError):  # the files differ, or an answer cannot be written in it
            "".join(map(str, words)).encode(details.encoding)
            return details.encoding
    # Excel needs a byte-order mark and other programs trip on one, so only a spreadsheet's rows get it.
    is_from_spreadsheet = details.unit == "row" and details.encoding != "utf-8"
    return "utf-8-sig" if is_from_spreadsheet else "utf-8"


def _workbook_rows(batches: Iterable[Joined], columns: Columns) -> Iterator[list[Any]]:
    for batch in batches:
        for own, result in zip(zip(*columns.own_columns(batch), strict=True), batch.results, strict=True):
            cells = own + columns.answer_cells(result)
            yield [as_text(cell) if isinstance(cell, dict | list) else cell for cell in cells]


def _with_plain_values(batch: Joined) -> Joined:
    """Items that came from Python can hold what no file can."""
    return Joined(batch.refs, [plain_value(value, "An item") for value in batch.values], batch.results)


def _write_table(batches: Iterable[Joined], columns: Columns, file: TextIO, separator: str) -> None:
    @lru_cache(maxsize=4_096)
    def answer_cells(result: ItemResult) -> tuple[str, ...]:
        return tuple("" if cell is None else str(cell) for cell in _as_cells(columns.answer_cells(result)))

    writer = csv.writer(file, delimiter=separator)
    writer.writerow(_as_cells(columns.headings))
    for batch in batches:
        own_cells = zip(*map(_as_cells, columns.own_columns(batch)), strict=True)
        writer.writerows(map(operator.add, own_cells, map(answer_cells, batch.results)))


def _as_cells(values: Iterable[Any]) -> list[Any]:
    return [value if isinstance(value, str) and value[:1].isalnum() else _as_cell(value) for value in values]


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run `=1+1`. With an apostrophe before it, it stays text."""
    if isinstance(value, str):
        return "'" + value if FORMULA.match(value) else value
    return as_text(value) if isinstance(value, dict | list | bool) else value


def _write_lines(batches: Iterable[Joined], names: list[str], file: TextIO) -> None:
    @lru_cache(maxsize=4_096)
    def rest_of_line(result: ItemResult) -> str:
        return encode(_result_json(result, names)).removeprefix("{")

    for batch in batches:
        lines = zip(encode_each(batch.refs), encode_each(batch.values), map(rest_of_line, batch.results), strict=True)
        file.write("".join(f'{{"ref":{ref},"item":{item},{rest}\n' for ref, item, rest in lines))


def _result_json(result: ItemResult, names: list[str]) -> Json:
    if result.error:
        return {"error": result.error}
    line: Json = {"answers": {name: each.to_json() for name, each in zip(names, result.judgments, strict=True)}}
    if any(judgment.review == "marked wrong" for judgment in result.judgments):
        line["marked_wrong"] = True
    return line
