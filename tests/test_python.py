"""The Python API, as a script and a notebook use it."""

import asyncio
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas
import polars
import pytest
from jupyter_client.manager import run_kernel

import jev_plugin
from jev_plugin import AsyncJev, Choice, Jev, Noul, Run, Score
from tests.support.installing import ROOT
from tests.support.samples import MOOD, REFUND, STATE, TEAM, read_csv, write_tickets
from tests.support.session import refused, wait_until

ASKED = {"refund": Noul(REFUND["instructions"]), "team": Choice(TEAM["instructions"], TEAM["criteria"])}
ROWS = [{"id": "a", "text": "Refund my payment"}, {"id": "b", "text": "My parcel is late"}]
MAP_A_TABLE = "from jev_plugin import Jev, Noul\nprint(Jev().map('t.csv', {'q': Noul('Is it late?')}).status)"


@pytest.fixture
def python():
    with Jev() as jev:
        yield jev


def test_the_public_names():
    assert jev_plugin.__all__ == ["AsyncJev", "Choice", "Jev", "JevError", "Noul", "Run", "Score", "__version__"]
    assert all(getattr(jev_plugin, name) for name in jev_plugin.__all__)


def test_the_documented_examples_run_as_a_script_twice_in_a_row(examples, home):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.S | re.M))
    for cost in (r"\d.*e-05", "0"):
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", script], capture_output=True, text=True, check=False
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert re.match(rf"True 0\.\d+ {cost}\n", done.stdout)
        assert "validation Unknown layout 'singel'. Did you mean 'single'?" in done.stdout
        assert done.stdout.endswith("[True, False]\n")
    assert sum(row["jev_status"] in ("corrected", "reviewed") for row in read_csv(examples / "labelled.csv")) == 2


def test_it_works_in_a_notebook_and_shows_a_progress_bar(project):
    write_tickets(project / "t.csv", 30)
    streams = {"stdout": "", "stderr": ""}

    def collect(message):
        if message["msg_type"] == "stream":
            streams[message["content"]["name"]] += message["content"]["text"]

    with run_kernel() as kernel:
        for _ in range(2):
            assert kernel.execute_interactive(MAP_A_TABLE, output_hook=collect)["content"]["status"] == "ok"
    assert streams["stdout"] == "complete\n" * 2
    assert " items/s" in streams["stderr"]


def test_a_terminal_gets_a_progress_bar(project):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    write_tickets(project / "t.csv", 30)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        subprocess.run([sys.executable, "-c", MAP_A_TABLE], stderr=stderr, stdout=subprocess.DEVNULL, check=True)
        assert b" items/s" in shown.read(10_000)


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_stops_the_run_and_keeps_what_was_paid_for(api, jev, project):
    write_tickets(project / "t.csv", 150)
    slowly = os.environ | {"JEV_REQUESTS_PER_S": "10"}
    api.latency_s = 0.3
    command = [sys.executable, "-c", f"import polars\n{MAP_A_TABLE}"]  # Polars changes how signals arrive
    with subprocess.Popen(command, env=slowly, stderr=subprocess.PIPE) as script:
        wait_until(lambda: api.totals.requests > 40)
        script.send_signal(signal.SIGINT)
        assert script.communicate()[1].endswith(b"KeyboardInterrupt\n")
    assert jev.history(id=jev.history()["calls"][0]["id"])["run"]["status"] == "stopped"
    assert 30 < jev.sql("SELECT count(*) FROM answers")[0][0] < 100
    assert jev.sql("SELECT count(*) FROM ledger")[0][0] >= api.totals.requests
    assert jev.sql("SELECT count(*) FROM reservations") == [(0,)]


def test_it_shares_the_cache_the_history_the_masking_and_the_budget(python, jev, api, monkeypatch):
    state = "Refund it: postgres://app:hunter2pass@db/main"
    result = python.ask(state, ASKED)
    assert "hunter2pass" not in json.dumps(api.received[-1][1])
    assert jev.ask(state, {"refund": REFUND, "team": TEAM})["bridge"]["cached"]
    assert jev.history(id=result.call_id)["client"] == "python"
    monkeypatch.setenv("JEV_DAILY_BUDGET_USD", str(1.5 * result.cost_usd))
    with Jev() as poorer, refused("budget"):
        poorer.ask(STATE, ASKED)


def test_an_answer_has_a_typed_decision(python):
    answers = python.ask(STATE, ASKED | {"mood": Score(MOOD["instructions"], MOOD["criteria"])}).answers
    assert [type(answer.decision) for answer in answers.values()] == [bool, str, int]
    assert (answers["refund"].decision, answers["team"].decision) == (True, "billing")
    assert answers["team"].value == answers["team"].probabilities["billing"]


def test_the_arguments_replace_the_settings(api, tmp_path, home, monkeypatch):
    api.key = "the-key-of-this-script"
    monkeypatch.delenv("TYPESAFE_BASE_URL")
    (folder := tmp_path / "elsewhere").mkdir()
    write_tickets(folder / "t.csv", 2)
    with Jev(home=tmp_path / "own", api_key=api.key, base_url=api.url, project=folder) as jev:
        assert jev.map("t.csv", ASKED).counts.judged == 2
    assert (tmp_path / "own" / "jev.db").exists()
    assert not home.exists()


@pytest.mark.parametrize(
    "make", [list, iter, pandas.DataFrame, polars.DataFrame], ids=["list", "generator", "pandas", "polars"]
)
def test_any_rows_give_records_with_an_exports_columns(python, project, make):
    run = python.map(make(ROWS), ASKED, fields=["text"])
    assert isinstance(run, Run)
    run.export(project / "out.csv")
    frame = pandas.DataFrame(run.to_records())
    assert frame.astype(str).to_dict("records") == read_csv(project / "out.csv")
    assert [record["id"] for record in run.to_records(where=["jev_team=shipping"])] == ["b"]
    assert [(item.ref, item.value, item.answers["refund"].decision) for item in run] == [
        ("a", ROWS[0], True),
        ("b", ROWS[1], False),
    ]


def test_rows_may_come_from_a_database_cursor(python):
    with closing(sqlite3.connect(":memory:")) as database:
        rows = (text for (text,) in database.execute("VALUES ('Refund my payment'), ('Hello')"))
        assert python.map(rows, ASKED).counts.judged == 2


def test_neither_pandas_nor_polars_is_imported():
    script = "import sys, jev_plugin as j; j.Jev().map(['a'], {'q': j.Noul('Is it?')}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "polars", "numpy", "mcp"} & set(loaded)


def test_a_failed_item_makes_the_run_partial_and_raises_nothing(python, api):
    api.faults.blocked_text = "curl"
    run = python.map(["fine", "curl it"], ASKED)
    _, failed = run
    assert (run.status, failed.error["kind"], failed.answers) == ("partial", "blocked", {})


def test_a_review_from_python_is_a_persons_and_shows_in_a_run_that_is_open(python):
    run = python.map(ROWS, ASKED)
    assert python.review(run_id=run.id, items=[{"ref": "a", "expected": {"team": "technical"}}]).by == "person"
    for opened in (run, python.run(run.id)):
        answer = next(iter(opened)).answers["team"]
        assert (answer.decision, answer.review) == ("technical", "corrected")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"layout": "singel"}, "Did you mean 'single'"),
        ({"feilds": ["text"]}, "Did you mean 'fields'"),
        ({"limit": 0}, "limit"),
        ({"max_cost_usd": "much"}, "max_cost_usd"),
    ],
)
def test_options_check_themselves_before_anything_is_sent(python, api, options, words):
    with refused("validation", words):
        python.map(ROWS, ASKED, **options)
    assert api.totals.requests == 0


def test_both_kinds_work_inside_a_running_loop_and_in_a_second_one(python):
    session = AsyncJev()

    async def ask_both(state):
        return python.ask(state, ASKED, cache=False).model, (await session.ask(state, ASKED, cache=False)).model

    assert {*asyncio.run(ask_both("a")), *asyncio.run(ask_both("b"))} == {"jev-1.14.0-simulated"}
    asyncio.run(session.close())


def test_a_jev_that_is_dropped_closes_itself_whichever_thread_collects_it(jev):
    script = """
import gc, threading
from jev_plugin import Jev, Noul
for n in range(40):
    holder = [Jev()]
    holder.append(holder)
    holder[0].map([f"text {n}"], {"q": Noul("Is it?")})
del holder
while threading.active_count() > 1:
    gc.collect()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=True)
    assert (done.stderr, jev.history()["total"]) == (b"", 40)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_forked_process_leaves_its_parents_connections_open(tmp_path):
    script = """
import gc, os, sqlite3, sys
from jev_plugin.store.database import _Connection
connection = sqlite3.connect(sys.argv[1], factory=_Connection)
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
before = os.listdir("/dev/fd")
del connection
gc.collect()
assert os.listdir("/dev/fd") == before
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.db"], timeout=60, check=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_forked_process_is_refused_and_does_not_hang():
    script = """
import os
from jev_plugin import Jev, Noul
jev = Jev()
jev.ask("a", {"q": Noul("Is it?")})
os.wait() if os.fork() else jev.ask("b", {"q": Noul("Is it?")})
"""
    assert (
        b"was forked"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=True).stderr
    )


def test_a_run_that_is_held_while_the_history_is_cleared_never_empties_its_file(python, cli, project):
    run = python.map(ROWS, ASKED, out="out.csv")
    python.review(run_id=run.id, items=[{"ref": "a", "verdict": "correct"}])
    cli("clear-history")
    for read in (lambda: run.export("out.csv"), run.to_records):
        with refused("validation", "pruned"):
            read()
    assert [row["jev_status"] for row in read_csv(project / "out.csv")] == ["judged", "judged"]


def test_a_run_opened_later_has_a_masked_copy_of_its_rows(python):
    run = python.run(python.map(ROWS, ASKED, fields=["text"]).id)
    assert list(run.to_records()[0])[:4] == ["ref", "id", "text", "jev_refund"]


def test_a_decision_in_a_condition_is_read_as_a_label_is(python):
    run = python.map([*ROWS, {"id": "c", "text": ""}], ASKED, fields=["text"])
    for condition, ids in (("jev_refund=True", "a"), ("jev_team='Shipping'", "b"), ("jev_status=skipped", "c")):
        assert [record["id"] for record in run.to_records(condition)] == [ids]
    with refused("validation", "Did you mean 'billing'"):
        run.to_records("jev_team=biling")


def test_values_from_a_frame_serve_as_options_questions_states_and_labels(python, api):
    frame = pandas.DataFrame({"text": ["Refund me", "Hello"], "team": ["billing", "other"], "n": [1, 2]})
    frame["band"] = pandas.cut(frame.n, 2)
    questions = {"team": Choice("Which?", frame.team.unique()), "n": Choice("Which?", {1: "One", 2: "Two"})}
    run = python.map(frame, questions, fields=frame.columns[:1], limit=frame.n.max())
    review = python.review(run_id=run.id, items=[{"ref": frame.n[0], "expected": {"n": frame.n[1]}}])
    assert (review.reviewed, run.to_records()[0]["jev_n"]) == (1, "2")
    python.ask({"on": pandas.Timestamp("2026-12-01"), "n": frame.n[0]}, ASKED)
    assert api.received[-1][1]["state"] == {"on": "2026-12-01T00:00:00", "n": 1}
    with refused("validation", "items.0.photo"):
        python.map([{"photo": b"\\xff"}], ASKED)
    for mistake in (
        lambda: python.run(run),
        lambda: run.to_records(7),
        lambda: run.summary("x"),
        lambda: run.export(None),
    ):
        with refused("validation"):
            mistake()
