"""How often Jev was right on what has been reviewed."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from jev_plugin.model.results import Result
from jev_plugin.model.reviews import PERSON
from jev_plugin.model.statistics import Estimate, proportion
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store import Store
from jev_plugin.store.history import Window
from jev_plugin.store.labels import Label

_MOST_QUESTIONS_SHOWN = 10


class QuestionAccuracy(Result, kw_only=True):
    """A text counts once. Labels that were picked for being uncertain understate it; only `audit` is unbiased."""

    question: str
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
    return _accuracy(list(by_wording.values()))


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
    return _accuracy([labels for labels in groups if labels])


def _accuracy(groups: list[list[Label]]) -> Accuracy:
    groups.sort(key=lambda labels: (-len(labels), labels[-1].question))
    overall = _share_right([label for labels in groups for label in labels])
    return Accuracy(overall.value, list(map(_of_question, groups[:_MOST_QUESTIONS_SHOWN])))


def _of_question(labels: list[Label]) -> QuestionAccuracy:
    share, audited = _share_right(labels), [label for label in labels if label.audit]
    return QuestionAccuracy(
        question=labels[-1].question,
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
