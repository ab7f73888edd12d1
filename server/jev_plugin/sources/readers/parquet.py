"""The rows of a Parquet file. It needs pyarrow, which is too large to install for everyone."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from jev_plugin.errors import JevError, invalid
from jev_plugin.jsontext import MAX_DEPTH
from jev_plugin.model.items import Header, check_item_count
from jev_plugin.model.plain_values import plain_value
from jev_plugin.sources.documents import Document, check_size
from jev_plugin.sources.records import BATCH_SIZE
from jev_plugin.sources.tables import Table, TableRow

try:
    import pyarrow
    import pyarrow.parquet
    from pyarrow import compute, types
except ImportError:
    # The plugin and `uv tool` each have an environment of their own, without pip. Its path makes one command fit all.
    raise invalid(
        f'Reading Parquet needs pyarrow. Add it with `uv pip install --python "{sys.executable}" pyarrow`, or without '
        f'uv `"{sys.executable}" -m pip install pyarrow`, and try again. Or save the table as CSV.'
    ) from None

MAX_UNPACKED_BYTES = 2**30
_MALFORMED = (pyarrow.ArrowException, OSError, ValueError)


def read_table(document: Document, fields: Sequence[str], *, header: Header) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(document.data))
        schema, metadata = file.schema_arrow, file.metadata
        columns: list[str] = schema.names
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    except _MALFORMED as error:
        raise _unreadable(document, error) from None
    check_item_count(metadata.num_rows)
    check_size(f"{document.name}, unpacked,", unpacked, MAX_UNPACKED_BYTES)
    if len(set(columns)) < len(columns):
        raise invalid(f"{document.name} has two columns of the same name. Rename or drop one.")
    binary = [field.name for field in schema if _is_binary(field.type)]
    notes = [f"the bytes in {name} were left out" for name in binary]
    return Table(columns, _batches(document, file, columns), notes)


def _batches(document: Document, file: Any, columns: list[str]) -> Iterator[list[TableRow]]:
    first, unpacked = 1, 0
    try:
        for batch in file.iter_batches(BATCH_SIZE, use_threads=False):
            unpacked += sum(map(_unpacked_bytes, batch.columns))  # the metadata counts a repeated value once
            check_size(f"{document.name}, unpacked,", unpacked, MAX_UNPACKED_BYTES)
            faults: dict[int, str] = {}
            cells = [_cells(array, name, faults) for name, array in zip(columns, batch.columns, strict=True)]
            rows = [
                TableRow(number, dict(zip(columns, row)))  # noqa: B905 (the lengths are equal, and the keyword is slow)
                for number, row in enumerate(zip(*cells, strict=True), first)
            ]
            for position, fault in faults.items():
                rows[position].fault = fault
            yield rows
            first += len(rows)
    except _MALFORMED as error:
        raise _unreadable(document, error) from None


def _unpacked_bytes(array: Any) -> int:
    """A categorical column holds each value once, and may repeat a long one in every row."""
    kind = array.type
    if types.is_dictionary(kind) and (types.is_string(kind.value_type) or types.is_large_string(kind.value_type)):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices), min_count=0).as_py())
    if types.is_struct(kind):
        return sum(map(_unpacked_bytes, array.flatten()))
    if types.is_list(kind) or types.is_large_list(kind):
        return _unpacked_bytes(array.flatten())
    return int(array.nbytes)


def _cells(array: Any, name: str, faults: dict[int, str]) -> list[Any]:
    """A column as JSON values. A cell that cannot become one is null, and its position is added to `faults`."""
    if _is_binary(array.type):
        return [None] * len(array)
    if types.is_float32(array.type):
        array = array.cast(pyarrow.string()).cast(pyarrow.float64())  # or 0.1 would be 0.10000000149
    array = array.cast(_readable_type(array.type), safe=False)
    try:
        return _plain_cells(array, name)
    except JevError, ValueError, OverflowError, KeyError:
        cells = []
    for position in range(len(array)):
        try:
            cells += _plain_cells(array.slice(position, 1), name)
        except (JevError, ValueError, OverflowError, KeyError) as error:
            cells.append(None)
            faults[position] = f"The value of {name} cannot be read ({type(error).__name__}). Convert it to text."
    return cells


def _plain_cells(array: Any, name: str) -> list[Any]:
    if _is_plain(array):
        cells: list[Any] = array.to_pylist()
        return cells
    # As an object, a map has keys that tell the masks what its values are.
    return [plain_value(_without_unsendable(cell), name) for cell in array.to_pylist(maps_as_pydicts="strict")]


def _is_plain(array: Any, depth: int = 0) -> bool:
    """Whether its values are JSON already. Asking the whole column is many times quicker than asking each."""
    kind = array.type
    if depth > MAX_DEPTH // 2:
        return False
    if types.is_struct(kind):
        return all(_is_plain(inner, depth + 1) for inner in array.flatten())
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _is_plain(array.flatten(), depth + 1)
    if types.is_float32(kind) or types.is_float64(kind):
        return bool(compute.all(compute.is_finite(array), min_count=0).as_py())
    return any(test(kind) for test in (types.is_string, types.is_large_string, types.is_integer, types.is_boolean))


def _without_unsendable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_unsendable(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_without_unsendable(inner) for inner in value]
    is_unsendable = isinstance(value, bytes) or (isinstance(value, float) and math.isinf(value))
    return None if is_unsendable else value


def _readable_type(kind: Any) -> Any:
    """Python's times have no nanoseconds, and pyarrow gives those only where pandas is installed."""
    if types.is_dictionary(kind):
        return _readable_type(kind.value_type)
    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_readable_type(field.type)) for field in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        inner = _readable_type(kind.value_type)
        return kind if inner == kind.value_type else pyarrow.large_list(inner)
    if getattr(kind, "unit", None) != "ns":
        return kind
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")


def _is_binary(kind: Any) -> bool:
    return bool(types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind))


def _unreadable(document: Document, error: Exception) -> JevError:
    return invalid(
        f"{document.name} is damaged, encrypted or not a Parquet file ({type(error).__name__}). Save it again."
    )
