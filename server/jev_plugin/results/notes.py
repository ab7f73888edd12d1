"""The notes that reviewers wrote on a run's items. A note goes with its label, to identical items and later runs."""

from collections.abc import Sequence
from functools import cache

from jev_plugin.model.reviews import Standing
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import StoredAnswer


class Notes:
    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._noted_in = cache(lambda call: set(run.store.reviews.positions_with_notes(call)))

    def of_item(self, position: int, answers: Sequence[StoredAnswer]) -> str | None:
        """The item's own note, or else one from where its labels were given."""
        places = [
            (self._run.call.seq, position),
            *((each.label_call, each.label_position) for each in answers if each.author),
        ]
        for call, at in places:
            if at in self._noted_in(call) and (note := Standing.of(self._run.store.reviews.of(call, at)).note):
                return note
        return None

    def by_position(self) -> dict[int, str]:
        run = self._run
        answers: dict[int, list[StoredAnswer]] = {position: [] for position in self._noted_in(run.call.seq)}
        for index in range(len(run.names)):
            for answer in run.labelled(index):
                answers.setdefault(answer.position, []).append(answer)
        return {position: note for position in answers if (note := self.of_item(position, answers[position]))}
