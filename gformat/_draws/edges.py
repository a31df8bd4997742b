"""Random draws from rows of edges, for the samplers and the subgraph filters alike.

A row's draws depend on its record and its content alone.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from gformat._container.dtypes import CODES, as_storable
from gformat._draws import edge_kernels as kernels
from gformat._draws.filter_kernels import narrow_by_time
from gformat._draws.records import ALL as ALL
from gformat._draws.records import ROW, RULE, UNLISTED
from gformat._draws.streams import substream
from gformat._draws.uniform_kernels import draw_numbers, draw_uniform, total_size
from gformat._draws.weighted_kernels import BAD_WEIGHT, BLOCK
from gformat._rows.source import RowPointers
from gformat._runtime.allocation import new_int64
from gformat._runtime.arrays import Array, ArrayLike, as_int64, starts_of
from gformat.errors import InputError, UsageError

Method = Literal["uniform", "weighted", "latest"]

MAX_FANOUT = 2**31 - 1
_ROWS_AT_ONCE = 128  # that a search takes each step for


class BadWeightError(InputError):
    """`row` is the one that has the weight."""

    def __init__(self, row: int) -> None:
        super().__init__("a weight to draw by is negative, NaN or infinite")
        self.row = row

    def __reduce__(self) -> tuple[type[BadWeightError], tuple[int]]:
        return BadWeightError, (self.row,)


class Drawn:
    """A list of edges that grows. Edge i is the one at `picks[i]` in the row `parents[i]`.

    The two are the first rows of `table`. Any further ones are the caller's.
    """

    def __init__(self, room: int, columns: int = 2) -> None:
        self.count = 0
        self._use(new_int64(columns, max(room, 1)))

    def _use(self, table: Array) -> None:
        self.table = table
        self.parents = table[0]
        self.picks = table[1]

    def reserve(self, room: int) -> None:
        if room > len(self.picks):
            larger = new_int64(len(self.table), max(room, 2 * len(self.picks)))
            larger[:, : self.count] = self.table[:, : self.count]
            self._use(larger)

    def filled(self) -> Array:
        return self.table[:, : self.count]


class Rule:
    """How to draw from some rows. The keywords are the fields of `RULE`, and the others are 0."""

    def __init__(self, method: Method, **fields: int) -> None:
        self.method = method
        self.fields = dict.fromkeys(RULE.names or (), 0) | fields
        self.records = np.array([tuple(self.fields.values())], RULE)
        self._searches: list[bool] = []  # whether each is for the lower limit
        if self.fields["searched"]:
            self._searches = [False, True] if self.fields["searches_earliest"] else [False]
        scans = ("scanned_for_edges", "scanned_for_nodes", "mask_width", "counts_allowed")
        self._scans = any(self.fields[name] for name in scans)

    def draw(self, rows: Array, longest: int, has_lists: bool, out: Drawn, stop_beyond: float = np.inf) -> None:
        """Appends the draws of some `ROW`s, which it changes. None has more edges than `longest`.

        stop_beyond: once `out` has more edges than this, it grows no further, and rows may be left out.
        """
        for is_lower in self._searches:
            narrow_by_time(self.records, rows, is_lower, np.empty(_ROWS_AT_ONCE, np.int64))
        scratch: tuple[Array, ...] = ()
        if self.method == "latest":
            kernel = kernels.draw_latest
            scratch = _listed_edges(0), _heap(rows, longest)
        elif self.method == "weighted":
            kernel = kernels.draw_weighted
            most_listed = longest if self._scans or self._searches or has_lists else 0
            sums = np.empty(longest // BLOCK + 2)
            scratch = _listed_edges(most_listed), _heap(rows, longest), np.empty(most_listed), sums
        elif self._scans or has_lists:
            kernel = kernels.draw_filtered
            scratch = (_listed_edges(longest),)
        else:
            kernel = draw_uniform
        row = 0
        while True:
            row, done = kernel(self.records, rows, out.parents, out.picks, row, out.count, *scratch)
            if done == BAD_WEIGHT:
                raise BadWeightError(row)
            out.count = done
            if row == len(rows) or done > stop_beyond:
                return
            out.reserve(len(out.picks) + 1)


def _listed_edges(longest: int) -> Array:
    return np.empty(longest + kernels.SCRATCH_MARGIN, np.int64)


def _heap(rows: Array, longest: int) -> Array:
    """Room for the most edges that a row gives. Looking for a tighter bound pays only where a row is long."""
    if longest > kernels.SCRATCH_MARGIN and rows["fanout"].min() != ALL:
        longest = min(longest, int(rows["fanout"].max()))
    return np.empty((longest, 3), np.int64)


def draw_edges(
    stream: int, counters: Array, degrees: Array, k: int | Array, replace: bool, weights: RowPointers | None = None
) -> tuple[Array, Array]:
    """Draws k edges from each row. Gives the row of each edge, and its offset in that row.

    With the stream, a row's counter gives its random numbers. k may have a number for each row.
    """
    fanouts = np.array(k, np.int64, ndmin=1)
    degrees = as_int64(degrees)
    most = total_size(degrees, fanouts, bool(replace))
    if weights is None:
        parents = new_int64(most)
        picks = new_int64(most)
        draw_numbers(stream, as_int64(counters), degrees, fanouts, bool(replace), parents, picks)
        return parents, picks
    rows = np.zeros(len(degrees), ROW)
    rows["count"] = degrees
    rows["fanout"] = k
    rows["num_members"] = UNLISTED
    rows["key"] = stream
    rows["route"] = counters
    rows["weights"] = weights.addresses
    drawn = Drawn(most)
    rule = Rule("weighted", replace=replace, weights_code=CODES[weights.dtype.name])
    rule.draw(rows, int(degrees.max(initial=0)), False, drawn)
    parents, picks = drawn.filled()
    return parents, picks


def draw_from_groups(seed: int, sizes: Array, k: int, replace: bool, bias: ArrayLike | None) -> Array:
    """Positions drawn from consecutive groups of some sizes. `bias` has a weight per position, or is None."""
    starts = starts_of(sizes)
    weights = None
    if bias is not None:
        values = np.ascontiguousarray(as_storable(bias, "the bias"))
        if values.shape != (starts[-1],):
            raise UsageError(f"the bias needs {starts[-1]} numbers, but has the shape {values.shape}")
        weights = point_into(values, starts[:-1])
    rows, picks = draw_edges(substream(seed), np.arange(len(sizes)), sizes, k, replace, weights)
    return starts[rows] + picks


def point_into(values: Array, starts: Array) -> RowPointers:
    """The rows that start at some positions in a contiguous array."""
    return RowPointers(values.ctypes.data + starts * values.itemsize, values.dtype, values)
