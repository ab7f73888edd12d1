"""jev eval validate, run, tune, compare and export."""

import sys
from argparse import Namespace
from typing import Any

import msgspec

from jev_plugin.bulk.outputs import Output
from jev_plugin.cli import eval_views, views
from jev_plugin.cli.invocation import options_of, run_job, show, with_judge
from jev_plugin.cli.terminal import progress_bar, say
from jev_plugin.errors import invalid
from jev_plugin.evals.comparison import compare
from jev_plugin.evals.evaluation import EvalOptions, Evaluation, evaluate, load_baseline
from jev_plugin.evals.reviews_export import reviewed_cases
from jev_plugin.jsontext import encode
from jev_plugin.judge import Judge

_FAILING_VERDICTS = ("worse", "incomplete")


def run_eval_validate(flags: Namespace) -> int:
    report = _evaluate(flags, dry_run=True).report
    show(flags, report, eval_views.validated)
    return int(report["status"] != "valid")


def run_eval_run(flags: Namespace) -> int:
    """A case that fails is a measurement. Only an error, or doing worse than a baseline, is exit status 1."""
    evaluation = _evaluate(flags)
    report = evaluation.report
    print("\n".join(map(encode, [report] if flags.json else evaluation.lines)), flush=True)
    if not flags.json:
        say(eval_views.evaluated(report), sys.stderr)
    return int(report["status"] != "complete" or report.get("against_baseline", {}).get("verdict") in _FAILING_VERDICTS)


def run_eval_tune(flags: Namespace) -> int:
    report = _evaluate(flags, tune=True).report
    show(flags, report, eval_views.evaluated)
    return int(report["status"] != "complete")


def run_eval_compare(flags: Namespace) -> int:
    if bool(flags.by) != bool(flags.cases):
        flags.wrong_usage("--by and --cases go together")
    if flags.by:
        before, after = (_evaluate(flags, **{flags.by: side}).case_lines for side in flags.sides)
    else:
        before, after = with_judge(lambda judge: [load_baseline(judge, side) for side in flags.sides])
    result = compare(before, after)
    show(flags, msgspec.to_builtins(result), eval_views.compared)
    return int(result.fails or (flags.strict and result.broke is not None))


def run_eval_export(flags: Namespace) -> None:
    def export(judge: Judge) -> None:
        lines, counts = reviewed_cases(judge, None if flags.all else judge.project, flags.id)
        if flags.out:
            output = Output(judge, flags.out, (".jsonl",))
            if output.path.exists():
                raise invalid(f"{output.name} exists, and may be the only copy of other reviews. Choose another --out.")
            output.write_lines(lines, complete=True)
        else:
            sys.stdout.writelines(encode(line) + "\n" for line in lines)
        say(views.plain(counts), sys.stderr)

    with_judge(export)


def _evaluate(flags: Namespace, **more: Any) -> Evaluation:
    options = options_of(EvalOptions, flags, labels=dict(flags.label), **more)
    with progress_bar() as progress:
        return run_job(lambda judge: evaluate(judge, options, progress))
