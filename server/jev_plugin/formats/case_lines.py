"""Cases written one to a line: jev-mcp's case files, jev-bridge's sets, and our own export of reviews."""

from collections.abc import Callable, Iterable
from typing import Any

from jev_plugin.cases.case import Case, CaseFile, Expectation
from jev_plugin.cases.states import case_of_state, masked_item
from jev_plugin.errors import JevError, invalid, unknown
from jev_plugin.jsontext import Json, dig
from jev_plugin.model.answers import Answer
from jev_plugin.model.checks import check_question, check_questions, check_state
from jev_plugin.model.questions import Choice, Noul, Question
from jev_plugin.privacy.masking import Masker
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.sources.tables import TableRow

_CASE_KEYS = ("id", "state", "question", "expected")


def is_case_line(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and "state" in value
        and ("questions" in value or isinstance(value.get("question"), dict))
    )


def read_case_lines(name: str, rows: Iterable[TableRow], asked: QuestionSet | None, masker: Masker) -> CaseFile:
    """With a set, its questions are asked in place of each line's own, and labels carry over by question id."""
    file = CaseFile(name)
    seen: dict[str, int] = {}
    for row in rows:
        reader = _Line(row, file, masker)
        if row.fault or not isinstance(row.value, dict):
            reader.fault(row.fault or "A case must be an object.")
            continue
        case_id = row.value.get("id")
        if not isinstance(case_id, str) or not case_id.strip():
            reader.fault("id must be text that is not blank.")
        elif seen.setdefault(case_id, row.line) != row.line:
            reader.fault(f"The id {case_id!r} is already used on line {seen[case_id]}.")
        case = reader.reviewed_call(asked) if "questions" in row.value else reader.single_question(asked)
        if case and reader.is_sound:
            file.add(case)
    return file


class _Line:
    """Goes on after a fault, so that all of a line's faults are listed at once."""

    def __init__(self, row: TableRow, file: CaseFile, masker: Masker) -> None:
        self._line, self._file = row.line, file
        self._masker = masker
        self._fields: Json = row.value
        self.is_sound = True

    def fault(self, message: str) -> None:
        self._file.faults.append((self._line, message))
        self.is_sound = False

    def single_question(self, asked: QuestionSet | None) -> Case | None:
        for key in self._fields:
            if key not in _CASE_KEYS:
                self.fault(unknown("key", key, _CASE_KEYS).message)
        if asked:
            self.fault("This case has its own question and no question id, so it cannot be run with a set.")
        self._tried(check_state, self._fields.get("state"))
        question = self._tried(check_question, self._fields.get("question"), "question")
        expectation = question and self._tried(_range_or_options, self._fields.get("expected"), question)
        if not (question and expectation):
            return None
        # These cases have no question ids, so their metrics are by type.
        questions, state = {question.type: question}, self._fields.get("state")
        case_id = str(self._fields.get("id"))
        item = masked_item(case_id, state, questions, None, self._masker)
        return Case(case_id, self._line, item, questions, {question.type: expectation})

    def reviewed_call(self, asked: QuestionSet | None) -> Case | None:
        fields = self._fields
        state = self._tried(check_state, fields.get("state"))
        own = self._tried(check_questions, fields["questions"])
        given = fields.get("expected") or {}
        if not isinstance(given, dict):
            self.fault("expected must map question ids to labels.")
        if not own or not self.is_sound:
            return None
        for name in given.keys() - own.keys():
            self.fault(unknown("question in expected", name, own).message)
        questions = asked.questions if asked else own
        expected = {
            name: expectation
            for name in own
            if name in questions and (expectation := self._expectation(name, own[name], questions[name]))
        }
        if not expected and fields.get("verdict") in ("partial", "incorrect"):
            self._file.called_wrong += 1
        case_id, is_audit = str(fields.get("id")), fields.get("audit") is True
        return case_of_state(case_id, self._line, state, questions, expected, self._masker, asked, is_audit=is_audit)

    def _expectation(self, name: str, own: Question, asked: Question) -> Expectation | None:
        """`marked_wrong` and `labelled_by` are jev's additions to the format."""
        fields, author = self._fields, dig(self._fields, "labelled_by", name)
        label = dig(fields, "expected", name)
        if label is None and (wrong := dig(fields, "marked_wrong", name)) is not None:
            outcome = self._tried(asked.read_label, wrong, f"marked_wrong.{name}")
            return None if outcome is None else Expectation.anything_but(outcome, asked, author)
        if label is None and fields.get("verdict") == "correct":
            label = self._tried(_original_decision, fields.get("answers"), name, own)
        outcome = None if label is None else self._tried(asked.read_label, label, f"expected.{name}")
        return None if outcome is None else Expectation((outcome,), author=author)

    def _tried[T](self, check: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return check(*arguments)
        except JevError as error:
            self.fault(error.message)
            return None


def _range_or_options(expected: Any, question: Question) -> Expectation:
    keys = ("type", "allowed") if isinstance(question, Choice) else ("type", "min", "max")
    if not isinstance(expected, dict) or expected.get("type") != question.type:
        raise invalid(f"expected must be an object with {', '.join(keys)}, and its type must be {question.type}.")
    for key in expected.keys() - set(keys):
        raise unknown("key of expected", key, keys)
    if isinstance(question, Choice):
        allowed = expected.get("allowed")
        if not isinstance(allowed, list) or not allowed:
            raise invalid("expected.allowed must list at least one option.")
        outcomes = tuple(question.read_label(option, "expected.allowed") for option in allowed)
        if len(set(outcomes)) < len(outcomes):
            raise invalid("expected.allowed names an option twice.")
        return Expectation(outcomes)
    low, high, top = expected.get("min"), expected.get("max"), len(question.outcomes) - 1
    if type(low) not in (int, float) or type(high) not in (int, float) or not 0 <= low <= high <= top:  # type: ignore[operator]
        raise invalid(f"expected needs numbers with 0 <= min <= max <= {top}.")
    return Expectation(span=(expected["min"], expected["max"]))


def _original_decision(answers: Any, name: str, question: Question) -> Any:
    value = dig(answers, name, question.type)
    if isinstance(question, Choice) and value is not None:
        return value
    if not isinstance(value, int | float):
        raise invalid(f"The verdict is correct, but answers has no {question.type} for {name!r} to take as the truth.")
    if isinstance(question, Noul):
        return Answer.of_noul(value).pick
    return Answer.of_score(value, 0, [0] * len(question.outcomes)).pick
