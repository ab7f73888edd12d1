"""This tree beside the released version. The two take turns, and each figure is a median of three rounds."""

import statistics
import tempfile
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from bench.bulk import ROWS, asks_beside_a_map
from bench.calls import ask_jev
from bench.harness import REAL_LIMITS, heading, median_ms, new_user, peak_megabytes, row, timed
from tests.support.mcp_client import JEV, ToolError
from tests.support.release import released_jev
from tests.support.samples import REFUND, STATE, TEAM, tickets, write_tickets

_ROUNDS = 3


def run(_peers):
    with tempfile.TemporaryDirectory() as folder:
        versions = [released_jev(Path(folder)), [JEV]]
        heading("Work", "0.1.0", "Now", "Ratio")
        for measure in (_calls, _rows, _files, _rate_limited, _largest, _too_many):
            samples = defaultdict(lambda: ([], []))
            for _ in range(_ROUNDS):
                for side, jev in enumerate(versions):
                    for name, figure in measure([*jev, "serve"]):
                        samples[name][side].append(figure)
            for name, sides in samples.items():
                before, now = map(statistics.median, sides)
                row(name, before, now, now / before)


def _processor_seconds(server, tool, **arguments):
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    result = server.call(tool, **arguments)
    return sum(process.cpu_times()[:2]) - before, result


def _calls(command):
    with new_user() as user:

        def start():
            server = user.server(command=command)
            seconds, _ = timed(server.connect)
            server.close()
            return 1000 * seconds

        yield "Start-up, ms", statistics.median(start() for _ in range(5))
        with user.server(command=command) as server:
            yield "A cached ask, ms", median_ms(partial(ask_jev, server, STATE, TEAM), 2000)
            texts = (text for text, _ in tickets(500))
            yield "A live ask, ms", median_ms(lambda: ask_jev(server, next(texts), TEAM), 500)


def _rows(command):
    with new_user() as user, user.server(command=command) as server:
        write_tickets(user.project / "t.csv", 100_000)
        seconds, result = _processor_seconds(server, "jev_map", **ROWS)
        assert result["counts"]["judged"] == 100_000
        yield "100,000 rows, live: the server's processor time, s", seconds
        seconds, result = timed(lambda: server.call("jev_map", **ROWS))
        assert result["requests"] == 0
        yield "The same again, cached, s", seconds
        yield "Their export, s", timed(lambda: server.call("jev_results", run_id=result["run_id"], out="out.csv"))[0]


def _files(command):
    with new_user() as user, user.server(command=command) as server:
        for number, (text, _) in enumerate(tickets(20_000)):
            (folder := user.project / str(number // 100)).mkdir(exist_ok=True)
            (folder / f"{number}.py").write_text(f"def handle():\n    return {text!r}\n" * 10, encoding="utf-8")
        seconds, result = timed(lambda: server.call("jev_map", source="**/*.py", questions={"q": REFUND}, dry_run=True))
        assert result["counts"]["total"] == 20_000
        yield "A dry run of 20,000 files, s", seconds


def _rate_limited(command):
    with new_user(*REAL_LIMITS) as user, user.server(command=command) as server:
        write_tickets(user.project / "t.csv", 3000)
        yield "3,000 rows under the rate limits, s", timed(lambda: server.call("jev_map", **ROWS))[0]


def _largest(command):
    with new_user() as user, user.server(command=command) as server:
        write_tickets(user.project / "t.csv", 300_000)
        ask_jev(server, STATE, TEAM)
        yield "The slowest ask beside a map of 300,000 rows, ms", asks_beside_a_map(server)[-1]
        yield "That server's peak memory, MB", peak_megabytes(server.process)


def _too_many(command):
    with new_user() as user, user.server(command=command) as server:
        write_tickets(user.project / "t.csv", 1_000_001)

        def be_refused():
            with suppress(ToolError):
                raise AssertionError(server.call("jev_map", **ROWS))

        yield "Refusing 1,000,001 rows, s", timed(be_refused)[0]
