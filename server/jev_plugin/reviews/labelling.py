"""One ask or one item of a run, as a person labels it: a label for each question."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jev_plugin.clock import now_ms
from jev_plugin.errors import invalid
from jev_plugin.model.decisions import Judgment, decide
from jev_plugin.model.reviews import PERSON, Review, Standing
from jev_plugin.privacy.projects import find_project
from jev_plugin.results.audit import mark_audit_labels
from jev_plugin.results.notes import Notes
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.recording import record
from jev_plugin.reviews.targets import Target
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall
from jev_plugin.store.labels import Label


@dataclass(frozen=True)
class Labelling:
    store: Store
    target: Target
    ref: str
    contents: list[Any]  # what was judged, masked. A long item has the chunk that decided each question.
    context: Any
    judgments: list[Judgment]  # Jev's own
    labels: list[Label | None]
    standing: Standing
    note: str | None
    run: StoredRun | None = None

    @classmethod
    def of_call(cls, store: Store, call: StoredCall) -> Labelling:
        target, state = Target.of_call(store, call), store.history.state_of(call)
        standing = Standing.of(store.reviews.of(call.seq, target.position))
        judgments = list(map(decide, target.questions.values(), call.answers, strict=True))
        contents = [json.loads(state)] if state else []
        return cls(store, target, call.id, contents, None, judgments, target.labels(store), standing, standing.note)

    @classmethod
    def of_item(cls, run: StoredRun, position: int) -> Labelling:
        store, seq = run.store, run.call.seq
        if not store.items.answers_at(run.question(0), [position]):
            raise invalid(f"{run.call.id} has no judged item there. It may have been pruned.")
        target, item, answers = Target.of_item(run, position), store.items.item(seq, position), run.answers_at(position)
        contents = [run.content_of(answer) for answer in {answer.text_hash: answer for answer in answers}.values()]
        return cls(
            store,
            target,
            item.ref,
            [content for content in contents if content is not None],
            run.details.text.context if run.details.text else None,
            run.judgments(item.outcome),
            target.labels(store),
            Standing.of(store.reviews.of(seq, position)),
            Notes(run).of_item(position, answers),
            run,
        )

    @property
    def is_drawn(self) -> bool:
        return self.run is not None and self.store.audits.has(self.run.population, self.target.position)

    def save(self, expected: dict[str, int], note: str | None, *, audit: bool) -> None:
        """It takes the place of whatever was said of this very item before."""
        was_audit = any(review.audit for review in self.standing.reviews)
        given = [Review(now_ms(), PERSON, audit or was_audit, note=note, expected=expected)] if expected or note else []
        self._record([*self._withdrawal(), *given])

    def withdraw(self) -> None:
        self._record([Review(now_ms(), PERSON, withdraws=True)])

    def _withdrawal(self) -> list[Review]:
        return [Review(now_ms(), PERSON, withdraws=True)] if self.standing.reviews else []

    def _record(self, reviews: list[Review]) -> None:
        def change() -> None:
            for review in reviews:
                record(self.store, self.target, review)
            if self.run:
                mark_audit_labels(self.run)

        if reviews:
            self.store.writer.commit(change)
            self.store.projects.mark(find_project(Path(self.target.call.project)))
