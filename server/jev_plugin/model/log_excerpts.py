"""The telling part of a log line or event that is too long to show whole."""

import re

from jev_plugin.errors import shortened

_CALENDAR_WORD = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_LEADING_STAMPS = re.compile(rf"(?:(?:\[?{_CALENDAR_WORD}|[^\s{{\"]*\d[^\s\"]*|-)\s+){{1,12}}")
_LONG_ID = re.compile(r"\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b[0-9a-f]{24,}\b")
_RULE = re.compile(r"([-=_*#~])\1{3,}")
_ERROR_LINE = re.compile(
    r"^E {2,}\S.*|\bpanic: .*|\b[\w.$]*(?:Error|Exception)\b(?: \[\w+\])?: .*|\b\w+_test\.go:\d+: .*", re.MULTILINE
)
_MOST_CHARACTERS_READ = 20_000


def log_excerpt(text: str, length: int) -> str:
    """An event shows its first line and its error. Times and long ids make way for the message."""
    if len(text) <= length:
        return shortened(text, length)
    first_line, _, rest = text[:_MOST_CHARACTERS_READ].partition("\n")
    stamps = _LEADING_STAMPS.match(first_line[:500])
    headline = _RULE.sub("", _LONG_ID.sub("…", first_line[stamps.end() if stamps else 0 :]))
    errors = [found[0] for line in rest.split("\n") if (found := _ERROR_LINE.search(line[:300]))]
    if not errors:
        return shortened(f"{headline} {rest}", length)
    # Java's last cause and Python's last exception say most. pytest goes on to explain its first.
    error = errors[0] if errors[0].startswith("E ") else errors[-1]
    headline = shortened(headline, max(length // 3, length - len(error) - 3))
    return shortened(f"{headline} … {error}", length)
