"""What each line of a log looks like, once its colours and its collector's prefix are set aside."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from jev_plugin.sources.documents import without_colour

_MOST_CHARACTERS = 1_000  # of a line that a pattern sees, so that a huge line costs no more than a long one

_ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[\d.,:+Z-]{0,20}"
_SYSLOG_TIME = r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d[\d.]{0,7}"
_JOURNAL = rf"(?:{_SYSLOG_TIME}|{_ISO_TIME}) (?P<unit>[a-z\d][\w.-]*+ [\w./@()-]++(?:\[\d+\])?):"
_COMPOSE = r"[a-z][\w.-]++ ++\|"
_KUBECTL = r"\[pod/[^\]\s]++\]"
_ACTIONS_STEP = r"[^\t]++\t[^\t]++\t\ufeff?(?=\d{4}-)"  # from `gh run view --log`
_TIME = rf"{_ISO_TIME}(?: std(?:out|err) [FP])?|\[{_ISO_TIME}\]|\d\d:\d\d:\d\d"
_PREFIX = re.compile(
    rf"\ufeff?(?:{_ACTIONS_STEP})?"
    rf"(?:(?P<outer_time>{_JOURNAL}|{_TIME})(?: |$))?"
    rf"(?:(?P<service>{_COMPOSE}|{_KUBECTL})(?: |$)(?:(?P<inner_time>{_TIME})(?: |$))?)?"
    r"(?:##\[error\])?"
)
# Some loggers repeat their own prefix on each line of a trace. What stands before one of these is such a prefix.
_PREFIXED_TRACE = re.compile(r"Traceback \(most recent call last\):$|\tat [\w$./<>@-]++\(|    at [^(]++\([^()]++\)$")
_ZERO_FOR_DIGITS = str.maketrans("123456789", "000000000")

_LEVEL = r"(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL)\b"
_DATE_OR_TIME = r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d:\d\d:\d\d"
_JSON_OBJECT = r'\{ ?"'
_LOGFMT = r"(?:time|ts|level)="
_EXCEPTION_NAME = r"(?:[\w$]++\.)*+[\w$]*(?:Error|Exception|Throwable|Failure)"
_JAVA_CLASS = r"(?:[a-z]\w*+\.){2,}+[A-Z][\w$]*+"
_STACK_FRAME = r"at (?:[^\s(]++ ?\(.*\)|.*:\d+\)?(?: \{|,)?$|.*\((?:<anonymous>|native|index \d+)\))"
_OMITTED_FRAMES = r"\.\.\. \d+ (?:more|common frames|lines matching)"
_PYTHON_FRAME = r'File "[^"]++", line \d'


class Kind(Enum):
    """A line is of the first kind whose pattern matches the start of its text."""

    BLANK = r"$"
    TRACEBACK = r"(?:\+ Exception Group )?Traceback \(most recent call last\):"
    FRAME = rf"{_STACK_FRAME}|{_OMITTED_FRAMES}|{_PYTHON_FRAME}"
    CAUSE = r"Caused by: |Suppressed: |\[cause\]: |During handling of the above |The above exception was the direct "
    EXCEPTION = rf"(?:Uncaught )?(?:{_EXCEPTION_NAME}(?: \[\w+\])?|{_JAVA_CLASS})(?::|$)"
    CRASH = r"panic: |fatal error: |Exception in thread |thread '[^']*+' (?:\(\d+\) )?panicked at "
    GOROUTINE = r"goroutine \d+ [^\[]*+\[|\[signal SIG|runtime stack:$"
    GO_FILE = r"\S+\.(?:go|s):\d+(?: \+0x.*)?$"
    NODE_CRASH_SITE = r"(?:/|file:|node:|[A-Z]:\\)\S+:\d+$"
    PYTEST_TITLE = r"_++ (?!_ ).* _+$"
    UNITTEST_RULE = r"={70}$"
    CARGO_TITLE = r"---- .* stdout ----$"
    GO_TEST = r"=== (?:RUN|PAUSE|CONT|NAME) "
    GO_RESULT = r"--- (?:FAIL|PASS|SKIP): "
    GRADLE_TEST = r"\w[^>]*+(?<= )> .* (?:FAILED|PASSED|SKIPPED|STANDARD_OUT|STANDARD_ERROR)$"
    MAVEN_FAILURE = r"[^<]*+(?:<[^<]++)*+<<< (?:FAILURE|ERROR)!"
    JS_FAILURE = r"[●✖] |not ok \d|\d+\) "  # Jest, node --test, TAP and Mocha
    JS_PROGRESS = r"[✓✔√✕○▶﹣] |ok \d|# Subtest: |\d+ (?:passing|failing|pending)\b"
    RECORD = rf"{_JSON_OBJECT}|{_LOGFMT}|\[?{_LEVEL}|.{{0,50}}?(?:{_DATE_OR_TIME})"
    TEXT = r""


_KIND = re.compile("|".join(f"(?P<{kind.name}>{kind.value})" for kind in Kind))
_KINDS = dict(enumerate(Kind, 1))  # by the number of the group
_TRACE_KINDS = (Kind.BLANK, Kind.TRACEBACK, Kind.FRAME, Kind.CAUSE, Kind.EXCEPTION)


class Report(NamedTuple):
    """How a test runner reports a failure, where the report runs from one title to the next."""

    proof: re.Pattern[str]  # a line that shows the title to be the runner's, and no mere banner
    output: re.Pattern[str]  # the heading of captured output, which may hold anything
    end: re.Pattern[str]


REPORTS = {
    Kind.PYTEST_TITLE: Report(
        proof=re.compile(r"E(?:  |$)|\S+:\d+(?::|$)|\[XPASS|Failed: "),
        output=re.compile(r"-+ Captured "),
        end=re.compile(r"=+ (?:[A-Z]+|.*(?:summary|durations|coverage| in \d).*) =+$|-+ (?:generated|coverage)|!!!+ "),
    ),
    Kind.UNITTEST_RULE: Report(
        proof=re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): \S+ \("),
        output=re.compile(r"Std(?:out|err):$|-+ >> begin captured"),
        end=re.compile(r"Ran \d+ tests? in "),
    ),
    Kind.CARGO_TITLE: Report(
        proof=re.compile(r"thread '|Error: "),
        output=re.compile(r"---- "),
        end=re.compile(r"(?:failures|successes):$"),
    ),
}


class Line(NamedTuple):
    original: str
    text: str  # without colours, prefix and indentation
    kind: Kind
    indent: int
    source: str  # the service that wrote it, where the prefix names one
    timestamps: int  # in the prefix


def parse_lines(lines: Iterable[str]) -> Iterator[Line]:
    logger_prefix = previous_body = ""
    for original in lines:
        plain = without_colour(original)
        prefix = _PREFIX.match(plain, 0, _MOST_CHARACTERS)
        assert prefix  # every part of it is optional
        outer_time, unit, service, inner_time = prefix.groups()
        body = plain[prefix.end() :].rstrip()
        timestamps = bool(outer_time) + bool(inner_time)
        if logger_prefix and _has_prefix(body, logger_prefix):
            message = body[len(logger_prefix) :]
            if message[:1].isspace() or _kind_of(message) in _TRACE_KINDS:
                body = message
        else:
            logger_prefix = _prefix_of_trace(body)
            body = body[len(logger_prefix) :]
            if logger_prefix and body.startswith("Traceback") and not _has_prefix(previous_body, logger_prefix):
                timestamps += 1  # it is a new record, which the line before does not introduce
        previous_body, text = body, body.lstrip()
        yield Line(original, text, _kind_of(text), len(body) - len(text), service or unit or "", timestamps)


def _kind_of(text: str) -> Kind:
    match = _KIND.match(text, 0, _MOST_CHARACTERS)
    return _KINDS[match.lastindex] if match and match.lastindex else Kind.TEXT


def _has_prefix(body: str, prefix: str) -> bool:
    return body[: len(prefix)].translate(_ZERO_FOR_DIGITS).rstrip() == prefix.rstrip()


def _prefix_of_trace(body: str) -> str:
    if "at " not in body and "Traceback" not in body:
        return ""
    trace = _PREFIXED_TRACE.search(body, 0, _MOST_CHARACTERS)
    prefix = body[: trace.start()] if trace else ""
    return prefix.translate(_ZERO_FOR_DIGITS) if _kind_of(prefix) is Kind.RECORD else ""
