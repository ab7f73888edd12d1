import json
import os
import subprocess

import pytest

from tests.support.installing import UV, installer_environment
from tests.support.mcp_client import McpClient
from tests.support.samples import REFUND, STATE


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
