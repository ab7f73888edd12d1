"""What a run of pairs has found: each item's best partner, and the clusters of duplicates."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from jev_plugin.model.items import NO_CANDIDATE, NOT_PAIRED, Pairs, halves_of_ref
from jev_plugin.model.questions import Noul
from jev_plugin.model.results import BestPartner, Cluster, MatchSummary
from jev_plugin.results.stored_run import NOT_JUDGED, StoredRun

BEST = "jev_best"
CLUSTER = "jev_cluster"

_YES = 1


class Matching:
    """The run's first noul says whether a pair is a match. A label overrules it."""

    def __init__(self, run: StoredRun, index: int, threshold: float | None) -> None:
        self._threshold = threshold
        self._run = run
        self._index = index

    @classmethod
    def of(cls, run: StoredRun, thresholds: Mapping[int, float] = {}) -> Matching | None:
        """`thresholds` are those that a query gives, by the question's index."""
        nouls = [index for index, question in enumerate(run.questions.values()) if isinstance(question, Noul)]
        is_of_pairs = run.details.unit == "pair" and run.details.parent is None and run.status != "pruned"
        return cls(run, nouls[0], thresholds.get(nouls[0])) if nouls and is_of_pairs and run.size else None

    def columns(self) -> dict[str, list[Any]]:
        """A cell for each pair."""
        best = set(self._best_pairs.values())
        is_best = [None if decision == NOT_JUDGED else "no" for decision in self._decisions]
        for position in best:
            is_best[position] = "yes"
        cluster_of = {position: number for number, pairs in enumerate(self._clusters, 1) for position in pairs}
        return {BEST: is_best, CLUSTER: list(map(cluster_of.get, range(self._run.size)))}

    def summary(self, top: int) -> MatchSummary:
        pairs, decisions = self._pairs, self._decisions
        matched = {item: at for item, at in self._best_pairs.items() if decisions[at] == _YES}
        unanswered = [at for at, right in enumerate(pairs.right) if right >= 0 and decisions[at] == NOT_JUDGED]
        undecided = {item for position in unanswered for item in self._items_of(position)} - matched.keys()
        without_candidates = pairs.right.count(NO_CANDIDATE)
        summary = MatchSummary(
            question=self._run.names[self._index],
            matched=len(matched),
            unmatched=len(self._best_pairs.keys() - matched.keys() - undecided) + without_candidates,
            without_candidates=without_candidates,
            undecided=len(undecided),
            note=(
                "Only candidates that share words were judged, so a partner in quite other words is missed. "
                f"where {BEST}=yes and jev_{self._run.names[self._index]}=yes lists each item's partner."
            ),
        )
        if pairs.is_within_one_source:
            summary.cluster_count = len(self._clusters)
            summary.clusters = [self._cluster(number, each) for number, each in enumerate(self._clusters[:top], 1)]
            summary.note += f" Any chain of matches joins a cluster. where {CLUSTER}=1 lists one; threshold splits it."
        else:
            surest = sorted(matched.values(), key=lambda position: -self._values[position])[:top]
            summary.best = [BestPartner(*self._refs_of(position), self._values[position]) for position in surest]
        return summary

    @cached_property
    def _pairs(self) -> Pairs:
        return self._run.store.columns.pairs(self._run.call.seq) or Pairs([], [], is_within_one_source=False)

    @cached_property
    def _decisions(self) -> bytes:
        return self._run.decisions(self._index, self._threshold)

    @cached_property
    def _values(self) -> list[float]:
        return self._run.facts(self._index, "value")

    @cached_property
    def _best_pairs(self) -> dict[int, int]:
        """From an item to its likeliest judged pair, whether or not that is a match. Ties go to the first."""
        decisions, values = self._decisions, self._values
        judged = [position for position, decision in enumerate(decisions) if decision != NOT_JUDGED]
        best: dict[int, int] = {}
        for position in sorted(judged, key=lambda at: (-decisions[at], -values[at])):
            for item in self._items_of(position):
                best.setdefault(item, position)
        return best

    @cached_property
    def _clusters(self) -> list[list[int]]:
        """The matching pairs, grouped by the items that they join. The cluster of most items comes first."""
        pairs = self._pairs
        joined_to: dict[int, int] = {}

        def root(item: int) -> int:
            while (above := joined_to.setdefault(item, item)) != item:
                joined_to[item] = item = joined_to[above]
            return item

        matches = [position for position, decision in enumerate(self._decisions) if decision == _YES]
        for position in matches:
            left, right = self._ends_of(position)
            joined_to[root(left)] = root(right)
        clusters = defaultdict(list)
        for position in matches:
            clusters[root(pairs.left[position])].append(position)
        return sorted(clusters.values(), key=lambda cluster: -len({end for at in cluster for end in self._ends_of(at)}))

    def _cluster(self, number: int, positions: list[int]) -> Cluster:
        refs: dict[int, str] = {}
        for position in positions:
            refs |= zip(self._ends_of(position), self._refs_of(position), strict=True)
        return Cluster(number, len(refs), [refs[item] for item in sorted(refs)])

    def _items_of(self, position: int) -> tuple[int, ...]:
        """Those whose best partner is sought: with two sources, only the first one's."""
        pairs = self._pairs
        if not pairs.is_within_one_source:
            return (pairs.left[position],)
        return tuple(item for item in self._ends_of(position) if item not in self._outside_the_sample)

    @cached_property
    def _outside_the_sample(self) -> set[int]:
        return {left for left, right in zip(self._pairs.left, self._pairs.right, strict=True) if right == NOT_PAIRED}

    def _ends_of(self, position: int) -> tuple[int, int]:
        """An item of a second source gets a negative number, to tell it from the first's."""
        left, right = self._pairs.left[position], self._pairs.right[position]
        return left, right if self._pairs.is_within_one_source else -1 - right

    def _refs_of(self, position: int) -> tuple[str, str]:
        return halves_of_ref(self._run.store.items.item(self._run.call.seq, position).ref)
