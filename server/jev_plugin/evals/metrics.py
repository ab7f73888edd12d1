"""How good one question's answers are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from jev_plugin.evals.cases import Case, Expectation
from jev_plugin.jsontext import Json
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Question
from jev_plugin.model.statistics import mean, proportion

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
    def sureness(self) -> float:
        """The probability given to the decision."""
        return round(self.answer.distribution[self.answer.pick], 6)


def question_metrics(scored: Sequence[Scored], errors: int, target: float) -> Json:
    """`errors` cases got no answer. They are in `accuracy_with_errors` alone."""
    passed = sum(each.passed for each in scored)
    metrics: Json = {"accuracy": proportion(passed, len(scored))}
    if errors:
        metrics |= {"errors": errors, "accuracy_with_errors": proportion(passed, len(scored) + errors)}
    if not scored:
        return metrics
    kind = scored[0].question.type
    known = [(each, each.truth) for each in scored if each.truth is not None]
    pairs = [(each.question.name_of(truth), each.question.name_of(each.answer.pick)) for each, truth in known]
    if pairs:
        metrics |= classification(pairs, positive="yes" if kind == "noul" else None)
        metrics["brier"] = mean([brier(each.answer, truth) for each, truth in known])
        forecasts = [
            (each.answer.value, truth == 1) if kind == "noul" else (each.sureness, each.answer.pick == truth)
            for each, truth in known
        ]
        metrics["reliability"] = reliability(forecasts)
    if kind == "score":
        metrics["mean_distance"] = mean([each.expectation.distance(each.answer) for each in scored])
    return metrics | coverage([(each.sureness, each.passed) for each in scored], target)


def classification(pairs: Sequence[tuple[str, str]], positive: str | None) -> Json:
    """From (truth, decision) pairs: for the positive outcome, or else for each and as their unweighted mean."""
    true, decided = Counter(truth for truth, _ in pairs), Counter(decision for _, decision in pairs)
    hits = Counter(truth for truth, decision in pairs if truth == decision)

    def of(label: str) -> Json:
        # F1 is 2J / (1 + J) for the proportion J of hits among hits and errors, which gives it an interval.
        overlap = proportion(hits[label], true[label] + decided[label] - hits[label])
        f1: Json = {"value": round(exact_f1(label), 3) if overlap["n"] else None, "n": overlap["n"]}
        if overlap["n"]:
            f1["interval"] = [round(2 * bound / (1 + bound), 3) for bound in overlap["interval"]]
        return {
            "precision": proportion(hits[label], decided[label]),
            "recall": proportion(hits[label], true[label]),
            "f1": f1,
        }

    def exact_f1(label: str) -> float:
        return 2 * hits[label] / (true[label] + decided[label])

    confusions = Counter(pair for pair in pairs if pair[0] != pair[1]).most_common(_CONFUSIONS)
    confused = {"confused": [{"expected": truth, "got": decision, "count": n} for (truth, decision), n in confusions]}
    if positive:
        return of(positive) | confused
    labels = [label for label, _ in (true + decided).most_common()]
    macro = {
        "precision": sum(hits[label] / decided[label] for label in labels if decided[label]),
        "recall": sum(hits[label] / true[label] for label in labels if true[label]),
        "f1": sum(map(exact_f1, labels)),
    }
    return {
        "macro": {name: round(total / len(labels), 3) for name, total in macro.items()} | {"n": len(pairs)},
        "by_label": {label: of(label) for label in labels},
        **confused,
    }


def brier(answer: Answer, truth: int) -> float:
    if not answer.probabilities:
        return (answer.value - truth) ** 2
    return sum((probability - (outcome == truth)) ** 2 for outcome, probability in enumerate(answer.probabilities))


def reliability(forecasts: Sequence[tuple[float, bool]]) -> list[Json]:
    """In tenths of the probability given: how often the thing was so."""

    def bin_of(forecast: tuple[float, bool]) -> int:
        return min(_BINS - 1, int(round(forecast[0] * _BINS, 6)))

    bins = [list(members) for _, members in groupby(sorted(forecasts), key=bin_of)]
    return [
        {
            "predicted": round(sum(p for p, _ in members) / len(members), 3),
            **proportion(sum(was for _, was in members), len(members)),
        }
        for members in bins
    ]


def running_precision(marks: Sequence[tuple[float, bool]]) -> list[tuple[float, int, int]]:
    """For each value from the highest down: the value, and the hits and the count at or above it."""
    points, hits, count = [], 0, 0
    for value, tied in groupby(sorted(marks, reverse=True), key=lambda mark: mark[0]):
        for _, is_hit in tied:
            hits, count = hits + is_hit, count + 1
        points.append((value, hits, count))
    return points


def coverage(marks: Sequence[tuple[float, bool]], target: float) -> Json:
    """How right the answers are if only those that are sure enough are taken."""

    def point(sureness: float, hits: int, count: int) -> Json:
        return {
            "from_probability": round(sureness, 3),
            "coverage": round(count / len(marks), 3),
            "accuracy": proportion(hits, count),
        }

    points = running_precision(marks)
    good = [each for each in points if each[1] >= target * each[2] - 1e-9]
    step = max(1, -(-len(points) // _CURVE_POINTS))
    return {
        "automate": {"target": target} | (point(*good[-1]) if good else {"coverage": 0}),
        "coverage_curve": [point(*each) for each in points[::-1][::step][::-1]],
    }
