"""Takes the rows that a Python caller gives, as the `source`, `items` and `against` of a map's options."""

import os
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.jsontext import Json, parse
from jev_plugin.results.run import Run
from jev_plugin.results.stored_run import RUN_PREFIX
from jev_plugin.sources.frames import rows_of


class Rows(list[Any]):
    """Items for `against`, where a plain list of strings would be paths."""


def with_rows(rows: Any, options: Json) -> Json:
    against = options.get("against")
    if rows is None:
        return options if options.get("items") is None else options | {"items": _items_of(options["items"])}
    if options.get("source") is not None or options.get("items") is not None:
        raise invalid("Give the rows once: first, or as source, or as items.")
    source = _source_named_by(rows)
    options = options | ({"source": source} if source is not None else {"items": rows_of(rows)})
    if against is None:
        return options
    if against is rows and source is None:
        return options | {"against": options["items"]}  # a generator can be read only once
    other_source = _source_named_by(against)
    return options | {"against": Rows(rows_of(against)) if other_source is None else other_source}


def _source_named_by(rows: Any) -> Any:
    """None if they are the items themselves."""
    if isinstance(rows, Run):
        return RUN_PREFIX + rows.id
    is_list_of_paths = (
        isinstance(rows, list | tuple) and bool(rows) and all(isinstance(row, os.PathLike) for row in rows)
    )
    return rows if isinstance(rows, str | os.PathLike) or is_list_of_paths else None


def _items_of(items: Any) -> list[Any]:
    """Models sometimes send the list as JSON text."""
    return rows_of(parse(items, "items") if isinstance(items, str) else items)
