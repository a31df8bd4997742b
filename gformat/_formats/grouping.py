"""Makes a collection of tables that have a column of graph ids, in which each graph may have its own node ids.

A first pass finds the distinct pairs of a graph and a node, which stay in memory. Graphs are numbered in the order of
their ids, and so are the nodes within each. The builder's pass then gets those numbers in place of the ids.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gformat._formats.model import (
    GRAPH_IDS,
    GRAPHS,
    EdgeBatch,
    GraphInput,
    Ids,
    NodeInput,
    RowBatch,
    Source,
    Table,
    endpoint_types,
    with_batches,
)
from gformat._formats.numpy import arrays
from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat.errors import InputError

_BATCH_BYTES = 1 << 23
_INTEGER = "0|-?[1-9][0-9]{0,17}"  # a plain decimal that is sure to fit int64
_MOST_STRAY_WORDS = 5
_NODE_IDS = "node_id"


class _Pairs(NamedTuple):
    """The distinct pairs in one batch, as indices into its distinct ids."""

    graph_ids: Array
    node_ids: Array
    graphs: Array
    nodes: Array


@dataclass(frozen=True)
class _Numbering:
    """Of one node type. A node's key is its graph's number times the count of node ids, plus its id's index."""

    graph_ids: Array
    node_ids: Array
    keys: Array
    by_id: Array | None  # the node of each id, where no two graphs have the same

    def numbers(self, source: str, graphs: Ids | None, nodes: Ids) -> Array:
        indices = _indices(self.node_ids, nodes)
        if graphs is not None:
            return self.keys.searchsorted(_indices(self.graph_ids, graphs) * len(self.node_ids) + indices)
        if self.by_id is None:
            raise InputError(f"{source} needs the column of graph ids too, since several graphs have the same node ids")
        if (indices < 0).any():
            raise InputError(f"{source} has no column of graph ids, and names a node that is in no graph")
        return self.by_id[indices]

    def graphs_of(self, nodes: Array) -> Array:
        return self.keys[nodes] // len(self.node_ids)


def has_graph_ids(graph: GraphInput) -> bool:
    return any(source.graph_column is not None for source in (*graph.edges, *graph.tables()))


def group_by_graph(graph: GraphInput) -> None:
    of_graphs = graph.nodes.pop(GRAPHS, NodeInput())
    pairs = _find_pairs(graph)
    listed = (batch.ids for table in of_graphs.tables for batch in _batches(table))
    graph_ids = _union(
        [
            *(each.graph_ids for own in pairs.values() for each in own),
            *(_distinct(ids)[0] for ids in listed if ids is not None),
        ]
    )
    numberings = {name: _number(graph_ids, own) for name, own in pairs.items()}
    if any(source.untyped_ids for source in graph.edges):
        for ids in (graph_ids, *(numbering.node_ids for numbering in numberings.values())):
            _refuse_stray_words(graph.edges[0].name, ids)
    for number, source in enumerate(graph.edges):
        of_src, of_dst = (numberings[name] for name in endpoint_types(source.relation))
        graph.edges[number] = _numbered(source, partial(_edge_numbers, source.name, of_src, of_dst))
    starts = {}
    for name, numbering in numberings.items():
        starts[name] = numbering.keys.searchsorted(np.arange(len(graph_ids) + 1) * len(numbering.node_ids))
        graph.nodes[name] = _nodes(numbering, starts[name], graph.nodes.get(name, NodeInput()).tables)
    graph.nodes[GRAPHS] = NodeInput(ids=arrays.table("the graphs' ids", {}, graph_ids), tables=of_graphs.tables)
    if not np.array_equal(graph_ids, np.arange(len(graph_ids))):
        graph.nodes[GRAPHS].tables = [with_batches(each, partial(_with_ids, each.name)) for each in of_graphs.tables]
    graph.make_collection(starts)
    graph.defaults = {name: value for name, value in graph.defaults.items() if name not in ("ids", "unknown_ids")}


def _refuse_stray_words(source: str, distinct: Array) -> None:
    """A few words among integers are nulls, totals or a second header."""
    words = distinct[~Strings.from_objects(distinct).matching(_INTEGER)] if distinct.dtype == object else ()
    if 0 < len(words) <= _MOST_STRAY_WORDS and 2 * len(words) < len(distinct):
        advice = "take such lines out or, if they are ids, save the table as Parquet, which has types"
        raise InputError(f"{source}: the ids are integers, but for a few such as {words[0]!r}; {advice}")


def _nodes(numbering: _Numbering, starts: Array, tables: Sequence[Table]) -> NodeInput:
    """Ids that tell all nodes apart go into the id map. Others become data, unless they count from 0 in each graph."""
    ids = numbering.node_ids[numbering.keys % max(len(numbering.node_ids), 1)]
    if numbering.by_id is not None and not np.array_equal(ids, np.arange(len(ids))):
        by_id = [_numbered(table, partial(_by_own_ids, table.name)) for table in tables]
        return NodeInput(ids=arrays.table("the nodes' ids", {}, ids), tables=by_id)
    nodes = NodeInput(tables=[_numbered(table, partial(_row_numbers, table.name, numbering)) for table in tables])
    local = np.arange(len(ids)) - np.repeat(starts[:-1], np.diff(starts))
    if numbering.by_id is None and not np.array_equal(ids, local):
        nodes.tables.append(arrays.table("the nodes' ids", {_NODE_IDS: ids}))
    return nodes


def _batches(source: Source) -> Iterator[Any]:
    for piece in [source.unsplit] if source.unsplit else source.pieces:
        yield from piece(_BATCH_BYTES)


def _find_pairs(graph: GraphInput) -> dict[str, list[_Pairs]]:
    pairs: dict[str, list[_Pairs]] = {name: [] for name in graph.node_types()}
    for source in graph.edges:
        for batch in _batches(source) if source.graph_column is not None else ():
            for name, endpoints in zip(endpoint_types(source.relation), (batch.src, batch.dst)):
                pairs[name].append(_distinct_pairs(batch.data[GRAPH_IDS], endpoints))
    for name, nodes in graph.nodes.items():
        for table in nodes.tables:
            for batch in _batches(table) if table.graph_column is not None else ():
                pairs[name].append(_distinct_pairs(batch.data[GRAPH_IDS], _with_ids(table.name, batch).ids))
    return pairs


def _distinct(ids: Ids) -> tuple[Array, Array]:
    """As int64 if all are such, and else as objects; and the index of each id among them."""
    if not isinstance(ids, Strings):
        values, indices = np.unique(ids, return_inverse=True)
        fits = not len(values) or int(values[-1]) < 2**63
        return values.astype(np.int64) if fits else _as_texts(values), indices
    coded = ids.to_arrow().dictionary_encode()
    texts = coded.dictionary
    if Strings.from_arrow(texts).matching(_INTEGER).all():
        texts = texts.cast("int64")
    return texts.to_numpy(zero_copy_only=False), coded.indices.to_numpy().astype(np.int64)


def _as_texts(ids: Array) -> Array:
    return ids if ids.dtype == object else ids.astype(str).astype(object)


def _union(groups: Sequence[Array]) -> Array:
    """Ascending. Integers become texts where they meet any."""
    if any(group.dtype == object for group in groups):
        return np.unique(np.concatenate(list(map(_as_texts, groups))))
    return np.unique(np.concatenate([np.zeros(0, np.int64), *groups]))


def _search(ascending: Array, wanted: Array) -> Array:
    """With -1 for an id that is not there."""
    if ascending.dtype == object:
        wanted = _as_texts(wanted)
    if wanted.dtype != ascending.dtype or not len(ascending):
        return np.full(len(wanted), -1)
    indices = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return np.where(ascending[indices] == wanted, indices, -1)


def _indices(ascending: Array, ids: Ids) -> Array:
    distinct, indices = _distinct(ids)
    return _search(ascending, distinct)[indices]


def _distinct_pairs(graphs: Ids, nodes: Any) -> _Pairs:
    graph_ids, graph_indices = _distinct(graphs)
    node_ids, node_indices = _distinct(nodes)
    keys = np.unique(graph_indices * len(node_ids) + node_indices)
    return _Pairs(graph_ids, node_ids, *(each.astype(np.int32) for each in np.divmod(keys, max(len(node_ids), 1))))


def _number(graph_ids: Array, pairs: Sequence[_Pairs]) -> _Numbering:
    node_ids = _union([each.node_ids for each in pairs])
    if len(graph_ids) * len(node_ids) >= 2**63:
        raise InputError(f"{len(graph_ids)} graphs with {len(node_ids)} node ids are more than 63 bits can tell apart")
    keys = _union(
        [
            _search(graph_ids, each.graph_ids)[each.graphs] * len(node_ids)
            + _search(node_ids, each.node_ids)[each.nodes]
            for each in pairs
        ]
    )
    by_id = (keys % max(len(node_ids), 1)).argsort() if len(keys) == len(node_ids) else None
    return _Numbering(graph_ids, node_ids, keys, by_id)


def _numbered(source: Any, change: Any) -> Any:
    """Its pieces stay in this process, since they hold the numbering."""
    return replace(with_batches(source, change), local_only=True, graph_column=None, string_ids=False, text_ids=False)


def _without_graphs(batch: EdgeBatch | RowBatch) -> tuple[Any, dict[str, Any]]:
    data = dict(batch.data)
    return data.pop(GRAPH_IDS, None), data


def _edge_numbers(source: str, of_src: _Numbering, of_dst: _Numbering, batch: EdgeBatch) -> EdgeBatch:
    graphs, data = _without_graphs(batch)
    src = of_src.numbers(source, graphs, batch.src)
    dst = of_dst.numbers(source, graphs, batch.dst)
    src_graphs, dst_graphs = of_src.graphs_of(src), of_dst.graphs_of(dst)
    if (crossing := src_graphs != dst_graphs).any():
        first, second = of_src.graph_ids[[src_graphs[crossing][0], dst_graphs[crossing][0]]].tolist()
        raise InputError(f"{source}: an edge joins the graphs {first!r} and {second!r}")
    return replace(batch, src=src, dst=dst, data=data)


def _row_numbers(source: str, numbering: _Numbering, batch: RowBatch) -> RowBatch:
    graphs, data = _without_graphs(batch)
    return replace(batch, ids=numbering.numbers(source, graphs, _with_ids(source, batch).ids), data=data)


def _by_own_ids(source: str, batch: RowBatch) -> RowBatch:
    return replace(batch, ids=_with_ids(source, batch).ids, data=_without_graphs(batch)[1])


def _with_ids(source: str, batch: RowBatch) -> Any:
    if batch.ids is None:
        raise InputError(f"{source} needs a column of ids, since graphs and their nodes are put in the order of those")
    return batch
