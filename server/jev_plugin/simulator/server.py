"""The HTTP side: keys, rate limits, delays, each provider's envelope, and the faults that tests switch on."""

import json
import math
import re
import secrets
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from compression import gzip, zstd
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

from jev_plugin.simulator import overlap
from jev_plugin.simulator.validation import Refusal, parse_body, typed_refusal, usage_error, validate_and_bill

Json = dict[str, Any]
# A `Refusal` is any status and body at all. The others strike after the request has been billed.
Fault = Refusal | Literal["reset", "stall", "cut"]

_MODEL = re.compile(
    r"(?:~?typesafe(?:-ai)?/)?jev-(latest|preview|1\.1[346])(?:\.0)?(?:-simulated)?|typesafe(?:-ai)?/jev"
)
_FIREWALL_PAGE = "<!DOCTYPE html><title>Attention Required</title>Sorry, you have been blocked"
_CODECS: dict[str, Callable[[bytes], bytes]] = {"gzip": gzip.decompress, "zstd": zstd.decompress}
_LARGE_BYTES = 10_000
_REQUESTS_KEPT = 2_000
_GATEWAY_USD_PER_TOKEN = 0.05e-6
_GATEWAY_FEE = 0.05


@dataclass
class Faults:
    queued: deque[Fault] = field(default_factory=deque)  # one for each of the next requests
    choose: Callable[[Json], Fault | None] = lambda _request: None
    blocked_text: str | None = None  # the firewall refuses any request that holds it
    distort: Callable[[Json, bool], Json] = lambda answer, _is_packed: answer


@dataclass
class Totals:
    requests: int = 0
    billed_requests: int = 0
    input_tokens: int = 0
    rate_limited: int = 0
    connections: int = 0


class Simulator:
    def __init__(
        self,
        port: int = 0,
        latency_s: float = 0,
        requests_per_s: float = math.inf,
        tokens_per_s: float = math.inf,
    ) -> None:
        self.latency_s = latency_s
        self.requests_per_s = requests_per_s
        self.tokens_per_s = tokens_per_s
        self.key: str | None = None  # when set, the only key accepted
        self.version = "jev-1.14.0-simulated"  # what the aliases resolve to
        self.has_own_key = False  # a gateway then passes the model's bill to the user's account with the provider
        self.faults = Faults()
        self.totals = Totals()
        self.received: deque[tuple[dict[str, str], Json]] = deque(maxlen=_REQUESTS_KEPT)  # headers and body
        self.stopping = threading.Event()
        self.lock = threading.Lock()
        self.large_work = threading.Lock()  # large requests take turns, so that a small one is not starved
        self._seconds_used = [0.0, 0.0]  # of the one-second burst: requests, tokens
        self._counted_at = time.monotonic()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.simulator = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Simulator:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def check_key(self, authorization: str | None) -> None:
        if self.key and not authorization:
            raise typed_refusal(403, "authentication_error", "Must supply an API key!")
        if self.key and authorization != f"Bearer {self.key}":
            raise typed_refusal(401, "authentication_error", "Cannot authenticate with the server.")

    def respond(self, path: str, headers: dict[str, str], data: bytes) -> tuple[Json, Fault | None]:
        body = parse_body(data)
        with self.lock:
            self.totals.requests += 1
            self.received.append((headers, body))
            fault = self.faults.queued.popleft() if self.faults.queued else self.faults.choose(body)
        if self.faults.blocked_text and self.faults.blocked_text.encode() in data:
            raise Refusal(403, _FIREWALL_PAGE, {"cf-ray": secrets.token_hex(8)})
        self.check_key(headers.get("authorization"))
        if isinstance(fault, Refusal):
            raise fault
        if path.endswith("/ai/run"):
            body = {"model": body.get("model"), **body.get("input", {})}
        elif not path.endswith("/v1/systemone"):
            raise Refusal(404, {"detail": "Not Found"})
        tokens = validate_and_bill(body)
        version = self._resolve(body["model"])
        self._admit(tokens)
        evidence, context = overlap.split_state(body["state"])
        answers = {
            name: self.faults.distort(overlap.answer(evidence, context, question), overlap.is_packed(question))
            for name, question in body["questions"].items()
        }
        usage = {"input_tokens": tokens, "output_tokens": 20 * len(answers)}
        reply = {"model": version, "answers": answers, "usage": usage}
        return _in_envelope(path, body["model"], reply, has_own_key=self.has_own_key), fault

    def _resolve(self, model: str) -> str:
        known = _MODEL.fullmatch(model)
        if not known and model != self.version:
            raise usage_error(f"Unknown model: {model}")
        number = known and ("1.16" if known[1] == "preview" else known[1])
        return f"jev-{number}.0-simulated" if number and number != "latest" else self.version

    def _admit(self, tokens: int) -> None:
        with self.lock:
            now = time.monotonic()
            used = [max(0.0, seconds - (now - self._counted_at)) for seconds in self._seconds_used]
            needs = (1 / self.requests_per_s, tokens / self.tokens_per_s)
            wait = max(seconds + min(1, need) - 1 for seconds, need in zip(used, needs, strict=True))
            if wait > 0:
                self.totals.rate_limited += 1
                body = {"detail": {"error_type": "rate_limit_error", "message": "Rate limit exceeded."}}
                raise Refusal(429, body, {"retry-after-ms": str(math.ceil(wait * 1000))})
            self._seconds_used = [seconds + need for seconds, need in zip(used, needs, strict=True)]
            self._counted_at = now
            self.totals.billed_requests += 1
            self.totals.input_tokens += tokens


def _in_envelope(path: str, requested: str, reply: Json, *, has_own_key: bool) -> Json:
    """Each gateway is known by its own path."""
    cost = reply["usage"]["input_tokens"] * _GATEWAY_USD_PER_TOKEN
    if path.endswith("/ai/run"):
        return {"result": {"state": "Completed", "result": reply}, "success": True, "errors": []}
    if path.startswith("/api/"):
        passed_on = {"cost": cost * _GATEWAY_FEE, "is_byok": True, "cost_details": {"upstream_inference_cost": cost}}
        usage = reply["usage"] | (passed_on if has_own_key else {"cost": cost})
        return reply | {"model": f"typesafe/{reply['model']}", "provider": "Simulator", "usage": usage}
    if path.startswith("/typesafe/"):
        gateway = {"cost": "0" if has_own_key else f"{cost:.10f}", "marketCost": f"{cost:.10f}"}
        return reply | {"model": requested, "provider_metadata": {"gateway": gateway}}
    return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    simulator: Simulator


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with self.server.simulator.lock:
            self.server.simulator.totals.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        simulator = self.server.simulator
        aliases = [
            {"name": name, "description": "Simulated, not Jev.", "release_date": "2026-10-14T00:00:00Z"}
            for name in ("jev-latest", "jev-preview")
        ]
        try:
            if self.path == "/totals":
                return self._send(200, vars(simulator.totals))
            simulator.check_key(self.headers.get("authorization"))
            if not self.path.split("?")[0].endswith("/v1/models"):
                raise Refusal(404, {"detail": "Not Found"})
            if self.path.startswith("/api/"):
                return self._send(200, {"data": [{**alias, "id": f"~typesafe/{alias['name']}"} for alias in aliases]})
            return self._send(200, {"models": aliases})
        except Refusal as refusal:
            return self._send(refusal.status, refusal.body)

    def do_POST(self) -> None:
        simulator = self.server.simulator
        reply_at = time.monotonic() + simulator.latency_s
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        if codec := _CODECS.get(self.headers.get("content-encoding", "")):
            data = codec(data)
        try:
            with simulator.large_work if len(data) > _LARGE_BYTES else nullcontext():
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply, fault = simulator.respond(self.path, headers, data)
        except Refusal as refusal:
            return self._send(refusal.status, refusal.body, refusal.headers)
        if simulator.latency_s or fault == "stall":
            simulator.stopping.wait(120 if fault == "stall" else max(0, reply_at - time.monotonic()))
        if fault in (None, "cut"):
            self._send(200, reply, cut=fault == "cut")
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = self.close_connection or fault is not None
        return None

    def _send(self, status: int, body: Any, headers: dict[str, str] | None = None, *, cut: bool = False) -> None:
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        fields = (
            {"content-type": "text/html"}
            if isinstance(body, str)
            else {
                "content-type": "application/json",
                "x-typesafe-request-id": f"req_{secrets.token_hex(16)}",
            }
        )
        fields |= {"content-length": str(len(data)), **(headers or {})}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.wfile.write(f"HTTP/1.1 {status} -\r\n{head}\r\n".encode() + (data[: len(data) // 2] if cut else data))
