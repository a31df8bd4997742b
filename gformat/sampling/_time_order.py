"""A copy of a relation with each row in the order of time, so that `latest` can search it.

In a graph with hubs, a scan of each row takes a hundred times as long as a search. Both find the same edges.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gformat._rows.mapped import LayoutTable, table_of_indptr
from gformat._runtime.arrays import Array, starts_of
from gformat._runtime.limits import free_bytes
from gformat.sampling._routes import Role, Route

_SHARE_OF_MEMORY = 1 / 4
_STEP_EDGES = 1 << 16  # sorted at once, within the processor's cache


class TimeOrder(NamedTuple):
    layout: LayoutTable
    indptr: Array  # which the table points to
    columns: Mapping[Role, Array]
    positions: Array  # of each edge, in the file's layout


def routes_to_copy(routes: Iterable[Route]) -> set[int]:
    """The smallest that need it, within a share of the free memory and any size that was given for the cache."""
    wanting = [route for route in routes if route.is_followed and route.method == "latest" and not route.ranks_ascend]
    if not wanting:
        return set()
    room = free_bytes() * _SHARE_OF_MEMORY
    budget = wanting[0].layout.parts.options.cache
    if budget is not None:
        room = min(room, budget)
    chosen = set()
    for route in sorted(wanting, key=lambda route: route.layout.num_edges):
        layout = route.layout
        edge_bytes = _position_dtype(route).itemsize + sum(column.row_bytes for column in route.columns.values())
        room -= layout.num_edges * edge_bytes + 16 * layout.rows.num_nodes
        if room >= 0 and all(column.is_at_hand for column in route.columns.values()):
            chosen.add(route.number)
    return chosen


def time_order(route: Route) -> TimeOrder:
    """Samplers that read the same columns of an open graph share it."""
    key = ("time order", route.options.time, *(column.key for column in route.columns.values()))
    return route.layout.parts.kept(key, lambda: _copy(route))


def _position_dtype(route: Route) -> np.dtype[np.int32 | np.int64]:
    return np.dtype(np.int32 if route.layout.num_edges < 2**31 else np.int64)


def _copy(route: Route) -> TimeOrder:
    layout = route.layout
    indptr = starts_of(layout.degrees())
    columns = {role: column.empty(layout.num_edges) for role, column in route.columns.items()}
    positions = np.empty(layout.num_edges, _position_dtype(route))
    first_nodes = np.unique(indptr.searchsorted(np.arange(0, layout.num_edges, _STEP_EDGES), "right") - 1)
    for first, end in pairwise([*first_nodes.tolist(), len(indptr) - 1]):
        start, stop = indptr[[first, end]].tolist()
        values = {role: column.read(start, stop) for role, column in route.columns.items()}
        neighbors = layout.checked_indices(values["neighbors"])
        if route.edge_scale is not None:
            times = route.edge_scale.keys(values["times"])
            if values["times"].dtype == np.int64:  # a missing date stays the lowest int64, as the kernels read it
                times = values["times"]
        else:
            assert route.node_times is not None
            times = route.node_times.keys.take(neighbors)
        order = _by_row_and_time(np.diff(indptr[first : end + 1]), times, values.get("edge_ids"))
        positions[start:stop] = order + start
        for role, column in columns.items():
            values[role].take(order, out=column[start:stop], mode="clip")
    return TimeOrder(table_of_indptr(indptr), indptr, columns, positions)


def _by_row_and_time(degrees: Array, times: Array, ids: Array | None) -> Array:
    """The order of some rows' edges: by row, time, id and then position."""
    rows = np.repeat(np.arange(np.count_nonzero(degrees)), degrees[degrees > 0])
    keys = [times, rows] if ids is None else [ids, times, rows]
    order = np.arange(len(times))
    index_bits = len(times).bit_length()
    # A radix sort whose digits fill a word beside the index, since NumPy sorts plain words many times faster than it
    # finds a stable order. Most keys fit one word together.
    digits = [np.zeros(len(times), np.uint64)]
    used = index_bits
    for key in keys:
        rest = (key.astype(np.int64) - key.min()).view(np.uint64)
        bits = int(rest.max()).bit_length()
        while bits > 0:
            if used == 64:
                digits.append(np.zeros(len(times), np.uint64))
                used = index_bits
            digits[-1] |= rest << np.uint64(used)
            taken = min(bits, 64 - used)
            rest >>= np.uint64(taken)
            bits -= taken
            used += taken
    indices = np.arange(len(times), dtype=np.uint64)
    for digit in digits:
        words = digit[order] | indices
        words.sort()
        order = order[words.view(np.int64) & ((1 << index_bits) - 1)]
    return order
