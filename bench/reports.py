"""Every report, command, hook and dashboard view: on a new database, and on a very full one."""

import json
import secrets
import sqlite3
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import httpx
from msgspec.structs import astuple

from bench.bulk import ROWS
from bench.calls import ask_jev
from bench.harness import heading, median_ms, new_user, row
from jev_plugin.clock import local_day
from jev_plugin.store.ledger import Charge
from tests.support.browser import dashboard
from tests.support.installing import start_hook
from tests.support.mcp_client import JEV
from tests.support.samples import REFUND, STATE, TEAM, tickets, write_csv, write_tickets

_WEEK_MS = 7 * 86_400_000


def run(_peers):
    small, large = _measure(items=300, calls=20, rows=0), _measure(items=300_000, calls=9_990, rows=1_000_000)
    heading("Median, ms", "New database", "1,000,000 ledger rows and answers, 10,000 calls, a 300,000-item run")
    for name in small:
        row(name, small[name], large[name])


def _measure(items, calls, rows):
    with new_user() as user, ExitStack() as stack:
        server = stack.enter_context(user.server(TYPESAFE_HISTORY_MAX="20000"))
        write_tickets(user.project / "t.csv", items)
        run_id = server.call("jev_map", **ROWS | {"questions": {"team": TEAM, "refund": REFUND}})["run_id"]
        _audit(server, run_id)
        for text, _ in tickets(calls, seed=1):
            call_id = ask_jev(server, f"{text} {STATE * 10}", TEAM)["bridge"]["call_id"]
        write_csv(user.project / "labelled.csv", [("text", "team"), *tickets(100)])
        (user.project / "set.json").write_text(json.dumps({"team": TEAM}), encoding="utf-8")
        eval_id = server.call("jev_eval", cases="labelled.csv", set="set.json")["eval_id"]
        _fill(Path(user.environment["HOME"], ".jev", "jev.db"), rows)

        link = stack.enter_context(dashboard(env=user.environment))[1]
        browser = stack.enter_context(httpx.Client(base_url=link.split("#")[0], trust_env=False))
        browser.headers["x-jev-token"] = browser.post("/session", content=link.split("=")[1]).json()["token"]
        (data := user.project / "data").mkdir()
        (data / "venv").symlink_to(sys.prefix)

        def view(path, **terms):
            return lambda: browser.get(f"/api{path}", params=terms).raise_for_status()

        tool, command = partial(partial, server.call), partial(partial, user.run, JEV)
        review = [{"ref": f"t.csv:{items}", "verdict": "correct"}]
        actions = {
            "`jev_usage`": tool("jev_usage"),
            "`jev_history`": tool("jev_history"),
            "`jev_history`, searching": tool("jev_history", q="courier never"),
            "`jev_history`, one call": tool("jev_history", id=call_id),
            "`jev_results`, ranked": tool("jev_results", run_id=run_id, question="refund"),
            "`jev_results`, filtered, far in": tool("jev_results", run_id=run_id, answer="billing", offset=items // 4),
            "`jev_results`, ranked, far in": tool("jev_results", run_id=run_id, order="top", offset=items // 2),
            "`jev_results`, another threshold": tool("jev_results", run_id=run_id, question="refund", threshold=0.8),
            "`jev_results`, audit sample": tool("jev_results", run_id=run_id, order="audit"),
            "`jev_review`, an item": tool("jev_review", run_id=run_id, items=review),
            "`jev_models`": tool("jev_models"),
            "`jev_ask`, cached": partial(ask_jev, server, STATE, TEAM),
            "`jev_ask`, live": lambda: ask_jev(server, secrets.token_hex(), TEAM),
            "Dashboard: overview": view("/"),
            "Dashboard: calls": view("/calls"),
            "Dashboard: a call": view(f"/calls/{call_id}"),
            "Dashboard: a run": view(f"/runs/{run_id}"),
            "Dashboard: a run's two estimates": view(f"/runs/{run_id}/audit"),
            "Dashboard: an evaluation": view(f"/evaluations/{eval_id}"),
            "Dashboard: runs to review": view("/review"),
            "Dashboard: the next to audit": view("/review/next", run=run_id, mode="audit"),
            "Dashboard: the next uncertain": view("/review/next", run=run_id, mode="uncertain"),
            "Dashboard: an item": view(f"/review/{run_id}", at=items // 2),
            "Hook: a large read": tool("hook_large_read", path=str(user.project / "t.csv"), session="s"),
            "Hook: web screen, off": tool("hook_screen_web", response=STATE * 1000),
            "Hook: start": partial(user.run, *start_hook(), CLAUDE_PLUGIN_DATA=str(data)),
            "`jev --version`": command("--version"),
            "`jev ask`, cached": command("ask", "--state", STATE, "--noul", "Is it?"),
            "`jev ask`, live": command("ask", "--state", STATE, "--noul", "Is it?", "--no-cache"),
            "`jev stats`": command("stats"),
            "`jev history`": command("history"),
            "`jev results`": command("results", run_id),
            "`jev review`": command("review", call_id, "--verdict", "correct"),
            "`jev map`, 100 cached rows": command("map", "labelled.csv", "--set", "set.json"),
            "`jev eval run`, 100 cached cases": command("eval", "run", "labelled.csv", "--set", "set.json", "--cache"),
            "`jev doctor`": command("doctor"),
        }
        return {name: median_ms(action) for name, action in actions.items()}


def _audit(server, run_id):
    """With no labels, an estimate would have nothing to work out."""
    for _ in range(5):
        drawn = server.call("jev_results", run_id=run_id, order="audit", limit=30)["items"]
        server.call("jev_review", run_id=run_id, items=[{"ref": item["ref"], "verdict": "correct"} for item in drawn])


def _fill(database, rows):
    """A week of charges, and enough answers to bring the cache to `rows`. Buying them would take an hour."""
    now = int(time.time() * 1000)
    charges = (
        Charge(now - n * _WEEK_MS // rows, f"/project/{n % 5}", "ask", "jev-1.14.0", answered=1, input_tokens=300)
        for n in range(rows)
    )
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        columns = ("day", *Charge.__struct_fields__)
        db.executemany(
            f"INSERT INTO ledger ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
            ((local_day(charge.ts), *astuple(charge)) for charge in charges),
        )
        missing = rows - db.execute("SELECT count(*) FROM answers").fetchone()[0]
        keys = sorted(secrets.token_bytes(16) for _ in range(missing))
        db.executemany(
            "INSERT INTO answers VALUES (?, '[0,0.1,0.8,[]]', 1, 1, ?, ?, NULL)", ((key, now, now) for key in keys)
        )
