"""Two results for the same cases: what was fixed, what broke, and whether that is more than noise.

A gain in one place can hide a loss in another, so each question is judged, and so is the recall of each rare label.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from jev_plugin.errors import invalid
from jev_plugin.evals.baselines import CaseLine
from jev_plugin.evals.pairing import Pair, by_label, by_question
from jev_plugin.model.statistics import Estimate, paired_p_value, proportion

Verdict = Literal["better", "worse", "within noise", "incomplete"]

# The questions share this two-sided level, and the rare labels share another like it. Only one side of each is
# "worse", so noise alone fails at most this share of comparisons.
SIGNIFICANCE = 0.05
_IDS_SHOWN = 15


class Changed(msgspec.Struct, frozen=True):
    count: int
    ids: list[str]  # the first few


class RecallDrop(msgspec.Struct, frozen=True):
    """A rare label whose recall fell by more than noise."""

    label: str
    p_value: float
    before: Estimate
    after: Estimate


class QuestionComparison(msgspec.Struct, frozen=True, omit_defaults=True):
    """`p_value`, `before` and `after` are about accuracy. Any drop in recall makes the verdict worse."""

    question: str | None
    verdict: Verdict
    p_value: float
    before: Estimate
    after: Estimate
    recall_drops: list[RecallDrop] = []


class Comparison(msgspec.Struct, frozen=True, omit_defaults=True):
    """`p_value`, `before` and `after` are about all questions together."""

    verdict: Verdict
    p_value: float
    before: Estimate
    after: Estimate
    fixed: Changed | None = None
    broke: Changed | None = None
    lost: Changed | None = None
    new: Changed | None = None
    questions: list[QuestionComparison] = []  # those that are worse come first

    @property
    def fails(self) -> bool:
        return self.verdict in ("worse", "incomplete")


class _PairedTest:
    """McNemar's exact test on some pairs."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.fixed = sum(pair.is_fixed for pair in pairs)
        self.broke = sum(pair.is_broken for pair in pairs)
        self.before = proportion(sum(pair.before.status == "pass" for pair in pairs), len(pairs))
        self.after = proportion(sum(pair.after.status == "pass" for pair in pairs), len(pairs))
        self.p_value = float(f"{paired_p_value(self.fixed, self.broke):.3g}")

    def verdict(self, level: float) -> Verdict:
        if self.p_value >= level:
            return "within noise"
        return "better" if self.fixed > self.broke else "worse"


def compare(before: Sequence[CaseLine], after: Sequence[CaseLine]) -> Comparison:
    if {line.id for line in before}.isdisjoint(line.id for line in after):
        raise invalid("The two results have no case id in common. Compare runs of the same cases.")
    earlier, later = ({line.id: line for line in lines if line.status != "error"} for lines in (before, after))
    pairs = [Pair(line, later[line.id]) for line in earlier.values() if line.id in later]
    lost = [line_id for line_id in earlier if line_id not in later]

    groups = by_question(pairs)
    overall = _PairedTest(pairs)
    accuracy_tests = {question: _PairedTest(group) for question, group in groups.items()}
    recall_tests = {question: _rare_label_tests(group) for question, group in groups.items()}
    # The questions together can show a small harm that none shows alone.
    accuracy_level = _shared_level([overall, *accuracy_tests.values()] if len(groups) > 1 else [overall])
    recall_level = _shared_level(test for tests in recall_tests.values() for test in tests.values())

    questions = []
    for question, test in accuracy_tests.items():
        drops = _recall_drops(recall_tests[question], recall_level)
        verdict = "worse" if drops else test.verdict(accuracy_level)
        questions.append(QuestionComparison(question, verdict, test.p_value, test.before, test.after, drops))

    verdicts = [overall.verdict(accuracy_level), *(each.verdict for each in questions)]
    return Comparison(
        _overall_verdict(verdicts, is_complete=bool(pairs) and not lost),
        overall.p_value,
        overall.before,
        overall.after,
        fixed=_changed([pair.after.id for pair in pairs if pair.is_fixed]),
        broke=_changed([pair.after.id for pair in pairs if pair.is_broken]),
        lost=_changed(lost),
        new=_changed([line_id for line_id in later if line_id not in earlier]),
        questions=sorted(questions, key=lambda each: each.verdict != "worse"),
    )


def _rare_label_tests(pairs: Sequence[Pair]) -> dict[str, _PairedTest]:
    """A label that most cases have needs no test of its own, as it sways the accuracy."""
    return {label: _PairedTest(group) for label, group in by_label(pairs).items() if 2 * len(group) <= len(pairs)}


def _shared_level(tests: Iterable[_PairedTest]) -> float:
    """The level for each of several tests, so that together they keep to SIGNIFICANCE.

    This is Bonferroni's rule with Tarone's refinement: a test with too few changes ever to reach the level takes no
    share of it. So a hundred labels that hardly moved do not hide the one that did.
    """
    lowest_possible = [paired_p_value(test.fixed + test.broke, 0) for test in tests]
    shares = 1
    while sum(p_value < SIGNIFICANCE / shares for p_value in lowest_possible) > shares:
        shares += 1
    return SIGNIFICANCE / shares


def _recall_drops(tests: dict[str, _PairedTest], level: float) -> list[RecallDrop]:
    return [
        RecallDrop(label, test.p_value, test.before, test.after)
        for label, test in tests.items()
        if test.verdict(level) == "worse"
    ]


def _overall_verdict(verdicts: Sequence[Verdict], *, is_complete: bool) -> Verdict:
    if "worse" in verdicts:
        return "worse"
    if not is_complete:
        return "incomplete"  # a case that errs or has gone could be hiding a regression
    return "better" if "better" in verdicts else "within noise"


def _changed(ids: list[str]) -> Changed | None:
    return Changed(len(ids), ids[:_IDS_SHOWN]) if ids else None
