"""The dashboard's process and its guard."""

import subprocess

import httpx

from tests.support.browser import dashboard
from tests.support.mcp_client import JEV


def test_only_the_page_that_holds_the_token_gets_in():
    with dashboard() as (_, link), httpx.Client(base_url=link.split("#")[0], trust_env=False) as client:
        code = link.split("=")[1]
        assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
        token = {"x-jev-token": client.post("/session", content=code).json()["token"]}
        assert client.post("/session", content=code).status_code == 401
        assert client.get("/api/calls", headers=token).status_code == 200
        for headers in ({}, token | {"host": "evil.example"}, token | {"origin": "https://evil.example"}):
            assert client.get("/api/calls", headers=headers).status_code in (401, 403)


def test_it_exits_when_idle():
    with dashboard("--idle-minutes", "0.01") as (process, _):
        assert process.wait(20) == 0


def test_by_default_it_waits_an_idle_hour():
    with subprocess.Popen([JEV, "ui", "--no-open"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        line = process.stdout.readline()
        process.kill()
    assert "after 60 idle minutes" in line
