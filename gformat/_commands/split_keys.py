"""What `hold_out` goes by: a key for each node or edge. The lowest keys train, and the highest test.

Keys are unsigned, and 0 stands for a row that belongs to no split.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from gformat._formats.splits import SPLIT_NAMES, split_number
from gformat._runtime.arrays import Array, is_float
from gformat._runtime.splitmix import GOLDEN, mix
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._tasks.chain import Chain, on_demand
from gformat.errors import InputError, UsageError

Owner = NodeTypeStore | LayoutStore

_SIGN = np.uint64(1 << 63)


def keys_of(owner: Owner, by: str | None, seed: int) -> Chain:
    """In the order in which the rows are stored."""
    if by is None:
        read = partial(_random_keys, owner, seed)
    elif owner.data[by].labels is not None:
        read = partial(_named_keys, owner.data[by], _keys_by_code(owner.data[by]))
    else:
        read = partial(_time_keys, owner.data[by])
    dtype = np.uint32 if by is None else np.uint64
    if isinstance(owner, LayoutStore):
        return on_demand(read, owner.num_edges, dtype)
    return on_demand(partial(_unless_retired, owner.retired, read), owner.num_nodes, dtype)


def _unless_retired(retired: Array, read: partial[Array], start: int, stop: int) -> Array:
    keys = read(start, stop)
    keys[retired[slice(*retired.searchsorted([start, stop]))] - start] = 0
    return keys


def pair_hashes(first: Array, second: Array, seed: int = 0) -> Array:
    key = mix(np.array([seed], np.uint64) + GOLDEN)
    return mix(mix(key + first.astype(np.uint64) * GOLDEN) + second.astype(np.uint64) * GOLDEN)


def _random_keys(owner: Owner, seed: int, start: int, stop: int) -> Array:
    """An edge's key is that of its two nodes, whichever way it runs, so mirrors, reverses and parallels share it."""
    if isinstance(owner, NodeTypeStore):
        first = second = np.arange(start, stop)
    else:
        first = owner.row_nodes(start, stop)
        second = owner.checked_indices(owner.indices.read(start, stop))
        if owner.rows is owner.neighbors:
            first, second = np.minimum(first, second), np.maximum(first, second)
        elif owner.rows.number > owner.neighbors.number:
            first, second = second, first
    return np.maximum(pair_hashes(first, second, seed) >> np.uint64(32), np.uint64(1))


def _keys_by_code(column: StoredColumn) -> Array:
    """1, 2 and 3 for the three splits. The last entry is that of a null, whose code is -1."""
    keys = []
    for label in column.labels or ():
        number = split_number(label)
        if number is None:
            raise InputError(f"{column.name!r} has the category {label!r}, which is none of {SPLIT_NAMES}")
        keys.append(number + 1)
    return np.array([*keys, 0], np.uint64)


def _named_keys(column: StoredColumn, by_code: Array, start: int, stop: int) -> Array:
    codes = column.read(start, stop)
    column.check_codes(codes)
    return by_code[codes]


def _time_keys(column: StoredColumn, start: int, stop: int) -> Array:
    """A missing date is the lowest int64, which becomes 0."""
    times = column.read(start, stop)
    if not is_float(times.dtype):
        if times.dtype == np.uint64:
            return np.maximum(times, times + np.uint64(1))  # the largest would wrap
        return times.astype(np.int64).view(np.uint64) ^ _SIGN
    floats = times.astype(np.float64) + 0.0  # the addition makes -0.0 equal to 0.0
    bits = floats.view(np.uint64)
    keys = np.where(floats < 0, ~bits, bits | _SIGN)
    keys[np.isnan(floats)] = 0
    return keys


def require_comparable(columns: list[StoredColumn]) -> None:
    """One pair of limits cuts all of them."""
    first = columns[0]
    if any(column.row_shape or column.kind != "fixed" for column in columns):
        raise UsageError(f"by names {first.name!r}, which must be one time, or one category such as `train`, a row")
    kinds = {(each.labels is None, each.time_unit, is_float(each.dtype), each.dtype == np.uint64) for each in columns}
    if len(kinds) > 1:
        raise UsageError(
            f"the relations have {first.name!r} in different types or units; name one `relation` at a time"
        )
