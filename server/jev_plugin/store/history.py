"""The record of every call. A map run or an evaluation is one call, with its items in `runs`."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from jev_plugin.clock import DAY_MS, local_midnight, now_ms
from jev_plugin.errors import invalid, shortened
from jev_plugin.jsontext import encode
from jev_plugin.model.answers import Answer, decode_answers, encode_answers
from jev_plugin.model.questions import Questions, questions_from_json, questions_to_json
from jev_plugin.store.database import Database
from jev_plugin.store.retention import Retention
from jev_plugin.store.search import Search

_SINGLE = "job NOT IN ('map', 'eval')"
_ANSWERED = f"{_SINGLE} AND status = 200 AND error IS NULL"
_NEWEST = "-ts, -seq"
# Each has a condition and an order. An order ascends and has no ties, so that a page can start after any call.
FILTERS = {
    "all": ("1", _NEWEST),
    "live": ("NOT cached", _NEWEST),
    "cached": ("cached", _NEWEST),
    "errors": ("error IS NOT NULL", _NEWEST),
    "uncertain": (f"{_ANSWERED} AND certainty < :below", f"certainty, {_NEWEST}"),
    "slow": (f"{_ANSWERED} AND NOT cached", f"-latency_ms, {_NEWEST}"),
    "unreviewed": (f"{_ANSWERED} AND reviewed_at IS NULL", _NEWEST),
    "reviewed": ("reviewed_at IS NOT NULL", _NEWEST),
    "correct": ("verdict = 'correct'", _NEWEST),
    "partial": ("verdict = 'partial'", _NEWEST),
    "incorrect": ("verdict = 'incorrect'", _NEWEST),
    "runs": ("job = 'map'", _NEWEST),
    "evals": ("job = 'eval'", _NEWEST),
}
_WINDOW = "ts >= :since AND listed AND (:project IS NULL OR project = :project)"


def audit_order(position: str, seed: str) -> str:
    """SQL for a fixed shuffle. Steps of the golden ratio make any first n of it a fair sample."""
    return f"(({position}) + ({seed}) % 1000000007) * 2654435761 & 4294967295"


class Ending(msgspec.Struct, kw_only=True):
    """How a call went."""

    resolved_model: str | None = None
    request_id: str | None = None
    cached: bool = False
    status: int = 0  # the HTTP status; 0 when no reply came
    error: str | None = None
    latency_ms: float = 0
    attempts: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0


class Call(Ending, kw_only=True):
    id: str
    ts: int
    project: str
    folder: str  # where its paths start from
    job: str
    session: str
    client: str | None
    requested_model: str | None
    forced: bool


class StoredCall(Call, kw_only=True):
    seq: int
    has_text: bool
    question_count: int
    certainty: float | None
    state_hash: str | None
    questions_hash: str
    state_id: int | None
    questions_id: int
    answers_json: str | None = msgspec.field(name="answers")
    verdict: str | None
    reviewed_at: int | None

    @property
    def answers(self) -> list[Answer]:
        return decode_answers(self.answers_json or "[]")

    @property
    def is_bulk(self) -> bool:
        return self.job in ("map", "eval")


class Window(msgspec.Struct, frozen=True):
    since: int
    project: str | None  # None for every project

    @classmethod
    def of_days(cls, days: float, project: str | None) -> Window:
        return cls(max(0, int(now_ms() - days * DAY_MS)), project)

    @classmethod
    def of_today(cls, project: str | None) -> Window:
        return cls(local_midnight(now_ms()), project)

    def parameters(self, **more: Any) -> dict[str, Any]:
        return {"since": self.since, "project": self.project, **more}


class Matches(msgspec.Struct):
    """The calls that a filter and a search select."""

    seqs: list[int]  # in the filter's order
    start: int  # the position of the first one after the cursor


class CallCounts(msgspec.Struct):
    calls: int
    cache_hits: int
    errors: int
    questions_per_live_call: float | None
    retried_calls: int
    uncertain: int
    reviewed: int
    correct: int
    partial: int
    incorrect: int


class ResentState(msgspec.Struct):
    id: str  # of one of the calls that sent it
    project: str
    extra_calls: int
    extra_tokens: int


class Timing(msgspec.Struct):
    id: str
    ts: int
    latency_ms: float
    cached: bool
    failed: bool
    retried: bool


class History:
    def __init__(self, db: Database, retention: Retention, mode: str) -> None:
        self._db = db
        self._retention = retention
        self.mode = mode

    def add(self, call: Call, state: str | None, questions: Questions, answers: Sequence[Answer] = ()) -> None:
        """`state` is masked JSON. With the history off a run is still kept, unlisted, so that it can be read."""
        if self.mode != "off" or call.job in ("map", "eval"):
            self._insert(call, state, questions, answers, self.mode)

    def add_imported(self, call: Call, state: str | None, questions: Questions, answers: Sequence[Answer]) -> None:
        """The user has asked for this call, so it is listed in any mode."""
        self._insert(call, state, questions, answers, "full" if state and self.mode == "full" else "meta")

    def end(self, seq: int, ending: Ending) -> None:
        self._update(seq, msgspec.structs.asdict(ending) | {"error": self._kept_error(ending.error)})

    def set_review(self, seq: int, verdict: str | None, reviewed_at: int | None) -> None:
        self._update(seq, {"verdict": verdict, "reviewed_at": reviewed_at})

    def find(self, call_id: str, project: str | None) -> StoredCall | None:
        """`project` None looks in every project."""
        sql = "SELECT * FROM calls WHERE id = :id AND (:project IS NULL OR project = :project)"
        return self._db.one(StoredCall, sql, {"id": call_id.strip(), "project": project})

    def get(self, call_id: str, project: str | None) -> StoredCall:
        call = self.find(call_id, project)
        if call is None:
            raise invalid(
                f"No call or run has the id {shortened(call_id, 60)!r} here. It may have been pruned; jev_history "
                "lists those that remain."
            )
        return call

    def by_seq(self, seq: int) -> StoredCall:
        return self._db.all(StoredCall, "SELECT * FROM calls WHERE seq = ?", [seq])[0]

    def state_of(self, call: StoredCall, length: int = 2**31 - 1) -> str | None:
        """The stored JSON, or its start."""
        body: str | None = self._db.value("SELECT substr(body, 1, ?) FROM texts WHERE id = ?", [length, call.state_id])
        return body

    def questions_of(self, call: StoredCall) -> Questions:
        """Where no text was kept, these have only the shape of the questions."""
        body = self._db.value("SELECT body FROM texts WHERE id = ?", [call.questions_id])
        return questions_from_json(json.loads(body))

    def wordings_of(self, call: StoredCall) -> list[str]:
        """A hash of each question. Without text, questions can be told apart only as members of their request."""
        return [
            self._db.fingerprint(question.wire if call.has_text else f"{call.questions_hash} {name}").hex()
            for name, question in self.questions_of(call).items()
        ]

    def matching(self, window: Window, name: str, below: float, text: str | None, cursor: int = 0) -> Matches:
        """`cursor` is the `seq` of a call, which marks its place in the order even if it no longer matches."""
        condition, order = FILTERS[name]
        search = Search(text or "")
        rows = self._db.rows(
            f"""SELECT seq, ({order}) <= (SELECT {order} FROM calls WHERE seq = :cursor) AS is_passed
                FROM calls WHERE {_WINDOW} AND {condition} AND {search.condition()} ORDER BY {order}""",
            window.parameters(below=below, cursor=cursor, **search.parameters()),
        )
        return Matches([seq for seq, _ in rows], sum(1 for _, is_passed in rows if is_passed))

    def counts(self, window: Window, below: float) -> CallCounts:
        live = f"{_ANSWERED} AND NOT cached"
        return self._db.all(
            CallCounts,
            f"""SELECT count(*) AS calls, total(cached) AS cache_hits, count(error) AS errors,
                    avg(question_count) FILTER (WHERE {live}) AS questions_per_live_call,
                    total({_SINGLE} AND attempts > 1) AS retried_calls,
                    total({_ANSWERED} AND certainty < :below) AS uncertain, count(reviewed_at) AS reviewed,
                    total(verdict = 'correct') AS correct, total(verdict = 'partial') AS partial,
                    total(verdict = 'incorrect') AS incorrect
                FROM calls WHERE {_WINDOW}""",
            window.parameters(below=below),
        )[0]

    def resent_states(self, window: Window) -> list[ResentState]:
        """States that were sent more than once with other questions, the costliest first."""
        return self._db.all(
            ResentState,
            f"""SELECT max(id) AS id, project, count(DISTINCT questions_hash) - 1 AS extra_calls,
                       (count(DISTINCT questions_hash) - 1) * min(input_tokens) AS extra_tokens
                FROM calls WHERE {_WINDOW} AND {_ANSWERED} AND NOT cached AND NOT forced AND state_hash NOT NULL
                GROUP BY project, state_hash HAVING extra_calls > 0 ORDER BY extra_tokens DESC""",
            window.parameters(),
        )

    def cached_latencies(self, window: Window) -> list[float]:
        """Of the asks that sent nothing."""
        sql = f"SELECT latency_ms FROM calls WHERE {_WINDOW} AND {_ANSWERED} AND cached"
        return self._db.values(sql, window.parameters())

    def timings(self, window: Window, limit: int) -> list[Timing]:
        return self._db.all(
            Timing,
            f"""SELECT id, ts, latency_ms, cached, error IS NOT NULL AS failed, coalesce(attempts, 0) > 1 AS retried
                FROM calls WHERE {_WINDOW} AND {_SINGLE} ORDER BY ts DESC LIMIT :limit""",
            window.parameters(limit=limit),
        )

    def to_review(self, window: Window, limit: int, *, audit: bool) -> list[int]:
        """One call for each distinct request: the least certain unreviewed ones, or the next of the audit sample."""
        done = "seq IN (SELECT call FROM reviews WHERE audit)" if audit else "reviewed_at IS NOT NULL"
        order = audit_order("first", "7") if audit else "min(certainty), first DESC"
        return self._db.values(
            f"""SELECT min(seq) AS first FROM calls WHERE {_WINDOW} AND {_ANSWERED} AND has_text
                GROUP BY state_hash, questions_hash HAVING NOT max({done}) ORDER BY {order} LIMIT :limit""",
            window.parameters(limit=limit),
        )

    def latest_runs(self, window: Window, limit: int) -> list[StoredCall]:
        sql = (
            f"SELECT * FROM calls WHERE seq IN (SELECT seq FROM runs) AND job = 'map' AND {_WINDOW} ORDER BY {_NEWEST}"
        )
        return self._db.all(StoredCall, f"{sql} LIMIT :limit", window.parameters(limit=limit))

    def ids_starting(self, prefix: str, project: str) -> list[str]:
        sql = "SELECT id FROM calls WHERE project = ? AND listed AND instr(id, ?) = 1 ORDER BY ts DESC LIMIT 50"
        return self._db.values(sql, [project, prefix])

    def projects(self) -> list[str]:
        return self._db.values("SELECT DISTINCT project FROM calls WHERE listed ORDER BY 1")

    def _insert(
        self, call: Call, state: str | None, questions: Questions, answers: Sequence[Answer], mode: str
    ) -> None:
        """Where no text is kept, only the questions' shape and the hashes are stored."""
        has_text = mode == "full"
        asked = encode(questions_to_json(questions))
        asked_hash = self._db.fingerprint(asked)
        state_hash = self._db.fingerprint(state) if state else None
        state_id = None
        if has_text:
            questions_id = self._text_id(asked_hash, asked)
            state_id = self._text_id(state_hash, state) if state and state_hash else None
        else:
            shape = encode(questions_to_json({name: question.without_text() for name, question in questions.items()}))
            questions_id = self._text_id(self._db.fingerprint(shape), shape)
        values = msgspec.structs.asdict(call) | {
            "error": self._kept_error(call.error),
            "listed": mode != "off",
            "has_text": has_text,
            "question_count": len(questions),
            "certainty": min((answer.certainty for answer in answers), default=None),
            "answers": encode_answers(answers) if answers else None,
            "state_hash": state_hash.hex() if state_hash else None,
            "questions_hash": asked_hash.hex(),
            "state_id": state_id,
            "questions_id": questions_id,
        }
        self._db.insert(f"INSERT INTO calls ({', '.join(values)})", [list(values.values())])
        self._retention.call_added()

    def _update(self, seq: int, values: dict[str, Any]) -> None:
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        self._db.change(f"UPDATE calls SET {assignments} WHERE seq = :seq", values | {"seq": seq})

    def _kept_error(self, error: str | None) -> str | None:
        """An error is `kind: message`. A message may quote an option or a path, so only a full history keeps it."""
        return error if error is None or self.mode == "full" else error.partition(":")[0]

    def _text_id(self, fingerprint: bytes, body: str) -> int:
        known = self._db.value("SELECT id FROM texts WHERE hash = ?", [fingerprint])
        insert = "INSERT INTO texts (hash, body) VALUES (?, ?) RETURNING id"
        return int(known or self._db.value(insert, [fingerprint, body]))
