"""A key that texts share if they differ only in times, ids and measurements.

A wrong merge gives an item another's answer, while a missed one costs only tokens. So a short number stays in the key
unless the text around it says what it is, and a number of any length stays if it is called a code.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from http import HTTPStatus

_ANY = "\0"  # stands for a value that does not matter
_CONTEXT_CHARACTERS = 32
_LABEL_CHARACTERS = 18
_ID_DIGITS = 6  # longer than a port or the usual error code
_FIRST_CLIENT_PORT = 32_768  # a lower port says which service it is
_HTTP_STATUSES = frozenset(str(status) for status in (*map(int, HTTPStatus), 444, 499, *range(520, 531)))

_COLOUR = re.compile(r"(?:\x1b|\\u001b)\[[\d;]{0,20}m")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_DATE = r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/.]\d\d?[-/.]20\d\d|\d\d/\d\d/\d\d|\d\d[-/.]\d\d(?= \d\d:)"
_WORDED_DATE = rf"(?:{_WEEKDAY},? )?(?:{_MONTH}  ?\d\d?|\d\d?[ /-]{_MONTH}[ /-]\d{{4}})"
_FRACTION = r"\.\d++|,\d{3}(?![,\d])|:\d{1,3}(?=\|)"  # in a CSV line, a status may follow the time
_NOT_HOST_AND_PORT = r"(?!(?<=[a-z]-)\d\d?:\d\d(?!:))"  # db-1:22
_TIME = rf"{_NOT_HOST_AND_PORT}\d\d?:\d\d(?::\d\d?(?:{_FRACTION})?)?(?:Z| [AP]M\b)?"
_CTIME = rf"{_WEEKDAY} {_MONTH}  ?\d\d? {_TIME}(?: [A-Z]{{3,4}})? (?:19|20)\d\d"  # the year comes last
_TIMESTAMP = rf"{_CTIME}|(?:{_DATE}|{_WORDED_DATE})(?:[T _:-](?:{_TIME}|\d\d\.\d\d\.\d\d(?:\.\d++)?))?|{_TIME}"
_UUID = r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"
_IPV4 = r"\d{1,3}(?:[.-]\d{1,3}){3}"
_ADDRESS_PART = r"(?:[\da-fA-F]{1,4}|[A-Z][\dA-F]{0,2})\b"
_HARDWARE_ADDRESS = rf"{_ADDRESS_PART}(?:(?:-|::?){_ADDRESS_PART}){{3,15}}"  # MAC, IPv6, or a slot in a rack
_SERIAL = r"\d{6,}+(?:_[a-z]?_?\d++)++"  # job_1445144423722_0020
_WORD_WITH_DIGIT = r"[A-Za-z]*+\d[A-Za-z\d]*+(?:\.\d[A-Za-z\d]*+)*+"
_MAY_BE_VALUE = r"[A-Za-z]*+\d|[A-Z][a-z][a-z][ ,]|[A-Fa-f]{2,8}+[:-]"  # spares a plain word all the other patterns
_VALUE = re.compile(
    rf"(?<![A-Za-z\d])(?={_MAY_BE_VALUE})"
    rf"(?:(?:{_TIMESTAMP}|{_UUID}|{_IPV4}|{_HARDWARE_ADDRESS}|{_SERIAL})(?!\d)|(?P<word>{_WORD_WITH_DIGIT}))",
    re.ASCII,
)
# A table's row starts with its number, and has a Unix time among its first columns, even after one that says "error".
_COLUMN = r"(?!exit|code|return)\S{1,40}+ "
_UNIX_TIME = r"1\d{9}"
_NUMBERED_ROW = re.compile(rf"\d++ (?P<columns>(?:{_COLUMN}){{2,4}}){_UNIX_TIME}(?= -?\d++ )", re.ASCII)
_DEVICE = re.compile(r"^(?P<kind>[A-Za-z][a-z]++-)\d\w*+")  # the row's source: Interconnect-1N02

_FOUR_PARTS = re.compile(r"\d++(?:\.\d++){3}")
_UNLIKELY_HOST = re.compile(r"^\d\.\d\.|\.0$")  # 6.1.1.2, 13.0.0.0
_PRODUCT_BEFORE = re.compile(r"(?:[A-Za-z][/-]|==|~)$")  # Chrome/120.0.1.5
_VERSION_BEFORE = re.compile(r"""(?:version|\bver|\brelease|\bfirmware)[ "'\\:=]{1,6}$""", re.IGNORECASE)

_UNITS = r"[nuµμm]?s|m?secs?|(?:milli|micro|nano)?seconds?|min(?:ute)?s?|hours?|days?|[kmgt]i?b|[kmg]bps|bytes?|[mg]hz"
_UNIT_AFTER = re.compile(rf" ?(?:%|(?:{_UNITS})\b(?![=:]))", re.IGNORECASE)
_NUMBER = re.compile(r"\d++(?:\.\d++)?")
_QUANTITY = re.compile(rf"(?:\d++(?:\.\d++)?(?:(?i:{_UNITS})|[hmdkKMGB]))++")  # 12ms, 1h30m
_COUNTED_AFTER = re.compile(r" (?:[a-z]{2,}[a-rtv-z]s|failed|passed|skipped|total|more|time|of)\b(?![=:])")
_LEVEL_AFTER = re.compile(r" +(?:DEBUG|INFO|WARN|ERROR|FATAL)|(?: ++\d++)? [VDIWEF] ")  # these follow a pid
_HASH = re.compile(r"(?:0x)?(?:[\da-f]{6,}|[\dA-F]{9,})")
_SHORT_HEX = re.compile(r"0x[\da-fA-F]{1,8}|(?:8[\da-f]|c0)0[\da-f]{5}")  # flags, an HRESULT or an NTSTATUS
_OPAQUE = re.compile(r"0x[\da-fA-F]++|(?:[A-Za-z]*+\d++){2,}+[A-Za-z]*+")  # enough, after the name of an id
_RANDOM = re.compile(r"(?=.{12})(?:[A-Za-z]*+\d++){4}")
_LETTERS_THEN_DIGITS = re.compile(r"([A-Za-z]++)(\d++)")

_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SEPARATORS = " \t\"'\\:=#([/_-.@+"
_CODE_PREFIX = re.compile(r"\b[A-Z]{2,8}-(?:\d{4}-)?$")  # ORA-00942, CVE-2021-44228
_STATUS_BEFORE = re.compile(r'" [1-5]\d\d $')  # in an access log, the size comes next
_HOST = re.compile(r"(?:\.[a-z]+|localhost)$")
_HOST_NAMES = re.compile(r"node|worker|client|user|order|account|customer|session|job|task")  # worker:8080
_SERVICE_BEFORE = re.compile(r"\b(?:listen(?:ing)?|serving|bind|bound|dial|connect(?:ed|ing)? to)\b", re.IGNORECASE)
_PROGRAM_BEFORE = re.compile(r"[\w)]\[$")  # sshd[500]:
_MASK_START = re.compile(r"\[(?:[a-z]+ )?(?:password|secret|token|key)$")
_LINKS = re.compile(r"with|is|was|of|no|num|number|value")
_CODE_NAMES = re.compile(
    r"\w*(?:status|code|errno|error|exception|state|result|level)|exit(?:ed)?|rc|rv|ret(?:val)?|return(?:ed|s)?|err"
    r"|hr|sig(?:nal)?|severity|priority|reason|closed?|failed|fault|http|msg|version|test|case|expected|actual|got"
    r"|event|ver|build|release"
)
_KIND_NAMES = re.compile(r"event|error|err|status|result|type|level|message|msg|rule")  # EventID 4625 is a code
_ID_NAMES = re.compile(
    r"(?:[ptug]|pp|eu|uu|gu|user|req|request|trace|span|session|order|job|task)?id|req|request|trace|span|session|txn"
    r"|user|order|ord|customer|account|invoice|job|task|thread|worker|exec|goroutine|process|node|block|blk|part|rdd"
    r"|conn|connection|client|seq|offset|addr|address|pc|sp|ptr|hash|sha|commit|token|child"
)
_MEASURE_NAMES = re.compile(
    r"[nmu]s|secs?|seconds|minutes|[kmg]b|bytes|time|timestamp|ts|date|duration|elapsed|latency|took|uptime|millis|size|len"
    r"|length|memory|count|total|rows|items|attempts?|retry|retries|failures|errors|passed|skipped|progress"
)


class _Role(Enum):
    """What the text before a number says about it."""

    CODE = auto()
    ID = auto()
    LIKELY_ID = auto()  # "request 500" could give a status
    MEASURE = auto()
    LIKELY_MEASURE = auto()
    PORT = auto()
    NAMED = auto()  # by a name that is not known here
    BARE = auto()


def group_key(text: str) -> str:
    """Statuses, codes, versions and the ports of services stay in the key, and so does whether a count is zero."""
    if "\x1b" in text or "\\u001b" in text:
        text = _COLOUR.sub("", text)
    if row := _NUMBERED_ROW.match(text):
        columns = _DEVICE.sub(rf"\g<kind>{_ANY}", row["columns"])
        text = f"{_ANY} {columns}{_ANY}{text[row.end() :]}"
    return _VALUE.sub(_replace, text).replace(f"_-{_ANY}", f"_{_ANY}")  # Java's random ids have either sign


def _replace(match: re.Match[str]) -> str:
    word = match["word"]
    start, end = match.span()
    before = match.string[max(0, start - _CONTEXT_CHARACTERS) : start]
    if word is None:
        return match[0] if _is_version(match[0], before) else _ANY
    role = _role_after(before)
    if _NUMBER.fullmatch(word):
        if not word.strip("0."):
            return "0"
        return _ANY if _number_varies(word, role, before, match.string[end : end + _CONTEXT_CHARACTERS]) else word
    if role is not _Role.CODE and _QUANTITY.fullmatch(word):
        return _ANY if any(digit in word for digit in "123456789") else word
    return _word_key(word, role)


def _number_varies(number: str, role: _Role, before: str, after: str) -> bool:
    if role is _Role.CODE:
        return number not in _HTTP_STATUSES and bool(_UNIT_AFTER.match(after))
    if role in (_Role.ID, _Role.MEASURE) or _UNIT_AFTER.match(after):
        return True
    if number in _HTTP_STATUSES:
        return _is_bracketed_pid(before, after)
    digits = len(number.replace(".", ""))
    if digits >= _ID_DIGITS or role is _Role.LIKELY_MEASURE:
        return True
    if "." in number:  # a version, as in Ubuntu 22.04, unless it is a task and its attempt
        return before.endswith("task ")
    if role is _Role.LIKELY_ID:
        return True
    if role is _Role.PORT:
        return int(number) >= _FIRST_CLIENT_PORT and not _SERVICE_BEFORE.search(before)
    if role is _Role.NAMED:
        return False
    return bool(_COUNTED_AFTER.match(after) or _LEVEL_AFTER.match(after)) or _is_bracketed_pid(before, after)


def _is_bracketed_pid(before: str, after: str) -> bool:
    return after.startswith("]:") and bool(_PROGRAM_BEFORE.search(before))


def _is_version(value: str, before: str) -> bool:
    """For a value that has the shape of an address or a date."""
    if _VERSION_BEFORE.search(before):
        return True
    return bool(_FOUR_PARTS.fullmatch(value) and (_UNLIKELY_HOST.search(value) or _PRODUCT_BEFORE.search(before)))


def _word_key(word: str, role: _Role) -> str:
    """For a word with both letters and digits, or with several dots."""
    if role is _Role.CODE:
        return _ANY if len(word) > 20 and _HASH.fullmatch(word) else word
    if role is _Role.ID:
        return _ANY
    if _SHORT_HEX.fullmatch(word):
        return word
    if role in (_Role.LIKELY_ID, _Role.LIKELY_MEASURE) and _OPAQUE.fullmatch(word):
        return _ANY
    if _HASH.fullmatch(word) or ("." not in word and _RANDOM.match(word)):
        return _ANY
    if parts := _LETTERS_THEN_DIGITS.fullmatch(word):
        name = parts[1].lower()
        if _ID_NAMES.fullmatch(name):
            return parts[1] + _ANY
    return word


def _role_after(before: str) -> _Role:
    label = before.rstrip(_SEPARATORS)
    if label[-1:].isalpha():
        return _role_of_label(label[-_LABEL_CHARACTERS:], before[len(label) :])
    if _STATUS_BEFORE.fullmatch(before[-6:]):
        return _Role.MEASURE
    if before.endswith("-") and _CODE_PREFIX.search(before):
        return _Role.CODE
    return _Role.PORT if before.endswith(":") and not before.endswith('":') else _Role.BARE


@lru_cache(maxsize=8_192)
def _role_of_label(label: str, separator: str) -> _Role:
    names = ["", "", *(name.lower() for name in _NAME_PART.findall(label))]
    if _LINKS.fullmatch(names[-1]):
        names.pop()
    qualifier, name = names[-2:]
    is_field = "=" in separator or '":' in separator  # a bare colon may end a clause: "after 3 attempts: 503"
    if _MASK_START.search(label):
        return _Role.ID
    if _CODE_NAMES.fullmatch(name) or (name == "id" and _KIND_NAMES.fullmatch(qualifier)):
        return _Role.CODE
    if name == "port" or (separator == ":" and (_HOST.search(label) or _HOST_NAMES.fullmatch(name))):
        return _Role.PORT
    if name == "core" and separator == ".":  # a core dump is named after its pid
        return _Role.LIKELY_ID
    if _ID_NAMES.fullmatch(name) or (separator == "/" and name.endswith("s")):
        return _Role.ID if separator == "_" or (name.endswith("id") and separator != " ") else _Role.LIKELY_ID
    if _MEASURE_NAMES.fullmatch(name):
        return _Role.MEASURE if is_field else _Role.LIKELY_MEASURE
    if _CODE_PREFIX.search(label + separator):
        return _Role.CODE
    may_be_port = separator in (":", " :")  # db:5432
    return _Role.NAMED if is_field or may_be_port else _Role.BARE
