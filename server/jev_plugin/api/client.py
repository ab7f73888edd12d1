"""Requests to the API, under its official retry policy."""

import asyncio
import json
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jev_plugin.api.failures import dig, failure, request_id_of
from jev_plugin.api.pacing import Pacer
from jev_plugin.api.replies import Reply
from jev_plugin.config.keys import find_key, missing_key
from jev_plugin.config.providers import Endpoint
from jev_plugin.config.settings import Settings
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json

if TYPE_CHECKING:
    from jev_plugin.api.connections import Connections, Response

CALL_LIMIT_S = 60.0
_LONGEST_BACKOFF_S = 5.0
_ECHO_LENGTH = 16

Notify = Callable[[str], Awaitable[None]]


@dataclass
class Attempts:
    """What the requests of one job went through."""

    count: int = 0
    retries: int = 0
    timeouts: int = 0


@dataclass
class Delivery:
    """One request on its way."""

    attempts: Attempts
    tokens: float = 0
    is_bulk: bool = False
    notify: Notify | None = None
    queued_s: float = 0
    has_left: bool = False
    unanswered: int = 0  # attempts that left and got no reply: they may have been billed


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.endpoint = Endpoint.of(settings)
        self.pacer = Pacer(settings.requests_per_s, settings.tokens_per_s)
        self._connections: Connections | None = None

    def require_key(self) -> str | None:
        key = find_key(self._settings)
        if key is None and not self.endpoint.is_loopback:
            raise missing_key(self._settings)
        return key.value if key else None

    async def ask(self, body: bytes, delivery: Delivery) -> Reply:
        response = await self._send(self.endpoint.url, body, delivery)
        return Reply.parse(response.body, request_id_of(response.headers))

    async def models(self) -> list[Json]:
        if self.endpoint.models_url is None:
            note = "This provider has no model list; this is the default model."
            return [{"name": self.endpoint.model_name(None), "description": note, "release_date": ""}]
        response = await self._send(self.endpoint.models_url, None, Delivery(Attempts()))
        try:
            body = json.loads(response.body)
            return [
                {
                    "name": str(model.get("id") or model["name"]),
                    "description": str(model.get("description") or "")[:300],
                    "release_date": str(model.get("release_date") or ""),
                }
                for model in dig(body, "data") or body["models"]
            ]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise JevError("invalid_response", "The reply is not a list of models. Check TYPESAFE_BASE_URL.") from None

    async def close(self) -> None:
        if self._connections:
            await self._connections.close()

    async def _send(self, url: str, body: bytes | None, delivery: Delivery) -> "Response":
        key = self.require_key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        started, retries = time.monotonic(), 0
        while True:
            await self._pace(delivery)
            deadline = started + CALL_LIMIT_S + delivery.queued_s
            try:
                response = await self._attempt(url, body, headers, deadline, delivery)
                if response.status == 200:
                    return response
                text = response.body[:65_536].decode(errors="replace")
                raise failure(response.status, response.headers, text, lambda words: _without_echo(words, body, key))
            except JevError as error:
                wait = self._backoff_s(retries) if error.retry_after_s is None else error.retry_after_s
                fits = time.monotonic() + wait < deadline
                if error.kind == "rate_limit" and fits:
                    self.pacer.slow_down(wait)
                if not (error.retryable and fits and retries < self._settings.max_retries):
                    raise
                retries += 1
                delivery.attempts.retries += 1
                headers["X-TypeSafe-Retry-Count"] = str(retries)
                if delivery.notify:
                    await delivery.notify(f"Retry {retries} in {wait:.1f} s ({error.status or error.kind})")
            await asyncio.sleep(wait)

    async def _pace(self, delivery: Delivery) -> None:
        started = time.monotonic()
        if delivery.is_bulk:
            await self.pacer.wait_for_turn(delivery.tokens)
        else:
            self.pacer.take(delivery.tokens)
        delivery.queued_s += time.monotonic() - started

    async def _attempt(
        self, url: str, body: bytes | None, headers: dict[str, str], deadline: float, delivery: Delivery
    ) -> "Response":
        if self._connections is None:
            from jev_plugin.api.connections import Connections

            self._connections = Connections(self.endpoint)
        timeout_s = min(self._settings.timeout_s, deadline - time.monotonic())
        delivery.attempts.count += 1
        delivery.has_left = True
        delivery.unanswered += 1
        try:
            response = await self._connections.exchange(url, body, headers, timeout_s)
        except JevError as error:
            delivery.attempts.timeouts += error.kind == "timeout"
            delivery.unanswered -= error.affects_every_request  # it never connected
            raise
        delivery.unanswered -= 1
        return response

    def _backoff_s(self, retries: int) -> float:
        wait = min(self._settings.backoff_initial_s * (1 << min(retries, 20)), _LONGEST_BACKOFF_S)
        return wait * (1 - 0.25 * random.random())


def _without_echo(words: str, body: bytes | None, key: str | None) -> str:
    """The server's words, less the key and any stretch of the state that they repeat."""
    words = (words.replace(key, "…") if key else words)[:400]
    request = json.loads(body) if body else {}
    state = json.dumps(dig(request, "state") or dig(request, "input", "state"), ensure_ascii=False)
    kept = list(words)
    for secret, length in ((state, min(_ECHO_LENGTH, max(8, len(state) - 2))), (key or "", 6)):
        for start in range(len(words) - length + 1):
            if words[start : start + length] in secret:
                kept[start : start + length] = "…" * length
    return re.sub("…+", "…", "".join(kept))
