"""Labels: what is known about one text under one question, in one project. They outlive the run that they came from."""

from collections.abc import Sequence

import msgspec

from jev_plugin.model.decisions import Truth
from jev_plugin.store.database import Database
from jev_plugin.store.history import Window

_TOPIC = "project = :project AND wording = :wording AND context = :context"
_SAME_TEXT = f"{_TOPIC} AND subject = :subject"
_SAME_PLACE = "call = :call AND position = :position"

LabelKey = tuple[str, str, bytes]  # a label's wording, context and subject


class Topic(msgspec.Struct, frozen=True):
    """A question, as far as labels are concerned. Its wording and the shared context are hashes."""

    project: str
    wording: str
    context: str  # empty for an ask, whose state holds everything


class Label(msgspec.Struct, frozen=True):
    project: str
    wording: str
    context: str
    subject: bytes  # the hash of the text; see `model.subjects`
    question: str  # its id when it was labelled
    decision: int  # Jev's, when it was labelled
    outcome: int | None
    ruled_out: int | None  # set when the answer was marked wrong and the right one was not given
    author: str  # person, agent, or unknown for an import
    implied: bool  # taken from a verdict, not given for this question
    audit: bool  # the item was drawn at random, not picked
    ts: int
    call: int  # with `position`, where it was given
    position: int

    @property
    def topic(self) -> Topic:
        return Topic(self.project, self.wording, self.context)

    @property
    def key(self) -> LabelKey:
        return self.wording, self.context, self.subject

    @property
    def truth(self) -> Truth:
        return Truth(self.outcome, self.ruled_out)


class StrandedLabels(msgspec.Struct):
    count: int
    run_id: str  # the run where the latest of them was given


class Labels:
    def __init__(self, db: Database) -> None:
        self._db = db

    def put(self, label: Label) -> None:
        """A label that was given elsewhere is set aside, in case this one is withdrawn."""
        key = msgspec.structs.asdict(label)
        self._db.change(f"INSERT OR REPLACE INTO replaced_labels SELECT * FROM labels WHERE {_SAME_TEXT}", key)
        self._db.change(f"DELETE FROM replaced_labels WHERE {_SAME_TEXT} AND {_SAME_PLACE}", key)
        self._db.insert("INSERT OR REPLACE INTO labels", [msgspec.structs.astuple(label)])

    def withdraw(self, label: Label) -> None:
        """The one that it replaced holds again. A result file that has it may be replaced by one that does not."""
        key = msgspec.structs.asdict(label)
        self._db.change(f"DELETE FROM labels WHERE {_SAME_TEXT}", key)
        self._db.change(
            "DELETE FROM output_corrections WHERE wording = :wording AND context = :context AND subject = :subject", key
        )
        sql = f"SELECT * FROM replaced_labels WHERE {_SAME_TEXT} ORDER BY author = 'person' DESC, ts DESC LIMIT 1"
        if earlier := self._db.one(Label, sql, key):
            self.put(earlier)

    def carried_from(self, topic: Topic) -> list[LabelKey]:
        """The copies that its labels have under other wordings. A copy keeps the time of its original."""
        rows = self._db.rows(
            f"""SELECT wording, context, subject FROM labels WHERE project = :project AND NOT ({_TOPIC})
                AND (subject, ts, question) IN (SELECT subject, ts, question FROM labels WHERE {_TOPIC})""",
            msgspec.structs.asdict(topic),
        )
        return list(map(tuple, rows))

    def mark_as_audit(self, topic: Topic, subjects: Sequence[bytes]) -> None:
        unmarked = self._db.values(
            f"SELECT subject FROM labels WHERE {_TOPIC} AND NOT audit", msgspec.structs.asdict(topic)
        )
        for subject in set(unmarked).intersection(subjects):
            terms = msgspec.structs.asdict(topic) | {"subject": subject}
            self._db.change(f"UPDATE labels SET audit = 1 WHERE {_SAME_TEXT}", terms)

    def withdraw_replaced(self, call: int, position: int, by: str) -> None:
        self._db.change(
            f"DELETE FROM replaced_labels WHERE {_SAME_PLACE} AND (author != 'person' OR :by = 'person')",
            {"call": call, "position": position, "by": by},
        )

    def get(self, topic: Topic, subject: bytes) -> Label | None:
        sql = f"SELECT * FROM labels WHERE {_SAME_TEXT}"
        return self._db.one(Label, sql, msgspec.structs.asdict(topic) | {"subject": subject})

    def of_topic(self, topic: Topic) -> dict[bytes, Label]:
        """By subject."""
        labels = self._db.all(Label, f"SELECT * FROM labels WHERE {_TOPIC}", msgspec.structs.asdict(topic))
        return {label.subject: label for label in labels}

    def in_window(self, window: Window) -> list[Label]:
        """Those that were given on the window's calls, in the order of the calls and their items."""
        return self._db.all(
            Label,
            """SELECT labels.* FROM labels JOIN calls ON calls.seq = call
               WHERE calls.ts >= :since AND (:project IS NULL OR labels.project = :project) ORDER BY call, position""",
            window.parameters(),
        )

    def positions_in_run(self, run: int, question: int, topic: Topic) -> dict[bytes, int]:
        """Where a run first has each text that is labelled under `topic`, which need not be the run's own."""
        rows = self._db.rows(
            f"""SELECT subject, min(position) FROM run_answers WHERE run = :run AND question = :question
                AND subject IN (SELECT subject FROM labels WHERE {_TOPIC}) GROUP BY subject""",
            msgspec.structs.asdict(topic) | {"run": run, "question": question},
        )
        return {row[0]: row[1] for row in rows}

    def stranded(self, run: int, question: int, name: str, topic: Topic) -> StrandedLabels | None:
        """The labels that a run's texts have under this question's id, but only for another wording or context."""
        elsewhere = f"""project = :project AND labels.question = :name AND context != '' AND NOT ({_TOPIC})"""
        terms = msgspec.structs.asdict(topic) | {"run": run, "question": question, "name": name}
        if not self._db.value(f"SELECT 1 FROM labels WHERE {elsewhere} LIMIT 1", terms):
            return None
        count, run_id, _ = self._db.rows(
            f"""SELECT count(DISTINCT subject), (SELECT id FROM calls WHERE seq = call), max(ts) FROM labels
                WHERE {elsewhere} AND subject NOT IN (SELECT subject FROM labels WHERE {_TOPIC})
                  AND subject IN (SELECT subject FROM run_answers WHERE run = :run AND question = :question)""",
            terms,
        )[0]
        return StrandedLabels(count, run_id) if count else None

    def adopt_wordings(self, old_wordings: Sequence[str], new_wordings: Sequence[str]) -> None:
        """Without its text, format 1 knew a question only as one of a set. A run of the same set gives its wording."""
        for old, new in zip(old_wordings, new_wordings, strict=True):
            terms = {"old": old, "new": new}
            if old != new and self._db.value("SELECT 1 FROM runs WHERE instr(details, :old) LIMIT 1", terms):
                self._db.change(
                    "UPDATE runs SET details = replace(details, :old, :new) WHERE instr(details, :old)", terms
                )
                for table in ("labels", "replaced_labels", "output_corrections"):
                    self._db.change(
                        f"UPDATE OR IGNORE {table} SET wording = :new WHERE wording = :old AND context != ''", terms
                    )

    def adopt_textless(self, run: int, project: str) -> None:
        """Format 1 had no subjects, and a label that was stored without its text could not be given one.

        Such a label is still filed under the hash of its text. It gets its subject when a run shows that text again.
        """
        textless = """SELECT subject FROM labels JOIN calls ON calls.seq = call
                      WHERE labels.project = :project AND NOT has_text AND context != ''"""
        terms = {"run": run, "project": project}
        if not self._db.value(f"{textless} LIMIT 1", terms):
            return
        found = f"""WITH found AS MATERIALIZED (
                        SELECT DISTINCT text_hash AS old, subject AS new FROM run_answers
                        WHERE run = :run AND text_hash != subject AND text_hash IN ({textless}))"""
        if self._db.value(f"{found} SELECT count(*) FROM found", terms):
            # Labels go last, because `found` reads them.
            for table in ("run_answers", "output_corrections", "replaced_labels", "labels"):
                self._db.change(
                    f"{found} UPDATE OR IGNORE {table} SET subject = new FROM found WHERE subject = old", terms
                )
