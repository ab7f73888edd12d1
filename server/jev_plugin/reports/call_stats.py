"""Statistics over the history's calls, with the cost report's figures for the same window and project.

The fields are jev-bridge's, and a few more.
"""

from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.results import Result
from jev_plugin.reports.figures import Latency, Total
from jev_plugin.reviews.accuracy import QuestionAccuracy, accuracy_in_window
from jev_plugin.store import Store
from jev_plugin.store.history import Window


class Performance(Result):
    live_latency_ms: Latency
    cached_latency_ms: Latency
    input_tokens: int
    cost_usd: float


class Efficiency(Result):
    hit_rate: float
    answers: int
    cached_answers: int
    questions_per_live_call: float | None
    resent_state_calls: int
    retried_calls: int


class Quality(Result):
    below: float
    uncertain: int
    reviewed: int
    correct: int
    partial: int
    incorrect: int
    accuracy: float | None
    by_question: list[QuestionAccuracy]


class CallStats(Result):
    calls: int
    live_calls: int
    cache_hits: int
    errors: int
    performance: Performance
    efficiency: Efficiency
    quality: Quality


def call_stats(store: Store, window: Window, below: float = UNCERTAIN_BELOW) -> CallStats:
    history = store.history
    counts, accuracy = history.counts(window, below), accuracy_in_window(store, window)
    total = Total.of(store.ledger.subtotals(window.since, window.project))
    return CallStats(
        calls=counts.calls,
        live_calls=counts.calls - counts.cache_hits,
        cache_hits=counts.cache_hits,
        errors=counts.errors,
        performance=Performance(
            live_latency_ms=Latency.of_requests(store.ledger, window, total),
            cached_latency_ms=Latency.of(history.cached_latencies(window)),
            input_tokens=total.input_tokens,
            cost_usd=total.cost_usd,
        ),
        efficiency=Efficiency(
            hit_rate=total.hit_rate,
            answers=total.answers,
            cached_answers=total.cached_answers,
            questions_per_live_call=counts.questions_per_live_call and round(counts.questions_per_live_call, 2),
            resent_state_calls=sum(state.extra_calls for state in history.resent_states(window)),
            retried_calls=counts.retried_calls,
        ),
        quality=Quality(
            below=below,
            uncertain=counts.uncertain,
            reviewed=counts.reviewed,
            correct=counts.correct,
            partial=counts.partial,
            incorrect=counts.incorrect,
            accuracy=accuracy.accuracy,
            by_question=accuracy.by_question,
        ),
    )
