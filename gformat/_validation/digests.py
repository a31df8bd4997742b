"""A hash of a layout's edges that does not depend on their order, so that CSC and CSR compare without a sort."""

from __future__ import annotations

import numpy as np

from gformat._container.stored_array import WINDOW, WINDOW_BYTES
from gformat._runtime.arrays import Array, as_bytes
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore


def edge_digest(layout: LayoutStore, columns: list[StoredColumn], reverse: bool = False) -> int:
    """The sum of a hash of each edge's ends, id and rows of `columns`. With `reverse`, the ends change places."""
    if not layout.num_edges:
        return 0
    widest = max([1, *(column.row_bytes for column in columns)])
    step = max(1, min(WINDOW, WINDOW_BYTES // widest))
    total = 0
    for start, stop in layout.windows(step):
        numbers = list(layout.coo(start, stop))
        if reverse:
            numbers.reverse()
        if layout.edge_ids is not None:
            numbers.append(layout.edge_ids.read(start, stop))
        hashes = np.zeros(stop - start, np.uint64)
        for values in numbers:
            hashes = _mix(hashes + values.astype(np.uint64))
        for column in columns:
            hashes = _mix(hashes + _row_hashes(column.read(start, stop)))
        total += int(hashes.sum(dtype=np.uint64))
    return total % 2**64


def _row_hashes(rows: Array) -> Array:
    items = as_bytes(rows).view(f"u{rows.itemsize}").reshape(len(rows), -1)
    salts = _mix(np.arange(items.shape[1], dtype=np.uint64))
    return _mix(items + salts).sum(axis=1, dtype=np.uint64)


def _mix(words: Array) -> Array:
    """SplitMix64's step, in NumPy, so that validation does not wait for Numba."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words
