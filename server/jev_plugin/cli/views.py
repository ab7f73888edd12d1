"""Each job's result as text for a person."""

import json
import shlex

from jev_plugin.cli import finding_views
from jev_plugin.cli.terminal import bar, lines, paragraphs, table
from jev_plugin.errors import shortened
from jev_plugin.jsontext import Json, as_text
from jev_plugin.model.answers import Answer
from jev_plugin.model.formatting import in_words, money, rate

_MOST_BARS = 8
_LONGEST_LINE = 400
_LONGEST_CELL = 120
_FINDINGS = {"changes": finding_views.changes, "estimate": finding_views.estimate}


def answer(name: str, given: Json) -> str:
    """`given` has the API's shape. For a noul, `decision` is there if thresholds took part in it."""
    details = [f"confidence {given['confidence']:.2f}"] if "confidence" in given else []
    if "gate" in given:
        details.append(given["gate"])
    if given["type"] == "noul":
        is_yes = given.get("decision", Answer.of_noul(given["noul"]).pick)
        headline, shares = "yes" if is_yes else "no", [("yes", given["noul"])]
    elif given["type"] == "choice":
        headline = given["choice"]
        shares = sorted(given["probabilities"].items(), key=lambda pair: -pair[1])[:_MOST_BARS]
    else:
        headline = f"{given['score']:.2f}"
        shares = [
            (f"{level} {as_text(given['legend'][level])}", share) for level, share in given["probabilities"].items()
        ]
    bars = (f"  {bar(share)} {share:.2f}  {shortened(label, 60)}" for label, share in shares)
    return lines(f"{name}: {headline}  ({', '.join(details)})" if details else f"{name}: {headline}", *bars)


def asked(result: Json) -> str:
    bridge = result["bridge"]
    source = "cached" if bridge["cached"] else f"{result['usage']['input_tokens']} tokens, {money(bridge['cost_usd'])}"
    footer = " · ".join(
        filter(None, [result["model"], source, f"{bridge['latency_ms']:.0f} ms", bridge.get("call_id")])
    )
    return paragraphs(
        *(answer(name, given) for name, given in result["answers"].items()), lines(footer, *remarks(bridge))
    )


def mapped(result: Json) -> str:
    """A run's summary, or a dry run."""
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in result["counts"].items() if count)
    if "group_count" in result:
        counts += f" in {result['group_count']:,} groups"
    title = [result.get("run_id"), result["status"].replace("_", " "), result.get("model"), counts]
    head = lines(" · ".join(filter(None, title)), _source(result["source"]), _layout(result["layout"]))
    if "estimate" in result:
        estimate = result["estimate"]
        body = [_request(result["request"])] if "request" in result else []
        if "groups" in result:
            body = [
                table(
                    ((f"{each.get('count', 1):,}", each["ref"], each["excerpt"]) for each in result["groups"]),
                    right=[0],
                )
            ]
        cost = (
            f"About {money(estimate['cost_usd'])}, {estimate['requests']:,} requests and {estimate['seconds']} s. "
            "Nothing was sent."
        )
    else:
        body = [_question_summary(name, summary) for name, summary in result["summary"].items()]
        if "matches" in result:
            body.append(finding_views.matches(result["matches"]))
        cost = f"{money(result['cost_usd'])} in {result['requests']:,} requests"
        if "out" in result:
            cost += f" · wrote {result['out']}"
    return paragraphs(head, *body, lines(*problems(result), *remarks(result), cost))


def problems(result: Json) -> list[str]:
    found = [_problem(status, group) for status in ("failed", "skipped") for group in result.get(status, ())]
    return [*found, f"Stopped: {result['stopped_by']['message']}"] if "stopped_by" in result else found


def page(result: Json) -> str:
    findings = [view(result[name]) for name, view in _FINDINGS.items() if name in result]
    if "out" in result:
        what = f"{result['group_count']:,} groups" if "group_count" in result else f"{result['total']:,} items"
        findings.append(lines(f"Wrote {what} to {result['out']}.", _next_step(result)))
    elif "groups" in result:
        findings.append(finding_views.groups(result))
    elif "items" in result:
        more = f"; more with --offset {result['next_offset']}" if "next_offset" in result else ""
        findings.append(lines(_items(result["items"]), f"{len(result['items']):,} of {result['total']:,}{more}"))
    counts = result.get("counts") and "At this threshold: {yes:,} yes, {no:,} no.".format(**result["counts"])
    return lines(paragraphs(*findings), counts, *remarks(result))


def reviewed(result: Json) -> str:
    kept = [
        f"A person's label stands: {label.get('ref', '')} {label['question']} = {label.get('label', 'marked wrong')}"
        for label in result.get("person_labels_kept", ())
    ]
    if "run_id" in result:
        head = f"Recorded {result['reviewed']} review(s) in {result['run_id']}; {result['corrected']} corrected."
        if "empty_rows" in result:
            head += f" {result['empty_rows']} row(s) were left empty."
        return lines(head, *kept, *accuracies(result["accuracy_of_reviewed"]), *remarks(result))
    state = "review withdrawn" if result["reviewed_at"] is None else result["verdict"] or "recorded"
    return lines(f"{result['id']}: {state}", *kept)


def models(result: Json) -> str:
    return table(
        ((model["name"], model["release_date"][:10], model["description"]) for model in result["models"]),
        ("name", "released", "description"),
    )


def checks(result: Json) -> str:
    return lines(
        *(
            f"{'ok     ' if check['ok'] else 'PROBLEM'} {check['check']}: {check['detail']}"
            for check in result["checks"]
        )
    )


def plain(result: Json) -> str:
    return lines(*(f"{name.replace('_', ' ')}: {as_text(value)}" for name, value in result.items()))


def _next_step(page: Json) -> str | None:
    """Only a sheet to label has one."""
    return (
        f"{page['next']}\n  jev review {page['run_id']} --source {shlex.quote(page['out'])}" if "next" in page else None
    )


def _question_summary(name: str, summary: Json) -> str:
    total = sum(summary["counts"].values())
    gates = ", ".join(f"{count:,} {gate}" for gate, count in summary.get("gates", {}).items())
    titles = {
        "top": f"top ({summary['matched']})" if "matched" in summary else "top",
        "examples": "examples",
        "least_certain": "least certain",
    }
    labels = f", {summary['from_labels']:,} from labels" if "from_labels" in summary else ""
    return lines(
        f"{name}: {summary['uncertain']:,} uncertain{labels}" + (f"; {gates}" if gates else ""),
        *(f"  {bar(count / total)} {count:>7,}  {outcome}" for outcome, count in summary["counts"].items()),
        *(f"  {title}:\n{_items(summary[part], '    ')}" for part, title in titles.items() if part in summary),
    )


def _items(rows: list[Json], margin: str = "") -> str:
    named_by = [
        name
        for name in ("id", "name", "commit", "question")
        if any(row.get(name, row["ref"]) != row["ref"] for row in rows)
    ]

    def cells(row: Json) -> list[str]:
        names = [row.get("best_chunk") or row["ref"], *(row.get(name, "") for name in named_by)]
        columns = [shortened(as_text(cell), _LONGEST_CELL) for cell in row.get("columns", {}).values()]
        if "error" in row:
            return [*names, row["error"]["kind"], *columns, row["error"].get("message", "")]
        mark = "corrected" if "corrected_from" in row else "marked wrong" if "marked_wrong" in row else row.get("gate")
        if "wrong" in row:
            mark = f"wrong: {in_words(row['expected'])}" if "expected" in row else "wrong"
        if "was" in row:
            mark = f"was {in_words(row['was'])}" + (f"; {mark}" if mark else "")
        value = f"{row.get('p', row.get('score')):.2f} {in_words(row.get('answer', ''))}" + (
            f" ({mark})" if mark else ""
        )
        note = f" [note: {shortened(row['note'], _LONGEST_CELL)}]" if "note" in row else ""
        value += f" ×{row['count']:,}" if "count" in row else ""
        value += "".join(f" +{name}" for name in row.get("also_yes", ()))
        return [*names, value, *columns, row.get("excerpt", "") + note]

    return lines(*(margin + line for line in table(map(cells, rows)).splitlines()))


def accuracies(by_question: list[Json]) -> list[str]:
    return [
        row["question"]
        + (f" ({row['wording']})" if "wording" in row else "")
        + f": accuracy of what was reviewed {rate(row)}"
        + (f"; on the audit sample {rate(row['audit'])}" if "audit" in row else "")
        for row in by_question
    ]


def _source(description: Json) -> str:
    facts = {name: fact if isinstance(fact, str) else "; ".join(fact) for name, fact in description.items()}
    return "; ".join(f"{name.replace('_', ' ')}: {fact}" for name, fact in facts.items())


def _layout(layout: Json) -> str:
    line = f"layout: {layout['used']} ({layout['why']})"
    return (
        f"{line}; check of {layout['check']['items']} items: {layout['check']['verdict']}"
        if "check" in layout
        else line
    )


def _problem(status: str, group: Json) -> str:
    line = f"{status} {group['count']:,}: {group.get('message') or group.get('reason') or group['kind']}"
    return f"{line} ({', '.join(group['refs'])})" if "refs" in group else line


def _request(request: Json) -> str:
    """An item can be a whole file, so long lines are cut. `--json` has all of it."""
    text = json.dumps(request, indent=2, ensure_ascii=False)
    return lines(
        "One request:",
        *(line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…" for line in text.split("\n")),
    )


def remarks(result: Json) -> list[str]:
    found = []
    if "masked" in result:
        found.append(
            f"Masked before sending: {', '.join(f'{count} {kind}' for kind, count in result['masked'].items())}."
        )
    if "possibly_billed_usd" in result:
        found.append(f"Requests that got no reply may have been billed {money(result['possibly_billed_usd'])} more.")
    found += [f"Hint: {each}" for each in result.get("hints", ())]
    return found + [f"Warning: {each}" for each in result.get("warnings", ())]
