"""What to label next: an item drawn at random for the audit, or else the least certain one."""

from collections.abc import Collection

from jev_plugin.results.audit import draw
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store import Store
from jev_plugin.store.history import Window


def next_position(run: StoredRun, skipped: Collection[int], *, audit: bool) -> int | None:
    questions, enough = range(len(run.names)), len(skipped) + 1
    if audit:
        positions = draw(run, questions, enough, singly=True)
    else:
        # An item goes by its least certain answer.
        candidates = [
            (answer.certainty, answer.position)
            for index in questions
            for answer in run.store.items.answers_at(
                run.question(index),
                run.store.items.positions(run.select(index, only="uncertain", order="uncertain"), enough),
            ).values()
        ]
        positions = [position for _, position in sorted(candidates)]
    return next((position for position in positions if position not in skipped), None)


def next_call(store: Store, window: Window, skipped: Collection[int], *, audit: bool) -> int | None:
    """Of the window's asks, by `seq`."""
    calls = store.history.to_review(window, len(skipped) + 1, audit=audit)
    return next((seq for seq in calls if seq not in skipped), None)
