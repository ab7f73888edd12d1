"""The audit: items drawn at random to be labelled. Only such labels can speak for the rest of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from jev_plugin.results.stored_run import StoredRun
from jev_plugin.store.audits import Draw
from jev_plugin.store.items import StoredAnswer

_MOST_MISSING = 0.1
_DRAWN_AHEAD = 25  # of items that are labelled singly, since a shuffle reads the whole run


@dataclass(frozen=True)
class Audit:
    sample: list[StoredAnswer]  # a few of them may have no label
    unlabelled: int  # of all that were drawn
    unused_labels: int  # of samples that have too many labels missing

    @property
    def label_count(self) -> int:
        return _label_count(self.sample)


def draw(
    run: StoredRun, questions: Sequence[int], count: int | None, offset: int = 0, *, singly: bool = False
) -> list[int]:
    """The next items to label for these questions. Those that were drawn before and still lack a label come first.

    They are one sample, unless they are to be labelled `singly` and in order, and so may stop at any of them.
    """
    has_label = (
        {answer.position for answer in run.labelled(index) if answer.outcome is not None} for index in questions
    )
    labelled = set.intersection(*has_label)
    judged = run.judged(0)
    drawn = [each.position for each in run.store.audits.draws(run.population)]
    order = [position for position in drawn if position < run.size and position in judged]
    if count is None or sum(position not in labelled for position in order) < offset + count:
        shuffle = run.select(0, order="audit", seed=run.audit_seed)
        enough = -1 if count is None else offset + count + _DRAWN_AHEAD + len(labelled) + len(drawn)
        order = list(dict.fromkeys(chain(order, run.store.items.positions(shuffle, enough))))
    chosen = [position for position in order if position not in labelled][offset:][:count]
    if chosen:
        # An item that has a label already is drawn like any other. Passing it over would tilt the sample.
        so_far = order[: order.index(chosen[-1]) + 1 + (_DRAWN_AHEAD if singly else 0)]
        run.store.writer.commit(
            partial(run.store.audits.add, run.population, so_far, chosen if singly else chosen[-1:])
        )
    return chosen


def audit_of(run: StoredRun, index: int) -> Audit:
    """A sample counts once nine in ten of its items have a label, because people tend to skip the hard ones."""
    draws = run.store.audits.draws(run.population)
    answers = run.store.items.answers_at(run.question(index), [each.position for each in draws])
    claimed = [Draw(each.position, None, ends_sample=False) for each in draws if each.rank is None]
    if claimed:
        claimed[-1].ends_sample = True

    sample: list[StoredAnswer] = []
    for sequence in (claimed, [each for each in draws if each.rank is not None]):
        waiting: list[StoredAnswer] = []
        missing = 0
        for each in sequence:
            if answer := answers.get(each.position):
                waiting.append(answer)
                missing += answer.outcome is None
            if each.ends_sample and missing <= _MOST_MISSING * len(waiting):
                sample += waiting
                waiting, missing = [], 0
    # What lies beyond the last sample's end has been drawn ahead, and shown to nobody.
    last_end = max((each.rank or 0 for each in draws if each.ends_sample), default=0)
    shown = [answers[each.position] for each in draws if (each.rank or 0) <= last_end and each.position in answers]
    labels = _label_count(shown)
    return Audit(sample, len(shown) - labels, labels - _label_count(sample))


def mark_audit_labels(run: StoredRun) -> None:
    """Part of a write that records labels. Accuracy and tuning then know which of them are random."""
    for index in range(len(run.names)):
        subjects = [answer.subject for answer in audit_of(run, index).sample]
        run.store.labels.mark_as_audit(run.question(index).topic, subjects)


def incomplete_audit_warnings(run: StoredRun, index: int) -> list[str]:
    audit = audit_of(run, index)
    if not audit.unused_labels:
        return []
    return [
        f"{audit.unused_labels:,} label(s) of {run.names[index]} do not count as a random sample yet, because "
        f"{audit.unlabelled:,} item(s) drawn with them have none. order audit lists those first."
    ]


def _label_count(answers: list[StoredAnswer]) -> int:
    return sum(answer.outcome is not None for answer in answers)
