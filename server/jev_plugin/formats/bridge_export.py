"""Labelled texts as the lines of a jev-bridge evaluation set, with a few fields added."""

from collections import Counter

from jev_plugin.clock import iso_time
from jev_plugin.jsontext import Json
from jev_plugin.model.questions import answers_to_json, questions_to_json
from jev_plugin.model.results import Result
from jev_plugin.reviews.labelled import Labelled, LabelledText


class ExportCounts(Result):
    cases: int
    labels_by: dict[str, int]
    audit_cases: int
    left_out_without_text_or_label: int

    @classmethod
    def of(cls, labelled: Labelled) -> ExportCounts:
        texts = labelled.texts
        authors = Counter(label.author for text in texts for label in text.labels.values())
        return cls(len(texts), dict(authors), sum(text.audit for text in texts), labelled.without_text)


def bridge_line(text: LabelledText) -> Json:
    expected, marked_wrong = {}, {}
    for name, label in text.labels.items():
        outcomes = text.questions[name].outcomes
        if label.outcome is not None:
            expected[name] = outcomes[label.outcome]
        elif label.ruled_out is not None:
            marked_wrong[name] = outcomes[label.ruled_out]
    line = {
        "id": text.id,
        "at": iso_time(text.call.ts),
        "model": text.call.resolved_model,
        "verdict": text.verdict,
        "note": text.note,
        "state": text.state,
        "questions": questions_to_json(text.questions),
        "answers": answers_to_json(text.questions, text.answers),
        "expected": expected,
        "labelled_by": {name: label.author for name, label in text.labels.items()},
        "implied": [name for name, label in text.labels.items() if label.implied],
        "audit": text.audit,
    }
    return line | {"marked_wrong": marked_wrong} if marked_wrong else line
