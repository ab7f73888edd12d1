"""What a run found, for each question: the counts, the top items and the least certain."""

from typing import Any

from jev_plugin.model.answers import MATCH_FROM
from jev_plugin.model.questions import Choice, Noul, Question
from jev_plugin.model.results import ListedItem, QuestionSummary
from jev_plugin.results.listing import Lister
from jev_plugin.results.stored_run import StoredRun

EXCERPT = 120
_MOST_EXAMPLES = 5


def question_summary(run: StoredRun, lister: Lister, index: int, top: int) -> QuestionSummary:
    question, tally = run.questions[run.names[index]], run.tally_with_labels(index)

    def first(limit: int, **terms: Any) -> list[ListedItem]:
        selection = run.select(index, **terms)
        positions = run.store.items.positions(selection, limit) if limit else []
        return [lister.judged(position, selection) for position in positions]

    summary = QuestionSummary(
        isinstance(question, Choice), named_counts(question, tally.decisions), tally.uncertain, tally.gates
    )
    if isinstance(question, Choice):
        for option in list(summary.counts)[: min(top, _MOST_EXAMPLES)]:
            summary.examples += first(1, decision=question.outcomes.index(option), order="top")
    else:
        summary.top = first(top, order="top")
    if isinstance(question, Noul):
        threshold = run.details.thresholds[index]
        summary.match_from = MATCH_FROM if threshold is None or threshold.accept is None else threshold.accept
        summary.matched = run.store.items.count(run.select(index, least=summary.match_from))
    if tally.uncertain:
        summary.least_certain = first(_MOST_EXAMPLES, only="uncertain", order="uncertain")
    return summary


def named_counts(question: Question, decisions: list[int]) -> dict[str, int]:
    """Yes comes before no, and levels in order. Options come commonest first, without those never chosen."""
    counts = [(question.name_of(position), count) for position, count in enumerate(decisions)]
    if isinstance(question, Choice):
        return {name: count for name, count in sorted(counts, key=lambda pair: -pair[1]) if count}
    return dict(reversed(counts) if isinstance(question, Noul) else counts)
