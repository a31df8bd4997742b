"""A layout of a file as kernels see it: a table of addresses, with an entry per partition."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._arrays import Array, groups, partition_of
from gformat._container.allocation import keep_freed_memory
from gformat._draws.edges import Values
from gformat._graph.columns import StoredColumn
from gformat._graph.graph import Graph
from gformat._graph.layouts import Layout
from gformat._graph.relations import Relation
from gformat._messages import format_size
from gformat._rows import mapped_kernels as kernels
from gformat.errors import UsageError

_log = logging.getLogger("gformat")


def as_relation(graph: Any) -> Relation:
    if not isinstance(graph, (Graph, Relation)):
        raise UsageError(f"expected an open graph or one of its relations, but got a {type(graph).__name__}")
    return graph._relation if isinstance(graph, Graph) else graph


def is_mapped(column: StoredColumn) -> bool:
    """Whether every array at hand can be used in place."""
    if "mapped" not in column.kept:
        column.kept["mapped"] = all(column.filled(p).mapped for p in np.flatnonzero(column.available).tolist())
    return column.kept["mapped"]


def addresses(column: StoredColumn) -> Array:
    """Where each partition's array starts. Arrays that are not mapped are read into memory, once per open graph."""
    if "addresses" not in column.kept:
        arrays = {p: column.whole(p) for p in np.flatnonzero(column.available).tolist()}
        table = np.where(column.parts.present & (np.diff(column.starts) == 0), 0, kernels.ABSENT)
        table[list(arrays)] = [array.ctypes.data for array in arrays.values()]
        column.kept.setdefault("addresses", (table, arrays))
    return column.kept["addresses"][0]


def warn_of_copies(columns: list[StoredColumn]) -> None:
    copied = [column for column in columns if not is_mapped(column)]
    if not copied or copied[0].parts.warned:
        return
    parts = copied[0].parts
    parts.warned = True
    arrays = [column.filled(p) for column in copied for p in np.flatnonzero(column.available).tolist()]
    _log.warning(
        "%s is compressed or not mapped, so each process that samples from it holds its own %s of topology; "
        "to share one copy, open a raw local file: gformat convert %s raw.gf",
        parts.name,
        format_size(sum(len(array) * array.row_bytes for array in arrays)),
        parts.containers[0].name,
    )


def take(column: StoredColumn, rows: Array, empty: Callable[..., Array] = np.empty) -> Array:
    """A column's rows at checked positions. From a compressed column, it decodes only the blocks that they lie in."""
    if "addresses" not in column.kept and not is_mapped(column):
        return column.take(rows)
    out, rows = empty((len(rows), *column.row_shape), column.dtype), np.require(rows, np.int64, ["C", "W"])
    bounds = np.require(column.starts, None, ["C", "W"])
    absent = kernels.gather_rows(
        bounds, addresses(column), column.row_bytes, rows, np.empty_like(rows), out.ctypes.data
    )
    if absent >= 0:
        column.array(absent)  # raises, and says why it is absent
    return out


@dataclass(frozen=True)
class Rows:
    """The rows of some nodes in one layout."""

    layout: Layout
    nodes: Array
    partitions: Array
    starts: Array  # within the partition
    degrees: Array

    @staticmethod
    def of(layout: Layout, nodes: Array) -> Rows:
        """`nodes` are checked node numbers."""
        nodes, out = np.require(nodes, np.int64, ["C", "W"]), np.empty((3, len(nodes)), np.int64)
        if "rows" not in (kept := layout._indptr.kept):
            keep_freed_memory()
            kept["rows"] = layout._rows.bounds.copy(), addresses(layout._indptr), np.diff(layout._starts)
        if kernels.locate_rows(*kept["rows"], layout._indptr.dtype.itemsize, nodes, out):
            partition, _, _ = out[:, first := int((out[2] < 0).argmax())].tolist()
            layout._parts.require(partition)
            raise layout._damaged("I1", partition, int(nodes[first] - layout._rows.bounds[partition]))
        return Rows(layout, nodes, *out)

    def values(self, column: StoredColumn) -> Values:
        table = addresses(column)[self.partitions]
        if column.header.tag and len(absent := self.partitions[table == kernels.ABSENT]):
            column.array(int(absent[0]))
        return Values(table + self.starts * column.dtype.itemsize, column.dtype)

    def positions(self, rows: Array, picks: Array) -> Array:
        """The places of some edges in the whole layout."""
        return (self.layout._starts[self.partitions] + self.starts)[rows] + picks

    def neighbors(self, rows: Array, picks: Array) -> Array:
        out, valid = self._gather(self.layout._indices, rows, picks, self.layout._neighbors.num_nodes)
        if not valid:
            row = rows[((out < 0) | (out >= self.layout._neighbors.num_nodes)).argmax()]
            partition = int(self.partitions[row])
            raise self.layout._damaged("I2", partition, int(self.nodes[row] - self.layout._rows.bounds[partition]))
        return out

    def edge_ids(self, rows: Array, picks: Array) -> Array | None:
        if self.layout._edge_ids is None:
            return None
        header = self.layout._relation._header
        out, valid = self._gather(self.layout._edge_ids, rows, picks, header.num_records << header.mirrored)
        if not valid:
            raise self.layout._damaged("I3")
        return out

    def find(self, column: StoredColumn, wanted: Array, ordered: bool) -> Array:
        """A place in each row where the column has that row's wanted number, or -1."""
        out, wanted = np.empty(len(wanted), np.int64), np.require(wanted, np.int64, ["C", "W"])
        kernels.find_in_rows(self.values(column).addresses, self.degrees, column.dtype.itemsize, ordered, wanted, out)
        return out

    def _gather(self, column: StoredColumn, rows: Array, picks: Array, limit: int) -> tuple[Array, bool]:
        out = np.empty(len(rows), np.int64)
        return out, kernels.gather_picks(self.values(column).addresses, column.dtype.itemsize, rows, picks, limit, out)


def has_edges(relation: Relation, src: Array, dst: Array) -> Array:
    """Whether each pair of checked nodes is an edge."""
    layout = relation.partitions
    nodes, wanted = (dst, src) if layout._name == "csc" else (src, dst)
    return Rows.of(layout, nodes).find(layout._indices, wanted, layout._row_order == "neighbor") >= 0


def edges_at(layout: Layout, positions: Array) -> tuple[Array, Array]:
    """The sources and destinations of the edges at some checked places in the whole layout."""
    nodes, picks = np.empty((2, len(positions)), np.int64)
    for partition, chosen in groups(partition_of(layout._starts, positions)):
        layout._checked_indptr(partition)
        addresses(layout._indptr)
        indptr = layout._indptr.kept["addresses"][1][partition]
        local = positions[chosen] - layout._starts[partition]
        rows = indptr.searchsorted(local.astype(indptr.dtype), "right") - 1
        nodes[chosen], picks[chosen] = rows + layout._rows.bounds[partition], local - indptr[rows]
    neighbors = Rows.of(layout, nodes).neighbors(np.arange(len(nodes)), picks)
    return (neighbors, nodes) if layout._name == "csc" else (nodes, neighbors)
