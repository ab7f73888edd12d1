"""What a run's own answers suggest about its questions, with no labels. What chance could explain is left out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, islice
from typing import NamedTuple

from jev_plugin.errors import listed
from jev_plugin.model.answers import UNCERTAIN_BELOW, Answer
from jev_plugin.model.questions import Choice, Noul, Question
from jev_plugin.model.statistics import binomial_tail

MOST_HINTS = 3

_SIGNIFICANCE = 0.02
_CONTENDS_FROM = 0.25  # the probability from which a runner-up is a rival
_USUAL_RIVALRY = 0.15  # the share of two options' items on which even clear options may compete
_FEWEST_FOR_A_CONSTANT = 20
_FEWEST_NOES = 100  # a rare yes is often absent from a small sample
_ITEMS_PER_UNUSED_OPTION = 10
_FEWEST_ON_EACH_SIDE = 8
_AGREEMENT = 0.99
_MOST_QUESTIONS_COMPARED = 24
_CATCH_ALL = re.compile(
    r"(?:others?|misc(?:ellaneous)?|none(?:[ _]of[ _]\w+.*)?|unknown|unclear|general|(?:something[ _])?else|n/?a)",
    re.IGNORECASE,
)


class Sample(NamedTuple):
    question: Question
    answers: list[Answer]  # to distinct items, which are the same for every question
    decisions: list[int]  # how many items of the whole run got each outcome


def rewording_hints(samples: Mapping[str, Sample], *, is_a_search: bool) -> list[str]:
    """At most one for each question. In a search, finding nothing is normal."""
    hints = []
    for name, sample in samples.items():
        question, answers = sample.question, sample.answers
        hint = _mostly_unsure(question, answers) or _always_the_same(sample, is_a_search)
        if not hint and isinstance(question, Choice):
            hint = _large_catch_all(question, answers) or _rivals(question, answers) or _unused_options(sample)
        if hint:
            hints.append(f"{name}: {hint}")
    return list(islice(chain(hints, _twins(samples)), MOST_HINTS))


def _is_surely_above(share: float, hits: int, n: int, tries: int = 1) -> bool:
    """`tries` is how many such counts this one was picked from."""
    return binomial_tail(hits, n, share) * tries < _SIGNIFICANCE


def _mostly_unsure(question: Question, answers: Sequence[Answer]) -> str | None:
    unsure = sum(answer.certainty < UNCERTAIN_BELOW for answer in answers)
    if not _is_surely_above(0.5, unsure, len(answers)):
        return None
    remedy = {
        "noul": "say in criteria what counts as yes",
        "choice": "describe each option",
        "score": "use fewer levels",
    }
    return (
        f"{unsure:,} of {len(answers):,} answers are unsure. Check that the evidence is in what is sent, and "
        f"{remedy[question.type]}."
    )


def _always_the_same(sample: Sample, is_a_search: bool) -> str | None:
    question, answers = sample.question, sample.answers
    picks = [pick for pick, count in enumerate(sample.decisions) if count]
    if len(picks) != 1 or len(answers) < _FEWEST_FOR_A_CONSTANT:
        return None
    (pick,) = picks
    if isinstance(question, Noul) and not pick and (is_a_search or len(answers) < _FEWEST_NOES):
        return None
    return (
        f"all {sum(sample.decisions):,} answers are {question.name_of(pick)}. If you expected others, ask for "
        "something that tells these items apart."
    )


def _large_catch_all(question: Choice, answers: Sequence[Answer]) -> str | None:
    ((pick, count),) = Counter(answer.pick for answer in answers).most_common(1) or [(0, 0)]
    option = question.outcomes[pick]
    if not (_CATCH_ALL.fullmatch(option.strip()) and _is_surely_above(0.5, count, len(answers))):
        return None
    return f"{option} takes {count:,} of {len(answers):,} items. Read some, and add the options that they need."


def _rivals(question: Choice, answers: Sequence[Answer]) -> str | None:
    picks = Counter(answer.pick for answer in answers)
    contests = Counter(
        (min(answer.pick, rival), max(answer.pick, rival))
        for answer in answers
        for rival, probability in enumerate(answer.probabilities)
        if rival != answer.pick and probability >= _CONTENDS_FROM
    )
    for (first, second), count in contests.most_common():
        items = picks[first] + picks[second]
        if _is_surely_above(_USUAL_RIVALRY, count, items, len(contests)):
            return (
                f"{question.outcomes[first]} and {question.outcomes[second]} compete on {count:,} of their {items:,} "
                "items. Say in their descriptions what tells them apart, or merge them."
            )
    return None


def _unused_options(sample: Sample) -> str | None:
    counts = zip(map(str, sample.question.outcomes), sample.decisions, strict=True)
    unused = [option for option, count in counts if not count and not _CATCH_ALL.fullmatch(option)]
    if not unused or len(sample.answers) < _ITEMS_PER_UNUSED_OPTION * len(sample.decisions):
        return None
    names = listed(unused[:3]) + (f" and {len(unused) - 3} more" if unused[3:] else "")
    return (
        f"none of {sum(sample.decisions):,} items got {names}. If some should, describe that in the items' own words."
    )


def _twins(samples: Mapping[str, Sample]) -> Iterator[str]:
    """Two questions that nearly always say no agree by chance, so each answer must have been given several times."""
    picks = {
        name: [answer.pick for answer in samples[name].answers] for name in islice(samples, _MOST_QUESTIONS_COMPARED)
    }
    for first, second in combinations(picks, 2):
        if samples[first].question.outcomes != samples[second].question.outcomes:
            continue
        agreed = Counter(one for one, other in zip(picks[first], picks[second], strict=True) if one == other)
        rarer = agreed.total() - max(agreed.values(), default=0)
        if rarer >= _FEWEST_ON_EACH_SIDE and rarer >= _AGREEMENT * (rarer + len(picks[first]) - agreed.total()):
            yield (
                f"{first} and {second} agree on {agreed.total():,} of {len(picks[first]):,} items. Drop one, or reword "
                "it to ask something else."
            )
