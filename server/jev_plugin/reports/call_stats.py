"""Statistics over the history's calls. The fields are jev-bridge's."""

import math
from collections.abc import Sequence

from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.results import Result, dollars
from jev_plugin.reviews.accuracy import QuestionAccuracy, accuracy_in_window
from jev_plugin.store import Store
from jev_plugin.store.history import Window


class Latency(Result):
    p50: float | None
    p95: float | None
    max: float | None

    @classmethod
    def of(cls, milliseconds: Sequence[float]) -> "Latency":
        """Percentiles go by the nearest rank."""
        if not milliseconds:
            return cls(None, None, None)
        ordered = sorted(milliseconds)
        return cls(*(round(ordered[math.ceil(share * len(ordered)) - 1], 2) for share in (0.5, 0.95, 1)))


class Performance(Result):
    live_latency_ms: Latency
    cached_latency_ms: Latency
    input_tokens: int
    cost_usd: float


class Efficiency(Result):
    hit_rate: float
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
    return CallStats(
        calls=counts.calls,
        live_calls=counts.calls - counts.cache_hits,
        cache_hits=counts.cache_hits,
        errors=counts.errors,
        performance=Performance(
            live_latency_ms=Latency.of(history.latencies(window, cached=False)),
            cached_latency_ms=Latency.of(history.latencies(window, cached=True)),
            input_tokens=counts.input_tokens,
            cost_usd=dollars(counts.cost_usd),
        ),
        efficiency=Efficiency(
            hit_rate=round(counts.cache_hits / counts.calls, 3) if counts.calls else 0,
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
