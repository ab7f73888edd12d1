"""Chooses the cells that a run keeps, so that later queries need not read its source again."""

from collections.abc import Iterator

import msgspec

from jev_plugin.model.columns import Block, decode_block
from jev_plugin.model.subsets import Subset
from jev_plugin.sources.cells import Cells
from jev_plugin.store.columns import ColumnBlock

_BYTES_PER_ITEM = 500
_BYTES_FOR_ANY_RUN = 2**20
_BYTES_PER_WRITE = 2**20


def blocks_to_keep(cells: Cells, wanted: Subset) -> Iterator[list[ColumnBlock]]:
    """The smallest columns go first, as many as fit. The cells of items that are not judged are left empty."""
    room = max(_BYTES_FOR_ANY_RUN, _BYTES_PER_ITEM * len(wanted))
    share_wanted = len(wanted) / cells.size
    kept = set()
    for name, size in reversed(cells.bytes_by_column.most_common()):
        room -= round(size * share_wanted)
        if room >= 0:
            kept.add(name)

    blocks: list[ColumnBlock] = []
    size = 0
    for name in filter(kept.__contains__, cells.names):
        for start, block in cells.encoded_blocks(name):
            blocks.append((name, start, block if share_wanted == 1 else _of_wanted(block, start, wanted)))
            size += len(blocks[-1][2])
            if size > _BYTES_PER_WRITE:
                yield blocks
                blocks, size = [], 0
    yield blocks


def _of_wanted(encoded: bytes, start: int, wanted: Subset) -> bytes:
    block = decode_block(encoded)
    flags = wanted.flags[start : start + block.size]
    if all(flags):
        return encoded
    cells = zip(block.spread(block.values), flags, strict=True)
    return msgspec.json.encode(Block.of([cell if is_wanted else "" for cell, is_wanted in cells]))
