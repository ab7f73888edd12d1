"""Reviews, which are only ever added to, and the labels that they currently amount to."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from jev_plugin.jsontext import encode
from jev_plugin.store.database import Database, Row, placeholders
from jev_plugin.store.history import Window

WHOLE_CALL = -1  # the position of a review that is not about an item of a run


class Review(NamedTuple):
    ts: int
    author: str  # person, agent, or unknown for an import
    audit: bool  # the item was drawn at random, not picked
    withdraws: bool
    verdict: str | None
    note: str | None
    expected: dict[str, int]  # by position, like answers


class Label(NamedTuple):
    question: str
    wording: str
    subject: str  # the same for every repeat of a call
    is_right: bool
    outcome: int | None  # None if it is only known not to be the decision
    author: str
    implied: bool  # taken from the verdict, not given for this question
    audit: bool
    ts: int


class Reviews:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, call: int, position: int, review: Review, labels: Sequence[Label]) -> None:
        with self._db.write() as connection:
            connection.execute(
                f"INSERT INTO reviews VALUES (NULL, ?, ?, {placeholders(review)})",
                [call, position, *review[:-1], encode(review.expected)],
            )
            connection.execute("DELETE FROM labels WHERE call = ? AND position = ?", [call, position])
            connection.executemany(
                f"INSERT INTO labels VALUES (?, ?, {placeholders(Label._fields)})",
                [(call, position, *label) for label in labels],
            )

    def of(self, call: int, position: int) -> list[Review]:
        rows = self._db.rows(
            f"SELECT {', '.join(Review._fields)} FROM reviews WHERE call = ? AND position = ? ORDER BY seq",
            [call, position],
        )
        return [Review._make((*row[:-1], json.loads(row["expected"]))) for row in rows]

    def holder(self, project: str, wording: str, subject: str) -> Row | None:
        """The run and the item whose label later runs inherit."""
        return self._db.row(
            """SELECT id, ref FROM labels JOIN calls ON calls.seq = call
               JOIN run_items ON run = call AND run_items.position = labels.position
               WHERE project = ? AND wording = ? AND subject = ? ORDER BY labels.ts DESC""",
            [project, wording, subject],
        )

    def targets(self, project: str | None, call: int | None = None) -> list[Row]:
        return self._db.rows(
            """SELECT DISTINCT call, position FROM reviews JOIN calls ON calls.seq = call
               WHERE (?1 IS NULL OR project = ?1) AND (?2 IS NULL OR call = ?2) ORDER BY call, position""",
            [project, call],
        )

    def accuracy(self, window: Window, call: int | None = None) -> list[Row]:
        """For each wording of each question. A subject counts once, by its latest label."""
        return self._db.rows(
            """SELECT question, count(*) AS n, sum(is_right) AS right_count, sum(audit) AS audit_n,
                      sum(audit AND is_right) AS audit_right, sum(author = 'person') AS by_person,
                      sum(implied) AS implied
               FROM (SELECT question, wording, is_right, audit, author, implied, max(labels.ts)
                     FROM labels JOIN calls ON calls.seq = call
                     WHERE calls.ts >= :since AND (:project IS NULL OR project = :project)
                       AND (:call IS NULL OR call = :call)
                     GROUP BY wording, subject)
               GROUP BY wording ORDER BY n DESC, question""",
            window.parameters(call=call),
        )
