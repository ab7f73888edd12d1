"""Pairs the lines of two results, and finds each pair's question and true label.

Lines from 0.1.0 and jev-mcp name neither. If both results are of that kind, ids and measured values have to tell.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jev_plugin.evals.baselines import CaseLine


class Pair(NamedTuple):
    """One question of one case, answered in both results."""

    before: CaseLine
    after: CaseLine

    @property
    def is_fixed(self) -> bool:
        return self.before.status == "fail" and self.after.status == "pass"

    @property
    def is_broken(self) -> bool:
        return self.before.status == "pass" and self.after.status == "fail"


def by_question(pairs: Sequence[Pair]) -> dict[str | None, list[Pair]]:
    """The key is None for a question that neither result names."""
    in_ids = _questions_in_ids([pair.after.id for pair in pairs])
    groups: dict[str | None, list[Pair]] = {}
    for pair in pairs:
        question = pair.after.question or pair.before.question or in_ids.get(pair.after.id)
        groups.setdefault(question, []).append(pair)
    return groups


def by_label(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """One question's pairs by their true outcome. Those where it is unknown are left out."""
    groups: dict[str, list[Pair]] = {}
    for pair, label in zip(pairs, _labels(pairs), strict=True):
        if label is not None:
            groups.setdefault(label, []).append(pair)
    return groups


def _questions_in_ids(ids: Sequence[str]) -> dict[str, str]:
    """An id is `case/question` where a case has several questions. But a case's own id may be a path such as `en/1`."""
    parts = {line_id: line_id.rsplit("/", 1) for line_id in ids if "/" in line_id}
    cases = {case for case, _ in parts.values()}
    uses = Counter(ending for _, ending in parts.values())
    questions = {ending for ending, count in uses.items() if count > 1}
    if len(questions) > len(cases) and all(ending.isdigit() for ending in questions):
        return {}
    return {line_id: ending for line_id, (_, ending) in parts.items() if ending in questions}


def _labels(pairs: Sequence[Pair]) -> list[str | None]:
    # All come from one result, because the other may number its options differently.
    for lines in ([pair.after for pair in pairs], [pair.before for pair in pairs]):
        if any(line.label_position is not None for line in lines):
            return [_stated_label(line) for line in lines]
    is_score = any(isinstance(line.measured, int | float) and line.measured > 1 for pair in pairs for line in pair)
    return [_inferred_label(pair, is_score) for pair in pairs]


def _stated_label(line: CaseLine) -> str | None:
    if line.label is None and line.label_position is not None:
        return f"outcome {line.label_position}"  # a history that keeps no text has dropped the name
    return line.label


def _inferred_label(pair: Pair, is_score: bool) -> str | None:
    """An answer that passed shows the truth. A noul's shows it either way."""
    measured = [line for line in pair if line.measured is not None]
    right = next((line.measured for line in measured if line.status == "pass"), None)
    wrong = next((line.measured for line in measured if line.status == "fail"), None)
    if isinstance(right, str):
        return right
    if isinstance(wrong, str) or not measured:
        return None
    if is_score:
        return None if right is None else str(math.floor(right + 0.5))
    if right is not None and wrong is not None and right != wrong:
        # This holds wherever the thresholds were, which the lines do not say.
        return "yes" if right > wrong else "no"
    first = measured[0]
    said_yes = float(first.measured or 0) >= 0.5
    return "yes" if said_yes == (first.status == "pass") else "no"
