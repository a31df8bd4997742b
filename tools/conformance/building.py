"""Makes valid models from lists of edges, values and ids."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tools.conformance import model as m


@dataclass
class Values:
    """A row for each node or edge, and the other fields of its column."""

    rows: Any
    dtype: int
    fields: dict[str, Any] = field(default_factory=dict)

    def to_numpy(self) -> np.ndarray:
        return np.array(self.rows, m.DTYPES[self.dtype])

    def column(self, groups: Sequence[Sequence[int]], name: str = "") -> m.Column:
        """The column whose partition p has the rows `groups[p]`."""
        rows = self.to_numpy()
        arrays = [m.array(rows[list(group)], self.dtype) if len(group) else None for group in groups]
        return m.Column(self.dtype, arrays, rows.shape[1:], name, **self.fields)


@dataclass
class RaggedValues(Values):
    """Each row is a `str`, `bytes`, or a list of values of the shape `row_shape`."""

    kind: int = m.LISTS
    row_shape: tuple[int, ...] = ()

    def column(self, groups: Sequence[Sequence[int]], name: str = "") -> m.Column:
        rows = [list(row.encode() if isinstance(row, str) else row) for row in self.rows]
        column = m.Column(self.dtype, [], self.row_shape, name, kind=self.kind, offsets=[], **self.fields)
        assert column.offsets is not None
        for group in groups:
            values = offsets = None
            if len(group):
                items = np.array([value for row in group for value in rows[row]], m.DTYPES[self.dtype])
                values = m.array(items.reshape(len(items), *self.row_shape), self.dtype)
                offsets = m.array([0, *accumulate(len(rows[row]) for row in group)], m.INT64)
            column.arrays.append(values)
            column.offsets.append(offsets)
        return column


def texts(rows: Sequence[str | bytes], kind: int = m.TEXTS, **fields: Any) -> RaggedValues:
    return RaggedValues(rows, m.UINT8, fields, kind)


def labels(*words: str) -> m.Array:
    return m.array("".join(text + "\0" for text in words).encode())


def node_type(
    bounds: list[int],
    name: str = "node",
    data: Mapping[str, Values] | None = None,
    ids: Sequence[Any] | None = None,
    kind: int = m.INTEGER,
    id_dtype: int = m.INT64,
) -> m.NodeType:
    groups = [range(first, end) for first, end in pairwise(bounds)]
    columns = [values.column(groups, key) for key, values in (data or {}).items()]
    result = m.NodeType(name, bounds[-1], bounds, columns)
    if ids is not None:
        result.ids = _id_map(groups, ids, kind, id_dtype)
    return result


def _id_map(groups: list[range], ids: Sequence[Any], kind: int, dtype: int) -> m.IdMap:
    encoded = [text if isinstance(text, bytes) else str(text).encode() for text in ids]
    sort_keys = encoded if kind == m.TEXT else ids
    ranked = sorted(range(len(ids)), key=sort_keys.__getitem__)
    order = None
    if ranked != sorted(ranked):
        order = Values(ranked, m.INT64).column(groups)
    if kind == m.INTEGER:
        return m.IdMap(kind, Values(ids, dtype).column(groups), None, order)
    values = m.Column(m.UINT8, [None] * len(groups))
    offsets = m.Column(m.INT64, [None] * len(groups))
    for p, group in enumerate(groups):
        own = encoded[group.start : group.stop]
        if own:
            values.arrays[p] = m.array(b"".join(own))
            offsets.arrays[p] = m.array([0, *accumulate(map(len, own))], m.INT64)
    return m.IdMap(kind, values, offsets, order)


@dataclass
class Edges:
    """A relation's input. Edge i is `pairs[i]`, and has row i of the weights, ids and data."""

    pairs: Sequence[tuple[int, int]]
    layouts: Sequence[str] = ("csc",)
    name: str = "edge"
    src_type: int = 0
    dst_type: int = 0
    weights: Values | None = None
    ids: Values | None = None
    data: Mapping[str, Values] = field(default_factory=dict)
    row_order: int = m.NEIGHBOR
    index_dtype: int = m.INT32
    indptr_dtype: int = m.INT32
    num_records: int | None = None
    mirrored: bool = False

    def relation(self, types: list[m.NodeType]) -> m.Relation:
        count = len(self.pairs)
        records = count if self.num_records is None else self.num_records
        layouts = {side: self._layout(side, types) for side in self.layouts}
        return m.Relation(self.src_type, self.name, self.dst_type, count, records, self.mirrored, **layouts)

    def _layout(self, side: str, types: list[m.NodeType]) -> m.Layout:
        sources = [src for src, _ in self.pairs]
        destinations = [dst for _, dst in self.pairs]
        if side == "csc":
            return self._compressed(destinations, sources, types[self.dst_type].bounds)
        return self._compressed(sources, destinations, types[self.src_type].bounds)

    def _compressed(self, rows: list[int], neighbors: list[int], bounds: list[int]) -> m.Layout:
        ranked = self._stored_order(rows, neighbors)
        groups = []
        partitions = []
        indptr = m.Column(self.indptr_dtype, [None] * (len(bounds) - 1))
        for p, (first, end) in enumerate(pairwise(bounds)):
            group = [edge for edge in ranked if first <= rows[edge] < end]
            groups.append(group)
            partitions.append(m.Partition(first, end - first, len(group)))
            if group:
                starts = [len([edge for edge in group if rows[edge] < node]) for node in range(first, end + 1)]
                indptr.arrays[p] = m.array(starts, self.indptr_dtype)
        layout = m.Layout(self.row_order, partitions, indptr, Values(neighbors, self.index_dtype).column(groups))
        if self.weights:
            layout.weights = self.weights.column(groups)
        if self.ids:
            layout.edge_ids = self.ids.column(groups)
        layout.data = [values.column(groups, name) for name, values in self.data.items()]
        layout.input_edges = [[self.pairs[edge] for edge in group] for group in groups]
        return layout

    def _stored_order(self, rows: list[int], neighbors: list[int]) -> list[int]:
        edges = range(len(rows))
        if self.row_order not in (m.NEIGHBOR, m.TIME):
            return sorted(edges, key=rows.__getitem__)
        within_row = self.data["time"].rows if self.row_order == m.TIME else neighbors
        ids = self.ids.rows if self.ids else edges
        return sorted(edges, key=lambda edge: (rows[edge], within_row[edge], ids[edge]))


def graph(types: m.NodeType | list[m.NodeType], *edges: Edges, **fields: Any) -> m.Graph:
    types = types if isinstance(types, list) else [types]
    return m.Graph(types, [each.relation(types) for each in edges], [1] * (len(types[0].bounds) - 1), **fields)


def part(whole: m.Graph, present: list[int], tagged: list[int] | None = None) -> m.Graph:
    """A copy with only some partitions. `tagged` marks those that it keeps of the columns with a tag."""
    cut = replace(copy.deepcopy(whole), present=present)
    listed = {column: layout.listed for layout in cut.layouts() if layout.rows for column in layout.columns().values()}
    for _, column in cut.columns():
        kept = tagged if column.tag and tagged is not None else present
        if column in listed:
            kept = [kept[p] for p in listed[column] or ()]
        column.keep([p if keep else None for p, keep in enumerate(kept)])
    return cut


def stored_as(whole: m.Graph, **storage: Any) -> m.Graph:
    """A copy whose arrays all have some storage fields."""
    changed = copy.deepcopy(whole)
    for stored in changed.arrays().values():
        vars(stored).update(storage)
    return changed
