"""Cuts a sorted layout's rows at the partitions' bounds, and gives each partition its `indptr`, dense or sparse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gformat._builder.records.relations import SortedLayout
from gformat._runtime.arrays import Array, partition_of, starts_of

_WINDOW = 1 << 18
_ENTRY_BYTES = 4  # the choice does not depend on the dtype, so it takes the usual one
_ARRAY_BYTES = 256  # what one more array costs, with its padding, its block table and its place in the header
_UNLISTED_BYTES = 36  # what the header saves on a partition that a layout does not list
_WORTHWHILE_BYTES = 4096  # a smaller saving is not worth a file that older readers refuse


class RowCuts:
    """The partitions in which a layout has edges. An *entry* is a place in `numbers`, which lists them.

    Time and memory grow with the rows that have edges, and not with the number of partitions.
    """

    def __init__(self, layout: SortedLayout, bounds: Array) -> None:
        self.bounds = bounds
        self._layout = layout
        numbers = [np.zeros(0, np.int64)]
        counts = [np.zeros(0, np.int64)]
        for rows, _ in self._distinct(0, len(layout.rows)):
            partitions, rows_in_each = np.unique(partition_of(bounds, rows), return_counts=True)
            numbers.append(partitions)
            counts.append(rows_in_each)
        self.numbers, firsts = np.unique(np.concatenate(numbers), return_index=True)
        self.num_rows = np.diff(starts_of(np.concatenate(counts))[np.append(firsts, -1)])  # those that have edges
        self.num_nodes = bounds[self.numbers + 1] - bounds[self.numbers]
        first_nodes = np.append(bounds[self.numbers], bounds[-1])
        self._run_starts = layout.runs_before(first_nodes)
        self.edge_starts = layout.edges_before(first_nodes)

    def rows(self, entry: int) -> Iterator[Array]:
        """A partition's rows that have edges."""
        offset = self.bounds[self.numbers[entry]]
        for nodes, _ in self._distinct(*self._run_starts[entry : entry + 2].tolist()):
            yield nodes - offset

    def sparse_indptr(self, entry: int) -> Iterator[Array]:
        yield np.zeros(1, np.int64)
        for _, ends in self._local_ends(entry):
            yield ends

    def dense_indptr(self, entry: int) -> Iterator[Array]:
        number = self.numbers[entry]
        node, stop = self.bounds[number : number + 2].tolist()
        value = 0  # the entries from `node` on have this value, up to and with the next row that has edges
        for rows, ends in self._local_ends(entry):
            starts = np.append(value, ends[:-1])
            while node <= rows[-1]:
                end = min(node + _WINDOW, int(rows[-1]) + 1)
                yield np.repeat(starts, np.diff((rows + 1).clip(node, end), prepend=node))
                node = end
            value = int(ends[-1])
        for start in range(node, stop + 1, _WINDOW):
            yield np.full(min(_WINDOW, stop + 1 - start), value)

    def _local_ends(self, entry: int) -> Iterator[tuple[Array, Array]]:
        """A partition's nodes that have edges, and where their edges end in that partition."""
        for nodes, (runs, kept) in self._distinct(*self._run_starts[entry : entry + 2].tolist()):
            yield nodes, self._layout.ends[runs].read()[kept] - self.edge_starts[entry]

    def _distinct(self, first_run: int, end_run: int) -> Iterator[tuple[Array, tuple[slice, Array]]]:
        """Windows of nodes, with the runs that they come from. Of a hub's several runs, only the last is kept."""
        for start in range(first_run, end_run, _WINDOW):
            stop = min(start + _WINDOW, end_run)
            nodes = self._layout.rows[start : min(stop + 1, end_run)].read().astype(np.int64)
            if stop == end_run:
                nodes = np.append(nodes, -1)  # so that every run has a next one to differ from
            kept = nodes[:-1] != nodes[1:]
            if kept.any():
                yield nodes[:-1][kept], (slice(start, stop), kept)


def choose_sparse(layouts: Sequence[RowCuts], choice: str | None, num_relations: int) -> list[Array | None]:
    """For each layout, which of its entries get sparse rows, or None if the layout does not use that feature."""
    if choice == "sparse":
        return [np.ones(len(cuts.numbers), bool) for cuts in layouts]
    dense: list[Array | None] = [None] * len(layouts)
    if choice == "dense" or num_relations < 2:
        return dense
    chosen = list(dense)
    total = 0.0
    for number, cuts in enumerate(layouts):
        dense_bytes = (cuts.num_nodes + 1.0) * _ENTRY_BYTES
        saved = dense_bytes - (2.0 * cuts.num_rows + 1) * _ENTRY_BYTES
        sparse = (saved > dense_bytes / 2) & (saved > _ARRAY_BYTES)
        unlisted = len(cuts.bounds) - 1 - len(cuts.numbers)
        if sparse.any() or unlisted * _UNLISTED_BYTES > _ARRAY_BYTES:
            chosen[number] = sparse
            total += (saved[sparse] - _ARRAY_BYTES).sum() + unlisted * _UNLISTED_BYTES
    return chosen if total >= _WORTHWHILE_BYTES else dense
