"""How often Jev was right on what has been reviewed."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec

from jev_plugin.errors import shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.results import Result
from jev_plugin.model.reviews import PERSON
from jev_plugin.model.statistics import Estimate, proportion
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store import Store
from jev_plugin.store.history import Window
from jev_plugin.store.labels import Label

_MOST_QUESTIONS_SHOWN = 10
_WORDING_SHOWN = 60


class QuestionAccuracy(Result, kw_only=True):
    """A text counts once. Labels that were picked for being uncertain understate it; only `audit` is unbiased."""

    question: str
    wording: str | None = None  # its start, if another question has the same id
    value: float | None
    n: int
    interval: list[float] | None = None
    by_person: int
    implied: int = 0
    marked_wrong: int = 0  # called wrong or partly right, with no right answer given: they count as wrong
    audit: Estimate | None = None


class Accuracy(Result):
    accuracy: float | None
    by_question: list[QuestionAccuracy]


def accuracy_in_window(store: Store, window: Window) -> Accuracy:
    by_wording = defaultdict(list)
    for label in store.labels.in_window(window):
        by_wording[label.wording].append(label)
    return _accuracy(store, list(by_wording.values()))


def accuracy_of_run(run: StoredRun) -> Accuracy:
    """It measures this run's decisions, wherever the labels were given."""
    groups = []
    for index, name in enumerate(run.names):
        question = run.question(index)
        decisions = {answer.subject: answer.decision for answer in run.labelled_now(index)}
        labels = run.store.labels.of_topic(question.topic)
        groups.append(
            [
                msgspec.structs.replace(label, question=name, decision=decisions[subject])
                for subject, label in labels.items()
                if subject in decisions
            ]
        )
    return _accuracy(run.store, [labels for labels in groups if labels])


def _accuracy(store: Store, groups: list[list[Label]]) -> Accuracy:
    groups.sort(key=lambda labels: (-len(labels), labels[-1].question))
    overall = _share_right([label for labels in groups for label in labels])
    shown = groups[:_MOST_QUESTIONS_SHOWN]
    wordings = _telling_wordings(store, [labels[-1] for labels in shown])
    return Accuracy(overall.value, list(map(_of_question, shown, wordings, strict=True)))


def _telling_wordings(store: Store, labels: list[Label]) -> list[str | None]:
    """What tells each label's question from others with its id: how it starts, and if need be its hash."""
    ids = Counter(label.question for label in labels)
    starts = [_start_of_wording(store, label) if ids[label.question] > 1 else None for label in labels]
    named = Counter((label.question, start) for label, start in zip(labels, starts, strict=True))
    return [
        f"{start} #{label.wording[:6]}".strip() if start == "" or named[label.question, start] > 1 else start
        for label, start in zip(labels, starts, strict=True)
    ]


def _start_of_wording(store: Store, label: Label) -> str:
    """Empty if the history did not keep it."""
    question = store.history.questions_of(store.history.by_seq(label.call)).get(label.question)
    return shortened(as_text(question.instructions), _WORDING_SHOWN) if question and question.instructions else ""


def _of_question(labels: list[Label], wording: str | None) -> QuestionAccuracy:
    share, audited = _share_right(labels), [label for label in labels if label.audit]
    return QuestionAccuracy(
        question=labels[-1].question,
        wording=wording,
        value=share.value,
        n=share.n,
        interval=share.interval,
        by_person=sum(label.author == PERSON for label in labels),
        implied=sum(label.implied for label in labels),
        marked_wrong=sum(label.outcome is None for label in labels),
        audit=_share_right(audited) if audited else None,
    )


def _share_right(labels: Sequence[Label]) -> Estimate:
    return proportion(sum(label.outcome == label.decision for label in labels), len(labels))
