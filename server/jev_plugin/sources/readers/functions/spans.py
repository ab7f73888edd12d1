"""Turns the nested regions that a walk finds into spans that share no line."""

import re
from itertools import groupby
from typing import NamedTuple

from jev_plugin.sources.readers.functions.parsing import Source

_BRACKETS = re.compile(rb"[\s)\]};,(]*+(?:(?://|/\*) *(?:end |anonymous )*namespace[\w :]*(?:\*/)?\s*)?|\s*end[\s)]*")
_MARKERS = re.compile(
    rb"\s*+(?:#\s*(?:endif|else|endregion)\b.*|(?:public|protected|private):?|\?>|\{|#region\b[\w ]*)?\s*", re.DOTALL
)
# These say nothing on their own, without the functions below them.
_OPENERS = re.compile(
    rb"""\s*+(?:(?:module|namespace)\b[\w :.\\]*+\{?|class << self|#(?:if|ifdef|ifndef|elif) .*+|extern "C" \{"""
    rb"""|(?:describe|context|suite)[ (](?:"[^"]*"|'[^']*')(?: do|, (?:\(\) =>|function ?\(\)) \{))\s*"""
)


class Span(NamedTuple):
    """Lines `first` to `last`, inclusive, counted from 1 as `grep -n` does."""

    first: int
    last: int
    name: str | None  # qualified; outside a whole function, the name of what encloses the lines
    is_function: bool


def flatten(regions: list[Span], source: Source) -> list[Span]:
    """Gives each line to its function, or else to the innermost region around it."""
    whole_file = Span(1, len(source.lines), None, False)
    outer_first = sorted(regions, key=lambda region: (region.first, -region.last))
    scopes = [region for region in outer_first if not region.is_function]
    functions = _merge_touching([region for region in outer_first if region.is_function])
    owners = [whole_file] * len(source.lines)
    for region in scopes + functions:
        owners[region.first - 1 : region.last] = [region] * (region.last - region.first + 1)

    scope_ends = {scope.last for scope in scopes}
    spans = []
    last = 0
    for owner, run in groupby(owners):
        first = last + 1
        last += len(list(run))
        if owner.is_function:
            spans.append(owner)
        elif not all(_is_filler(line) or _OPENERS.fullmatch(line) for line in source.lines[first - 1 : last]):
            spans.append(_trim(owner._replace(first=first, last=last), source, scope_ends))
    return spans


def _merge_touching(functions: list[Span]) -> list[Span]:
    """Joins functions that share a line, under the name of the first."""
    merged: list[Span] = []
    for function in functions:
        if merged and function.first <= merged[-1].last:
            merged[-1] = merged[-1]._replace(last=max(merged[-1].last, function.last))
        else:
            merged.append(function)
    return merged


def _is_filler(line: bytes) -> bool:
    return bool(_MARKERS.fullmatch(line) or _BRACKETS.fullmatch(line))


def _trim(gap: Span, source: Source, scope_ends: set[int]) -> Span:
    first, last = gap.first, gap.last
    while _is_filler(source.line(first)):
        first += 1
    # A class's closing line goes too, or adding a method above it would change the span of the fields.
    while _MARKERS.fullmatch(source.line(last)) or (last in scope_ends and _is_filler(source.line(last))):
        last -= 1
    return gap._replace(first=first, last=last)
