"""Joins a log's lines into events, such as a stack trace with the line that reports it."""

import re
from collections import deque
from collections.abc import Iterator

from jev_plugin.privacy.masking import Masker
from jev_plugin.sources.exported import EMPTY_ONCE_MASKED
from jev_plugin.sources.readers.events import split_events
from jev_plugin.sources.records import Batches, Record, in_batches
from jev_plugin.sources.stage.texts import content_of

_EVENTS_PER_BATCH = 200


def in_events(lines: Batches, name: str, start: re.Pattern[str] | None, masker: Masker) -> Batches:
    """A line's `content`, if it has any, is what may be sent of it."""
    return in_batches(_events(lines, name, start, masker), _EVENTS_PER_BATCH)


def _events(batches: Batches, name: str, start: re.Pattern[str] | None, masker: Masker) -> Iterator[Record]:
    waiting: deque[Record] = deque()  # read, and not yet in an event

    def texts() -> Iterator[str]:
        for lines in batches:
            waiting.extend(lines)
            yield from (line.value for line in lines)

    passed = 0
    for first, own_lines in split_events(texts(), start):
        last = first + len(own_lines) - 1
        lines = [waiting.popleft() for _ in range(last - passed)][-len(own_lines) :]
        passed = last
        content = content_of(lines, masker)
        ref = f"{name}:{first}" if first == last else f"{name}:{first}-{last}"
        yield Record(ref, "\n".join(own_lines), content, None if content else EMPTY_ONCE_MASKED)
