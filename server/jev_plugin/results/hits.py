"""The items that a run's nouls say yes to, for a check that passes or fails."""

import json
import re

from jev_plugin.errors import invalid
from jev_plugin.model.items import NOT_SELECTED
from jev_plugin.model.questions import Noul, Questions
from jev_plugin.model.results import Hit
from jev_plugin.results.stored_run import StoredRun
lazy from jev_plugin.sources.readers.functions.languages import language_of

_LINES = re.compile(r"(.+):(\d+)(?:-\d+)?(?:#\d+)?")
_HUNK_HEADER = re.compile(r"(@@+) .*\+(\d+)")
# The starts of the reasons for which an item has nothing to check, or was left out on purpose.
_HARMLESS_SKIPS = (
    *("credential file", "denied by", "under an ask rule", "git-ignored", "link", "not a regular file", "another git"),
    *("empty", "no text changes", "hidden row", "row of", NOT_SELECTED, "not judged in"),
)
_HARMLESS_UNLESS_CODE = ("binary", "over ", "has a git filter")  # pictures, and large files that git-lfs holds


def check_has_noul(questions: Questions) -> None:
    if not any(isinstance(question, Noul) for question in questions.values()):
        raise invalid("A check needs a noul: a yes-or-no question in which yes is the fault.")


def hits_of(run: StoredRun, fail_at: float) -> list[Hit]:
    """In input order. A tuned `accept` takes the place of `fail_at`, and a label overrules both."""
    found = []
    for index, question in enumerate(run.questions.values()):
        if isinstance(question, Noul):
            selection = run.select(index, threshold=run.accepts_from(index, fail_at), decision=1)
            found += [(position, index) for position in run.store.items.positions(selection)]
    dismissed = {
        (answer.position, index)
        for index in range(len(run.names))
        for answer in run.labelled(index)
        if answer.ruled_out == 1
    }
    return [_hit(run, position, index) for position, index in sorted(set(found) - dismissed)]


def unchecked_refs(run: StoredRun) -> list[str]:
    """The skipped items that could hold a fault. A check must not pass for not having read them."""
    refs = []
    for position in run.store.items.positions_with_status(run.call.seq, "skipped"):
        item = run.store.items.item(run.call.seq, position)
        reason = json.loads(item.outcome)["message"]
        is_code = language_of(item.ref, "") is not None
        if not reason.startswith(_HARMLESS_SKIPS) and (is_code or not reason.startswith(_HARMLESS_UNLESS_CODE)):
            refs.append(item.ref)
    return refs


def _hit(run: StoredRun, position: int, index: int) -> Hit:
    answer, ref = (
        run.store.items.answer(run.question(index), position),
        run.store.items.item(run.call.seq, position).ref,
    )
    place, content = answer.chunk or ref, run.content_of(answer)
    if lines := _LINES.fullmatch(place):
        diff = content.get("diff") if run.details.unit == "hunk" and isinstance(content, dict) else None
        place = f"{lines[1]}:{(diff and _first_changed_line(diff)) or lines[2]}"
    elif run.details.unit == "file":
        place += ":1"
    return Hit(place, run.names[index], run.judgments_at(position)[index].value, ref)


def _first_changed_line(diff: str) -> int | None:
    """A hunk's ref starts at its unchanged lines. This is the first added line, or else where lines were removed."""
    header, *lines = diff.removesuffix("\n").split("\n")
    if not (found := _HUNK_HEADER.match(header.partition(" @@")[0])):
        return None
    parents, number, first_removed = len(found[1]) - 1, int(found[2]), None
    for line in lines:
        if "+" in line[:parents]:
            return number
        if "-" in line[:parents]:
            first_removed = first_removed or number
        elif not line.startswith("\\"):
            number += 1
    return first_removed and max(1, min(first_removed, number - 1))  # the file may now end before it
