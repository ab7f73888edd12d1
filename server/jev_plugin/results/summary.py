"""What a run found, for each question: the counts, the top items and the least certain."""

from typing import Any

from jev_plugin.model.answers import MATCH_FROM
from jev_plugin.model.questions import Choice, Noul, Question
from jev_plugin.model.results import ListedItem, QuestionSummary
from jev_plugin.model.subsets import Subset
from jev_plugin.results.hints import hints_of
from jev_plugin.results.listing import Lister
from jev_plugin.results.repeats import Repeats
from jev_plugin.results.stored_run import StoredRun

_EXCERPT = 120
_MOST_EXAMPLES = 5


def question_summaries(run: StoredRun, question_count: int, top: int) -> tuple[dict[str, QuestionSummary], list[str]]:
    """With the hints on rewording. Items that were judged as one are listed once, and count once for a hint."""
    repeats = Repeats.among(run, run.judged(0)) if run.details.has_repeats and question_count else None
    lister = Lister(run, _EXCERPT, counts=repeats.counts if repeats else {})
    firsts = repeats.firsts if repeats and repeats.counts else None
    names = run.names[:question_count]
    return {name: _summary(run, lister, firsts, index, top) for index, name in enumerate(names)}, hints_of(run, firsts)


def _summary(run: StoredRun, lister: Lister, firsts: Subset | None, index: int, top: int) -> QuestionSummary:
    question, tally = run.questions[run.names[index]], run.tally_with_labels(index)

    def first(limit: int, **terms: Any) -> list[ListedItem]:
        selection = run.select(index, among=firsts, **terms)
        positions = run.store.items.positions(selection, limit) if limit else []
        return [lister.judged(position, selection) for position in positions]

    summary = QuestionSummary(
        isinstance(question, Choice), named_counts(question, tally.decisions), tally.uncertain, tally.gates
    )
    summary.from_labels = sum(answer.outcome is not None for answer in run.labelled(index))
    if isinstance(question, Choice):
        for option in list(summary.counts)[: min(top, _MOST_EXAMPLES)]:
            summary.examples += first(1, decision=question.outcomes.index(option), order="top")
    else:
        summary.top = first(top, order="top")
    if isinstance(question, Noul):
        summary.match_from = run.accepts_from(index, MATCH_FROM)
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
