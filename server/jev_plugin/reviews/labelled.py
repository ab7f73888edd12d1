"""The texts that have labels, for an evaluation or an export."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jev_plugin.model.answers import Answer, decode_answers
from jev_plugin.model.items import nth_ref
from jev_plugin.model.questions import Questions
from jev_plugin.model.reviews import Standing
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.rules import verdict_of
from jev_plugin.reviews.targets import Target
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall, Window
from jev_plugin.store.labels import Label
from jev_plugin.store.reviews import WHOLE_CALL


@dataclass
class LabelledText:
    id: str
    call: StoredCall
    state: Any  # masked. An item is under `item`, beside its `context`.
    questions: Questions
    answers: list[Answer]
    verdict: str | None
    note: str | None
    audit: bool
    labels: dict[str, Label] = field(default_factory=dict)  # by question id


@dataclass
class Labelled:
    texts: list[LabelledText]
    without_text: int  # labels whose text the history did not keep


@dataclass(frozen=True)
class _Found:
    """A label, and the answer through which its text is reached."""

    label: Label
    name: str
    call: StoredCall
    position: int


def labelled_texts(store: Store, project: str | None, call: StoredCall | None = None) -> Labelled:
    """Those of one call or run, or else of a project. A text's labels come together, from whichever run."""
    open_run = cache(lambda seq: StoredRun(store, store.history.by_seq(seq)))
    texts: dict[object, LabelledText] = {}
    uses: Counter[str] = Counter()
    without_text = 0
    for found in _of_call(store, call) if call else _of_project(store, project):
        label = found.label
        if not found.call.has_text:
            without_text += 1
            continue
        # Labels that were drawn at random stay apart from those that were picked.
        key = (label.project, label.context, label.subject, found.call.questions_hash, label.audit)
        if key not in texts:
            run = None if found.position == WHOLE_CALL else open_run(found.call.seq)
            text = texts[key] = _text_of(store, found, run)
            uses[text.id] += 1
            text.id = nth_ref(text.id, uses[text.id])
        texts[key].labels[found.name] = label
    for text in texts.values():
        text.labels = {name: text.labels[name] for name in text.questions if name in text.labels}
        if text.verdict == "correct" and len(text.labels) < len(text.questions):
            text.verdict = None  # or it would pass for a label of the other questions
    return Labelled(list(texts.values()), without_text)


def _of_project(store: Store, project: str | None) -> Iterator[_Found]:
    call_of = cache(store.history.by_seq)
    for label in store.labels.in_window(Window(0, project)):
        yield _Found(label, label.question, call_of(label.call), label.position)


def _of_call(store: Store, call: StoredCall) -> Iterator[_Found]:
    if call.job != "map":
        target = Target.of_call(store, call)
        for answer, label in zip(target.answers, target.labels(store), strict=True):
            if label:
                yield _Found(label, answer.name, call, WHOLE_CALL)
        return
    run = StoredRun(store, call)
    for index, name in enumerate(run.names):
        topic = run.question(index).topic
        labels = store.labels.of_topic(topic)
        positions = store.labels.positions_in_run(call.seq, index, topic)
        for subject in sorted(positions, key=positions.__getitem__):
            yield _Found(labels[subject], name, call, positions[subject])


def _text_of(store: Store, found: _Found, run: StoredRun | None) -> LabelledText:
    call = found.call
    if run is None:
        target, text_id, answers = Target.of_call(store, call), call.id, call.answers
        state = json.loads(store.history.state_of(call) or "null")
    else:
        item = store.items.item(call.seq, found.position)
        target, text_id, answers = (
            Target.of_item(run, found.position),
            f"{call.id} {item.ref}",
            decode_answers(item.outcome),
        )
        # In a file that was judged in chunks, each question was decided by its own best chunk.
        state = {"item": run.content_of(store.items.answer(run.question(run.index_of(found.name)), found.position))}
        if run.details.text and run.details.text.context is not None:
            state = {"context": run.details.text.context} | state
    standing = Standing.of(store.reviews.of(call.seq, found.position))
    verdict = verdict_of(standing, target, target.labels(store))
    return LabelledText(text_id, call, state, target.questions, answers, verdict, standing.note, found.label.audit)
