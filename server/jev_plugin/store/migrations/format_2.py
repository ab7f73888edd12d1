"""Format 2: a label belongs to a project, a question and a text, and a run is stored as it goes."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from jev_plugin.jsontext import Json, encode
from jev_plugin.model.subjects import subject_finder
from jev_plugin.privacy.projects import find_project

NEW_TABLES = """
ALTER TABLE calls ADD COLUMN folder TEXT;

ALTER TABLE runs RENAME COLUMN progress TO status;

ALTER TABLE run_answers RENAME TO old_answers;

ALTER TABLE labels RENAME TO old_labels;

ALTER TABLE outputs ADD COLUMN items INTEGER NOT NULL DEFAULT 0;

ALTER TABLE outputs ADD COLUMN questions INTEGER NOT NULL DEFAULT 0;

CREATE TABLE projects (id TEXT PRIMARY KEY, path TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE reservations (
    id TEXT PRIMARY KEY, ts INTEGER NOT NULL, day TEXT NOT NULL, project TEXT NOT NULL, job TEXT NOT NULL,
    model TEXT NOT NULL, usd REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE run_tallies (run INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, tally TEXT NOT NULL);

CREATE TABLE run_answers (
    run INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, question INTEGER NOT NULL, position INTEGER NOT NULL,
    decision INTEGER NOT NULL, value REAL NOT NULL, certainty REAL NOT NULL, gate INTEGER,
    text_hash BLOB NOT NULL, subject BLOB NOT NULL, chunk TEXT,
    PRIMARY KEY (run, question, position)
) WITHOUT ROWID;

CREATE TABLE reviewed_items (
    run INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, position INTEGER NOT NULL, audit INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE labels (
    project TEXT NOT NULL, wording TEXT NOT NULL, context TEXT NOT NULL, subject BLOB NOT NULL,
    question TEXT NOT NULL, decision INTEGER NOT NULL, outcome INTEGER, ruled_out INTEGER,
    author TEXT NOT NULL, implied INTEGER NOT NULL, audit INTEGER NOT NULL, ts INTEGER NOT NULL,
    call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, position INTEGER NOT NULL,
    PRIMARY KEY (project, wording, context, subject)
) WITHOUT ROWID;

CREATE INDEX labels_by_call ON labels (call);

CREATE TABLE replaced_labels (
    project TEXT NOT NULL, wording TEXT NOT NULL, context TEXT NOT NULL, subject BLOB NOT NULL,
    question TEXT NOT NULL, decision INTEGER NOT NULL, outcome INTEGER, ruled_out INTEGER,
    author TEXT NOT NULL, implied INTEGER NOT NULL, audit INTEGER NOT NULL, ts INTEGER NOT NULL,
    call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, position INTEGER NOT NULL,
    PRIMARY KEY (project, wording, context, subject, call, position)
) WITHOUT ROWID;

CREATE INDEX replaced_labels_by_call ON replaced_labels (call, position);

CREATE TABLE output_corrections (
    path BLOB NOT NULL, wording TEXT NOT NULL, context TEXT NOT NULL, subject BLOB NOT NULL,
    PRIMARY KEY (path, wording, context, subject)
) WITHOUT ROWID;
"""

OLD_TABLES = """
DROP TABLE old_answers;

DROP TABLE old_labels;

DELETE FROM item_texts WHERE body IS NULL;
"""

_WHOLE_CALL = -1
_Fingerprint = Callable[[str], bytes]


def convert(connection: sqlite3.Connection, fingerprint: _Fingerprint) -> None:
    _file_under_projects(connection)
    runs = connection.execute("SELECT * FROM calls JOIN runs USING (seq) WHERE job = 'map' ORDER BY seq").fetchall()
    for run in runs:
        _convert_run(connection, run, fingerprint)
    _convert_labels(connection, fingerprint)
    for run in runs:
        _describe_outputs(connection, run, fingerprint)
    connection.execute(
        """INSERT INTO reviewed_items SELECT run, position, reviewed = 2 FROM old_answers
           WHERE question = 0 AND reviewed AND (run, position) IN (SELECT call, position FROM reviews)"""
    )


def _file_under_projects(connection: sqlite3.Connection) -> None:
    """Format 1 took each subfolder and each worktree for a project of its own."""
    connection.execute("UPDATE calls SET folder = project")
    for (folder,) in connection.execute("SELECT DISTINCT folder FROM calls").fetchall():
        connection.execute("UPDATE calls SET project = ? WHERE folder = ?", [find_project(Path(folder)).name, folder])


def _convert_run(connection: sqlite3.Connection, run: sqlite3.Row, fingerprint: _Fingerprint) -> None:
    old = json.loads(run["details"])
    if "counts" not in old:
        return
    words = old.pop("words", None)
    description = words["description"] if words else {}
    tally = {
        "counts": old.pop("counts"),
        "by_question": old.pop("by_question"),
        "failed": description.get("failed", []),
        "skipped": description.get("skipped", []),
    }
    source = old.pop("source")
    details = old | source | {"wordings": _wordings(connection, run, fingerprint)}
    if words:
        details["text"] = {name: words[name] for name in ("questions", "context", "set", "columns")}
        details["text"] |= {"options": words["spec"], "source": description["source"]}
        details["text"]["masked"] = description.get("masked", {})
    connection.execute("UPDATE runs SET details = ? WHERE seq = ?", [encode(details), run["seq"]])
    connection.execute("INSERT INTO run_tallies VALUES (?, ?)", [run["seq"], encode(tally)])

    folder = Path(run["folder"])
    subject_of = subject_finder(source["unit"], folder, find_project(folder).checkout)

    def subject(text_hash: bytes, body: str | None) -> bytes:
        text = subject_of(body) if body else None
        return text_hash if text is None or text == body else fingerprint(text)

    connection.create_function("subject_of", 2, subject)
    connection.execute(
        """INSERT INTO run_answers
           SELECT run, question, position, decision, value, certainty, gate, hash, subject_of(hash, body), part
           FROM old_answers JOIN item_texts ON id = text_id WHERE run = ?""",
        [run["seq"]],
    )


def _questions(connection: sqlite3.Connection, call: sqlite3.Row) -> Json:
    (body,) = connection.execute("SELECT body FROM texts WHERE id = ?", [call["questions_id"]]).fetchone()
    return dict(json.loads(body))


def _wordings(connection: sqlite3.Connection, call: sqlite3.Row, fingerprint: _Fingerprint) -> list[str]:
    return [
        fingerprint(encode(question) if call["has_text"] else f"{call['questions_hash']} {name}").hex()
        for name, question in _questions(connection, call).items()
    ]


def _convert_labels(connection: sqlite3.Connection, fingerprint: _Fingerprint) -> None:
    """Where several reviews speak of one text, a person's stands, and else the latest."""
    targets = connection.execute(
        "SELECT * FROM (SELECT DISTINCT call, position FROM reviews) JOIN calls ON calls.seq = call"
    ).fetchall()
    labels = [label for target in targets for label in _labels_of(connection, target, fingerprint)]
    labels.sort(key=lambda label: (label["author"] == "person", label["ts"]))
    for label in labels:
        for table in ("labels", "replaced_labels"):
            columns = f"({', '.join(label)}) VALUES (:{', :'.join(label)})"
            connection.execute(f"INSERT OR REPLACE INTO {table} {columns}", label)
    connection.execute(
        "DELETE FROM replaced_labels WHERE (wording, call, position) IN (SELECT wording, call, position FROM labels)"
    )


def _labels_of(connection: sqlite3.Connection, target: sqlite3.Row, fingerprint: _Fingerprint) -> list[Json]:
    place = {"call": target["call"], "position": target["position"]}
    here = "call = :call AND position = :position"
    old = {row["question"]: row for row in connection.execute(f"SELECT * FROM old_labels WHERE {here}", place)}
    last = connection.execute(
        f"SELECT * FROM reviews WHERE {here} AND (verdict NOT NULL OR withdraws) ORDER BY seq DESC", place
    ).fetchone()
    is_explained = any(row["outcome"] is not None and not row["is_right"] for row in old.values())
    is_marked = last is not None and last["verdict"] in ("partial", "incorrect") and not is_explained

    context, answers = _answers_of(connection, target, fingerprint)
    wordings = _wordings(connection, target, fingerprint)
    labels = []
    for name, wording, (decision, subject) in zip(_questions(connection, target), wordings, answers, strict=False):
        given = old.get(name)
        if given is None and not is_marked:
            continue
        outcome = given["outcome"] if given else None
        labels.append(
            {"project": target["project"], "wording": wording, "context": context, "subject": subject}
            | {"question": name, "decision": decision, "outcome": outcome}
            | {"ruled_out": decision if outcome is None else None, "implied": given["implied"] if given else True}
            | {column: (given or last)[column] for column in ("author", "audit", "ts")}
            | place
        )
    return labels


def _answers_of(
    connection: sqlite3.Connection, target: sqlite3.Row, fingerprint: _Fingerprint
) -> tuple[str, list[tuple[int, bytes]]]:
    """The hash of the context, and each question's decision and subject."""
    if target["position"] == _WHOLE_CALL:
        subject = bytes.fromhex(target["state_hash"]) if target["state_hash"] else fingerprint(target["id"])
        return "", [(answer[0], subject) for answer in json.loads(target["answers"] or "[]")]
    (context,) = connection.execute(
        "SELECT json_extract(details, '$.context_hash') FROM runs WHERE seq = ?", [target["call"]]
    ).fetchone()
    sql = "SELECT decision, subject FROM run_answers WHERE run = ? AND question = ? AND position = ?"
    return context, [
        tuple(row)
        for question in range(target["question_count"])
        for row in connection.execute(sql, [target["call"], question, target["position"]])
    ]


def _describe_outputs(connection: sqlite3.Connection, run: sqlite3.Row, fingerprint: _Fingerprint) -> None:
    """Format 1 did not record what a file holds. It is taken to hold its latest run, with that run's corrections."""
    old = json.loads(run["details"])
    for path in map(fingerprint, old.get("outputs", ())):
        connection.execute(
            "UPDATE outputs SET items = ?, questions = ? WHERE path = ?",
            [old["counts"]["judged"], run["question_count"], path],
        )
        for question, wording in enumerate(_wordings(connection, run, fingerprint)):
            connection.execute(
                """INSERT OR IGNORE INTO output_corrections SELECT ?, ?, ?, subject
                   FROM old_answers AS old JOIN run_answers USING (run, question, position)
                   WHERE run = ? AND question = ? AND (label != old.decision OR disputed)""",
                [path, wording, old["context_hash"], run["seq"], question],
            )
