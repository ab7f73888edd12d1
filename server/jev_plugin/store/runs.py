"""The items of map runs, and the files that were written from them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jev_plugin.jsontext import Json, encode
from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.vocabulary import GATES
from jev_plugin.store.database import Database, Row, placeholders
from jev_plugin.store.history import audit_order

UNREVIEWED, REVIEWED, AUDITED = 0, 1, 2
_PAGE = 5_000

ANSWER_FILTERS = {
    "uncertain": f"certainty < {UNCERTAIN_BELOW} AND label IS NULL AND NOT disputed",
    **{gate: f"gate = {code}" for code, gate in enumerate(GATES)},
    "reviewed": "reviewed",
    "unreviewed": "NOT reviewed",
    "corrected": "reviewed AND (label != decision OR disputed)",
}
ORDERS = {
    "top": "{value} DESC",
    "bottom": "{value}",
    "uncertain": "certainty",
    "input": "position",
    "audit": audit_order("position", ":run * 1000003"),
}


class StoredAnswer(NamedTuple):
    decision: int
    value: float
    certainty: float
    gate: int | None
    text: str  # the masked JSON of what was judged
    part: str | None  # the best chunk's ref, when the item was judged in chunks


class StoredItem(NamedTuple):
    position: int
    ref: str
    status: str  # judged, failed or skipped
    outcome: str  # JSON: the answers, or the error
    answers: Sequence[StoredAnswer] = ()


@dataclass(frozen=True)
class Selection:
    """Which of one question's answers, in which order. A review's label counts in place of the answer."""

    question: int
    type: str
    only: str | None = None
    decision: int | None = None
    least: float | None = None
    most: float | None = None
    threshold: float | None = None  # a noul is a yes from here up
    order: str = "input"

    @property
    def is_filtered(self) -> bool:
        return (self.only, self.decision, self.least, self.most) != (None,) * 4

    def sql(self) -> tuple[str, str]:
        """The condition and the order."""
        value = "value" if self.type == "choice" else "coalesce(label, value)"
        decision = f"coalesce(label, {'decision' if self.threshold is None else 'value >= :threshold'})"
        conditions = {
            "run = :run AND question = :question": True,
            ANSWER_FILTERS.get(self.only or "", ""): self.only is not None,
            f"{decision} = :decision": self.decision is not None,
            f"{value} >= :least": self.least is not None,
            f"{value} <= :most": self.most is not None,
            f"reviewed != {AUDITED}": self.order == "audit",
        }
        where = " AND ".join(condition for condition, applies in conditions.items() if applies)
        return where, ORDERS[self.order].format(value=value)


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, run: int, progress: str, details: Json, work: bytes | None = None, item_count: int = 0) -> None:
        """Nothing, if the history has been cleared since the run began."""
        with self._db.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO runs SELECT seq, ?, ?, ?, ? FROM calls WHERE seq = ?",
                [work, progress, item_count, encode(details), run],
            )

    def update_details(self, run: int, details: Json) -> None:
        with self._db.write() as connection:
            connection.execute("UPDATE runs SET details = ? WHERE seq = ?", [encode(details), run])

    def load(self, run: int) -> tuple[str, Json]:
        progress, details = self._db.rows("SELECT progress, details FROM runs WHERE seq = ?", [run])[0]
        return progress, json.loads(details)

    def headline(self, run: int) -> tuple[str, Json]:
        """As `load`, without reading an evaluation's every case."""
        progress, counts = self._db.rows(
            "SELECT progress, json_extract(details, '$.counts') FROM runs WHERE seq = ?", [run]
        )[0]
        return progress, json.loads(counts or "{}")

    def add_items(self, run: int, items: Sequence[StoredItem], *, keep_text: bool) -> None:
        texts = {answer.text for item in items for answer in item.answers}
        hashes = {text: self._db.fingerprint(text) for text in texts}
        with self._db.write() as connection:
            connection.executemany(
                """INSERT INTO item_texts (hash, body) VALUES (?, ?)
                   ON CONFLICT DO UPDATE SET body = excluded.body WHERE body IS NULL AND excluded.body NOT NULL""",
                sorted((fingerprint, text if keep_text else None) for text, fingerprint in hashes.items()),
            )
            connection.executemany("INSERT INTO run_items VALUES (?, ?, ?, ?, ?)", [(run, *item[:4]) for item in items])
            connection.executemany(
                """INSERT INTO run_answers (run, question, position, decision, value, certainty, gate, part, text_id)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, (SELECT id FROM item_texts WHERE hash = ?))""",
                [
                    (run, question, item.position, *answer[:4], answer.part, hashes[answer.text])
                    for item in items
                    for question, answer in enumerate(item.answers)
                ],
            )

    def count(self, run: int, selection: Selection) -> int:
        where, _ = selection.sql()
        return int(self._db.value(f"SELECT count(*) FROM run_answers WHERE {where}", self._parameters(run, selection)))

    def positions(self, run: int, selection: Selection, limit: int = -1, offset: int = 0) -> list[int]:
        """Ties are in input order."""
        where, order = selection.sql()
        rows = self._db.rows(
            f"SELECT position FROM run_answers WHERE {where} ORDER BY {order}, position LIMIT :limit OFFSET :offset",
            self._parameters(run, selection, limit=limit, offset=offset),
        )
        return [row[0] for row in rows]

    def positions_with_status(self, run: int, status: str) -> list[int]:
        sql = "SELECT position FROM run_items WHERE run = ? AND status = ? ORDER BY position"
        return [row[0] for row in self._db.rows(sql, [run, status])]

    def least_certain_unreviewed(self, run: int, limit: int) -> list[int]:
        """By each item's least certain answer."""
        sql = "SELECT position FROM run_answers WHERE run = ? AND NOT reviewed ORDER BY certainty, position LIMIT ?"
        return list(dict.fromkeys(row[0] for row in self._db.rows(sql, [run, limit])))

    def positions_of_refs(self, run: int, refs: Sequence[str]) -> dict[str, int]:
        """Of judged items."""
        sql = (
            f"SELECT ref, position FROM run_items WHERE run = ? AND status = 'judged' AND ref IN ({placeholders(refs)})"
        )
        return {row[0]: row[1] for row in self._db.rows(sql, [run, *refs])}

    def item(self, run: int, position: int) -> Row | None:
        return self._db.row("SELECT * FROM run_items WHERE run = ? AND position = ?", [run, position])

    def answer(self, run: int, question: int, position: int, text_length: int = 2**31 - 1) -> Row:
        return self._db.rows(
            """SELECT run_answers.*, hex(hash) AS text_hash, substr(body, 1, ?) AS text
               FROM run_answers JOIN item_texts ON id = text_id WHERE run = ? AND question = ? AND position = ?""",
            [text_length, run, question, position],
        )[0]

    def all_items(self, run: int) -> Iterator[Row]:
        after = -1
        sql = "SELECT * FROM run_items WHERE run = ? AND position > ? ORDER BY position LIMIT ?"
        while rows := self._db.rows(sql, [run, after, _PAGE]):
            yield from rows
            after = rows[-1]["position"]

    def labelled(self, run: int) -> list[Row]:
        return self._db.rows(
            """SELECT question, position, decision, label FROM run_answers INDEXED BY reviewed_answers
               WHERE run = ? AND reviewed AND label NOT NULL""",
            [run],
        )

    def disputed(self, run: int) -> set[int]:
        sql = "SELECT position FROM run_answers INDEXED BY reviewed_answers WHERE run = ? AND reviewed AND disputed"
        return {row[0] for row in self._db.rows(sql, [run])}

    def set_labels(self, run: int, position: int, labels: Sequence[int | None], reviewed: int, disputed: bool) -> None:
        """`disputed` says that some answer without a label is wrong."""
        with self._db.write() as connection:
            connection.executemany(
                """UPDATE run_answers SET label = coalesce(?1, inherited), disputed = ?2 AND ?1 IS NULL,
                          reviewed = max(?3, inherited NOT NULL) WHERE run = ?4 AND question = ?5 AND position = ?6""",
                [(label, disputed, reviewed, run, question, position) for question, label in enumerate(labels)],
            )

    def inherit_labels(self, run: int, project: str, wordings: Sequence[str], context_hash: str) -> None:
        """A label that was given for the same text, question and context holds in this run too."""
        with self._db.write() as connection:
            for question, wording in enumerate(wordings):
                earlier = self._db.rows(
                    """SELECT subject, outcome, max(labels.ts) FROM labels JOIN calls ON calls.seq = call
                       WHERE wording = ? AND project = ? AND instr(subject, ?) = 1 AND outcome NOT NULL
                       GROUP BY subject""",
                    [wording, project, f"{context_hash} "],
                )
                text_id = "SELECT id FROM item_texts WHERE hash = ?"
                labels = {self._db.value(text_id, [bytes.fromhex(row[0].split()[1])]): row[1] for row in earlier}
                texts = "SELECT position, text_id FROM run_answers WHERE run = ? AND question = ?"
                connection.executemany(
                    f"""UPDATE run_answers SET label = ?1, inherited = ?1, reviewed = {REVIEWED}
                        WHERE run = ?2 AND question = ?3 AND position = ?4""",
                    [
                        (labels[text], run, question, position)
                        for position, text in (connection.execute(texts, [run, question]) if labels else ())
                        if text in labels
                    ],
                )

    def output(self, path: Path) -> Row | None:
        return self._db.row("SELECT content, complete FROM outputs WHERE path = ?", [self._db.fingerprint(str(path))])

    def remember_output(self, path: Path, content: bytes, *, complete: bool) -> None:
        with self._db.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)",
                [self._db.fingerprint(str(path)), content, complete],
            )

    @staticmethod
    def _parameters(run: int, selection: Selection, **more: Any) -> dict[str, Any]:
        return {**vars(selection), "run": run, **more}
