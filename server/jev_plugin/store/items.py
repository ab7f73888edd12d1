"""The items of map runs and their answers, each beside the label that applies to it."""

from array import array
from collections.abc import Sequence
from typing import Any

import msgspec

from jev_plugin.jsontext import encode
from jev_plugin.model.answers import UNCERTAIN_BELOW
from jev_plugin.model.decisions import Truth
from jev_plugin.model.subsets import Subset
from jev_plugin.model.thresholds import GATES
from jev_plugin.store.database import Database
from jev_plugin.store.labels import Topic

_ANSWERS = "run_answers WHERE run = :run AND question = :question"
_LABELLED = "SELECT subject FROM labels WHERE project = :project AND wording = :wording AND context = :context"
_JOIN = """
    run_answers AS answers LEFT JOIN labels
    ON project = :project AND wording = :wording AND context = :context AND labels.subject = {subject}
    WHERE run = :run AND answers.question = :question"""
_WITH_LABELS = _JOIN.format(subject="answers.subject")
# For a query over a whole run. Few texts have a label, and this rules the others out in half the time.
_ALL_WITH_LABELS = _JOIN.format(subject=f"iif(answers.subject IN ({_LABELLED}), answers.subject, NULL)")
_IS_MARKED_WRONG = "ruled_out IS answers.decision"
_HAS_LABEL = f"(outcome NOT NULL OR {_IS_MARKED_WRONG})"
_REVIEWED_HERE = "SELECT position FROM reviewed_items WHERE run = :run"
_IS_REVIEWED = f"({_HAS_LABEL} OR answers.position IN ({_REVIEWED_HERE}))"
_FILTERS: dict[str, str] = {
    "uncertain": f"certainty < {UNCERTAIN_BELOW} AND NOT {_HAS_LABEL}",
    **{str(gate): f"gate = {code}" for code, gate in enumerate(GATES)},
    "reviewed": _IS_REVIEWED,
    "unreviewed": f"NOT {_IS_REVIEWED}",
    "corrected": f"(outcome != answers.decision OR {_IS_MARKED_WRONG})",
}
_ORDERS = {
    "top": "{value} DESC",
    "bottom": "{value}",
    "uncertain": "certainty",
    "input": "answers.position",
    "audit": "{shuffled}",
}
# Cubing modulo this prime is a shuffle that, unlike even steps, does not fall in with any pattern in the rows.
_PRIME = 2_147_483_579
_STEPPED = f"((answers.position * 1327217885 + :seed) % {_PRIME})"
_SHUFFLED = f"{_STEPPED} * {_STEPPED} % {_PRIME} * {_STEPPED} % {_PRIME}"
CONFIDENCE_STEPS = 100
_MOST_REMEMBERED = 64
_MOST_PREDICTIONS_REMEMBERED = 8  # lists, of 2 bytes an item


class ItemRows(msgspec.Struct):
    """Finished items, as the rows of the three tables that hold them. Tuples keep a million of them quick."""

    items: list[tuple[int, int, str, str, str]] = []  # run, position, ref, status, JSON of the answers or the error
    # run, question, position, decision, value, certainty, gate, text_hash, subject, chunk
    answers: list[tuple[int, int, int, int, float, float, int | None, bytes, bytes, str | None]] = []
    texts: list[tuple[bytes, str]] = []  # hash, masked JSON


class StoredItem(msgspec.Struct, array_like=True, gc=False):
    ref: str
    status: str  # judged, failed or skipped
    outcome: str  # JSON: the answers, or the error


class RunQuestion(msgspec.Struct, frozen=True):
    """One question of one run."""

    run: int
    index: int
    topic: Topic

    def parameters(self, **more: Any) -> dict[str, Any]:
        return {"run": self.run, "question": self.index, **msgspec.structs.asdict(self.topic), **more}


class StoredAnswer(msgspec.Struct):
    position: int
    decision: int
    certainty: float
    text_hash: bytes
    subject: bytes
    chunk: str | None  # the best chunk's ref, when the item was judged in chunks
    outcome: int | None
    ruled_out: int | None
    author: str | None  # of the label
    label_call: int  # with `label_position`, where the label was given
    label_position: int

    @property
    def truth(self) -> Truth:
        return Truth(self.outcome, self.ruled_out)

    @property
    def is_labelled(self) -> bool:
        """A mark on some other decision says nothing about this one."""
        return self.outcome is not None or self.ruled_out == self.decision


class Selection(msgspec.Struct, frozen=True):
    """Which of one question's answers, in which order. A label counts in place of the answer."""

    question: RunQuestion
    is_choice: bool
    only: str | None = None
    decision: int | None = None
    least: float | None = None
    most: float | None = None
    threshold: float | None = None  # a noul is a yes from here up
    order: str = "input"
    among: Subset | None = None
    seed: int = 0  # of the audit order

    @property
    def is_filtered(self) -> bool:
        return self.has_terms() or self.among is not None

    def has_terms(self, but: str | None = None) -> bool:
        """Whether it filters by anything besides `among`, and besides the filter named `but`."""
        return self.only not in (None, but) or any(term is not None for term in (self.decision, self.least, self.most))

    def in_input_order(self) -> Selection:
        return msgspec.structs.replace(self, order="input")


_ANSWER_COLUMNS = """answers.position, answers.decision, certainty, text_hash, answers.subject, chunk,
    outcome, ruled_out, author, coalesce(labels.call, 0), coalesce(labels.position, 0)"""
_CONFIDENCES = {"noul": "max(value, 1 - value)", "choice": "value", "score": "certainty"}
# What can be read for all of a question's answers at once.
_FACTS = {
    "decision": "decision",
    "value": "value",
    "value as text": "CAST(value AS TEXT)",
    "gate": "gate",
    "subject": "hex(subject)",
    "whole text": "iif(chunk IS NULL, hex(text_hash), position)",  # an item in chunks is like no other
    "decision at threshold": "value >= :threshold",
}
_decode_items = msgspec.json.Decoder(dict[int, StoredItem]).decode


class Items:
    def __init__(self, db: Database, *, keeps_text: bool) -> None:
        self._db = db
        self._keeps_text = keeps_text
        self._labelled_positions: dict[RunQuestion, tuple[frozenset[bytes], list[int]]] = {}
        self._predictions: dict[RunQuestion, Sequence[int]] = {}

    def add(self, rows: ItemRows) -> None:
        if self._keeps_text:
            self._db.insert("INSERT OR IGNORE INTO item_texts (hash, body)", rows.texts)
            self._db.insert("INSERT OR REPLACE INTO run_items", rows.items)
        else:
            self._db.insert("INSERT OR REPLACE INTO run_items", [_without_servers_words(*item) for item in rows.items])
        self._db.insert("INSERT OR REPLACE INTO run_answers", rows.answers)

    def remove_unreviewed(self, run: int) -> None:
        """A reviewed item stays until it is judged again, because its label's text is found through it."""
        unreviewed = "run = ?1 AND position NOT IN (SELECT position FROM reviews WHERE call = ?1)"
        self._db.change(f"DELETE FROM run_answers WHERE {unreviewed}", [run])
        self._db.change(f"DELETE FROM run_items WHERE {unreviewed}", [run])

    def has(self, run: int, position: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM run_items WHERE run = ? AND position = ?", [run, position]))

    def item(self, run: int, position: int) -> StoredItem:
        sql = "SELECT ref, status, outcome FROM run_items WHERE run = ? AND position = ?"
        return StoredItem(*self._db.rows(sql, [run, position])[0])

    def between(self, run: int, start: int, stop: int) -> dict[int, StoredItem]:
        """By position. They come as one JSON object, which is quicker than row by row."""
        sql = """SELECT json_group_object(CAST(position AS TEXT), json_array(ref, status, outcome))
                 FROM run_items WHERE run = ? AND position >= ? AND position < ?"""
        return _decode_items(self._db.value(sql, [run, start, stop]))

    def positions_with_status(self, run: int, status: str) -> list[int]:
        sql = "SELECT position FROM run_items WHERE run = ? AND status = ? ORDER BY position"
        return self._db.values(sql, [run, status])

    def positions_of_refs(self, run: int, refs: Sequence[str]) -> dict[str, int]:
        """Only judged items are found."""
        sql = """SELECT ref, position FROM run_items
                 WHERE run = ? AND status = 'judged' AND ref IN (SELECT value FROM json_each(?))"""
        return {row["ref"]: row["position"] for row in self._db.rows(sql, [run, encode(refs)])}

    def outcomes(self, run: int, positions: Sequence[int]) -> list[str]:
        sql = "SELECT outcome FROM run_items WHERE run = ? AND position IN (SELECT value FROM json_each(?))"
        return self._db.values(sql, [run, encode(positions)])

    def refs(self, run: int, size: int) -> list[str | None]:
        return self._by_position("ref", "run_items WHERE run = :run", {"run": run}, size)

    def statuses(self, run: int, size: int) -> list[str | None]:
        return self._by_position("status", "run_items WHERE run = :run", {"run": run}, size)

    def facts(
        self, question: RunQuestion, fact: str, size: int, *, absent: Any = None, threshold: float | None = None
    ) -> list[Any]:
        """One fact of each answer, by position and before any label. An item that was not judged has `absent`."""
        return self._by_position(_FACTS[fact], _ANSWERS, question.parameters(threshold=threshold), size, absent)

    def predictions(self, question: RunQuestion, kind: str, size: int, *, is_finished: bool) -> Sequence[int]:
        """Each decision with its confidence, as one number. They are remembered, since each new label needs them."""
        if question in self._predictions:
            return self._predictions[question]
        packed = f"decision * {CONFIDENCE_STEPS + 1} + CAST({_CONFIDENCES[kind]} * {CONFIDENCE_STEPS} + 0.5 AS INTEGER)"
        predictions = array("H", self._by_position(packed, _ANSWERS, question.parameters(), size, absent=0))
        if len(self._predictions) >= _MOST_PREDICTIONS_REMEMBERED:
            self._predictions.clear()
        if is_finished:
            self._predictions[question] = predictions
        return predictions

    def answers_at(self, question: RunQuestion, positions: Sequence[int]) -> dict[int, StoredAnswer]:
        """By position. Those that were not judged are left out."""
        sql = f"""SELECT {_ANSWER_COLUMNS} FROM {_WITH_LABELS}
                  AND answers.position IN (SELECT value FROM json_each(:positions))"""
        return {
            row[0]: StoredAnswer(*row) for row in self._db.rows(sql, question.parameters(positions=encode(positions)))
        }

    def answer(self, question: RunQuestion, position: int) -> StoredAnswer:
        sql = f"SELECT {_ANSWER_COLUMNS} FROM {_WITH_LABELS} AND answers.position = :position"
        return StoredAnswer(*self._db.rows(sql, question.parameters(position=position))[0])

    def labelled(self, question: RunQuestion, *, is_finished: bool) -> list[StoredAnswer]:
        """The answers whose text has a label, or has been marked wrong."""
        subjects = frozenset(self._db.values(_LABELLED, question.parameters()))
        if not subjects:
            return []
        # Finding them reads all the answers, so it is done again only once other texts have labels.
        found_for, positions = self._labelled_positions.get(question, (None, []))
        if found_for != subjects:
            sql = f"""SELECT position FROM run_answers
                      WHERE run = :run AND question = :question AND subject IN ({_LABELLED})"""
            positions = self._db.values(sql, question.parameters())
            if len(self._labelled_positions) >= _MOST_REMEMBERED:
                self._labelled_positions.clear()
            if is_finished:
                self._labelled_positions[question] = (subjects, positions)
        return [answer for answer in self.answers_at(question, positions).values() if answer.author]

    def text(self, text_hash: bytes) -> str | None:
        body: str | None = self._db.value("SELECT body FROM item_texts WHERE hash = ?", [text_hash])
        return body

    def count(self, selection: Selection) -> int:
        return int(self._db.value(f"SELECT count(*) FROM {_matching(selection)}", _parameters(selection)))

    def positions(self, selection: Selection, limit: int = -1, offset: int = 0) -> list[int]:
        """Ties are in input order."""
        order = _ORDERS[selection.order].format(value=_value(selection), shuffled=_SHUFFLED)
        return self._db.values(
            f"""SELECT answers.position FROM {_matching(selection)}
                ORDER BY {order}, answers.position LIMIT :limit OFFSET :offset""",
            _parameters(selection) | {"limit": limit, "offset": offset},
        )

    def mark_reviewed(self, run: int, position: int) -> None:
        self._db.change("INSERT OR IGNORE INTO reviewed_items VALUES (?, ?)", [run, position])

    def mark_unreviewed(self, run: int, position: int) -> None:
        self._db.change("DELETE FROM reviewed_items WHERE run = ? AND position = ?", [run, position])

    def _by_position(
        self, expression: str, rows: str, parameters: dict[str, Any], size: int, absent: Any = None
    ) -> list[Any]:
        """They come as JSON, which is quicker than row by row. Positions are read only if some are missing."""
        values: list[Any] = msgspec.json.decode(
            self._db.value(f"SELECT json_group_array({expression}) FROM {rows}", parameters)
        )
        if len(values) == size:
            return values
        sql = f"SELECT json_group_array(position), json_group_array({expression}) FROM {rows}"
        found: list[Any] = [absent] * size
        for position, value in zip(*map(msgspec.json.decode, self._db.rows(sql, parameters)[0]), strict=True):
            if position < size:  # a run that has only just begun has not yet stored its size
                found[position] = value
        return found


def _value(selection: Selection) -> str:
    return "value" if selection.is_choice else "coalesce(outcome, value)"


def _is_among_few(selection: Selection) -> bool:
    """Looking up a few positions is quicker than a scan."""
    return selection.among is not None and len(selection.among) * 20 < len(selection.among.flags)


def _matching(selection: Selection) -> str:
    conditions = [_ALL_WITH_LABELS]
    if _is_among_few(selection):
        conditions.append("answers.position IN (SELECT value FROM json_each(:few))")
    elif selection.among is not None:
        conditions.append("substr(:among, answers.position + 1, 1) = x'01'")
    if selection.only is not None:
        conditions.append(_FILTERS[selection.only])
    if selection.decision is not None:
        decision = "answers.decision" if selection.threshold is None else "value >= :threshold"
        conditions.append(f"coalesce(outcome, {decision}) = :decision")
    if selection.least is not None:
        conditions.append(f"{_value(selection)} >= :least")
    if selection.most is not None:
        conditions.append(f"{_value(selection)} <= :most")
    return " AND ".join(conditions)


def _parameters(selection: Selection) -> dict[str, Any]:
    return selection.question.parameters(
        decision=selection.decision,
        least=selection.least,
        most=selection.most,
        threshold=selection.threshold,
        among=None if selection.among is None else selection.among.flags,
        few=encode(list(selection.among or ())) if _is_among_few(selection) else None,
        seed=selection.seed % _PRIME,
    )


def _without_servers_words(run: int, position: int, ref: str, status: str, outcome: str) -> tuple[object, ...]:
    """A server's message may quote a question."""
    if status == "failed" and "status" in (error := msgspec.json.decode(outcome)):
        outcome = encode(error | {"message": f"HTTP {error['status']}"})
    return run, position, ref, status, outcome
