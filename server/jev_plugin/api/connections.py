"""One HTTP exchange over a kept-alive connection. Importing httpx is slow, so a cached call never comes here."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from jev_plugin.api.certificates import certificate_failure, tls_context
from jev_plugin.config.endpoint import Endpoint
from jev_plugin.errors import JevError
from jev_plugin.version import __version__

MAX_REPLY_BYTES = 32 * 2**20
# httpx drops an idle connection after 5 s, which would cost a TLS handshake on every agent turn.
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=300)


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Connections:
    """A stack of one-connection clients: httpx's own pool costs milliseconds a request when it is wide."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._tls = tls_context() if endpoint.url.startswith("https") else False
        self._idle: list[httpx.AsyncClient] = []

    async def exchange(self, url: str, body: bytes | None, headers: dict[str, str], timeout_s: float) -> Response:
        client = self._idle.pop() if self._idle else self._new_client()
        try:
            async with (
                asyncio.timeout(timeout_s),
                client.stream("POST" if body else "GET", url, content=body, headers=headers) as response,
            ):
                return Response(response.status_code, response.headers, await _bounded_body(response))
        except TimeoutError:
            message = f"No reply within {timeout_s:.3g} s. Try again, or raise TYPESAFE_TIMEOUT_MS."
            raise JevError("timeout", message, retryable=True) from None
        except httpx.HTTPError as error:
            if untrusted := certificate_failure(error, url):
                raise untrusted from None
            is_unreachable = isinstance(error, httpx.ConnectError | httpx.ProxyError)
            cause = (
                f"Cannot connect to {url} ({error})"
                if is_unreachable
                else f"The connection broke ({type(error).__name__})"
            )
            raise JevError(
                "network",
                f"{cause}. Check the network and TYPESAFE_BASE_URL, then try again.",
                retryable=True,
                affects_every_request=is_unreachable,
            ) from None
        finally:
            self._idle.append(client)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _new_client(self) -> httpx.AsyncClient:
        try:
            return httpx.AsyncClient(
                verify=self._tls,
                limits=_ONE_CONNECTION,
                timeout=None,
                # A proxy would see the key of a plain-HTTP loopback request.
                trust_env=not self._endpoint.is_loopback,
                headers={"User-Agent": f"jev-plugin/{__version__}", "Content-Type": "application/json"},
            )
        except ImportError, ValueError, httpx.InvalidURL:
            message = "The proxy in HTTPS_PROXY or ALL_PROXY cannot be used. Name an http:// proxy, or unset it."
            raise JevError("network", message, affects_every_request=True) from None


async def _bounded_body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            message = f"The reply is over {MAX_REPLY_BYTES >> 20} MiB. Check that the endpoint is a System One server."
            raise JevError("invalid_response", message, status=response.status_code)
    return bytes(body)
