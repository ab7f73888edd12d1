"""Carries labels over to a reworded question. It happens only when asked for, since the meaning may have changed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from jev_plugin.clock import now_ms
from jev_plugin.errors import JevError, invalid, listed
from jev_plugin.model.questions import Question
from jev_plugin.model.reviews import Review, outranks
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.accuracy import accuracy_of_run
from jev_plugin.reviews.recording import RunReview
from jev_plugin.store.labels import Label

_NO_SUCH_OUTCOME = "name an answer that the question no longer has"
_LABELLED_AGAIN = "are for texts that have been labelled again since"


def carry_labels(old: StoredRun, new: StoredRun, by: str) -> RunReview:
    """Each label keeps its author, and whether it was part of an audit."""
    store, pairs = new.store, _same_questions(old, new)

    def carry() -> tuple[list[Label], Counter[str]]:
        carried: list[Label] = []
        left: Counter[str] = Counter()
        for old_index, new_index in pairs:
            before = old.question(old_index).topic
            for label in _moved_labels(old, old_index, new, new_index):
                if isinstance(label, str):
                    left[label] += 1
                else:
                    _put(new, label)
                    store.outputs.move_correction((before.wording, before.context, label.subject), label.key)
                    carried.append(label)
        return carried, left

    carried, left = store.writer.commit(carry)
    return RunReview(
        run_id=new.call.id,
        reviewed=len({label.position for label in carried}),
        corrected=len({label.position for label in carried if label.outcome != label.decision}),
        by=by,
        accuracy_of_reviewed=accuracy_of_run(new).by_question,
        warnings=[f"{count:,} label(s) were not carried over: they {why}." for why, count in left.items()],
    )


def _same_questions(old: StoredRun, new: StoredRun) -> list[tuple[int, int]]:
    found = ((old.index_of_same(name, new), index) for index, name in enumerate(new.names))
    pairs = [(old_index, index) for old_index, index in found if old_index is not None]
    if not pairs:
        raise invalid(
            f"{old.call.id} asked {listed(old.names)}, and {new.call.id} asks {listed(new.names)}. Labels are carried "
            "over by question id, so keep the id when you reword a question."
        )
    return pairs


def _moved_labels(old: StoredRun, old_index: int, new: StoredRun, new_index: int) -> Iterator[Label | str]:
    """Each label whose text the new run has: as it would be there, or else why it cannot be."""
    store, name = new.store, new.names[new_index]
    old_topic, asked = old.question(old_index).topic, new.question(new_index)
    if old_topic == asked.topic:
        return
    labels = store.labels.of_topic(old_topic)
    outcomes = _same_outcomes(old.questions[old.names[old_index]], new.questions[name])
    for subject, position in store.labels.positions_in_run(asked.run, asked.index, old_topic).items():
        label = labels[subject]
        moved = replace(
            label,
            project=asked.topic.project,
            wording=asked.topic.wording,
            context=asked.topic.context,
            question=name,
            decision=store.items.answer(asked, position).decision,
            outcome=outcomes.get(label.outcome),
            ruled_out=outcomes.get(label.ruled_out),
            call=asked.run,
            position=position,
        )
        present = store.labels.get(asked.topic, subject)
        if moved.outcome is None and moved.ruled_out is None:
            yield _NO_SUCH_OUTCOME
        elif present is None or outranks(moved.author, present.author):
            yield moved
        elif present.truth != moved.truth:
            yield _LABELLED_AGAIN


def _same_outcomes(old: Question, new: Question) -> dict[int | None, int]:
    """From each old position to the new one, where there is one."""
    found: dict[int | None, int] = {}
    for position in range(len(old.outcomes)):
        with suppress(JevError):
            found[position] = old.same_outcome(position, new, "A label")
    return found


def _put(run: StoredRun, label: Label) -> None:
    """The log gets an entry too, which keeps the item from being pruned."""
    store = run.store
    expected = {} if label.outcome is None else {label.question: label.outcome}
    store.labels.put(label)
    store.reviews.add(label.call, label.position, Review(label.ts, label.author, label.audit, expected=expected))
    store.items.mark_reviewed(label.call, label.position)
    store.history.set_review(label.call, None, now_ms())
