"""Finds the secrets of what is pasted in a log, which its lines no longer show once they are apart."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from jev_plugin.errors import JevError
from jev_plugin.privacy.detection.blocks import in_blocks
from jev_plugin.privacy.line_secrets import LineSecret, by_line
from jev_plugin.privacy.secret_patterns import find_secrets
from jev_plugin.sources.documents import without_colour
from jev_plugin.sources.records import Batches, Record

# A row of a table, a Secret, the value of a name on another line, or a YAML block. Ordinary lines have none.
_CUE = re.compile(r'\n(?=[^\d\[])(?:\||kind: Secret|[ \t-]*+(?P<pair>"?[Vv]alue"? ?[:=]|[\w.-]++: [|>]))')
_NEARBY_LINES = 3


class LogLine(Record, gc=False):
    """A line with secrets that other lines reveal. Their places are in its content, without colours."""

    secrets: tuple[LineSecret, ...] = ()


class _Batch(NamedTuple):
    lines: list[Record]
    text: str  # each line has a line break before it
    has_cue: bool


def with_pasted_secrets(batches: Batches) -> Batches:
    """A batch is searched with its neighbours, which are longer than any rule reaches, except that for tables."""
    before, had_cue = "", False
    for batch, following in _with_following(batches):
        if had_cue or batch.has_cue or following.has_cue:
            first = before.count("\n") + 1
            for number, secrets in _secrets_in(before + batch.text + following.text).items():
                if 0 <= number - first < len(batch.lines):
                    line = batch.lines[number - first]
                    batch.lines[number - first] = LogLine(line.ref, line.value, line.content, secrets=tuple(secrets))
        before, had_cue = _open_table_heading(before, batch) or batch.text, batch.has_cue
        yield batch.lines


def _with_following(batches: Batches) -> Iterator[tuple[_Batch, _Batch]]:
    held, nothing = None, _Batch([], "", has_cue=False)
    try:
        for lines in filter(None, batches):
            text = without_colour("\n" + "\n".join([line.content for line in lines]))
            batch = _Batch(lines, text, _CUE.search(text) is not None)
            if held:
                yield held, batch
            held = batch
    except JevError:
        if held:
            yield held, nothing  # the lines before a damaged one are kept
        raise
    if held:
        yield held, nothing


def _open_table_heading(before: str, batch: _Batch) -> str | None:
    """The first row of the table in which the batch ends, if it ends in one."""
    if not without_colour(batch.lines[-1].content).startswith("|"):
        return None
    *_, heading = takewhile(lambda line: line.startswith("|"), reversed((before + batch.text).split("\n")))
    return f"\n{heading}"


def _secrets_in(text: str) -> dict[int, list[LineSecret]]:
    findings = list(in_blocks(text))
    for cue in _CUE.finditer(text):
        if cue["pair"]:
            start = end = cue.end()
            for _ in range(_NEARBY_LINES + 1):
                start = max(text.rfind("\n", 0, start), 0)
                end = text.find("\n", end) + 1 or len(text)
            findings += [found.moved(start) for found in find_secrets(text[start:end])]
    return by_line(text, findings)
