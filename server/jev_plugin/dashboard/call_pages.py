"""One page of the history. It starts after a call, so it skips none when others arrive or leave the filter."""

from dataclasses import dataclass

from jev_plugin.dashboard.visit import Visit
from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.store.history import StoredCall

_PAGE_SIZE = 50


@dataclass(frozen=True)
class CallPage:
    calls: list[StoredCall]
    total: int
    place: str
    previous: str | None
    next: str | None

    @classmethod
    def of(cls, visit: Visit, filter_name: str) -> CallPage:
        history = visit.store.history
        matches = history.matching(visit.window, filter_name, UNCERTAIN_BELOW, visit.text("q"), visit.number("before"))
        seqs, start = matches.seqs, matches.start
        if start == len(seqs):  # nothing is left after the cursor, so this is the last page
            start = max(0, start - _PAGE_SIZE)
        end = min(start + _PAGE_SIZE, len(seqs))

        def starting_at(position: int) -> str:
            return visit.here(before=seqs[position - 1] if position > 0 else None)

        return cls(
            calls=list(map(history.by_seq, seqs[start:end])),
            total=len(seqs),
            place=f"{start + 1:,} to {end:,} of {len(seqs):,}",
            previous=starting_at(start - _PAGE_SIZE) if start else None,
            next=starting_at(end) if end < len(seqs) else None,
        )


def path_of(job: str | None, call_id: str) -> str:
    """Of the page that shows a call."""
    folders = {"map": "runs", "eval": "evaluations"}
    return f"/{folders.get(job or '', 'calls')}/{call_id}"
