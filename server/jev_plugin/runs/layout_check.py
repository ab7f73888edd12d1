"""Asks some packed items alone as well, and looks for signs that packing has changed their answers.

Packing is trusted unless it is shown to do harm. Close calls move under any change of wording, so a difference alone
shows nothing. Harm is confident answers that flip, or a shift in one direction.
"""

import math
import random
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

from jev_plugin.model.answers import UNCERTAIN_BELOW, Answer, decode_answers
from jev_plugin.model.questions import Questions
from jev_plugin.model.results import LayoutCheck

USUAL_SAMPLE = 72

_BLIND_SAMPLE = 24
_SAMPLE_BY_ANSWER = 48  # shared among the kinds of answer, so that rare ones are always in
_LARGEST_SAMPLE = 96
_FEWEST_TO_AGREE = 20

_FLIP_DISTANCE = 0.4  # as from 0.7 to 0.3; merely asking again can move a close call by 0.19
_FLIPS_THAT_SHOW_HARM = 2
_SMALLEST_SHIFT = 0.04
_SHIFT_STANDARD_ERRORS = 4
_SMALLEST_GROUP = 8
_IN_PLAY_FROM = 0.1

Pair = tuple[Answer, Answer]  # packed, and asked alone


class LayoutChecker:
    def __init__(self, questions: Questions, packed_texts: Sequence[int]) -> None:
        self.blind_sample = random.Random(0).sample(packed_texts, min(_BLIND_SAMPLE, len(packed_texts)))
        self._blind = set(self.blind_sample)
        kinds = sum(2 * len(question.outcomes) for question in questions.values())
        self._wanted_of_each_kind = max(_FLIPS_THAT_SHOW_HARM, _SAMPLE_BY_ANSWER // kinds)
        self._taken: Counter[tuple[int, int, bool]] = Counter()
        self._room = _LARGEST_SAMPLE - _BLIND_SAMPLE
        self._well_covered: set[str] = set()
        self._packed: dict[int, list[Answer]] = {}
        self._pairs: list[list[Pair]] = []

    def choose(self, texts: Sequence[int], outcomes: Sequence[str]) -> list[int]:
        """Of these packed answers, the texts to ask alone as well."""
        chosen = []
        for text, outcome in zip(texts, outcomes, strict=True):
            if text in self._blind or (outcome not in self._well_covered and self._takes(outcome)):
                self._packed[text] = decode_answers(outcome)
                chosen.append(text)
        return chosen

    def add_single(self, text: int, outcome: str) -> None:
        self._pairs.append(list(zip(self._packed[text], decode_answers(outcome), strict=True)))

    def drop(self, text: int) -> None:
        """Asking it alone gave no answer."""
        self._packed.pop(text, None)

    @property
    def is_waiting(self) -> bool:
        return len(self._pairs) < len(self._packed)

    def result(self) -> LayoutCheck:
        return compare_layouts(self._pairs)

    def _takes(self, outcome: str) -> bool:
        if not self._room:
            return False
        answers = enumerate(decode_answers(outcome))
        kinds = [(question, answer.pick, answer.certainty < UNCERTAIN_BELOW) for question, answer in answers]
        if all(self._taken[kind] >= self._wanted_of_each_kind for kind in kinds):
            self._well_covered.add(outcome)
            return False
        self._taken.update(kinds)
        self._room -= 1
        return True


def compare_layouts(items: Sequence[Sequence[Pair]]) -> LayoutCheck:
    """Each item has a pair of answers for each question."""
    by_question = list(zip(*items, strict=True))
    flips = max((sum(map(_is_confident_flip, pairs)) for pairs in by_question), default=0)
    groups = [changes for pairs in by_question for changes in _changes(pairs) if len(changes) >= _SMALLEST_GROUP]
    worst = round(max((abs(statistics.fmean(changes)) for changes in groups), default=0), 3)
    if flips >= _FLIPS_THAT_SHOW_HARM or any(map(_is_shift, groups)):
        return LayoutCheck("differs", len(items), worst, flips)
    return LayoutCheck("agrees" if len(items) >= _FEWEST_TO_AGREE else "incomplete", len(items), worst, flips)


def _is_confident_flip(pair: Pair) -> bool:
    packed, single = pair
    distance = max(abs(a - b) for a, b in zip(packed.distribution, single.distribution, strict=True))
    return packed.pick != single.pick and round(distance, 6) >= _FLIP_DISTANCE


def _changes(pairs: Sequence[Pair]) -> Iterator[list[float]]:
    """Groups of changes in probability, in each of which noise would cancel out.

    An item joins a group by the mean of its two answers. Going by either alone would pick out that one's noise.
    """
    by_item = [list(zip(packed.distribution, single.distribution, strict=True)) for packed, single in pairs]
    likeliest = [max(outcomes, key=sum) for outcomes in by_item]
    yield [packed - single for packed, single in likeliest]
    for of_one_outcome in zip(*by_item, strict=True):
        yield [packed - single for packed, single in of_one_outcome if (packed + single) / 2 >= _IN_PLAY_FROM]


def _is_shift(changes: Sequence[float]) -> bool:
    standard_error = statistics.stdev(changes) / math.sqrt(len(changes))
    return abs(statistics.fmean(changes)) >= max(_SMALLEST_SHIFT, _SHIFT_STANDARD_ERRORS * standard_error)
