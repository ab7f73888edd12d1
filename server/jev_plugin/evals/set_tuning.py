"""Tunes every question of a set, saves what the labels support, and explains the rest."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from jev_plugin.cases.case import Case
from jev_plugin.errors import JevError
from jev_plugin.evals.metrics import Scored
from jev_plugin.evals.tuning import FEWEST_NEGATIVES, Shortfall, Targets, Tuned, check_enough_labels, tune_question
from jev_plugin.model.thresholds import Threshold, Thresholds, wording_of
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.sets.saving import check_can_save, save_thresholds


class Tuning(msgspec.Struct, frozen=True, omit_defaults=True):
    """`tuned` holds only what was saved. If it is empty, tuning has failed."""

    tuned: list[Tuned] = []
    shortfalls: list[Shortfall] = []
    warnings: list[str] = []


def check_can_tune(workspace: Workspace, asked: QuestionSet, cases: Iterable[Case], targets: Targets) -> None:
    """Everything that can be refused before money is spent."""
    check_can_save(workspace, asked)
    check_enough_labels(cases, targets)


def tune_set(
    workspace: Workspace,
    asked: QuestionSet,
    scored: Mapping[str, Sequence[Scored]],
    targets: Targets,
    *,
    model: str | None,
    layout: str | None,
) -> Tuning:
    """`model` and `layout` are those that gave the answers. These are paid for by now, so a failure is a warning."""
    tuned, shortfalls = [], []
    thresholds: Thresholds = {}
    for name, question in asked.questions.items():
        if not scored.get(name):
            continue
        result, unsupported = tune_question(name, scored[name], targets)
        shortfalls += unsupported
        if result:
            tuned.append(result)
            thresholds[name] = _threshold(result, model, wording_of(question, asked.context), layout)

    warnings = [_explain(shortfall) for shortfall in shortfalls]
    if thresholds:
        try:
            save_thresholds(workspace, asked, thresholds)
        except JevError as error:
            warnings.append(f"{error.message} Then tune again.")
            tuned, thresholds = [], {}
    warnings += _fate_of_earlier(asked.thresholds, thresholds)
    if not tuned:
        warnings.append("No thresholds were saved.")
    return Tuning(tuned, shortfalls, warnings)


def _threshold(tuned: Tuned, model: str | None, wording: str, layout: str | None) -> Threshold:
    guarantee = msgspec.structs.asdict(tuned.guarantee)
    return Threshold(tuned.accept, tuned.reject, model, wording, layout, **guarantee).with_checksum()


def _explain(shortfall: Shortfall) -> str:
    missing = f"No {shortfall.side} threshold for {shortfall.question}"
    if shortfall.too_few_negatives:
        return f"{missing}: it needs {FEWEST_NEGATIVES} labels of no. Label a random sample."
    if shortfall.n == 0:
        return f"{missing}: none of its labels comes from a table or the random audit sample."
    measure = "precision" if shortfall.side == "accept" else "recall"
    supported = f"a {measure} of {shortfall.can_promise:g}" if shortfall.can_promise else f"no useful {measure}"
    if shortfall.more_labels:
        advice = f"Reaching it would take about {shortfall.more_labels:,} more labels like these."
    else:
        advice = (
            "More labels like these would not help, because too many of the surest answers are wrong. "
            "Check the labels, or reword the question."
        )
    if shortfall.can_promise:
        advice += f" If {shortfall.can_promise:g} will do, tune with that as {measure}."
    return f"{missing}: {shortfall.n:,} labels can promise {supported}, not {shortfall.target:g}. {advice}"


def _fate_of_earlier(earlier: Thresholds, saved: Thresholds) -> list[str]:
    """Saving replaces both sides, since an old side would pass for tuned beside the new model and wording."""
    warnings = []
    for name, old in earlier.items():
        new = saved.get(name)
        if new is None:
            warnings.append(f"The earlier thresholds of {name} were not renewed. They still apply, unchanged.")
        elif old.accept is not None and new.accept is None:
            warnings.append(f"The earlier accept of {name} ({old.accept:g}) could not be renewed, and was removed.")
        elif old.reject is not None and new.reject is None:
            warnings.append(f"The earlier reject of {name} ({old.reject:g}) could not be renewed, and was removed.")
        elif (new.precision or 0) < (old.precision or 0) or (new.recall or 0) < (old.recall or 0):
            warnings.append(f"The new thresholds of {name} promise less than the earlier ones, which they replace.")
    return warnings
