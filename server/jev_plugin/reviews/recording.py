"""Checks and records reviews: of one call, or of items of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from msgspec import UNSET

from jev_plugin.clock import now_ms
from jev_plugin.errors import invalid, listed, unknown
from jev_plugin.jsontext import Json, as_text
from jev_plugin.model.options import ReviewOptions
from jev_plugin.model.questions import Outcome
from jev_plugin.model.results import Result
from jev_plugin.model.reviews import Review, Standing
from jev_plugin.privacy.masking import Masker
from jev_plugin.results.audit import incomplete_audit_warnings, mark_audit_labels
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.accuracy import QuestionAccuracy, accuracy_of_run
from jev_plugin.reviews.rules import apply_review, shown_decision, verdict_of
from jev_plugin.reviews.targets import Decided, Target
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall
from jev_plugin.store.labels import Label

MAX_ITEMS = 1_000
VERDICTS = ("correct", "partial", "incorrect")
_LONGEST_NOTE = 4_000
_FIELDS = ("verdict", "note", "expected")


class KeptLabel(Result):
    """A person's label that stood against an agent's review."""

    question: str
    label: Outcome | None = None
    marked_wrong: bool = False
    ref: str | None = None


class CallReview(Result):
    id: str
    verdict: str | None
    note: str | None
    expected: dict[str, Outcome] | None
    reviewed_at: int | None
    by: str | None
    person_labels_kept: list[KeptLabel] = []


class RunReview(Result):
    run_id: str
    reviewed: int
    corrected: int
    by: str
    accuracy_of_reviewed: list[QuestionAccuracy]
    person_labels_kept: list[KeptLabel] = []
    empty_rows: int = 0  # of a sheet
    warnings: list[str] = []


@dataclass(frozen=True)
class Recorded:
    standing: Standing
    labels: list[Label | None]
    verdict: str | None
    kept: list[KeptLabel]


def review_call(store: Store, masker: Masker, call: StoredCall, options: ReviewOptions) -> CallReview:
    target = Target.of_call(store, call)
    given = {name: value for name in _FIELDS if (value := getattr(options, name)) is not UNSET}
    review = _checked(store, masker, target, given, options, where="")
    recorded = store.writer.commit(lambda: record(store, target, review))
    standing = recorded.standing
    expected = target.explicit_labels(recorded.labels) or None
    return CallReview(call.id, recorded.verdict, standing.note, expected, standing.ts, standing.author, recorded.kept)


def review_items(masker: Masker, run: StoredRun, items: Sequence[Json], options: ReviewOptions) -> RunReview:
    """All of them are recorded, or none."""
    store, refs = run.store, _refs_of(items)
    positions = store.items.positions_of_refs(run.call.seq, refs)
    if missing := [ref for ref in refs if ref not in positions]:
        raise invalid(f"{run.call.id} has no judged item with the ref {listed(missing)}. Copy refs from jev_results.")
    targets = [Target.of_item(run, positions[ref]) for ref in refs]
    reviews = [
        _checked(store, masker, target, item, options, where=f"items.{n}.")
        for n, (target, item) in enumerate(zip(targets, items, strict=True))
    ]
    return record_items(run, targets, reviews, options.by)


def record_items(run: StoredRun, targets: Sequence[Target], reviews: Sequence[Review], by: str) -> RunReview:
    store = run.store

    def record_all() -> list[Recorded]:
        recorded = list(map(partial(record, store), targets, reviews, strict=True))
        mark_audit_labels(run)
        return recorded

    recorded = store.writer.commit(record_all)
    return RunReview(
        run_id=run.call.id,
        reviewed=len(targets),
        corrected=sum(each.verdict in ("partial", "incorrect") for each in recorded),
        by=by,
        accuracy_of_reviewed=accuracy_of_run(run).by_question,
        person_labels_kept=[
            msgspec.structs.replace(label, ref=store.items.item(run.call.seq, target.position).ref)
            for target, each in zip(targets, recorded, strict=True)
            for label in each.kept
        ],
        warnings=[warning for index in range(len(run.names)) for warning in incomplete_audit_warnings(run, index)][:3],
    )


def masked_note(masker: Masker, note: Any) -> str | None:
    return masker.text(as_text(note))[:_LONGEST_NOTE] if note else None


def record(store: Store, target: Target, review: Review) -> Recorded:
    """It is part of a write, so nobody else changes the labels between reading and writing them."""
    call = target.call.seq
    if target.is_item and not store.items.has(call, target.position):
        raise invalid(f"{target.call.id} has just been pruned or started again. List its items afresh.")
    if review.audit and target.is_item and not store.audits.claim(target.population, target.position):
        review = msgspec.structs.replace(review, audit=False)  # it counts once its sample has been labelled
    earlier = store.reviews.of(call, target.position)
    standing, current = Standing.of([*earlier, review]), target.labels(store)
    applied = apply_review(review, standing, target, current)
    if review.withdraws and target.is_item and not applied.stood and not Standing.of(earlier).reviews:
        _refuse_if_given_elsewhere(store, target, current)

    store.reviews.add(call, target.position, review)
    if review.withdraws:
        store.labels.withdraw_replaced(call, target.position, review.author)
    for old, new in zip(current, applied.labels, strict=True):
        if new and new != old:
            store.labels.put(new)
        elif old and new is None:
            store.labels.withdraw(old)
    labels = target.labels(store)
    verdict = verdict_of(standing, target, labels)
    if not target.is_item:
        store.history.set_review(call, verdict, standing.ts)
    elif standing.reviews:
        store.history.set_review(call, None, review.ts)
        store.items.mark_reviewed(call, target.position)
    else:
        store.items.mark_unreviewed(call, target.position)
        store.audits.withdraw_claim(target.population, target.position)
    kept = [_kept(target.answers[index], label) for index in applied.stood if (label := current[index])]
    return Recorded(standing, labels, verdict, kept)


def _refuse_if_given_elsewhere(store: Store, target: Target, labels: Sequence[Label | None]) -> None:
    for label in labels:
        if label and not target.gave(label):
            run_id, ref = store.history.by_seq(label.call).id, store.items.item(label.call, label.position).ref
            raise invalid(f"This label was given on {ref} of {run_id}. Withdraw it there, or give another here.")


def _kept(answer: Decided, label: Label) -> KeptLabel:
    if label.outcome is None:
        return KeptLabel(answer.name, marked_wrong=True)
    return KeptLabel(answer.name, answer.question.outcomes[label.outcome])


def _refs_of(items: Sequence[Json]) -> list[str]:
    if len(items) > MAX_ITEMS:
        raise invalid(f"items has {len(items)} entries and the limit is {MAX_ITEMS}. Send them in several calls.")
    for n, item in enumerate(items):
        if "ref" not in item:
            raise invalid(f'items.{n} must be like {{"ref": "tickets.csv:12", "expected": {{"team": "billing"}}}}.')
        for name in item:
            if name not in ("ref", *_FIELDS):
                raise unknown(f"field of items.{n}", name, ("ref", *_FIELDS))
    return [as_text(item["ref"]) for item in items]


def _checked(store: Store, masker: Masker, target: Target, given: Json, options: ReviewOptions, where: str) -> Review:
    """`given` is a mapping because a null verdict (withdraw) differs from none (keep)."""
    verdict, note = given.get("verdict"), given.get("note")
    if verdict is not None and verdict not in VERDICTS:
        raise unknown(f"{where}verdict", verdict, VERDICTS)
    expected = _read_labels(target, given.get("expected"), f"{where}expected")
    if not (verdict or note or expected):
        if "verdict" not in given:
            raise invalid(f"Nothing to record: give {where}verdict, {where}expected or {where}note.")
        return Review(now_ms(), options.by, withdraws=True)
    if verdict == "correct":
        for answer, label in zip(target.answers, target.labels(store), strict=True):
            shown = shown_decision(target, answer, label)
            if expected.get(answer.name, shown) != shown:
                raise invalid(
                    f"{where}verdict is correct, but {where}expected differs from the answer. "
                    "Drop the verdict, or change it."
                )
    return Review(
        now_ms(), options.by, options.audit, verdict=verdict, note=masked_note(masker, note), expected=expected
    )


def _read_labels(target: Target, expected: Any, where: str) -> dict[str, int]:
    questions = target.questions
    if expected is None:
        return {}
    if not isinstance(expected, dict):
        if len(questions) > 1:
            raise invalid(f"{where} must be an object keyed by question: {listed(questions)}.")
        expected = dict.fromkeys(questions, expected)
    for name in expected:
        if name not in questions:
            raise unknown(f"question in {where}", name, questions)
    return {name: questions[name].read_label(label, f"{where}.{name}") for name, label in expected.items()}
