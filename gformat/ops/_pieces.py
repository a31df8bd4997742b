"""Compressed rows in one pair of arrays, and where to cut them into tasks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gformat._arrays import Array

TASK_EDGES, _TASK_ROWS = 1 << 18, 1 << 18
LEAST_EDGES = 1 << 16  # fewer are not worth waking a thread for
HUB_EDGES = 1 << 16  # SpMM sums a longer row in stretches of this length, which threads share


@dataclass(frozen=True)
class Piece:
    """Rows from `offset` on, whose edges are those from `base` on."""

    offset: int
    num_rows: int
    base: int
    indptr: Array
    indices: Array
    partition: int | None = None

    def rows_at(self, step: int) -> Array:
        """The row of every `step`-th edge."""
        edges = np.arange(0, len(self.indices), step, dtype=self.indptr.dtype)
        return (self.indptr.searchsorted(edges, "right") - 1).clip(0, self.num_rows - 1)

    @cached_property
    def row_ranges(self) -> list[tuple[int, int]]:
        """Of about equal edge counts."""
        step = min(max(len(self.indices) // 4, LEAST_EDGES), TASK_EDGES)
        return list(
            pairwise(sorted({*self.rows_at(step).tolist(), *range(0, self.num_rows, _TASK_ROWS), self.num_rows}))
        )

    @cached_property
    def hubs(self) -> list[int]:
        """The rows with more than HUB_EDGES edges."""
        if len(self.indices) <= HUB_EDGES:
            return []
        rows = np.unique(self.rows_at(HUB_EDGES))
        return rows[self.indptr[rows + 1].astype(np.int64) - self.indptr[rows] > HUB_EDGES].tolist()
