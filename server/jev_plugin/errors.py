"""The one error that every layer raises, and the helpers that word it."""

import difflib
import errno
import sys
from collections.abc import Iterable
from typing import Any, Literal

Kind = Literal[
    "validation",
    "authentication",
    "billing",
    "budget",
    "rate_limit",
    "too_large",
    "blocked",
    "refusal",
    "timeout",
    "network",
    "http",
    "invalid_response",
    "storage",
]

GATEWAY_TIMEOUTS = (504, 524)
_MOST_NAMES_LISTED = 30


class JevError(Exception):
    """A failure whose message names the cause and the fix."""

    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        retryable: bool = False,
        status: int | None = None,
        request_id: str | None = None,
        retry_after_s: float | None = None,
        affects_every_request: bool = False,
    ) -> None:
        # A message may quote the user's input, and a lone surrogate in it could not be printed.
        self.message = message.encode(errors="backslashreplace").decode()
        super().__init__(self.message)
        self.kind = kind
        self.retryable = retryable
        self.status = status
        self.request_id = request_id
        self.retry_after_s = retry_after_s
        self.affects_every_request = affects_every_request or kind in ("authentication", "billing", "budget")

    @property
    def is_timeout(self) -> bool:
        return self.kind == "timeout" or self.status in GATEWAY_TIMEOUTS

    def reworded(self, message: str) -> JevError:
        return JevError(self.kind, message, retryable=self.retryable, status=self.status, request_id=self.request_id)

    def to_json(self) -> dict[str, Any]:
        known = {"status": self.status, "request_id": self.request_id}
        return {"kind": self.kind, "message": self.message, "retryable": self.retryable} | {
            name: value for name, value in known.items() if value is not None
        }


class NothingToJudge(JevError):
    """A source was read without fault, but holds no items. For a check, that is no failure."""

    def __init__(self, message: str) -> None:
        super().__init__("validation", message)


def invalid(message: str) -> JevError:
    return JevError("validation", message)


def refusal(questions: Iterable[str]) -> JevError:
    return JevError("refusal", f"The model refused to answer: {listed(questions)}. Reword that, or try another model.")


def cancellation() -> JevError:
    """For the history. The caller itself is no longer listening."""
    return JevError("timeout", "The caller cancelled this call.")


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument."""
    is_windows_way = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, ConnectionError) or is_windows_way


def shortened(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    folded = " ".join(text[: length * 20].split())
    return folded if len(folded) <= length else folded[: length - 1] + "…"


def listed(names: Iterable[str]) -> str:
    shown = [shortened(name, 60) for name in names]
    rest = len(shown) - _MOST_NAMES_LISTED
    return ", ".join(shown[:_MOST_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def unknown(what: str, name: object, known: Iterable[str], *, meant: str | None = None) -> JevError:
    """The refusal of a name, with its nearest match and the names that exist."""
    names, typed = list(known), shortened(str(name), 80)
    nearest = meant or next(iter(difflib.get_close_matches(typed, names, n=1)), None)
    hint = f" Did you mean {nearest!r}?" if nearest else ""
    return invalid(f"Unknown {what} {typed!r}.{hint} Known: {listed(names) or 'none'}.")
