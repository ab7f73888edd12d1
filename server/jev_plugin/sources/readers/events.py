"""A log as events: a line each, except that a stack trace, a test failure or a PEM block stays whole."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from jev_plugin.sources.documents import without_colour
from jev_plugin.sources.readers.log_lines import REPORTS, Kind, Line, Report, parse_lines

MAX_EVENT_LINES = 2_000
# How many lines may be passed over in the search for more of an event. They join it only if more is found.
_MESSAGE_LINES = 100  # from an exception to its frames
_TAIL_LINES = 20  # from a trace's last known line to the next record
_INTRODUCTION_LINES = 3  # from an error record to its trace
_INTERRUPTION_LINES = 5  # by other services, in the middle of a trace

_NAMES_EXCEPTION = re.compile(r"(?:Error|Exception)(?: \[\w+\])?(?::|$)")
_ERROR_LEVEL = re.compile(r"\b(?:ERROR|SEVERE|FATAL|CRITICAL)\b")
_PYTHON_EXCEPTION = re.compile(r"[\w.<>]++(?::|$)")
_TRACE_FOOTER = re.compile(r"Node\.js v\d|\[(?:SQL|parameters): |\(Background on |(?:DETAIL|HINT|LINE \d+): ")
_RUST_FOOTER = re.compile(r"stack backtrace:|note: .*RUST_BACKTRACE")
_CLOSING_BRACKETS = re.compile(r"[\])}]+[,;]?$")
_JAVA_LOGGING_HEADER = re.compile(r"\w{3} \d\d, \d{4} [\d:]++ [AP]M \S++ \S++$")  # the message is on the next line
_PEM_START = re.compile(r"-----BEGIN [A-Z\d ]++-----$")
_PEM_BODY = re.compile(r"(?:^|\s)[A-Za-z\d+/=]{16,}+$|^[A-Za-z\d+/]*+=++\w{0,4}$")
_PEM_HEADER = re.compile(r"(?:Proc-Type|DEK-Info|Version|Comment): |$")

_BOX = ("|", "+")  # Python draws one around an exception group

_TESTS = (Kind.GO_RESULT, Kind.GRADLE_TEST, Kind.MAVEN_FAILURE, Kind.JS_FAILURE)
_TITLES = (*_TESTS, Kind.PYTEST_TITLE, Kind.UNITTEST_RULE, Kind.CARGO_TITLE, Kind.GO_TEST, Kind.JS_PROGRESS)
_BEFORE_FRAMES = (Kind.EXCEPTION, Kind.CAUSE, Kind.CRASH, Kind.MAVEN_FAILURE)
_FRAMES = (Kind.FRAME, Kind.GOROUTINE, Kind.GO_FILE)


def split_events(lines: Iterable[str], start: re.Pattern[str] | None = None) -> Iterator[tuple[int, list[str]]]:
    """Yields the number of each event's first line, and its lines. A line that `start` matches begins an event."""
    number = 1
    for block in _split_at(start, lines) if start else _split_by_shape(lines):
        filled = [index for index, line in enumerate(block) if line.strip()]
        if filled:
            yield number + filled[0], block[filled[0] : filled[-1] + 1]
        number += len(block)


def _split_at(start: re.Pattern[str], lines: Iterable[str]) -> Iterator[list[str]]:
    block: list[str] = []
    for line in lines:
        if len(block) == MAX_EVENT_LINES or start.search(without_colour(line)):
            yield block
            block = []
        block.append(line)
    yield block


def _split_by_shape(lines: Iterable[str]) -> Iterator[list[str]]:
    unread = parse_lines(lines)
    window: list[Line] = []
    first = 0
    while True:
        if len(window) - first <= MAX_EVENT_LINES:
            del window[:first]
            window += islice(unread, MAX_EVENT_LINES + 1)
            first = 0
        if not window:
            return
        last = _Event(window, first).find_last()
        yield [line.original for line in window[first : last + 1]]
        first = last + 1


class _Event:
    """Grows from its first line. Each `_after_…` method gives the index of a line to grow to, or None."""

    def __init__(self, lines: list[Line], first: int) -> None:
        self.lines = lines
        self.head = lines[first]
        self.first = self.last = first
        self.limit = min(len(lines), first + MAX_EVENT_LINES)
        self.has_frames = False
        self.awaits_frames = False  # an exception's message may have several lines
        self.traceback_indent: int | None = None  # set until Python names the exception, after the frames

    def find_last(self) -> int:
        if self.head.kind is Kind.BLANK:
            return self.first
        self._grow_to(self._after_title() or self.first)
        while index := self._after_pem_start() or self._after_last_line() or self._after_message():
            self._grow_to(index)
        # What is left of a blank line with a prefix would be an event that says nothing.
        for index in self._ahead():
            if self.lines[index].kind is not Kind.BLANK:
                return index - 1
        return self.limit - 1

    def _ahead(self, most: int = MAX_EVENT_LINES) -> range:
        return range(self.last + 1, min(self.limit, self.last + 1 + most))

    def _grow_to(self, index: int) -> None:
        self.last = index
        line = self.lines[index]
        if line.kind in _FRAMES or line.kind is Kind.TRACEBACK:
            self.has_frames = True
            self.awaits_frames = False
            if self.traceback_indent is None and line.text.startswith(("Traceback", "File")):
                self.traceback_indent = line.indent if line.kind is Kind.TRACEBACK else self.head.indent
        elif self.traceback_indent is not None and line.indent <= self.traceback_indent:
            self.traceback_indent = None
            self.awaits_frames = True  # of a chained exception
        elif line.kind in _BEFORE_FRAMES or (line.kind not in _TITLES and _NAMES_EXCEPTION.search(line.text)):
            self.awaits_frames = True

    def _is_record(self, line: Line) -> bool:
        """A timestamp that the last line lacked is the program's own, and not a collector's."""
        return line.kind is Kind.RECORD or line.timestamps > self.lines[self.last].timestamps

    def _is_foreign(self, line: Line) -> bool:
        return bool(line.source) and line.source != self.head.source

    def _after_title(self) -> int | None:
        if self.head.kind is Kind.GO_TEST:
            return self._after_go_test()
        if self.head.kind is Kind.NODE_CRASH_SITE:
            return self._after_node_crash_site()
        if self.head.kind is Kind.CRASH and self.head.text.startswith("thread") and self.head.text.endswith(":"):
            return next(iter(self._ahead()), None)  # Rust's message
        report = REPORTS.get(self.head.kind)
        return self._after_report(report) if report else None

    def _after_report(self, report: Report) -> int | None:
        proven = None
        in_output = bool(report.output.match(self.head.text))
        for index in self._ahead():
            line = self.lines[index]
            if line.kind is self.head.kind or report.end.match(line.text):
                return index - 1 if proven or in_output else None
            if report.output.match(line.text):
                proven, in_output = index, True
            elif not in_output and (line.kind is Kind.FRAME or report.proof.match(line.text)):
                proven = index
        # The report was cut short, so what follows may be another program's.
        if in_output and self.limit - (proven or self.first) <= _TAIL_LINES:
            return self.limit - 1
        return proven

    def _after_go_test(self) -> int | None:
        name, last_mention = _go_test_name(self.head), None
        for index in self._ahead():
            line = self.lines[index]
            if line.kind in (Kind.GO_TEST, Kind.GO_RESULT) and _go_test_name(line) != name:
                return index - 1  # parallel tests take turns
            if line.kind in (Kind.GO_RESULT, Kind.CRASH):
                return index
            if line.kind is Kind.GO_TEST:
                last_mention = index
        return last_mention

    def _after_node_crash_site(self) -> int | None:
        """Node prints the line that threw, a caret and a blank line before the error."""
        ahead = self._ahead(4)
        if len(ahead) == 4 and self.lines[ahead[1]].text.startswith("^"):
            return next((index for index in ahead[2:] if self.lines[index].text), None)
        return None

    def _after_pem_start(self) -> int | None:
        if not _PEM_START.search(self.lines[self.last].text):
            return None
        body_end, odd_lines = None, 0
        for index in self._ahead():
            text = self.lines[index].text
            if "-----END " in text:
                return index
            if _PEM_BODY.search(text):
                body_end = index
            elif not _PEM_HEADER.match(text):
                odd_lines += 1  # the body's last line may be short
            if odd_lines > _INTERRUPTION_LINES:
                break
        return body_end

    def _after_last_line(self) -> int | None:
        interruptions = 0
        for index in self._ahead():
            line = self.lines[index]
            if self._is_foreign(line):
                interruptions += 1
                if interruptions > _INTERRUPTION_LINES or not (self.has_frames or self.awaits_frames):
                    return None
            elif line.kind is not Kind.BLANK:
                return index if self._continues(index) else None
        return None

    def _continues(self, index: int) -> bool:
        line, previous = self.lines[index], self.lines[self.last]
        is_indented = line.indent > self.head.indent
        if line.kind in _TITLES:
            return self._continues_test(line)
        if is_indented and (self.head.kind in (*_TESTS, Kind.GO_TEST) or self.traceback_indent is not None):
            return True
        if self._is_record(line):
            return index == self.first + 1 and bool(_JAVA_LOGGING_HEADER.match(self.head.text))
        if line.kind in _FRAMES or line.kind is Kind.CAUSE or self._kind_after(index) is Kind.GO_FILE:
            return True
        if line.kind is Kind.TRACEBACK:
            return previous.kind is Kind.CAUSE or (index == self.last + 1 and self._may_introduce())
        if line.kind is Kind.CRASH:
            return is_indented or (self.head.kind in (Kind.GO_TEST, Kind.GO_RESULT) and not self.has_frames)
        if self.traceback_indent is not None:
            return bool(_PYTHON_EXCEPTION.match(line.text))
        if self.has_frames and line.text.startswith(_BOX) and previous.text.startswith(_BOX):
            return True
        if is_indented:
            return index == self.last + 1 or previous.indent > self.head.indent or self.awaits_frames
        if _CLOSING_BRACKETS.match(line.text):
            return previous.indent > self.head.indent
        if self.has_frames or self.awaits_frames:
            return bool(_TRACE_FOOTER.match(line.text) or _RUST_FOOTER.match(line.text))
        return False

    def _continues_test(self, line: Line) -> bool:
        if line.kind is Kind.GRADLE_TEST:  # a test's output comes under a title of its own
            return line.text.rpartition(" ")[0] == self.head.text.rpartition(" ")[0] and "STANDARD_" in self.head.text
        if line.kind is Kind.JS_FAILURE and self.head.text.startswith("test at "):
            return self.last == self.first
        if line.indent <= self.head.indent:
            return False
        return self.head.kind is Kind.GO_TEST or (self.head.kind in _TESTS and not _is_mocha_list(self.head, line))

    def _kind_after(self, index: int) -> Kind | None:
        return self.lines[index + 1].kind if index + 1 < self.limit else None

    def _may_introduce(self) -> bool:
        """A JSON record would hold its own trace."""
        return not self.has_frames and not self.head.text.startswith("{") and self.head.kind is not Kind.JS_PROGRESS

    def _after_message(self) -> int | None:
        """Looks past lines that are no part of a trace by themselves, for one that shows them to be."""
        if self.awaits_frames and (index := self._next_frame(self.last)):
            return index
        if self._may_introduce():
            return self._after_introduction()
        return self._after_tail() if self.awaits_frames and self.has_frames else None

    def _next_frame(self, exception: int) -> int | None:
        for index in range(exception + 1, min(self.limit, exception + 1 + _MESSAGE_LINES)):
            line = self.lines[index]
            if self._is_foreign(line):
                continue
            if line.kind in _FRAMES or line.kind is Kind.CAUSE:
                return index
            if line.kind is Kind.TRACEBACK or (line.indent <= self.head.indent and self._starts_afresh(line)):
                break
        return None

    def _starts_afresh(self, line: Line) -> bool:
        is_plain = line.kind in (Kind.TEXT, Kind.BLANK) and not _NAMES_EXCEPTION.search(line.text)
        return not is_plain or self._is_record(line)

    def _after_introduction(self) -> int | None:
        for index in self._ahead(_INTRODUCTION_LINES + 1):
            line = self.lines[index]
            if self._is_record(line) or self._is_foreign(line):
                break
            if line.kind in (Kind.TRACEBACK, Kind.EXCEPTION):
                is_near = index == self.last + 1 or self._is_error_record()
                is_trace = line.kind is Kind.TRACEBACK or self._next_frame(index)
                return index if is_near and is_trace else None
            if line.kind not in (Kind.TEXT, Kind.BLANK):
                break
        return None

    def _is_error_record(self) -> bool:
        return self.head.kind is Kind.MAVEN_FAILURE or bool(_ERROR_LEVEL.search(self.head.text))

    def _after_tail(self) -> int | None:
        """Between a record's traceback and the next record, plain lines are the rest of the exception's message."""
        if not self._is_record(self.head):
            return None
        for index in self._ahead(_TAIL_LINES):
            line = self.lines[index]
            if self._is_record(line):
                return index - 1 if index - 1 > self.last else None
            if self._is_foreign(line) or self._starts_afresh(line):
                break
        return None


def _go_test_name(line: Line) -> str:
    """The name of the test at the top, if this is a subtest."""
    return "".join(line.text.split(maxsplit=3)[2:3]).partition("/")[0]


def _is_mocha_list(head: Line, line: Line) -> bool:
    """Mocha first lists failures among the other results, numbered as its reports are."""
    return head.text[0].isdigit() and line.kind is Kind.JS_PROGRESS
