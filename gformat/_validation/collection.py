"""The rules on a collection's graphs (spec.md, I18 and I19)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gformat._runtime.arrays import partition_of
from gformat._store.graphs import GraphTable
from gformat._store.layouts import LayoutStore
from gformat._store.store import Store
from gformat._validation.faults import Readable, fault_at, offset_faults, reported
from gformat.errors import Fault, FormatError


def collection_faults(store: Store, graphs: GraphTable, readable: Readable) -> Iterator[Fault]:
    sound = set()  # of node types and partitions
    for node_type in store.node_types.values():
        column = graphs.starts[node_type.number]
        for partition in readable(column):
            count = int(node_type.bounds[partition + 1] - node_type.bounds[partition])
            if not (yield from reported(offset_faults("I18", "the graphs' starts", column.filled(partition), count))):
                sound.add((node_type.number, partition))
    for relation in store.relations.values():
        for layout in map(relation.layout, relation.layouts):
            partitions = set(readable(layout.indices)) & set(readable(layout.indptr))
            if layout.sparse_rows is not None:
                partitions -= set(filter(layout.is_sparse, partitions)) - set(readable(layout.sparse_rows))
            usable = {p for p in partitions if {(layout.rows.number, p), (layout.neighbors.number, p)} <= sound}
            yield from _crossing_faults(graphs, layout, usable)


def _crossing_faults(graphs: GraphTable, layout: LayoutStore, partitions: set[int]) -> Iterator[Fault]:
    for start, stop in layout.windows():
        partition = int(partition_of(layout.starts, np.array(start)))
        if partition not in partitions:
            continue
        try:
            nodes, degrees = layout.row_runs(start, stop)
        except FormatError:  # rules I1 and I12 have reported it
            continue
        firsts, ends = graphs.node_ranges(layout.neighbors, graphs.graphs_of(layout.rows, nodes))
        neighbors = layout.indices.read(start, stop)
        for i in np.flatnonzero((neighbors < firsts.repeat(degrees)) | (neighbors >= ends.repeat(degrees))).tolist():
            item = start + i - int(layout.starts[partition])
            message = f"the neighbour {neighbors[i]} belongs to another graph"
            yield fault_at("I19", message, layout.indices.filled(partition), item)
