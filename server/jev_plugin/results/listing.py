"""Items as a page or a summary lists them."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from jev_plugin.errors import shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.column_table import ALL_TEXT
from jev_plugin.model.columns import Column
from jev_plugin.model.decisions import Judgment, decide
from jev_plugin.model.fields import folded
from jev_plugin.model.items import pair_ref
from jev_plugin.model.questions import Score
from jev_plugin.model.results import ListedItem
from jev_plugin.model.thresholds import Threshold
from jev_plugin.results.excerpts import excerpt
from jev_plugin.results.notes import Notes
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import Selection, StoredAnswer

# The last ones are what Jira and Zendesk call them.
ID_NAMES = ("id", "key", "number", "issue key", "issue id", "ticket id")
_MOST_QUESTIONS_WITH_OTHERS = 5
_LONGEST_ID = 80


class Lister:
    def __init__(
        self, run: StoredRun, excerpt_length: int, columns: Mapping[str, Column] = {}, counts: Mapping[int, int] = {}
    ) -> None:
        """`counts` says how many items a position stands for, where that is more than one."""
        self._counts = counts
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
            others = zip(run.names, judgments, strict=True) if len(judgments) <= _MOST_QUESTIONS_WITH_OTHERS else ()
            listed.others = {name: other.decision for name, other in others if name != run.names[index]}
        else:
            listed.also_yes = self._other_yeses(judgments, index)
        if self._excerpt_length and (content := self._content_of(position, stored)) is not None:
            listed.excerpt = excerpt(content, self._excerpt_length, item.ref, run.details.unit)
        return listed

    def unjudged(self, position: int) -> ListedItem:
        item = self._run.store.items.item(self._run.call.seq, position)
        return self._with_cells(position, ListedItem(item.ref, error=json.loads(item.outcome)))

    def _other_yeses(self, judgments: list[Judgment], index: int) -> dict[str, float]:
        others = (pair for at, pair in enumerate(zip(self._run.names, judgments, strict=True)) if at != index)
        return {name: other.value for name, other in others if other.decision is True}

    def _content_of(self, position: int, stored: StoredAnswer) -> Any:
        """A grouped line shows its own text, and not the one that was judged for it."""
        own = self._named_columns.get(ALL_TEXT)
        return own.cell(position) if own else self._run.content_of(stored)

    @cached_property
    def _named_columns(self) -> dict[str, Column]:
        run = self._run
        wanted = {"function": ["name"], "hunk": ["commit"], "commit": ["commit"]}.get(run.details.unit, [])
        if run.details.group_count and run.details.unit in ("line", "event"):
            wanted = [ALL_TEXT]
        return {name: run.kept_column(name) for name in wanted if name in run.kept_columns}

    @cached_property
    def _id_columns(self) -> list[str]:
        """The column of ids, if the source has one. A pair has one for each side."""
        return list(id_columns(self._run.kept_columns, self._run.details.unit))

    def _with_cells(self, position: int, listed: ListedItem) -> ListedItem:
        ids = [shortened(as_text(self._run.kept_cell(name, position)), _LONGEST_ID) for name in self._id_columns]
        own_id = pair_ref(*ids) if len(ids) == 2 else "".join(ids)
        if any(ids) and own_id != listed.ref:
            listed.id = own_id
        named = {name: column.cell(position) or None for name, column in self._named_columns.items()}
        listed.name, listed.commit, listed.count = named.get("name"), named.get("commit"), self._counts.get(position, 1)
        listed.columns = {name: column.cell(position) for name, column in self._columns.items()}
        return listed


def id_columns(names: list[str], unit: str) -> list[str]:
    by_folded = {folded(name).replace("_", " "): name for name in names}
    sides = ("left.", "right.") if unit == "pair" else ("",)
    found = [next((by_folded[side + name] for name in ID_NAMES if side + name in by_folded), "") for side in sides]
    return found if all(found) else []
