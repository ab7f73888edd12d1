"""Takes the answers that hints on rewording rest on, from a stored run."""

from jev_plugin.model.answers import decode_answers
from jev_plugin.model.hints import Sample, rewording_hints
from jev_plugin.model.subsets import Subset
from jev_plugin.results.stored_run import StoredRun

_MOST_ANSWERS = 4_000
_FEWEST_ITEMS = 100
_SEARCHED_UNITS = ("file", "function", "chunk", "line", "event", "hunk", "commit", "pair")


def hints_of(run: StoredRun, distinct: Subset | None) -> list[str]:
    """`distinct` has one item of each text, if any repeat. A question with thresholds has been measured already."""
    untuned = [index for index, threshold in enumerate(run.details.thresholds) if not threshold]
    if not untuned or run.status == "pruned" or not run.tally.counts.judged:
        return []
    shuffled = run.select(0, order="audit", among=distinct)
    positions = run.store.items.positions(shuffled, max(_FEWEST_ITEMS, _MOST_ANSWERS // len(run.names)))
    outcomes = list(map(decode_answers, run.store.items.outcomes(run.call.seq, positions)))
    samples = {
        run.names[index]: Sample(
            run.questions[run.names[index]],
            [answers[index] for answers in outcomes],
            run.tally.by_question[index].decisions,
        )
        for index in untuned
    }
    return rewording_hints(samples, is_a_search=run.details.unit in _SEARCHED_UNITS)
