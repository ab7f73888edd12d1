"""How many more audit labels it would take to tune a question of a run."""

from jev_plugin.cases.case import Case, Expectation
from jev_plugin.evals.bounds import fewest_cases
from jev_plugin.evals.metrics import Scored
from jev_plugin.evals.tuning import Targets, tune_question
from jev_plugin.model.answers import decode_answers
from jev_plugin.model.items import Item, Part
from jev_plugin.results.audit import audit_of
from jev_plugin.results.stored_run import StoredRun


def labels_to_tune(run: StoredRun, index: int, precision: float) -> int | None:
    """For an `accept` that keeps `precision`: 0 if there are enough, and None if more of the same would not help."""
    name, labelled = run.names[index], [each for each in audit_of(run, index).sample if each.outcome is not None]
    if len(labelled) < fewest_cases(precision):
        return fewest_cases(precision) - len(labelled)
    scored = []
    for stored in labelled:
        text = stored.subject.hex()  # tuning needs only to know which texts are the same
        expectation = Expectation((stored.outcome or 0,))
        case = Case(text, 0, Item(text, (Part(text, text),)), run.questions, {name: expectation})
        answer = decode_answers(run.store.items.item(run.call.seq, stored.position).outcome)[index]
        scored.append(Scored(text, case, run.questions[name], expectation, answer))
    _, shortfalls = tune_question(name, scored, Targets.of(precision))
    return next((shortfall.more_labels for shortfall in shortfalls if shortfall.side == "accept"), 0)
