"""Cases from a table with label columns. The labels are never sent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from jev_plugin.cases.case import Case, CaseFile, Expectation
from jev_plugin.cases.label_values import LabelReader
from jev_plugin.errors import JevError, invalid, listed, unknown
from jev_plugin.jsontext import Json, as_text, digest, encode
from jev_plugin.model.fields import folded, match_columns
from jev_plugin.model.items import nth_ref
from jev_plugin.privacy.masking import Masker
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.sources.exported import as_first_mapped
from jev_plugin.sources.stage.items import item_of
from jev_plugin.sources.stage.rows import columns_to_send
from jev_plugin.sources.tables import Table

_LABEL_COLUMN_NAMES = ("{}", "expected_{}", "{}_label", "label_{}")


def read_case_table(
    name: str,
    table: Table,
    asked: QuestionSet,
    labels: Mapping[str, str],
    label_map: Mapping[str, Any],
    fields: Sequence[str],
    masker: Masker,
    most_tokens: int,
) -> CaseFile:
    """`masker` has masked the set's context and questions, so a row gets the very text that a map would send."""
    columns = _label_columns(name, table, asked, labels)
    table = as_first_mapped(table, has_fields=True)
    sent = columns_to_send(table, fields, name) or table.columns
    if not fields:
        sent = [column for column in sent if column not in columns.values()]
    if leaked := [column for column in sent if {column, column.partition(".")[0]} & set(columns.values())]:
        raise invalid(f"fields names the label column {listed(leaked)}, which is never sent. Remove it from fields.")
    if not sent:
        raise invalid(f"{name} has only label columns. Add the text to judge.")
    file = CaseFile(name, label_columns=columns, columns_sent=listed(sent), notes=table.notes)
    id_column = next((column for column in table.columns if folded(column) == "id"), None)
    file.unsent_columns = [column for column in table.columns if column not in sent and column not in columns.values()]
    reader = LabelReader(asked.questions, label_map)
    uses: Counter[str] = Counter()
    for row in table.rows:
        if row.fault or not isinstance(row.value, dict):
            file.faults.append((row.line, row.fault or "A row must be an object."))
            continue
        case_id = _case_id(row.value, id_column, sent)
        uses[case_id] += 1
        item = item_of(nth_ref(case_id, uses[case_id]), row.value, masker, columns=sent, most_tokens=most_tokens)
        expected = {}
        for question, column in columns.items() if item.parts and not row.skipped else ():
            label = row.value.get(column)
            try:
                text = "" if label is None else as_text(label).strip()
                if text and (outcome := reader.read(question, text, column)) is not None:
                    expected[question] = Expectation((outcome,))
            except JevError as error:
                file.faults.append((row.line, error.message))
        file.add(Case(item.ref, row.line, item, asked.questions, expected, is_item=True, context=asked.context))
    reader.check_every_value_was_seen()
    file.unmatched_labels = {name: dict(counts.most_common()) for name, counts in reader.unmatched.items()}
    return file


def _case_id(row: Json, id_column: str | None, sent: Sequence[str]) -> str:
    """Not the row's number, or an inserted row would pair a baseline with the wrong cases."""
    given = row.get(id_column or "")
    return (given is not None and as_text(given).strip()) or digest(encode([row.get(name) for name in sent])).hex()[:8]


def _label_columns(name: str, table: Table, asked: QuestionSet, labels: Mapping[str, str]) -> dict[str, str]:
    for question in labels.keys() - asked.questions.keys():
        raise unknown("question in labels", question, asked.questions)
    by_folded = {folded(column): column for column in table.columns}
    general = ("label", "expected") if len(asked.questions) == 1 else ()
    columns = {}
    for question in asked.questions:
        usual = [folded(pattern.format(question)) for pattern in (*_LABEL_COLUMN_NAMES, *general)]
        found = [by_folded[each] for each in usual if each in by_folded]
        if question in labels:
            found = match_columns([as_text(labels[question])], table.columns, name)
        if len(found) > 1:
            raise invalid(f"{listed(found)} could each hold the labels of {question}. Name one in labels.")
        if found:
            columns[question] = found[0]
    if not columns:
        raise invalid(
            f"No column of {name} is named after a question ({listed(asked.questions)}). Say which holds each "
            f"question's labels, with labels (--label QUESTION=COLUMN); wordings may share one. "
            f"Columns: {listed(table.columns)}."
        )
    return columns
