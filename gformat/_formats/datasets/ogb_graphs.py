"""What OGB's text and binary folders have in common: their names, and graphs that each count their nodes from 0."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gformat._formats import notes
from gformat._formats.datasets.number_files import graph_numbers
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    MAX_DECLARED_NODES,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    NodeInput,
    Table,
)
from gformat._formats.text.declarations import expect_count
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_NAMES = {"node-feat": "x", "node-label": "y", "edge-feat": "edge_attr"}


def data_name(stem: str) -> str:
    """PyG's name, where it has one."""
    return _NAMES.get(stem.replace("_", "-"), stem)


def checked_counts(name: str, counts: Array) -> Array:
    is_valid = counts.ndim == 1 and counts.dtype.kind in "iu" and not (counts < 0).any()
    if not is_valid or counts.sum(dtype=float) > MAX_DECLARED_NODES:
        raise InputError(f"{name} must list one count per graph, with a total of up to {MAX_DECLARED_NODES}")
    return counts.astype(np.int64)


def joined_graphs(folder: str, source: EdgeSource, node_counts: Array, edge_counts: Array) -> GraphInput:
    if len(node_counts) != len(edge_counts):
        raise InputError(f"{folder} counts the nodes of {len(node_counts)} graphs, but the edges of {len(edge_counts)}")
    source = replace(source, check_count=expect_count(source.name, int(edge_counts.sum()), "edges (in num-edge-list)"))
    nodes = NodeInput(int(node_counts.sum()), numbered=True)
    if len(node_counts) > 1:
        source = replace(source, pieces=[partial(_shifted, source, node_counts, edge_counts)], unsplit=None)
        nodes.tables.append(Table(name=source.name, pieces=[partial(graph_numbers, node_counts)], files=source.files))
        notes.note(folder, f"joined {len(node_counts)} graphs; the node data `graph` says which one a node is in")
    return GraphInput([source], {DEFAULT_NODE_TYPE: nodes}, stamp=repr((node_counts.tobytes(), edge_counts.tobytes())))


def _shifted(source: EdgeSource, node_counts: Array, edge_counts: Array, size: int) -> Iterator[EdgeBatch]:
    first_nodes = node_counts.cumsum() - node_counts
    edge_ends = edge_counts.cumsum()
    done = 0
    for piece in [source.unsplit] if source.unsplit else source.pieces:
        for batch in piece(size // 4):
            records = np.arange(done, done + len(batch.src))
            graphs = np.minimum(edge_ends.searchsorted(records, "right"), len(edge_ends) - 1)
            ends = np.stack([batch.src, batch.dst]).astype(np.int64)
            bad = ((ends < 0) | (ends >= node_counts[graphs])).any(axis=0)
            if bad.any():
                graph = graphs[bad][0]
                place = f"{source.name}, {source.locate(int(records[bad][0]))}"
                raise InputError(f"{place}: an id is not below the {node_counts[graph]} nodes of graph {graph}")
            src, dst = ends + first_nodes[graphs]
            yield EdgeBatch(src, dst)
            done += len(records)
