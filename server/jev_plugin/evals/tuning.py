"""Picks one question's thresholds, and says what they guarantee or why there are none."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from jev_plugin.cases.case import Case
from jev_plugin.errors import invalid
from jev_plugin.evals.bounds import CONFIDENCE, LOWEST_TARGET, Candidate, Candidates, fewest_cases
from jev_plugin.evals.metrics import Scored, running_precision, thinned
from jev_plugin.jsontext import digest
from jev_plugin.model.answers import Answer
from jev_plugin.model.statistics import Estimate, proportion
from jev_plugin.model.thresholds import Threshold, gated_probability

Side = Literal["accept", "reject"]

# A table with next to no negatives was picked and not drawn, and would support accepting everything.
FEWEST_NEGATIVES = 10
_MOST_CANDIDATES = 500


@dataclass(frozen=True)
class Targets:
    precision: float  # of the answers that `accept` takes, the share that is right
    recall: float  # of a noul's true yeses, the share that `reject` spares

    @classmethod
    def of(cls, precision: float, recall: float | None = None) -> Targets:
        return cls(precision, precision if recall is None else recall)

    def __post_init__(self) -> None:
        for name, target in (("precision", self.precision), ("recall", self.recall)):
            if not LOWEST_TARGET <= target < 1:
                raise invalid(
                    f"To tune, {name} must be at least {LOWEST_TARGET} and below 1, which no number of labels can "
                    f"prove. It is {target:g}."
                )


class Guarantee(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Each target holds at `confidence`. A side that was not saved has none."""

    precision: float | None = None
    recall: float | None = None
    confidence: float
    n: int


class Observed(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """How thresholds do on the labels that chose them. That is a little flattering, and no promise."""

    accepted_precision: Estimate | None = None
    rejected_precision: Estimate | None = None
    positives_rejected: Estimate | None = None
    decided: Estimate


class Tuned(msgspec.Struct, frozen=True, omit_defaults=True):
    question: str
    accept: float | None
    reject: float | None
    tuned_on: int
    guarantee: Guarantee
    observed: Observed


class Shortfall(msgspec.Struct, frozen=True, omit_defaults=True):
    """A side of a question's thresholds that the labels do not support."""

    question: str
    side: Side
    target: float
    n: int
    can_promise: float | None = None  # the highest target that they do support
    more_labels: int | None = None  # None if more of the same would not help
    too_few_negatives: bool = False


@dataclass(frozen=True)
class _Example:
    """One distinct text with a representative label."""

    answer: Answer
    should_accept: bool  # a noul is truly yes, or another type's decision is known to be right
    may_reject: bool  # a noul is truly no


def tune_question(name: str, scored: Sequence[Scored], targets: Targets) -> tuple[Tuned | None, list[Shortfall]]:
    """The thresholds that the labels support, if any, and a shortfall for each side that they do not."""
    examples = _examples(scored)
    is_noul = scored[0].answer.is_noul
    shortfalls = []

    def choose(side: Side, candidates: Candidates, target: float) -> float | None:
        if best := candidates.best(target):
            return best.value
        shortfalls.append(_shortfall(name, side, candidates, target, len(examples)))
        return None

    accept = reject = None
    if is_noul and sum(example.may_reject for example in examples) < FEWEST_NEGATIVES <= len(examples):
        shortfalls.append(Shortfall(name, "accept", targets.precision, len(examples), too_few_negatives=True))
    else:
        accept = choose("accept", _accept_candidates(examples), targets.precision)
    if is_noul:
        reject = choose("reject", _reject_candidates(examples, accept), targets.recall)
    if accept is None and reject is None:
        return None, shortfalls

    guarantee = Guarantee(
        precision=None if accept is None else targets.precision,
        recall=None if reject is None else targets.recall,
        confidence=CONFIDENCE,
        n=len(examples),
    )
    observed = _observe(Threshold(accept, reject), examples)
    return Tuned(name, accept, reject, len(examples), guarantee, observed), shortfalls


def check_enough_labels(cases: Iterable[Case], targets: Targets) -> None:
    """Refuses cases that could support no threshold even if every answer were right."""
    texts: dict[str, set[bytes]] = {}
    easiest = targets.precision
    for case in cases:
        if not case.is_representative:
            continue
        text = _text_of(case)
        for name in case.expected:
            texts.setdefault(name, set()).add(text)
            if case.questions[name].type == "noul":
                easiest = min(easiest, targets.recall)
    most, needed = max(map(len, texts.values()), default=0), fewest_cases(easiest)
    if most < needed:
        raise invalid(
            f"There are too few labels to tune: {most} distinct texts from a table or the random audit sample. A "
            f"target of {easiest:g} takes at least {needed - most} more, even if every answer is right. Label a table, "
            "review with the dashboard's queue or jev_results order audit, or lower the target."
        )


def _text_of(case: Case) -> bytes:
    return digest("\n".join(part.text for part in case.item.parts))


def _examples(scored: Sequence[Scored]) -> list[_Example]:
    """Copies of a text are one piece of evidence. Where their labels differ, that counts against both sides."""
    copies: dict[bytes, list[Scored]] = {}
    for each in scored:
        if each.case.is_representative:
            copies.setdefault(_text_of(each.case), []).append(each)

    examples = []
    for same_text in copies.values():
        answer = same_text[0].answer
        # An answer that was only marked wrong has no truth, so no answer to that text is known to be right.
        truths = {each.truth for each in same_text}
        should_accept = truths == {1 if answer.is_noul else answer.pick}
        examples.append(_Example(answer, should_accept, may_reject=answer.is_noul and truths == {0}))
    return examples


def _accept_candidates(examples: Sequence[_Example]) -> Candidates:
    """From the highest probability down. Answers that tie are taken or left together."""
    marks = [(gated_probability(example.answer), example.should_accept) for example in examples]
    candidates = [
        Candidate(value, hits=right, n=accepted, gain=right - (accepted - right))
        for value, right, accepted in thinned(running_precision(marks), _MOST_CANDIDATES)
    ]
    accepted_by_default = sum(not example.answer.is_noul or example.answer.pick == 1 for example in examples)
    return Candidates(candidates, accepted_by_default)


def _reject_candidates(examples: Sequence[_Example], accept: float | None) -> Candidates:
    """From the lowest probability up, and never as far as `accept`, whose precision was shown for all that it takes."""
    positives = sum(not example.may_reject for example in examples)
    marks = [(-example.answer.value, example.may_reject) for example in examples]
    candidates = []
    for negated, right, rejected in thinned(running_precision(marks), _MOST_CANDIDATES):
        value, lost = -negated, rejected - right
        if accept is not None and value >= accept:
            break
        candidates.append(Candidate(value, hits=positives - lost, n=positives, gain=right - lost))
    return Candidates(candidates, positives)


def _shortfall(name: str, side: Side, candidates: Candidates, target: float, n: int) -> Shortfall:
    more_labels = None
    if growth := candidates.growth_needed(target):
        more_labels = math.ceil(round(n * (growth - 1), 6) / 10) * 10
    elif n < fewest_cases(target):
        more_labels = fewest_cases(target) - n  # too few to say what more would look like
    return Shortfall(name, side, target, n, candidates.highest_target(below=target), more_labels)


def _observe(threshold: Threshold, examples: Sequence[_Example]) -> Observed:
    accepted = [example.should_accept for example in examples if threshold.gate(example.answer) == "accepted"]
    rejected = [example.may_reject for example in examples if threshold.gate(example.answer) == "rejected"]
    positives = sum(not example.may_reject for example in examples)
    return Observed(
        accepted_precision=proportion(sum(accepted), len(accepted)) if accepted else None,
        rejected_precision=proportion(sum(rejected), len(rejected)) if rejected else None,
        positives_rejected=proportion(rejected.count(False), positives) if rejected else None,
        decided=proportion(len(accepted) + len(rejected), len(examples)),
    )
