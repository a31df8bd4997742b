"""Which partition each node goes to: by METIS, or by a column of node data."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.records.owners import Nodes, of_type
from gformat._container.header import MAX_PARTITIONS
from gformat._formats.model import DATA
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, starts_of
from gformat._tasks.chain import Chain
from gformat._tasks.ordering import sort_columns
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError, UsageError

METIS_BYTES_PER_EDGE = 160  # METIS holds both directions of each edge at every level of its coarsening


def metis_parts(workspace: Workspace, src: Chain, dst: Chain, weights: Array, num_partitions: int) -> Array:
    """Parts of about equal weight, with few edges between them. `weights` has one for each node."""
    return np.asarray(workspace.run("metis", partial(_run_metis, num_partitions, weights), (src, dst)))


def _run_metis(num_partitions: int, weights: Array, endpoints: tuple[Chain, Chain], spill: Spill) -> Any:
    src, dst = endpoints
    return spill(metis_clusters(src.read(), dst.read(), weights, num_partitions))


def metis_clusters(src: Array, dst: Array, weights: Array, count: int, recursive: bool | None = None) -> Array:
    """Like `metis_parts`, for edges in memory."""
    if count == 1 or len(weights) <= count:  # METIS would print complaints about empty parts
        return np.arange(len(weights)) % count
    pymetis = import_extra("pymetis", "metis")
    indptr, neighbors, counts = _simple_graph(src, dst, len(weights))
    _, parts = pymetis.part_graph(
        count,
        pymetis.CSRAdjacency(indptr, neighbors),
        vweights=weights,
        eweights=counts,
        recursive=recursive,
        options=pymetis.Options(seed=0),
    )
    return np.array(parts, np.int64)


def _simple_graph(src: Array, dst: Array, count: int) -> tuple[Array, Array, Array]:
    """The graph as METIS needs it: undirected and without loops, with the number of parallel edges as a weight."""
    columns = {"row": np.concatenate([src, dst]), "neighbor": np.concatenate([dst, src])}
    between = columns["row"] != columns["neighbor"]
    columns = {name: column[between] for name, column in columns.items()}
    if between.any():
        sort_columns(columns, ["row", "neighbor"])
    rows = columns["row"]
    neighbors = columns["neighbor"]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(neighbors, prepend=-1))
    indptr = starts_of(np.bincount(rows[firsts], minlength=count))
    return indptr, neighbors[firsts].astype(np.int64), np.diff(firsts, append=len(rows))


def parts_from_column(nodes: Mapping[str, Nodes], name: str, num_partitions: int | None) -> Array:
    """The values of a column of node data, over all node types in turn. A category stands for its code."""
    limit = num_partitions or MAX_PARTITIONS
    columns = []
    for each in nodes.values():
        column = each.data.get(DATA + name)
        if column is None:
            names = [key.removeprefix(DATA) for key in each.data][:50]
            raise UsageError(f"there is no node data {name!r}{of_type(each.name)} to partition by; there are: {names}")
        if column.dtype.kind not in "iub" or column.row_shape:
            raise UsageError(f"the node data {name!r} must have one whole number or category per node, to partition by")
        parts = column.read().astype(np.int64)
        parts[each.retired] = 0
        bad = np.flatnonzero((parts < 0) | (parts >= limit))
        if len(bad):
            node = int(bad[0])
            raise InputError(
                f"the node {each.describe(node)}{of_type(each.name)} has {parts[node]} in {name!r}, "
                f"which is no partition from 0 to {limit - 1}"
            )
        columns.append(parts)
    return np.concatenate(columns)
