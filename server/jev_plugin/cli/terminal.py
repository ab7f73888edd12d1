"""Printing: text that cannot steer the terminal, tables, bars and progress."""

import re
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from jev_plugin.jsontext import Json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BAR_WIDTH = 20


def say(text: str, stream: TextIO | None = None) -> None:
    print(_CONTROL.sub("�", text), file=stream or sys.stdout, flush=True)


def table(rows: Iterable[Sequence[Any]], headers: Sequence[str] = ()) -> str:
    from tabulate import tabulate

    return tabulate(list(rows), headers, tablefmt="simple" if headers else "plain", disable_numparse=True)


def bar(share: float) -> str:
    return ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")


def money(usd: float) -> str:
    return f"${usd:.2f}" if usd >= 0.1 or usd == 0 else f"${usd:.6f}".rstrip("0")


def rate(estimate: Json | None) -> str:
    if not estimate or estimate["value"] is None:
        return "n/a"
    interval = " [{:.2f}, {:.2f}]".format(*estimate["interval"]) if "interval" in estimate else ""
    return f"{estimate['value']:.2f}{interval} n={estimate['n']}"


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], Awaitable[None]] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(unit=" items", leave=False) as shown:

        async def advance(done: int, total: int) -> None:
            shown.total = total
            shown.update(done - shown.n)

        yield advance
