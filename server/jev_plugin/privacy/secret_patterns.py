"""What a secret looks like: by its own form, or by the name that it is given. Every pattern runs in linear time."""

import re
from collections.abc import Callable
from typing import NamedTuple

_SECRET_WORDS = (
    r"passw(?:or)?d|passphrase|secret(?:[_-]?key(?:_base)?)?|token|(?:api|access|account|private)[_ -]?key"
    r"|(?-i:_PASS|_PWD|Pwd)"
)
_NAME = rf"(?P<name>{_SECRET_WORDS})"
_SECRET_FIELD = re.compile(rf"(?:{_SECRET_WORDS}|\bpwd|authorization)$", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"[\[<{(]|[$%][{(]|\$[a-z_]+$|\$(?-i:[A-Z0-9_]+)$|%\w+%|\*{3}|x{4}|\.\.\.|your|example"
    r"|(?:null|none|true|false|passw(?:or)?d)$",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{20}")
_CALL = r"[\w.]++[(\[]"
# A call, an attribute, a variable in one letter case, or a type.
_CODE = re.compile(
    rf"{_CALL}|[A-Za-z_]++\d?(?:\.[A-Za-z_]++\d?)++$|[a-z]*+_[a-z\d_]*+$|[A-Z]*+_[A-Z\d_]*+$"
    r"|(?:[Ss]tring|bytes|SecretStr|base64|required|undefined|[a-z]*+Password|passwd|secret)$"
)


class Rule(NamedTuple):
    hints: tuple[str, ...]  # lower case; the pattern runs only on text that holds one
    pattern: re.Pattern[str]
    kind: Callable[[re.Match[str]], str | None]  # None leaves the match as it is


def names_a_secret(field: str) -> bool:
    return bool(_SECRET_FIELD.search(field.rstrip()[-16:]))


def kind_of_secret(name: str, value: str) -> str | None:
    """Of a literal under a secret's name. A parser's `token: "identifier"` is none."""
    name = name.rstrip().lower()
    is_prose = " " in name and value.count(" ") > 3  # as in a column called "Forgot password"
    if len(value) < 4 or _PLACEHOLDER.match(value) or is_prose:
        return None
    if "pass" in name or name.endswith("pwd"):
        return "password"
    if "secret" in name:
        return "secret"
    last_word = value.split()[-1] if name.endswith("authorization") and value.strip() else value
    is_random = len(last_word) >= 8 and " " not in last_word and (len(last_word) >= 24 or _DIGIT.search(last_word))
    return ("api key" if name.endswith("key") else "token") if is_random else None


def _any_literal(match: re.Match[str]) -> str | None:
    # With a space it is most likely the text of a prompt or a message.
    return None if " " in match["secret"] else kind_of_secret(match["name"], match["secret"])


def _unless_code(match: re.Match[str]) -> str | None:
    return None if _CODE.match(match["secret"]) else _any_literal(match)


def _if_random(match: re.Match[str]) -> str | None:
    value = match["secret"]
    is_random = len(value) >= 6 and not value.isdigit() and _DIGIT.search(value)
    return _unless_code(match) if is_random and not match["call"] else None


def _settings_line(match: re.Match[str]) -> str | None:
    if re.search(r"[&;]\w{1,40}=", match["secret"]):
        return None  # a query or a connection string, whose other parts are no secret
    is_env_line = match["name"].isupper() and match["sign"] == "=" and not re.match(_CALL, match["secret"])
    if is_env_line:
        return _any_literal(match)
    return None if match["more"] else _unless_code(match)


def _url_password(match: re.Match[str]) -> str | None:
    value = match["secret"]
    is_variable = value[0] in "[<{$%*" and _PLACEHOLDER.match(value)
    is_port = re.match(r"\d{1,5}(?:\?\w{1,40}=|'[,:)\]}])", value)  # the @ belongs to something later
    return None if is_variable or is_port else "password"


def _token_rule(kind: str, hints: tuple[str, ...], pattern: str) -> Rule:
    return Rule(
        hints,
        re.compile(rf"(?:(?<![\w-])|(?<=\\n)|(?<=^-))(?P<secret>{pattern})", re.MULTILINE),
        lambda match: kind if _DIGIT.search(match["secret"]) or not match["secret"].islower() else None,
    )


_KEY_MARKER = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"

RULES = (
    Rule(
        ("private key",),
        re.compile(
            rf"(?P<secret>-----BEGIN {_KEY_MARKER}"
            rf"(?:(?:[^-]|-(?!----)){{0,16000}}+-{{5,6}}END {_KEY_MARKER}"
            r"|(?:(?:[\s+-]|\\n){1,40}+[A-Za-z0-9+/=]{16,}+)++))"  # a key that was cut off before its end
        ),
        lambda match: "private key" if _BASE64_RUN.search(match["secret"]) else None,
    ),
    Rule(
        ("://",),
        re.compile(r"://[^\s:/@\"]{0,128}+:(?P<secret>[^\s/\"]{1,256})@"),
        _url_password,
    ),
    Rule(
        ("bearer ", "authorization"),
        re.compile(r"(?:\bbearer|authorization\W{1,6}(?:basic|token)) {1,4}(?P<secret>[\w.~+/=-]{8,}+)", re.IGNORECASE),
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
    Rule(  # a name on one line and its value on the next, as in Kubernetes
        ("value:", 'value":'),
        re.compile(
            rf"name\"?: \"?\w{{0,40}}?(?i:{_NAME})\"?,?\s{{1,40}}\"?value\"?: [\"']?(?P<secret>[^\s\"']{{4,512}}+)"
        ),
        _any_literal,
    ),
)

_SIGN = r"\\?[\"']?\]?[ \t]{0,8}(?:: ?str(?:ing)? = |=>|:=|[:=])[ \t]{0,8}"
_END_OF_WORD = r"(?!\S)(?=(?P<more>\s++[^#])?)"  # `more` is anything after it but a comment
_BARE = r"(?P<secret>[^\s\"'`,;&()\[\]{}<>\\]{4,}+)(?P<call>[(\[]?)"

# These are slow, so they see only the lines in whose lower case `MAY_ASSIGN` finds something.
MAY_ASSIGN = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?)(?:[\\\"'\]]{0,3}[ \t]{0,8}[:=]|[\"'],|>| \D{0,40}+\d)"
)
ASSIGNMENT_RULES = tuple(
    Rule((), re.compile(pattern, re.IGNORECASE), kind)
    for pattern, kind in (
        (rf"{_NAME}{_SIGN}\\?[\"'](?P<secret>[^\"'\n\\]{{4,512}}+)\\?[\"']", _any_literal),
        (rf"{_NAME}>(?P<secret>[^\s<]{{4,512}}+)</", _any_literal),
        (rf"{_NAME}(?P<sign>=|: )(?P<secret>[^\s\"'`]{{4,512}}+)(?<![,;:)\]}}]){_END_OF_WORD}", _settings_line),
        (rf"{_NAME}(?:{_SIGN}|[\"'], ?[\"']){_BARE}", _if_random),
        (rf"(?:--|ENV \w{{0,40}}?){_NAME} {_BARE}", _if_random),
    )
)
