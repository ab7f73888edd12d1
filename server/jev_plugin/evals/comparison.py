"""Two results for the same cases: what was fixed, what broke, and whether that is more than noise."""

from collections.abc import Sequence

from jev_plugin.bulk.stored_run import find_call
from jev_plugin.errors import invalid
from jev_plugin.jsontext import Json
from jev_plugin.judge import Judge
from jev_plugin.model.statistics import paired_p_value, proportion
from jev_plugin.sources.documents import Document
from jev_plugin.sources.readers.json_rows import json_rows

SIGNIFICANCE = 0.05
_IDS_SHOWN = 15
_STATUSES = ("pass", "fail", "error")


def load_baseline(judge: Judge, name: str) -> list[Json]:
    """From the JSONL that `eval run` wrote, or by the id of a stored evaluation."""
    if name.startswith("eval-") and "." not in name:
        call = find_call(judge, name)
        lines: list[Json] = judge.store.runs.load(call["seq"])[1].get("lines", [])
    else:
        document, lines = Document.named(judge.workspace, name), []
        for row in json_rows(document):
            kind = row.value.get("type") if isinstance(row.value, dict) else None
            if kind == "case" and isinstance(row.value.get("id"), str) and row.value.get("status") in _STATUSES:
                lines.append(row.value)
            elif kind != "summary":
                raise invalid(
                    f"{document.name}:{row.line} is not a line of a baseline. Make one with `jev eval run CASES > "
                    "FILE`."
                )
    if not lines:
        raise invalid(f"{name} holds no results. Make a baseline with `jev eval run CASES > FILE`.")
    return lines


def compare(before: Sequence[Json], after: Sequence[Json]) -> Json:
    earlier, later = (
        {line["id"]: line["status"] for line in lines if line["type"] == "case"} for lines in (before, after)
    )
    paired = [name for name, status in earlier.items() if status != "error" and later.get(name, "error") != "error"]
    if not earlier.keys() & later.keys():
        raise invalid("The two results have no case id in common. Compare runs of the same cases.")
    changes = {
        "fixed": [name for name in paired if (earlier[name], later[name]) == ("fail", "pass")],
        "broke": [name for name in paired if (earlier[name], later[name]) == ("pass", "fail")],
        "lost": [name for name, status in earlier.items() if status != "error" and later.get(name, "error") == "error"],
        "new": [name for name, status in later.items() if status != "error" and earlier.get(name, "error") == "error"],
    }
    fixed, broke = len(changes["fixed"]), len(changes["broke"])
    p_value = paired_p_value(fixed, broke)
    verdict = "within noise" if p_value >= SIGNIFICANCE else "better" if fixed > broke else "worse"
    return {
        # A case that errs or has gone could be hiding a regression.
        "verdict": "incomplete" if (changes["lost"] or not paired) and verdict != "worse" else verdict,
        "p_value": float(f"{p_value:.3g}"),
        "before": proportion(sum(earlier[name] == "pass" for name in paired), len(paired)),
        "after": proportion(sum(later[name] == "pass" for name in paired), len(paired)),
        **{change: {"count": len(names), "ids": names[:_IDS_SHOWN]} for change, names in changes.items() if names},
    }
