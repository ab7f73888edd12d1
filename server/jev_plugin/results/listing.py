"""Pages of a stored run: filtered, sorted and excerpted. Nothing here calls the API."""

import json
import re
from typing import Any

from jev_plugin.errors import invalid, shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.decisions import decide
from jev_plugin.model.options import ResultsOptions
from jev_plugin.model.questions import Choice, Noul, Score
from jev_plugin.model.results import ListedItem, Page
from jev_plugin.model.thresholds import GATES, Threshold
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import Selection

UNJUDGED = ("failed", "skipped")
_MOST_QUESTIONS_WITH_OTHERS = 5


def page_of(run: StoredRun, options: ResultsOptions) -> Page:
    page = _unjudged_page(run, options) if options.filter in UNJUDGED else _answers_page(run, options)
    page.status = run.status if run.is_unfinished else None
    page.warnings += run.status_warnings()
    following = options.offset + len(page.items or ())
    if page.items and following < page.total:
        page.next_offset = following
    return page


def selection_of(run: StoredRun, options: ResultsOptions) -> Selection:
    index = run.index_of(options.question)
    name = run.names[index]
    question = run.questions[name]
    if options.threshold is not None and not isinstance(question, Noul):
        raise invalid(f"threshold applies to a noul, and {name} is a {question.type}. Use min and max.")
    if options.filter in GATES and not run.details.thresholds[index]:
        raise invalid(
            f"{name} had no tuned thresholds in this run, so nothing is {options.filter}. Use min and max, or filter "
            "uncertain."
        )
    if options.filter in ("uncertain", "review"):
        usual_order = "uncertain"
    else:
        usual_order = "input" if isinstance(question, Choice) else "top"
    return run.select(
        index,
        only=options.filter,
        decision=None if options.answer is None else question.read_label(options.answer, "answer"),
        least=options.min,
        most=options.max,
        threshold=options.threshold,
        order=options.order or usual_order,
    )


def listed_item(
    run: StoredRun, position: int, selection: Selection, excerpt_length: int, *, with_others: bool = False
) -> ListedItem:
    index = selection.question.index
    item, answers = run.store.items.item(run.call.seq, position), run.answers_at(position)
    judgments = run.judgments(item.outcome, [answer.truth for answer in answers])
    judgment, stored = judgments[index], answers[index]
    if selection.threshold is not None:
        judgment = decide(judgment.question, judgment.answer, Threshold.cut_at(selection.threshold), stored.truth)

    listed = ListedItem(item.ref, judgment.decision)
    if isinstance(judgment.question, Score):
        listed.score = judgment.answer.value
    else:
        listed.p = judgment.answer.value
    if stored.chunk != item.ref:
        listed.best_chunk = stored.chunk
    if selection.threshold is None:
        listed.gate = judgment.gate
    if judgment.review == "corrected":
        listed.corrected_from = judgment.question.outcomes[judgment.unreviewed_outcome]
    listed.marked_wrong = judgment.review == "marked wrong"
    listed.reviewed = judgment.review == "reviewed"
    if with_others and len(judgments) <= _MOST_QUESTIONS_WITH_OTHERS:
        others = zip(run.names, judgments, strict=True)
        listed.others = {name: other.decision for name, other in others if name != run.names[index]}
    if excerpt_length and (content := run.content_of(stored)) is not None:
        listed.excerpt = excerpt(content, excerpt_length, item.ref)
    return listed


def excerpt(content: Any, length: int, ref: str) -> str:
    if isinstance(content, dict) and content.keys() == {"path", "diff"}:
        changed_lines = re.findall(r"^[-+].*", as_text(content["diff"]), re.MULTILINE)
        content = " ".join(changed_lines) or content
    if isinstance(content, dict):
        # The ref of a file names its path already, and the longest cell says most about a row.
        is_file = list(content) == ["path", "text"] and content["path"] in (ref, ref.rpartition(":")[0])
        cells = [as_text(cell) for cell in ([content["text"]] if is_file else content.values())]
        content = " | ".join(sorted(filter(None, cells), key=len, reverse=True))
    return shortened(as_text(content), length)


def _unjudged_page(run: StoredRun, options: ResultsOptions) -> Page:
    items = run.store.items
    positions = items.positions_with_status(run.call.seq, options.filter or "")
    shown = [items.item(run.call.seq, n) for n in positions[options.offset : options.offset + options.limit]]
    listed = [ListedItem(item.ref, error=json.loads(item.outcome)) for item in shown]
    return Page(run_id=run.call.id, total=len(positions), items=listed)


def _answers_page(run: StoredRun, options: ResultsOptions) -> Page:
    items, selection, judged = run.store.items, selection_of(run, options), run.tally.counts.judged
    positions = items.positions(selection, options.limit, options.offset)
    is_everything = run.status in ("complete", "partial") and not selection.is_filtered and selection.order != "audit"
    page = Page(
        run_id=run.call.id,
        question=run.names[selection.question.index],
        total=judged if is_everything else items.count(selection),
        items=[listed_item(run, position, selection, options.excerpt, with_others=True) for position in positions],
    )
    if selection.threshold is not None:
        yes = items.count(run.select(selection.question.index, threshold=selection.threshold, decision=1))
        page.counts = {"yes": yes, "no": judged - yes}
    if not run.details.text:
        page.warnings.append("The history keeps no text, so there are no excerpts and options are shown by position.")
    return page
