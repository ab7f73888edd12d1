"""A plain JSON-RPC client over a real process's pipes. It shares no code with the SDK, so it sees the wire as it is."""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

JEV = str(Path(sys.executable).with_name("jev"))
MODERN = "2026-07-28"
HANDSHAKES = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_CLIENT = {"name": "test-client", "version": "1"}


class ToolError(Exception):
    def __init__(self, text):
        super().__init__(text)
        self.text = text

    @property
    def kind(self):
        return json.loads(self.text)["error"]["kind"]


class McpClient:
    def __init__(self, command=(JEV, "serve"), version=HANDSHAKES[0], roots=None, **popen):
        self.version = version
        self.roots = roots  # folders, or None for a client that does not declare the capability
        self.answers_roots = True
        self.roots_requests = 0
        self.notifications = []
        self.characters = 0  # what an agent would have written and read
        self._replies = {}
        self._ids = itertools.count(1)
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, **popen
        )

    def __enter__(self):
        return self.connect()

    def __exit__(self, *_):
        self.close()
        self._stderr.close()

    def connect(self):
        if self.version == MODERN:
            self.greeting = self.request("server/discover")["result"]
        else:
            terms = {"protocolVersion": self.version, "capabilities": self._capabilities, "clientInfo": _CLIENT}
            self.greeting = self.request("initialize", terms)["result"]
            self.notify("notifications/initialized")
        return self

    def close(self):
        try:
            self.process.communicate(timeout=20)
        except subprocess.TimeoutExpired, ValueError:
            self.process.kill()
            self.process.wait()

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode()

    def write(self, data):
        self.process.stdin.write(data + b"\n")
        self.process.stdin.flush()

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            raise EOFError(self.stderr)
        return json.loads(line)

    def notify(self, method, params=None):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}}).encode())

    def start(self, method, params=None):
        params, number = dict(params or {}), next(self._ids)
        if self.version == MODERN:
            params["_meta"] = params.get("_meta", {}) | {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientInfo": _CLIENT,
                "io.modelcontextprotocol/clientCapabilities": self._capabilities,
            }
        self.write(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode())
        return number

    def reply_to(self, number):
        while number not in self._replies:
            self._take_one()
        return self._replies.pop(number)

    def has_replied(self, number):
        return number in self._replies

    def notification(self, method):
        while not (found := [each for each in self.notifications if each["method"] == method]):
            self._take_one()
        self.notifications.remove(found[0])
        return found[0]

    def request(self, method, params=None):
        return self.reply_to(self.start(method, params))

    def start_call(self, name, **arguments):
        self.characters += len(json.dumps(arguments, separators=(",", ":"), ensure_ascii=False))
        return self.start("tools/call", {"name": name, "arguments": arguments})

    def result_of(self, number):
        result = self.reply_to(number)["result"]
        text = result["content"][0]["text"]
        self.characters += len(text)
        if result.get("isError"):
            raise ToolError(text)
        return result.get("structuredContent", text)

    def call(self, name, **arguments):
        return self.result_of(self.start_call(name, **arguments))

    def call_as(self, tool_use_id, name, **arguments):
        """As Claude Code calls a tool: with the id that its hooks saw, and again with its roots if it is asked."""
        params = {"name": name, "arguments": arguments, "_meta": {"claudecode/toolUseId": tool_use_id}}
        reply = self.request("tools/call", params)
        if asked := reply["result"].get("inputRequests"):
            self.roots_requests += 1
            answers = {key: self._listed_roots for key in asked if self.answers_roots}
            again = {"inputResponses": answers, "requestState": reply["result"].get("requestState")}
            reply = self.request("tools/call", params | again)
        self._replies[reply["id"]] = reply
        return self.result_of(reply["id"])

    @property
    def _capabilities(self):
        return {} if self.roots is None else {"roots": {}}

    @property
    def _listed_roots(self):
        return {"roots": [{"uri": folder.as_uri()} for folder in self.roots]}

    def _take_one(self):
        message = self.read()
        if message.get("method") == "roots/list":
            self.roots_requests += 1
            if self.answers_roots:
                self.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": self._listed_roots}).encode())
        elif "method" in message:
            self.notifications.append(message)
        else:
            self._replies[message["id"]] = message
