"""How many warnings are shown, and how each one starts."""

from collections.abc import Iterable, Sequence

from jev_plugin.errors import shortened

_MOST_PER_QUESTION = 2
_MOST_LINES = 8


def warning_lines(troubles: Iterable[tuple[str, Sequence[str]]], subject: str) -> list[str]:
    """`troubles` pairs each question's name with what is wrong with it."""
    found = [(name, trouble) for name, of_question in troubles for trouble in of_question[:_MOST_PER_QUESTION]]
    lines = [f"{shortened(name, 30)}: {trouble}" for name, trouble in found[:_MOST_LINES]]
    if rest := len(found) - len(lines):
        lines.append(f"{rest} more {'warning' if rest == 1 else 'warnings'} about {subject} not shown.")
    return lines
