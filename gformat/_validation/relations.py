"""The rules on a relation's arrays (spec.md, I1 to I6)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from gformat._container.stored_array import WINDOW, StoredArray
from gformat._runtime.arrays import Array, is_float
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationStore
from gformat._validation.digests import edge_digest
from gformat._validation.faults import Readable, bad_steps, fault_at, offset_faults, reported
from gformat._validation.repeats import Window, repeated_items
from gformat._validation.retired import neighbor_faults, row_faults
from gformat.errors import Fault


def relation_faults(relation: RelationStore, readable: Readable, retired: Mapping[int, Array]) -> Iterator[Fault]:
    """`retired` has the retired nodes by the number of their type, where they are sound."""
    checks = [_LayoutCheck(relation.layout(name), readable) for name in relation.layouts]
    for check in checks:
        yield from check.faults()
        yield from check.retired_faults(retired)
    if len(checks) == 1:
        return
    # Tagged data may be stored for one layout and not for the other.
    tagged = {name for check in checks for name, column in check.layout.data.items() if column.header.tag}
    if all(check.is_whole(tagged) for check in checks):
        digests = {edge_digest(check.layout, check.compared(tagged)) for check in checks}
        if len(digests) > 1:
            yield Fault("I6", f"the csc and csr of {relation.key[1]!r} do not hold the same edges")


def repeated_edge_ids(layout: LayoutStore) -> Iterator[Fault]:
    """Rule I4 alone."""
    return _LayoutCheck(layout, lambda column: np.flatnonzero(column.available).tolist()).repeat_faults()


class _LayoutCheck:
    def __init__(self, layout: LayoutStore, readable: Readable) -> None:
        self.layout = layout
        self.readable = readable
        self.sound = set(readable(layout.indptr))  # the partitions whose rows can be told apart
        if layout.sparse_rows is not None:
            sparse = set(np.flatnonzero(np.diff(layout.sparse_rows.starts)).tolist())
            self.sound -= sparse - set(readable(layout.sparse_rows))
        self.in_range = True

    def faults(self) -> Iterator[Fault]:
        layout = self.layout
        for partition in sorted(self.sound):
            indptr = layout.indptr.filled(partition)
            if (yield from reported(offset_faults("I1", "indptr", indptr, layout.partition_edges[partition]))):
                self.sound.discard(partition)
        for partition in filter(layout.is_sparse, sorted(self.sound)):
            if (yield from reported(self._sparse_row_faults(partition))):
                self.sound.discard(partition)
        yield from self._range_faults("I2", "node", layout.indices, layout.neighbors.num_nodes)
        if layout.edge_ids is not None:
            yield from self._range_faults("I3", "edge id", layout.edge_ids, layout.num_edge_ids)
        yield from self.repeat_faults()
        if layout.row_order == "neighbor":
            yield from self._order_faults(layout.indices)
        if layout.row_order == "time":
            yield from self._order_faults(layout.data["time"])

    def retired_faults(self, retired: Mapping[int, Array]) -> Iterator[Fault]:
        layout = self.layout
        if layout.neighbors.number in retired:
            yield from neighbor_faults(layout, retired[layout.neighbors.number], self.readable)
        if layout.rows.number in retired:
            yield from row_faults(layout, retired[layout.rows.number], sorted(self.sound))

    def _fault(self, rule: str, message: str, array: StoredArray, item: int) -> Fault:
        """A fault at an edge, with its row where that can be told."""
        partition = array.partition or 0
        if partition not in self.sound:
            return fault_at(rule, message, array, item)
        position = int(self.layout.starts[partition]) + item
        node = self.layout.row_nodes(position, position + 1)[0]
        return fault_at(rule, message, array, item, int(node - self.layout.rows.bounds[partition]))

    def _sparse_row_faults(self, partition: int) -> Iterator[Fault]:
        layout = self.layout
        assert layout.sparse_rows is not None
        rows = layout.sparse_rows.filled(partition)
        count = layout.rows.bounds[partition + 1] - layout.rows.bounds[partition]
        for start, window in rows.windows():
            for i in np.flatnonzero((window < 0) | (window.astype(np.int64) >= count)).tolist():
                yield fault_at("I12", f"the sparse row {window[i]} is not from 0 to {count - 1}", rows, start + i)
        for what, array in (("the sparse rows", rows), ("a sparse indptr", layout.indptr.filled(partition))):
            for item, before, value in bad_steps(array, np.greater_equal):
                yield fault_at("I12", f"{what} must rise, but {value} follows {before}", array, item)

    def _arrays(self, column: StoredColumn) -> Iterator[Window]:
        """One pass over all that can be read of a column."""
        for partition in self.readable(column):
            array = column.filled(partition)
            for start, values in array.windows():
                yield Window(array, start, values.astype(np.int64))

    def _range_faults(self, rule: str, what: str, column: StoredColumn, count: int) -> Iterator[Fault]:
        for array, start, values in self._arrays(column):
            for i in np.flatnonzero((values < 0) | (values >= count)).tolist():
                self.in_range = False
                yield self._fault(rule, f"the {what} {values[i]} is not from 0 to {count - 1}", array, start + i)

    def repeat_faults(self) -> Iterator[Fault]:
        column = self.layout.edge_ids
        if column is None:
            return
        count = int(self.layout.partition_edges[self.readable(column)].sum())
        limit = 2 * self.layout.num_records + 1  # rule I3 reports the ids past it
        for window, i in repeated_items(partial(self._arrays, column), count, limit):
            message = f"the edge id {window.values[i]} is used more than once"
            yield self._fault("I4", message, window.array, window.start + i)

    def _order_faults(self, column: StoredColumn) -> Iterator[Fault]:
        with_ids = set()
        if self.layout.edge_ids is not None:
            with_ids = set(self.readable(self.layout.edge_ids))
        for partition in sorted(self.sound.intersection(self.readable(column))):
            array = column.filled(partition)
            for start in range(0, len(array), WINDOW):
                first = max(start - 1, 0)  # the edge before the window, to compare its first one with
                values = _comparable(array.read(first, min(start + WINDOW, len(array))))
                position = int(self.layout.starts[partition]) + first
                bad = self._out_of_order(values, position, partition in with_ids)
                bad[: start - first] = False
                for i in np.flatnonzero(bad).tolist():
                    message = f"the row is not in {self.layout.row_order} order, with ties by edge id, at {values[i]}"
                    yield self._fault("I5", message, array, first + i)

    def _out_of_order(self, values: Array, position: int, ties_by_id: bool) -> Array:
        """For consecutive edges from a position on: whether each is NaN, or belongs before the last one of its row."""
        layout = self.layout
        falls = values[1:] < values[:-1]
        if ties_by_id and layout.edge_ids is not None:
            ids = layout.edge_ids.read(position, position + len(values))
            falls |= (values[1:] == values[:-1]) & (ids[1:] <= ids[:-1])
        rows = layout.row_nodes(position, position + len(values))
        bad = values != values
        bad[1:] |= falls & (rows[1:] == rows[:-1])
        return bad

    def compared(self, tagged: set[str]) -> list[StoredColumn]:
        """The weights and data that both layouts must agree on."""
        columns = [column.stored for name, column in self.layout.data.items() if name not in tagged]
        if self.layout.weights is None:
            return columns
        return [self.layout.weights, *columns]

    def is_whole(self, tagged: set[str]) -> bool:
        """Whether every edge can be read."""
        layout = self.layout
        count = np.count_nonzero(layout.partition_edges)
        columns = [layout.indices, layout.edge_ids, *self.compared(tagged)]
        complete = all(len(self.readable(column)) == count for column in columns if column is not None)
        return bool(layout.parts.present.all()) and len(self.sound) == count and complete and self.in_range


def _comparable(values: Array) -> Array:
    if not is_float(values.dtype):
        return values
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return values.astype(np.float64)
