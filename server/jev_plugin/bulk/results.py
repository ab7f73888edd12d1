"""Pages, filters and exports of a stored run. Nothing here calls the API."""

import json
from dataclasses import dataclass

from jev_plugin.bulk.export import SUFFIXES, export
from jev_plugin.bulk.outputs import Output
from jev_plugin.bulk.stored_run import StoredRun
from jev_plugin.bulk.summary import NOTE, REPLY_CHARACTERS
from jev_plugin.errors import invalid
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Judge
from jev_plugin.model.vocabulary import GATES, UNJUDGED
from jev_plugin.store.runs import Selection

_CHARACTERS_PER_ROW = 150


@dataclass(frozen=True)
class Query:
    run_id: str
    question: str | None = None
    filter: str | None = None
    answer: object = None
    min: float | None = None
    max: float | None = None
    threshold: float | None = None
    order: str | None = None
    limit: int = 20
    offset: int = 0
    excerpt: int = 120
    out: str | None = None


def results(judge: Judge, query: Query) -> Json:
    run = StoredRun.find(judge, query.run_id)
    result: Json = {"run_id": run.call["id"]}
    if query.filter in UNJUDGED:
        positions = run.runs.positions_with_status(run.seq, query.filter or "")
        if query.out:
            return result | _export(run, query, positions, None)
        page = filter(None, (run.runs.item(run.seq, n) for n in positions[query.offset : query.offset + query.limit]))
        rows = [{"ref": item["ref"], "error": json.loads(item["outcome"])} for item in page]
        return _page(result, len(positions), rows, query)
    selection = _selection(run, query)
    if query.out:
        return result | _export(
            run, query, run.runs.positions(run.seq, selection) if selection.is_filtered else None, selection
        )
    result["question"] = run.names[selection.question]
    if selection.threshold is not None:
        yes = run.runs.count(run.seq, run.select(query.question, threshold=selection.threshold, decision=1))
        result["counts"] = {"yes": yes, "no": run.details["counts"]["judged"] - yes}
    positions = run.runs.positions(run.seq, selection, query.limit, query.offset)
    rows = [run.row(position, selection, query.excerpt, with_others=True) for position in positions]
    if not run.words:
        result["warnings"] = ["The history keeps no text, so there are no excerpts and options are shown by position."]
    if run.progress == "pruned":
        result["warnings"] = ["This run has been pruned. Only its reviewed items remain."]
    is_whole = not selection.is_filtered and selection.order != "audit" and run.progress != "pruned"
    total = run.details["counts"]["judged"] if is_whole else run.runs.count(run.seq, selection)
    return _page(result, total, rows, query) | {"note": NOTE}


def _selection(run: StoredRun, query: Query) -> Selection:
    index = run.select(query.question).question
    name = run.names[index]
    question = run.questions[name]
    if query.threshold is not None and question.type != "noul":
        raise invalid(f"threshold applies to a noul, and {name} is a {question.type}. Use min and max.")
    if query.filter in GATES and not run.thresholds[index]:
        raise invalid(
            f"{name} had no tuned thresholds in this run, so nothing is {query.filter}. Use min and max, or filter "
            "uncertain."
        )
    usual_order = (
        "uncertain" if query.filter in ("uncertain", "review") else "input" if question.type == "choice" else "top"
    )
    return run.select(
        name,
        only=query.filter,
        decision=None if query.answer is None else question.read_label(query.answer, "answer"),
        least=query.min,
        most=query.max,
        threshold=query.threshold,
        order=query.order or usual_order,
    )


def _export(run: StoredRun, query: Query, only: list[int] | None, selection: Selection | None) -> Json:
    output = Output(run.judge, query.out or "", SUFFIXES)
    cut = (selection.question, selection.threshold) if selection and selection.threshold is not None else None
    export(run, output, only=None if only is None else set(only), noul_cut=cut)
    result: Json = {"total": run.details["counts"]["total"] if only is None else len(only), "out": output.name}
    if not run.can_be_read_again:
        result["warnings"] = ["Of inline or piped items, only what was sent is kept: the chosen fields, masked."]
    return result


def _page(result: Json, total: int, rows: list[Json], query: Query) -> Json:
    """Rows that would overfill the reply are left for the next page."""
    room = max(REPLY_CHARACTERS - 400, min(40_000, query.limit * (query.excerpt + _CHARACTERS_PER_ROW)))
    kept: list[Json] = []
    for row in rows:
        room -= len(encode(row)) + 1
        if room < 0 and kept:
            break
        kept.append(row)
    following = query.offset + len(kept)
    return result | {"total": total, "items": kept} | ({"next_offset": following} if following < total and kept else {})
