"""Cases about a whole state, as opposed to a table's row."""

from typing import Any

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.cases.case import Case, Expectation
from jev_plugin.model.items import Item
from jev_plugin.model.questions import Questions
from jev_plugin.privacy.masking import Masker
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.sources.stage.items import item_of


def case_of_state(
    case_id: str,
    line: int,
    state: Any,
    questions: Questions,
    expected: dict[str, Expectation],
    masker: Masker,
    asked: QuestionSet | None,
    *,
    is_audit: bool,
) -> Case:
    """A state that holds an `item`, and any state under a set that speaks of items, is asked as a map would ask it."""
    content, context, is_item = state, None, bool(asked and asked.speaks_of_items)
    if isinstance(state, dict) and "item" in state and state.keys() <= {"item", "context"}:
        content, context, is_item = state["item"], state.get("context"), True
    if asked and asked.context is not None:
        context = asked.context
    item = masked_item(case_id, content, questions, context, masker)
    return Case(case_id, line, item, questions, expected, is_item, context, is_representative=is_audit)


def masked_item(ref: str, content: Any, questions: Questions, context: Any, masker: Masker) -> Item:
    """A request masks its context and questions first, and a secret must have the same mask in all three."""
    masker = masker.fork()
    RequestBuilder(questions, masker, context=context)
    return item_of(ref, content, masker)
