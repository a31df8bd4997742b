"""What a row source does. Its calls take whole batches, of numbers that the caller has checked."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from gformat._runtime.arrays import Array, DType
from gformat._store.columns import StoredColumn
from gformat._store.layouts import Extents, LayoutStore


class RowPointers(NamedTuple):
    """For each row, the address of its first value. The addresses are valid while this record is held."""

    addresses: Array
    dtype: DType
    owner: object  # what keeps the memory alive


class Picks(NamedTuple):
    """Edge i is the one at `offsets[i]` in row `rows[i]` of some rows."""

    rows: Array
    offsets: Array


class RowSource(Protocol):
    def locate(self, layout: LayoutStore, nodes: Array) -> Extents:
        """Where the rows of some nodes lie."""

    def gather(self, column: StoredColumn, positions: Array, out: Array) -> None:
        """Fills `out` with the values at scattered positions."""

    def gather_runs(self, column: StoredColumn, starts: Array, sizes: Array, out: Array) -> None:
        """Fills `out` with runs of rows, one after another. Each has rows, all in one partition that is at hand."""

    def gather_numbers(self, column: StoredColumn, rows: Extents, picks: Picks, limit: int, out: Array) -> bool:
        """Fills int64 `out` with some edges' neighbours or ids, and says whether all are from 0 to `limit - 1`."""

    def pointers(self, column: StoredColumn, rows: Extents) -> RowPointers:
        """Whole rows of a column that has one number per edge."""

    def nodes_at(self, layout: LayoutStore, positions: Array) -> Array:
        """The node whose row holds the edge at each position."""
