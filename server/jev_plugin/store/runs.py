"""A run's own record: its status, what it was asked to do, and how far it has got."""

from collections import OrderedDict
from typing import Any

import msgspec

from jev_plugin.jsontext import Json, without
from jev_plugin.model.items import Header, SourceDescription
from jev_plugin.model.results import Counts, Layout, Problem, RunStatus, Tally
from jev_plugin.model.thresholds import Threshold
from jev_plugin.store.database import Database
from jev_plugin.store.history import StoredCall
from jev_plugin.store.run_locks import RunLocks

_MOST_RUNS_HELD = 32
# The parts of an evaluation's report that quote a question, an option or a column.
_WORDS_IN_A_REPORT = (
    *("by_label", "confused", "worst", "measured", "label"),
    *("label_columns", "columns_sent", "error_messages", "warnings"),
)


class RunOptions(msgspec.Struct):
    """The options that a run was given, as far as they are needed to read its source again or to explain it."""

    paths: list[str]
    unit: str
    fields: list[str]
    header: Header
    limit: int | None = None
    layout: str = "auto"
    max_cost_usd: float | None = None
    encoding: str | None = None
    split: str | None = None
    folder: str | None = None  # where `paths` start, if they came from a run that was made elsewhere
    against: RunOptions | None = None  # None also if the source was paired with itself


class RunText(msgspec.Struct):
    """Everything about a run that holds the user's words. It is masked."""

    questions: Json
    context: Any
    set: str | None
    options: RunOptions
    columns: list[str]
    source: SourceDescription
    masked: dict[str, int]
    sent_columns: list[str] = []  # 0.1.0 did not record them
    has_masked_columns: bool = False
    repeats: dict[str, str] = {}  # the heading of each column that repeats an earlier one's


class RunDetails(msgspec.Struct):
    thresholds: list[Threshold | None]
    wordings: list[str]  # with `context_hash`, these say which labels apply
    context_hash: str
    unit: str
    encoding: str | None
    fingerprint: str  # of the source's bytes
    most_tokens: int
    layout: Layout
    is_sample: bool
    is_one_table: bool
    outputs: list[str]
    text: RunText | None = None
    separator: str | None = None  # if the source is CSV
    population: str | None = None  # the same for runs whose items have the same texts at the same positions
    has_repeats: bool = True  # whether any two items were judged as one; earlier formats did not say
    group_count: int | None = None  # if the map had `group`
    parent: int | None = None  # the run whose items these are, at the same positions


class Runs:
    def __init__(self, db: Database, locks: RunLocks, *, keeps_text: bool) -> None:
        self._db = db
        self._locks = locks
        self._keeps_text = keeps_text
        # Where the history keeps no text, that of this process's latest runs is held here instead.
        self._held: OrderedDict[int, RunText] = OrderedDict()

    def begin(self, run: int, work: bytes | None) -> None:
        self._db.change("INSERT INTO runs VALUES (?, ?, 'running', 0, '{}')", [run, work])

    def set_status(self, run: int, status: RunStatus) -> None:
        self._db.change("UPDATE runs SET status = ? WHERE seq = ? AND status = 'running'", [status, run])

    def status(self, call: StoredCall) -> RunStatus:
        # The lock is looked at first: a run gives it up only after its last status has been committed.
        is_alive = self._locks.is_held(call.id)
        status: RunStatus = self._db.value(
            "SELECT replace(status, 'pruning', 'pruned') FROM runs WHERE seq = ?", [call.seq]
        )
        return "killed" if status == "running" and not is_alive else status

    def save_details(self, run: int, details: RunDetails, item_count: int) -> None:
        if details.text and not self._keeps_text:
            self._held[run] = details.text
            if len(self._held) > _MOST_RUNS_HELD:
                self._held.popitem(last=False)
            details = msgspec.structs.replace(details, text=None)
        self._save(run, details, item_count)

    def details(self, run: int) -> RunDetails | None:
        """None until the run has read its source."""
        stored = self._db.value("SELECT details FROM runs WHERE seq = ?", [run])
        if stored in (None, "{}"):
            return None
        details = msgspec.json.decode(stored, type=RunDetails)
        details.text = details.text or self._held.get(run)
        return details

    def add_output(self, run: int, path: str) -> None:
        sql = "UPDATE runs SET details = json_insert(details, '$.outputs[#]', ?) WHERE seq = ?"
        self._db.change(sql, [path, run])

    def save_tally(self, run: int, tally: Tally) -> None:
        if not self._keeps_text:
            failed = [Problem(kind=problem.kind, count=problem.count, refs=problem.refs) for problem in tally.failed]
            tally = msgspec.structs.replace(tally, failed=failed)
        self._db.change("INSERT OR REPLACE INTO run_tallies VALUES (?, ?)", [run, msgspec.json.encode(tally).decode()])

    def tally(self, run: int) -> Tally:
        stored = self._db.value("SELECT tally FROM run_tallies WHERE run = ?", [run])
        return msgspec.json.decode(stored, type=Tally) if stored else Tally(Counts(0, 0, 0, 0, 0), [])

    def save_evaluation(self, run: int, report: Json, lines: list[Json]) -> None:
        details = {"counts": report["counts"], "report": report, "lines": lines}
        self._save(run, details if self._keeps_text else without(details, _WORDS_IN_A_REPORT), len(lines))

    def evaluation_part(self, run: int, name: str) -> Any:
        """Its `counts`, `report` or `lines`. None if it never finished."""
        stored = self._db.value("SELECT json_extract(details, ?) FROM runs WHERE seq = ?", [f"$.{name}", run])
        return stored and msgspec.json.decode(stored)

    def _save(self, run: int, details: object, item_count: int) -> None:
        sql = "UPDATE runs SET details = ?, item_count = ? WHERE seq = ?"
        self._db.change(sql, [msgspec.json.encode(details).decode(), item_count, run])
