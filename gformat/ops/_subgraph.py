"""A bipartite subgraph, and the filters that make a smaller one from it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gformat._arguments import one_of, whole_number
from gformat._arrays import Array, as_array, as_numbers, expand_ranges
from gformat._container.header import MAX_NODES
from gformat._draws.edges import MAX_FANOUT, as_seed, draw_edges, draw_from_groups, substream
from gformat._draws.tables import OrderedSet, PairSet, as_keys
from gformat._graph.columns import LazyMapping
from gformat._graph.layouts import Layout
from gformat._graph.relations import Relation
from gformat._messages import counted
from gformat._tasks.ordering import stable_order
from gformat.errors import InputError, UsageError
from gformat.ops._block import Block
from gformat.ops._edge_sets import EdgeColumns, FileRows, ListedEdges, Side, scan
from gformat.ops._rows import Rows, as_relation, has_edges, warn_of_copies

_LAYOUTS = {"dst": "csc", "src": "csr"}
_OTHER = {"dst": "src", "src": "dst"}


class Subgraph:
    """Edges with their data and global ids; its nodes are the ends of those edges. Each filter returns a new one.

    `Subgraph(g)` stands for a whole graph or relation, and reads nothing until it is filtered.
    """

    def __init__(self, graph: Any) -> None:
        relation = as_relation(graph)
        self._sides = {"src": Side.of(relation._src), "dst": Side.of(relation._dst)}
        self._edges: Relation | FileRows | ListedEdges = relation

    @staticmethod
    def from_coo(
        src: Any,
        dst: Any,
        *,
        num_nodes: int | tuple[int, int] | None = None,
        edge_ids: Any = None,
        weights: Any = None,
        edge_data: Mapping[str, Any] | None = None,
        src_data: Mapping[str, Any] | None = None,
        dst_data: Mapping[str, Any] | None = None,
    ) -> Subgraph:
        """A pair as `num_nodes` makes the two sides different node types. Edge ids are by default the positions."""
        counts = num_nodes if isinstance(num_nodes, tuple) else (num_nodes, num_nodes)
        ends = [as_numbers(end, MAX_NODES if count is None else count) for end, count in zip((src, dst), counts)]
        if ends[0].ndim != 1 or ends[0].shape != ends[1].shape:
            raise UsageError(f"src and dst must be flat and of one length, but are {ends[0].shape} and {ends[1].shape}")
        implied = max(int(end.max(initial=-1)) for end in ends) + 1
        names = ("src", "dst") if isinstance(num_nodes, tuple) else ("node", "node")
        graph, positions = Subgraph.__new__(Subgraph), np.arange(len(ends[0]))
        graph._sides = {
            side: Side(name, count, _columns(data, implied if count is None else count, count is not None))
            for side, name, count, data in zip(("src", "dst"), names, counts, (src_data, dst_data))
        }
        own = {"ids": positions if edge_ids is None else as_keys(edge_ids)}
        if weights is not None:
            own["weights"] = weights
        given = _columns(own, len(positions))
        columns = EdgeColumns(given["ids"], given.get("weights"), _columns(edge_data, len(positions)))
        graph._edges = ListedEdges(ends[0], ends[1], positions, columns)
        return graph

    @staticmethod
    def from_csr(indptr: Any, indices: Any, **options: Any) -> Subgraph:
        """Row i lists the destinations of source i. The keywords are those of `from_coo`."""
        return Subgraph.from_coo(_row_numbers(indptr, len(indices)), indices, **options)

    @staticmethod
    def from_csc(indptr: Any, indices: Any, **options: Any) -> Subgraph:
        """Row i lists the sources of destination i. The keywords are those of `from_coo`."""
        return Subgraph.from_coo(indices, _row_numbers(indptr, len(indices)), **options)

    def __repr__(self) -> str:
        src, dst = self._sides["src"].name, self._sides["dst"].name
        return f"<Subgraph: {counted(self.num_edges, 'edge')} from {src!r} to {dst!r}>"

    def _with(self, edges: FileRows | ListedEdges) -> Subgraph:
        result = Subgraph.__new__(Subgraph)
        result._sides, result._edges = self._sides, edges
        return result

    @cached_property
    def _list(self) -> ListedEdges:
        if isinstance(self._edges, Relation):
            return scan(self._edges.partitions, None)
        return self._edges.listed() if isinstance(self._edges, FileRows) else self._edges

    @cached_property
    def _live(self) -> ListedEdges:
        """Without the edges that `keep_shape` marked."""
        edges = self._list
        marked = len(edges.src) and min(edges.src.min(), edges.dst.min()) < 0
        return edges.take((edges.src >= 0) & (edges.dst >= 0)) if marked else edges

    def _filtered(self, keep: Callable[[ListedEdges], Array]) -> Subgraph:
        if isinstance(self._edges, Relation):
            return self._with(scan(self._edges.partitions, keep))
        return self._with(self._live.take(keep(self._live)))

    def _stored_layout(self, side: str) -> Layout | None:
        """The layout whose rows are that side's nodes, while this is still a whole relation that has it."""
        if not isinstance(self._edges, Relation) or _LAYOUTS[side] not in self._edges.layouts:
            return None
        layout = self._edges._layout(_LAYOUTS[side], "")
        warn_of_copies([layout._indptr, layout._indices])
        return layout

    # Edges

    @property
    def num_edges(self) -> int:
        if isinstance(self._edges, FileRows):
            return int(self._edges.rows.degrees.sum())
        return self._edges.num_edges if isinstance(self._edges, Relation) else len(self._edges.src)

    @property
    def src(self) -> Array:
        return self._list.src

    @property
    def dst(self) -> Array:
        return self._list.dst

    @cached_property
    def edge_ids(self) -> Array | None:
        edges = self._list
        if edges.columns.ids is None:
            return None
        ids = edges.columns.ids(edges.positions).astype(np.int64, copy=False)
        return ids if edges is self._live else np.where((edges.src < 0) | (edges.dst < 0), -1, ids)

    @cached_property
    def weights(self) -> Array | None:
        return None if self._list.columns.weights is None else self._list.columns.weights(self._list.positions)

    @property
    def edge_data(self) -> Mapping[str, Array]:
        edges = self._list
        return LazyMapping("edge data", edges.columns.data, lambda name: edges.columns.data[name](edges.positions))

    @property
    def owners(self) -> Array:
        """After `expand`: for each edge, the place in the list of the node that it was fetched for."""
        if self._list.owners is None:
            raise UsageError("only the edges from `expand` have owners")
        return self._list.owners

    # Nodes

    def _numbered(self, side: str) -> tuple[OrderedSet, Array]:
        ends, nodes = getattr(self._list, side), OrderedSet()
        return nodes, nodes.insert(ends if self._list is self._live else ends[ends >= 0])

    @cached_property
    def src_nodes(self) -> Array:
        """The distinct sources, in order of first appearance."""
        return self._numbered("src")[0].keys()

    @cached_property
    def dst_nodes(self) -> Array:
        return self._numbered("dst")[0].keys()

    @property
    def endpoints(self) -> Array:
        """The destination of each edge, and then the source of each."""
        if not self._one_type:
            names = [side.name for side in self._sides.values()]
            raise UsageError(
                f"the sources and destinations are of different node types, {names}, so they form no one list"
            )
        return np.concatenate([self.dst, self.src])

    @cached_property
    def nodes(self) -> Array:
        """The distinct nodes, destinations first."""
        return OrderedSet((ends := self.endpoints)[ends >= 0]).keys()

    @property
    def _one_type(self) -> bool:
        return self._sides["src"].name == self._sides["dst"].name

    @property
    def num_src_nodes(self) -> int:
        return len(self.src_nodes)

    @property
    def num_dst_nodes(self) -> int:
        return len(self.dst_nodes)

    @property
    def num_nodes(self) -> int:
        return len(self.nodes)

    @property
    def src_data(self) -> Mapping[str, Array]:
        """A row for each of `src_nodes`."""
        return LazyMapping("node data", data := self._sides["src"].data, lambda name: data[name](self.src_nodes))

    @property
    def dst_data(self) -> Mapping[str, Array]:
        return LazyMapping("node data", data := self._sides["dst"].data, lambda name: data[name](self.dst_nodes))

    def out_degrees(self) -> Array:
        """Within this subgraph, for each of `src_nodes`."""
        return np.bincount(OrderedSet(self.src_nodes).index(self._live.src), minlength=self.num_src_nodes)

    def in_degrees(self) -> Array:
        return np.bincount(OrderedSet(self.dst_nodes).index(self._live.dst), minlength=self.num_dst_nodes)

    def to_block(self, dst: Any = None) -> Block:
        """Relabels the nodes. `dst` lists destinations that come first, so that those without edges are there too."""
        edges = self._live
        targets = OrderedSet(() if dst is None else self._sides["dst"].numbers(dst))
        edge_index = np.empty((2, len(edges.src)), np.int64)
        edge_index[1] = targets.insert(edges.dst)
        sources = copy.deepcopy(targets) if self._one_type else OrderedSet()
        edge_index[0] = sources.insert(edges.src)
        return Block(sources.keys(), targets.keys(), edge_index, self._with(edges))

    # Node filters

    def select_nodes(self, *, src: Any = None, dst: Any = None) -> Subgraph:
        """Keeps the edges whose ends are among the given nodes: numbers, or a mask over all nodes of the type."""
        sets = self._node_sets(src, dst)
        result = self
        for side in sorted(sets, key=lambda side: len(sets[side])):
            if layout := self._stored_layout(side):
                result = self._with(FileRows(Rows.of(layout, sets.pop(side).keys())))
                break
        return result._filtered(partial(_within, sets, True)) if sets else result

    def drop_nodes(self, *, src: Any = None, dst: Any = None) -> Subgraph:
        """Keeps the edges with neither end among the given nodes."""
        return self._filtered(partial(_within, self._node_sets(src, dst), False))

    def _node_sets(self, src: Any, dst: Any) -> dict[str, OrderedSet]:
        given = {side: nodes for side, nodes in (("dst", dst), ("src", src)) if nodes is not None}
        return {side: OrderedSet(self._sides[side].selection(nodes)) for side, nodes in given.items()}

    def sample_nodes(
        self, k: int, side: str = "src", *, bias: Any = None, replace: bool = False, rng_seed: int | None = None
    ) -> Subgraph:
        """Selects k random "src" nodes, "dst" nodes, or nodes for "both" ends. A node drawn twice counts once.

        `bias` has a weight for each of `src_nodes`, `dst_nodes` or `nodes`.
        """
        nodes = getattr(self, "nodes" if one_of("side", side, ("src", "dst", "both")) == "both" else f"{side}_nodes")
        seed, k = as_seed(rng_seed), whole_number("k", k, 0, MAX_FANOUT)
        drawn = nodes[draw_from_groups(seed, np.array([len(nodes)]), k, replace, bias)]
        return self.select_nodes(src=None if side == "dst" else drawn, dst=None if side == "src" else drawn)

    def expand(self, *, src: Any = None, dst: Any = None) -> Subgraph:
        """The edges of each listed node in turn, once for each time that it is listed; see `owners`.

        The neighbour filters then treat each place in the list alone, so walkers that meet stay apart.
        """
        if (src is None) == (dst is None):
            raise UsageError("expand takes either src or dst")
        side = "src" if dst is None else "dst"
        nodes = self._sides[side].numbers(src if dst is None else dst).ravel()
        if layout := self._stored_layout(side):
            return self._with(FileRows(Rows.of(layout, nodes), owned=True))
        edges, wanted = self.select_nodes(**{side: nodes})._live, OrderedSet()
        places, groups = wanted.insert(nodes), wanted.index(getattr(edges, side))
        sizes = np.bincount(groups, minlength=len(wanted))
        chosen = stable_order(groups)[expand_ranges((sizes.cumsum() - sizes)[places], sizes[places])]
        return self._with(replace(edges.take(chosen), owners=np.repeat(np.arange(len(nodes)), sizes[places])))

    # Edge filters

    def select_edges(self, mask: Any = None, *, ids: Any = None, pairs: Any = None) -> Subgraph:
        """Keeps the edges of a mask, of a function from a subgraph to its mask, of some ids, or of pairs (src, dst)."""
        return self._edge_filter(mask, ids, pairs, True)

    def drop_edges(self, mask: Any = None, *, ids: Any = None, pairs: Any = None) -> Subgraph:
        return self._edge_filter(mask, ids, pairs, False)

    def _edge_filter(self, mask: Any, ids: Any, pairs: Any, keep: bool) -> Subgraph:
        if sum(given is not None for given in (mask, ids, pairs)) != 1:
            raise UsageError("give one of a mask, ids and pairs")
        if mask is None:
            wanted = OrderedSet(ids) if pairs is None else PairSet(*pairs)
            return self._filtered(lambda edges: self._with(edges)._matches(wanted) == keep)
        chosen = as_array(mask(self) if callable(mask) else mask)
        if chosen.shape != (self.num_edges,) or (chosen.dtype != bool and len(chosen)):
            raise UsageError(
                f"the mask needs a boolean for each of the {self.num_edges} edges, but is {chosen.dtype} {chosen.shape}"
            )
        return self._with(self._list.take(chosen == keep))

    def edge_mask(self, *, ids: Any = None, pairs: Any = None) -> Array:
        """For each edge, whether it is among some edge ids, or among some pairs (src, dst)."""
        if (ids is None) == (pairs is None):
            raise UsageError("give either ids or pairs")
        return self._matches(OrderedSet(ids) if pairs is None else PairSet(*pairs))

    def _matches(self, wanted: OrderedSet | PairSet) -> Array:
        if isinstance(wanted, PairSet):
            return wanted.contains(self.src, self.dst)
        if self.edge_ids is None:
            raise UsageError("the file has no edge ids; convert it without --no-edge-ids")
        return wanted.contains(self.edge_ids)

    def has_edges(self, src: Any, dst: Any) -> Array:
        """For each given pair, whether it is an edge here. On a whole graph it reads only those nodes' rows."""
        ends = np.broadcast_arrays(self._sides["src"].numbers(src), self._sides["dst"].numbers(dst))
        if isinstance(self._edges, Relation):
            return has_edges(self._edges, ends[0].ravel(), ends[1].ravel()).reshape(ends[0].shape)
        return PairSet(self._live.src, self._live.dst).contains(*ends)

    # Neighbour filters

    def sample_neighbors(
        self,
        k: int,
        per: str = "dst",
        *,
        bias: Any = None,
        replace: bool = False,
        keep_shape: bool = False,
        rng_seed: int | None = None,
    ) -> Subgraph:
        """Keeps k random edges of each "dst" or each "src". `bias` has a weight per edge, or is "weights".

        With `keep_shape` all edges stay, and a dropped one has -1 for its neighbour and its id.
        """
        one_of("per", per, ("dst", "src"))
        k, seed, stored = whole_number("k", k, -1, MAX_FANOUT), as_seed(rng_seed), isinstance(bias, str)
        if stored and one_of("bias", bias, ("weights",)) and not self._has_weights:
            raise UsageError("there are no weights to draw by")
        edges = self._edges
        if isinstance(edges, FileRows) and edges.side == per and not keep_shape and (bias is None or stored):
            rows, column = edges.rows, edges.rows.layout._weights
            weights = rows.values(column) if stored and column is not None else None
            drawn = draw_edges(substream(seed), np.arange(len(rows.nodes)), rows.degrees, k, replace, weights)
            return self._with(edges.listed(*drawn))
        places, groups = self._groups(per)
        order = places[stable_order(groups)]
        if bias is not None and (bias := as_array(self.weights if stored else bias)).shape != (self.num_edges,):
            raise UsageError(
                f"the bias needs a number for each of the {self.num_edges} edges, but has the shape {bias.shape}"
            )
        chosen = order[draw_from_groups(seed, np.bincount(groups), k, replace, None if bias is None else bias[order])]
        return self._keeping(np.sort(chosen), per, keep_shape)

    @property
    def _has_weights(self) -> bool:
        edges = self._edges
        if isinstance(edges, ListedEdges):
            return edges.columns.weights is not None
        return (edges.partitions if isinstance(edges, Relation) else edges.rows.layout)._weights is not None

    def unique_neighbors(self, per: str = "dst", *, keep_shape: bool = False) -> Subgraph:
        """Keeps the first of the edges that link a node to the same neighbour."""
        places, groups = self._groups(one_of("per", per, ("dst", "src")))
        numbers = PairSet(groups, getattr(self._live, _OTHER[per])).numbers
        firsts = numbers > np.maximum.accumulate(np.append(-1, numbers))[:-1]
        return self._keeping(places[firsts], per, keep_shape)

    def _groups(self, per: str) -> tuple[Array, Array]:
        """The places of the live edges, and a number for the node of each, which tells owners apart too."""
        edges = self._live
        ends = getattr(edges, per)
        groups = OrderedSet().insert(ends) if edges.owners is None else PairSet(edges.owners, ends).numbers
        return np.flatnonzero((self.src >= 0) & (self.dst >= 0)), groups

    def _keeping(self, chosen: Array, per: str, keep_shape: bool) -> Subgraph:
        if not keep_shape:
            return self._with(self._list.take(chosen))
        neighbors = np.full(self.num_edges, -1)
        neighbors[chosen] = getattr(self._list, _OTHER[per])[chosen]
        return self._with(replace(self._list, **{_OTHER[per]: neighbors}))  # type: ignore[arg-type]


def _within(sets: Mapping[str, OrderedSet], inside: bool, edges: ListedEdges) -> Array:
    keep = np.ones(len(edges.src), bool)
    for side, nodes in sets.items():
        keep &= nodes.contains(getattr(edges, side)) == inside
    return keep


def _columns(data: Mapping[str, Any] | None, rows: int, exactly: bool = True) -> dict[str, Callable[[Array], Array]]:
    arrays = {name: as_array(values) for name, values in (data or {}).items()}
    for name, array in arrays.items():
        if not array.ndim or len(array) < rows or (exactly and len(array) > rows):
            raise UsageError(f"{name!r} needs {rows} rows, but has the shape {array.shape}")
    return {name: partial(array.take, axis=0) for name, array in arrays.items()}


def _row_numbers(indptr: Any, count: int) -> Array:
    offsets = as_keys(indptr)
    if offsets.ndim != 1 or offsets[:1].tolist() != [0] or offsets[-1] != count or (np.diff(offsets) < 0).any():
        raise InputError(f"indptr must start at 0, never fall, and end at the {count} edges")
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
