"""Reads the values of a label column as a question's outcomes, with the help of the user's `label_map`."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jev_plugin.errors import JevError, unknown
from jev_plugin.jsontext import as_text
from jev_plugin.model.fields import folded
from jev_plugin.model.questions import Questions

_ANY_OTHER = "*"


class LabelReader:
    def __init__(self, questions: Questions, label_map: Mapping[str, Any]) -> None:
        """An entry of `label_map` is for every question that has its answer, or else a whole map for one question."""
        self._questions = questions
        self._maps: dict[str, dict[str, int | None]] = {name: {} for name in questions}
        self._seen: dict[str, str] = {}  # by folded value
        self.unmatched: dict[str, Counter[str]] = {}  # by question
        for value, answer in label_map.items():
            if not isinstance(answer, Mapping):
                self._add(list(questions), value, answer)
        for name, own in label_map.items():
            if isinstance(own, Mapping):
                if name not in questions:
                    raise unknown("question in label_map", name, questions)
                for value, answer in own.items():
                    self._add([name], value, answer)

    def read(self, name: str, value: str, column: str) -> int | None:
        """None for a value that is mapped to nothing, whose row is then left out."""
        mapped = self._maps[name]
        self._seen[folded(value)] = value
        if folded(value) in mapped:
            return mapped[folded(value)]
        try:
            return self._questions[name].read_label(value, f"column {column}")
        except JevError:
            if _ANY_OTHER in mapped:
                return mapped[_ANY_OTHER]
            self.unmatched.setdefault(name, Counter())[value] += 1
            raise

    def check_every_value_was_seen(self) -> None:
        """Beside "*", a misspelt value would silently give its rows the wrong label."""
        for mapped in self._maps.values():
            absent = [value for value in mapped if value != _ANY_OTHER and value not in self._seen]
            if absent and _ANY_OTHER in mapped:
                raise unknown("label in label_map", absent[0], self._seen.values())

    def _add(self, names: list[str], value: str, answer: Any) -> None:
        outcomes: dict[str, int | None] = {}
        for name in names:
            with suppress(JevError):
                outcomes[name] = None if answer in (None, "") else self._questions[name].read_label(answer, "label_map")
        if not outcomes:
            self._questions[names[0]].read_label(answer, f"label_map, for {as_text(value)},")
        for name, outcome in outcomes.items():
            self._maps[name][folded(value)] = outcome
