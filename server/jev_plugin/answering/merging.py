"""Lets identical requests that are in flight together share one reply."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any


@dataclass
class _Flight[T]:
    task: asyncio.Task[T]
    waiters: int = 0


class InFlight[T]:
    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[T]] = {}

    async def share(self, key: Hashable, start: Callable[[], Coroutine[Any, Any, T]]) -> tuple[T, bool]:
        """The result, and whether another caller started it. It is cancelled only when nobody waits for it."""
        joined = key in self._flights
        if not joined:
            self._flights[key] = _Flight(asyncio.create_task(start()))
        flight = self._flights[key]
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task), joined
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                del self._flights[key]
                flight.task.cancel()
