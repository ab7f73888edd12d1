"""Groups, estimates, changes and matches as text for a person."""

from collections import Counter

from jev_plugin.cli.terminal import bar, lines, table
from jev_plugin.errors import listed, shortened
from jev_plugin.jsontext import Json

_MOST_ANSWER_COLUMNS = 6


def groups(page: Json) -> str:
    """The bar is the share of yes, for a noul, and otherwise the size of the group."""
    rows = page["groups"]
    totals: Counter[str] = Counter()
    for group in rows:
        totals.update(group["counts"])
    is_noul = list(totals) == ["yes", "no"]
    answers = (
        list(totals)
        if len(totals) <= _MOST_ANSWER_COLUMNS
        else [name for name, _ in totals.most_common(_MOST_ANSWER_COLUMNS - 1)]
    )
    has_others = len(answers) < len(totals)
    largest = max((group["total"] for group in rows), default=0)

    def cells(group: Json) -> list[str]:
        counts = [group["counts"].get(answer, 0) for answer in answers]
        if has_others:
            counts.append(group["total"] - sum(counts))
        share = counts[0] / group["total"] if is_noul else group["total"] / largest
        keys = ["(empty)" if value is None else shortened(value, 40) for value in group["key"].values()]
        picture = f"{bar(share)} {share:4.0%}" if is_noul else bar(share)
        return [*keys, *(f"{count:,}" for count in (group["total"], *counts)), picture]

    names = list(rows[0]["key"]) if rows else []
    numbers = ["total", *(shortened(answer, 24) for answer in answers), *(["(others)"] if has_others else [])]
    headers = [*names, *numbers, "share of yes" if is_noul else ""]
    more = f"; more with --offset {page['next_offset']}" if "next_offset" in page else ""
    return lines(
        table(map(cells, rows), headers, right=range(len(names), len(names) + len(numbers))) if rows else None,
        f"{page['question']}: {page['total']:,} items in {page['group_count']:,} groups{more}",
        page.get("corrected") and f"{page['corrected']:,} of them count under a label that corrects Jev.",
    )


def estimate(found: Json) -> str:
    if "advice" in found:
        need, can_be_met, _ = found["advice"].partition(" Draw about")  # the rest names the tools' arguments
        return f"{need} Draw a sample to label with --for-review --out audit.xlsx." if can_be_met else str(need)
    rows = (
        (
            shortened(answer, 40),
            bar(share["value"]),
            f"{share['value']:.1%}",
            "{:.1%} to {:.1%}".format(*share["interval"]),
            f"{round(share['value'] * found['items']):,}",
            f"{share['uncorrected']:.1%}",
        )
        for answer, share in found["shares"].items()
    )
    missing = found.get("missing_labels")
    return lines(
        table(rows, ("answer", "", "share", "95% interval", "items", "Jev said"), right=range(2, 6)),
        f"Of {found['items']:,} items, from {found['n']:,} audit labels ({found['by_person']:,} by a person).",
        missing and f"{missing:,} drawn item(s) have no label, which widens the intervals.",
        found["labels_to_halve"] and f"About {found['labels_to_halve']:,} more labels would halve the widest interval.",
    )


def changes(found: Json) -> str:
    moves = [(f"  {move['count']:,}", f"{move['was']} → {move['now']}") for move in found["moves"]]
    changed = sum(move["count"] for move in found["moves"])
    absent = f"; {found['not_in_that_run']:,} more are not in that run" if "not_in_that_run" in found else ""
    return lines(
        f"{changed:,} of {found['compared']:,} decisions changed{absent}", (moves and table(moves, right=[0])) or None
    )


def matches(found: Json) -> str:
    head = f"{found['matched']:,} items have a match and {found['unmatched']:,} have none"
    if "undecided" in found:
        head += f"; {found['undecided']:,} are undecided"
    if "cluster_count" in found:
        head += f"; {found['cluster_count']:,} clusters"
    best = [f"  {pair['p']:.2f}  {pair['ref']} ~ {pair['partner']}" for pair in found.get("best", ())]
    clusters = [
        f"  {each['cluster']}. {each['size']:,} items: {listed(each['refs'])}" for each in found.get("clusters", ())
    ]
    return lines(head, *best, *clusters, found["note"])
