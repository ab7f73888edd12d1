"""Takes rows from a list, a generator, or a pandas or Polars frame, without importing either library."""

from collections.abc import Iterable, Mapping, Sized
from itertools import islice
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.model.items import MAX_ITEMS, check_item_count


def rows_of(rows: Iterable[Any]) -> list[Any]:
    """The user's own values. A frame gives a dict for each row, without its index."""
    if isinstance(rows, Mapping):
        raise invalid("The rows are a single dict. Pass a list with a dict for each row, or a data frame.")
    if hasattr(type(rows), "collect_schema") and not isinstance(rows, Sized):
        raise invalid("The rows are a lazy frame. Call its collect() first.")
    if isinstance(rows, str | bytes | bytearray | memoryview) or not isinstance(rows, Iterable):
        raise invalid(f"The rows are of type {type(rows).__name__}. Pass a list of strings or dicts, or a data frame.")
    if isinstance(rows, Sized):
        check_item_count(len(rows))
    taken = list(islice(_each_row(rows), MAX_ITEMS + 1))  # a generator may never end
    check_item_count(len(taken))
    return taken


def _each_row(rows: Any) -> Iterable[Any]:
    # The type is asked, because a pandas object also answers to the names of its columns and labels.
    if hasattr(type(rows), "itertuples"):  # pandas
        columns = list(rows.columns)
        if len(set(columns)) < len(columns):
            raise invalid("The frame has two columns of the same name. Rename or drop one.")
        return (dict(zip(columns, cells, strict=True)) for cells in rows.itertuples(index=False, name=None))
    each: Iterable[Any] = rows.iter_rows(named=True) if hasattr(type(rows), "iter_rows") else rows  # Polars
    return each
