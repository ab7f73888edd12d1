"""What a review is about: a call, or one item of a run."""

from dataclasses import dataclass

from jev_plugin.errors import invalid
from jev_plugin.model.questions import Outcome, Question, Questions
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall
from jev_plugin.store.labels import Label, Topic
from jev_plugin.store.reviews import WHOLE_CALL


@dataclass(frozen=True)
class Decided:
    """Jev's decision on one question about one text."""

    name: str
    question: Question
    topic: Topic
    subject: bytes
    decision: int


@dataclass(frozen=True)
class Target:
    call: StoredCall
    position: int
    answers: list[Decided]
    population: str = ""  # of an item's run

    @classmethod
    def of_call(cls, store: Store, call: StoredCall) -> Target:
        if call.job == "map":
            raise invalid(f"{call.id} is a map run. Review its items: run_id, and items [{{ref, expected}}].")
        if not call.answers:
            raise invalid(f"{call.id} has no answers to review: it failed, or it is an evaluation.")
        subject = bytes.fromhex(call.state_hash) if call.state_hash else store.db.fingerprint(call.id)
        asked = zip(
            store.history.questions_of(call).items(), store.history.wordings_of(call), call.answers, strict=True
        )
        answers = [
            Decided(name, question, Topic(call.project, wording, ""), subject, answer.pick)
            for (name, question), wording, answer in asked
        ]
        return cls(call, WHOLE_CALL, answers)

    @classmethod
    def of_item(cls, run: StoredRun, position: int) -> Target:
        asked = enumerate(zip(run.questions.items(), run.answers_at(position), strict=True))
        answers = [
            Decided(name, question, run.question(index).topic, answer.subject, answer.decision)
            for index, ((name, question), answer) in asked
        ]
        return cls(run.call, position, answers, run.population)

    @property
    def is_item(self) -> bool:
        return self.position != WHOLE_CALL

    @property
    def questions(self) -> Questions:
        return {answer.name: answer.question for answer in self.answers}

    def gave(self, label: Label) -> bool:
        return (label.call, label.position) == (self.call.seq, self.position)

    def labels(self, store: Store) -> list[Label | None]:
        """What is known for each question, wherever in the project it was said."""
        return [store.labels.get(answer.topic, answer.subject) for answer in self.answers]

    def explicit_labels(self, labels: list[Label | None]) -> dict[str, Outcome]:
        return {
            answer.name: answer.question.outcomes[label.outcome]
            for answer, label in zip(self.answers, labels, strict=True)
            if label and label.outcome is not None and not label.implied
        }
