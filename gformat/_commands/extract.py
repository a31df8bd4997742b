"""`extract`: finds the neighbourhood of some nodes, and gives it to the builder as an input."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np

from gformat._builder.build import build
from gformat._builder.columns.categories import without_unused
from gformat._builder.options import BuildOptions
from gformat._commands.incidence import Found, Side
from gformat._commands.named_nodes import named_nodes
from gformat._container.blobs import RECIPES_KEY
from gformat._container.header import DIRECTIONS, MAX_EDGES
from gformat._files.output import check_output, sole_change
from gformat._formats.gf import carry_over, edge_source, node_input
from gformat._formats.model import (
    DATA,
    ENDPOINTS,
    EdgeSource,
    GraphInput,
    Meaning,
)
from gformat._formats.stored import stored_meanings
from gformat._graph.graph import GraphSource, open_own
from gformat._rows.lookups import look_up
from gformat._runtime.arguments import PathLike, one_of, whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat._runtime.threads import thread_count
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.ids import IdStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.retired import is_among
from gformat._store.store import Store
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, on_demand
from gformat._tasks.engines import Engine
from gformat._tasks.options import JobOptions
from gformat._tasks.ordering import runs_of
from gformat._tasks.runs import run_chain
from gformat.errors import UsageError

_Nodes = dict[str, Array]  # ascending node numbers, by type

_FOLLOWED = {"in": ("in",), "out": ("out",), "both": ("in", "out")}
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
    metadata: bool = False,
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
        metadata: Copy the metadata too, which may tell of the rest of the graph.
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
    with sole_change(check_output(output, force)) as held:
        store = held.enter_context(open_own(path, "auto", storage_options))
        if store.graphs is not None:
            raise UsageError(f"{store.name} is a collection, whose graphs this would cut; see `show --graph` for one")
        seed_type, seeds = named_nodes(store, ids, node_type)
        sides = [Side(relation, each) for relation in store.relations.values() for each in directions]
        nodes = _reach(store, {seed_type.name: np.unique(seeds)}, sides, hops, limit)
        options = BuildOptions(num_partitions=1)
        build(
            Engine(thread_count(None)),
            _as_input(store, nodes, metadata),
            output,
            options,
            JobOptions(force=force),
            None,
            held,
        )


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
            for found in side.edges(frontier[side.own.name], limit):
                is_new = ~is_among(reached[side.other.name], found.neighbors)
                met[side.other.name].append(_distinct([found.neighbors[is_new]]))
        frontier = {name: _distinct(met[name]) for name in met}
        if not any(map(len, frontier.values())):
            break
        reached = {name: _distinct([reached[name], frontier[name]]) for name in reached}
    return reached


def _distinct(lists: list[Array]) -> Array:
    """Ascending. `np.unique` hashes, which takes several times as long as this sort."""
    distinct, _ = runs_of(np.sort(np.concatenate(lists)))
    return distinct


def _as_input(store: Store, nodes: _Nodes, metadata: bool) -> GraphInput:
    """What a copy of the whole file would be built from, with fewer rows. So its settings carry over."""
    graph = GraphInput([_edge_source(relation, nodes) for relation in store.relations.values()])
    for name, own in nodes.items():
        node_type = store.node_type(name)
        read_ids = partial(_ids_at, node_type.ids, own)
        graph.nodes[name] = node_input(node_type, len(own), read_ids, *_data_at(node_type, node_type.data, own))
    carry_over(store, graph)
    graph.carried = None  # its build record is that of the whole graph
    if not metadata:
        graph.metadata = {key: text for key, text in graph.metadata.items() if key == RECIPES_KEY}  # it is structure
    if graph.blobs:
        _log.info("left out the blobs, which belong to the whole graph")
        graph.blobs = []
    return graph


def _ids_at(ids: IdStore, nodes: Array, start: int, stop: int) -> Array | Strings:
    return ids.take(nodes[start:stop], look_up)


def _edge_source(relation: RelationStore, nodes: _Nodes) -> EdgeSource:
    side = Side(relation, DIRECTIONS[relation.primary.name])
    layout = side.layout
    own = nodes[side.own.name]
    other = nodes[side.other.name]
    inner = _edges_between(side, own, other)
    records, meanings = _data_at(relation, layout.data, inner.positions)
    row, neighbor = ENDPOINTS[layout.name]
    records[row] = Chain([own.searchsorted(inner.nodes)], np.int64)
    records[neighbor] = Chain([other.searchsorted(inner.neighbors)], np.int64)
    for name, column in (("weights", layout.weights), ("ids", layout.edge_ids)):
        if column is not None:
            records[name] = _rows_at(column, inner.positions)
    return edge_source(relation, records, meanings)


def _edges_between(side: Side, own: Array, other: Array) -> Found:
    pieces = [np.zeros((len(Found._fields), 0), np.int64)]
    for found in side.edges(own):
        pieces.append(np.stack(found)[:, is_among(other, found.neighbors)])
    return Found(*np.concatenate(pieces, axis=1))


def _rows_at(column: StoredColumn, positions: Array) -> Chain:
    if isinstance(column, RaggedColumn):
        return run_chain([column.runs_at(positions, look_up)])
    return on_demand(
        lambda start, stop: look_up(column, positions[start:stop]), len(positions), column.dtype, column.row_shape
    )


def _data_at(
    owner: NodeTypeStore | RelationStore, data: Mapping[str, StoredColumn], positions: Array
) -> tuple[Records, dict[str, Meaning]]:
    """Codes stay, so that a model still fits. Unused categories become empty: they tell of the rest of the graph."""
    records = {DATA + name: _rows_at(column, positions) for name, column in data.items()}
    meanings = stored_meanings(owner)
    for name, meaning in meanings.items():
        if meaning.categories is not None:
            meaning.categories = meaning.categories.like(without_unused(meaning.categories, [records[name]]))
    return records, meanings
