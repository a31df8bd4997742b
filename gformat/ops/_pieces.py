"""Compressed rows in one pair of arrays, and where to cut them into tasks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gformat._runtime.arrays import Array

TASK_EDGES = 1 << 18
_TASK_ROWS = 1 << 18
LEAST_EDGES = 1 << 16  # fewer are not worth waking a thread for
HUB_EDGES = 1 << 16  # SpMM sums a longer row in stretches of this length, which threads share


def task_edges(num_edges: int, threads: int) -> int:
    """The edges of a task: as many as leave each thread a few tasks, since each costs a turn with the GIL."""
    return min(max(num_edges // (4 * threads), LEAST_EDGES), TASK_EDGES)


@dataclass(frozen=True)
class Piece:
    """The rows of one partition, or of a list of edges."""

    offset: int  # the node of the first row
    num_rows: int
    base: int  # the index of the first edge among all edges
    indptr: Array
    indices: Array
    partition: int | None = None

    def rows_at(self, step: int) -> Array:
        """The row of every `step`-th edge."""
        edges = np.arange(0, len(self.indices), step, dtype=self.indptr.dtype)
        rows = self.indptr.searchsorted(edges, "right") - 1
        return rows.clip(0, self.num_rows - 1)  # a damaged `indptr` is for the kernels to report

    def row_ranges(self, step: int) -> list[tuple[int, int]]:
        """The first and stop row of each task. A task has about `step` edges, and not too many rows."""
        cuts = set(self.rows_at(step).tolist()) if len(self.indices) > step else set()
        cuts.update(range(0, self.num_rows, _TASK_ROWS))
        cuts.add(self.num_rows)
        return list(pairwise(sorted(cuts)))

    @cached_property
    def hubs(self) -> list[int]:
        """The rows with more than HUB_EDGES edges."""
        if len(self.indices) <= HUB_EDGES:
            return []
        rows = np.unique(self.rows_at(HUB_EDGES))  # so long a row cannot lie between two of these edges
        degrees = self.indptr[rows + 1].astype(np.int64) - self.indptr[rows]
        return rows[degrees > HUB_EDGES].tolist()
