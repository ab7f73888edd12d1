"""Gives each row the values of the merged cells that span it."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from jev_plugin.sources.headers import width
from jev_plugin.sources.readers.workbooks.xlsx import Merge, SheetRow, put

_ROWS_SEARCHED = 20
_MOST_HEADER_ROWS = 3


def with_merged_values(
    rows: Iterator[SheetRow], merges: list[Merge], hidden_columns: set[int], *, has_header: bool
) -> Iterator[SheetRow]:
    """A value is repeated downwards and never sideways, so a title or a name in the header stays one cell.

    A row with nothing of its own is the lower part of a tall row, and is not repeated.
    """
    if not merges:
        return rows
    top = list(islice(rows, _ROWS_SEARCHED))
    if has_header:
        merges = _settle_header(top, merges)
    return _repeated(chain(top, rows), merges, hidden_columns)


def _settle_header(top: list[SheetRow], merges: list[Merge]) -> list[Merge]:
    """Keeps the names of a tall header from being repeated as data. Returns the merges that are left to apply."""
    visible = {row.line: row for row in top if not row.is_hidden}
    if not visible:
        return merges
    widest = max(width(row.cells) for row in visible.values())
    header = next(row for row in visible.values() if sum(map(bool, row.cells)) > 1 or width(row.cells) == widest)
    own = [merge for merge in merges if merge.first_line == header.line and _value(header, merge)]
    tall = {merge for merge in own if 0 < merge.last_line - header.line < _MOST_HEADER_ROWS}
    has_groups = any(merge.last_line == header.line for merge in own)
    settled = [merge for merge in merges if merge not in tall]
    for merge in tall:
        # Under a row of group names, it is the lowest row that names the columns.
        named = visible.get(merge.last_line, header) if has_groups else header
        name = _value(header, merge)
        for row in top:
            if merge.first_line <= row.line <= merge.last_line:
                _clear(row, merge)
        put(named.cells, merge.columns.start, name)
        settled.append(Merge(named.line, named.line, merge.columns))
    return settled


def _repeated(rows: Iterable[SheetRow], merges: list[Merge], hidden_columns: set[int]) -> Iterator[SheetRow]:
    waiting = deque(sorted(merges, key=lambda merge: merge.first_line))
    spanning: dict[int, tuple[Merge, str]] = {}  # by the column that shows the value
    for row in rows:
        while waiting and waiting[0].first_line <= row.line:
            merge = waiting.popleft()
            column = next((each for each in merge.columns if each not in hidden_columns), merge.columns.start)
            spanning[column] = merge, _value(row, merge) if merge.first_line == row.line else ""
        spanning = {column: each for column, each in spanning.items() if each[0].last_line >= row.line}
        for merge, _ in spanning.values():
            _clear(row, merge)  # a covered cell can keep an old value, which nobody sees
        if width(row.cells) or any(
            value.strip() and merge.first_line == row.line for merge, value in spanning.values()
        ):
            for column, (_, value) in spanning.items():
                if value:
                    put(row.cells, column, value)
            yield row


def _value(row: SheetRow, merge: Merge) -> str:
    return row.cells[merge.columns.start] if merge.columns.start < len(row.cells) else ""


def _clear(row: SheetRow, merge: Merge) -> None:
    for column in range(merge.columns.start, min(merge.columns.stop, len(row.cells))):
        row.cells[column] = ""
