"""The record of every call. A map run or an evaluation is one call, with its items in `runs`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jev_plugin.jsontext import encode
from jev_plugin.model.answers import Answer, encode_answers
from jev_plugin.model.questions import Questions, questions_from_json, questions_to_json
from jev_plugin.store.database import Database, Row
from jev_plugin.store.retention import Retention

_SINGLE = "job NOT IN ('map', 'eval')"
_ANSWERED = f"{_SINGLE} AND status = 200 AND error IS NULL"
_NEWEST = "ts DESC, seq DESC"
FILTERS = {
    "all": ("1", _NEWEST),
    "live": ("NOT cached", _NEWEST),
    "cached": ("cached", _NEWEST),
    "errors": ("error IS NOT NULL", _NEWEST),
    "uncertain": (f"{_ANSWERED} AND certainty < :below", f"certainty, {_NEWEST}"),
    "slow": (f"{_ANSWERED} AND NOT cached", "latency_ms DESC"),
    "unreviewed": (f"{_ANSWERED} AND reviewed_at IS NULL", _NEWEST),
    "reviewed": ("reviewed_at IS NOT NULL", _NEWEST),
    "correct": ("verdict = 'correct'", _NEWEST),
    "partial": ("verdict = 'partial'", _NEWEST),
    "incorrect": ("verdict = 'incorrect'", _NEWEST),
    "runs": ("job = 'map'", _NEWEST),
    "evals": ("job = 'eval'", _NEWEST),
}
_WINDOW = "ts >= :since AND listed AND (:project IS NULL OR project = :project)"
_MATCHING_TEXTS = "(SELECT id FROM texts WHERE body LIKE :json_pattern ESCAPE '!')"
_MATCHING_ITEMS = "(SELECT id FROM item_texts WHERE body LIKE :json_pattern ESCAPE '!')"
_SEARCH = f"""(state_id IN {_MATCHING_TEXTS} OR questions_id IN {_MATCHING_TEXTS}
    OR id LIKE :pattern ESCAPE '!' OR error LIKE :pattern ESCAPE '!'
    OR (job = 'map' AND has_text AND EXISTS (
        SELECT 1 FROM run_answers WHERE run = seq AND question = 0 AND text_id IN {_MATCHING_ITEMS}))
    OR seq IN (SELECT call FROM reviews WHERE note LIKE :pattern ESCAPE '!'))"""


def audit_order(position: str, seed: str) -> str:
    """SQL for a fixed shuffle. Steps of the golden ratio make any first n of it a fair sample."""
    return f"(({position}) + ({seed}) % 1000000007) * 2654435761 & 4294967295"


@dataclass(slots=True)
class Call:
    id: str
    ts: int
    project: str
    job: str
    session: str
    client: str | None
    requested_model: str | None
    state: str | None = None  # JSON, masked
    questions: Questions | None = None  # masked
    answers: Sequence[Answer] | None = None
    resolved_model: str | None = None
    request_id: str | None = None
    cached: bool = False
    forced: bool = False
    status: int = 0
    error: str | None = None
    latency_ms: float = 0
    attempts: int | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0


_PLAIN_FIELDS = tuple(name for name in Call.__slots__ if name not in ("state", "questions", "answers"))


@dataclass(frozen=True)
class Window:
    since: int
    project: str | None  # None for every project

    def parameters(self, **more: Any) -> dict[str, Any]:
        return {"since": self.since, "project": self.project, **more}


class History:
    def __init__(self, db: Database, retention: Retention) -> None:
        self._db = db
        self._retention = retention

    def add(self, call: Call, mode: str) -> int:
        has_text = mode == "full"
        questions = call.questions or {}
        asked = encode(questions_to_json(questions))
        kept = asked if has_text else encode(questions_to_json({n: q.without_text() for n, q in questions.items()}))
        with self._db.write() as connection:
            state_hash = self._db.fingerprint(call.state) if call.state else None
            asked_hash = self._db.fingerprint(asked)
            values = {name: getattr(call, name) for name in _PLAIN_FIELDS} | {
                "listed": mode != "off",
                "has_text": has_text,
                "question_count": len(questions),
                "certainty": min(answer.certainty for answer in call.answers) if call.answers else None,
                "answers": encode_answers(call.answers) if call.answers else None,
                "state_hash": state_hash and state_hash.hex(),
                "questions_hash": asked_hash.hex(),
                "state_id": self._text_id(state_hash, call.state) if has_text and state_hash else None,
                "questions_id": self._text_id(asked_hash if has_text else self._db.fingerprint(kept), kept),
            }
            sql = f"INSERT INTO calls ({', '.join(values)}) VALUES (:{', :'.join(values)})"
            seq = connection.execute(sql, values).lastrowid
        self._retention.call_added()
        assert seq is not None
        return seq

    def update(self, seq: int, **values: Any) -> None:
        with self._db.write() as connection:
            assignments = ", ".join(f"{name} = :{name}" for name in values)
            connection.execute(f"UPDATE calls SET {assignments} WHERE seq = :seq", {**values, "seq": seq})

    def find(self, call_id: str, project: str | None) -> Row | None:
        return self._db.row("SELECT * FROM calls WHERE id = ?1 AND (?2 IS NULL OR project = ?2)", [call_id, project])

    def state_of(self, call: Row, length: int = 2**31 - 1) -> str | None:
        """The stored JSON, or its start."""
        body: str | None = self._db.value(
            "SELECT substr(body, 1, ?) FROM texts WHERE id = ?", [length, call["state_id"]]
        )
        return body

    def questions_of(self, call: Row) -> Questions:
        """Where no text was kept, these have only the shape of the questions."""
        return questions_from_json(
            json.loads(self._db.value("SELECT body FROM texts WHERE id = ?", [call["questions_id"]]))
        )

    def page(
        self, window: Window, name: str, below: float, search: str | None, limit: int, offset: int
    ) -> tuple[int, list[Row]]:
        condition, order = FILTERS[name]
        where = f"{_WINDOW} AND {condition}" + (f" AND {_SEARCH}" if search else "")
        parameters = window.parameters(
            below=below,
            pattern=_containing(search or ""),
            json_pattern=_containing(encode(search or "")[1:-1]),
        )
        matching = self._db.rows(f"SELECT seq FROM calls WHERE {where} ORDER BY {order}", parameters)
        return len(matching), [self.by_seq(row[0]) for row in matching[offset : offset + limit]]

    def by_seq(self, seq: int) -> Row:
        return self._db.rows("SELECT * FROM calls WHERE seq = ?", [seq])[0]

    def counts(self, window: Window, below: float) -> Row:
        live = f"{_ANSWERED} AND NOT cached"
        return self._db.rows(
            f"""SELECT count(*) AS calls, total(cached) AS cache_hits, count(error) AS errors,
                    total(input_tokens) FILTER (WHERE NOT cached) AS input_tokens, total(cost_usd) AS cost_usd,
                    avg(question_count) FILTER (WHERE {live}) AS questions_per_live_call,
                    total({_SINGLE} AND attempts > 1) AS retried_calls,
                    total({_ANSWERED} AND certainty < :below) AS uncertain, count(reviewed_at) AS reviewed,
                    total(verdict = 'correct') AS correct, total(verdict = 'partial') AS partial,
                    total(verdict = 'incorrect') AS incorrect
                FROM calls WHERE {_WINDOW}""",
            window.parameters(below=below),
        )[0]

    def resent_states(self, window: Window) -> list[Row]:
        """States that were sent more than once with other questions, the dearest first."""
        return self._db.rows(
            f"""SELECT max(id) AS id, project, count(DISTINCT questions_hash) - 1 AS extra_calls,
                       (count(DISTINCT questions_hash) - 1) * min(input_tokens) AS extra_tokens
                FROM calls WHERE {_WINDOW} AND {_ANSWERED} AND NOT cached AND NOT forced AND state_hash NOT NULL
                GROUP BY project, state_hash HAVING extra_calls > 0 ORDER BY extra_tokens DESC""",
            window.parameters(),
        )

    def latencies(self, window: Window, *, cached: bool) -> list[float]:
        sql = f"SELECT latency_ms FROM calls WHERE {_WINDOW} AND {_ANSWERED} AND cached = :cached"
        return [row[0] for row in self._db.rows(sql, window.parameters(cached=cached))]

    def timings(self, window: Window, limit: int) -> list[Row]:
        return self._db.rows(
            f"""SELECT id, ts, latency_ms, cached, error IS NOT NULL AS failed, attempts > 1 AS retried
                FROM calls WHERE {_WINDOW} AND {_SINGLE} ORDER BY ts DESC LIMIT :limit""",
            window.parameters(limit=limit),
        )

    def to_review(self, window: Window, limit: int, *, audit: bool) -> list[int]:
        """One call for each distinct request: the least certain unreviewed ones, or the next of the audit sample."""
        done = "seq IN (SELECT call FROM reviews WHERE audit)" if audit else "reviewed_at IS NOT NULL"
        order = audit_order("first", "7") if audit else "min(certainty), first DESC"
        rows = self._db.rows(
            f"""SELECT min(seq) AS first FROM calls WHERE {_WINDOW} AND {_ANSWERED} AND has_text
                GROUP BY state_hash, questions_hash HAVING NOT max({done}) ORDER BY {order} LIMIT :limit""",
            window.parameters(limit=limit),
        )
        return [row["first"] for row in rows]

    def ids_starting(self, prefix: str, project: str) -> list[str]:
        sql = "SELECT id FROM calls WHERE project = ? AND listed AND instr(id, ?) = 1 ORDER BY ts DESC LIMIT 50"
        return [row[0] for row in self._db.rows(sql, [project, prefix])]

    def projects(self) -> list[str]:
        return [row[0] for row in self._db.rows("SELECT DISTINCT project FROM calls WHERE listed ORDER BY 1")]

    def _text_id(self, fingerprint: bytes, body: str | None) -> int:
        known = self._db.value("SELECT id FROM texts WHERE hash = ?", [fingerprint])
        return int(
            known or self._db.value("INSERT INTO texts (hash, body) VALUES (?, ?) RETURNING id", [fingerprint, body])
        )


def _containing(text: str) -> str:
    return "%" + text.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"
