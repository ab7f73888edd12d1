"""Turns an HTTP failure into its kind, with the server's reason and the fix."""

import json
import math
import time
from collections.abc import Callable, Mapping
from typing import Any
lazy from email.utils import parsedate_to_datetime

from jev_plugin.errors import JevError, Kind, shortened
from jev_plugin.jsontext import dig

_REQUEST_ID_HEADERS = ("x-typesafe-request-id", "x-generation-id", "x-vercel-id", "cf-ray")
_OVERFLOW_WORDS = ("max_tokens_exceeded", "input is never truncated")  # TypeSafe's, and Ollama's
_REASON_PATHS = (
    ("error",),
    ("error", "message"),
    ("message",),
    ("detail",),
    ("detail", "message"),
    ("errors", 0, "message"),
    ("detail", "error_type"),
    ("title",),
)


def request_id_of(headers: Mapping[str, str]) -> str | None:
    return next((headers[name][:120] for name in _REQUEST_ID_HEADERS if name in headers), None)


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    readings: tuple[tuple[str, Callable[[str], float]], ...] = (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: max(0.0, parsedate_to_datetime(text).timestamp() - time.time())),
    )
    for name, read in readings:
        try:
            seconds = read(headers[name])
        except KeyError, ValueError:
            continue
        if 0 <= seconds < math.inf:
            return seconds
    return None


def failure(status: int, headers: Mapping[str, str], text: str, scrub: Callable[[str], str]) -> JevError:
    """`scrub` removes from the server's words whatever they repeat of the request."""
    try:
        body = json.loads(text)
    except ValueError, RecursionError:
        body = None
    kind, advice, affects_every_request = _classify(status, text, is_json=body is not None)
    reason = shortened(scrub(_reason(body)), 300).rstrip(".")
    wait = retry_after_s(headers)
    retryable = kind in ("rate_limit", "timeout") or (
        kind == "http" and ((status >= 500 and status != 501) or "system_overloaded" in text)
    )
    if retryable and wait:
        advice += (
            f" The server asks for a wait of {wait:.3g} s."
            if wait < 100
            else f" The server asks for a wait of {wait / 60:.0f} minutes."
        )
    return JevError(
        kind,
        f"HTTP {status}{f': {reason}' if reason else ''}. {advice}",
        retryable=retryable,
        status=status,
        request_id=request_id_of(headers),
        retry_after_s=wait,
        affects_every_request=affects_every_request,
    )


def _classify(status: int, text: str, *, is_json: bool) -> tuple[Kind, str, bool]:
    # A gateway can wrap TypeSafe's error as text in its own, under any status. A 422 may only be echoing the state.
    echoes_input = status == 422 and '"input"' in text
    if status == 413 or (any(words in text for words in _OVERFLOW_WORDS) and not echoes_input):
        return (
            "too_large",
            "The request is over the model's size limit. Send less, or use jev_map with unit chunk.",
            False,
        )
    if "system_overloaded" in text and not echoes_input:
        return "http", "The service is overloaded. Try again shortly.", False
    if status == 451:
        return "blocked", "The service is not offered in this region.", True
    if status == 403 and "error code: 10" in text and not is_json:
        return (
            "blocked",
            "The firewall refuses this client, whatever it sends. Try another network or provider.",
            True,
        )
    if status == 403 and not is_json:
        return (
            "blocked",
            "A firewall refused this content; shell commands and system paths can set it off. The key is not at fault.",
            False,
        )
    if status == 401:
        return (
            "authentication",
            "The key was refused. Save a valid one with `jev key set`; `jev doctor` shows which is in use.",
            False,
        )
    if status == 403:
        return "authentication", "The key is missing or has no access. Save one with `jev key set`.", False
    if status == 402:
        return "billing", "The account has no credit. Add some in the provider's console.", False
    if status == 429:
        return (
            "rate_limit",
            "The account's rate limit was reached. Try again later, or lower JEV_REQUESTS_PER_S.",
            False,
        )
    if status == 408:
        return "timeout", "The server gave up waiting for the request. Try again.", False
    if status in (400, 422):
        return "validation", "Correct the request; jev_models lists the models.", False
    if status >= 500:
        return "http", "The service failed. Try again shortly.", False
    redirect = "Redirects are never followed, so that the key goes nowhere else. " if status < 400 else ""
    return "http", f"{redirect}Check TYPESAFE_BASE_URL and the model's name.", True


def _reason(body: Any) -> str:
    faults = dig(body, "detail")
    if isinstance(faults, list):
        # Each fault's `input` is left out: it can echo the state.
        return "; ".join(
            f"{'.'.join(map(str, place[1:])) if isinstance(place := dig(fault, 'loc'), list) else ''}: "
            f"{dig(fault, 'msg')}"
            for fault in faults[:3]
        )
    return next((found for path in _REASON_PATHS if isinstance(found := dig(body, *path), str)), "")
