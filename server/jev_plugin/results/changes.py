"""Which items a run decided otherwise than an earlier one. It compares Jev's own decisions, before any label."""

from collections import Counter
from itertools import compress

from jev_plugin.errors import invalid, listed
from jev_plugin.model.questions import Choice, Outcome
from jev_plugin.model.results import Changes, Move
from jev_plugin.model.subsets import Subset
from jev_plugin.results.stored_run import NOT_JUDGED, StoredRun


class Comparison:
    def __init__(self, run: StoredRun, index: int, old: StoredRun, threshold: float | None) -> None:
        run.check_not_pruned("comparison")
        old.check_not_pruned("comparison")
        old_index = _same_question(run, index, old)
        self._question, self._old_question = run.questions[run.names[index]], old.questions[old.names[old_index]]
        self._now = run.unreviewed_decisions(index, threshold)
        self._before = _aligned(run, index, old, old_index)
        self._names_now, self._names_before = (
            [question.name_of(position) for position in range(len(question.outcomes))]
            for question in (self._question, self._old_question)
        )
        if isinstance(self._question, Choice) and run.details.wordings[index] != old.details.wordings[old_index]:
            if without_text := [each.call.id for each in (run, old) if each.details.text is None]:
                raise invalid(
                    f"{listed(without_text)} was stored without its options' names, so they cannot be compared. "
                    "Run the same map again; cached answers are free."
                )
        elif isinstance(self._question, Choice):
            self._names_before = self._names_now
        self._counts = Counter(zip(self._before, self._now, strict=True))
        if all(NOT_JUDGED in pair for pair in self._counts):
            raise invalid(f"{run.call.id} and {old.call.id} have no judged item in common. Compare runs of one source.")
        moves = set(filter(self._is_a_move, self._counts))
        self.changed = Subset(bytes(map(moves.__contains__, zip(self._before, self._now, strict=True))))

    def was(self, position: int) -> Outcome:
        return self._old_question.outcomes[self._before[position]]

    def cells(self) -> list[str | None]:
        """The earlier decisions, for an export."""
        return [None if decision == NOT_JUDGED else self._names_before[decision] for decision in self._before]

    def summary(self, among: Subset | None) -> Changes:
        counts = self._counts
        if among is not None:
            counts = Counter(compress(zip(self._before, self._now, strict=True), among.flags))
        return Changes(
            compared=sum(count for pair, count in counts.items() if NOT_JUDGED not in pair),
            moves=[
                Move(self._names_before[before], self._names_now[now], count)
                for (before, now), count in counts.most_common()
                if self._is_a_move((before, now))
            ],
            not_in_that_run=sum(count for (before, now), count in counts.items() if before == NOT_JUDGED != now),
        )

    def _is_a_move(self, decisions: tuple[int, int]) -> bool:
        before, now = decisions
        return NOT_JUDGED not in decisions and self._names_before[before].casefold() != self._names_now[now].casefold()


def _same_question(run: StoredRun, index: int, old: StoredRun) -> int:
    name = run.names[index]
    old_index = old.index_of_same(name, run)
    if old_index is None:
        raise invalid(
            f"{old.call.id} has no question {name}; it asked {listed(old.names)}. Keep the id when you reword one."
        )
    kind, old_kind = run.questions[name].type, old.questions[old.names[old_index]].type
    if kind != old_kind:
        raise invalid(f"{name} is a {kind} here and a {old_kind} in {old.call.id}, so its answers cannot be compared.")
    return old_index


def _aligned(run: StoredRun, index: int, old: StoredRun, old_index: int) -> bytes:
    """The old run's decisions at the new run's positions. Once the source has been edited, items go by their text."""
    decisions = old.unreviewed_decisions(old_index)
    if run.has_same_positions_as(old):
        return decisions
    by_subject = dict(zip(old.facts(old_index, "subject"), decisions, strict=True))
    return bytes(by_subject.get(subject, NOT_JUDGED) for subject in run.facts(index, "subject"))
