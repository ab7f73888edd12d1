"""What a review does to the labels that are there. Nothing here reads or writes anything.

A review adds to the earlier ones, and only a withdrawal takes anything away. A person outranks an agent throughout.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from jev_plugin.model.reviews import RULED_OUT, Review, Standing, outranks
from jev_plugin.reviews.targets import Decided, Target
from jev_plugin.store.labels import Label


@dataclass(frozen=True)
class Applied:
    labels: list[Label | None]  # for each question
    stood: list[int]  # the questions on which the review was overruled by a person's label


def apply_review(review: Review, standing: Standing, target: Target, current: Sequence[Label | None]) -> Applied:
    """`standing` includes the review."""
    if review.withdraws:
        return _withdrawn(review, target, current)
    if standing.ends_with_a_repeat and all(label and target.gave(label) for label in current):
        return Applied([label and _confirmed(label, review) for label in current], [])

    proposed = [_proposed(review, target, answer, old) for answer, old in zip(target.answers, current, strict=True)]
    if standing.verdict == "partial" and any(map(_corrects, proposed, target.answers, strict=True)):
        # The correction says which part was wrong, so the other answers are no longer in doubt.
        proposed = [None if label and label.outcome is None else label for label in proposed]

    labels, stood = [], []
    for index, (old, new) in enumerate(zip(current, proposed, strict=True)):
        if old is None or new is old or not outranks(old.author, review.author):
            labels.append(new)
        elif new and new.truth == old.truth:
            labels.append(replace(old, audit=new.audit))
        else:
            labels.append(old)
            stood.append(index)
    return Applied(labels, stood)


def _withdrawn(review: Review, target: Target, current: Sequence[Label | None]) -> Applied:
    """Only what was said of this very target is taken back."""
    stood = [index for index, old in enumerate(current) if old and outranks(old.author, review.author)]
    labels = [None if old and target.gave(old) and index not in stood else old for index, old in enumerate(current)]
    return Applied(labels, stood)


def verdict_of(standing: Standing, target: Target, labels: Sequence[Label | None]) -> str | None:
    """The verdict that was given, unless labels have since shown it wrong. Otherwise what the labels say."""
    given = standing.verdict
    known = [(label, answer) for label, answer in zip(labels, target.answers, strict=True) if label]
    right = [label.outcome == answer.decision for label, answer in known]
    if not standing.reviews or not right or (given and (given == "correct") == all(right)):
        return given
    has_every_answer = len(right) == len(target.answers)
    if all(right):
        return "correct" if has_every_answer else given
    return "incorrect" if has_every_answer and not any(right) else "partial"


def shown_decision(target: Target, answer: Decided, label: Label | None) -> int:
    """What `correct` confirms. An item shows a label from elsewhere in place of Jev's decision."""
    if label is None or label.outcome is None or not target.is_item or target.gave(label):
        return answer.decision
    return label.outcome


def _proposed(review: Review, target: Target, answer: Decided, old: Label | None) -> Label | None:
    def label(outcome: int | None, ruled_out: int | None = None, *, implied: bool) -> Label:
        return Label(
            project=answer.topic.project,
            wording=answer.topic.wording,
            context=answer.topic.context,
            subject=answer.subject,
            question=answer.name,
            decision=answer.decision,
            outcome=outcome,
            ruled_out=ruled_out,
            author=review.author,
            implied=implied,
            audit=review.audit or (old is not None and old.audit),
            ts=review.ts,
            call=target.call.seq,
            position=target.position,
        )

    if review.expected.get(answer.name) == RULED_OUT:
        return label(None, ruled_out=answer.decision, implied=False)
    if answer.name in review.expected:
        return label(review.expected[answer.name], implied=False)
    if review.verdict is None:
        return old
    shown = shown_decision(target, answer, old)
    if review.verdict == "correct":
        if old and old.outcome == shown:
            is_adopted = outranks(review.author, old.author)
            return label(shown, implied=old.implied) if is_adopted else _confirmed(old, review)
        return label(shown, implied=True)

    if old and _settles_doubt(old, review, target, answer):
        return _confirmed(old, review) if _corrects(old, answer) else old
    has_one_alternative = len(target.answers) == 1 and len(answer.question.outcomes) == 2
    if review.verdict == "incorrect" and has_one_alternative:
        return label(1 - shown, implied=True)
    return label(None, ruled_out=shown, implied=True)


def _settles_doubt(old: Label, review: Review, target: Target, answer: Decided) -> bool:
    """Whether a label says more than a bare "wrong" or "partly right" does, and so stays."""
    if old.outcome is None:
        return False
    if len(target.answers) > 1:
        return _corrects(old, answer) or not (old.implied or outranks(review.author, old.author))
    # In a later run it is the label that is being called wrong. Within one run, two identical rows may both be marked.
    is_from_another_run = target.is_item and old.call != target.call.seq
    return _corrects(old, answer) and not is_from_another_run


def _corrects(label: Label | None, answer: Decided) -> bool:
    return label is not None and label.outcome not in (None, answer.decision)


def _confirmed(old: Label, review: Review) -> Label:
    return replace(old, audit=old.audit or review.audit)
