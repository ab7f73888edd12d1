"""Masks secrets before text is split, sent or stored."""

import re
from collections import Counter
from typing import Any

from jev_plugin.model.questions import Question
from jev_plugin.privacy.secret_patterns import ASSIGNMENT_RULES, MAY_ASSIGN, RULES, Rule, kind_of_secret, names_a_secret

_HINTS = tuple(dict.fromkeys(hint for rule in RULES for hint in rule.hints))
_WRAPPED_VALUES = ("value", "default")  # as in {"api_key": {"value": …}}


class Masker:
    """Gives each secret a numbered mask that says what it hides, such as `[private key 1]`."""

    def __init__(self, api_key: str | None = None) -> None:
        self.api_key = api_key if api_key and len(api_key) >= 8 else None
        self._masks: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def fork(self) -> "Masker":
        """For one item of many: its masks do not depend on its neighbours, and its counts add to these."""
        forked = object.__new__(Masker)
        forked.api_key, forked._masks, forked.counts = self.api_key, dict(self._masks), self.counts
        return forked

    def text(self, text: str) -> str:
        """Line breaks are kept, so line numbers still hold."""
        if self.api_key and self.api_key in text:
            text = text.replace(self.api_key, self._mask("api key", self.api_key))
        lowered = text.lower()
        found = {hint for hint in _HINTS if hint in lowered}
        for rule in RULES if found else ():
            if not found.isdisjoint(rule.hints):
                text = self._apply(rule, text)
        if not MAY_ASSIGN.search(lowered):
            return text
        lines = zip(text.split("\n"), lowered.split("\n"), strict=True)
        return "\n".join(self._assignments(line) if MAY_ASSIGN.search(low) else line for line, low in lines)

    def content(self, value: Any, *, by_field_name: bool = True) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.content(inner, by_field_name=by_field_name) for inner in value]
        if not isinstance(value, dict):
            return value
        return {
            self.text(name): (
                self._under_secret_name(name, inner)
                if by_field_name and names_a_secret(name)
                else self.content(inner, by_field_name=by_field_name)
            )
            for name, inner in value.items()
        }

    def question(self, question: Question) -> Question:
        # An option may well be called "password": its description is no secret.
        instructions, criteria = self.content([question.instructions, question.criteria], by_field_name=False)
        return type(question)(instructions, criteria)

    def _under_secret_name(self, field: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._under_secret_name(field, inner) for inner in value]
        if isinstance(value, dict):
            wrapped = {name: self._under_secret_name(field, value[name]) for name in _WRAPPED_VALUES if name in value}
            return self.content(value | wrapped)
        if isinstance(value, str | int) and (kind := kind_of_secret(field, str(value))):
            return self._mask(kind, str(value))
        return self.content(value)

    def _assignments(self, line: str) -> str:
        for rule in ASSIGNMENT_RULES:
            line = self._apply(rule, line)
        return line

    def _apply(self, rule: Rule, text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            kind = rule.kind(match)
            if kind is None:
                return match[0]
            start, end = match.span("secret")
            mask = self._mask(kind, match["secret"]) + "\n" * match["secret"].count("\n")
            return text[match.start() : start] + mask + text[end : match.end()]

        return rule.pattern.sub(replace, text)

    def _mask(self, kind: str, secret: str) -> str:
        if secret not in self._masks:
            self.counts[kind] += 1
            self._masks[secret] = f"[{kind} {len(self._masks) + 1}]"
        return self._masks[secret]
