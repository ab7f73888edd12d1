"""Secrets that only another line reveals, for text that is sent a few lines at a time."""

from collections.abc import Iterator

from jev_plugin.privacy.detection import forms, text_tables
from jev_plugin.privacy.detection.scanning import Finding, regex
from jev_plugin.privacy.detection.values import looks_generated, looks_mixed

_RULES = {rule.name: rule for rule in forms.SPECIFIC_RULES + forms.OTHER_RULES}
_SECRET_KIND = "kind: Secret"
_BASE64_LINE = r"(?m)^[ \t\"'#*]*+(?P<secret>[A-Za-z\d+/]{60,76}+={0,2})(?:\\n)?[\"',;+\\ ]*+$"
_LAST_LINE_OF_A_KEY = r"(?m)^[ \t]*+(?P<secret>[A-Za-z\d+/=]++)\s*+-----END [A-Z\d ]{0,20}PRIVATE KEY"
_PUBLIC_BLOCK = r"-----(?:BEGIN|END) [A-Z\d ]{0,20}(?:CERTIFICATE|PUBLIC KEY|SIGNATURE)"


def in_blocks(text: str) -> Iterator[Finding]:
    """In private keys, Kubernetes Secrets and tables, where the telling line may be far away."""
    for name, cue in (("private key", "PRIVATE KEY"), ("Kubernetes secret", _SECRET_KIND)):
        if cue in text:
            rule = _RULES[name]
            positions = [found.start() for found in regex(cue).finditer(text)]
            yield from forms.find(text, {rule.cues[0]: positions}, (rule,))
    yield from text_tables.find(text)


def in_fragment(text: str, *, is_delimited: bool) -> Iterator[Finding]:
    """What may be a secret in lines from the middle of a file that cannot be had."""
    yield from key_material(text)
    # The heading of these rows is out of sight, so any cell may be a password.
    rows = text if is_delimited else text[: _length_of(r"(?:\|.*+\n?)*+", text)]
    for cell in regex(r"[^\s,;|\"`]++").finditer(rows):
        if looks_mixed(cell[0]):
            yield Finding(*cell.span(), "secret", "cell of an unknown column")


def key_material(text: str) -> Iterator[Finding]:
    """Lines that may be from a private key whose first line is out of sight."""
    found = list(regex(_LAST_LINE_OF_A_KEY).finditer(text))
    if "PRIVATE KEY" in text or not regex(_PUBLIC_BLOCK).search(text):
        lines = regex(_BASE64_LINE).finditer(text)
        found += [line for line in lines if not regex(r"[\da-fA-F]+").fullmatch(line["secret"])]
    for line in found:
        if len(line["secret"]) < 60 or looks_generated(line["secret"]) or not line["secret"].isalpha():
            yield Finding(*line.span("secret"), "private key", "line of a key")


def in_unknown_data(text: str, heading: str) -> Iterator[Finding]:
    """A `data:` block counts as a Secret's, unless the text names another kind. `heading` is an earlier line."""
    if "data" not in f"{heading} {text}".lower():
        return
    start = f"{_SECRET_KIND}\n" + (f"{heading}\n" if heading in ("data:", "stringData:") else "")
    for found in in_blocks(start + text):
        is_of_another_kind = regex(r"(?m)^kind: (?!Secret\b)").search(text) and "\n---" not in text
        if found.rule == "Kubernetes secret" and not is_of_another_kind:
            yield found.moved(-len(start))


def _length_of(pattern: str, text: str) -> int:
    found = regex(pattern).match(text)
    return found.end() if found else 0
