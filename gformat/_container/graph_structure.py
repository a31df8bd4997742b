"""The rules on the graph's part of the header (spec.md, section 6)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gformat._arrays import Array
from gformat._container.dtypes import CODES, NAMES
from gformat._container.faults import broken, refuse
from gformat._container.header import (
    ID_KINDS,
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
)
from gformat._container.structure import MAX_ITEMS, count_items

_INT32, _INT64, _UINT8 = CODES["int32"], CODES["int64"], CODES["uint8"]
_INDEX = (_INT32, _INT64)
_SIGNED = (CODES["int8"], CODES["int16"], *_INDEX)


class _Expected(NamedTuple):
    """What the specification's table of columns says of one."""

    what: str
    column: Column
    rows: Array
    dtypes: tuple[int, ...] | None = None  # None allows any
    is_data: bool = False
    exact_rows: bool = True  # otherwise `rows` only tells 0 from more


def check_graph(header: Header) -> None:
    count = header.num_partitions
    if not 1 <= count <= MAX_PARTITIONS or len(header.present) != count or header.present.tobytes().strip(b"\0\1"):
        raise broken("G1", f"there are {count} partitions (1 to {MAX_PARTITIONS}), each to be marked by a 0 or 1")
    _check_node_types(header)
    _check_relations(header)
    expected = list(_expected_columns(header))
    for check in (_check_types, _check_numbers, _check_presence, _check_arrays):
        for column in expected:
            check(header, column)
    _check_data(header, [column for column in expected if column.is_data])


def _check_node_types(header: Header) -> None:
    names = [node_type.name for node_type in header.node_types]
    if not names or not all(names) or len(set(names)) < len(names):
        raise broken("G2", f"the node types need distinct names that are not empty, but are {names[:20]}")
    for node_type in header.node_types:
        bounds, total = node_type.bounds, node_type.num_nodes
        if len(bounds) != header.num_partitions + 1 or bounds[0] or int(bounds[-1]) != total or total > MAX_NODES:
            raise broken("G3", f"the bounds of {node_type.name!r} do not run from 0 to its {total} nodes: {bounds}")
        if np.count_nonzero(bounds[1:] < bounds[:-1]):
            raise broken("G3", f"the bounds of {node_type.name!r} fall: {bounds}")


def _layouts(header: Header) -> Iterator[tuple[str, Layout, NodeType, int]]:
    for relation in header.relations:
        for name, layout in relation.layouts.items():
            yield f"{name} of {relation.name!r}", layout, header.node_types[relation.row_type(name)], relation.num_edges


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
    for what, layout, node_type, _ in _layouts(header):
        parts, bounds = layout.partitions, node_type.bounds
        if len(parts) != header.num_partitions:
            raise broken("G6", f"the {what} has {len(parts)} partitions, not {header.num_partitions}")
        bad = (parts["offset"] != bounds[:-1]) | (parts["num_nodes"] != bounds[1:] - bounds[:-1])
        _refuse("G6", bad, f"the {what} does not follow the bounds of {node_type.name!r}")
    for what, layout, _, num_edges in _layouts(header):
        edges = layout.partitions["num_edges"]
        if (total := sum(edges.tolist())) != num_edges:
            raise broken("G7", f"the partitions of the {what} have {total} edges, but the relation has {num_edges}")
        _refuse("G7", (layout.partitions["num_nodes"] == 0) & (edges != 0), f"the {what} has edges without nodes")
    for relation in header.relations:
        if max(relation.num_edges, relation.num_records) > MAX_EDGES:
            raise broken("G7", f"the relation {relation.name!r} has more than 2^61 edges or records")


def _refuse(rule: str, bad: Array, message: str) -> None:
    refuse(rule, bad, lambda _: message, partitions=True)


def _expected_columns(header: Header) -> Iterator[_Expected]:
    for node_type in header.node_types:
        rows, of = node_type.bounds[1:] - node_type.bounds[:-1], f"of {node_type.name!r}"
        yield from (_Expected(f"data {c.name!r} {of}", c, rows, is_data=True) for c in node_type.data)
        ids = node_type.ids
        if not ids or ids.kind >= len(ID_KINDS):
            continue
        if (ID_KINDS[ids.kind] == "integer") != (ids.offsets is None):
            raise broken("G8", f"the {ID_KINDS[ids.kind]} ids {of} {'have' if ids.offsets else 'lack'} offsets")
        if ids.offsets:
            yield _Expected(f"id values {of}", ids.values, rows, (_UINT8,), exact_rows=False)
            yield _Expected(f"id offsets {of}", ids.offsets, rows + (rows != 0), (_INT64,))
        else:
            yield _Expected(f"id values {of}", ids.values, rows, (_INT64, CODES["uint64"]))
        if ids.order:
            yield _Expected(f"id order {of}", ids.order, rows, (_INT64,))
    for what, layout, _, _ in _layouts(header):
        edges, of = layout.partitions["num_edges"], f"of the {what}"
        rows = (layout.partitions["num_nodes"] + np.uint64(1)) * (edges != 0)
        yield _Expected(f"indptr {of}", layout.indptr, rows, (_INT64,) if layout.indices.dtype == _INT64 else _INDEX)
        yield _Expected(f"indices {of}", layout.indices, edges, _INDEX)
        if layout.weights:
            yield _Expected(f"weights {of}", layout.weights, edges)
        if layout.edge_ids:
            yield _Expected(f"edge ids {of}", layout.edge_ids, edges, _INDEX)
        yield from (_Expected(f"data {c.name!r} {of}", c, edges, is_data=True) for c in layout.data)


def _check_types(header: Header, expected: _Expected) -> None:
    dtype, shape = expected.column.dtype, expected.column.row_shape
    bad_shape = shape and (not expected.is_data or len(shape) >= MAX_DIMS or count_items(shape) >= MAX_ITEMS)
    if bad_shape or (expected.dtypes and dtype not in expected.dtypes):
        name = NAMES[dtype] if dtype < len(NAMES) else dtype
        raise broken("G9", f"the {expected.what} cannot have the dtype {name} and the row shape {shape[:20]}")


def _check_numbers(header: Header, expected: _Expected) -> None:
    arrays = expected.column.arrays
    if len(arrays) != header.num_partitions:
        raise broken("G10", f"the {expected.what} lists {len(arrays)} arrays for {header.num_partitions} partitions")
    _refuse("G10", (arrays != NONE) & (arrays >= len(header.names)), f"the {expected.what} refers to no name")


def _check_presence(header: Header, expected: _Expected) -> None:
    stored, filled = expected.column.arrays != NONE, expected.rows != 0
    optional = expected.is_data and expected.column.tag
    bad = stored & ~filled if optional else stored != (filled & (header.present != 0))
    _refuse("G11", bad, f"the {expected.what} is stored where it should not be, or missing where it should")


def _check_arrays(header: Header, expected: _Expected) -> None:
    column = expected.column
    stored = column.arrays != NONE
    names = header.names.take(column.arrays[stored])
    bad = (names["dtype"] != column.dtype) | (names["num_dims"] != 1 + len(column.row_shape))
    if len(names) and not np.count_nonzero(bad):
        first = names["dim_offset"].astype(np.int64)
        bad = header.dims[first] != expected.rows[stored] if expected.exact_rows else header.dims[first] == 0
        for axis, dim in enumerate(column.row_shape, 1):
            bad |= header.dims[first + axis] != np.uint64(dim)
    stored[stored] = bad
    _refuse("G12", stored, f"an array does not have the dtype and shape of the {expected.what}")


def _check_data(header: Header, data: list[_Expected]) -> None:
    for owner in header.owners():
        names = [column.name for column in owner.data]
        if not all(names) or len(set(names)) < len(names):
            raise broken("G13", f"data columns need distinct names that are not empty, but are {names[:20]}")
    for what, column, *_ in data:
        if column.labels != NONE and not (
            column.labels < len(header.names)
            and column.dtype in _SIGNED
            and header.names["dtype"][column.labels] == _UINT8
            and len(header.shape(column.labels)) == 1
        ):
            raise broken("G14", f"the {what} has labels that are not bytes, or codes that are not signed integers")
    for relation in header.relations:
        if len({_signature(layout) for layout in relation.layouts.values()}) > 1:
            raise broken("G15", f"the two layouts of {relation.name!r} have different columns")
    for what, layout, _, _ in _layouts(header):
        timed = any(column.name == "time" and not column.row_shape for column in layout.data)
        if layout.row_order == ROW_ORDERS.index("time") and not timed:
            raise broken("G16", f"the {what} is ordered by time, but has no data column `time` of single values")


def _signature(layout: Layout) -> tuple[object, ...]:
    data = tuple((column.name, column.dtype, column.row_shape) for column in layout.data)
    return layout.weights and layout.weights.dtype, layout.edge_ids is None, data
