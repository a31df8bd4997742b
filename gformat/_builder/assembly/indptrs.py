"""Cuts a sorted layout's rows at the partitions' bounds, and gives each partition its `indptr`, dense or sparse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from gformat._builder.assembly.plan import Windows
from gformat._builder.records.relations import SortedLayout
from gformat._runtime.arrays import Array, partition_of
from gformat._tasks.chain import Chain
from gformat._tasks.ordering import runs_of

_WINDOW = 1 << 18
_ENTRY_BYTES = 4  # the choice does not depend on the dtype, so it takes the usual one
_ARRAY_BYTES = 256  # what one more array costs, with its padding, its block table and its entry in the header
_UNLISTED_BYTES = 36  # what the header saves on a partition that a layout does not list
_WORTHWHILE_BYTES = 4096  # a smaller saving is not worth a file that older readers refuse


class RowCuts:
    """The partitions in which a layout has edges. An *entry* is an index into `numbers`, which lists them.

    Time and memory grow with the rows that have edges, and not with the number of partitions.
    """

    def __init__(self, layout: SortedLayout, bounds: Array) -> None:
        self.bounds = bounds
        self._layout = layout
        found = [runs_of(partition_of(bounds, rows))[0] for rows in layout.rows.windows()]
        self.numbers = np.unique(np.concatenate([np.zeros(0, np.int64), *found]))
        self.num_nodes = bounds[self.numbers + 1] - bounds[self.numbers]
        first_nodes = np.append(bounds[self.numbers], bounds[-1])
        self._row_starts = layout.rows_before(first_nodes)
        self.num_rows = np.diff(self._row_starts)  # those that have edges
        self.edge_starts = layout.edges_before(first_nodes)

    def rows(self, entry: int) -> Chain:
        """A partition's rows that have edges, counted from its first node."""
        return _less(self._layout.rows[self._own(entry)], self.bounds[self.numbers[entry]])

    def indptr(self, entry: int, sparse: bool) -> Windows:
        ends = _less(self._layout.ends[self._own(entry)], self.edge_starts[entry])
        if sparse:
            return ends.like([np.zeros(1, np.int64), ends]).windows
        return partial(_dense_indptr, self.rows(entry), ends, int(self.num_nodes[entry]))

    def _own(self, entry: int) -> slice:
        return slice(*self._row_starts[entry : entry + 2].tolist())


def _less(numbers: Chain, first: int) -> Chain:
    return numbers.astype(np.int64).apply(partial(np.add, -first))


def _dense_indptr(rows: Chain, ends: Chain, num_nodes: int) -> Iterator[Array]:
    """From the rows that have edges, and where their edges end."""
    node = 0  # the next one whose start is due
    edges = 0  # before the rows at hand
    for first in range(0, len(rows), _WINDOW):
        own_rows = rows[first : first + _WINDOW].read()
        own_ends = ends[first : first + _WINDOW].read()
        starts = np.append(edges, own_ends[:-1])
        while node <= own_rows[-1]:
            # A node starts where the next row with edges does, so each start is repeated up to and with its row.
            stop = min(node + _WINDOW, int(own_rows[-1]) + 1)
            yield np.repeat(starts, np.diff((own_rows + 1).clip(node, stop), prepend=node))
            node = stop
        edges = int(own_ends[-1])
    for first in range(node, num_nodes + 1, _WINDOW):
        yield np.full(min(_WINDOW, num_nodes + 1 - first), edges)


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
