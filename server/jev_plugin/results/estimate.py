"""The true share of each answer: Jev's counts, corrected by the audit."""

from collections import Counter
from itertools import compress

from jev_plugin.model.items import NOT_SAMPLED
from jev_plugin.model.questions import Choice, Noul
from jev_plugin.model.results import EstimatedShare, ShareEstimate
from jev_plugin.model.reviews import PERSON
from jev_plugin.model.shares import FEWEST_LABELS, Prediction, estimate_shares, labels_to_halve
from jev_plugin.model.subsets import Subset
from jev_plugin.results.audit import audit_of
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.items import CONFIDENCE_STEPS

_SUGGESTED_LABELS = 100


def estimate_of(run: StoredRun, index: int, items: Subset) -> ShareEstimate:
    """`items` are judged, and were chosen without a look at this run's labels."""
    run.check_not_pruned("estimate")
    question, audit = run.questions[run.names[index]], audit_of(run, index)
    answers = [answer for answer in audit.sample if answer.position in items]
    labelled = [answer for answer in answers if answer.outcome is not None]
    judged_count = len(items)
    if not labelled or len(labelled) < min(FEWEST_LABELS, judged_count):
        return ShareEstimate(n=len(labelled), shares={}, advice=_how_to_get_labels(len(labelled), judged_count))

    predictions = run.store.items.predictions(
        run.question(index), question.type, run.size, is_finished=run.status != "running"
    )
    judged = {_unpacked(each): count for each, count in Counter(compress(predictions, items.flags)).items()}
    sample = [(_unpacked(predictions[each.position]), each.outcome) for each in answers]
    not_judged = round(_outside_the_sample(run) * judged_count / run.tally.counts.judged)
    evidence = (len(question.outcomes), judged, sample, not_judged)
    shares = estimate_shares(*evidence)

    positions = list(range(len(shares)))
    if isinstance(question, Choice):
        positions.sort(key=lambda position: -shares[position].value)
    elif isinstance(question, Noul):
        positions.reverse()
    jevs_counts: Counter[int] = Counter()
    for prediction, count in judged.items():
        jevs_counts[prediction.decision] += count
    widest = max(positions, key=lambda position: shares[position].high - shares[position].low)
    return ShareEstimate(
        n=len(labelled),
        shares={
            question.name_of(position): EstimatedShare(
                value=round(shares[position].value, 4),
                interval=[round(shares[position].low, 4), round(shares[position].high, 4)],
                uncorrected=round(jevs_counts[position] / judged_count, 4),
            )
            for position in positions
        },
        items=judged_count + not_judged,
        by_person=sum(answer.author == PERSON for answer in labelled),
        missing_labels=len(answers) - len(labelled),
        labels_to_halve=labels_to_halve(*evidence, outcome=widest),
    )


def _unpacked(prediction: int) -> Prediction:
    decision, confidence_steps = divmod(prediction, CONFIDENCE_STEPS + 1)
    return Prediction(decision, confidence_steps / CONFIDENCE_STEPS)


def _outside_the_sample(run: StoredRun) -> int:
    """The items that a map's `limit` left out. In a run of pairs they were never paired."""
    left_out = sum(problem.count for problem in run.tally.skipped if problem.reason == NOT_SAMPLED)
    return 0 if run.details.unit == "pair" else left_out


def _how_to_get_labels(labels: int, items: int) -> str:
    if not items:
        return "No judged item matches."
    has = f"has {labels}" if labels else "has none"
    return (
        f"An estimate needs at least {min(FEWEST_LABELS, items)} labels of items drawn at random, and this {has}. "
        f"Draw about {min(_SUGGESTED_LABELS, items)} with order audit and limit, or as a sheet with for_review and "
        "out. Then record the labels with jev_review. Labels of items that were picked do not count."
    )
