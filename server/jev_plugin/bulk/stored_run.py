"""A map run as it was stored."""

import json
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from jev_plugin.errors import invalid, shortened, unknown
from jev_plugin.jsontext import Json, as_text
from jev_plugin.judge import Judge
from jev_plugin.model.answers import Answer, decode_answers
from jev_plugin.model.questions import Question, Questions, questions_from_json
from jev_plugin.model.thresholds import Threshold
from jev_plugin.model.vocabulary import GATES
from jev_plugin.store.database import Row
from jev_plugin.store.runs import Selection

# Where the history keeps no text, the words of this process's latest runs are held here instead.
_unstored_words: OrderedDict[str, Json] = OrderedDict()
_MOST_UNSTORED = 32
_OTHER_ANSWERS_SHOWN = 5


def hold_words(run_id: str, words: Json) -> None:
    _unstored_words[run_id] = words
    if len(_unstored_words) > _MOST_UNSTORED:
        _unstored_words.popitem(last=False)


def find_call(judge: Judge, call_id: str) -> Row:
    """A tool sees the calls of its own project only."""
    judge.store.db.flush()
    call = judge.store.history.find(call_id.strip(), judge.project if judge.workspace.confined else None)
    if call is None:
        raise invalid(
            f"No call or run has the id {shortened(call_id, 60)!r} here. It may have been pruned; jev_history "
            "lists those that remain."
        )
    return call


def wording_key(judge: Judge, call: Row, name: str, question: Question) -> str:
    """Without text, questions can be told apart only as members of the request that asked them."""
    identity = question.wire if call["has_text"] else f"{call['questions_hash']} {name}"
    return judge.store.db.fingerprint(identity).hex()


class StoredRun:
    def __init__(self, judge: Judge, call: Row, text_at: Callable[[int, int], str] | None = None) -> None:
        """`text_at(position, question)` gives texts that the history does not keep."""
        if call["job"] != "map":
            raise invalid(f"{call['id']} is not a map run. Read it with jev_history.")
        self.judge, self.call, self.seq = judge, call, call["seq"]
        self.runs = judge.store.runs
        self._text_at = text_at
        self.progress, self.details = self.runs.load(self.seq)
        if "counts" not in self.details:
            state = call["error"] or "It is still running, or was killed"
            raise invalid(f"{call['id']} has no results ({state}). The same map again pays only for what is missing.")
        self.words: Json = self.details.get("words") or _unstored_words.get(call["id"], {})
        self.questions: Questions = (
            questions_from_json(self.words["questions"]) if self.words else judge.store.history.questions_of(call)
        )
        self.names = list(self.questions)
        self.thresholds = [values and Threshold(**values) for values in self.details["thresholds"]]

    @classmethod
    def find(cls, judge: Judge, run_id: str) -> "StoredRun":
        return cls(judge, find_call(judge, run_id))

    @property
    def can_be_read_again(self) -> bool:
        paths = self.words["spec"]["paths"]
        return bool(paths) and "-" not in paths

    def select(self, question: str | None, **terms: Any) -> Selection:
        name = question or self.names[0]
        if name not in self.questions:
            raise unknown("question", name, self.names)
        return Selection(self.names.index(name), self.questions[name].type, **terms)

    def answers_at(self, position: int) -> tuple[str, list[Answer]]:
        item = self.runs.item(self.seq, position)
        assert item is not None
        return item["ref"], decode_answers(item["outcome"])

    def content_at(self, position: int, question: int = 0) -> Any:
        """What was judged, masked. None where it was not kept."""
        if self._text_at:
            return json.loads(self._text_at(position, question))
        text = self.runs.answer(self.seq, question, position)["text"]
        return json.loads(text) if text and self.call["has_text"] else None

    def row(self, position: int, selection: Selection, excerpt_length: int, *, with_others: bool = False) -> Json:
        ref, answers = self.answers_at(position)
        stored = self.runs.answer(self.seq, selection.question, position, text_length=0)
        question = self.questions[self.names[selection.question]]
        decision = stored["decision"] if selection.threshold is None else int(stored["value"] >= selection.threshold)
        row: Json = {"ref": ref, "answer": question.outcomes[decision]}
        row["score" if question.type == "score" else "p"] = stored["value"]
        if stored["part"] not in (None, ref):
            row["best_chunk"] = stored["part"]
        if stored["gate"] is not None and selection.threshold is None:
            row["gate"] = GATES[stored["gate"]]
        if stored["label"] not in (None, decision):
            row |= {"answer": question.outcomes[stored["label"]], "corrected_from": row["answer"]}
        elif stored["disputed"]:
            row["marked_wrong"] = True
        elif stored["label"] is not None:
            row["reviewed"] = True
        if with_others and 1 < len(answers) <= _OTHER_ANSWERS_SHOWN:
            row["others"] = {
                name: self._decided(n, position) for n, name in enumerate(self.names) if n != selection.question
            }
        if excerpt_length and (content := self.content_at(position, selection.question)) is not None:
            row["excerpt"] = excerpt(content, excerpt_length)
        return row

    def _decided(self, question: int, position: int) -> Any:
        stored = self.runs.answer(self.seq, question, position, text_length=0)
        return self.questions[self.names[question]].outcomes[stored["decision" if stored["label"] is None else "label"]]


def excerpt(content: Any, length: int) -> str:
    if isinstance(content, dict) and content.keys() == {"path", "diff"}:
        content = " ".join(re.findall(r"^[-+].*", as_text(content["diff"]), re.MULTILINE)) or content
    if isinstance(content, dict):
        # The ref names the path already, and the longest cell says most about a row.
        cells = [as_text(cell) for name, cell in content.items() if name != "path" or len(content) == 1]
        content = " | ".join(sorted(filter(None, cells), key=len, reverse=True))
    return shortened(as_text(content), length)
