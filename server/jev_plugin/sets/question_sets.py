"""Saved question sets: `.jev/questions/NAME.yaml`."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jev_plugin.errors import JevError, invalid, unknown
from jev_plugin.jsontext import Json, check_sendable
from jev_plugin.model.checks import check_questions
from jev_plugin.model.questions import Questions
from jev_plugin.model.thresholds import Threshold, Thresholds
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sets.shared_context import read_context, refuse_name_as_context
from jev_plugin.sources.documents import Document
lazy from jev_plugin.sets.yaml_text import read_json_or_yaml

SETS_FOLDER = Path(".jev", "questions")
_ITEM = re.compile(r"`item\b")
_SUFFIXES = (".yaml", ".yml", ".json")
_KEYS = ("description", "questions", "context", "context_source", "fields", "model", "thresholds")
_PROBABILITY_KEYS = ("accept", "reject", "precision", "recall", "confidence")
_THRESHOLD_KEYS = (*_PROBABILITY_KEYS, "n", "model", "wording", "layout", "checksum")


@dataclass(frozen=True)
class QuestionSet:
    questions: Questions
    context: Any = None
    fields: tuple[str, ...] = ()
    model: str | None = None
    thresholds: Thresholds = field(default_factory=dict)
    path: Path | None = None
    context_source: tuple[str, ...] = ()  # `load_set` reads it into `context`
    warnings: tuple[str, ...] = ()

    @property
    def speaks_of_items(self) -> bool:
        return self.context is not None or any(_ITEM.search(question.wire) for question in self.questions.values())


def questions_or_set(
    workspace: Workspace, questions: Any, name: str | None, *, reads_context: bool = True
) -> QuestionSet:
    if (questions is None) == (name is None):
        given = "Neither was given" if name is None else "Both were given"
        raise invalid(f"Give either questions or set (the name of a saved question set). {given}.")
    if name is None:
        return QuestionSet(check_questions(questions))
    return load_set(workspace, name, reads_context=reads_context)


def load_set(workspace: Workspace, name: str, *, reads_context: bool = True) -> QuestionSet:
    """By its name, or by the path of its file. A caller that has another context need not have the set's read."""
    path = workspace.readable_file(name if name.lower().endswith(_SUFFIXES) else _find(workspace, name))
    found = read_set(Document.read(workspace, path), path)
    if not reads_context:
        return found
    if not found.context_source:
        refuse_name_as_context(workspace, found.context)
        return found
    if path.parent.match(SETS_FOLDER.as_posix()) and not workspace.confined:
        # A saved set means the same files from whichever subfolder it is used.
        workspace = workspace.starting_from(path.parents[len(SETS_FOLDER.parts)])
    context = read_context(workspace, found.context_source)
    return replace(found, context=context.value, warnings=tuple(context.warnings))


def read_set(document: Document, path: Path) -> QuestionSet:
    content = read_json_or_yaml(document)
    try:
        return _checked(content, path)
    except JevError as error:
        raise invalid(f"{document.name}: {error.message}") from None


def _find(workspace: Workspace, name: str) -> str:
    folders = [workspace.root] if workspace.confined else [workspace.root, *workspace.root.parents]
    saved = {
        path.stem.lower(): path
        for folder in reversed(folders)
        for path in sorted((folder / SETS_FOLDER).glob("*"))
        if path.suffix.lower() in _SUFFIXES
    }
    if name.lower() not in saved:
        raise unknown(f"question set (in {SETS_FOLDER.as_posix()})", name, saved)
    return str(saved[name.lower()])


def _checked(content: Any, path: Path) -> QuestionSet:
    if not isinstance(content, dict):
        raise invalid("a question set is a mapping with a `questions:` key.")
    check_sendable(content, "set")
    keyed = {key.strip().lower(): value for key, value in content.items()}
    if "questions" not in keyed and any(isinstance(value, dict) and "type" in value for value in content.values()):
        keyed = {"questions": content}
    for key in keyed:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    questions = check_questions(keyed.get("questions"))
    fields = keyed.get("fields") or []
    fields = [name.strip() for name in fields.split(",")] if isinstance(fields, str) else fields
    if not isinstance(fields, list) or not all(isinstance(name, str) for name in fields):
        raise invalid("fields must be a list of column names.")
    if not isinstance(keyed.get("model") or "", str):
        raise invalid("model must be a name, such as jev-1.14.0.")
    thresholds = keyed.get("thresholds") or {}
    if not isinstance(thresholds, dict):
        raise invalid("thresholds must map question ids to {accept: 0.7, reject: 0.3}.")
    tuned = {name: _threshold(name, values, questions) for name, values in thresholds.items()}
    return QuestionSet(
        questions, keyed.get("context"), tuple(fields), keyed.get("model"), tuned, path, _context_source(keyed)
    )


def _context_source(keyed: Json) -> tuple[str, ...]:
    given = keyed.get("context_source") or []
    paths = [given] if isinstance(given, str) else given
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise invalid("context_source must be a path, a glob or a list of them.")
    if paths and keyed.get("context"):
        raise invalid("it has both context and context_source. Keep one.")
    return tuple(paths)


def _threshold(name: str, values: Any, questions: Questions) -> Threshold:
    if name not in questions:
        raise unknown("question in thresholds", name, questions)
    if not isinstance(values, dict):
        raise invalid(f"thresholds.{name} must be like {{accept: 0.7, reject: 0.3}}.")
    checked: Json = {}
    for key, value in values.items():
        if key not in _THRESHOLD_KEYS:
            raise unknown(f"key of thresholds.{name}", key, _THRESHOLD_KEYS)
        where = f"thresholds.{name}.{key}"
        if key in _PROBABILITY_KEYS:
            checked[key] = _probability(value, where)
        elif key == "n":
            checked[key] = _count(value, where)
        else:
            checked[key] = str(value)
    if checked.get("reject", -1) >= checked.get("accept", 2):
        raise invalid(f"thresholds.{name}.reject must be below accept.")
    return Threshold(**checked)


def _probability(value: Any, where: str) -> float:
    with suppress(ValueError):
        number = float(str(value))
        if 0 <= number <= 1:
            return number
    raise invalid(f"{where} is {value!r}. Use a number from 0 to 1, such as 0.7.")


def _count(value: Any, where: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", str(value)):
        raise invalid(f"{where} is {value!r}. Use a whole number, or remove it.")
    return int(value)
