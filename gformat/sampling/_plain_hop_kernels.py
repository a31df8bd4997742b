"""A whole hop in one call, for uniform draws from mapped rows that nothing filters.

It is made of the kernels that other hops call one by one. Each call costs as much as the draws of a few dozen nodes,
and on a thread it must win the GIL back from the training loop.
"""

from __future__ import annotations

import numpy as np

import gformat.sampling._hop_kernels as hop_kernels  # by its whole name, or the cache would depend on all of `sampling`
from gformat._draws import table_kernels, uniform_kernels
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import as_step, borrowing_kernel
from gformat.sampling._hop_kernels import FAULT, NEIGHBORS, PARENTS, POSITIONS

_make_rows = as_step(hop_kernels.make_rows)
_point_rows = as_step(hop_kernels.point_rows)
_draw_uniform = as_step(uniform_kernels.draw_uniform)
_read_edges = as_step(hop_kernels.read_edges)
_look_up = as_step(table_kernels.look_up)
_probe = as_step(table_kernels.probe)


@borrowing_kernel
def follow_plainly(
    rules: Array,
    bounds: Array,
    partitions: Array,
    addresses: Array,
    widths: Array,
    all_rows: Array,
    edges: Array,
    near_keys: Array,
    far_keys: Array,
    slots: Array,
    is_direct: bool,
    is_wide: bool,
    near_bits: int,
    far_bits: int,
    rng_seeds: Array,
    width: int,
    period: int,
    reuse: int,
    route: int,
    fanout: int,
    first: int,
    stop: int,
    done: int,
    count: int,
) -> tuple[int, int, int, int]:
    """Expands the nodes from `first` up to `stop`, as many at a time as `all_rows` holds.

    `done` counts the edges in their table, and `count` the far keys. It returns the first node that is left, those two,
    and for how many more edges and keys it lacks room; or in place of that, FAULT.
    """
    while first < stop:
        rows = all_rows[: stop - first]
        _make_rows(near_keys, first, near_bits, rng_seeds, width, period, reuse, route, fanout, rows)
        if _point_rows(bounds, partitions, addresses, widths, rows) == FAULT:
            return first, done, count, FAULT
        finished, end = _draw_uniform(rules, rows, edges[PARENTS], edges[POSITIONS], np.int64(0), done)
        if finished < len(rows):
            return first, done, count, edges.shape[1] + 1 - done
        if count + end - done >= len(far_keys):
            return first, done, count, end - done + 1
        if not _read_edges(rules, rows, first, far_bits, edges, done, end):
            return first, done, count, FAULT
        keys = edges[NEIGHBORS][done:end]
        if is_direct:
            count = _look_up(slots, far_keys, count, keys, table_kernels.INSERT, keys)
        else:
            count = _probe(slots, far_keys, count, is_wide, keys, table_kernels.INSERT, keys)
        first += len(rows)
        done = end
    return first, done, count, 0
