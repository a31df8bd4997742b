"""Puts rows into records of any size, in place of others or between them. Nothing is copied until it is read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records
from gformat._tasks.workspace import Spill, Workspace

_POSITIONS = 1 << 14  # of one part; reading any of a part's rows reads all its positions


def replace_rows(workspace: Workspace, base: Records, positions: Chain, rows: Records) -> Records:
    """The columns of `base`, with `rows` in place of those at some ascending positions."""
    return _splice(workspace, base, positions, rows, inserts=False)


def insert_rows(workspace: Workspace, base: Records, positions: Chain, rows: Records) -> Records:
    """The columns of `base` with `rows` between their own. `positions` are those rows' positions in the result."""
    return _splice(workspace, base, positions, rows, inserts=True)


def _splice(workspace: Workspace, base: Records, positions: Chain, rows: Records, inserts: bool) -> Records:
    stops = workspace.run("plan", partial(_part_stops, _POSITIONS), positions)
    result = {}
    for name, column in base.items():
        parts: list[Any] = []
        start = 0  # in the result
        used = 0  # rows of the base
        for own_positions, own_rows, stop in zip(positions.chunks(_POSITIONS), rows[name].chunks(_POSITIONS), stops):
            taken = stop - start
            if inserts:
                taken -= len(own_rows)
            own_base = column[used : used + taken]
            parts.append(_Spliced(own_base, own_rows, own_positions, inserts, start, range(stop - start)))
            start = stop
            used += taken
        result[name] = column.like([*parts, *column[used:].parts])
    return result


def _part_stops(step: int, positions: Chain, spill: Spill) -> list[int]:
    return [chunk.item(len(chunk) - 1) + 1 for chunk in positions.chunks(step)]


@dataclass(frozen=True)
class _Spliced:
    """A part of a chain: some rows of a base, with others put in."""

    base: Chain
    rows: Chain
    positions: Chain  # of `rows`, in the whole chain
    inserts: bool
    origin: int  # where the part, before any slicing, starts in the whole chain
    span: range  # the rows of it that this slice has

    def __len__(self) -> int:
        return len(self.span)

    def __getitem__(self, rows: slice) -> _Spliced:
        return replace(self, span=self.span[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        start = self.span.start
        stop = self.span.stop
        positions = self.positions.read().astype(np.int64) - self.origin
        first, last = positions.searchsorted([start, stop]).tolist()
        own = positions[first:last] - start
        result = np.empty((len(self), *self.base.row_shape), self.base.dtype)
        if self.inserts:
            from_base = np.ones(len(self), bool)
            from_base[own] = False
            result[from_base] = self.base[start - first : stop - last].read()
        else:
            result[:] = self.base[start:stop].read()
        result[own] = self.rows[first:last].read()
        return result.astype(dtype or result.dtype, copy=False)
