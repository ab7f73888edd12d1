"""How good one question's answers are."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import msgspec

from jev_plugin.cases.case import Case, Expectation
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Outcome, Question
from jev_plugin.model.statistics import Estimate, mean, proportion

_BINS = 10
_CURVE_POINTS = 20
_CONFUSIONS = 5


@dataclass(frozen=True)
class Scored:
    id: str
    case: Case
    question: Question
    expectation: Expectation
    answer: Answer

    @property
    def passed(self) -> bool:
        return self.expectation.is_met_by(self.answer)

    @property
    def truth(self) -> int | None:
        return self.expectation.truth(self.question.type)

    @property
    def expected(self) -> Outcome | list[Outcome]:
        """The label, for a reader."""
        if self.expectation.span:
            return "{:g} to {:g}".format(*self.expectation.span)
        if self.expectation.is_unknown:
            return "unknown (marked wrong)"
        allowed = [self.question.outcomes[outcome] for outcome in self.expectation.allowed]
        return allowed if len(allowed) > 1 else allowed[0]

    @property
    def possible_truths(self) -> tuple[int, ...]:
        """The right outcome, or else all that a wrong decision could have missed.

        A pass with no one right outcome has none. So an unknown truth can count against a figure, but never for it.
        """
        if (truth := self.truth) is not None:
            return (truth,)
        if self.passed:
            return ()
        if self.expectation.span is None:
            return tuple(outcome for outcome in self.expectation.allowed if outcome != self.answer.pick)
        lowest, highest = (math.floor(end + 0.5) for end in self.expectation.span)
        return tuple(outcome for outcome in range(lowest, highest + 1) if outcome != self.answer.pick)

    @property
    def sureness(self) -> float:
        """The probability given to the decision."""
        return round(self.answer.distribution[self.answer.pick], 6)


class LabelMetrics(msgspec.Struct, frozen=True):
    precision: Estimate
    recall: Estimate
    f1: Estimate


class MacroMetrics(msgspec.Struct, frozen=True):
    """The unweighted means over the labels."""

    precision: float
    recall: float
    f1: float
    n: int


class Confusion(msgspec.Struct, frozen=True):
    expected: str
    got: str
    count: int


class ReliabilityBin(msgspec.Struct, frozen=True):
    """The mean probability given in one tenth of the range, and how often the thing was so."""

    predicted: float
    value: float | None
    n: int
    interval: list[float] | None


class CoveragePoint(msgspec.Struct, frozen=True):
    from_probability: float
    coverage: float
    accuracy: Estimate


class Automation(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The widest coverage at which these cases reach the target. It describes them, and promises nothing."""

    target: float
    from_probability: float | None = None
    coverage: float
    accuracy: Estimate | None = None


class QuestionMetrics(msgspec.Struct, omit_defaults=True):
    question: str
    accuracy: Estimate
    errors: int = 0
    accuracy_with_errors: Estimate | None = None
    precision: Estimate | None = None  # this and the next two are a noul's, for yes
    recall: Estimate | None = None
    f1: Estimate | None = None
    macro: MacroMetrics | None = None  # this and the next are a choice's or a score's
    by_label: dict[str, LabelMetrics] | None = None
    confused: list[Confusion] | None = None
    brier: Estimate | None = None
    reliability: list[ReliabilityBin] | None = None
    mean_distance: Estimate | None = None
    automate: Automation | None = None
    coverage_curve: list[CoveragePoint] | None = None


def question_metrics(name: str, scored: Sequence[Scored], errors: int, target: float) -> QuestionMetrics:
    """`errors` cases got no answer. They are in `accuracy_with_errors` alone."""
    passed = sum(each.passed for each in scored)
    metrics = QuestionMetrics(name, proportion(passed, len(scored)), errors)
    if errors:
        metrics.accuracy_with_errors = proportion(passed, len(scored) + errors)
    if not scored:
        return metrics

    kind = scored[0].question.type
    known = [(each, truths) for each in scored if (truths := each.possible_truths)]
    if known:
        matrix = ConfusionMatrix()
        for each, truths in known:
            matrix.add([each.question.name_of(truth) for truth in truths], each.question.name_of(each.answer.pick))
        if kind == "noul":
            of_yes = matrix.of_label("yes")
            metrics.precision, metrics.recall, metrics.f1 = of_yes.precision, of_yes.recall, of_yes.f1
        else:
            metrics.macro = matrix.macro()
            metrics.by_label = matrix.worst_first()
        metrics.confused = matrix.most_confused()
        metrics.brier = mean([max(brier(each.answer, truth) for truth in truths) for each, truths in known])
        metrics.reliability = reliability([_forecast(each, truths) for each, truths in known])
    if kind == "score":
        metrics.mean_distance = mean([distance for each in scored if (distance := _distance(each)) is not None])
    metrics.automate, metrics.coverage_curve = coverage([(each.sureness, each.passed) for each in scored], target)
    return metrics


class ConfusionMatrix:
    """Counts decisions against truths. A miss whose truth is unknown lowers the recall of each label it could be."""

    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str]] = Counter()  # (truth, decision), where the truth is known
        self._true: Counter[str] = Counter()
        self._maybe_true: Counter[str] = Counter()
        self._decided: Counter[str] = Counter()

    def add(self, possible_truths: Sequence[str], decision: str) -> None:
        self._decided[decision] += 1
        if len(possible_truths) == 1:
            self._true[possible_truths[0]] += 1
            self._pairs[possible_truths[0], decision] += 1
        else:
            self._maybe_true.update(possible_truths)

    def labels(self) -> list[str]:
        return [label for label, _ in (self._true + self._decided).most_common()]

    def of_label(self, label: str) -> LabelMetrics:
        hits, true, decided = self._counts(label)
        # F1 is 2J / (1 + J) for the proportion J of hits among hits and errors, which gives it an interval.
        f1 = overlap = proportion(hits, true + decided - hits)
        if overlap.interval:
            interval = [round(2 * bound / (1 + bound), 3) for bound in overlap.interval]
            f1 = Estimate(round(2 * hits / (true + decided), 3), overlap.n, interval)
        return LabelMetrics(proportion(hits, decided), proportion(hits, true), f1)

    def worst_first(self) -> dict[str, LabelMetrics]:
        """By the top of the F1's interval, so that one unlucky case ranks after a label that is surely failing."""

        def best_possible_f1(label: str) -> float:
            interval = by_label[label].f1.interval
            return interval[1] if interval else 1

        by_label = {label: self.of_label(label) for label in self.labels()}
        return {label: by_label[label] for label in sorted(by_label, key=best_possible_f1)}

    def macro(self) -> MacroMetrics:
        counts = [self._counts(label) for label in self.labels()]
        precision = sum(hits / decided for hits, _, decided in counts if decided)
        recall = sum(hits / true for hits, true, _ in counts if true)
        f1 = sum(2 * hits / (true + decided) for hits, true, decided in counts)
        precision, recall, f1 = (round(total / len(counts), 3) for total in (precision, recall, f1))
        return MacroMetrics(precision, recall, f1, self._decided.total())

    def most_confused(self) -> list[Confusion]:
        mistakes = [Confusion(truth, got, count) for (truth, got), count in self._pairs.most_common() if truth != got]
        return mistakes[:_CONFUSIONS]

    def _counts(self, label: str) -> tuple[int, int, int]:
        """How often the label was decided rightly, was true, and was decided."""
        return self._pairs[label, label], self._true[label] + self._maybe_true[label], self._decided[label]


def brier(answer: Answer, truth: int) -> float:
    if not answer.probabilities:
        return (answer.value - truth) ** 2
    return sum((probability - (outcome == truth)) ** 2 for outcome, probability in enumerate(answer.probabilities))


def reliability(forecasts: Sequence[tuple[float, bool]]) -> list[ReliabilityBin]:
    """In tenths of the probability given: how often the thing was so."""

    def bin_of(forecast: tuple[float, bool]) -> int:
        return min(_BINS - 1, int(round(forecast[0] * _BINS, 6)))

    bins = []
    for _, members in groupby(sorted(forecasts), key=bin_of):
        probabilities, outcomes = zip(*members, strict=True)
        rate = proportion(sum(outcomes), len(outcomes))
        bins.append(ReliabilityBin(round(sum(probabilities) / rate.n, 3), rate.value, rate.n, rate.interval))
    return bins


def running_precision(marks: Sequence[tuple[float, bool]]) -> list[tuple[float, int, int]]:
    """For each value from the highest down: the value, and the hits and the count at or above it."""
    points, hits, count = [], 0, 0
    for value, tied in groupby(sorted(marks, reverse=True), key=lambda mark: mark[0]):
        for _, is_hit in tied:
            hits, count = hits + is_hit, count + 1
        points.append((value, hits, count))
    return points


def coverage(marks: Sequence[tuple[float, bool]], target: float) -> tuple[Automation, list[CoveragePoint]]:
    """How right the answers are if only those that are sure enough are taken."""

    def point(sureness: float, hits: int, count: int) -> CoveragePoint:
        return CoveragePoint(round(sureness, 3), round(count / len(marks), 3), proportion(hits, count))

    points = running_precision(marks)
    curve = [point(*each) for each in thinned(points, _CURVE_POINTS)]
    on_target = [(sureness, hits, count) for sureness, hits, count in points if hits >= target * count - 1e-9]
    if not on_target:
        return Automation(target=target, coverage=0), curve
    return Automation(target=target, **msgspec.structs.asdict(point(*on_target[-1]))), curve


def thinned[T](points: Sequence[T], most: int) -> Sequence[T]:
    """At most `most` evenly spaced points, which end with the last."""
    step = max(1, math.ceil(len(points) / most))
    return points[(len(points) - 1) % step :: step]


def _forecast(scored: Scored, truths: tuple[int, ...]) -> tuple[float, bool]:
    if scored.answer.is_noul:
        return scored.answer.value, truths == (1,)
    return scored.sureness, truths == (scored.answer.pick,)


def _distance(scored: Scored) -> float | None:
    if scored.expectation.span:
        return scored.expectation.distance(scored.answer)
    return max((abs(scored.answer.value - level) for level in scored.possible_truths), default=None)
