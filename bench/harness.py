"""A throwaway user with a simulator in its own process, a stopwatch, and a table."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.mcp_client import JEV, MODERN, McpClient

_NO_LIMITS = ("--latency-ms", "0")
REAL_LIMITS = ("--latency-ms", "150", "--requests-per-s", "80", "--tokens-per-s", "100000")
LIMITS_OFF = {"JEV_REQUESTS_PER_S": "1e9", "JEV_TOKENS_PER_S": "1e12", "JEV_DAILY_BUDGET_USD": "1000"}


@dataclass
class User:
    project: Path
    url: str
    environment: dict

    def server(self, version=MODERN, command=(JEV, "serve"), **environment):
        return McpClient(command, version, cwd=self.project, env=self.environment | environment)

    def run(self, *command, **environment):
        terms = {"cwd": self.project, "env": self.environment | environment, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, **terms).stdout

    def billed(self):
        with urllib.request.urlopen(f"{self.url}/totals") as reply:
            return json.load(reply)


@contextmanager
def new_user(*simulator_flags):
    command = [sys.executable, "-m", "jev_plugin.simulator", *(simulator_flags or _NO_LIMITS)]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as simulator,
    ):
        url = simulator.stdout.readline().strip()
        (project := Path(home, "project").resolve()).mkdir()
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "TYPESAFE_BASE_URL": url,
            "TYPESAFE_API_KEY": "dummy-key",
        }
        yield User(project, url, environment | ({} if simulator_flags else LIMITS_OFF))


def timed(action):
    """Its seconds, and its result."""
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def median_ms(action, repeats=9):
    return 1000 * statistics.median(timed(action)[0] for _ in range(repeats))


def medians_ms(actions, rounds, repeats=1):
    """The actions take turns, so that a busy moment of the machine slows them all alike."""
    samples = {name: [] for name in actions}
    for _, (name, action) in itertools.product(range(rounds), actions.items()):
        samples[name] += [timed(action)[0] for _ in range(repeats)]
    return {name: 1000 * statistics.median(seconds) for name, seconds in samples.items()}


def peak_megabytes(process):
    """Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
    return int(status.split("VmHWM:")[1].split()[0]) // 1024


def heading(*titles):
    print(f"\n| {' | '.join(titles)} |\n|{' --- |' * len(titles)}")


def row(*cells):
    def shown(cell):
        if isinstance(cell, float):
            return f"{cell:.2f}" if cell < 10 else f"{cell:,.0f}"
        return f"{cell:,}" if isinstance(cell, int) else cell

    print(f"| {' | '.join(map(shown, cells))} |", flush=True)
