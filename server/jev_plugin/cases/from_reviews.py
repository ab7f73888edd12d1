"""Cases from the user's own reviews."""

from collections.abc import Sequence

from jev_plugin.cases.case import CaseFile, Expectation
from jev_plugin.cases.states import case_of_state
from jev_plugin.errors import JevError, invalid
from jev_plugin.model.questions import Question
from jev_plugin.model.reviews import PERSON
from jev_plugin.privacy.masking import Masker
from jev_plugin.reviews.labelled import LabelledText
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.store.labels import Label

REVIEWS = "reviews"


def review_cases(texts: Sequence[LabelledText], asked: QuestionSet | None, masker: Masker) -> CaseFile:
    """With a set, its questions are asked in place of the reviewed ones, and labels go by question id."""
    if not texts:
        raise invalid(
            "There are no reviews with labels and stored text here yet. Record some with jev_review or the dashboard."
        )
    # A text that was labelled under two wordings of a question is one case of the set's.
    ranked = sorted((label for text in texts for label in text.labels.values()), key=_authority)
    best = {(label.question, label.subject): label for label in ranked}

    file = CaseFile(REVIEWS)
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
                name: _expectation(label, text.questions[name], questions[name], f"The label of {name} for {text.id}")
                for name, label in labels.items()
                if name in questions
            }
        except JevError as error:
            file.faults.append((line, error.message))
            continue
        file.add(case_of_state(text.id, line, text.state, questions, expected, masker, asked, is_audit=text.audit))
    return file


def _authority(label: Label) -> tuple[bool, int, int]:
    return label.author == PERSON, label.ts, label.call


def _expectation(label: Label, reviewed: Question, asked: Question, where: str) -> Expectation:
    if label.outcome is None:
        return Expectation.anything_but(reviewed.same_outcome(label.ruled_out or 0, asked, where), asked, label.author)
    return Expectation((reviewed.same_outcome(label.outcome, asked, where),), author=label.author)
