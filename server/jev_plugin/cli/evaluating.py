"""jev eval validate, run, tune, compare and export."""

import sys
from typing import Any

import click
import msgspec

from jev_plugin.cli import eval_views, views
from jev_plugin.cli.flags import Command, flags_of, given, json_flag, pairs_flag
from jev_plugin.cli.invocation import run_job, show, with_session
from jev_plugin.cli.terminal import say
from jev_plugin.errors import invalid
from jev_plugin.evals.comparison import compare
from jev_plugin.evals.evaluation import load_baseline
from jev_plugin.evals.report import Evaluation
from jev_plugin.formats.bridge_export import ExportCounts, bridge_line
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.options import EvalOptions
from jev_plugin.results.outputs import Output
from jev_plugin.reviews.labelled import labelled_texts
from jev_plugin.session import AsyncJev
from jev_plugin.sources.atomic_file import replacing

_NEVER_FLAGS = ("cases", "questions", "context", "labels", "label_map", "tune", "dry_run")


def _label_flags(command: Command) -> Command:
    columns = "Where a question's labels are; default: the column of its name. Wordings that share one are ranked."
    values = "What a label's value means; * stands for all others, and no answer leaves its rows out"
    command = pairs_flag("--label-map", "label_map", "VALUE=ANSWER", values)(command)
    return pairs_flag("--label", "labels", "QUESTION=COLUMN", columns)(command)


@click.group("eval")
def eval_group() -> None:
    """Measure, compare and tune on labelled cases.

    CASES is a case file, a labelled table, reviews or reviews:RUN_ID.
    """


@eval_group.command("validate")
@click.argument("cases")
@_label_flags
@flags_of(EvalOptions, but=(*_NEVER_FLAGS, "model", "cache", "precision", "recall", "baseline", "out"))
@json_flag
def validate_command(cases: str, as_json: bool, **flags: Any) -> int:
    """Check a case file offline."""
    report = run_job(lambda jev: jev.evaluate(cases, dry_run=True, **given(flags)))
    show(report.to_json(), eval_views.validated, as_json=as_json)
    return 0 if report.status == "valid" else 1


@eval_group.command("run")
@click.argument("cases")
@_label_flags
@flags_of(EvalOptions, but=(*_NEVER_FLAGS, "recall"))
@json_flag
def run_command(cases: str, as_json: bool, **flags: Any) -> int:
    """Ask the cases: JSONL on stdout, a report on stderr.

    A case that fails is a measurement. Only an error, or doing worse than a baseline, is exit status 1.
    """
    report = _evaluate(cases, flags)
    print("\n".join(map(encode, [report.to_json()] if as_json else report.baseline())), flush=True)
    if not as_json:
        say(eval_views.evaluated(report.to_json()), sys.stderr)
    is_worse = report.against_baseline is not None and report.against_baseline.fails
    return 1 if report.status != "complete" or is_worse else 0


@eval_group.command("tune")
@click.argument("cases")
@click.option("--set", metavar="NAME|FILE", required=True, help="The question set that gets the thresholds")
@_label_flags
@flags_of(EvalOptions, but=(*_NEVER_FLAGS, "set", "baseline", "out"))
@json_flag
def tune_command(cases: str, as_json: bool, **flags: Any) -> int:
    """Pick thresholds that the labels can guarantee, and save them in the set."""
    report = _evaluate(cases, flags | {"tune": True})
    show(report.to_json(), eval_views.evaluated, as_json=as_json)
    return 0 if report.status == "complete" else 1


@eval_group.command("compare")
@click.argument("sides", nargs=2, metavar="A B")
@click.option(
    "--by", type=click.Choice(["model", "set"]), help="A and B are models or sets: run --cases both ways first"
)
@click.option("--cases")
@click.option("--strict", is_flag=True, help="Exit 1 if any case broke")
@_label_flags
@flags_of(EvalOptions, but=(*_NEVER_FLAGS, "recall", "baseline", "out"))
@json_flag
def compare_command(
    sides: tuple[str, str], by: str | None, cases: str | None, strict: bool, as_json: bool, **flags: Any
) -> int:
    """Compare two baselines or eval ids. Exits 1 if B is worse or incomplete."""
    if by and cases:
        before, after = (_evaluate(cases, flags | {by: side}).lines for side in sides)
    elif by or cases:
        raise click.UsageError("--by and --cases go together.")
    else:
        before, after = with_session(
            lambda jev: [load_baseline(jev.store, jev.scope.workspace, None, side) for side in sides]
        )
    result = compare(before, after)
    show(msgspec.to_builtins(result), eval_views.compared, as_json=as_json)
    return 1 if result.fails or (strict and result.broke) else 0


@eval_group.command("export")
@click.argument("call_id", metavar="[ID]", required=False)
@click.option("--all", "all_projects", is_flag=True, help="Every project, not only this one")
@click.option("--out", metavar="FILE", help="Default: standard output")
def export_command(call_id: str | None, all_projects: bool, out: str | None) -> None:
    """Write your reviews as cases: all of them, or those of one run or call."""

    def export(jev: AsyncJev) -> ExportCounts:
        call = jev.find_call(call_id) if call_id else None
        labelled = labelled_texts(jev.store, None if all_projects else jev.project.name, call)
        lines = map(bridge_line, labelled.texts)
        if out is None:
            sys.stdout.writelines(encode(line) + "\n" for line in lines)
            return ExportCounts.of(labelled)
        output = Output(jev.store, jev.scope.workspace, out, (".jsonl",))
        if output.path.exists():
            raise invalid(f"{output.name} exists, and may be the only copy of other reviews. Choose another --out.")
        with replacing(output.path, encoding="utf-8") as file:  # not recorded as jev's own, so nothing replaces it
            file.writelines(encode(line) + "\n" for line in lines)
        return ExportCounts.of(labelled)

    say(views.plain(with_session(export).to_json()), sys.stderr)


def _evaluate(cases: str, flags: Json) -> Evaluation:
    return run_job(lambda jev: jev.evaluate(cases, dry_run=False, **given(flags)))
