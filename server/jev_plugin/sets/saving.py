"""Writes tuned thresholds into a set's file, and leaves the rest of the set as it was."""

import json
import os
import re
from dataclasses import asdict, replace
from pathlib import Path

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.thresholds import Threshold, Thresholds
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sets.question_sets import QuestionSet, read_set
from jev_plugin.sources.atomic_file import replacing
from jev_plugin.sources.documents import Document
lazy from jev_plugin.sets.yaml_text import compose

_COMMENT = re.compile(r"(?:^|\s)(#.*)")
_FIRST_INDENT = re.compile(r"^[ \t]+(?=\S)", re.MULTILINE)


def check_can_save(workspace: Workspace, question_set: QuestionSet) -> None:
    """Rehearses a save, so that a set which cannot hold thresholds is refused before anything is spent."""
    path = _path_of(question_set)
    target = workspace.locate_for_writing(str(path))
    if not (os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)):
        raise invalid(f"{workspace.name_of(path)} or its folder is read-only. Make it writable, or tune a copy.")
    _new_text(workspace, path, dict.fromkeys(question_set.questions, Threshold(accept=1.0)))


def save_thresholds(workspace: Workspace, question_set: QuestionSet, tuned: Thresholds) -> None:
    """Replaces the thresholds of the questions in `tuned`. The others keep theirs."""
    path = _path_of(question_set)
    text = _new_text(workspace, path, tuned)
    with replacing(workspace.locate_for_writing(str(path)), encoding="utf-8") as file:
        file.write(text)


def _path_of(question_set: QuestionSet) -> Path:
    if question_set.path is None:
        raise invalid("tune needs set: the question set that the thresholds are saved in.")
    return question_set.path


def _new_text(workspace: Workspace, path: Path, tuned: Thresholds) -> str:
    # The file is read again, because it may have been edited while the cases were asked.
    document = Document.read(workspace, path)
    current = read_set(document, path)
    wanted = replace(current, thresholds=current.thresholds | tuned)
    entries = {name: _entry(threshold) for name, threshold in wanted.thresholds.items()}
    newline = "\r\n" if "\r\n" in document.text(keep_endings=True) else "\n"

    text = _json_with(document, entries) if _is_json(document) else _yaml_with(document, entries)
    if not _reads_as(text, path, wanted):
        raise invalid(
            f"Thresholds cannot be added to {document.name} as it is written. It must be JSON or block-style YAML, "
            "with its questions under a `questions` key."
        )
    return text.replace("\n", newline)


def _entry(threshold: Threshold) -> Json:
    return {key: value for key, value in asdict(threshold).items() if value is not None}


def _is_json(document: Document) -> bool:
    try:
        json.loads(document.text())
    except ValueError:
        return False
    return True


def _reads_as(text: str, path: Path, wanted: QuestionSet) -> bool:
    try:
        return read_set(Document(path.name, text.encode(), "utf-8"), path) == wanted
    except JevError:
        return False


def _is_thresholds_key(key: str) -> bool:
    return key.strip().lower() == "thresholds"


def _json_with(document: Document, entries: dict[str, Json]) -> str:
    text = document.text()
    content = json.loads(text)
    key = next(filter(_is_thresholds_key, content), "thresholds")
    indent = _FIRST_INDENT.search(text)
    return json.dumps(content | {key: entries}, ensure_ascii=False, indent=indent[0] if indent else 2) + "\n"


def _yaml_with(document: Document, entries: dict[str, Json]) -> str:
    """Rewrites the `thresholds` block alone, so that every other line and every comment stay as they were typed."""
    root = compose(document.text(), document.name)
    assert root is not None  # it has been read as a set
    keys = [key for key, _ in root.value]
    lines = document.text().removesuffix("\n").split("\n")

    # A new block goes after the last key. An old one reaches to the next key, less the comments that lead up to it.
    end_of_set = min(len(lines), root.end_mark.line + (1 if root.end_mark.column else 0))
    start = next((key.start_mark.line for key in keys if _is_thresholds_key(key.value)), end_of_set)
    end = next((key.start_mark.line for key in keys if key.start_mark.line > start), end_of_set)
    while end > start and lines[end - 1].strip()[:1] in ("", "#", "`"):
        end -= 1

    block = ["thresholds:"]
    for line in lines[start:end]:
        if comment := _COMMENT.search(line):
            block.append(f"  {comment[1].rstrip()}")
    for name, entry in entries.items():
        values = ", ".join(f"{key}: {encode(value)}" for key, value in entry.items())
        block.append(f"  {name if name.isidentifier() else encode(name)}: {{{values}}}")
    margin = " " * keys[0].start_mark.column
    lines[start:end] = [margin + line for line in block]
    return "\n".join(lines) + "\n"
