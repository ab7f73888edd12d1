"""Requests to the API, under its official retry policy. Every wait before a request is decided here."""

import asyncio
import json
import random
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass

from jev_plugin.api.failures import failure, request_id_of
from jev_plugin.api.pacing import Pacer
from jev_plugin.api.replies import Reply
from jev_plugin.config.endpoint import Endpoint
from jev_plugin.config.keys import find_key, missing_key
from jev_plugin.config.settings import Settings
from jev_plugin.errors import GATEWAY_TIMEOUTS, JevError
from jev_plugin.jsontext import dig
from jev_plugin.model.results import Model
lazy from jev_plugin.api.connections import Connections, Response

_TIMEOUT_S = 10.0
_LOCAL_TIMEOUT_S = 300.0  # a model may have to load first, and Ollama abandons that if the client hangs up
_CALL_LIMIT_S = 60.0
_LONGEST_BACKOFF_S = 5.0
_ECHO_LENGTH = 16

Notify = Callable[[str], Awaitable[None]]


@dataclass(slots=True)
class Attempts:
    """What the requests of one job went through."""

    count: int = 0
    retries: int = 0
    timeouts: int = 0


@dataclass(slots=True)
class Delivery:
    """One request on its way."""

    attempts: Attempts
    tokens: float = 0
    is_bulk: bool = False
    retries_timeouts: bool = True
    is_local: bool = False  # a model on this machine takes one request at a time, and some crash on more
    notify: Notify | None = None
    before_attempt: Callable[[Delivery], Awaitable[None]] | None = None  # it may refuse, by raising
    queued_s: float = 0
    has_left: bool = False
    unanswered: int = 0  # attempts that left and got no reply: they may have been billed


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.endpoint = Endpoint.of(settings)
        self.pacer = Pacer(settings.requests_per_s, settings.tokens_per_s)
        self._connections: Connections | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._alone = asyncio.Lock()
        self._last_success = 0.0

    def require_key(self) -> str | None:
        key = find_key(self._settings)
        if key is None and not self.endpoint.is_loopback:
            raise missing_key(self._settings)
        return key.value if key else None

    async def ask(self, body: bytes, delivery: Delivery) -> Reply:
        self._join_running_loop()
        async with self._alone if delivery.is_local else nullcontext():
            response = await self._send(self.endpoint.url, body, delivery)
        return Reply.parse(response.body, request_id_of(response.headers))

    async def models(self) -> list[Model]:
        if self.endpoint.models_url is None:
            note = "This provider has no model list; this is the default model."
            return [Model(self.endpoint.model_name(None), note, release_date="")]
        self._join_running_loop()
        response = await self._send(self.endpoint.models_url, None, Delivery(Attempts()))
        try:
            body = json.loads(response.body)
            return [
                Model(
                    name=str(model.get("id") or model["name"]),
                    description=str(model.get("description") or "")[:300],
                    release_date=str(model.get("release_date") or ""),
                )
                for model in dig(body, "data") or body["models"]
            ]
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise JevError("invalid_response", "The reply is not a list of models. Check TYPESAFE_BASE_URL.") from None

    async def close(self) -> None:
        """The client can be used again."""
        self._join_running_loop()
        if self._connections:
            await self._connections.close()

    def _join_running_loop(self) -> None:
        """Connections and locks belong to one event loop, and each `asyncio.run` makes another."""
        if self._loop is not asyncio.get_running_loop():
            self._loop, self._connections, self._alone = asyncio.get_running_loop(), None, asyncio.Lock()
            self.pacer = Pacer(self._settings.requests_per_s, self._settings.tokens_per_s)

    async def _send(self, url: str, body: bytes | None, delivery: Delivery) -> Response:
        key = self.require_key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        started, retries = time.monotonic(), 0
        timeout_s = self._settings.timeout_s or (_LOCAL_TIMEOUT_S if delivery.is_local else _TIMEOUT_S)
        while True:
            await self._wait_for_turn(delivery)
            deadline = started + max(_CALL_LIMIT_S, timeout_s) + delivery.queued_s
            try:
                response = await self._attempt(
                    url, body, headers, min(timeout_s, deadline - time.monotonic()), delivery
                )
                if response.status == 200:
                    self._last_success = time.monotonic()
                    return response
                text = response.body[:65_536].decode(errors="replace")
                raise failure(response.status, response.headers, text, lambda words: _without_echo(words, body, key))
            except JevError as error:
                wait_s = self._backoff_s(retries) if error.retry_after_s is None else error.retry_after_s
                if not error.retryable:
                    raise
                if wait_s > _CALL_LIMIT_S:
                    error.affects_every_request = True  # nothing else may be sent sooner either
                    raise
                if error.kind == "rate_limit" or error.retry_after_s:
                    self.pacer.slow_down(wait_s)
                if delivery.is_bulk and error.kind == "rate_limit":
                    # A run outlasts a rate limit for as long as any of its requests gets through.
                    if time.monotonic() + wait_s > max(started, self._last_success) + _CALL_LIMIT_S:
                        raise
                    delivery.queued_s += wait_s
                elif not self._may_retry(error, retries, delivery) or time.monotonic() + wait_s > deadline:
                    raise
                retries += 1
                delivery.attempts.retries += 1
                headers["X-TypeSafe-Retry-Count"] = str(retries)
                if delivery.notify:
                    await delivery.notify(f"Retry {retries} in {wait_s:.1f} s ({error.status or error.kind})")
            await asyncio.sleep(wait_s)

    def _may_retry(self, error: JevError, retries: int, delivery: Delivery) -> bool:
        return retries < self._settings.max_retries and (delivery.retries_timeouts or not error.is_timeout)

    async def _wait_for_turn(self, delivery: Delivery) -> None:
        started = time.monotonic()
        if delivery.is_bulk:
            await self.pacer.wait_for_turn(delivery.tokens)
        else:
            self.pacer.take(delivery.tokens)
        if delivery.before_attempt:
            await delivery.before_attempt(delivery)
        delivery.queued_s += time.monotonic() - started

    async def _attempt(
        self, url: str, body: bytes | None, headers: dict[str, str], timeout_s: float, delivery: Delivery
    ) -> Response:
        if self._connections is None:
            self._connections = Connections(self.endpoint)
        delivery.attempts.count += 1
        delivery.has_left = True
        delivery.unanswered += 1
        try:
            response = await self._connections.exchange(url, body, headers, timeout_s)
        except JevError as error:
            if error.kind == "timeout":
                delivery.attempts.timeouts += 1
            if error.affects_every_request:  # it never connected
                delivery.unanswered -= 1
            raise
        if response.status not in GATEWAY_TIMEOUTS:  # behind a gateway that gave up, the model may have run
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
