"""Finds the secrets in a text, by running the rules in `detection` and settling where they overlap."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from jev_plugin.privacy.detection import assignments, forms, text_tables, tokens
from jev_plugin.privacy.detection.names import NAME_CUES, names_a_secret
from jev_plugin.privacy.detection.scanning import CueIndex, Finding, Scan, regex
from jev_plugin.privacy.detection.values import MASK

__all__ = ["find_secrets", "names_a_secret", "texts_with_cues"]

_CUES = CueIndex(NAME_CUES + forms.CUES)


def find_secrets(text: str) -> list[Finding]:
    """The secrets that are not yet masked. None overlaps another, and the most specific come first."""
    scan = Scan(text)
    located = _CUES.locate(scan)
    prefixes = tokens.prefix_positions(scan)
    if not located and not prefixes:
        return []
    found = [
        *forms.find(text, located, forms.SPECIFIC_RULES),
        *tokens.find(text, prefixes, tokens.SPECIFIC_RULES),
        *assignments.find(text, located),
        *text_tables.find(text),
        *tokens.find(text, prefixes, tokens.OTHER_RULES),
        *forms.find(text, located, forms.OTHER_RULES),
    ]
    return _merged(_outside_masks(text, found)) if found else []


def texts_with_cues(texts: Sequence[str]) -> set[int]:
    """The positions of the texts in which some rule might find a secret, from one search of them all."""
    scan = Scan("\n".join(texts))
    hits = tokens.prefix_positions(scan)
    for positions in _CUES.locate(scan).values():
        hits += positions
    if not hits:
        return set()
    ends = list(accumulate(len(text) + 1 for text in texts))
    return {bisect_right(ends, hit) for hit in hits}


def _outside_masks(text: str, found: list[Finding]) -> list[Finding]:
    masks = [match.span() for match in regex(MASK).finditer(text)]
    ends = [end for _, end in masks]

    def touches_a_mask(finding: Finding) -> bool:
        following = bisect_right(ends, finding.start)
        return following < len(masks) and masks[following][0] < finding.end

    return [finding for finding in found if not touches_a_mask(finding)]


def _merged(found: list[Finding]) -> list[Finding]:
    """Findings that overlap become one, which covers them all and has the kind of the first in the list."""
    merged: list[tuple[int, Finding]] = []
    for rank, finding in sorted(enumerate(found), key=lambda ranked: ranked[1].start):
        if merged and finding.start < merged[-1][1].end:
            other_rank, other = merged.pop()
            best = min(rank, other_rank)
            merged.append((best, found[best]._replace(start=other.start, end=max(other.end, finding.end))))
        else:
            merged.append((rank, finding))
    return [finding for _, finding in sorted(merged)]
