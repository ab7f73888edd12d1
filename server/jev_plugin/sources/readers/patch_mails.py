"""Takes the messages out of `git format-patch` output. They are not indented, so a diff in one could pass for real."""

import re
from collections.abc import Iterator

MAIL_START = re.compile(r"From ([0-9a-f]{40,64}) Mon Sep 17 00:00:00 2001$")
_DIFFSTAT_END = re.compile(r"^ \d+ files? changed.*\n(?: (?:create|delete|rename|copy|rewrite|mode) .*\n)*\n", re.M)
_DIFF_START = "diff --git "
_SIGNATURE = re.compile(r"\n-- \n\d+\.\d+.*\n\n")
_HUNK_HEADER = re.compile(r"^@@ -\d+(?:,\d+)? \+\d+(?:,(\d{1,9}))? @@.*\n", re.M)


def without_messages(lines: Iterator[str]) -> Iterator[str]:
    """Of each mail, the first line and the diff. Lines before the first mail pass as they are."""
    mail: list[str] | None = None
    for line in lines:
        if line.startswith("From ") and MAIL_START.match(line):
            yield from _diff_of(mail or [])
            mail = []
            yield line
        elif mail is None:
            yield line
        else:
            mail.append(line)
    yield from _diff_of(mail or [])


def _diff_of(mail: list[str]) -> list[str]:
    text = _SIGNATURE.split("\n".join(mail), maxsplit=1)[0]  # other diffs may have been appended after it
    starts = [found.end() for found in _DIFFSTAT_END.finditer(text) if text.startswith(_DIFF_START, found.end())]
    start = starts[-1] if starts else _start_without_diffstat(text)
    return mail[text.count("\n", 0, start) :]


def _start_without_diffstat(text: str) -> int:
    """A blank line comes before the diff, and seldom before its later files."""
    end = len(text)
    while (blank := text.rfind(f"\n\n{_DIFF_START}", 0, end)) >= 0:
        previous = text.rfind(f"\n{_DIFF_START}", 0, blank)
        if previous < 0 or not _ends_in_its_own_blank_line(text[previous : blank + 1]):
            return blank + 2
        end = blank
    return 0


def _ends_in_its_own_blank_line(file: str) -> bool:
    """As a binary patch does, and a hunk whose last line of context has lost its space."""
    headers = list(_HUNK_HEADER.finditer(file))
    if not headers:
        return "\nGIT binary patch\n" in file
    body = file[headers[-1].end() :].split("\n")
    new_side = [line for line in body if not line.startswith(("-", "\\"))]
    return len(new_side) == int(headers[-1][1] or 1) and all(line[:1] in " +" for line in new_side)
