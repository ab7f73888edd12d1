"""Printing: text that cannot steer the terminal, tables and bars."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

lazy from tabulate import tabulate

from jev_plugin.errors import JevError
from jev_plugin.jsontext import encode

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BAR_WIDTH = 20


def say(text: str, stream: TextIO | None = None) -> None:
    print(_CONTROL.sub("�", text), file=stream or sys.stdout, flush=True)


def report_failure(error: JevError, *, as_json: bool) -> None:
    if as_json:
        print(encode({"error": error.to_json()}))
    else:
        request = f" ({error.request_id})" if error.request_id else ""
        say(f"jev: {error.kind}: {error.message}{request}", sys.stderr)


def table(rows: Iterable[Sequence[Any]], headers: Sequence[str] = (), *, right: Sequence[int] = ()) -> str:
    """`right` has the numbers of the columns that are aligned to the right."""
    alignment = ["right" if column in right else "left" for column in range(max(right, default=-1) + 1)]
    style = "simple" if headers else "plain"
    return tabulate(list(rows), headers, tablefmt=style, disable_numparse=True, colalign=alignment or None)


def bar(share: float) -> str:
    return ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))
