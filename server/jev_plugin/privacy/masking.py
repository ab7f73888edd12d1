"""Masks secrets before text is split, sent or stored."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from jev_plugin.jsontext import encode
from jev_plugin.model.questions import Question
from jev_plugin.privacy.detection.fields import holds_a_secret, name_for_item, names_for_fields
from jev_plugin.privacy.detection.names import SecretName
from jev_plugin.privacy.detection.scanning import Finding
from jev_plugin.privacy.detection.values import kind_of
from jev_plugin.privacy.secret_patterns import find_secrets, texts_with_cues

_COOKIE_HEADER = "Cookie: "
_MOST_ROUNDS = 8  # real text needs two; the limit keeps the time linear whatever the text


class Masker:
    """Gives each secret a numbered mask that says what it hides, such as `[private key 1]`."""

    def __init__(self, api_key: str | None = None) -> None:
        self.api_key = api_key if api_key and len(api_key) >= 8 else None
        self._masks: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def fork(self) -> Masker:
        """For one item of many: its masks do not depend on its neighbours, and its counts add to these."""
        forked = object.__new__(Masker)
        forked.api_key, forked._masks, forked.counts = self.api_key, dict(self._masks), self.counts
        return forked

    def uncounted(self) -> Masker:
        """For text that is not sent. It gives the same masks, but leaves these counts alone."""
        forked = self.fork()
        forked.counts = Counter()
        return forked

    def suspects(self, texts: Sequence[str]) -> set[int]:
        """The positions of the items that `content()` might change, given as compact JSON. It changes no other."""
        positions = texts_with_cues(texts)
        if self.api_key:
            encoded_key = encode(self.api_key)[1:-1]
            positions.update([position for position, text in enumerate(texts) if encoded_key in text])
        return positions

    def text(self, text: str) -> str:
        """Line breaks are kept, so line numbers still hold."""
        if self.api_key and self.api_key in text:
            text = text.replace(self.api_key, self.mask("api key", self.api_key))
        # A mask can change how its neighbours read. Going on until nothing is left makes a second masking harmless.
        for _ in range(_MOST_ROUNDS):
            if not (findings := find_secrets(text)):
                break
            text = self._replace(text, findings)
        return text

    def content(self, value: Any, *, by_field_name: bool = True) -> Any:
        """Masks any JSON value, with the names of its fields."""
        return self._content(value, None, by_field_name)

    def question(self, question: Question) -> Question:
        # An option may well be called "password": its description is no secret.
        instructions, criteria = self.content([question.instructions, question.criteria], by_field_name=False)
        return type(question)(instructions, criteria)

    def _content(self, value: Any, name: SecretName | None, by_field_name: bool) -> Any:
        """`name` is the telling name that the value stands under, if there is one."""
        if isinstance(value, dict):
            return self._record(value, name, by_field_name)
        if isinstance(value, list):
            return self._list(value, name, by_field_name)
        if name and isinstance(value, str | int) and holds_a_secret(name, str(value)):
            return self.mask(kind_of(name), str(value))
        return self.text(value) if isinstance(value, str) else value

    def _list(self, items: list[Any], name: SecretName | None, by_field_name: bool) -> list[Any]:
        masked: list[Any] = []
        for item in items:
            item_name = name_for_item(masked[-1], len(items)) if masked and by_field_name else None
            masked.append(self._content(item, name or item_name, by_field_name))
        return masked

    def _record(self, record: dict[str, Any], name: SecretName | None, by_field_name: bool) -> dict[str, Any]:
        names = names_for_fields(record, name) if by_field_name else {}
        masked: dict[str, Any] = {}
        for field, value in record.items():
            masked_field = _unused(self._field(field), masked)
            if by_field_name and isinstance(value, str) and field.lower() in ("cookie", "set-cookie"):
                masked[masked_field] = self.text(_COOKIE_HEADER + value)[len(_COOKIE_HEADER) :]
            else:
                masked[masked_field] = self._content(value, names.get(field), by_field_name)
        return masked

    def _field(self, field: str) -> str:
        holds_own_key = self.api_key is not None and self.api_key in field
        return self.text(field) if holds_own_key or len(field) > 200 or _holds_secrets(field) else field

    def _replace(self, text: str, findings: list[Finding]) -> str:
        # Masks are numbered in the order of the findings, not of the text.
        masks = {finding: self.mask(finding.kind, text[finding.start : finding.end]) for finding in findings}
        pieces = []
        copied = 0
        for finding in sorted(findings):
            line_breaks = "\n" * text.count("\n", finding.start, finding.end)
            pieces += [text[copied : finding.start], masks[finding], line_breaks]
            copied = finding.end
        return "".join(pieces) + text[copied:]

    def mask(self, kind: str, secret: str) -> str:
        """What stands for a secret that has been found."""
        if secret not in self._masks:
            self.counts[kind] += 1
            self._masks[secret] = f"[{kind} {len(self._masks) + 1}]"
        return self._masks[secret]


@lru_cache(maxsize=4096)
def _holds_secrets(field: str) -> bool:
    """Remembered, since every row of a table repeats its field names."""
    return bool(find_secrets(field))


def _unused(field: str, record: dict[str, Any]) -> str:
    """Two fields can be masked to the same text, and neither may lose its value."""
    candidate, number = field, 1
    while candidate in record:
        number += 1
        candidate = f"{field} ({number})"
    return candidate
