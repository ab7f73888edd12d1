"""The figures that every report shares. They come from the ledger, which has each request in any history mode."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from jev_plugin.jsontext import Json
from jev_plugin.model.results import Result, dollars
from jev_plugin.store.history import Window
from jev_plugin.store.ledger import Amounts, LatencyBand, Ledger, Subtotal


class Total(Amounts):
    @classmethod
    def of(cls, rows: Sequence[Subtotal]) -> Total:
        sums: Json = {name: dollars(sum(getattr(row, name) for row in rows)) for name in Amounts.__struct_fields__}
        return cls(**sums)

    @property
    def answers(self) -> int:
        return self.live_answers + self.cached_answers

    @property
    def hit_rate(self) -> float:
        """The share of answers that came from the cache. Rounding never makes some into all or none."""
        if not self.cached_answers:
            return 0
        if not self.live_answers:
            return 1
        return min(0.999, max(0.001, round(self.cached_answers / self.answers, 3)))


class Latency(Result):
    p50: float | None
    p95: float | None
    max: float | None
    mean: float | None

    @classmethod
    def of_requests(cls, ledger: Ledger, window: Window, total: Total) -> Latency:
        """Of every answered request, whatever its job. `total` is that of the same window."""
        if not total.answered:
            return cls(None, None, None, None)
        return cls._of_bands(ledger.latencies(window.since, window.project), total.live_latency_ms / total.answered)

    @classmethod
    def of(cls, milliseconds: Sequence[float]) -> Latency:
        if not milliseconds:
            return cls(None, None, None, None)
        bands = [LatencyBand(1, each) for each in sorted(milliseconds)]
        return cls._of_bands(bands, sum(milliseconds) / len(milliseconds))

    @classmethod
    def _of_bands(cls, bands: Sequence[LatencyBand], mean: float) -> Latency:
        """A percentile is the slowest request in the band that holds its nearest rank."""
        ranks = list(accumulate(band.requests for band in bands))

        def percentile(share: float) -> float | None:
            if not bands:  # the requests' rows had been pruned before latencies were kept by the hour
                return None
            return round(bands[bisect_left(ranks, math.ceil(share * ranks[-1]))].slowest_ms, 2)

        return cls(percentile(0.5), percentile(0.95), percentile(1), round(mean, 2))
