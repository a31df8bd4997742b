"""The public view of some edges. Its filters check their arguments, and leave the work to `_filters`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gformat._draws.edges import MAX_FANOUT, draw_from_groups
from gformat._draws.streams import as_seed
from gformat._draws.tables import OrderedSet, PairSet
from gformat._graph.graph import Graph, as_relation
from gformat._graph.relations import Relation
from gformat._graph.views import LazyMapping, View
from gformat._rows.rows import has_edges
from gformat._runtime.allocation import new_int64
from gformat._runtime.arguments import one_of, whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat._runtime.messages import counted
from gformat._store.relations import RelationStore
from gformat.errors import UsageError
from gformat.ops import _filters as filters
from gformat.ops._array_edges import ArrayOptions, edge_set_of, row_numbers
from gformat.ops._block import Block, relabel
from gformat.ops._edge_sets import EdgeSet, FileRows, ListedEdges, Side

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Pairs = tuple[ArrayLike, ArrayLike]


class Subgraph(View[EdgeSet]):
    """Edges with their data and global ids; its nodes are the endpoints of those edges. Each filter returns a new one.

    `Subgraph(g)` stands for a whole graph or relation, and reads nothing until it is filtered. A subgraph of a file
    pickles with the file's path, and without its data.

    Args:
        graph: a graph of one relation, or a relation. `from_coo`, `from_csr` and `from_csc` take arrays.

    Raises:
        UsageError: the graph has several relations, so one must be chosen.

    >>> _ = gformat.write("star.gf", [1, 2, 3, 0], [0, 0, 0, 1])
    >>> gformat.ops.Subgraph(gformat.open("star.gf")).select_nodes(dst=[0]).drop_nodes(src=[2]).src.tolist()
    [1, 3]
    """

    def __init__(self, graph: Graph | Relation) -> None:
        relation = as_relation(graph)
        super().__init__(EdgeSet({"src": Side.of(relation.src), "dst": Side.of(relation.dst)}, relation))

    def __reduce__(self) -> tuple[Any, ...]:
        return _subgraph_of, (self._store,)

    @staticmethod
    def from_coo(
        src: ArrayLike,
        dst: ArrayLike,
        *,
        num_nodes: int | tuple[int, int] | None = None,
        edge_ids: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        edge_data: Mapping[str, ArrayLike] | None = None,
        src_data: Mapping[str, ArrayLike] | None = None,
        dst_data: Mapping[str, ArrayLike] | None = None,
    ) -> Subgraph:
        """A pair as `num_nodes` makes the two sides different node types. Edge ids are by default the positions."""
        return _subgraph_of(edge_set_of(src, dst, num_nodes, edge_ids, weights, edge_data, src_data, dst_data))

    @staticmethod
    def from_csr(indptr: ArrayLike, indices: ArrayLike, **options: Unpack[ArrayOptions]) -> Subgraph:
        """Row i lists the destinations of source i. The keywords are those of `from_coo`."""
        return Subgraph.from_coo(row_numbers(indptr, indices), indices, **options)

    @staticmethod
    def from_csc(indptr: ArrayLike, indices: ArrayLike, **options: Unpack[ArrayOptions]) -> Subgraph:
        """Row i lists the sources of destination i. The keywords are those of `from_coo`."""
        return Subgraph.from_coo(indices, row_numbers(indptr, indices), **options)

    def __repr__(self) -> str:
        sides = self._store.sides
        return f"<Subgraph: {counted(self.num_edges, 'edge')} from {sides['src'].name!r} to {sides['dst'].name!r}>"

    def _with(self, edges: FileRows | ListedEdges) -> Subgraph:
        return _subgraph_of(EdgeSet(self._store.sides, edges))

    # Edges

    @property
    def num_edges(self) -> int:
        """The number of edges, those that `keep_shape` marked included."""
        return self._store.num_edges

    @property
    def src(self) -> Array:
        """The global number of each edge's source."""
        return self._store.listed.src

    @property
    def dst(self) -> Array:
        """The global number of each edge's destination."""
        return self._store.listed.dst

    @property
    def edge_ids(self) -> Array | None:
        """The id of each edge, or None where the file has none."""
        return self._store.edge_ids

    @property
    def weights(self) -> Array | None:
        """The weight of each edge, or None where there are none."""
        return self._store.weights

    @property
    def edge_data(self) -> Mapping[str, Array]:
        """The data by name, with a row for each edge, read when it is asked for."""
        return self._store.edge_data

    @property
    def owners(self) -> Array:
        """After `expand`: for each edge, the index in the list of the node that it was fetched for."""
        owners = self._store.listed.owners
        if owners is None:
            raise UsageError("only the edges from `expand` have owners")
        return owners

    # Nodes

    def _distinct(self, endpoints: Array) -> Array:
        if self._store.listed is not self._store.live:
            endpoints = endpoints[endpoints >= 0]
        return OrderedSet(endpoints).keys()

    @cached_property
    def src_nodes(self) -> Array:
        """The distinct sources, in order of first appearance."""
        return self._distinct(self.src)

    @cached_property
    def dst_nodes(self) -> Array:
        """The distinct destinations, in order of first appearance."""
        return self._distinct(self.dst)

    @property
    def endpoints(self) -> Array:
        """The destination of each edge, and then the source of each."""
        if not self._store.has_one_type:
            names = [side.name for side in self._store.sides.values()]
            raise UsageError(
                f"the sources and destinations are of different node types, {names}, so they form no one list"
            )
        return np.concatenate([self.dst, self.src])

    @cached_property
    def nodes(self) -> Array:
        """The distinct nodes, destinations first."""
        return self._distinct(self.endpoints)

    @property
    def num_src_nodes(self) -> int:
        """The length of `src_nodes`."""
        return len(self.src_nodes)

    @property
    def num_dst_nodes(self) -> int:
        """The length of `dst_nodes`."""
        return len(self.dst_nodes)

    @property
    def num_nodes(self) -> int:
        """The length of `nodes`."""
        return len(self.nodes)

    @property
    def src_data(self) -> Mapping[str, Array]:
        """The node data by name, with a row for each of `src_nodes`."""
        data = self._store.sides["src"].data
        return LazyMapping("node data", data, lambda name: data[name](self.src_nodes))

    @property
    def dst_data(self) -> Mapping[str, Array]:
        """The node data by name, with a row for each of `dst_nodes`."""
        data = self._store.sides["dst"].data
        return LazyMapping("node data", data, lambda name: data[name](self.dst_nodes))

    def out_degrees(self) -> Array:
        """Within this subgraph, for each of `src_nodes`."""
        return np.bincount(OrderedSet(self.src_nodes).index(self._store.live.src), minlength=self.num_src_nodes)

    def in_degrees(self) -> Array:
        """Within this subgraph, for each of `dst_nodes`."""
        return np.bincount(OrderedSet(self.dst_nodes).index(self._store.live.dst), minlength=self.num_dst_nodes)

    def to_block(self, dst: ArrayLike | None = None) -> Block:
        """Relabels the nodes. `dst` lists destinations that come first, so that those without edges are there too."""
        first_destinations = np.zeros(0, np.int64)
        if dst is not None:
            first_destinations = self._store.sides["dst"].numbers(dst).ravel()
        with self._store.recycling():
            edges = self._store.live
            edge_index = new_int64(2, len(edges.src))
            dst_nodes = relabel(first_destinations, edges.dst, out=edge_index[1])
            first_sources = np.zeros(0, np.int64)
            if self._store.has_one_type:
                first_sources = dst_nodes
            src_nodes = relabel(first_sources, edges.src, out=edge_index[0])
        return Block(src_nodes, dst_nodes, edge_index, EdgeSet(self._store.sides, edges))

    # Node filters

    def select_nodes(self, *, src: ArrayLike | None = None, dst: ArrayLike | None = None) -> Subgraph:
        """Keeps the edges whose endpoints are among the given nodes: numbers, or a mask over all nodes of the type."""
        if src is None and dst is None:
            return self
        with self._store.recycling():
            return self._with(filters.among_nodes(self._store, self._node_sets(src, dst)))

    def drop_nodes(self, *, src: ArrayLike | None = None, dst: ArrayLike | None = None) -> Subgraph:
        """Keeps the edges with neither endpoint among the given nodes."""
        return self._with(filters.avoiding_nodes(self._store, self._node_sets(src, dst)))

    def _node_sets(self, src: ArrayLike | None, dst: ArrayLike | None) -> dict[str, OrderedSet]:
        given = {side: nodes for side, nodes in (("dst", dst), ("src", src)) if nodes is not None}
        return {side: OrderedSet(self._store.sides[side].selection(nodes)) for side, nodes in given.items()}

    def sample_nodes(
        self,
        k: int,
        side: Literal["src", "dst", "both"] = "src",
        *,
        bias: ArrayLike | None = None,
        replace: bool = False,
        rng_seed: int | None = None,
    ) -> Subgraph:
        """Selects k random "src" nodes, "dst" nodes, or nodes for "both" endpoints. A node drawn twice counts once.

        `bias` has a weight for each of `src_nodes`, `dst_nodes` or `nodes`.
        """
        one_of("side", side, ("src", "dst", "both"))
        whole_number("k", k, 0, MAX_FANOUT)

        def draw(nodes: Array) -> Array:
            return nodes[draw_from_groups(as_seed(rng_seed), np.array([len(nodes)]), int(k), replace, bias)]

        if side == "src":
            return self.select_nodes(src=draw(self.src_nodes))
        if side == "dst":
            return self.select_nodes(dst=draw(self.dst_nodes))
        drawn = draw(self.nodes)
        return self.select_nodes(src=drawn, dst=drawn)

    def expand(self, *, src: ArrayLike | None = None, dst: ArrayLike | None = None) -> Subgraph:
        """The edges of each listed node in turn, once for each time that it is listed; see `owners`.

        The neighbour filters then treat each entry of the list alone, so random walks that meet stay apart.
        """
        if src is not None and dst is None:
            return self._expanded("src", src)
        if dst is not None and src is None:
            return self._expanded("dst", dst)
        raise UsageError("expand takes either src or dst")

    def _expanded(self, side: str, given: ArrayLike) -> Subgraph:
        nodes = self._store.sides[side].numbers(given).ravel()
        return self._with(filters.expanded(self._store, side, nodes))

    # Edge filters

    def select_edges(
        self,
        mask: ArrayLike | Callable[[Subgraph], ArrayLike] | None = None,
        *,
        ids: ArrayLike | None = None,
        pairs: _Pairs | None = None,
    ) -> Subgraph:
        """Keeps the edges of a mask, of a function from a subgraph to its mask, of some ids, or of pairs (src, dst)."""
        return self._edge_filter(mask, ids, pairs, keep=True)

    def drop_edges(
        self,
        mask: ArrayLike | Callable[[Subgraph], ArrayLike] | None = None,
        *,
        ids: ArrayLike | None = None,
        pairs: _Pairs | None = None,
    ) -> Subgraph:
        """Keeps the edges that `select_edges` would not."""
        return self._edge_filter(mask, ids, pairs, keep=False)

    def _edge_filter(self, mask: Any, ids: ArrayLike | None, pairs: _Pairs | None, keep: bool) -> Subgraph:
        if len([given for given in (mask, ids, pairs) if given is not None]) != 1:
            raise UsageError("give one of a mask, ids and pairs")
        if mask is None:
            return self._with(filters.by_keys(self._store, _edge_keys(ids, pairs), keep))
        if callable(mask):
            mask = mask(self)
        chosen = as_array(mask)
        if chosen.shape != (self.num_edges,) or (chosen.dtype != bool and len(chosen)):
            raise UsageError(
                f"the mask needs a boolean for each of the {self.num_edges} edges, but is {chosen.dtype} {chosen.shape}"
            )
        return self._with(self._store.listed.take(chosen == keep))

    def edge_mask(self, *, ids: ArrayLike | None = None, pairs: _Pairs | None = None) -> Array:
        """For each edge, whether it is among some edge ids, or among some pairs (src, dst)."""
        if (ids is None) == (pairs is None):
            raise UsageError("give either ids or pairs")
        return filters.matches(self._store, _edge_keys(ids, pairs))

    def has_edges(self, src: ArrayLike, dst: ArrayLike) -> Array:
        """For each given pair, whether it is an edge here. On a whole graph it reads only those nodes' rows."""
        store = self._store
        sources, destinations = np.broadcast_arrays(store.sides["src"].numbers(src), store.sides["dst"].numbers(dst))
        if isinstance(store.edges, RelationStore):
            return has_edges(store.edges, sources.ravel(), destinations.ravel()).reshape(sources.shape)
        return PairSet(store.live.src, store.live.dst).contains(sources, destinations)

    # Neighbour filters

    def sample_neighbors(
        self,
        k: int,
        per: Literal["dst", "src"] = "dst",
        *,
        bias: ArrayLike | Literal["weights"] | None = None,
        replace: bool = False,
        keep_shape: bool = False,
        rng_seed: int | None = None,
    ) -> Subgraph:
        """Keeps k random edges of each "dst" or each "src". `bias` has a weight per edge, or is "weights".

        With `keep_shape` all edges stay, and a dropped one has -1 for its neighbour and its id.
        """
        one_of("per", per, ("dst", "src"))
        k = whole_number("k", k, -1, MAX_FANOUT)
        seed = as_seed(rng_seed)
        by_weights = isinstance(bias, str)
        if by_weights:
            one_of("bias", bias, ("weights",))
        if by_weights and not self._store.has_weights:
            raise UsageError("there are no weights to draw by")
        edges = self._store.edges
        needs_all_edges = keep_shape or (bias is not None and not by_weights)
        if isinstance(edges, FileRows) and edges.are_rows_of(per) and not needs_all_edges:
            with self._store.recycling():
                return self._with(filters.drawn_from_file(edges, seed, k, replace, by_weights))
        if by_weights:
            bias = self.weights
        indices = filters.drawn_indices(self._store, per, seed, k, replace, self._per_edge(bias))
        return self._with(filters.at_indices(self._store, indices, per, keep_shape))

    def _per_edge(self, bias: ArrayLike | None) -> Array | None:
        if bias is None:
            return None
        array = as_array(bias)
        if array.shape != (self.num_edges,):
            raise UsageError(
                f"the bias needs a number for each of the {self.num_edges} edges, but has the shape {array.shape}"
            )
        return array

    def unique_neighbors(self, per: Literal["dst", "src"] = "dst", *, keep_shape: bool = False) -> Subgraph:
        """Keeps the first of the edges that link a node to the same neighbour."""
        indices = filters.first_indices(self._store, one_of("per", per, ("dst", "src")))
        return self._with(filters.at_indices(self._store, indices, per, keep_shape))


def _subgraph_of(store: EdgeSet) -> Subgraph:
    subgraph = Subgraph.__new__(Subgraph)
    View.__init__(subgraph, store)
    return subgraph


def _edge_keys(ids: ArrayLike | None, pairs: _Pairs | None) -> filters.EdgeKeys:
    if pairs is not None:
        return PairSet(*pairs)
    assert ids is not None
    return OrderedSet(ids)
