import json
import os
import re
import subprocess
import tomllib

import pytest

from jev_plugin.store.requirements import check_build
from tests.support.installing import ROOT, UV, installer_environment, require
from tests.support.mcp_client import McpClient
from tests.support.samples import REFUND, STATE
from tests.support.session import refused


@pytest.mark.parametrize("route", ["wheel", "git URL"])
def test_an_installed_copy_asks_and_serves_outside_the_checkout(repository, tmp_path, route):
    def uv(*words):
        folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
        subprocess.run([UV, *words], env=os.environ | installer_environment() | folders, check=True)

    if route == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path / "dist", repository)
    uv("tool", "install", *(tmp_path.glob("dist/*.whl") if route == "wheel" else [f"git+{repository.as_uri()}"]))
    program = tmp_path / "bin" / "jev"
    asked = subprocess.check_output([program, "ask", "--state", STATE, "--noul", REFUND["instructions"], "--json"])
    assert json.loads(asked)["answers"]["answer"]["noul"] > 0.7
    with McpClient([program, "serve"]) as server:
        assert server.call("jev_ask", state=STATE, questions={"q": REFUND})["bridge"]["cached"]
        assert (
            "# Asking Jev" in server.request("resources/read", {"uri": "jev://guide"})["result"]["contents"][0]["text"]
        )
        assert server.request("prompts/get", {"name": "cost_report"})["result"]["messages"]
    assert b"Map again" in subprocess.check_output([program, "demo"])


def test_uv_settings_that_are_meant_for_the_users_own_project_do_not_stop_the_first_start(repository, tmp_path):
    subprocess.run(["git", "clone", "-q", repository, tmp_path / "plugin"], check=True)
    manifest = (repository / ".claude-plugin" / "plugin.json").read_text(encoding="utf-8")
    for name, folder in (("ROOT", "plugin"), ("DATA", "data")):
        manifest = manifest.replace(f"${{CLAUDE_PLUGIN_{name}}}", (tmp_path / folder).as_posix())
    launch = json.loads(manifest)["mcpServers"]["jev"]
    users = dict.fromkeys(("UV_FROZEN", "UV_LOCKED", "UV_NO_SYNC", "UV_NO_PROJECT"), "1") | {
        "UV_EXCLUDE_NEWER": "14 days"
    }
    environment = os.environ | installer_environment() | users | launch["env"]
    subprocess.run([UV, *launch["args"][:-1], "--version"], env=environment, check=True)
    assert list((tmp_path / "data" / "venv").glob("*/jev*"))
    (lock,) = (tmp_path / "plugin").rglob("uv.lock")
    assert "pytest" not in [package["name"] for package in tomllib.loads(lock.read_text(encoding="utf-8"))["package"]]


@pytest.mark.parametrize("system", ["unknown-linux-gnu", "apple-darwin", "pc-windows-msvc"])
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_every_package_is_pinned_two_weeks_old_and_has_wheels(system, processor):
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"][
        "pinned"
    ]
    resolve = [require(UV, "uv"), "pip", "compile", "pyproject.toml", "--extra", "pinned", "--exclude-newer", "14 days"]
    target = ["--only-binary", ":all:", "--python-platform", f"{processor}-{system}"]
    environment = os.environ | installer_environment()
    resolved = subprocess.check_output([*resolve, *target], cwd=ROOT, env=environment, encoding="utf-8")
    packages = set(re.findall(r"^\S+==\S+", resolved, re.MULTILINE))
    assert packages
    assert packages <= {pin.split(";")[0] for pin in pins}


def test_doctor_names_the_sqlite_that_is_needed(cli):
    assert "with FTS5" in cli("doctor").stdout
    for version, options in (((3, 34, 1), ["ENABLE_FTS5"]), ((3, 45, 0), [])):
        with refused("storage", "3.35 or later with FTS5"):
            check_build(version, options)
