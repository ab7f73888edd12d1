"""Large and unusual inputs with an instant API, beside the peers wherever they take the same input."""

import gzip
import http.client
import inspect
import itertools
import json
import sqlite3
from contextlib import ExitStack, closing
from functools import partial

import openpyxl

from bench.calls import ask_jev
from bench.harness import heading, median_ms, new_user, peak_megabytes, row, timed
from tests.support.mcp_client import ToolError
from tests.support.samples import REFUND, STATE, TEAM, tickets, write_tickets

_MANY_OPTIONS = TEAM | {"criteria": {f"intent_{n}": f"The customer asks about topic {n}" for n in range(255)}}
_ASKS = {
    "A document of 60,000 characters": (
        (f"{STATE} The courier never rang, and I am still waiting.\n" * 750)[:60_000],
        TEAM,
    ),
    "Source code, 60,000 characters": (inspect.getsource(http.client)[:60_000], TEAM),
    "Japanese, 10,000 characters": ("先月の請求書が届いていません。至急確認を。" * 476, TEAM),
    "255 options": (STATE, _MANY_OPTIONS),
}
_numbers = itertools.count()


def run(peers):
    with new_user() as user, ExitStack() as stack:
        askers = [partial(ask_jev, ours := stack.enter_context(user.server()))]
        askers += [partial(peer.ask, stack.enter_context(peer.server(user))) for peer in peers]
        heading("One ask: live / cached, ms", "jev", *(peer.name for peer in peers))
        for name, (text, question) in _ASKS.items():
            row(name, *(_live_and_cached(lambda state, ask=ask, q=question: ask(state, q), text) for ask in askers))
        questions = {f"q{n}": {"type": "noul", "instructions": f"Is it about topic {n}?"} for n in range(500)}
        asked = _live_and_cached(lambda state: ours.call("jev_ask", state=state, questions=questions), STATE)
        row("500 questions", asked, *["cannot"] * len(peers))

    heading("One map", "Dry run, s", "Run, s", "Again, s", "Peak MB")
    for name, prepare in (
        ("50,000 files, beside 50,000 ignored ones", _tree),
        ("100,000 log lines", _log),
        ("50,000 rows of xlsx", _workbook),
        ("100,000 rows of JSONL", _json_lines),
        ("100,000 rows of SQLite", _database),
        ("100,000 rows of CSV, as .gz", _packed_table),
        ("A diff of 10,000 hunks", _diff),
        ("One document of 10 MB", _document),
    ):
        with new_user() as user, user.server() as server:
            call = partial(
                server.call, "jev_map", source=prepare(user.project), questions={"q": REFUND}, max_cost_usd=100
            )
            row(
                name,
                *(timed(partial(call, dry_run=dry))[0] for dry in (True, False, False)),
                peak_megabytes(server.process),
            )


def _live_and_cached(ask, text):
    try:
        live = median_ms(lambda: ask(f"{next(_numbers)} {text}"))
        return f"{live:.1f} / {median_ms(lambda: ask(text)):.1f}"
    except ToolError, KeyError:
        return "refused"


def _tree(project):
    (project / ".gitignore").write_text("node_modules/\n*.log\n", encoding="utf-8")
    for top, number in itertools.product(("src", "node_modules"), range(50_000)):
        (folder := project / top / str(number // 100)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.js").write_text(f"export const value = {number};\n", encoding="utf-8")
    return "**/*.js"


def _write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path.name


def _log(project):
    return _write(project / "a.log", (f"2027-01-02T10:00:00Z INFO worker {text}" for text, _ in tickets(100_000)))


def _json_lines(project):
    return _write(project / "a.jsonl", (json.dumps({"text": text, "tags": ["web"]}) for text, _ in tickets(100_000)))


def _database(project):
    with closing(sqlite3.connect(project / "a.sqlite")) as database, database:
        database.execute("CREATE TABLE tickets (text, team)")
        database.executemany("INSERT INTO tickets VALUES (?, ?)", tickets(100_000))
    return "a.sqlite"


def _packed_table(project):
    (project / "a.csv.gz").write_bytes(gzip.compress(write_tickets(project / "a.csv", 100_000).read_bytes()))
    return "a.csv.gz"


def _diff(project):
    return _write(
        project / "a.diff", (f"--- a/{n}.py\n+++ b/{n}.py\n@@ -1 +1 @@\n-a = 0\n+a = {n}" for n in range(10_000))
    )


def _document(project):
    return _write(project / "a.md", (text for text, _ in tickets(260_000)))


def _workbook(project):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in (("text", "team"), *tickets(50_000)):
        sheet.append(cells)
    book.save(project / "a.xlsx")
    return "a.xlsx"
