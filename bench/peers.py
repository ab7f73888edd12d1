"""Other Jev servers, installed by name into a git-ignored folder, and how each is asked the same question."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.installing import ROOT, UV
from tests.support.mcp_client import HANDSHAKES

FOLDER = ROOT / ".tools" / "peers"
BATCH = 64  # the most items that jev_classify takes


@dataclass(frozen=True)
class Peer:
    name: str
    command: list
    environment: Callable
    ask: Callable  # (server, text, question)
    has_cache: bool = True

    def server(self, user):
        return user.server(HANDSHAKES[0], self.command, **self.environment(user.url))


def classify(server, texts, question):
    classes = [{"id": name, "description": text} for name, text in question["criteria"].items()]
    return server.call("jev_classify", items=[{"text": text} for text in texts], classes=classes)


def classify_one(server, text, question):
    return classify(server, [text], question)


def _choice(server, text, question):
    return server.call("choice", question=question["instructions"], options=question["criteria"], context=text)


def _python_program(package, program):
    folder = FOLDER / program
    if not (folder / "bin" / program).exists():
        uv = [UV, "--quiet", "--no-config"]  # or this project's version pins would apply to them
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, package], check=True)
    return [folder / "bin" / program]


def _node_program(package, version):
    script = FOLDER / "node_modules" / package / "dist" / "index.js"
    if not script.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", FOLDER, f"{package}@{version}"], check=True)
    return ["node", script]


def install_peers():
    return [
        Peer(
            "jev-judge-mcp 0.9.2",
            _python_program("jev-judge-mcp[typesafe]==0.9.2", "jev-judge-mcp"),
            lambda _: {"JEV_MCP_CACHE": "1"},
            classify_one,
        ),
        Peer(
            "jev-mcp-server 0.2.3",
            _python_program("jev-mcp-server==0.2.3", "jev-mcp-server"),
            lambda url: {"JEVMCP_BASE_URL": f"{url}/v1/systemone", "JEVMCP_CACHE": "1"},
            _choice,
        ),
        Peer(
            "@jkudish/jev-mcp 0.5.0 (Node)",
            _node_program("@jkudish/jev-mcp", "0.5.0"),
            lambda _: {},
            classify_one,
            has_cache=False,
        ),
    ]
