"""Evaluation reports as text for a person."""

from jev_plugin.cases.case import unmatched_label_lines
from jev_plugin.cli.terminal import lines, paragraphs, table
from jev_plugin.cli.views import remarks
from jev_plugin.errors import shortened
from jev_plugin.jsontext import Json, as_text
from jev_plugin.model.formatting import money, rate

_MOST_LABELS = 12


def validated(report: Json) -> str:
    unlabelled = f"; {report['unlabelled']} have no label" if report["unlabelled"] else ""
    unmatched = unmatched_label_lines(report.get("unmatched_labels", {}))
    verdict = f"{report['status']}: {report['cases']} cases{unlabelled}"
    return lines(*report["faults"], *unmatched, verdict, *_columns(report), *remarks(report))


def evaluated(report: Json) -> str:
    counts = "{passed} passed, {failed} failed, {errors} errors of {total}".format(**report["counts"])
    worst = report.get("worst") and table(
        (
            (case["ref"], as_text(case["expected"]), case["got"], shortened(case["excerpt"], 80))
            for case in report["worst"]
        ),
        ("worst cases", "expected", "got", "text"),
    )
    return paragraphs(
        lines(
            f"{report['eval_id']} · {report['model']} · {counts} · {money(report['cost_usd'])}",
            *_columns(report),
        ),
        *map(_metrics, report["metrics"]),
        *map(_ranking, report.get("rankings", ())),
        worst and lines(worst, f"All of them: jev results {report['eval_id']} --filter wrong"),
        report.get("against_baseline") and compared(report["against_baseline"]),
        *map(tuned, report.get("tuned", ())),
        lines(
            *(f"Error ({kind}): {message}" for kind, message in report.get("error_messages", {}).items()),
            *remarks(report),
        ),
    )


def compared(result: Json) -> str:
    titles = {"fixed": "Fixed", "broke": "Broke", "lost": "Erred or missing now", "new": "Answered only now"}
    return lines(
        f"Verdict: {result['verdict']} (McNemar's exact test)",
        f"  In all: {_change(result)}",
        *map(_compared_question, result.get("questions", ())),
        *(
            f"  {title} {result[part]['count']}: {', '.join(result[part]['ids'])}"
            for part, title in titles.items()
            if part in result
        ),
    )


def tuned(result: Json) -> str:
    guarantee = result["guarantee"]
    promises = []
    if result["accept"] is not None:
        promises.append(
            f"accept >= {result['accept']:g}: at least {_percent(guarantee['precision'])} of these are right"
        )
    if result["reject"] is not None:
        promises.append(f"reject <= {result['reject']:g}: at least {_percent(guarantee['recall'])} of yeses are spared")
    return lines(
        f"Saved for {result['question']}, from {result['tuned_on']} labelled texts:",
        *(f"  {promise}, with {_percent(guarantee['confidence'])} confidence" for promise in promises),
        "  On those texts:",
        *(f"    {name.replace('_', ' '):20} {rate(estimate)}" for name, estimate in result["observed"].items()),
    )


def _ranking(ranking: Json) -> str:
    rows = [
        (each["question"], f"{each['accuracy']:.3f}", each["verdict"], each.get("p_value", ""))
        for each in ranking["wordings"]
    ]
    return lines(
        table(rows, (f"wordings of {ranking['labels']}", "accuracy", "against the best", "p")),
        f"Expect of {ranking['best']}, allowing for its having been picked: {rate(ranking['expected_accuracy'])}",
    )


def _percent(share: float) -> str:
    return f"{share * 100:g}%"


def _change(result: Json) -> str:
    return f"before {rate(result['before'])}, after {rate(result['after'])}, p = {result['p_value']}"


def _compared_question(result: Json) -> str:
    return lines(
        f"  {result['question'] or 'The unnamed question'} is {result['verdict']}: {_change(result)}",
        *(f"    recall of {drop['label']} fell: {_change(drop)}" for drop in result.get("recall_drops", ())),
    )


def _columns(report: Json) -> list[str]:
    if "columns_sent" not in report:
        return []
    return [
        f"sent: {report['columns_sent']}; labels: {', '.join(report['label_columns'].values())}",
        *report.get("notes", ()),
    ]


def _metrics(metrics: Json) -> str:
    names = ("accuracy", "accuracy_with_errors", "precision", "recall", "f1", "mean_distance", "brier")
    facts = [f"  {name.replace('_', ' '):20} {rate(metrics[name])}" for name in names if name in metrics]
    if macro := metrics.get("macro"):
        facts.append(
            "  {:20} precision {precision:.2f}, recall {recall:.2f}, f1 {f1:.2f}".format("mean over labels", **macro)
        )
    if automate := metrics.get("automate"):
        reach = f"{automate['coverage']:.1%} of cases" + (
            f", from probability {automate['from_probability']}" if automate["coverage"] else ""
        )
        facts.append(f"  {'at ' + format(automate['target'], '.0%') + ' right':20} {reach}")
    facts += ["  {count} expected {expected}, got {got}".format(**pair) for pair in metrics.get("confused", ())]
    tables = (
        metrics.get("by_label") and _worst_labels(metrics["by_label"]),
        metrics.get("reliability")
        and table(
            ((f"{row['predicted']:.2f}", rate(row)) for row in metrics["reliability"]),
            ("predicted", "observed"),
        ),
    )
    return lines(
        metrics["question"],
        *facts,
        *("  " + line for each in tables if each for line in ("", *each.splitlines())),
    )


def _worst_labels(by_label: Json) -> str:
    rows = [(name, *map(rate, each.values())) for name, each in by_label.items()]
    return lines(
        table(rows[:_MOST_LABELS], ("label, worst first", "precision", "recall", "f1")),
        f"and {len(rows) - _MOST_LABELS} more; --json has them all" if len(rows) > _MOST_LABELS else None,
    )
