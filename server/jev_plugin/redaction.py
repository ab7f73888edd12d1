"""Masks secrets before text is split, sent or stored. Every pattern runs in linear time."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from jev_plugin.questions import Question

_SECRET_WORDS = (
    r"passw(?:or)?d|passphrase|secret(?:[_-]?key(?:_base)?)?|token|(?:api|access|account|private)[_ -]?key"
    r"|(?-i:_PASS|_PWD|Pwd)"
)
_SECRET_FIELD = re.compile(rf"(?:{_SECRET_WORDS}|\bpwd|authorization)$", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"[\[<{(]|[$%][{(]|\$[a-z_]+$|\$(?-i:[A-Z0-9_]+)$|%\w+%|\*{3}|x{4}|\.\.\.|your|example"
    r"|(?:null|none|true|false|passw(?:or)?d)$",
    re.IGNORECASE,
)
_WRAPPED_VALUES = ("value", "default")  # as in {"api_key": {"value": …}}
_DIGIT = re.compile(r"\d")
_CODE_NAME = re.compile(r"[A-Za-z_]++\d?(?:[._]\w++)*+")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{20}")


def names_a_secret(field: str) -> bool:
    return bool(_SECRET_FIELD.search(field.rstrip()[-16:]))


def _kind_of_field(name: str) -> str:
    name = name.lower()
    if "pass" in name or name.endswith("pwd"):
        return "password"
    return "api key" if name.endswith("key") else "secret" if "secret" in name else "token"


def _is_secret_value(kind: str, value: str) -> bool:
    """Whether a literal under a secret's name is one. A parser's `token: "identifier"` is not."""
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return False
    if kind in ("password", "secret"):
        return True
    return len(value) >= 8 and " " not in value and (len(value) >= 24 or bool(_DIGIT.search(value)))


def _quoted_assignment(match: re.Match[str]) -> str | None:
    kind, value = _kind_of_field(match["name"]), match["secret"]
    # With a space it is most likely the text of a prompt or a message.
    return kind if " " not in value and _is_secret_value(kind, value) else None


def _settings_line(match: re.Match[str]) -> str | None:
    kind, value = _kind_of_field(match["name"]), match["secret"]
    is_type = match["sign"] != "=" and ((value[0].isupper() and value.isalpha()) or value in ("string", "bytes"))
    return kind if match["name"].isupper() and not is_type and _is_secret_value(kind, value) else None


def _bare_assignment(match: re.Match[str]) -> str | None:
    kind, value = _kind_of_field(match["name"]), match["secret"]
    is_env_line = match["name"].isupper() and match["sign"] == "=" and not match["next"].strip()
    is_random = len(value) >= 6 and not value.isdigit() and bool(_DIGIT.search(value))
    is_code = match["next"] in ("(", "[") or (
        bool(_CODE_NAME.fullmatch(value)) and ("." in value or "_" in value or kind == "token")
    )
    return kind if (is_env_line or is_random) and not is_code and _is_secret_value(kind, value) else None


class _Rule(NamedTuple):
    hints: tuple[str, ...]  # lower case; the pattern runs only on text that holds one
    pattern: re.Pattern[str]
    kind: Callable[[re.Match[str]], str | None]  # None leaves the match as it is


def _token_rule(kind: str, hints: tuple[str, ...], pattern: str) -> _Rule:
    return _Rule(
        hints,
        re.compile(rf"(?:(?<![\w-])|(?<=\\n)|(?<=^-))(?P<secret>{pattern})", re.MULTILINE),
        lambda match: kind if _DIGIT.search(match["secret"]) or not match["secret"].islower() else None,
    )


_KEY_MARKER = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_ASSIGNED = rf"(?P<name>{_SECRET_WORDS})\\?[\"']?(?P<sign>[ \t]{{0,8}}(?:: ?str = |=>|:=|[:=])[ \t]{{0,8}})"

_RULES = (
    _Rule(
        ("private key",),
        re.compile(
            rf"(?P<secret>-----BEGIN {_KEY_MARKER}"
            rf"(?:(?:[^-]|-(?!----)){{0,16000}}+-{{5,6}}END {_KEY_MARKER}"
            r"|(?:(?:[\s+-]|\\n){1,40}+[A-Za-z0-9+/=]{16,}+)++))"  # a key that was cut off before its end
        ),
        lambda match: "private key" if _BASE64_RUN.search(match["secret"]) else None,
    ),
    _Rule(
        ("://",),
        re.compile(r"://[^\s:/@\"']{0,128}+:(?P<secret>[^\s/\"']{1,256})@"),
        lambda match: None if _PLACEHOLDER.match(match["secret"]) else "password",
    ),
    _Rule(
        ("bearer ", "basic "),
        re.compile(r"(?:\bbearer|authorization\W{1,6}basic) {1,4}(?P<secret>[\w.~+/=-]{8,}+)", re.IGNORECASE),
        lambda match: "token" if len(match["secret"]) >= 20 or _DIGIT.search(match["secret"]) else None,
    ),
    _token_rule("aws key", ("akia", "asia"), r"(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    _token_rule(
        "github token",
        ("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"),
        r"(?:gh[pousr]|github_pat)_\w{30,}+",
    ),
    _token_rule("api key", ("sk-", "k_live_", "k_test_", "aiza"), r"(?:sk-|[sr]k_live_|[sr]k_test_|AIza)[\w-]{20,}+"),
    _token_rule(
        "token",
        ("xox", "glpat-", "npm_", "hf_", "pypi-"),
        r"(?:xox[abprs]-|glpat-|pypi-Ag)[\w-]{16,}+|(?:npm|hf)_[A-Za-z0-9]{30,}+",
    ),
    _token_rule("token", ("eyj",), r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+"),
)
# Each of these is slow, so it sees only the lines that this quicker pattern finds in lower case.
_MAY_ASSIGN = re.compile(r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?)\\?[\"']?[ \t]{0,8}[:=]")
_ASSIGNMENT_RULES = (
    _Rule(
        (),
        re.compile(rf"{_ASSIGNED}\\?[\"'](?P<secret>[^\"'\n\\]{{4,512}}+)\\?[\"']", re.IGNORECASE),
        _quoted_assignment,
    ),
    _Rule(
        (),
        re.compile(
            rf"(?P<name>{_SECRET_WORDS})(?P<sign>=|: )(?P<secret>[^\s\"'`(\[]{{4,512}}+)(?<![,;)])[ \r]?$",
            re.IGNORECASE,
        ),
        _settings_line,
    ),
    _Rule(
        (),
        re.compile(rf"{_ASSIGNED}(?P<secret>[^\s\"'`,;&()\[\]{{}}<>\\]{{4,}}+)(?=(?P<next>.?))", re.IGNORECASE),
        _bare_assignment,
    ),
)
_HINTS = tuple(dict.fromkeys(hint for rule in _RULES for hint in rule.hints))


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
        for rule in _RULES if found else ():
            if not found.isdisjoint(rule.hints):
                text = self._apply(rule, text)
        if not _MAY_ASSIGN.search(lowered):
            return text
        lines = zip(text.split("\n"), lowered.split("\n"), strict=True)
        return "\n".join(self._assignments(line) if _MAY_ASSIGN.search(low) else line for line, low in lines)

    def content(self, value: Any, *, by_field_name: bool = True) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.content(inner, by_field_name=by_field_name) for inner in value]
        if not isinstance(value, dict):
            return value
        return {
            self.text(name): (
                self._under_secret_name(_kind_of_field(name.rstrip()), inner)
                if by_field_name and names_a_secret(name)
                else self.content(inner, by_field_name=by_field_name)
            )
            for name, inner in value.items()
        }

    def question(self, question: Question) -> Question:
        # An option may well be called "password": its description is no secret.
        instructions, criteria = self.content([question.instructions, question.criteria], by_field_name=False)
        return Question(question.type, instructions, criteria)

    def _under_secret_name(self, kind: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._under_secret_name(kind, inner) for inner in value]
        if isinstance(value, dict):
            wrapped = {name: self._under_secret_name(kind, value[name]) for name in _WRAPPED_VALUES if name in value}
            return self.content(value | wrapped)
        if isinstance(value, str | int) and _is_secret_value(kind, str(value)):
            return self._mask(kind, str(value))
        return self.content(value)

    def _assignments(self, line: str) -> str:
        for rule in _ASSIGNMENT_RULES:
            line = self._apply(rule, line)
        return line

    def _apply(self, rule: _Rule, text: str) -> str:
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
