"""Random walks: uniform, weighted, node2vec's, and along a metapath."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real

import numpy as np

from gformat._container.header import MAX_NODES
from gformat._draws.compressing import compress_rows
from gformat._draws.streams import as_seed, substream
from gformat._draws.walks import DEAD_END, Stepper
from gformat._graph.graph import Graph, GraphSource, as_graph
from gformat._graph.relations import Relation
from gformat._graph.views import store_of
from gformat._rows.huge_pages import HugePages
from gformat._rows.planning import plan_reads
from gformat._runtime.arguments import whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_array, as_numbers
from gformat._runtime.threads import thread_each
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey, RelationStore
from gformat.errors import UsageError
from gformat.sampling._out_edges import csr_in_memory, out_edges

_MAX_LENGTH = 1 << 20
_WALKS_AT_ONCE = 1 << 14
_BIASES = (1e-100, 1e100)  # the range of p and q, within which their ratios are sound floats


def random_walks(
    graph: GraphSource | Relation | ArrayLike,
    starts: ArrayLike,
    length: int,
    p: float = 1,
    q: float = 1,
    weighted: bool = False,
    metapath: Sequence[RelationKey | str] | None = None,
    rng_seed: int | None = None,
    *,
    threads: int | None = None,
) -> Array:
    """Walks from source to destination along the edges, once from each start.

    A directed file without CSR is turned round in memory, once while it is open. Each call sorts an `edge_index`.

    Args:
        graph: a file, an open graph, one of its relations, or an `edge_index` of the shape (2, edges).
        starts: a flat list of node numbers, which may repeat.
        length: the steps of each walk.
        p, q: node2vec's. A step back to the node before counts 1 / p, one to a neighbour of that node 1, and any
            other 1 / q.
        weighted: take edges in proportion to their weights too.
        metapath: the relations to follow in turn, over and over.
        rng_seed: by default a random one. The walks depend on it, and never on `threads` or on how the file is read.
        threads: by default, all cores.

    Returns:
        Node numbers as int64, of the shape (starts, length + 1). A walk that cannot go on is filled up with -1.

    Raises:
        OutOfRangeError: a start does not exist.
        UsageError: an argument is wrong, or the relations of the metapath do not follow each other.
        InputError: a weight is negative or not finite.

    >>> from gformat.sampling import random_walks
    >>> gformat.write("g.gf", [0, 1], [1, 2])
    >>> random_walks("g.gf", [0, 1], 2).tolist()
    [[0, 1, 2], [1, 2, -1]]
    """
    whole_number("length", length, 0, _MAX_LENGTH)
    for name, value in (("p", p), ("q", q)):
        if not isinstance(value, Real) or not _BIASES[0] <= value <= _BIASES[1]:
            raise UsageError(f"{name} must be a number from {_BIASES[0]} to {_BIASES[1]}, but is {value!r}")
    given = as_array(starts)
    if given.ndim != 1:
        raise UsageError(f"starts must have one dimension, but have the shape {given.shape}")
    layouts = _route(graph, metapath, length, weighted, given)
    if (p, q) != (1, 1) and (len(set(layouts)) > 1 or layouts[0].rows.name != layouts[0].neighbors.name):
        raise UsageError("p and q are for walks along one relation within one node type")
    first_nodes = as_numbers(given, layouts[0].rows.num_nodes)
    steppers = {layout: Stepper(layout, weighted, p, q) for layout in layouts}
    for layout in steppers:
        plan_reads([layout.sparse_rows, layout.indptr, layout.indices, layout.weights if weighted else None])
        HugePages([layout.indptr, layout.indices]).count_reads(len(given) * length)
    seed = as_seed(rng_seed)
    route = [steppers[layout] for layout in layouts]
    out = np.empty((len(given), length + 1), np.int64)
    chunks = range(0, len(given), _WALKS_AT_ONCE)

    def walk(first: int) -> None:
        some = slice(first, first + _WALKS_AT_ONCE)
        out[some] = walk_from(route, seed, first_nodes[some], first, length).T

    thread_each(walk, chunks, threads, most=len(chunks))
    return out


def walk_from(route: list[Stepper], seed: int, nodes: Array, first: int, length: int) -> Array:
    """The walks from some nodes, with a row for each step. They are numbered from `first` on."""
    by_step = np.full((length + 1, len(nodes)), DEAD_END)
    by_step[0] = nodes
    walks = np.arange(first, first + len(nodes))
    previous = None
    for step in range(1, len(by_step)):
        stepper = route[(step - 1) % len(route)]
        previous, nodes = nodes, stepper.step(substream(seed, step), walks, nodes, previous)
        if nodes.min() == DEAD_END:
            goes_on = nodes != DEAD_END
            walks, previous, nodes = walks[goes_on], previous[goes_on], nodes[goes_on]
        if len(walks) == by_step.shape[1]:
            by_step[step] = nodes
        elif len(walks):
            by_step[step, walks - first] = nodes
        else:
            break
    return by_step


def _route(
    graph: object, metapath: Sequence[RelationKey | str] | None, length: int, weighted: bool, starts: Array
) -> list[LayoutStore]:
    """For each step of a round, the layout whose rows hold the edges from its nodes."""
    relations = _relations(graph, metapath, starts)
    followers = [*relations[1:], relations[0]][: max(length - 1, 0)]
    for relation, follower in zip(relations, followers):
        if relation.dst is not follower.src:
            raise UsageError(
                f"a walk along {relation.key} cannot go on along {follower.key}; give a metapath that fits"
            )
    for relation in relations:
        if weighted and relation.primary.weights is None:
            raise UsageError(f"{relation.key} has no weights")
    return [out_edges(relation) for relation in relations]


def _relations(graph: object, metapath: Sequence[RelationKey | str] | None, starts: Array) -> list[RelationStore]:
    if isinstance(graph, Relation):
        relation = store_of(graph)
    elif _is_edge_index(graph):
        relation = _from_edge_index(as_array(graph), starts)
    else:
        store = store_of(as_graph(graph))  # type: ignore[arg-type]
        if metapath is None:
            return [store.relation()]
        if isinstance(metapath, str) or not len(metapath):
            raise UsageError(f"metapath must be a list of relations, but is {metapath!r}")
        return [store.relation(key) for key in metapath]
    if metapath is not None:
        raise UsageError("a metapath needs a whole graph")
    return [relation]


def _is_edge_index(graph: object) -> bool:
    if isinstance(graph, (list, tuple)):
        return len(graph) == 2 and np.ndim(graph[0]) == 1  # and not a list of parts
    return not isinstance(graph, Graph) and hasattr(graph, "shape")


def _from_edge_index(edge_index: Array, starts: Array) -> RelationStore:
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise UsageError(f"an edge_index must have the shape (2, edges), but has {edge_index.shape}")
    src, dst = as_numbers(edge_index, MAX_NODES)
    count = int(max(src.max(initial=-1), dst.max(initial=-1), as_numbers(starts, MAX_NODES).max(initial=-1))) + 1
    by_dst = compress_rows(dst, src, count, count).order
    return csr_in_memory(("node", "edge", "node"), src[by_dst], dst[by_dst], {"node": count}, None)
