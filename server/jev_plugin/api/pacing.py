"""Keeps bulk work under the account's rate limits."""

import asyncio
import time

# Bulk work leaves this much of the one-second burst unused, so a single ask beside it is not refused.
_HEADROOM = 0.1
_SLOWDOWN = 0.7
_SLOWEST = 0.02
_RECOVERY_PER_S = 0.05


class _Bucket:
    def __init__(self, per_s: float) -> None:
        self.per_s = per_s
        self.level = per_s

    def refill(self, seconds: float) -> None:
        self.level = min(self.per_s, self.level + seconds * self.per_s)

    def seconds_until(self, amount: float) -> float:
        return (min(amount + _HEADROOM * self.per_s, self.per_s) - self.level) / self.per_s


class Pacer:
    def __init__(self, requests_per_s: float, tokens_per_s: float) -> None:
        self._requests, self._tokens = _Bucket(requests_per_s), _Bucket(tokens_per_s)
        self._speed = 1.0
        self._refilled_at = self._resume_at = time.monotonic()
        self._slowed_at = 0.0
        self._queue = asyncio.Lock()

    async def wait_for_turn(self, tokens: float) -> None:
        async with self._queue:
            while (wait := self._seconds_until(tokens)) > 0:
                await asyncio.sleep(wait)
            self.take(tokens)

    def seconds_for(self, requests: int, tokens: float) -> float:
        """The least time that the limits allow for so much work."""
        return max(requests / self._requests.per_s, tokens / self._tokens.per_s)

    def take(self, tokens: float, requests: int = 1) -> None:
        """Count work that does not wait, or correct an earlier estimate."""
        self._refill()
        self._requests.level -= requests
        self._tokens.level -= tokens

    def slow_down(self, pause_s: float) -> None:
        """After a 429, or any reply that asks for a wait. Requests in flight together count as one signal."""
        self._refill()
        now = time.monotonic()
        self._resume_at = max(self._resume_at, now + pause_s)
        if now - self._slowed_at > 0.5:
            self._slowed_at, self._speed = now, max(_SLOWEST, self._speed * _SLOWDOWN)
            self._requests.level = min(self._requests.level, 0)
            self._tokens.level = min(self._tokens.level, 0)

    def _seconds_until(self, tokens: float) -> float:
        self._refill()
        refill = max(self._requests.seconds_until(1), self._tokens.seconds_until(tokens)) / self._speed
        return max(refill, self._resume_at - time.monotonic())

    def _refill(self) -> None:
        now = time.monotonic()
        elapsed, self._refilled_at = now - self._refilled_at, now
        self._requests.refill(elapsed * self._speed)
        self._tokens.refill(elapsed * self._speed)
        self._speed = min(1.0, self._speed + elapsed * _RECOVERY_PER_S)
