"""Long work in a thread, so that other calls are answered meanwhile, and a cancel still stops it."""

import asyncio
import threading
from collections.abc import Callable, Iterable


async def for_each_in_thread[T](values: Iterable[T], handle: Callable[[T], object]) -> None:
    """Both the values and their handling are worked out in the thread. A cancel takes effect between two values."""
    cancelled = threading.Event()

    def work() -> None:
        for value in values:
            handle(value)
            if cancelled.is_set():
                return

    try:
        await asyncio.to_thread(work)
    finally:
        cancelled.set()
