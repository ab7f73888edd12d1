"""jev demo: ask, map, review and tune on the shipped tickets."""

import csv
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import msgspec

from jev_plugin.cli import eval_views, views
from jev_plugin.cli.invocation import run_job
from jev_plugin.cli.terminal import lines, say
from jev_plugin.config.keys import find_key
from jev_plugin.config.settings import Settings
from jev_plugin.config.shipped_files import shipped
from jev_plugin.model.formatting import money
from jev_plugin.session import AsyncJev
from jev_plugin.simulator import Simulator

_TICKET = "I was charged twice for my subscription and need the refund today."


@click.command("demo")
def demo_command() -> None:
    """Run the whole loop on the shipped example."""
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
        run_job(lambda jev: _tour(jev, "" if has_key else " [simulated]"))


async def _tour(jev: AsyncJev, mark: str) -> None:
    def step(title: str, text: str) -> None:
        say(f"\n── {title}{mark} ──\n{text}")

    asked = await jev.ask(_TICKET, set="triage")
    step(f"1. Ask about one text: {_TICKET!r}", views.asked(asked.to_json()))

    run = await jev.map("tickets.csv", set="triage")
    step("2. Map the same questions over tickets.csv", views.mapped(run.summary(top=3).to_json()))

    doubtful = run.results(question="team", order="uncertain", limit=3).items or []
    with (jev.scope.workspace.root / "tickets-labelled.csv").open(encoding="utf-8", newline="") as file:
        teams = {f"tickets.csv:{line}": row["team"] for line, row in enumerate(csv.DictReader(file), 2)}
    labels = [{"ref": item.ref, "expected": {"team": teams[item.ref]}} for item in doubtful]
    reviewed = await jev.review(run_id=run.id, items=labels, by="agent")
    step("3. Review the least certain, here from the example's own labels", views.reviewed(reviewed.to_json()))

    tuning = await jev.evaluate("tickets-labelled.csv", set="triage", tune=True, precision=0.8, cache=True)
    saved = map(eval_views.tuned, msgspec.to_builtins(tuning.tuned))
    step("4. Tune thresholds on those labels", lines(*saved, *tuning.warnings))

    again = await jev.map("tickets.csv", set="triage")
    gates = [
        f"{name}: {', '.join(f'{count} {gate}' for gate, count in summary.gates.items())}"
        for name, summary in again.summary().summary.items()
        if summary.gates
    ]
    cost = f"{again.counts.cached} items came from the cache; it cost {money(again.cost_usd)}."
    step("5. Map again, with the thresholds", lines(*gates, cost))
