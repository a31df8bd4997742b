"""The rules on the graph's part of the header (spec.md, section 6), but for G8 to G12 and G21 to G24.

A file can have thousands of relations, so the partitions of all layouts are checked as one table.
"""

from __future__ import annotations

import math

import numpy as np

from gformat._container.column_structure import LayoutTable, check_columns
from gformat._container.declared_structure import check_collection, check_declarations, check_ragged_columns
from gformat._container.dtypes import CODES
from gformat._container.faults import any_true, broken
from gformat._container.header import (
    MAX_DIMS,
    MAX_EDGES,
    MAX_NODES,
    MAX_PARTITIONS,
    NONE,
    ROW_ORDERS,
    Column,
    Header,
    Layout,
    NodeType,
    Quantization,
)
from gformat._runtime.arrays import Array

_FEW = 256  # counts that Python adds sooner than NumPy starts up
_SIGNED = tuple(CODES[name] for name in ("int8", "int16", "int32", "int64"))


def check_graph(header: Header) -> None:
    count = header.num_partitions
    if not 1 <= count <= MAX_PARTITIONS or len(header.present) != count or header.present.tobytes().strip(b"\0\1"):
        raise broken("G1", f"there are {count} partitions (1 to {MAX_PARTITIONS}), each to be marked by a 0 or 1")
    _check_node_types(header)
    _check_relations(header)
    layouts = _layout_table(header)
    _check_edge_counts(header, layouts)
    check_columns(header, layouts)
    _check_data(header)
    _check_quantizations(header)
    for node_type in header.node_types:
        _check_retired(header, node_type)
    check_ragged_columns(header)
    check_declarations(header)
    check_collection(header)


def _check_node_types(header: Header) -> None:
    names = [node_type.name for node_type in header.node_types]
    if not names or not all(names) or len(set(names)) < len(names):
        raise broken("G2", f"the node types need distinct names that are not empty, but are {names[:20]}")
    for node_type in header.tables:
        bounds = node_type.bounds
        total = node_type.num_nodes
        if len(bounds) != header.num_partitions + 1 or bounds[0] or int(bounds[-1]) != total or total > MAX_NODES:
            raise broken("G3", f"the bounds of {node_type.name!r} do not run from 0 to its {total} nodes: {bounds}")
        if any_true(bounds[1:] < bounds[:-1]):
            raise broken("G3", f"the bounds of {node_type.name!r} fall: {bounds}")


def _check_relations(header: Header) -> None:
    seen = set()
    for relation in header.relations:
        key = (relation.src_type, relation.name, relation.dst_type)
        if max(relation.src_type, relation.dst_type) >= len(header.node_types) or not relation.name or key in seen:
            raise broken("G4", f"the relation {key} is repeated, has no name, or refers to no node type")
        seen.add(key)
    for relation in header.relations:
        if not relation.layouts:
            raise broken("G5", f"the relation {relation.name!r} has no layout")


def _layout_table(header: Header) -> LayoutTable:
    """Joins the partitions of all layouts, with rules G17 and G6."""
    count = header.num_partitions
    titles = []
    layouts = []
    row_types = []
    for relation in header.relations:
        for name, layout in relation.layouts.items():
            titles.append(f"the {name} of {relation.name!r}")
            layouts.append(layout)
            row_types.append(relation.row_type(name))
    for title, layout in zip(titles, layouts):
        if layout.listing is not None:
            _check_listing(title, layout, layout.listing, count)
    for title, layout in zip(titles, layouts):
        listed = count if layout.listing is None else len(layout.listing)
        if len(layout.entries) != listed:
            raise broken("G6", f"{title} describes {len(layout.entries)} partitions, not {listed}")

    table = LayoutTable(titles, layouts, count)
    all_bounds = np.concatenate([node_type.bounds for node_type in header.node_types])
    positions = (np.array(row_types, np.int64) * (count + 1)).repeat(table.sizes) + table.numbers
    firsts = all_bounds[positions]
    bad = (table.entries["offset"] != firsts) | (table.entries["num_nodes"] != all_bounds[positions + 1] - firsts)
    table.refuse("G6", bad, "does not follow the bounds of its rows' node type")
    return table


def _check_listing(title: str, layout: Layout, numbers: Array, count: int) -> None:
    if not layout.rows:
        raise broken("G17", f"{title} lists some partitions, but has no `rows`")
    if len(numbers) and (numbers[-1] >= count or any_true(numbers[1:] <= numbers[:-1])):
        raise broken("G17", f"{title} lists partitions that do not ascend below {count}: {numbers}")


def _check_edge_counts(header: Header, table: LayoutTable) -> None:
    for relation in header.relations:
        for name, layout in relation.layouts.items():
            total = _exact_sum(layout.entries["num_edges"])
            if total != relation.num_edges:
                raise broken(
                    "G7",
                    f"the partitions of the {name} of {relation.name!r} have {total} edges, "
                    f"but the relation has {relation.num_edges}",
                )
        if max(relation.num_edges, relation.num_records) > MAX_EDGES:
            raise broken("G7", f"the relation {relation.name!r} has more than 2^61 edges or records")
    bad = (table.entries["num_nodes"] == 0) & (table.entries["num_edges"] != 0)
    table.refuse("G7", bad, "has edges without nodes")


def _exact_sum(counts: Array) -> int:
    """NumPy's sum would wrap, unless every count is small. Python's never does, and is the quicker for a few."""
    if len(counts) > _FEW and int(counts.max()) < 2**64 // len(counts):
        return int(counts.sum())
    return sum(counts.tolist())


def _is_list(header: Header, name: int, dtype: str) -> bool:
    """Whether a name exists, and is an array of one dimension with some dtype."""
    return name < len(header.names) and header.names["dtype"][name] == CODES[dtype] and len(header.shape(name)) == 1


def _check_data(header: Header) -> None:
    for owner in header.owners():
        if not owner.data:
            continue
        names = [column.name for column in owner.data]
        if not all(names) or len(set(names)) < len(names):
            raise broken("G13", f"data columns need distinct names that are not empty, but are {names[:20]}")
    for column in header.data_columns():
        if column.labels != NONE and not (column.dtype in _SIGNED and _is_list(header, column.labels, "uint8")):
            raise broken(
                "G14", f"the data {column.name!r} has labels that are not bytes, or codes that are not signed integers"
            )
    for name, csc, csr in header.twin_layouts():
        if _signature(csc) != _signature(csr):
            raise broken("G15", f"the two layouts of {name!r} have different columns")
    by_time = ROW_ORDERS.index("time")
    for relation in header.relations:
        for name, layout in relation.layouts.items():
            if layout.row_order == by_time and not any(map(_can_order_rows, layout.data)):
                raise broken(
                    "G16",
                    f"the {name} of {relation.name!r} is ordered by time, "
                    "but has no data column `time` of single values",
                )


def _can_order_rows(column: Column) -> bool:
    return column.name == "time" and not column.row_shape and not column.kind


def _signature(layout: Layout) -> tuple[object, ...]:
    data = tuple((column.name, column.dtype, column.row_shape, column.kind) for column in layout.data)
    return layout.weights and layout.weights.dtype, layout.edge_ids is None, data


def _check_quantizations(header: Header) -> None:
    for column in header.data_columns():
        if column.quantization and (fault := _quantization_fault(column, column.quantization)):
            raise broken("G18", f"the quantized data {column.name!r} {fault}")
    for name, csc, csr in header.twin_layouts():
        for twins in zip(csc.data, csr.data):
            if len({column.quantization and column.quantization.signature() for column in twins}) > 1:
                raise broken("G19", f"the two layouts of {name!r} quantize {twins[0].name!r} differently")


def _quantization_fault(column: Column, quantization: Quantization) -> str | None:
    bits = quantization.bits
    if bits not in (4, 8):
        return f"has codes of {bits} bits, not 8 or 4"
    if len(quantization.row_shape) >= MAX_DIMS:
        return f"has rows of {len(quantization.row_shape)} dimensions, above the limit of {MAX_DIMS - 1}"
    channels = math.prod(quantization.row_shape)
    if not 0 < channels == len(quantization.offsets) == len(quantization.scales):
        return f"has {channels} channels, {len(quantization.offsets)} offsets and {len(quantization.scales)} scales"
    if not (np.isfinite(quantization.offsets).all() and np.isfinite(quantization.scales).all()):
        return "has an offset or a scale that is not finite"
    counts = quantization.num_literals
    if len(counts) not in (0, channels) or int(counts.max(initial=0)) >= 1 << bits:
        return f"needs a count of literals below {1 << bits} for each of its {channels} channels, or for none"
    if int(counts.sum()) != len(quantization.literals):
        return f"counts {counts.sum()} literals, but has {len(quantization.literals)}"
    row_bytes = (channels * bits + 7) // 8
    if column.dtype != CODES["uint8"] or column.row_shape != (row_bytes,):
        return f"is not stored as rows of {row_bytes} bytes"
    return None


def _check_retired(header: Header, node_type: NodeType) -> None:
    name = node_type.retired
    if name == NONE:
        return
    if not (_is_list(header, name, "int64") and 1 <= header.shape(name)[0] <= node_type.num_nodes):
        raise broken(
            "G20", f"the retired nodes of {node_type.name!r} are not a list of 1 to {node_type.num_nodes} int64 numbers"
        )
    ids = node_type.ids
    if ids and ids.is_known and not ids.order:
        raise broken("G20", f"{node_type.name!r} has retired nodes, but its ids have no `order`")
