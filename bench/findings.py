"""Queries of a run with columns and an audit, small and large, and the pairing of two tables."""

import random
from datetime import datetime, timedelta
from functools import partial

from bench.harness import heading, median_ms, new_user, peak_megabytes, row, timed
from jev_plugin.jsontext import encode
from tests.support.samples import REFUND, TEAM, tickets, write_csv

_QUERIES = {
    "`where` on a column": {"where": ["status=open"]},
    "`where` on timestamps": {"where": ["created>=2026-07-01"]},
    "`where` on numbers": {"where": ["amount>250"]},
    "`where` on all the text": {"where": ["item~courier"]},
    "`where` on a probability": {"where": ["jev_refund_p>=0.7"]},
    "`where` on two columns and an answer": {"where": ["status=open", "created>=2026-07-01", "jev_refund=yes"]},
    "`columns`": {"columns": ["product", "created"]},
    "`by` a column": {"by": ["product"]},
    "`by` a column and a month": {"by": ["product", "created:month"]},
    "`by` another question": {"by": ["jev_refund"]},
    "`estimate`": {"estimate": True},
    "`order: audit`": {"order": "audit"},
}


def run(_peers):
    small, large = _queries(3_000), _queries(300_000)
    heading("`jev_results`", "3,000 rows, ms", "300,000 rows, ms", "Characters")
    for name in small:
        row(name, small[name][0], *large[name])
    heading("Pairing, in a dry run", "Pairs", "Seconds", "Peak MB")
    for size in (2_000, 20_000):
        row(f"{size:,} against {size:,} product titles", *_pairing(size))


def write_table(path, size):
    dice, start = random.Random(0), datetime(2026, 1, 1)
    rows = (
        (
            f"T-{number}",
            text,
            dice.choice(["open", "closed", "pending"]),
            f"Product {dice.randrange(40)}",
            start + timedelta(seconds=dice.randrange(365 * 86_400)),
            dice.randrange(50_000) / 100,
        )
        for number, (text, _) in enumerate(tickets(size))
    )
    write_csv(path, [("id", "text", "status", "product", "created", "amount"), *rows])


def _queries(size):
    with new_user() as user, user.server() as server:
        write_table(user.project / "t.csv", size)
        mapped = partial(server.call, "jev_map", source="t.csv", fields=["text"], max_cost_usd=100)
        reworded = TEAM | {"criteria": TEAM["criteria"] | {"billing": "Refund, payment"}}
        old_id = mapped(questions={"team": reworded})["run_id"]
        run_id = mapped(questions={"team": TEAM, "refund": REFUND})["run_id"]
        results = partial(server.call, "jev_results", run_id=run_id)
        drawn = results(order="audit", limit=150, excerpt=0)["items"]
        labels = [{"ref": item["ref"], "expected": {"team": item["answer"], "refund": False}} for item in drawn]
        server.call("jev_review", run_id=run_id, items=labels)
        queries = _QUERIES | {"`changed_from`": {"changed_from": old_id}}
        return {
            name: (median_ms(partial(results, **query)), len(encode(results(**query))))
            for name, query in queries.items()
        }


def _pairing(size):
    dice = random.Random(0)
    words = ["".join(dice.choices("abcdefghiklmnoprstuvw", k=dice.randint(3, 9))) for _ in range(5_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    titles = [[*dice.choices(words, weights, k=8), f"X{dice.randrange(10**5)}"] for _ in range(size)]
    with new_user() as user, user.server() as server:
        write_csv(user.project / "a.csv", [["title"], *([" ".join(title)] for title in titles)])
        write_csv(user.project / "b.csv", [["title"], *([" ".join(dice.sample(title, 6))] for title in titles)])
        seconds, result = timed(lambda: server.call("jev_map", source="a.csv", against="b.csv", dry_run=True))
        return result["counts"]["to_judge"], seconds, peak_megabytes(server.process)
