"""The fault suite: seeded, and through real processes."""

import io
import json
import os
import random
import sqlite3
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from jev_plugin.simulator.validation import Refusal
from tests.support.mcp_client import JEV, McpClient, ToolError
from tests.support.samples import REFUND, STATE, TEAM, read_csv, tickets, write_tickets
from tests.support.session import query, wait_until

resource = pytest.importorskip("resource", reason="it needs POSIX limits and signals")

ASKED = {"q": REFUND}
MAP = [JEV, "map", "t.csv", "--questions", "set.json", "--fields", "text"]
MEMORY_CAP_BYTES = 2**30


@pytest.fixture
def team_set(project):
    (project / "set.json").write_text(json.dumps({"questions": {"team": TEAM}}), encoding="utf-8")


def _limited(limit, amount):
    return lambda: resource.setrlimit(limit, (amount, amount))


def _ask_and_review_until_killed(server, name):
    answered, reviewed = [], []
    with suppress(EOFError, OSError, ValueError):
        while True:
            started = time.monotonic()
            result = server.call("jev_ask", state=(state := f"{name} text {len(answered)}"), questions=ASKED)
            answered.append((state, result["bridge"]["call_id"]))
            reviewed.append(server.call("jev_review", id=result["bridge"]["call_id"], verdict="correct")["id"])
            # Eight servers at a fixed rate would starve a slow machine, where each restart then takes many seconds.
            time.sleep(min(max(0.1, 10 * (time.monotonic() - started)), 1))
    return answered, reviewed


@pytest.mark.timeout(600)
def test_nothing_acknowledged_is_lost_when_processes_are_killed_at_random(jev, api, cli, project, home, team_set):
    dice, api.latency_s = random.Random(7), 0.01
    write_tickets(project / "t.csv", 3000)
    with ExitStack() as stack, ThreadPoolExecutor(64) as threads:

        def start_server():
            server = stack.enter_context(McpClient())
            work.append(threads.submit(_ask_and_review_until_killed, server, server.process.pid))
            return server.process

        def start_map():
            slowly = os.environ | {"JEV_REQUESTS_PER_S": "60"}
            return subprocess.Popen([*MAP, "--layout", "single"], env=slowly, stdout=subprocess.DEVNULL)

        work, starters = [], [start_server] * 8 + [start_map]
        running = [start() for start in starters]
        try:
            for _ in range(50):
                time.sleep(dice.uniform(0, 0.3))
                victim = dice.choice([*range(8), 8, 8, 8])
                running[victim].kill()
                running[victim].wait()
                running[victim] = starters[victim]()
        finally:
            for process in running:
                process.kill()
                process.wait()
        answered, reviewed = ([each for done in work for each in done.result()[n]] for n in (0, 1))

    assert query(home / "jev.db", "PRAGMA integrity_check") == [("ok",)]
    assert len(reviewed) > 100
    assert {call_id for _, call_id in answered} <= {row[0] for row in jev.sql("SELECT call_id FROM ledger")}
    assert set(reviewed) <= {row[0] for row in jev.sql("SELECT id FROM calls WHERE verdict = 'correct'")}
    assert all(jev.ask(state, ASKED)["bridge"]["cached"] for state, _ in answered)
    cli(*MAP[1:], "--layout", "single", "--out", "out.csv")
    assert [row["jev_team"] for row in read_csv(project / "out.csv")] == [team for _, team in tickets(3000)]


def test_the_budget_holds_across_eight_servers(serve, api):
    budget, api.latency_s = 0.002, 0.01

    def spend(server):
        with pytest.raises(ToolError) as caught:
            for n in range(1000):
                server.call("jev_ask", state=f"{server.process.pid} {n}", questions=ASKED)
        return caught.value.kind

    servers = [serve(JEV_DAILY_BUDGET_USD=str(budget)) for _ in range(8)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(spend, servers)) == ["budget"] * 8
    one_request = 300 * 0.042e-6
    assert budget - 9 * one_request < api.totals.input_tokens * 0.042e-6 <= budget


def test_a_review_survives_a_kill_straight_after_its_reply(serve, cli, jev):
    server = serve()
    server.call("jev_ask", state=STATE, questions=ASKED)
    cached = server.call("jev_ask", state=STATE, questions=ASKED)["bridge"]["call_id"]
    server.call("jev_review", id=cached, expected={"q": False})
    server.process.kill()
    cli("ask", "--state", "x", "--noul", "Is it?", TYPESAFE_HISTORY_MAX="0")
    cli("clear-history")
    assert [(call["id"], call["verdict"]) for call in jev.history()["calls"]] == [(cached, "incorrect")]


@pytest.mark.parametrize("trouble", ["locked", "read-only", "full", "corrupt", "foreign", "newer"])
def test_with_a_bad_database_ask_answers_and_says_so_and_nothing_is_faked_or_overwritten(cli, api, home, trouble):
    call_id = json.loads(cli("ask", "--state", "first", "--noul", "Is it?", "--json").stdout)["bridge"]["call_id"]
    database, popen = home / "jev.db", {}
    with ExitStack() as stack:
        if trouble == "locked":
            stack.enter_context(closing(sqlite3.connect(database))).execute("BEGIN IMMEDIATE")
        elif trouble == "read-only":
            # File modes do not bind root. A write version from the future makes SQLite itself refuse every write.
            database.write_bytes((data := database.read_bytes())[:18] + b"\x03" + data[19:])
        elif trouble == "full":
            popen["preexec_fn"] = _limited(resource.RLIMIT_FSIZE, 4096)
        elif trouble == "corrupt":
            database.write_bytes(database.read_bytes()[:100] + random.Random(1).randbytes(50_000))
        else:
            query(database, "PRAGMA application_id = 7" if trouble == "foreign" else "PRAGMA user_version = 99")
        before = subprocess.check_output(["cksum", database])  # opening it here would drop this process's lock
        with McpClient(**popen) as server:
            result = server.call("jev_ask", state=STATE, questions=ASKED)
            assert result["answers"]["q"]["noul"] > 0.7
            assert "could not all be saved" in result["bridge"]["warnings"][0]
            assert "call_id" not in result["bridge"]
            for tool, given in (
                ("jev_map", {"items": ["a"], "questions": ASKED}),
                ("jev_review", {"id": call_id, "verdict": "correct"}),
            ):
                with pytest.raises(ToolError) as caught:
                    server.call(tool, **given)
                assert caught.value.kind == "storage"
        assert (subprocess.check_output(["cksum", database]), api.totals.requests) == (before, 2)


def test_a_charge_that_could_not_be_saved_is_saved_once_the_lock_is_gone(serve, api, home):
    server = serve()
    server.call("jev_usage")
    with closing(sqlite3.connect(home / "jev.db")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert server.call("jev_ask", state=STATE, questions=ASKED)["bridge"]["warnings"]
    wait_until(lambda: query(home / "jev.db", "SELECT sum(input_tokens) FROM ledger") == [(api.totals.input_tokens,)])


@pytest.mark.parametrize(("layout", "rows"), [("single", 600), ("auto", 6000)])
def test_with_a_fifth_of_requests_failing_every_item_ends_with_its_own_answer_or_error(
    serve, api, project, layout, rows
):
    dice = random.Random(3)
    faults = [Refusal(429, {}, {"retry-after-ms": "5"}), Refusal(500, {}), Refusal(529, {}), "reset", "stall", "cut"]
    api.faults.choose = lambda _: dice.choice(faults) if dice.random() < 0.2 else None
    write_tickets(project / "t.csv", rows)
    server = serve(TYPESAFE_TIMEOUT_MS="1500")
    run = server.call("jev_map", source="t.csv", questions={"team": TEAM}, layout=layout, out="out.csv")
    for row, (text, team) in zip(read_csv(project / "out.csv"), tickets(rows), strict=True):
        assert row["text"] == text
        assert row["jev_team"] == team or (row["jev_team"], row["jev_status"][:6]) == ("", "failed")
    assert run["counts"]["judged"] >= rows * 0.99


@pytest.fixture
def capped_server(project):
    with McpClient(preexec_fn=_limited(resource.RLIMIT_DATA, MEMORY_CAP_BYTES)) as server:
        yield server
        assert server.call("jev_ask", state=STATE, questions=ASKED)["answers"]


def test_bad_messages_are_refused_and_the_server_goes_on(capped_server):
    deep = b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"jev_ask","arguments":{"state":%s}}}'
    for no_request in (b"{not json", b"\xff\xfe", b"[1, 2]"):
        capped_server.write(no_request)
    for message in (
        b'{"jsonrpc":"1.0","id":9,"method":7}',
        b'"' + b"x" * 40_000_000 + b'"',
        deep % (b"[" * 100_000 + b"]" * 100_000),
        deep % b'"half \\ud83d"',
    ):
        capped_server.write(message)
        assert capped_server.read()["error"]["code"] in (-32700, -32600), message[:40]
    with pytest.raises(ToolError, match="nested"):
        capped_server.call("jev_ask", state=json.loads("[" * 100 + "1" + "]" * 100), questions=ASKED)


def test_bombs_pipes_and_devices_are_refused_and_the_server_goes_on(capped_server, project):
    aliases = "".join(f"k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    (project / "bomb.yaml").write_text(f"k0: &a0 [boom]\n{aliases}", encoding="utf-8")
    (project / "deep.yaml").write_text("[" * 200_000, encoding="utf-8")
    (project / "deep.json").write_text("[" * 200_000, encoding="utf-8")
    (project / "line.log").write_text("x" * 50_000_000, encoding="utf-8")
    with (project / "huge.csv").open("wb") as file:
        file.truncate(4 * 2**30)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(100 * 2**20))
    (project / "bomb.xlsx").write_bytes(packed.getvalue())
    os.mkfifo(project / "pipe.csv")
    (project / "device.log").symlink_to(os.devnull)
    for given, words in (
        ({"items": ["a"], "set": "bomb.yaml"}, "aliases"),
        ({"items": ["a"], "set": "deep.yaml"}, "nested"),
        ({"source": "deep.json", "questions": ASKED}, "nested"),
        ({"source": "line.log", "questions": ASKED}, "has a line of over"),
        ({"source": "huge.csv", "questions": ASKED}, "256 MiB"),
        ({"source": "bomb.xlsx", "questions": ASKED}, "times its size"),
        ({"source": "pipe.csv", "questions": ASKED}, "not a regular file"),
        ({"source": "device.log", "questions": ASKED}, "outside the project"),
    ):
        with pytest.raises(ToolError, match=words):
            capped_server.call("jev_map", **given)
