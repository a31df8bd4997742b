"""Describes node types and relations in a header, and plans the arrays that they need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from gformat._builder.assembly.columns import ColumnPlanner, Cuts
from gformat._builder.assembly.indptrs import RowCuts, choose_sparse
from gformat._builder.assembly.plan import PlannedArray, Windows, edge_prefix, enter_field, node_prefix
from gformat._builder.ids.batches import Ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Nodes
from gformat._builder.records.relations import EdgeList, SortedRelation
from gformat._container import header
from gformat._container.header import Column
from gformat._formats.model import DATA, ENDPOINTS
from gformat._runtime.arrays import Array, ArrayLike, DType
from gformat._tasks.chain import Chain, index_dtype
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


def layout_of(
    row_order: str, bounds: Array, num_edges: ArrayLike, columns: Mapping[str, Column], listing: Array | None = None
) -> header.Layout:
    """`columns` go by their roles. `num_edges` has a count for each partition, or for each listed one."""
    listed = slice(None) if listing is None else listing
    offsets = bounds[:-1][listed]
    table = np.zeros(len(offsets), header.PARTITION)
    table["offset"] = offsets
    table["num_nodes"] = bounds[1:][listed] - offsets
    table["num_edges"] = num_edges
    topology = {role: column for role, column in columns.items() if not role.startswith(DATA)}
    data = [column for role, column in columns.items() if role.startswith(DATA)]
    return header.Layout(header.ROW_ORDERS.index(row_order), table, **topology, data=data, listing=listing)


def describe_relations(
    planner: ColumnPlanner, bounds: Mapping[str, Array], relations: Sequence[SortedRelation], options: BuildOptions
) -> list[header.Relation]:
    """`bounds` has those of all node types, in their order."""
    type_numbers = {name: number for number, name in enumerate(bounds)}
    all_cuts = {}
    for number, (edges, layouts) in enumerate(relations):
        types = {"src": edges.key[0], "dst": edges.key[2]}
        for name, layout in layouts.items():
            row, _ = ENDPOINTS[name]
            all_cuts[number, name] = planner.workspace.call(RowCuts, layout, bounds[types[row]])
    sparse = dict(zip(all_cuts, choose_sparse(list(all_cuts.values()), options.indptr, len(relations))))

    described = []
    for number, (edges, layouts) in enumerate(relations):
        src_type, relation_name, dst_type = edges.key
        num_edges = len(next(iter(layouts.values())).columns["indices"])
        node_counts = [int(bounds[src_type][-1]), int(bounds[dst_type][-1])]
        num_ids = 0 if options.edge_ids is False else edges.num_ids
        indptr_dtype, indices_dtype, ids_dtype = index_dtypes(node_counts, num_edges, num_ids, options.index_dtype)
        relation = header.Relation(
            type_numbers[src_type],
            relation_name,
            type_numbers[dst_type],
            num_edges,
            edges.num_records,
            edges.mirrored,
            {},
        )
        owner = edge_prefix(number)
        for name, layout in layouts.items():
            rows = all_cuts[number, name]
            cuts, columns = _plan_rows(planner, f"{owner}/{name}", rows, sparse[number, name], indptr_dtype)
            columns["indices"] = planner.plain(cuts, "indices", layout.columns["indices"].astype(indices_dtype))
            if "weights" in layout.columns:
                columns["weights"] = planner.plain(cuts, "weights", layout.columns["weights"])
            if "ids" in layout.columns:
                columns["edge_ids"] = planner.plain(cuts, "edge_ids", layout.columns["ids"].astype(ids_dtype))
            columns |= {DATA + data.name: data for data in planner.data(cuts, owner, layout.columns, edges.meanings)}
            row_order = options.row_order or "neighbor"
            relation.layouts[name] = layout_of(row_order, rows.bounds, np.diff(cuts.starts), columns, cuts.listing)
        described.append(relation)
    _declare_reverses(described, [edges for edges, _ in relations])
    return described


def _declare_reverses(described: Sequence[header.Relation], relations: Sequence[EdgeList]) -> None:
    """A relation whose reverse has since gone its own way names none."""
    numbers = {(edges.key, edges.reverse): number for number, edges in enumerate(relations) if edges.reverse}
    for (key, reverse), number in numbers.items():
        described[number].reverse = numbers.get((reverse, key), header.NONE)


def _plan_rows(
    planner: ColumnPlanner, prefix: str, rows: RowCuts, sparse: Array | None, dtype: DType
) -> tuple[Cuts, dict[str, Column]]:
    """How a layout's edges are cut, and its `indptr` and `rows`.

    `sparse` marks the entries of `rows` that get sparse rows. Without it, all partitions are listed.
    """
    columns = {}
    if sparse is None:
        sparse = np.zeros(len(rows.numbers), bool)
        # A partition without edges starts where the next one with edges does.
        cuts = Cuts(prefix, rows.edge_starts[rows.numbers.searchsorted(np.arange(len(rows.bounds)))])
        entries = rows.numbers
    else:
        cuts = Cuts(prefix, rows.edge_starts, rows.numbers)
        entries = np.arange(len(rows.numbers))
        num_rows = np.where(sparse, rows.num_rows, 0)
        columns["rows"] = planner.plan.add(cuts.column("rows", dtype), num_rows, lambda entry: rows.rows(entry).windows)

    def indptr(entry: int) -> Windows:
        own = int(entries.searchsorted(entry))
        return rows.indptr(own, sparse[own])

    sizes = np.zeros(len(cuts.starts) - 1, np.int64)
    sizes[entries] = np.where(sparse, rows.num_rows, rows.num_nodes) + 1
    columns["indptr"] = planner.plan.add(cuts.column("indptr", dtype), sizes, indptr)
    return cuts, columns


def describe_node_type(planner: ColumnPlanner, number: int, nodes: Nodes, bounds: Array) -> header.NodeType:
    cuts = Cuts(node_prefix(number), bounds)
    data = planner.data(cuts, cuts.prefix, nodes.data, nodes.meanings, nodes.retired)
    node_type = header.NodeType(nodes.name, nodes.count, bounds, data)
    if len(nodes.retired):
        node_type.retired = 0  # any name will do until the array is written, so that the header gets room for one
        retired = Chain([nodes.retired], np.int64)
        enter = partial(enter_field, [node_type], "retired")
        key = f"{cuts.prefix}/retired"
        planner.plan.shared.append(PlannedArray(key, retired.dtype, (len(retired),), retired.windows, enter))
    if nodes.ids is not None:
        node_type.ids = _id_map(planner, cuts, nodes.ids)
        if nodes.order is not None:
            node_type.ids.order = planner.plain(cuts, "ids/order", nodes.order)
    return node_type


def _id_map(planner: ColumnPlanner, cuts: Cuts, ids: Ids) -> header.IdMap:
    offsets = ids.offsets
    if offsets is None:
        return header.IdMap(header.ID_KINDS.index("integer"), planner.plain(cuts, "ids/values", ids.values))
    values, local = planner.ragged(cuts, ("ids/values", "ids/offsets"), offsets, ids.values)
    return header.IdMap(header.ID_KINDS.index(ids.kind), values, local)
