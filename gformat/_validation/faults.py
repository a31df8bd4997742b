"""What the checks share: which arrays they may read, and how a fault gets its position."""

from __future__ import annotations

from collections.abc import Callable

from gformat._container.codecs import RAW
from gformat._container.stored_array import StoredArray
from gformat._store.columns import StoredColumn
from gformat.errors import Fault

Readable = Callable[[StoredColumn], list[int]]  # the partitions where a column is stored, known and undamaged


def fault_at(rule: str, message: str, array: StoredArray, item: int, row: int | None = None) -> Fault:
    """A fault at an item of an array. Its offset is the item's where that lies raw, else the segment's."""
    offset = None
    if array.segment is not None:
        offset = array.segment.offset
        if array.segment.codec == RAW.code:
            offset += item * array.row_bytes
    return Fault(rule, message, array.key, array.partition, row, offset)
