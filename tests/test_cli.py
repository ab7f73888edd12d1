import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.samples import STATE, read_csv


def test_ask_takes_a_file_stdin_or_flags_and_draws_bars(cli, api, examples):
    assert re.search(r"lost: yes\n  █+·* 0\.\d\d", cli("ask", "request.yaml").stdout)
    piped = cli("ask", "-", "--json", stdin=(examples / "request.yaml").read_text(encoding="utf-8"))
    assert json.loads(piped.stdout)["bridge"]["cached"]
    options = ("--option", "billing=Refund", "--option", "shipping")
    assert cli("ask", "--state", STATE, "--choice", "Which?", *options).stdout.startswith("answer: billing")
    cli("ask", "--score", "How calm?", "--level", "Not", "--level", "Very", stdin="こんにちは")
    assert api.received[-1][1]["state"] == "こんにちは"


def test_map_results_review_history_and_stats_work_together(cli, examples):
    run_id = cli("map", "tickets.csv", "--set", "triage", "--out", "out.csv").stdout.split()[0]
    assert len(read_csv(examples / "out.csv")) == 72
    assert "1 corrected" in cli("review", run_id, "--ref", "tickets.csv:2", "--expected", "team=shipping").stdout
    assert "shipping (corrected)" in cli("results", run_id, "--filter", "corrected").stdout
    assert run_id in cli("--history", "7", "runs").stdout
    assert "complete" in cli("history", run_id).stdout
    assert "72 live" in cli("--stats", "7").stdout
    assert "Nothing was sent" in cli("map", "*.log", "--noul", "Is it bad?", "--dry-run").stdout
    assert cli("--clear-cache").stdout == "answers removed: 144\n"
    assert "reviews: kept" in cli("--clear-history").stdout
    cli("clear-history", "--reviews", status=2)
    assert run_id in cli("history").stdout
    cli("clear-history", "--reviews", "--yes")
    assert "No calls match" in cli("history").stdout


def test_map_reads_stdin_and_any_path_that_the_user_types(cli, examples, tmp_path):
    diff = (examples / "change.diff").read_text(encoding="utf-8")
    assert "unit: hunk" in cli("map", "-", "--noul", "Is it risky?", stdin=diff).stdout
    (tmp_path / "elsewhere.txt").write_text("one\n\x1b]0;two\n", encoding="utf-8")
    shown = cli("map", tmp_path / "elsewhere.txt", "--noul", "Is it?").stdout
    assert "2 judged" in shown
    assert "\x1b" not in shown


def test_the_exit_status_tells_failure_and_a_partial_run_from_wrong_usage(cli, api):
    for words in ((), ("--nonsense",), ("map", "x.csv"), ("history", "nonsense")):
        cli(*words, status=2)
    assert json.loads(cli("results", "run-none", "--json", status=1).stdout)["error"]["kind"] == "validation"
    api.faults.blocked_text = "curl"
    assert "failed 1" in cli("map", "-", "--noul", "Is it?", stdin="fine\ncurl\n", status=1).stdout


def test_key_set_saves_a_private_file_that_doctor_names_without_showing_the_key(cli, api, home):
    api.key = "s3cret-key-value"
    assert "PROBLEM live question" in cli("doctor", "--live", status=1).stdout
    cli("key", "set", stdin=f"{api.key}\n")
    report = cli("doctor", "--live").stdout
    assert f"key: from {home / '.env'}" in report
    assert "s3cret" not in report
    assert "jev-latest" in cli("models").stdout
    assert "made the 3 decision(s)" in cli("--selftest").stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_files_are_private_and_doctor_gives_the_fix_when_they_are_not(cli, home):
    cli("key", "set", stdin="abc")
    cli("stats")
    assert {path.stat().st_mode & 0o777 for path in (home, *home.iterdir())} == {0o700, 0o600}
    (home / ".env").chmod(0o644)
    assert f"chmod 600 '{home / '.env'}'" in cli("doctor", status=1).stdout


def test_without_a_key_the_demo_says_it_is_simulated_and_leaves_nothing(cli, api, home):
    steps = re.findall("── .*", cli("demo").stdout)
    assert len(steps) == 7
    assert all("[simulated]" in step for step in steps)
    assert (home.exists(), api.totals.requests) == (False, 0)


def test_with_a_key_the_demo_uses_the_configured_api(cli, api):
    assert cli("demo", TYPESAFE_API_KEY="abc").stdout.startswith("A key was found")
    assert api.totals.requests >= 72


def test_a_cached_ask_imports_neither_the_sdk_nor_httpx(cli):
    words = ["ask", "--state", STATE, "--noul", "Is it?"]
    cli(*words)
    script = f"import sys; from jev_plugin.cli.main import main; main({words}); print(sorted(sys.modules))"
    assert not re.search(
        "'(mcp|httpx|pydantic)'", subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    )


def test_the_server_loads_neither_the_sdks_client_nor_its_decorator_server():
    script = "import sys; from jev_plugin.cli.main import serve; serve(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], input="", capture_output=True, encoding="utf-8", check=True)
    assert "mcp.server.lowlevel" in done.stderr.split()
    assert not {"mcp.client", "mcp.server.mcpserver"} & set(done.stderr.split())


def test_advice_on_the_command_line_names_flags_and_commands(cli, examples):
    assert "--level" in cli("map", "tickets.csv", "--score", "How upset is it?", status=2).stderr
    run_id = cli("map", "tickets.csv", "--set", "triage").stdout.split()[0]
    assert "--for-review --out" in cli("results", run_id, "--estimate").stdout
    sheet = cli("results", run_id, "--for-review", "--out", "my sheet.csv").stdout
    assert f"jev review {run_id} --source 'my sheet.csv'" in sheet
