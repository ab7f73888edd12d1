"""Every test gets its own home, project and simulator, and none of the user's settings."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, settings

from jev_plugin.simulator import Simulator
from tests.support.installing import ROOT, UV, commit_a_copy, require
from tests.support.mcp_client import JEV, McpClient
from tests.support.session import Session

_SETTINGS = ("TYPESAFE_", "JEV_", "CLAUDE_", "ANTHROPIC_", "OPENROUTER_", "AI_GATEWAY_", "CLOUDFLARE_", "XDG_")

settings.register_profile(
    "seeded", derandomize=True, max_examples=80, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    require(UV, "uv")
    require((ROOT / ".git").exists() and shutil.which("git"), "A git checkout")
    return commit_a_copy(tmp_path_factory.mktemp("repository"))


@pytest.fixture
def api():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def home(tmp_path):
    return tmp_path / "user" / ".jev"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, api):
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        monkeypatch.delenv(name)
    user, folder = tmp_path / "user", tmp_path / "project"
    user.mkdir()
    folder.mkdir()
    environment = {
        "PYTHONDONTWRITEBYTECODE": "",  # without bytecode every process starts half as fast
        "HOME": user,
        "USERPROFILE": user,
        "TYPESAFE_BASE_URL": api.url,
        "TYPESAFE_BACKOFF_INITIAL_MS": 1,
        "JEV_REQUESTS_PER_S": 100_000,
        "JEV_TOKENS_PER_S": 10**9,
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(folder)
    return folder.resolve()


@pytest.fixture
def examples(project):
    return shutil.copytree(ROOT / "examples", project, dirs_exist_ok=True)


@pytest.fixture
def jev(project, monkeypatch):
    session = Session(monkeypatch)
    yield session
    session.close()


@pytest.fixture
def clock(monkeypatch):
    """`clock(days=3)` moves this process's time on."""
    ahead = timedelta()

    def advance(**length):
        nonlocal ahead
        ahead += timedelta(**length)

    monkeypatch.setattr("jev_plugin.clock.time", lambda: time.time() + ahead.total_seconds())
    return advance


@pytest.fixture
def serve(project):
    with ExitStack() as stack:

        def start(version="2025-11-25", roots=None, **environment):
            return stack.enter_context(McpClient(version=version, roots=roots, env=os.environ | environment))

        yield start


@pytest.fixture
def cli(project):
    def run(*words, stdin="", status=0, **environment):
        done = subprocess.run(
            [JEV, *map(str, words)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | environment,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
