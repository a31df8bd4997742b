"""A hash of a layout's edges that does not depend on their order, so that CSC and CSR compare without a sort."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
import xxhash

from gformat._container.stored_array import WINDOW, WINDOW_BYTES
from gformat._runtime.arrays import Array, as_bytes
from gformat._runtime.splitmix import GOLDEN, mix
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import windows_within
from gformat._store.layouts import LayoutStore
from gformat._store.ragged import Ragged

_RAGGED_BYTES = 1 << 24


def edge_digest(layout: LayoutStore, columns: list[StoredColumn], reverse: bool = False) -> int:
    """The sum of a hash of each edge's endpoints, id and rows of `columns`. `reverse` swaps the endpoints."""
    if not layout.num_edges:
        return 0
    widest = max([1, *(column.row_bytes for column in columns)])
    step = max(1, min(WINDOW, WINDOW_BYTES // widest))
    total = 0
    windows = (cut for window in layout.windows(step) for cut in windows_within(columns, *window, _RAGGED_BYTES))
    for start, stop in windows:
        numbers = list(layout.coo(start, stop))
        if reverse:
            numbers.reverse()
        if layout.edge_ids is not None:
            numbers.append(layout.edge_ids.read(start, stop))
        hashes = np.zeros(stop - start, np.uint64)
        for values in numbers:
            hashes = mix(hashes + GOLDEN + values.astype(np.uint64))
        for column in columns:
            hashes = mix(hashes + GOLDEN + row_hashes(column.read(start, stop)))
        total += int(hashes.sum(dtype=np.uint64))
    return total % 2**64


def row_hashes(rows: Array | Ragged) -> Array:
    """A uint64 for the bytes of each row."""
    if isinstance(rows, Ragged):
        return ragged_hashes(rows)
    items = as_bytes(rows).view(f"u{rows.itemsize}").reshape(len(rows), -1)
    salts = mix(np.arange(items.shape[1], dtype=np.uint64) + GOLDEN)
    return mix(items + salts).sum(axis=1, dtype=np.uint64)


def ragged_hashes(rows: Ragged) -> Array:
    data = as_bytes(rows.data).data
    offsets = rows.offsets * math.prod(rows.data.shape[1:]) * rows.data.itemsize
    hashes = (xxhash.xxh3_64_intdigest(data[start:stop]) for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(hashes, np.uint64, len(rows))
