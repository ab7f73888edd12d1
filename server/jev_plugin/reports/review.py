"""Reviews of a call or of a run's items, and the accuracy that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

import msgspec

from jev_plugin.bulk.stored_run import StoredRun, find_call, wording_key
from jev_plugin.errors import invalid, listed, unknown
from jev_plugin.jsontext import Json, as_text, check_sendable
from jev_plugin.judge import Judge
from jev_plugin.model.answers import decode_answers
from jev_plugin.model.questions import Questions
from jev_plugin.model.statistics import proportion
from jev_plugin.model.vocabulary import VERDICTS
from jev_plugin.store.database import Row, now_ms
from jev_plugin.store.history import Window
from jev_plugin.store.reviews import WHOLE_CALL, Label, Review
from jev_plugin.store.runs import AUDITED, REVIEWED, UNREVIEWED

MAX_ITEMS = 1_000
_LONGEST_NOTE = 4_000
_MOST_QUESTIONS_SHOWN = 10
_REVIEW_FIELDS = ("verdict", "note", "expected")


@dataclass
class Standing:
    """What all the reviews of one target add up to. Only a withdrawal takes anything away."""

    verdict: str | None = None
    verdict_author: str | None = None
    author: str | None = None
    audit: bool = False
    ts: int | None = None
    notes: list[str] = field(default_factory=list)
    labels: dict[str, tuple[int, str]] = field(default_factory=dict)  # the outcome, and who gave it

    @classmethod
    def of(cls, reviews: Sequence[Review]) -> "Standing":
        standing = cls()
        for review in reviews:
            if review.withdraws:
                standing = cls()
                continue
            standing.author, standing.ts = review.author, review.ts
            standing.audit |= bool(review.audit)
            if review.verdict:
                standing.verdict, standing.verdict_author = review.verdict, review.author
            if review.verdict == "correct":
                # Every answer was right after all, but an agent's verdict does not undo a person's label.
                standing.labels = {
                    name: label for name, label in standing.labels.items() if label[1] == "person" != review.author
                }
            if review.note and review.note not in standing.notes:
                standing.notes.append(review.note)
            standing.labels |= {name: (outcome, review.author) for name, outcome in review.expected.items()}
        return standing

    @property
    def note(self) -> str | None:
        return "\n".join(self.notes) or None

    def named_labels(self, questions: Questions) -> Json | None:
        return {name: questions[name].outcomes[outcome] for name, (outcome, _) in self.labels.items()} or None


@dataclass(frozen=True)
class Target:
    """A call, or one item of a run."""

    call: Row
    position: int
    questions: Questions
    decisions: Sequence[int]
    subjects: Sequence[str]  # for each question, the same whenever the same text was judged
    inherited: Sequence[int | None] = ()  # labels from an earlier run, which this one shows in place of its decisions

    @classmethod
    def of_call(cls, judge: Judge, call: Row) -> "Target":
        if call["job"] == "map":
            raise invalid(f"{call['id']} is a map run. Review its items: run_id, and items [{{ref, expected}}].")
        if not call["answers"]:
            raise invalid(f"{call['id']} has no answers to review: it failed, or it is an evaluation.")
        decisions = [answer.pick for answer in decode_answers(call["answers"])]
        subjects = [call["state_hash"] or call["id"]] * len(decisions)
        return cls(call, WHOLE_CALL, judge.store.history.questions_of(call), decisions, subjects)

    @classmethod
    def of_item(cls, run: StoredRun, position: int) -> "Target":
        stored = [run.runs.answer(run.seq, n, position, text_length=0) for n in range(len(run.names))]
        subjects = [f"{run.details['context_hash']} {row['text_hash']}" for row in stored]
        decisions, inherited = ([row[name] for row in stored] for name in ("decision", "inherited"))
        return cls(run.call, position, run.questions, decisions, subjects, inherited)

    @property
    def shown(self) -> list[int]:
        """The decisions that a verdict is about."""
        return [decision if label is None else label for decision, label in zip_longest(self.decisions, self.inherited)]

    def truth(self, standing: Standing) -> dict[str, tuple[int | None, str, bool]]:
        """By question: the right outcome (None if only known to be another), who says so, and whether it is implied."""
        truths: dict[str, tuple[int | None, str, bool]] = {}
        author = standing.verdict_author or ""
        for (name, question), decision in zip(self.questions.items(), self.shown, strict=True):
            if name in standing.labels:
                truths[name] = (*standing.labels[name], False)
            elif standing.verdict == "correct":
                truths[name] = (decision, author, True)
            elif standing.verdict == "incorrect" and len(self.questions) == 1:
                truths[name] = (1 - decision if len(question.outcomes) == 2 else None, author, True)
        return truths

    def verdict(self, standing: Standing) -> str | None:
        """The one given, unless labels have since shown it wrong. Otherwise what the labels say."""
        decided = dict(zip(self.questions, self.shown, strict=True))
        right = [outcome == decided[name] for name, (outcome, _) in standing.labels.items()]
        if not right or (standing.verdict and (standing.verdict == "correct") == all(right)):
            return standing.verdict
        if all(right):
            return "correct" if len(right) == len(decided) else standing.verdict
        return "incorrect" if not any(right) and len(right) == len(decided) else "partial"


def read_labels(questions: Questions, expected: Json, where: str) -> dict[str, int]:
    for name in expected:
        if name not in questions:
            raise unknown(f"question in {where}", name, questions)
    return {name: questions[name].read_label(label, f"{where}.{name}") for name, label in expected.items()}


def review(judge: Judge, arguments: Json, author: str) -> Json:
    """`arguments` is a mapping because a null verdict (withdraw) differs from none (keep)."""
    check_sendable(arguments, "arguments")
    audit = bool(arguments.get("audit"))
    if arguments.get("id") and not (arguments.get("run_id") or arguments.get("items")):
        target = Target.of_call(judge, find_call(judge, arguments["id"]))
        standing = record(judge, target, _checked(judge, target, arguments, "", author, audit))
        return {
            "id": target.call["id"],
            "verdict": target.verdict(standing),
            "note": standing.note,
            "expected": standing.named_labels(target.questions),
            "reviewed_at": standing.ts,
            "by": standing.author,
        }
    if arguments.get("run_id") and arguments.get("items") and not arguments.keys() & {"id", *_REVIEW_FIELDS}:
        return _review_items(judge, StoredRun.find(judge, arguments["run_id"]), arguments["items"], author, audit)
    raise invalid("Give either id with verdict, expected or note, or run_id with items [{ref, expected}].")


def record(judge: Judge, target: Target, new: Review) -> Standing:
    store, seq = judge.store, target.call["seq"]
    with store.db.write():
        standing = Standing.of([*store.reviews.of(seq, target.position), new])
        truths = target.truth(standing)
        labels = [
            Label(
                name,
                wording_key(judge, target.call, name, target.questions[name]),
                subject,
                truths[name][0] == decision,
                *truths[name],
                standing.audit,
                new.ts,
            )
            for name, decision, subject in zip(target.questions, target.decisions, target.subjects, strict=True)
            if name in truths
        ]
        store.reviews.add(seq, target.position, new, labels)
        if target.position == WHOLE_CALL:
            store.history.update(seq, verdict=target.verdict(standing), reviewed_at=standing.ts)
        else:
            mark = UNREVIEWED if standing.ts is None else AUDITED if standing.audit else REVIEWED
            outcomes = [truths[name][0] if name in truths else None for name in target.questions]
            is_explained = any(label.outcome is not None and not label.is_right for label in labels)
            disputed = standing.verdict in ("partial", "incorrect") and not is_explained
            store.runs.set_labels(seq, target.position, outcomes, mark, disputed)
            store.history.update(seq, reviewed_at=new.ts)
    return standing


def accuracy(judge: Judge, window: Window, call: int | None = None) -> Json:
    """Labels that were picked for being uncertain understate it. Only `audit` is unbiased."""
    rows = judge.store.reviews.accuracy(window, call)
    overall = proportion(sum(row["right_count"] for row in rows), sum(row["n"] for row in rows))
    by_question = [
        {
            "question": row["question"],
            **msgspec.to_builtins(proportion(row["right_count"], row["n"])),
            "by_person": row["by_person"],
        }
        | ({"implied": row["implied"]} if row["implied"] else {})
        | ({"audit": msgspec.to_builtins(proportion(row["audit_right"], row["audit_n"]))} if row["audit_n"] else {})
        for row in rows[:_MOST_QUESTIONS_SHOWN]
    ]
    return {"accuracy": overall.value, "by_question": by_question}


def _review_items(judge: Judge, run: StoredRun, items: Sequence[Any], author: str, audit: bool) -> Json:
    """All of them are recorded, or none."""
    if len(items) > MAX_ITEMS:
        raise invalid(f"items has {len(items)} entries and the limit is {MAX_ITEMS}. Send them in several calls.")
    for n, item in enumerate(items):
        if not isinstance(item, dict) or "ref" not in item:
            raise invalid(f'items.{n} must be like {{"ref": "tickets.csv:12", "expected": {{"team": "billing"}}}}.')
        for name in item.keys() - {"ref", *_REVIEW_FIELDS}:
            raise unknown(f"field of items.{n}", name, ("ref", *_REVIEW_FIELDS))
    refs = [as_text(item["ref"]) for item in items]
    positions = run.runs.positions_of_refs(run.seq, refs)
    if missing := [ref for ref in refs if ref not in positions]:
        raise invalid(
            f"{run.call['id']} has no judged item with the ref {listed(missing)}. Copy refs from jev_results."
        )
    corrected = 0
    with judge.store.db.write():
        for n, (item, ref) in enumerate(zip(items, refs, strict=True)):
            target = Target.of_item(run, positions[ref])
            standing = record(judge, target, _checked(judge, target, item, f"items.{n}.", author, audit))
            corrected += target.verdict(standing) in ("partial", "incorrect")
    by_question = accuracy(judge, Window(0, None), run.seq)["by_question"]
    return {
        "run_id": run.call["id"],
        "reviewed": len(items),
        "corrected": corrected,
        "by": author,
        "accuracy_of_reviewed": by_question,
    }


def _checked(judge: Judge, target: Target, given: Json, where: str, author: str, audit: bool) -> Review:
    verdict, note, expected = (given.get(name) for name in _REVIEW_FIELDS)
    if verdict is not None and verdict not in VERDICTS:
        raise unknown(f"{where}verdict", verdict, VERDICTS)
    if expected is not None and not isinstance(expected, dict):
        if len(target.questions) > 1:
            raise invalid(f"{where}expected must be an object keyed by question: {listed(target.questions)}.")
        expected = dict.fromkeys(target.questions, expected)
    note = note and judge.new_masker().text(as_text(note))[:_LONGEST_NOTE]
    new = Review(
        now_ms(),
        author,
        audit,
        False,
        verdict,
        note or None,
        read_labels(target.questions, expected or {}, f"{where}expected"),
    )
    if not (verdict or note or expected):
        if "verdict" not in given:
            raise invalid(f"Nothing to record: give {where}verdict, {where}expected or {where}note.")
        _refuse_if_labelled_elsewhere(judge, target)
        return new._replace(withdraws=True)
    if verdict == "correct" and target.verdict(replace(Standing.of([new]), verdict=None)) in (
        "partial",
        "incorrect",
    ):
        raise invalid(
            f"{where}verdict is correct, but {where}expected differs from the answer. Drop the verdict, or change it."
        )
    return new


def _refuse_if_labelled_elsewhere(judge: Judge, target: Target) -> None:
    """Withdrawing would seem to work and change nothing, unless this item has a review of its own."""
    if Standing.of(judge.store.reviews.of(target.call["seq"], target.position)).ts is not None:
        return
    for (name, question), subject in zip(target.questions.items(), target.subjects, strict=True):
        wording = wording_key(judge, target.call, name, question)
        if target.inherited and (holder := judge.store.reviews.holder(judge.project, wording, subject)):
            raise invalid(
                f"This label was given in {holder['id']}, for {holder['ref']}. Withdraw it there, then map again."
            )
