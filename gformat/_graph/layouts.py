"""One layout of a relation, and its partitions."""

from __future__ import annotations

import bisect
import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from gformat._arguments import import_extra
from gformat._arrays import Array, as_numbers, groups, partition_of, read_only, without_half_floats
from gformat._container import header
from gformat._container.stored_array import WINDOW, StoredArray
from gformat._graph.columns import LazyMapping, StoredColumn, data_columns
from gformat._messages import counted, invalid_file
from gformat.errors import Fault, FormatError, OutOfRangeError

if TYPE_CHECKING:
    from gformat._graph.relations import Relation


class Layout(Sequence["Partition"]):
    """The partitions of a relation in one layout, by their numbers in the whole graph."""

    def __init__(self, relation: Relation, name: str) -> None:
        self._relation, self._parts, self._name = relation, relation._parts, name
        self._header = relation._header.layouts[name]
        ends = (relation._dst, relation._src)
        self._rows, self._neighbors = ends if name == "csc" else ends[::-1]
        self._starts = np.zeros(len(self) + 1, np.int64)  # of each partition's edges
        np.cumsum(self._header.partitions["num_edges"].view(np.int64), out=self._starts[1:])
        self._indptr, self._indices = self._column("indptr"), self._column("indices")
        self._weights = self._column("weights") if self._header.weights else None
        self._edge_ids = self._column("edge_ids") if self._header.edge_ids else None
        self._checked: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._relation, self._name)

    def __repr__(self) -> str:
        return f"<{counted(len(self), self._name + ' partition')} of {self._relation.key}>"

    def __len__(self) -> int:
        return len(self._header.partitions)

    def __iter__(self) -> Iterator[Partition]:
        return (self[number] for number in range(len(self)))

    @overload
    def __getitem__(self, number: int) -> Partition: ...
    @overload
    def __getitem__(self, number: slice) -> list[Partition]: ...
    def __getitem__(self, number: int | slice) -> Partition | list[Partition]:
        if isinstance(number, slice):
            return [self[i] for i in range(len(self))[number]]
        if not -len(self) <= operator.index(number) < len(self):
            raise OutOfRangeError(f"there is no partition {number}: they are numbered 0 to {len(self) - 1}")
        return Partition(self, int(number) % len(self))

    def _find(self, file: header.Header) -> header.Layout:
        return file.relations[self._relation._number].layouts[self._name]

    def _column(self, name: str) -> StoredColumn:
        return StoredColumn(self._parts, lambda file: getattr(self._find(file), name), self._starts)

    @cached_property
    def _data(self) -> dict[str, StoredColumn]:
        return data_columns(self._parts, self._find, self._starts)

    @property
    def _row_order(self) -> str:
        known = self._header.row_order < len(header.ROW_ORDERS)
        return header.ROW_ORDERS[self._header.row_order if known else 0]

    def _damaged(self, rule: str, partition: int | None = None, row: int | None = None) -> FormatError:
        what = {
            "I1": "indptr does not rise from 0 to the edge count",
            "I2": "indices hold a node that does not exist",
            "I3": "an edge id is out of range",
        }
        message = f"in the {self._name} of {self._relation.key[1]!r}, {what[rule]}; run `gformat validate`"
        return invalid_file(self._parts.name, Fault(rule, message, partition=partition, row=row))

    def _checked_indices(self, indices: Array, partition: int | None = None) -> Array:
        if len(indices) and not 0 <= int(indices.min()) <= int(indices.max()) < self._neighbors.num_nodes:
            raise self._damaged("I2", partition)
        return indices

    def _checked_indptr(self, partition: int) -> StoredArray:
        """The `indptr` of a partition with edges, after one streaming pass over it."""
        indptr = self._indptr.filled(partition)
        if partition not in self._checked:
            edges = self._starts[partition + 1] - self._starts[partition]
            for start in range(0, len(indptr) - 1, WINDOW):
                stop = min(start + WINDOW + 1, len(indptr))
                window = indptr.read(start, stop)
                wrong_end = (start == 0 and window[0] != 0) or (stop == len(indptr) and window[-1] != edges)
                if wrong_end or (window[1:] < window[:-1]).any():
                    raise self._damaged("I1", partition)
            self._checked.add(partition)
        return indptr

    def _row(self, node: Any) -> Array:
        number = int(as_numbers(operator.index(node) if np.ndim(node) else node, self._rows.num_nodes))
        partition = int(self._rows.bounds.searchsorted(number, "right")) - 1
        indptr = self._indptr.array(partition)
        if indptr is None:
            return self._indices.whole(partition)
        row, indices = number - int(self._rows.bounds[partition]), self._indices.filled(partition)
        start, stop = indptr.rows(row, row + 2).tolist()
        if not 0 <= start <= stop <= len(indices):
            raise self._damaged("I1", partition, row)
        return self._checked_indices(indices.rows(start, stop), partition)

    def _ranges(self, nodes: Array) -> tuple[Array, Array]:
        """For checked nodes: the position of each row's first edge in the whole layout, and its degree."""
        starts, degrees = np.zeros((2, len(nodes)), np.int64)
        for partition, positions in groups(partition_of(self._rows.bounds, nodes)):
            if indptr := self._indptr.array(partition):
                rows = nodes[positions] - self._rows.bounds[partition]
                first, stop = indptr.take(rows), indptr.take(rows + 1)
                base, end = self._starts[partition : partition + 2].tolist()
                if len(bad := np.flatnonzero((first < 0) | (stop < first) | (stop > np.int64(end - base)))):
                    raise self._damaged("I1", partition, int(rows[bad[0]]))
                starts[positions], degrees[positions] = first.astype(np.int64) + base, stop - first
        return starts, degrees

    def _degrees(self) -> Array:
        degrees = np.zeros(self._rows.num_nodes, np.int64)
        for partition in self:
            if partition.num_edges:
                indptr = self._checked_indptr(partition.number).whole()
                np.subtract(indptr[1:], indptr[:-1], out=degrees[partition.offset :][: partition.num_nodes])
        return degrees

    def _row_nodes(self, start: int, stop: int) -> Array:
        """The node whose row holds each of the edges from position `start` up to `stop`."""
        pieces = [np.zeros(0, np.int64)]
        for partition, first, end in self._indices.spans(start, stop):
            indptr = self._checked_indptr(partition)
            row = 0
            if first:
                row = bisect.bisect(range(len(indptr)), first, key=lambda i, a=indptr: a.read(i, i + 1)[0]) - 1  # type: ignore[misc]
            while first < end:
                window = indptr.read(row, min(row + WINDOW + 1, len(indptr))).clip(first, end)
                offset = self._rows.bounds[partition] + row
                pieces.append(np.repeat(np.arange(offset, offset + len(window) - 1), np.diff(window)))
                row, first = row + WINDOW, int(window[-1])
        return pieces[1] if len(pieces) == 2 else np.concatenate(pieces)

    def _coo(self, start: int, stop: int) -> tuple[Array, Array]:
        """The sources and destinations of some consecutive edges."""
        neighbors = self._checked_indices(self._indices.read(start, stop)).astype(np.int64, copy=False)
        rows = self._row_nodes(start, stop)
        return (neighbors, rows) if self._name == "csc" else (rows, neighbors)

    def _windows(self, size: int = WINDOW) -> Iterator[tuple[int, int]]:
        """Ranges of edge positions that cover the partitions at hand, none across two partitions."""
        for partition in np.flatnonzero(self._parts.present & (np.diff(self._starts) > 0)).tolist():
            first, end = self._starts[partition : partition + 2].tolist()
            yield from ((start, min(start + size, end)) for start in range(first, end, size))


class Partition:
    """The rows `offset` to `offset + num_nodes - 1` of one layout. Only `indptr` is local; all ids are global.

    Its arrays are read-only. Those of a mapped, uncompressed file are views; others are read at each use.
    """

    def __init__(self, layout: Layout, number: int) -> None:
        layout._parts.require(number)
        self._layout = layout
        self.number, self.layout = number, layout._name
        offset, num_nodes, num_edges = layout._header.partitions[number].item()
        self.offset: int = offset
        self.num_nodes: int = num_nodes
        self.num_edges: int = num_edges

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, (self._layout, self.number)

    def __repr__(self) -> str:
        nodes = f"nodes {self.offset} up to {self.offset + self.num_nodes}"
        return f"<Partition {self.number} ({self.layout}): {nodes}, {counted(self.num_edges, 'edge')}>"

    @cached_property
    def indptr(self) -> Array:
        if not self.num_edges:
            dtype = self._layout._indptr.dtype
            fits = (self.num_nodes + 1) * dtype.itemsize < 1 << 63  # NumPy's limit holds for a broadcast array too
            zero = read_only(np.zeros(1, dtype if fits else np.int8))
            return np.broadcast_to(zero, (self.num_nodes + 1,))
        return self._layout._indptr.whole(self.number)

    @cached_property
    def indices(self) -> Array:
        return self._layout._indices.whole(self.number)

    @cached_property
    def weights(self) -> Array | None:
        return None if self._layout._weights is None else self._layout._weights.whole(self.number)

    @cached_property
    def edge_ids(self) -> Array | None:
        return None if self._layout._edge_ids is None else self._layout._edge_ids.whole(self.number)

    @property
    def edge_data(self) -> Mapping[str, Array]:
        return self._mapping("edge data", self._layout._data)

    @property
    def node_data(self) -> Mapping[str, Array]:
        """The data of the nodes that are this partition's rows."""
        return self._mapping("node data", self._layout._rows._data)

    def _mapping(self, what: str, columns: dict[str, StoredColumn]) -> Mapping[str, Array]:
        return LazyMapping(what, columns, lambda name: columns[name].whole(self.number))

    def to_coo(self) -> tuple[Array, Array]:
        """The global sources and destinations of its edges."""
        return self._layout._coo(*self._layout._starts[self.number : self.number + 2].tolist())

    def to_scipy(self) -> Any:
        """A sparse array `A[src, dst]` whose compressed axis is local. Changing it does not change the file."""
        sparse = import_extra("scipy.sparse", "scipy")
        indptr, indices = self._private_topology()
        weights = self._layout._weights
        data = np.ones(self.num_edges, np.float32) if weights is None else weights.whole(self.number, True)
        shape = (self._layout._neighbors.num_nodes, self.num_nodes)
        if self.layout == "csc":
            return sparse.csc_array((without_half_floats(data), indices, indptr), shape)
        return sparse.csr_array((without_half_floats(data), indices, indptr), shape[::-1])

    def _private_topology(self) -> tuple[Array, Array]:
        """Writable `indptr` and `indices`, checked, for libraries whose native code trusts them."""
        layout = self._layout
        indices = layout._checked_indices(layout._indices.whole(self.number, True), self.number)
        if not self.num_edges:
            return np.zeros(self.num_nodes + 1, layout._indptr.dtype), indices
        return layout._checked_indptr(self.number).writable(), indices

    def prefetch(self) -> None:
        """Asks the system to start reading this partition's arrays, node data included, into its page cache."""
        layout = self._layout
        columns = (layout._indptr, layout._indices, layout._weights, layout._edge_ids)
        for column in (*columns, *layout._data.values(), *layout._rows._data.values()):
            if column is not None and column.available[self.number]:
                column.filled(self.number).advise("prefetch")
