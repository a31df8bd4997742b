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


def labels(*texts: str) -> m.Array:
    return m.array("".join(text + "\0" for text in texts).encode())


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
    return m.NodeType(name, bounds[-1], bounds, columns, None if ids is None else _id_map(groups, ids, kind, id_dtype))


def _id_map(groups: list[range], ids: Sequence[Any], kind: int, dtype: int) -> m.IdMap:
    texts = [text if isinstance(text, bytes) else str(text).encode() for text in ids]
    ranked = sorted(range(len(ids)), key=(texts if kind == m.TEXT else ids).__getitem__)
    order = None if ranked == sorted(ranked) else Values(ranked, m.INT64).column(groups)
    if kind == m.INTEGER:
        return m.IdMap(kind, Values(ids, dtype).column(groups), None, order)
    owned = [texts[group.start : group.stop] for group in groups]
    values = [m.array(b"".join(own)) if own else None for own in owned]
    offsets = [m.array([0, *accumulate(map(len, own))], m.INT64) if own else None for own in owned]
    return m.IdMap(kind, m.Column(m.UINT8, values), m.Column(m.INT64, offsets), order)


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
        bounds = types[self.dst_type if side == "csc" else self.src_type].bounds
        rows = [pair[side == "csc"] for pair in self.pairs]
        neighbors = [pair[side != "csc"] for pair in self.pairs]
        within = self.data["time"].rows if self.row_order == m.TIME else neighbors
        ids = self.ids.rows if self.ids else range(len(rows))
        ordered = self.row_order in (m.NEIGHBOR, m.TIME)
        ranked = sorted(range(len(rows)), key=lambda i: (rows[i], within[i], ids[i]) if ordered else (rows[i],))
        spans = list(pairwise(bounds))
        groups = [[i for i in ranked if first <= rows[i] < end] for first, end in spans]
        indptr = [
            m.array([sum(rows[i] < node for i in group) for node in range(first, end + 1)], self.indptr_dtype)
            if group
            else None
            for (first, end), group in zip(spans, groups)
        ]
        return m.Layout(
            self.row_order,
            [m.Partition(first, end - first, len(group)) for (first, end), group in zip(spans, groups)],
            m.Column(self.indptr_dtype, indptr),
            Values(neighbors, self.index_dtype).column(groups),
            self.weights.column(groups) if self.weights else None,
            self.ids.column(groups) if self.ids else None,
            [values.column(groups, name) for name, values in self.data.items()],
            [[self.pairs[i] for i in group] for group in groups],
        )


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
        column.arrays = [stored if keep else None for stored, keep in zip(column.arrays, kept)]
    return cut


def stored_as(whole: m.Graph, **storage: Any) -> m.Graph:
    """A copy whose arrays all have some storage fields."""
    changed = copy.deepcopy(whole)
    for stored in changed.arrays().values():
        vars(stored).update(storage)
    return changed
