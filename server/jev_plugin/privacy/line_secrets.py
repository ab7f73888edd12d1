"""Secrets by the line that holds them, so that what was found in a whole text can be masked in an excerpt."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from jev_plugin.privacy.detection.scanning import Finding, regex
from jev_plugin.privacy.detection.values import MASK
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.secret_patterns import find_secrets


class LineSecret(NamedTuple):
    """One line's share of a secret."""

    start: int
    end: int
    kind: str
    whole: str  # all the lines of one secret get the same mask

    def moved(self, by: int) -> LineSecret:
        return self._replace(start=max(self.start + by, 0), end=self.end + by)


def by_line(text: str, findings: Iterable[Finding]) -> dict[int, list[LineSecret]]:
    """Lines count from 0."""
    secrets: dict[int, list[LineSecret]] = {}
    starts: list[int] = []
    for finding in findings:
        starts = starts or [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        whole = text[finding.start : finding.end]
        first = bisect_right(starts, finding.start) - 1
        for number, share in enumerate(whole.split("\n"), first):
            start = max(finding.start - starts[number], 0) + len(share) - len(share.lstrip())
            if share.strip() and not regex(MASK).search(share):
                secret = LineSecret(start, start + len(share.strip()), finding.kind, whole)
                secrets.setdefault(number, []).append(secret)
    return secrets


def with_masks(text: str, secrets: Mapping[int, Sequence[LineSecret]], masker: Masker, *, margin: int = 0) -> str:
    """Masks these secrets and the text's own. The first `margin` characters of each line are kept.

    A text that shows all its secrets itself is returned as it is, to be masked like any other item.
    """
    if not any(secrets.values()):
        return text
    findings = find_secrets(text)
    own = by_line(text, findings)
    if all(_is_within(secret, own.get(number, ())) for number in secrets for secret in secrets[number]):
        return text
    masker = masker.fork()
    for finding in findings:  # these keep the numbers that they have without the others
        masker.mask(finding.kind, text[finding.start : finding.end])
    lines = text.split("\n")
    for number in sorted({*own, *secrets}):
        lines[number] = _masked_line(lines[number], [*own.get(number, ()), *secrets.get(number, ())], masker, margin)
    return masker.text("\n".join(lines))


def _is_within(secret: LineSecret, others: Sequence[LineSecret]) -> bool:
    return any(other.start <= secret.start and secret.end <= other.end for other in others)


def _masked_line(line: str, secrets: list[LineSecret], masker: Masker, margin: int) -> str:
    pieces, copied = [line[:margin]], margin
    for secret in sorted(secrets, key=lambda secret: max(secret.start, margin)):
        start = max(secret.start, margin)
        if copied <= start < secret.end:
            pieces += [line[copied:start], masker.mask(secret.kind, secret.whole)]
        copied = max(copied, secret.end)
    return "".join(pieces) + line[copied:]
