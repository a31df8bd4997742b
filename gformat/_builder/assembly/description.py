"""Describes relations and node types for the header, and notes the arrays that they need in a plan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gformat._builder.assembly.array_plan import ArrayPlan
from gformat._builder.assembly.indptrs import RowCuts, choose_sparse
from gformat._builder.ids.batches import Ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Meaning, Nodes
from gformat._builder.records.relations import EdgeList, SortedRelation
from gformat._container import header
from gformat._container.header import Listing
from gformat._runtime.arrays import Array, ArrayLike, DType
from gformat._tasks.chain import Records, index_dtype
from gformat.errors import UsageError


def index_dtypes(node_counts: Iterable[int], num_edges: int, num_ids: int, forced: str | None) -> list[DType]:
    """Those of `indptr`, `indices` and edge ids."""
    largest = max(node_counts)
    dtypes = [index_dtype(count) for count in (max(largest, num_edges), largest, num_ids)]
    if forced == "int32" and np.dtype(np.int64) in dtypes:
        raise UsageError(f"int32 cannot index {largest} nodes and {max(num_edges, num_ids)} edges; use int64")
    if forced == "int64":
        return [np.dtype(np.int64)] * 3
    return dtypes


def partition_table(bounds: Array, edges: ArrayLike, listed: Array | slice = slice(None)) -> Array:
    """The header's entries for the listed partitions, whose edge counts are given."""
    offsets = bounds[:-1][listed]
    table = np.zeros(len(offsets), header.PARTITION)
    table["offset"] = offsets
    table["num_nodes"] = bounds[1:][listed] - offsets
    table["num_edges"] = edges
    return table


class _CutLayout(NamedTuple):
    """A layout, with all that is needed to describe it."""

    relation: header.Relation
    prefix: str  # of the keys of the relation's arrays
    name: str
    columns: Records
    meanings: Mapping[str, Meaning]
    dtypes: list[DType]
    cuts: RowCuts


def describe_relations(
    plan: ArrayPlan,
    nodes: Sequence[tuple[Nodes, Array]],
    relations: Sequence[SortedRelation],
    options: BuildOptions,
) -> list[header.Relation]:
    type_numbers = {node_type.name: number for number, (node_type, _) in enumerate(nodes)}
    all_bounds = [bounds for _, bounds in nodes]
    described = []
    cut_layouts = []
    for number, (edges, layouts) in enumerate(relations):
        src_type, relation_name, dst_type = edges.key
        src = type_numbers[src_type]
        dst = type_numbers[dst_type]
        num_edges = len(next(iter(layouts.values())).columns["indices"])
        relation = header.Relation(src, relation_name, dst, num_edges, edges.num_records, edges.mirrored, {})
        described.append(relation)
        node_counts = [int(all_bounds[src][-1]), int(all_bounds[dst][-1])]
        dtypes = index_dtypes(node_counts, num_edges, _num_edge_ids(edges, options), options.index_dtype)
        for name, layout in layouts.items():
            cuts = RowCuts(layout, all_bounds[relation.row_type(name)])
            cut_layouts.append(
                _CutLayout(relation, f"edges/{number}", name, layout.columns, edges.meanings, dtypes, cuts)
            )
    choices = choose_sparse([each.cuts for each in cut_layouts], options.indptr, len(relations))
    row_order = header.ROW_ORDERS.index(options.row_order or "neighbor")
    for each, sparse in zip(cut_layouts, choices):
        each.relation.layouts[each.name] = _layout(plan, each, sparse, row_order)
    return described


def _num_edge_ids(edges: EdgeList, options: BuildOptions) -> int:
    if options.edge_ids is False:
        return 0
    return edges.num_ids


def _layout(plan: ArrayPlan, layout: _CutLayout, sparse: Array | None, row_order: int) -> header.Layout:
    """`sparse` marks the entries of `layout.cuts` that get sparse rows. Without it, all partitions are listed."""
    cuts = layout.cuts
    prefix = f"{layout.prefix}/{layout.name}"
    key = f"{prefix}/{{}}/"
    indptr_dtype, indices_dtype, ids_dtype = layout.dtypes
    rows = None
    if sparse is None:
        listing = None
        listed = np.arange(len(cuts.bounds) - 1)
        sparse = np.zeros(len(cuts.numbers), bool)
    else:
        listing = Listing(cuts.numbers, cuts.bounds)
        listed = cuts.numbers
        rows = plan.computed(key + "rows", indptr_dtype, np.where(sparse, cuts.num_rows, 0), cuts.rows, listing=listing)

    # A listed partition without edges starts where the next one with edges does.
    entries = cuts.numbers.searchsorted(listed)
    starts = cuts.edge_starts[np.append(entries, -1)]
    indptr_sizes = np.zeros(len(listed), np.int64)
    indptr_sizes[np.diff(starts) > 0] = np.where(sparse, cuts.num_rows, cuts.num_nodes) + 1

    def indptr(place: int) -> Iterator[Array]:
        entry = int(entries[place])
        return cuts.sparse_indptr(entry) if sparse[entry] else cuts.dense_indptr(entry)

    column = partial(plan.column, starts=starts, listing=listing)
    described = header.Layout(
        row_order=row_order,
        entries=partition_table(cuts.bounds, np.diff(starts), listed),
        indptr=plan.computed(key + "indptr", indptr_dtype, indptr_sizes, indptr, listing=listing),
        indices=column(key + "indices", layout.columns["indices"].astype(indices_dtype)),
        rows=rows,
        listing=listing,
    )
    if "weights" in layout.columns:
        described.weights = column(key + "weights", layout.columns["weights"])
    if "ids" in layout.columns:
        described.edge_ids = column(key + "edge_ids", layout.columns["ids"].astype(ids_dtype))
    described.data = plan.data(prefix, layout.prefix, layout.columns, layout.meanings, starts, listing)
    return described


def describe_node_type(plan: ArrayPlan, prefix: str, nodes: Nodes, bounds: Array) -> header.NodeType:
    data = plan.data(prefix, prefix, nodes.data, nodes.meanings, bounds, retired=nodes.retired)
    node_type = header.NodeType(nodes.name, nodes.count, bounds, data)
    if len(nodes.retired):
        node_type.retired = 0  # any name will do until the array is written, so that the header gets room for one
    if nodes.ids is not None:
        key = f"{prefix}/{{}}/ids/"
        node_type.ids = _id_map(plan, key, nodes.ids, bounds)
        if nodes.order is not None:
            node_type.ids.order = plan.column(key + "order", nodes.order, bounds)
    return node_type


def _id_map(plan: ArrayPlan, key: str, ids: Ids, bounds: Array) -> header.IdMap:
    if ids.offsets is None:
        return header.IdMap(header.ID_KINDS.index("integer"), plan.column(key + "values", ids.values, bounds))
    offsets = ids.offsets
    starts = offsets.take(bounds)

    def local_offsets(partition: int) -> Iterator[Array]:
        first, end = bounds[partition : partition + 2].tolist()
        for window in offsets[first : end + 1].windows():
            yield window - starts[partition]

    counts = np.diff(bounds)
    values = plan.column(key + "values", ids.values, starts)
    offset_column = plan.computed(key + "offsets", offsets.dtype, np.where(counts, counts + 1, 0), local_offsets)
    return header.IdMap(header.ID_KINDS.index(ids.kind), values, offset_column)
