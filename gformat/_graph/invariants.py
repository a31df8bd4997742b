"""The rules on a relation's arrays (spec.md, I1 to I6). Each check streams, so memory stays bounded."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from gformat._arrays import Array, as_bytes, is_float
from gformat._container.codecs import RAW
from gformat._container.stored_array import WINDOW, WINDOW_BYTES, StoredArray
from gformat._graph.columns import StoredColumn
from gformat._graph.layouts import Layout
from gformat._graph.relations import Relation
from gformat.errors import Fault

Readable = Callable[[StoredColumn], list[int]]  # the partitions where a column is stored, known and undamaged
_BITMAP_IDS, _RANKED_IDS = 1 << 29, 1 << 22


def fault_at(rule: str, message: str, array: StoredArray, item: int, row: int | None = None) -> Fault:
    raw = array.segment is not None and array.segment.codec == RAW.code
    offset = array.segment and array.segment.offset + raw * item * array.row_bytes
    return Fault(rule, message, array.key, array.partition, row, offset or None)


def relation_faults(relation: Relation, readable: Readable) -> Iterator[Fault]:
    checks = [_LayoutCheck(relation._layout(name, ""), readable) for name in relation.layouts]
    for check in checks:
        yield from check.faults()
    if len(checks) == 2 and all(check.whole() for check in checks) and checks[0].digest() != checks[1].digest():
        yield Fault("I6", f"the csc and csr of {relation.key[1]!r} do not hold the same edges")


def repeated_edge_ids(layout: Layout) -> Iterator[Fault]:
    if layout._edge_ids is not None:
        yield from _LayoutCheck(layout, lambda column: np.flatnonzero(column.available).tolist()).repeats(
            layout._edge_ids
        )


class _LayoutCheck:
    def __init__(self, layout: Layout, readable: Readable) -> None:
        self.layout, self.readable = layout, readable
        self.sound = set(readable(layout._indptr))  # the partitions whose rows can be told apart
        self.in_range = True

    def faults(self) -> Iterator[Fault]:
        layout, header = self.layout, self.layout._relation._header
        for partition in sorted(self.sound):
            for fault in self._indptr_faults(partition):
                self.sound.discard(partition)
                yield fault
        yield from self._range_faults("I2", "node", layout._indices, layout._neighbors.num_nodes)
        if layout._edge_ids is not None:
            yield from self._range_faults("I3", "edge id", layout._edge_ids, header.num_records << header.mirrored)
            yield from self.repeats(layout._edge_ids)
        if layout._row_order != "unspecified":
            yield from self._order_faults(layout._indices if layout._row_order == "neighbor" else layout._data["time"])

    def _fault(self, rule: str, message: str, array: StoredArray, item: int) -> Fault:
        partition, row = array.partition or 0, None
        if partition in self.sound:
            position = int(self.layout._starts[partition]) + item
            row = int(self.layout._row_nodes(position, position + 1)[0] - self.layout._rows.bounds[partition])
        return fault_at(rule, message, array, item, row)

    def _indptr_faults(self, partition: int) -> Iterator[Fault]:
        indptr = self.layout._indptr.filled(partition)
        edges = self.layout._starts[partition + 1] - self.layout._starts[partition]
        for item, expected in ((0, 0), (len(indptr) - 1, edges)):
            if (found := indptr.read(item, item + 1)[0]) != expected:
                message = f"indptr {'ends' if item else 'starts'} at {found}, not {expected}"
                yield fault_at("I1", message, indptr, item, max(item - 1, 0))
        for start, window in indptr.windows(1):
            for i in np.flatnonzero(window[1:] < window[:-1]).tolist():
                message = f"indptr falls from {window[i]} to {window[i + 1]}"
                yield fault_at("I1", message, indptr, start + i + 1, start + i)

    def _arrays(self, column: StoredColumn) -> Iterator[tuple[StoredArray, int, Array]]:
        for array in map(column.filled, self.readable(column)):
            yield from ((array, start, window.astype(np.int64)) for start, window in array.windows())

    def _range_faults(self, rule: str, what: str, column: StoredColumn, count: int) -> Iterator[Fault]:
        for array, start, window in self._arrays(column):
            for i in np.flatnonzero((window < 0) | (window >= count)).tolist():
                self.in_range = False
                yield self._fault(rule, f"the {what} {window[i]} is not from 0 to {count - 1}", array, start + i)

    def repeats(self, column: StoredColumn) -> Iterator[Fault]:
        """Marks the ids in a bitmap, one stretch of them at a time.

        A stretch is `_BITMAP_IDS` consecutive numbers or, where the ids are too far apart for that to pay, the next
        `_RANKED_IDS` ids that occur, which take a pass of their own to find.
        """
        limit = 2 * self.layout._relation._header.num_records + 1
        count = int(np.diff(column.starts)[self.readable(column)].sum())
        sparse = limit // _BITMAP_IDS > 2 * (count // _RANKED_IDS)
        low: int | None = 0
        while low is not None:
            ranked = self._lowest(column, low) if sparse else None
            if ranked is not None and not len(ranked):
                return
            span = min(_BITMAP_IDS, limit) if ranked is None else len(ranked)
            last = low + span - 1 if ranked is None else int(ranked[-1])
            seen, base, low = np.zeros(span // 8 + 1, np.uint8), low, None
            for array, start, window in self._arrays(column):
                if len(later := window[(window > last) & (window < limit)]):  # I3 reports those past the limit
                    low = int(later.min()) if low is None else min(low, int(later.min()))
                items = np.flatnonzero((window >= base) & (window <= last))
                places = window[items] - base if ranked is None else ranked.searchsorted(window[items])
                keys = places * WINDOW + items
                keys.sort()
                ids, items = np.divmod(keys, WINDOW)
                bits = np.left_shift(np.uint8(1), (ids & 7).astype(np.uint8))
                repeated = seen[ids >> 3] & bits != 0
                repeated[1:] |= ids[1:] == ids[:-1]
                np.add.at(seen, ids >> 3, bits * ~repeated)
                for i in np.sort(items[repeated]).tolist():
                    yield self._fault("I4", f"the edge id {window[i]} is used more than once", array, start + i)

    def _lowest(self, column: StoredColumn, low: int) -> Array:
        """The lowest `_RANKED_IDS` distinct ids from `low` on, in order."""
        pieces, count = [np.zeros(0, np.int64)], 0
        for _, _, window in self._arrays(column):
            pieces.append(window[window >= low])
            count += len(pieces[-1])
            if count >= _RANKED_IDS:
                pieces, count = [np.unique(np.concatenate(pieces))[:_RANKED_IDS]], 0
        return np.unique(np.concatenate(pieces))[:_RANKED_IDS]

    def _order_faults(self, column: StoredColumn) -> Iterator[Fault]:
        layout = self.layout
        with_ids = set() if layout._edge_ids is None else set(self.readable(layout._edge_ids))
        for partition in sorted(self.sound.intersection(self.readable(column))):
            array, base = column.filled(partition), int(layout._starts[partition])
            for start in range(0, len(array), WINDOW):
                first, stop = max(start - 1, 0), min(start + WINDOW, len(array))
                values, rows = array.read(first, stop), layout._row_nodes(base + first, base + stop)
                with np.errstate(invalid="ignore"):  # a signalling NaN
                    values = values.astype(np.float64) if is_float(values.dtype) else values
                falls = values[1:] < values[:-1]
                if layout._edge_ids is not None and partition in with_ids:
                    ids = layout._edge_ids.read(base + first, base + stop)
                    falls |= (values[1:] == values[:-1]) & (ids[1:] <= ids[:-1])
                bad = values != values
                bad[1:] |= falls & (rows[1:] == rows[:-1])
                for i in (np.flatnonzero(bad[start - first :]) + start - first).tolist():
                    message = f"the row is not in {layout._row_order} order, with ties by edge id, at {values[i]}"
                    yield self._fault("I5", message, array, first + i)

    def _compared(self) -> list[StoredColumn]:
        data = [column for column in self.layout._data.values() if not column.header.tag]
        twin = self.layout._relation._header.layouts["csr" if self.layout._name == "csc" else "csc"]
        tagged = {column.name for column in twin.data if column.tag}
        columns = (self.layout._weights, *(column for column in data if column.header.name not in tagged))
        return [column for column in columns if column is not None]

    def whole(self) -> bool:
        """Whether every edge can be read."""
        layout = self.layout
        count = np.count_nonzero(np.diff(layout._starts))
        columns = [layout._indices, *self._compared(), *([] if layout._edge_ids is None else [layout._edge_ids])]
        complete = all(len(self.readable(column)) == count for column in columns)
        return bool(layout._parts.present.all()) and len(self.sound) == count and complete and self.in_range

    def digest(self) -> int:
        """A hash of the edges that does not depend on their order: the sum of a hash of each."""
        layout, columns, total = self.layout, self._compared(), 0
        if not layout._relation.num_edges:
            return 0
        step = max(1, min(WINDOW, WINDOW_BYTES // max([1, *(column.row_bytes for column in columns)])))
        for start, stop in layout._windows(step):
            hashes = np.zeros(stop - start, np.uint64)
            ids = () if layout._edge_ids is None else (layout._edge_ids.read(start, stop),)
            for numbers in (*layout._coo(start, stop), *ids):
                hashes = _mix(hashes + numbers.astype(np.uint64))
            for column in columns:
                items = as_bytes(column.read(start, stop)).view(f"u{column.dtype.itemsize}").reshape(stop - start, -1)
                salts = _mix(np.arange(items.shape[1], dtype=np.uint64))
                hashes = _mix(hashes + _mix(items + salts).sum(axis=1, dtype=np.uint64))
            total += int(hashes.sum(dtype=np.uint64))
        return total % 2**64


def _mix(words: Array) -> Array:
    """SplitMix64's step, in NumPy, so that validation does not wait for Numba."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words
