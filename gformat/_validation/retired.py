"""The rules on retired nodes (spec.md, I13 to I15). Their numbers are held in memory; all else streams."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gformat._container.stored_array import WINDOW, StoredArray
from gformat._runtime.arrays import Array, partition_of
from gformat._store.ids import IdStore
from gformat._store.layouts import LayoutStore
from gformat._store.retired import is_among
from gformat._store.strings import Strings
from gformat._validation.faults import Readable, bad_steps, fault_at
from gformat.errors import Fault

_STEP = 1 << 10  # fillers that are read at a time; in an invalid file, each may be a long text


def list_faults(array: StoredArray, num_nodes: int) -> Iterator[Fault]:
    for start, window in array.windows():
        for i in np.flatnonzero((window < 0) | (window >= num_nodes)).tolist():
            yield fault_at("I13", f"the retired node {window[i]} is not from 0 to {num_nodes - 1}", array, start + i)
    for item, before, node in bad_steps(array, np.greater_equal):
        yield fault_at("I13", f"the retired node {node} follows {before}", array, item)


def neighbor_faults(layout: LayoutStore, retired: Array, readable: Readable) -> Iterator[Fault]:
    """`retired` are nodes of the type that `indices` refers to."""
    for partition in readable(layout.indices):
        array = layout.indices.filled(partition)
        for start, window in array.windows():
            for i in np.flatnonzero(is_among(retired, window)).tolist():
                yield fault_at("I14", f"an edge leads to the retired node {window[i]}", array, start + i)


def row_faults(layout: LayoutStore, retired: Array, sound: list[int]) -> Iterator[Fault]:
    """`retired` are nodes of the rows' type, and `sound` has the partitions whose rows can be told apart."""
    for start in range(0, len(retired), WINDOW):
        nodes = retired[start : start + WINDOW]
        nodes = nodes[np.isin(partition_of(layout.rows.bounds, nodes), sound)]
        extents = layout.extents(nodes)
        for i in np.flatnonzero(extents.degrees).tolist():
            partition = int(extents.partitions[i])
            row = int(nodes[i] - layout.rows.bounds[partition])
            key = layout.indptr.filled(partition).key
            yield Fault("I14", f"the retired node {nodes[i]} has edges", key, partition, row)


def order_faults(ids: IdStore, retired: Array, readable: Readable) -> Iterator[Fault]:
    order = ids.order
    assert order is not None  # by rule G20
    first_rank = ids.num_nodes - len(retired)
    stored = set(readable(order))
    for partition, first, end in order.spans(first_rank, ids.num_nodes):
        if partition in stored:
            array = order.filled(partition)
            skipped = int(ids.bounds[partition]) + first - first_rank
            expected = retired[skipped : skipped + end - first]
            for i in np.flatnonzero(array.read(first, end) != expected).tolist():
                message = f"the order of the ids lacks the retired node {expected[i]} here"
                yield fault_at("I15", message, array, first + i, first + i)


def filler_faults(ids: IdStore, retired: Array, sound: set[int]) -> Iterator[Fault]:
    """`sound` has the partitions whose ids can be read."""
    nodes = retired[np.isin(partition_of(ids.bounds, retired), list(sound))]
    for start in range(0, len(nodes), _STEP):
        some = nodes[start : start + _STEP]
        stored = ids.take(some)
        is_filler = stored.matching("0") if isinstance(stored, Strings) else stored == 0
        for node in some[~is_filler].tolist():
            partition = int(partition_of(ids.bounds, np.array(node)))
            key = ids.values.filled(partition).key
            yield Fault("I15", f"the retired node {node} has an id", key, partition, node - int(ids.bounds[partition]))
