"""Secrets in a column of a table that is drawn with bars, as in Markdown and in the text of a Word file."""

from collections.abc import Iterator

from jev_plugin.privacy.detection.names import Evidence, read_name
from jev_plugin.privacy.detection.scanning import Finding, regex
from jev_plugin.privacy.detection.values import is_secret, kind_of

_TABLE = r"(?m)(?:^\|[^\n]*+\n?){2,}+"
_CELL = r"\|[ `*]*+([^|\n]*+)"
_DECORATION = " `*:\r"


def find(text: str) -> Iterator[Finding]:
    if "\n|" not in text:
        return
    for table in regex(_TABLE).finditer(text):
        heading, *rows = table[0].split("\n")
        names = [read_name(cell.strip(_DECORATION)) for cell in regex(_CELL).findall(heading)]
        if not any(name and name.is_direct for name in names):
            continue
        start = table.start() + len(heading) + 1
        for row in rows:
            for column, (name, cell) in enumerate(zip(names, regex(_CELL).finditer(row), strict=False)):
                value = cell[1].rstrip(_DECORATION)
                # The first column may be a list of names, of which "Password" is only the first.
                at_least = Evidence.ANY if column else Evidence.MIXED
                if name and name.is_direct and value.strip("-:") and is_secret(name, value, at_least):
                    at = start + cell.start(1)
                    yield Finding(at, at + len(value), kind_of(name), "table column")
            start += len(row) + 1
