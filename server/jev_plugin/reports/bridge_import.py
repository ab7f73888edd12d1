"""Brings in a jev-bridge database: spend from its `calls`, and calls and reviews from its `history`."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from jev_plugin.api.replies import Reply
from jev_plugin.bulk.batch import in_groups
from jev_plugin.config.keys import bridge_home
from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, encode
from jev_plugin.judge import Form, Judge
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import QUESTION_TYPES, Questions, questions_from_json
from jev_plugin.model.vocabulary import VERDICTS
from jev_plugin.reports.review import Target, record
from jev_plugin.store.bridge_file import claim_import, read_bridge_table
from jev_plugin.store.database import Row
from jev_plugin.store.history import Call
from jev_plugin.store.ledger import Charge
from jev_plugin.store.reviews import WHOLE_CALL, Review

_SAME_NAME = (
    *(
        "id",
        "ts",
        "session",
        "client",
        "requested_model",
        "resolved_model",
        "status",
        "latency_ms",
        "attempts",
    ),
    *("input_tokens", "output_tokens", "cost_usd", "cached", "forced"),
)


def import_bridge(judge: Judge, path: Path | None, project: str) -> Json:
    path = path or bridge_home() / "jev.db"
    if not path.is_file():
        raise invalid(f"There is no file at {path}. Name jev-bridge's jev.db: jev import PATH.")
    counts = Counter(dict.fromkeys(("usage_rows", "calls", "reviews", "already_imported"), 0))
    for table, bring_in in (("calls", _import_charge), ("history", _import_call)):
        for rows in in_groups(read_bridge_table(path, table), 500):
            with judge.store.db.write():
                for row in rows:
                    counts.update(bring_in(judge, row, project))
    return {"from": str(path), "project": project, **counts}


def _import_charge(judge: Judge, row: Row, project: str) -> list[str]:
    if not claim_import(judge.store.db, f"charge {row['row_id']} {row['ts']}"):
        return ["already_imported"]
    is_hit, failed = bool(row["cached"]), not row["cached"] and row["status"] != 200
    amounts = {
        name: row[name] for name in ("input_tokens", "output_tokens", "cost_usd", "saved_input_tokens", "saved_usd")
    }
    judge.store.ledger.add(
        Charge(
            row["ts"],
            project,
            "ask",
            row["resolved_model"] or row["requested_model"] or "unknown",
            answered=int(not (is_hit or failed)),
            cache_hits=int(is_hit),
            errors=int(failed),
            live_latency_ms=0 if is_hit or failed else row["latency_ms"],
            **amounts,
        )
    )
    return ["usage_rows"]


def _import_call(judge: Judge, row: Row, project: str) -> list[str]:
    store, done = judge.store, []
    is_reviewed = row["verdict"] in VERDICTS
    # A review made in jev-bridge since the last import comes in too, even if its call has been pruned here.
    is_new_review = is_reviewed and claim_import(store.db, f"review {row['id']} {row['reviewed_at']}")
    is_new_call = claim_import(store.db, f"call {row['id']}")
    raw_answers = _loaded(row["answers"]) or {}
    questions = _questions(_loaded(row["questions"]), raw_answers)
    if (is_new_call or is_new_review) and store.history.find(row["id"], None) is None:
        masker, state = judge.new_masker(), _loaded(row["state"])
        mode = "full" if state is not None and judge.settings.history == "full" else "meta"
        call = Call(project=project, job="ask", **{name: row[name] for name in _SAME_NAME})
        call.state = None if state is None else encode(masker.content(state))
        call.questions, call.answers = Form(questions, masker).questions, _answers(raw_answers, questions)
        call.error = row["error"] and (masker.text(row["error"]) if mode == "full" else "error")
        store.history.add(call, mode)
        done.append("calls")
    stored = store.history.find(row["id"], None)
    if is_new_review and stored:
        has_answers = bool(stored["answers"])
        target = Target.of_call(judge, stored) if has_answers else Target(stored, WHOLE_CALL, {}, [], [])
        record(judge, target, _review(judge, row, questions if has_answers else {}))
        done.append("reviews")
    return done or ["already_imported"]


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


def _answers(raw: Json, questions: Questions) -> list[Answer] | None:
    with suppress(JevError):  # jev-bridge stored malformed replies too
        return (
            Reply.parse(encode({"answers": raw}).encode(), None).answers(list(questions), list(questions.values()))
            or None
        )
    return None


def _review(judge: Judge, row: Row, questions: Questions) -> Review:
    """jev-bridge never checked a label. One that cannot be read goes into the note, so nothing is lost."""
    labels, unread = {}, {}
    for name, label in (_loaded(row["expected"]) or {}).items():
        try:
            labels[name] = questions[name].read_label(label, name)
        except (JevError, KeyError):
            unread[name] = label
    note = "\n".join(filter(None, [row["note"], f"Labels that fit no question: {encode(unread)}" if unread else None]))
    return Review(
        row["reviewed_at"] or row["ts"],
        "unknown",
        False,
        False,
        row["verdict"],
        judge.new_masker().text(note) or None,
        labels,
    )
