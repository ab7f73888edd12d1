"""Cases from the user's own reviews."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from jev_plugin.cases.case import CaseFile, Expectation
from jev_plugin.cases.states import case_of_state
from jev_plugin.errors import JevError, invalid, unknown
from jev_plugin.model.questions import Question
from jev_plugin.model.reviews import PERSON
from jev_plugin.privacy.masking import Masker
from jev_plugin.reviews.labelled import LabelledText
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.store.labels import Label

REVIEWS = "reviews"


def review_cases(
    texts: Sequence[LabelledText], asked: QuestionSet | None, reviewed_as: Mapping[str, str], masker: Masker
) -> CaseFile:
    """With a set, its questions are asked in place of the reviewed ones. Labels go by id, or by `reviewed_as`."""
    if not texts:
        raise invalid(
            "There are no reviews with labels and stored text here yet. Record some with jev_review or the dashboard."
        )
    # A text that was labelled under two wordings of a question is one case of the set's.
    ranked = sorted((label for text in texts for label in text.labels.values()), key=_authority)
    best = {(label.question, label.subject): label for label in ranked}

    file = CaseFile(REVIEWS, label_columns=dict(reviewed_as))
    reviewed = {label.question for label in ranked}
    for name, old_name in reviewed_as.items():
        if asked is None or name not in asked.questions:
            raise unknown("question in labels", name, asked.questions if asked else ())
        if old_name not in reviewed:
            raise unknown("reviewed question in labels", old_name, sorted(reviewed))
    for line, text in enumerate(texts, 1):
        questions = asked.questions if asked else text.questions
        labels = {
            name: label
            for name, label in text.labels.items()
            if not asked or best[label.question, label.subject] is label
        }
        if not labels:
            continue
        try:
            expected = {
                name: _expectation(labels[old], text.questions[old], question, f"The label of {old} for {text.id}")
                for name, question in questions.items()
                if (old := reviewed_as.get(name, name)) in labels
            }
        except JevError as error:
            file.faults.append((line, error.message))
            continue
        case = case_of_state(text.id, line, text.state, questions, expected, masker, asked, is_audit=text.audit)
        file.add(replace(case, ref=text.id.partition(" ")[2] or text.id))  # an item's own ref, or a call's id
    return file


def _authority(label: Label) -> tuple[bool, int, int]:
    return label.author == PERSON, label.ts, label.call


def _expectation(label: Label, reviewed: Question, asked: Question, where: str) -> Expectation:
    if label.outcome is None:
        return Expectation.anything_but(reviewed.same_outcome(label.ruled_out or 0, asked, where), asked, label.author)
    return Expectation((reviewed.same_outcome(label.outcome, asked, where),), author=label.author)
