"""`extract`: finds the neighbourhood of some nodes, and gives it to the builder as an input."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from gformat._builder.build import build
from gformat._builder.options import BuildOptions
from gformat._commands.incidence import Found, Side
from gformat._commands.named_nodes import named_nodes
from gformat._container.header import DIRECTIONS, MAX_EDGES
from gformat._files.output import check_output
from gformat._formats.gf import read_gf
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, NodeInput, RowBatch, Source, Table
from gformat._formats.options import ReadOptions
from gformat._graph.graph import Graph, GraphSource, open_own
from gformat._graph.tables.values import ranges
from gformat._rows.lookups import look_up
from gformat._runtime.arguments import PathLike, one_of, whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat._runtime.threads import thread_count
from gformat._store.columns import StoredColumn
from gformat._store.ids import mean_id_bytes
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.retired import is_among
from gformat._store.store import Store
from gformat._tasks.engines import Engine
from gformat._tasks.options import JobOptions
from gformat.errors import UsageError

_Source = TypeVar("_Source", bound=Source)
_Nodes = dict[str, Array]  # ascending node numbers, by type

_FOLLOWED = {"in": ("in",), "out": ("out",), "both": ("in", "out")}
_EDGE_BYTES = 40  # beside its data: its position, its endpoints and its id
_log = logging.getLogger("gformat")


def extract(
    path: GraphSource,
    output: PathLike,
    around: ArrayLike,
    *,
    hops: int = 1,
    direction: Literal["in", "out", "both"] = "both",
    limit: int | None = None,
    node_type: str | None = None,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
) -> None:
    """Writes the nodes near some ids, and all edges among them, as a file of one partition.

    The nodes keep their original ids, their order and their data. The edges keep their ids, weights and data.

    Args:
        path: A file, a URL, the parts of one graph, or an open graph.
        output: The file to write. It appears whole or not at all.
        around: One original id, or several of one node type.
        hops: How many edges away a node may be.
        direction: Follow a node's "in"-edges, as a sampler does, its "out"-edges, or "both". A direction whose layout
            is not stored takes a pass over all edges for each hop.
        limit: Follow at most this many edges of a node, the first ones, in each relation and direction.
        node_type: The type of `around`, where several have those ids.
        force: Replace the output if it exists.
        storage_options: Passed to fsspec for a URL.

    Raises:
        NotFoundError: No node has one of the ids.
        OutputExistsError: The output exists, and `force` is not set.

    Example:
        >>> import gformat
        >>> gformat.convert([("ann", "bo"), ("bo", "cy"), ("cy", "di")], "chain.gf")
        >>> gformat.extract("chain.gf", "near.gf", around="ann", hops=2)
        >>> gformat.open("near.gf").to_arrow().to_pydict()
        {'src': ['ann', 'bo'], 'dst': ['bo', 'cy']}
    """
    whole_number("hops", hops, 0, MAX_EDGES)
    directions = _FOLLOWED[one_of("direction", direction, list(_FOLLOWED))]
    if limit is not None:
        whole_number("limit", limit, 1, MAX_EDGES)
    ids = _as_ids(around)
    check_output(output, force)
    with open_own(path, "auto", storage_options) as store:
        seed_type, seeds = named_nodes(store, ids, node_type)
        sides = [Side(relation, each) for relation in store.relations.values() for each in directions]
        nodes = _reach(store, {seed_type.name: np.unique(seeds)}, sides, hops, limit)
        options = BuildOptions(num_partitions=1)
        build(Engine(thread_count(None)), _as_input(store, nodes), output, options, JobOptions(force=force), None)


def _as_ids(around: ArrayLike) -> Array:
    """Objects, since NumPy would make floats of a list that mixes negative integers with those above 2^63."""
    if isinstance(around, (list, tuple, set)):
        ids = np.array(list(around), object).ravel()
    else:
        ids = as_array(around).ravel()
    if not len(ids):
        raise UsageError("name at least one id to extract around")
    return ids


def _reach(store: Store, seeds: _Nodes, sides: list[Side], hops: int, limit: int | None) -> _Nodes:
    nobody = {name: np.zeros(0, np.int64) for name in store.node_types}
    reached = nobody | seeds
    frontier = dict(reached)
    for _ in range(hops):
        met = {name: [empty] for name, empty in nobody.items()}
        for side in sides:
            met[side.other.name] += [np.unique(found.neighbors) for found in side.edges(frontier[side.own.name], limit)]
        frontier = {name: np.setdiff1d(np.concatenate(met[name]), reached[name]) for name in met}
        if not any(map(len, frontier.values())):
            break
        reached = {name: np.union1d(reached[name], frontier[name]) for name in reached}
    return reached


def _as_input(store: Store, nodes: _Nodes) -> GraphInput:
    """What a copy of the whole file would be built from, with other rows. So its settings carry over."""
    graph = read_gf(Graph(store), ReadOptions())
    if graph.blobs:
        _log.info("left out the blobs, which belong to the whole graph")
        graph.blobs = []
    graph.edges = [_edge_source(source, store.relation(source.relation), nodes) for source in graph.edges]
    graph.nodes = {name: _node_input(graph.nodes[name], store.node_type(name), nodes[name]) for name in nodes}
    return graph


def _node_input(whole: NodeInput, node_type: NodeTypeStore, nodes: Array) -> NodeInput:
    def read_ids(start: int, stop: int) -> RowBatch:
        return RowBatch({}, node_type.ids.take(nodes[start:stop], look_up))

    def read_data(start: int, stop: int) -> RowBatch:
        return RowBatch(_take(node_type.data, nodes[start:stop]))

    ids = whole.ids or Table(name=node_type.parts.name, pieces=[])
    result = NodeInput(len(nodes), numbered=True)
    result.ids = _with_rows(ids, read_ids, len(nodes), 8 * mean_id_bytes(node_type.ids))
    for table in whole.tables:
        table = replace(table, labels=_used_categories(node_type.data, nodes))
        result.tables.append(_with_rows(table, read_data, len(nodes), _row_bytes(node_type.data)))
    return result


def _edge_source(whole: EdgeSource, relation: RelationStore, nodes: _Nodes) -> EdgeSource:
    side = Side(relation, DIRECTIONS[relation.primary.name])
    layout = side.layout
    own = nodes[side.own.name]
    other = nodes[side.other.name]
    inner = _edges_between(side, own, other)

    def read(start: int, stop: int) -> EdgeBatch:
        positions = inner.positions[start:stop]
        rows = own.searchsorted(inner.nodes[start:stop])
        neighbors = other.searchsorted(inner.neighbors[start:stop])
        src, dst = layout.as_src_dst(rows, neighbors)
        return EdgeBatch(
            src,
            dst,
            weights=None if layout.weights is None else look_up(layout.weights, positions),
            data=_take(layout.data, positions),
            edge_ids=None if layout.edge_ids is None else look_up(layout.edge_ids, positions),
        )

    source = replace(whole, labels=_used_categories(layout.data, inner.positions))
    return _with_rows(source, read, len(inner.positions), _EDGE_BYTES + _row_bytes(layout.data))


def _edges_between(side: Side, own: Array, other: Array) -> Found:
    pieces = [np.zeros((len(Found._fields), 0), np.int64)]
    for found in side.edges(own):
        pieces.append(np.stack(found)[:, is_among(other, found.neighbors)])
    return Found(*np.concatenate(pieces, axis=1))


def _take(columns: Mapping[str, StoredColumn], positions: Array) -> dict[str, Array]:
    return {name: look_up(column, positions) for name, column in columns.items()}


def _row_bytes(columns: Mapping[str, StoredColumn]) -> int:
    return sum(column.row_bytes for column in columns.values())


def _used_categories(columns: Mapping[str, StoredColumn], positions: Array) -> dict[str, list[str]]:
    """Codes stay, so that a model still fits. Unused texts become empty: they tell of the rest of the graph."""
    labels = {}
    for name, column in columns.items():
        if column.labels is not None:
            is_used = np.isin(np.arange(len(column.labels)), look_up(column, positions))
            labels[name] = np.where(is_used, np.array(column.labels, object), "").tolist()
    return labels


def _with_rows(source: _Source, read: Callable[[int, int], Any], count: int, row_bytes: int) -> _Source:
    piece = partial(_batches, read, count, row_bytes)
    return replace(source, pieces=[piece], size=count * row_bytes, local_only=True)


def _batches(read: Callable[[int, int], Any], count: int, row_bytes: int, size: int) -> Iterator[Any]:
    step = max(1, size // max(2 * row_bytes, 8))
    return (read(start, stop) for start, stop in ranges(count, step))
