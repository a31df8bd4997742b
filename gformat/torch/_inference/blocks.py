"""Some nodes of one type, with all edges into them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gformat._container.stored_array import WINDOW
from gformat._rows.rows import locate
from gformat._runtime.arrays import Array, expand_ranges, starts_of
from gformat._store.data_columns import runs_within
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey

EdgeValues = Callable[[Array], Array]  # gives the rows of edge data for some positions in a layout


class Edges(NamedTuple):
    src: Array
    dst: Array
    values: dict[str, Array]  # by the keyword that a layer takes them as


class InEdges:
    """One relation's CSC, without the edges that a mask leaves out."""

    def __init__(self, layout: LayoutStore, values: Mapping[str, EdgeValues], mask: EdgeValues | None) -> None:
        self.layout = layout
        self._values = values
        self._mask = mask

    def of(self, nodes: Array) -> Edges:
        rows = locate(self.layout, nodes)
        owners = np.arange(len(nodes)).repeat(rows.degrees)
        offsets = expand_ranges(np.zeros_like(nodes), rows.degrees)
        if self._mask is not None:
            kept = self._mask(rows.positions(owners, offsets)).ravel() == 1
            owners, offsets = owners[kept], offsets[kept]
        values = {keyword: read(rows.positions(owners, offsets)) for keyword, read in self._values.items()}
        return Edges(rows.neighbors(owners, offsets), nodes[owners], values)

    @cached_property
    def weight_sums(self) -> tuple[Array, Array, Array]:
        """Each node's in-edges from other nodes, as their total weight; then the node and weight of each self-loop."""
        totals = np.zeros(self.layout.rows.num_nodes)
        loops = [(np.zeros(0, np.int64), np.zeros(0))]
        for nodes in node_ranges(len(totals), [self], WINDOW):
            src, dst, values = self.of(nodes)
            weights = values.get("edge_weight", np.ones(len(src))).ravel().astype(np.float64)
            is_loop = src == dst
            totals[nodes] = np.bincount(dst[~is_loop] - nodes[0], weights[~is_loop], len(nodes))
            loops.append((dst[is_loop], weights[is_loop]))
        loop_nodes, loop_weights = map(np.concatenate, zip(*loops))
        return totals, loop_nodes, loop_weights


def in_degrees(relations: list[InEdges], nodes: Array) -> Array:
    """Masked edges count too, since they are read."""
    return sum((locate(relation.layout, nodes).degrees for relation in relations), np.zeros_like(nodes))


def node_ranges(count: int, relations: list[InEdges], size: int) -> Iterator[Array]:
    """All nodes of a type in turn, as many at a time as make `size` with their in-edges, or else one."""
    step = max(size, WINDOW)
    for start in range(0, count, step):
        nodes = np.arange(start, min(start + step, count))
        for first, end in runs_within(starts_of(in_degrees(relations, nodes) + 1), size):
            yield nodes[first:end]


class Block:
    """`nodes` has the ascending numbers of all nodes in it, by type. `edges` and `targets` index into those."""

    def __init__(self, wanted: Mapping[str, Array], relations: Mapping[RelationKey, InEdges], types: list[str]) -> None:
        """`wanted` has, by type, the nodes whose in-edges it is to have. `types` are those that have features."""
        nobody = np.zeros(0, np.int64)
        listed = {key: each.of(wanted.get(key[2], nobody)) for key, each in relations.items()}
        self.relations = relations
        self.nodes: dict[str, Array] = {}
        self.targets: dict[str, Array] = {}
        sources: dict[RelationKey, Array] = {}
        for name in types:
            keys = [key for key in listed if key[0] == name]
            groups = [wanted.get(name, nobody), *(listed[key].src for key in keys)]
            self.nodes[name], inverse = np.unique(np.concatenate(groups), return_inverse=True)
            self.targets[name], *rest = np.split(inverse, np.cumsum([len(group) for group in groups[:-1]], dtype=int))
            sources.update(zip(keys, rest))
        self.edges = {
            key: Edges(sources[key], self.nodes[key[2]].searchsorted(dst), values)
            for key, (_, dst, values) in listed.items()
        }

    def missing_weight(self, key: RelationKey) -> tuple[Array, Array]:
        """Edges that stand in for the in-edges of the nodes that are only sources here, and their weights.

        With them, each node has the degree that it has in the whole graph. What they carry reaches no target.
        """
        nodes = self.nodes[key[2]]
        targets = self.targets[key[2]]
        others = np.delete(np.arange(len(nodes)), targets)
        totals, loop_nodes, loop_weights = self.relations[key].weight_sums
        firsts = loop_nodes.searchsorted(nodes[others])
        counts = loop_nodes.searchsorted(nodes[others], "right") - firsts
        loops = others.repeat(counts)
        edge_index = np.stack([np.full_like(others, targets[0]), others])
        weights = np.concatenate([totals[nodes[others]], loop_weights[expand_ranges(firsts, counts)]])
        return np.hstack([edge_index, [loops, loops]]), weights
