"""Picks thresholds on some cases, and reports how they do on others."""

from collections.abc import Sequence

from jev_plugin.errors import invalid
from jev_plugin.evals.metrics import Scored, running_precision
from jev_plugin.jsontext import Json, digest
from jev_plugin.model.statistics import proportion
from jev_plugin.model.thresholds import Threshold, gated_probability

FEWEST_LABELS = 60
FEWEST_REPRESENTATIVE = 40
_FEWEST_PAST_A_THRESHOLD = 10
_FEWEST_OF_A_SIDE = 10


def check_enough(name: str, labelled: int, representative: int) -> None:
    if labelled < FEWEST_LABELS or representative < FEWEST_REPRESENTATIVE:
        raise invalid(
            f"{name} has too few labels to tune: {labelled}, of which {representative} come from a table or the random "
            f"audit sample. It needs {FEWEST_LABELS} distinct texts, at least {FEWEST_REPRESENTATIVE} of them "
            "of that kind. Label a table, or review with the dashboard's queue or jev_results order audit."
        )


def tune(name: str, scored: Sequence[Scored], target: float) -> tuple[Threshold, Json]:
    """Half of the representative cases are held out. Labels that were picked for doubt never are."""
    # The same text twice would put one copy on each side.
    distinct = {digest(f"[{','.join(part.text for part in each.case.item.parts)}]"): each for each in scored}
    shuffled = [each for _, each in sorted(distinct.items()) if each.truth is not None]
    representative = [each for each in shuffled if each.case.is_representative]
    check_enough(name, len(shuffled), len(representative))
    rarer = min(sum(each.truth == side for each in shuffled) for side in (0, 1))
    if scored[0].question.type == "noul" and rarer < _FEWEST_OF_A_SIDE:
        raise invalid(
            f"{name} needs {_FEWEST_OF_A_SIDE} labels of yes and of no to be tuned, and one side has {rarer}."
        )
    held_out = representative[: len(representative) // 2]
    held_out_ids = {each.id for each in held_out}
    training = [each for each in shuffled if each.id not in held_out_ids]

    accept = _lowest_cut([(gated_probability(each.answer), _should_accept(each)) for each in training], target)
    reject = None
    if scored[0].question.type == "noul":
        below = [
            (-each.answer.value, not each.truth) for each in training if accept is None or each.answer.value < accept
        ]
        reject = None if (cut := _lowest_cut(below, target)) is None else -cut
    threshold = Threshold(accept, reject)
    return threshold, {
        "accept": accept,
        "reject": reject,
        "tuned_on": len(training),
        "held_out": _tried(threshold, held_out, target),
    }


def _should_accept(each: Scored) -> bool:
    return each.truth == (1 if each.question.type == "noul" else each.answer.pick)


def _lowest_cut(marks: Sequence[tuple[float, bool]], target: float) -> float | None:
    """A cut moves down only over values that are mostly right, even if the ones above leave room for errors.

    Otherwise many easy negatives would outweigh a few positives, and every one of those would be rejected.
    """
    best, hits_at_best, count_at_best = None, 0, 0
    for value, hits, count in running_precision(marks):
        is_mostly_right = 2 * (hits - hits_at_best) > count - count_at_best
        if is_mostly_right and count >= _FEWEST_PAST_A_THRESHOLD and hits >= target * count - 1e-9:
            best, hits_at_best, count_at_best = value, hits, count
    return best


def _tried(threshold: Threshold, cases: Sequence[Scored], target: float) -> Json:
    accepted = [_should_accept(each) for each in cases if threshold.gate(each.answer) == "accepted"]
    rejected = [not each.truth for each in cases if threshold.gate(each.answer) == "rejected"]
    sides = {"accepted_precision": accepted} | ({} if threshold.reject is None else {"rejected_precision": rejected})
    lost = [threshold.gate(each.answer) == "rejected" for each in cases if each.truth]
    rates = sides | ({} if threshold.reject is None else {"positives_rejected": lost})
    return {
        **{name: proportion(sum(marks), len(marks)) for name, marks in rates.items()},
        "decided": proportion(len(accepted) + len(rejected), len(cases)),
        "meets_target": bool(accepted or rejected)
        and all(sum(marks) >= target * len(marks) - 1e-9 for marks in sides.values()),
    }
