"""Rows of an xlsx workbook, as its user sees them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from jev_plugin.errors import invalid, listed, unknown
from jev_plugin.model.fields import folded
from jev_plugin.model.items import Header
from jev_plugin.sources.documents import Document, check_size
from jev_plugin.sources.headers import GridRow
from jev_plugin.sources.readers.workbooks.merges import with_merged_values
from jev_plugin.sources.readers.workbooks.xlsx import MAX_UNPACKED_BYTES, SheetRow, Workbook
from jev_plugin.sources.records import in_batches
from jev_plugin.sources.tables import HIDDEN_ROW, Table, TableRow, table_of

_ROWS_COMPARED = 1_000
_ROWS_NEAR_HEADER = 200


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    """Without a sheet's name: the fullest visible sheet, among those that have the wanted fields if any does."""
    book = Workbook(document)
    titles = book.titles if document.part else book.visible_titles
    if (document.part and document.part not in titles) or not titles:
        raise unknown(f"sheet of {document.name}", document.part, titles)

    def fit(title: str) -> tuple[bool, int]:
        top = list(islice(book.rows(title), _ROWS_COMPARED))
        names = {folded(cell) for row in top[:20] for cell in row.cells}
        return set(map(folded, fields)) <= names, sum(bool(cell) for row in top for cell in row.cells)

    title = document.part or (max(titles, key=fit) if len(titles) > 1 else titles[0])
    table = _table_of_sheet(book, title, fields, header)
    if len(titles) > 1 and not document.part:
        table.notes.append(f"read sheet {title!r} of {listed(titles)}; name another as {document.name}#Sheet")
    return table


def _table_of_sheet(book: Workbook, title: str, fields: Sequence[str], header: Header) -> Table:
    hidden_columns = book.hidden_columns(title)
    rows = with_merged_values(book.rows(title), book.merges(title), hidden_columns, has_header=bool(header))
    # Hidden rows wait here, so that they have no say in where the header is.
    hidden_rows: deque[SheetRow] = deque()
    grid = _visible(_within_limit(rows, book.name), hidden_rows)
    top = list(islice(grid, _ROWS_NEAR_HEADER))
    if hidden_rows and not top:
        raise invalid(
            f"Every row of sheet {title!r} in {book.name} is hidden. Unhide the header and the rows to judge."
        )

    table = table_of(chain(top, grid), book.name, fields, header=header, is_sheet=True)
    visible_rows = table.rows
    first_rows = list(islice(visible_rows, _ROWS_NEAR_HEADER))
    indent = _indent(top, first_rows)
    table.batches = in_batches(_in_order(chain(first_rows, visible_rows), hidden_rows, table.columns, indent))
    table.unsent_by_default = [name for at, name in enumerate(table.columns, indent) if at in hidden_columns]
    if table.unsent_by_default:
        table.notes.append(f"hidden columns are sent only if `fields` names them: {listed(table.unsent_by_default)}")
    return table


def _within_limit(rows: Iterable[SheetRow], name: str) -> Iterator[SheetRow]:
    """A text is stored once however many cells show it, so the size of the file does not bound that of the rows."""
    size = 0
    what = f"The text of {name}"
    for row in rows:
        size += sum(map(len, row.cells))
        check_size(what, size, MAX_UNPACKED_BYTES)
        yield row


def _visible(rows: Iterable[SheetRow], hidden: deque[SheetRow]) -> Iterator[GridRow]:
    for row in rows:
        if row.is_hidden:
            hidden.append(row)
        else:
            yield row.line, row.cells


def _indent(top: list[GridRow], rows: list[TableRow]) -> int:
    """How many of the sheet's columns are left of the table. Any row that is in both shows it."""
    starts = {line: _first_filled(cells) for line, cells in top}
    for row in rows:
        if row.line in starts and not row.fault:
            return starts[row.line] - _first_filled(row.value.values())
    return min(starts.values())


def _first_filled(cells: Iterable[str]) -> int:
    return next(at for at, cell in enumerate(cells) if cell.strip())


def _in_order(
    visible: Iterable[TableRow], hidden: deque[SheetRow], columns: list[str], indent: int
) -> Iterator[TableRow]:
    for row in visible:
        while hidden and hidden[0].line < row.line:
            yield _skipped(hidden.popleft(), columns, indent)
        yield row
    while hidden:
        yield _skipped(hidden.popleft(), columns, indent)


def _skipped(row: SheetRow, columns: list[str], indent: int) -> TableRow:
    end = indent + len(columns)
    values = dict.fromkeys(columns, "")
    values.update(zip(columns, row.cells[indent:end], strict=False))
    if outside := [cell for cell in row.cells[:indent] + row.cells[end:] if cell.strip()]:
        values[columns[-1]] = ", ".join([values[columns[-1]], *outside])  # so that an export loses nothing
    return TableRow(row.line, values, skipped=HIDDEN_ROW)
