"""jev demo: draft, map, audit, estimate and tune, on the shipped tickets."""

import csv
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import msgspec

from jev_plugin.cli import eval_views, finding_views, views
from jev_plugin.cli.invocation import run_job
from jev_plugin.cli.terminal import lines, say
from jev_plugin.config.keys import find_key
from jev_plugin.config.settings import Settings
from jev_plugin.config.shipped_files import shipped
from jev_plugin.model.formatting import money
from jev_plugin.model.questions import Noul
from jev_plugin.session import AsyncJev
from jev_plugin.simulator import Simulator

_DRAFT = {"draft": Noul("Is it urgent, and does it ask for a refund?")}
_AUDITED = 40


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

    draft = await jev.map("tickets.csv", _DRAFT, fields=["text"], dry_run=True)
    price = f"{draft.counts.total} tickets would cost about {money(draft.estimate.cost_usd)}. Nothing was sent."
    step(f"1. Check a draft for free: {_DRAFT['draft'].instructions!r}", lines(price, *draft.warnings))

    run = await jev.map("tickets.csv", set="triage")
    step("2. Map the better questions of the set triage over tickets.csv", views.mapped(run.summary(top=3).to_json()))

    grouped = run.results(question="urgent", where=["status=open"], by=["product"])
    step("3. Count the urgent ones among the open tickets, by product", finding_views.groups(grouped.to_json()))

    drawn = run.results(order="audit", limit=_AUDITED).items or []
    truth = _labels_of_the_example(jev.scope.workspace.root)
    labels = [{"ref": item.ref, "expected": truth[item.ref]} for item in drawn]
    reviewed = await jev.review(run_id=run.id, items=labels, by="agent")
    step("4. Audit a random sample, here with the example's own labels", views.reviewed(reviewed.to_json()))

    estimated = run.results(question="urgent", estimate=True)
    step("5. Estimate the true share of urgent tickets", finding_views.estimate(estimated.to_json()["estimate"]))

    tuning = await jev.evaluate(f"reviews:{run.id}", set="triage", tune=True, precision=0.8, cache=True)
    saved = map(eval_views.tuned, msgspec.to_builtins(tuning.tuned))
    step("6. Tune thresholds on the same labels", lines(*saved, *tuning.warnings))

    again = await jev.map("tickets.csv", set="triage")
    gates = [
        f"{name}: {', '.join(f'{count} {gate}' for gate, count in summary.gates.items())}"
        for name, summary in again.summary().summary.items()
        if summary.gates
    ]
    cost = f"{again.counts.cached} items came from the cache; it cost {money(again.cost_usd)}."
    step("7. Map again, with the thresholds", lines(*gates, cost))


def _labels_of_the_example(folder: Path) -> dict[str, dict[str, str]]:
    with (folder / "tickets-labelled.csv").open(encoding="utf-8", newline="") as file:
        rows = enumerate(csv.DictReader(file), 2)
        return {f"tickets.csv:{line}": {"team": row["team"], "urgent": row["urgent"]} for line, row in rows}
