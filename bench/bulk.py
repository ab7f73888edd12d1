"""Many items, with 150 ms of latency and the real rate limits, and then with no limits at ten times the size."""

import json
import random
import time

from bench.harness import REAL_LIMITS, heading, new_user, peak_megabytes, row, timed
from bench.peers import BATCH, classify, classify_one
from tests.support.samples import REFUND, STATE, TEAM, tickets, write_tickets

ROWS = {"source": "t.csv", "fields": ["text"], "questions": {"team": TEAM}, "max_cost_usd": 100}
_CODE = "def handle_{0}(request):\n    return send(request, attempts={0})\n\n"


def run(peers):
    heading("3,000 rows, one 3-option question", "Seconds", "Jev tokens", "Tool calls", "Agent's characters")
    _rows_by_reference()
    for peer in peers:
        if peer.ask is classify_one:
            _rows_typed_in(peer)
    heading("Work", "Seconds", "The rate limit's floor", "Ratio")
    _against_the_floor("2,000 source files of mixed sizes", _write_files, "jev_map")
    _against_the_floor("1,000 evaluation cases", _write_cases, "jev_eval")
    heading("Limits off", "Seconds", "Again, cached", "Export", "Peak MB", "Ask beside it: median, worst ms")
    for count in (30_000, 300_000):
        _without_limits(count)


def _rows_by_reference():
    with new_user(*REAL_LIMITS) as user, user.server() as server:
        write_tickets(user.project / "t.csv", 3000)
        for name in ("jev", "jev, the same call again"):
            before, server.characters = user.billed()["input_tokens"], 0
            seconds, result = timed(lambda: server.call("jev_map", **ROWS))
            assert result["counts"]["judged"] == 3000
            row(name, seconds, user.billed()["input_tokens"] - before, 1, server.characters)


def _rows_typed_in(peer):
    texts = [text for text, _ in tickets(3000)]
    batches = [texts[start : start + BATCH] for start in range(0, len(texts), BATCH)]
    with new_user(*REAL_LIMITS) as user, peer.server(user) as server:
        seconds, _ = timed(lambda: [classify(server, batch, TEAM) for batch in batches])
        row(peer.name, seconds, user.billed()["input_tokens"], len(batches), server.characters)


def _write_files(project):
    dice = random.Random(0)
    for number in range(2000):
        functions = 1 + int(dice.lognormvariate(2.5, 1.3))
        (project / f"m{number}.py").write_text("".join(map(_CODE.format, range(functions))), encoding="utf-8")
    return {"source": "*.py", "questions": {"q": {"type": "noul", "instructions": "Does `item` retry a request?"}}}


def _write_cases(project):
    expected = {"type": "noul", "min": 0.5, "max": 1}
    cases = ({"id": text, "state": text, "question": REFUND, "expected": expected} for text, _ in tickets(1000))
    (project / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)), encoding="utf-8")
    return {"cases": "cases.jsonl"}


def _against_the_floor(name, prepare, tool):
    with new_user(*REAL_LIMITS) as user, user.server() as server:
        arguments = prepare(user.project)
        seconds, result = timed(lambda: server.call(tool, **arguments))
        assert result["status"] == "complete"
        billed = user.billed()
        floor = max(billed["billed_requests"] / 80, billed["input_tokens"] / 100_000)
        row(name, seconds, floor, seconds / floor)


def _without_limits(count):
    with new_user() as user, user.server() as server:
        write_tickets(user.project / "t.csv", count)
        seconds, result = timed(lambda: server.call("jev_map", **ROWS))
        assert result["counts"]["judged"] == count
        peak = peak_megabytes(server.process)
        again, _ = timed(lambda: server.call("jev_map", **ROWS))
        export, _ = timed(lambda: server.call("jev_results", run_id=result["run_id"], out="out.csv"))
        waits = asks_beside_a_map(server, cache=False)
        row(f"{count:,} rows", seconds, again, export, peak, f"{waits[len(waits) // 2]:.0f}, {waits[-1]:.0f}")


def asks_beside_a_map(server, **arguments):
    """The milliseconds of each live ask, in order of length."""
    mapping, waits = server.start_call("jev_map", **ROWS, **arguments), []
    while not server.has_replied(mapping):
        seconds, _ = timed(lambda: server.call("jev_ask", state=f"{STATE} {len(waits)}", questions={"q": REFUND}))
        waits.append(1000 * seconds)
        time.sleep(0.05)
    assert server.result_of(mapping)["status"] == "complete"
    return sorted(waits)
