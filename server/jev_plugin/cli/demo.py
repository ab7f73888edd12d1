"""jev demo: ask, map, review and tune on the shipped tickets."""

import csv
import os
import shutil
import tempfile
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from jev_plugin.asking import ask
from jev_plugin.bulk.mapping import MapOptions, map_items
from jev_plugin.bulk.results import Query, results
from jev_plugin.cli import eval_views, views
from jev_plugin.cli.invocation import run_job
from jev_plugin.cli.terminal import lines, money, say
from jev_plugin.config.keys import find_key
from jev_plugin.config.settings import Settings
from jev_plugin.config.shipped_files import shipped
from jev_plugin.evals.evaluation import EvalOptions, evaluate
from jev_plugin.judge import Judge
from jev_plugin.reports.review import review
from jev_plugin.simulator import Simulator

_TICKET = "I was charged twice for my subscription and need the refund today."


def run_demo(_flags: Namespace) -> None:
    has_key = find_key(Settings.load()) is not None
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        os.environ["CLAUDE_PROJECT_DIR"] = str(shutil.copytree(shipped("examples"), scratch / "jev-demo"))
        if has_key:
            say("A key was found, so this uses the real API. It costs under a cent.")
        else:
            simulator = stack.enter_context(Simulator(latency_s=0.05))
            for name in [name for name in os.environ if name.startswith(("TYPESAFE_", "JEV_"))]:
                del os.environ[name]
            os.environ.update(JEV_HOME=str(scratch / "home"), TYPESAFE_BASE_URL=simulator.url)
            say(
                "No key was found, so this uses the simulator in a throwaway home. Its answers are word overlap, "
                "not Jev's."
            )
        run_job(lambda judge: _tour(judge, "" if has_key else " [simulated]"))


async def _tour(judge: Judge, mark: str) -> None:
    def step(title: str, text: str) -> None:
        say(f"\n── {title}{mark} ──\n{text}")

    step(f"1. Ask about one text: {_TICKET!r}", views.asked(await ask(judge, _TICKET, set_name="triage")))

    options = MapOptions(source="tickets.csv", set="triage", top=3)
    run = await map_items(judge, options)
    step("2. Map the same questions over tickets.csv", views.mapped(run))

    doubtful = results(judge, Query(run["run_id"], "team", order="uncertain", limit=3))["items"]
    with (judge.workspace.root / "tickets-labelled.csv").open(encoding="utf-8", newline="") as file:
        teams = {f"tickets.csv:{line}": row["team"] for line, row in enumerate(csv.DictReader(file), 2)}
    items = [{"ref": row["ref"], "expected": {"team": teams[row["ref"]]}} for row in doubtful]
    reviewed = review(judge, {"run_id": run["run_id"], "items": items}, "agent")
    step("3. Review the least certain, here from the example's own labels", views.reviewed(reviewed))

    tuning = await evaluate(judge, EvalOptions("tickets-labelled.csv", "triage", tune=True, precision=0.8, cache=True))
    step(
        "4. Tune thresholds on those labels",
        lines(*map(eval_views.tuned, tuning.report.get("tuned", ())), *tuning.report.get("warnings", ())),
    )

    again = await map_items(judge, replace(options, top=0))
    gates = [
        f"{name}: {', '.join(f'{count} {gate}' for gate, count in each['gates'].items())}"
        for name, each in again["summary"].items()
        if "gates" in each
    ]
    step(
        "5. Map again, with the thresholds",
        lines(
            *gates,
            f"{again['counts']['cached']} items came from the cache; it cost {money(again['cost_usd'])}.",
        ),
    )
