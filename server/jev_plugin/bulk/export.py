"""Writes a run to CSV or JSONL: every input item in order, in the user's own text, with reviews applied."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from jev_plugin.bulk.outputs import Output
from jev_plugin.bulk.stored_run import StoredRun
from jev_plugin.bulk.survey import NOT_SAMPLED
from jev_plugin.errors import invalid
from jev_plugin.jsontext import Json, as_text
from jev_plugin.model.answers import Answer, decode_answers
from jev_plugin.model.decisions import decide
from jev_plugin.model.items import SourceSpec
from jev_plugin.model.questions import Question
from jev_plugin.model.thresholds import Threshold
from jev_plugin.sources.source import Source

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
_MARKED_WRONG = "marked wrong"
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[-+](?![\d.,]*\d(?:[eE][-+]?\d+)?%?$)")


class _Judged(NamedTuple):
    question: Question
    answer: Answer
    decision: int
    gate: str | None
    is_corrected: bool


class _Line(NamedTuple):
    ref: str
    value: Any
    status: str
    error: Json | None
    judged: list[_Judged]


def export(
    run: StoredRun,
    output: Output,
    source: Source | None = None,
    *,
    only: Collection[int] | None = None,
    noul_cut: tuple[int, float] | None = None,
) -> None:
    """`noul_cut` is one question's position, and another threshold for it."""
    if run.progress == "pruned" or not run.words:
        why = "most of its items have been pruned" if run.words else "the history keeps no text"
        raise invalid(
            f"{run.call['id']} cannot be exported: {why}. Run the same map with out; cached answers are free."
        )
    source = source or _source_again(run, output)
    lines = _lines(run, _items(run, source), only, noul_cut)
    complete = source is not None and only is None and run.progress == "complete" and not run.details["is_sample"]
    if output.suffix in (".csv", ".tsv"):
        # Excel needs a byte-order mark and other programs trip on one, so only a spreadsheet's rows get it.
        from_spreadsheet = run.details["source"]["unit"] == "row" and run.details["source"]["encoding"] != "utf-8"
        with output.writing(complete=complete, encoding="utf-8-sig" if from_spreadsheet else "utf-8") as file:
            _write_table(run, lines, file, "\t" if output.suffix == ".tsv" else ",")
    else:
        output.write_lines((_as_json(run, line) for line in lines), complete=complete)
    if str(output.path) not in run.details["outputs"]:
        run.details["outputs"].append(str(output.path))
        run.runs.update_details(run.seq, run.details)


def _source_again(run: StoredRun, output: Output) -> Source | None:
    """None for inline items and standard input, of which only the masked copy remains."""
    if not run.can_be_read_again:
        return None
    project = Path(run.call["project"])
    workspace = replace(run.judge.workspace, root=Path(run.details.get("root", project)), started_in=project)
    never_read = [output.path, *map(Path, run.details["outputs"])]
    spec = SourceSpec(**run.words["spec"])
    return Source(workspace, spec, run.judge.new_masker(), run.details["most_tokens"], never_read)


def _items(run: StoredRun, source: Source | None) -> Iterator[tuple[int, str, Any]]:
    if source is None:
        for item in run.runs.all_items(run.seq):
            yield (
                item["position"],
                item["ref"],
                run.content_at(item["position"]) if item["status"] == "judged" else None,
            )
        return
    yield from ((position, *pair) for position, pair in enumerate(pair for pairs in source.values() for pair in pairs))
    if run.judge.store.db.fingerprint(source.fingerprint).hex() != run.details["fingerprint"]:
        raise invalid(
            f"The source has changed since {run.call['id']} read it, so nothing was written. Map it again; "
            "unchanged items are free."
        )


def _lines(
    run: StoredRun,
    items: Iterator[tuple[int, str, Any]],
    only: Collection[int] | None,
    noul_cut: tuple[int, float] | None,
) -> Iterator[_Line]:
    labels: dict[int, dict[int, int]] = defaultdict(dict)
    for row in run.runs.labelled(run.seq):
        labels[row["position"]][row["question"]] = row["label"]
    disputed, stored_items = run.runs.disputed(run.seq), run.runs.all_items(run.seq)
    stored = next(stored_items, None)
    for position, ref, value in items:
        while stored and stored["position"] < position:
            stored = next(stored_items, None)
        if only is not None and position not in only:
            continue
        if not stored or stored["position"] != position:
            yield _Line(ref, value, "skipped", {"kind": "skipped", "message": NOT_SAMPLED}, [])
        elif stored["status"] != "judged":
            yield _Line(ref, value, stored["status"], json.loads(stored["outcome"]), [])
        else:
            given = labels.get(position, {})
            asked = zip(run.questions.values(), decode_answers(stored["outcome"]), run.thresholds, strict=True)
            judged = [
                _judged(*each, noul_cut[1] if noul_cut and noul_cut[0] == n else None, given.get(n))
                for n, each in enumerate(asked)
            ]
            status = "corrected" if any(one.is_corrected for one in judged) else "reviewed" if given else "judged"
            yield _Line(ref, value, _MARKED_WRONG if position in disputed else status, None, judged)


def _judged(
    question: Question, answer: Answer, tuned: Threshold | None, cut: float | None, label: int | None
) -> _Judged:
    decision, gate = (decide(question, answer, tuned).outcome, tuned.gate(answer)) if tuned else (answer.pick, None)
    if cut is not None:
        decision, gate = int(answer.value >= cut), "accepted" if answer.value >= cut else "rejected"
    if label is None:
        return _Judged(question, answer, decision, gate, is_corrected=False)
    return _Judged(question, answer, label, gate and "reviewed", is_corrected=label != decision)


def _as_json(run: StoredRun, line: _Line) -> Json:
    if line.error:
        return {"ref": line.ref, "item": line.value, "error": line.error}
    answers = {}
    for name, (question, answer, decision, gate, is_corrected) in zip(run.names, line.judged, strict=True):
        answers[name] = question.answer_json(answer)
        if is_corrected:
            value = question.outcomes[decision] if question.type == "choice" else decision
            answers[name] = {"type": question.type, question.type: value, "corrected_from": answers[name]}
        if gate:
            answers[name]["gate"] = gate
    doubt = {"marked_wrong": True} if line.status == _MARKED_WRONG else {}
    return {"ref": line.ref, "item": line.value, "answers": answers, **doubt}


def _write_table(run: StoredRun, lines: Iterator[_Line], file: TextIO, separator: str) -> None:
    columns, with_ref = run.words["columns"] or ["item"], not run.details["is_one_table"]
    header = ["ref"] * with_ref + columns
    for name, tuned in zip(run.names, run.thresholds, strict=True):
        header += [f"jev_{name}", f"jev_{name}_p"] + [f"jev_{name}_gate"] * bool(tuned)
    header.append("jev_status")
    writer = csv.writer(file, delimiter=separator)
    # A source that is itself an export has these columns already. The new answers get the plain names.
    writer.writerow(_as_cell(f"{name}_{n}" if name in header[n:] else name) for n, name in enumerate(header, 1))
    for line in lines:
        own = (
            [line.value.get(name) for name in columns]
            if isinstance(line.value, dict) and run.words["columns"]
            else [line.value]
        )
        cells = [line.ref] * with_ref + own + [None] * (len(columns) - len(own))
        for (question, answer, decision, gate, _), tuned in zip(line.judged, run.thresholds, strict=False):
            probability = answer.probabilities[decision] if question.type == "choice" else answer.value
            cells += [question.name_of(decision), probability] + [gate] * bool(tuned)
        cells += [None] * (len(header) - 1 - len(cells))
        why = line.error and line.error["message" if line.status == "skipped" else "kind"]
        writer.writerow(map(_as_cell, [*cells, f"{line.status}: {why}" if why else line.status]))


def _as_cell(value: Any) -> Any:
    """A spreadsheet would run `=1+1`. With an apostrophe before it, it stays text."""
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    return as_text(value) if isinstance(value, dict | list | bool) else value
