"""The axes of the charts. Positions are percentages, so a chart fits any width while its text keeps its size."""

import math
from collections.abc import Callable
from dataclasses import dataclass

_MOST_STEPS = 4


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def from_zero(cls, most: float, label: Callable[[float], str]) -> Axis:
        """In round steps, up to the first that reaches `most`."""
        magnitude = 10 ** math.floor(math.log10(most / _MOST_STEPS))
        step = next(factor * magnitude for factor in (1, 2, 5, 10, 20) if factor * magnitude * _MOST_STEPS >= most)
        values = [number * step for number in range(math.ceil(round(most / step, 6)) + 1)]
        return cls(0, values[-1], {value: label(value) for value in values})

    def x(self, value: float) -> str:
        return f"{self._share(value):.2%}"

    def y(self, value: float) -> str:
        return f"{1 - self._share(value):.2%}"

    def length(self, amount: float) -> str:
        return self.x(self.low + amount)

    def _share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


SHARES = Axis.from_zero(1, "{:.0%}".format)
