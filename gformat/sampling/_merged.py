"""A sample of many types and relations as one list of nodes and one of edges. No step loops over the relations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array, expand_ranges, groups, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.ragged import concatenate
from gformat._store.relations import RelationKey
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._sample import EdgeList, Relations, Sample, SampledEdges, SampledNodes

ALL_NODES = "all"  # the keys of a merged sample
ALL_EDGES = (ALL_NODES, "all", ALL_NODES)


def merge(sample: Sample, relations: Relations, first_type: int = 0) -> Sample:
    """Nodes come type by type, from the type of that number on. Edges come hop by hop, and within a hop by relation."""
    by_type = list(sample.nodes.values())
    type_order = [*range(first_type, len(by_type)), *range(first_type)]
    in_order = [by_type[number] for number in type_order]
    sizes = np.array([len(each.nodes) for each in in_order])
    offsets = np.empty(len(by_type), np.int64)
    offsets[type_order] = starts_of(sizes)[:-1]
    nodes = SampledNodes(
        nodes=np.concatenate([each.nodes for each in in_order]),
        counts=by_type[0].counts if len(by_type) == 1 else None,  # several types are not in the order of the hops
        subgraphs=_joined([each.subgraphs for each in in_order]),
        types=np.repeat(type_order, sizes),
    )
    links = sample.links
    if links is not None:
        src_offsets, dst_offsets = offsets[links.types]
        links = links._replace(src=links.src + src_offsets, dst=links.dst + dst_offsets)
    edges = _merged_edges(_as_list(sample.edges, relations), offsets)
    return Sample({ALL_NODES: nodes}, {ALL_EDGES: edges}, sample.by_hop, sample.times, links, sample.metadata)


def _merged_edges(edges: EdgeList, offsets: Array) -> SampledEdges:
    relations = edges.relations
    # A run is the edges of one relation in one hop.
    depths, rows = edges.counts.T.nonzero()
    sizes = edges.counts[rows, depths]
    starts = edges.bounds[0] + starts_of(edges.counts.ravel())[:-1].reshape(edges.counts.shape)
    order = expand_ranges(starts[rows, depths], sizes)
    edge_index = edges.endpoints.take(order + edges.bounds.take([rows, rows + 1]).repeat(sizes, axis=1))
    if len(offsets) > 1:
        edge_index += offsets[relations.endpoint_types[:, rows]].repeat(sizes, axis=1)
    ids = None
    if edges.ids is not None and len(relations.with_ids) == len(relations.layouts):
        ids = edges.ids[order]
    positions = None
    if edges.positions is not None:
        positions = edges.positions[order]
    numbers = relations.numbers[rows].repeat(sizes)
    return SampledEdges(edge_index, ids, positions, edges.counts.sum(axis=0).tolist(), numbers)


def _as_list(edges: Mapping[RelationKey, SampledEdges], relations: Relations) -> EdgeList:
    if isinstance(edges, EdgeList):
        return edges
    each = [edges[key] for key in relations.layouts]
    endpoints = np.concatenate([np.zeros(0, np.int64), *(one.edge_index.ravel() for one in each)])
    counts = np.array([one.counts or [one.edge_index.shape[1]] for one in each], np.int64, ndmin=2)
    ids = _joined([one.ids for one in each])
    positions = _joined([one.positions for one in each])
    return EdgeList(relations, starts_of(counts.sum(axis=1)), endpoints, ids, positions, counts)


def _joined(pieces: Sequence[Array | None]) -> Array | None:
    """None unless all pieces are there."""
    given = [piece for piece in pieces if piece is not None]
    if not given or len(given) < len(pieces):
        return None
    return np.concatenate(given)


def take_merged(
    reader: Reader, columns: Mapping[int, list[StoredColumn]], owners: Array, rows: Array, allocate: Allocate = np.empty
) -> list[Array]:
    """Data of a merged sample. Each row has the number of its owner, a node type or relation with such `columns`."""
    if len(columns) == 1:
        return reader.take(next(iter(columns.values())), rows, allocate)
    shares = dict(groups(owners))
    if reader.is_collective:
        shares = {number: shares.get(number, slice(0)) for number in columns}
    models = next(iter(columns.values()))
    # The rows of a ragged column are collected share by share, and then put in order.
    results: list[Any] = [
        [like.empty()] if like.kind != "fixed" else allocate((len(rows), *like.row_shape), like.dtype)
        for like in models
    ]
    for number, chosen in shares.items():
        if not isinstance(chosen, slice) and chosen[-1] - chosen[0] + 1 == len(chosen):
            chosen = slice(chosen[0], chosen[-1] + 1)  # as a node type's are. Rows are copied much faster so.
        for result, values in zip(results, reader.take(columns[number], rows[chosen], allocate)):
            if isinstance(result, list):
                result.append(values)
            else:
                result[chosen] = values
    for index, result in enumerate(results):
        if isinstance(result, list):
            order = np.concatenate([rows[:0], *(np.arange(len(rows))[chosen] for chosen in shares.values())])
            results[index] = concatenate(result).take(order.argsort())
    return results


def are_alike(columns: Sequence[StoredColumn]) -> bool:
    """Whether the values of some columns mean the same, so that they can be joined."""
    return (
        len({(column.kind, column.dtype, column.row_shape, column.time_unit, column.labels) for column in columns}) == 1
    )
