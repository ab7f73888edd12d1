"""Brings in a jev-bridge database: spend from its `calls`, and calls and reviews from its `history`."""

import json
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.api.replies import Reply
from jev_plugin.config.keys import bridge_home
from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.answers import Answer, decode_answer
from jev_plugin.model.questions import QUESTION_TYPES, Questions, questions_from_json
from jev_plugin.model.results import Result
from jev_plugin.model.reviews import Review
from jev_plugin.privacy.masking import Masker
from jev_plugin.reviews.recording import VERDICTS, record
from jev_plugin.reviews.targets import Target
from jev_plugin.sources.records import in_batches
from jev_plugin.store import Store
from jev_plugin.store.bridge_file import claim_import, read_bridge_table
from jev_plugin.store.history import Call
from jev_plugin.store.ledger import Charge
from jev_plugin.store.reviews import WHOLE_CALL

_CALL_FIELDS = (
    *("id", "ts", "session", "client", "requested_model", "resolved_model", "status"),
    *("latency_ms", "attempts", "input_tokens", "output_tokens", "cost_usd", "cached", "forced"),
)
_AMOUNTS = ("input_tokens", "output_tokens", "cost_usd", "saved_input_tokens", "saved_usd")
_ROWS_PER_WRITE = 500


class Imported(Result):
    source: str = msgspec.field(name="from")
    project: str
    usage_rows: int
    calls: int
    reviews: int
    already_imported: int


def import_bridge(store: Store, masker: Masker, path: Path | None, project: str) -> Imported:
    path = path or bridge_home() / "jev.db"
    if not path.is_file():
        raise invalid(f"There is no file at {path}. Name jev-bridge's jev.db: jev import PATH.")
    importer = _Importer(store, masker, project)
    counts: Counter[str] = Counter()
    for table, bring_in in (("calls", importer.add_charges), ("history", importer.add_calls)):
        for rows in in_batches(read_bridge_table(path, table), _ROWS_PER_WRITE):
            counts.update(store.writer.commit(partial(bring_in, rows)))
    return Imported(str(path), project, counts["charge"], counts["call"], counts["review"], counts["known"])


class _Importer:
    """Its methods return a word for each thing that they did."""

    def __init__(self, store: Store, masker: Masker, project: str) -> None:
        self._store = store
        self._masker = masker
        self._project = project

    def add_charges(self, rows: list[Json]) -> list[str]:
        return [self._add_charge(row) for row in rows]

    def add_calls(self, rows: list[Json]) -> list[str]:
        return [done for row in rows for done in self._add_call(row) or ["known"]]

    def _add_charge(self, row: Json) -> str:
        if not claim_import(self._store.db, f"charge {row['row_id']} {row['ts']}"):
            return "known"
        model = row["resolved_model"] or row["requested_model"] or "unknown"
        charge = Charge(row["ts"], self._project, "ask", model, **{name: row[name] for name in _AMOUNTS})
        if row["cached"]:
            charge.cache_hits, charge.cached_answers = 1, row["questions"]
        elif row["status"] == 200:
            charge.answered, charge.live_latency_ms = 1, row["latency_ms"]
            charge.live_answers = row["questions"]
        else:
            charge.errors = 1
        self._store.ledger.add(charge)
        return "charge"

    def _add_call(self, row: Json) -> list[str]:
        store, done = self._store, []
        # A review made in jev-bridge since the last import comes in too, even if its call has been pruned here.
        is_new_review = row["verdict"] in VERDICTS and claim_import(
            store.db, f"review {row['id']} {row['reviewed_at']}"
        )
        is_new_call = claim_import(store.db, f"call {row['id']}")
        raw_answers = _loaded(row["answers"]) or {}
        questions = _questions(_loaded(row["questions"]), raw_answers)
        if (is_new_call or is_new_review) and store.history.find(row["id"], None) is None:
            self._add_to_history(row, questions, _answers(raw_answers, questions))
            done.append("call")
        call = store.history.find(row["id"], None)
        if is_new_review and call:
            target = Target.of_call(store, call) if call.answers else Target(call, WHOLE_CALL, [])
            record(store, target, self._review(row, questions if call.answers else {}))
            done.append("review")
        return done

    def _add_to_history(self, row: Json, questions: Questions, answers: list[Answer]) -> None:
        masker, state = self._masker.fork(), _loaded(row["state"])
        call = Call(
            project=self._project, folder=self._project, job="ask", **{name: row[name] for name in _CALL_FIELDS}
        )
        if row["error"]:
            call.error = f"error: {masker.text(row['error'])}"
        state_json = None if state is None else encode(masker.content(state))
        self._store.history.add_imported(call, state_json, RequestBuilder(questions, masker).questions, answers)

    def _review(self, row: Json, questions: Questions) -> Review:
        """jev-bridge never checked a label. One that cannot be read goes into the note, so nothing is lost."""
        labels, unread = {}, {}
        for name, label in (_loaded(row["expected"]) or {}).items():
            try:
                labels[name] = questions[name].read_label(label, name)
            except JevError, KeyError:
                unread[name] = label
        notes = [row["note"]] if row["note"] else []
        if unread:
            notes.append(f"Labels that fit no question: {encode(unread)}")
        note = self._masker.fork().text("\n".join(notes)) or None
        return Review(row["reviewed_at"] or row["ts"], "unknown", verdict=row["verdict"], note=note, expected=labels)


def _loaded(text: str | None) -> Any:
    with suppress(ValueError, TypeError):
        # JavaScript stores half a character without complaint.
        return json.loads(encode(json.loads(text or "")).encode(errors="replace"))
    return None


def _questions(stored: Any, answers: Json) -> Questions:
    """Where jev-bridge kept no text, the answers still show each question's shape."""
    if isinstance(stored, dict):
        return questions_from_json(stored)
    shapes = {}
    for name, answer in answers.items():
        outcomes = answer.get("probabilities") or {}
        criteria = {"choice": dict.fromkeys(outcomes), "score": sorted(outcomes)}.get(answer.get("type"))
        shapes[name] = QUESTION_TYPES[answer.get("type", "noul")](None, criteria)
    return shapes


def _answers(raw: Json, questions: Questions) -> list[Answer]:
    reply = Reply.parse(encode({"answers": raw}).encode(), None)
    try:
        return list(map(decode_answer, reply.answers(list(questions), list(questions.values()))))
    except JevError:  # jev-bridge stored malformed replies too
        return []
