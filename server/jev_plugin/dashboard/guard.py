"""Keeps other sites and other users of this machine out."""

import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

API = "/api"
MAX_BODY_BYTES = 2**20
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types server",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Access:
    """The link holds a code that works once. It buys the token, which the page then sends in a header."""

    def __init__(self) -> None:
        self.code: str | None = secrets.token_urlsafe(24)
        self._token = secrets.token_urlsafe(32)
        self.last_used = time.monotonic()

    def redeem(self, code: str) -> str | None:
        if self.code is None or not _is_same(code, self.code):
            return None
        self.code = None
        return self._token

    def admits(self, token: str, *, is_poll: bool) -> bool:
        """A page that refreshes itself does not keep the dashboard from going idle."""
        is_valid = _is_same(token, self._token)
        if is_valid and not is_poll:
            self.last_used = time.monotonic()
        return is_valid


class Guard:
    def __init__(self, app: ASGIApp, access: Access, port: int) -> None:
        self._app, self._access = app, access
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope))
        handler = JSONResponse({"error": {"message": refusal[1]}}, refusal[0]) if refusal else self._app
        await handler(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "The dashboard answers only its own page."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, "The request is too large."
        if path.startswith(API) and not self._access.admits(
            headers.get("x-jev-token", ""), is_poll="x-jev-poll" in headers
        ):
            return 401, "This link has been used or has expired. Run `jev ui` for a new one."
        return None


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
