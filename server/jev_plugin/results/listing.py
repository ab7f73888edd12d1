"""Items as a page or a summary lists them."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from jev_plugin.errors import shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.columns import Column
from jev_plugin.model.decisions import decide
from jev_plugin.model.fields import folded
from jev_plugin.model.items import halves_of_ref, pair_ref
from jev_plugin.model.questions import Score
from jev_plugin.model.results import ListedItem
from jev_plugin.model.thresholds import Threshold
from jev_plugin.results.notes import Notes
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import Selection

# The last ones are what Jira and Zendesk call them.
ID_NAMES = ("id", "key", "number", "issue key", "issue id", "ticket id")
_MOST_QUESTIONS_WITH_OTHERS = 5
_LONGEST_ID = 80


class Lister:
    def __init__(self, run: StoredRun, excerpt_length: int, columns: Mapping[str, Column] = {}) -> None:
        self._run = run
        self._excerpt_length = excerpt_length
        self._columns = columns
        self._notes = Notes(run)

    def judged(self, position: int, selection: Selection, *, in_full: bool = False) -> ListedItem:
        """`in_full` adds the reviewer's note and the other questions' decisions."""
        run, index = self._run, selection.question.index
        item, answers = run.store.items.item(run.call.seq, position), run.answers_at(position)
        judgments = run.judgments(item.outcome, [answer.truth for answer in answers])
        judgment, stored = judgments[index], answers[index]
        if selection.threshold is not None:
            judgment = decide(judgment.question, judgment.answer, Threshold.cut_at(selection.threshold), stored.truth)

        listed = self._with_cells(position, ListedItem(item.ref, answer=judgment.decision))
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
        if in_full:
            listed.note = self._notes.of_item(position, answers)
        if in_full and len(judgments) <= _MOST_QUESTIONS_WITH_OTHERS:
            others = zip(run.names, judgments, strict=True)
            listed.others = {name: other.decision for name, other in others if name != run.names[index]}
        if self._excerpt_length and (content := run.content_of(stored)) is not None:
            excerpt_of = _excerpt_of_pair if run.details.unit == "pair" else excerpt
            listed.excerpt = excerpt_of(content, self._excerpt_length, item.ref)
        return listed

    def unjudged(self, position: int) -> ListedItem:
        item = self._run.store.items.item(self._run.call.seq, position)
        return self._with_cells(position, ListedItem(item.ref, error=json.loads(item.outcome)))

    @cached_property
    def _ids(self) -> list[Column]:
        """The column of ids, if the source has one. A pair has one for each side."""
        return list(map(self._run.kept_column, id_columns(self._run.kept_columns, self._run.details.unit)))

    def _with_cells(self, position: int, listed: ListedItem) -> ListedItem:
        ids = [shortened(as_text(column.cell(position)), _LONGEST_ID) for column in self._ids]
        own_id = pair_ref(*ids) if len(ids) == 2 else "".join(ids)
        if any(ids) and own_id != listed.ref:
            listed.id = own_id
        listed.columns = {name: column.cell(position) for name, column in self._columns.items()}
        return listed


def id_columns(names: list[str], unit: str) -> list[str]:
    by_folded = {folded(name).replace("_", " "): name for name in names}
    sides = ("left.", "right.") if unit == "pair" else ("",)
    found = [next((by_folded[side + name] for name in ID_NAMES if side + name in by_folded), "") for side in sides]
    return found if all(found) else []


def without_id(content: Any) -> Any:
    """Unless the id is all that there is."""
    if not isinstance(content, dict):
        return content
    return {name: cell for name, cell in content.items() if folded(name) != "id"} or content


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


def _excerpt_of_pair(content: Any, length: int, ref: str) -> str:
    halves = zip((without_id(content.get(side)) for side in ("left", "right")), halves_of_ref(ref), strict=True)
    return pair_ref(*(excerpt(half, max(length // 2, 1), its_ref) for half, its_ref in halves))
