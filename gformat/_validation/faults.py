"""What the checks share: which arrays they may read, how a fault gets its position, and the rule of all offsets."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator

import numpy as np

from gformat._container.codecs import RAW
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array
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


def reported(faults: Iterable[Fault]) -> Generator[Fault, None, bool]:
    """Passes the faults on, and returns whether there was any."""
    found = False
    for fault in faults:
        found = True
        yield fault
    return found


def bad_steps(array: StoredArray, is_bad: Callable[[Array, Array], Array]) -> Iterator[tuple[int, int, int]]:
    """Each item that does not suit the one before it: its position, the value before, and its own."""
    for start, window in array.windows(overlap=1):
        for i in np.flatnonzero(is_bad(window[:-1], window[1:])).tolist():
            yield start + i + 1, window[i], window[i + 1]


def offset_faults(
    rule: str, what: str, offsets: StoredArray, total: int, shortest: int = 0, longest: int | None = None
) -> Iterator[Fault]:
    """For an array, such as an `indptr`, that cuts `total` values into rows."""
    for verb, item, expected in (("start", 0, 0), ("end", len(offsets) - 1, total)):
        found = offsets.read(item, item + 1)[0]
        if found != expected:
            yield fault_at(rule, f"{what} must {verb} at {expected}, not {found}", offsets, item, max(item - 1, 0))

    def is_bad(starts: Array, stops: Array) -> Array:
        is_short = (stops < starts) | (stops - starts < shortest)  # the difference alone could wrap
        return is_short if longest is None else is_short | (stops - starts > longest)

    allowed = f"at least {shortest}" if longest is None else f"{shortest} to {longest}"
    for item, start, stop in bad_steps(offsets, is_bad):
        message = f"in {what}, a row runs from {start} to {stop}, but must have {allowed} values"
        yield fault_at(rule, message, offsets, item, item - 1)
