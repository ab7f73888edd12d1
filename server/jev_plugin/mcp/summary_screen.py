"""The forms of a run's summary, from the fullest to the barest. Entries are dropped before they become unreadable."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from jev_plugin.errors import shortened
from jev_plugin.model.results import ListedItem, MatchSummary, QuestionSummary, RunSummary

_REFS_PER_CLUSTER = 8
_RANKS_BESIDE_MATCHES = 3


class _Detail(NamedTuple):
    excerpt: int
    rows: int  # of least certain items and of examples
    options: int
    share_of_ranks: float = 1
    questions: int = 24
    lists_once: bool = True  # an item stays under its first question, which names its other yeses
    ranks_noes: bool = False


_DETAILS = (
    _Detail(excerpt=120, rows=5, options=30, lists_once=False, ranks_noes=True),
    _Detail(excerpt=100, rows=3, options=20, ranks_noes=True),
    _Detail(excerpt=80, rows=2, options=15, ranks_noes=True),
    *(_Detail(excerpt=80, rows=1, options=10, share_of_ranks=tenths / 10) for tenths in range(10, 1, -1)),
    _Detail(excerpt=80, rows=0, options=5, share_of_ranks=0.1),
    _Detail(excerpt=0, rows=0, options=5, share_of_ranks=0.1),
    _Detail(excerpt=0, rows=0, options=5, share_of_ranks=0),
    _Detail(excerpt=0, rows=0, options=3, share_of_ranks=0, questions=8),
    _Detail(excerpt=0, rows=0, options=1, share_of_ranks=0, questions=1),
)


def summary_forms(summary: RunSummary) -> Iterator[RunSummary]:
    for detail in _DETAILS:
        listed: set[str] = set()
        shown = {
            name: _question_at(each, detail, listed) for name, each in islice(summary.summary.items(), detail.questions)
        }
        left_out = summary.questions_not_shown + len(summary.summary) - len(shown)
        if summary.matches and (ranked := shown.get(summary.matches.question)):
            ranked.top = ranked.top[:_RANKS_BESIDE_MATCHES]  # the matches say the same
        matches = _matches_at(summary.matches, detail) if summary.matches else None
        yield replace(summary, summary=shown, questions_not_shown=left_out, matches=matches)


def commonest(counts: dict[str, int], most: int) -> dict[str, int]:
    """Options come commonest first already."""
    rest = list(counts.values())[most:]
    return dict(islice(counts.items(), most)) | {f"({len(rest)} other options)": sum(rest)} if rest else counts


def _question_at(summary: QuestionSummary, detail: _Detail, listed: set[str]) -> QuestionSummary:
    """`listed` has the refs of the yeses that earlier questions show, and gains this one's."""

    def first(items: list[ListedItem], count: int) -> list[ListedItem]:
        return [
            replace(item, excerpt=shortened(item.excerpt, detail.excerpt) if item.excerpt and detail.excerpt else None)
            for item in items[:count]
        ]

    elsewhere = [item for item in summary.top if detail.lists_once and item.answer is True and item.ref in listed]
    ranks_noes = detail.ranks_noes and not elsewhere  # or they would pass for the best
    top = [item for item in summary.top if item not in elsewhere and (ranks_noes or item.answer is not False)]
    top = first(top, round(len(summary.top) * detail.share_of_ranks))
    listed.update(item.ref for item in top)
    return replace(
        summary,
        counts=commonest(summary.counts, detail.options) if summary.is_choice else summary.counts,
        shown_elsewhere=sum(item.count for item in elsewhere if (item.p or 0) >= (summary.match_from or 0)),
        top=top,
        examples=first(summary.examples, detail.rows),
        least_certain=first(summary.least_certain, detail.rows),
    )


def _matches_at(matches: MatchSummary, detail: _Detail) -> MatchSummary:
    clusters = [replace(cluster, refs=cluster.refs[:_REFS_PER_CLUSTER]) for cluster in matches.clusters]
    return replace(
        matches,
        best=matches.best[: round(len(matches.best) * detail.share_of_ranks)],
        clusters=clusters[: round(len(clusters) * detail.share_of_ranks)],
    )
