"""Random draws from rows of edges, for the samplers and the subgraph filters alike."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash

from gformat._arguments import whole_number
from gformat._arrays import Array
from gformat._container.dtypes import CODES, as_storable
from gformat._draws import edge_kernels as kernels
from gformat._rows.number_kernels import NONE
from gformat._rows.source import Pinned
from gformat.errors import InputError, UsageError

MAX_FANOUT = 2**31 - 1
_NOTHING, _NO_ROWS = np.zeros(0, np.int64), np.zeros((3, 0), np.int64)


def as_seed(rng_seed: int | None) -> int:
    return secrets.randbits(63) if rng_seed is None else whole_number("rng_seed", rng_seed, 0, 2**64 - 1)


def substream(seed: int, *numbers: int) -> int:
    """The key of an independent stream of random numbers."""
    return xxhash.xxh3_64_intdigest(np.array([seed, *numbers], "<u8").tobytes()) >> 1


@dataclass(frozen=True)
class TimeLimits:
    times: Pinned
    earliest: Array  # per row, as `time_keys` gives them
    latest: Array
    ordered: bool  # each row's times ascend
    take_latest: bool


@dataclass(frozen=True)
class Bans:
    """Row i must not give a neighbour among `neighbors[starts[i]:stops[i]]`, which ascend."""

    indices: Pinned
    starts: Array
    stops: Array
    neighbors: Array


def draw_edges(
    stream: int,
    counters: Array,
    degrees: Array,
    k: int,
    replace: bool,
    weights: Pinned | None = None,
    limits: TimeLimits | None = None,
    bans: Bans | None = None,
) -> tuple[Array, Array]:
    """The row of each drawn edge, and its place in that row. A row's draws depend on its counter and content alone."""
    size = degrees.sum() if k < 0 else k * np.count_nonzero(degrees) if replace else np.minimum(degrees, k).sum()
    rows, picks = np.empty((2, size), np.int64)
    if weights is None and limits is None and bans is None:
        kernels.draw_uniform(stream, counters, degrees, k, bool(replace), rows, picks)
        return rows, picks
    options = [k, replace, bool(limits and limits.take_latest), CODES[weights.dtype.name] if weights else NONE]
    options += [CODES[limits.times.dtype.name], limits.ordered] if limits else [NONE, False]
    options += [bans.indices.dtype.itemsize if bans else NONE]
    room = int(degrees.max(initial=0)) + 2
    count = kernels.draw(
        stream,
        counters,
        degrees,
        np.array(options, np.int64),
        weights.addresses if weights else _NOTHING,
        np.stack([limits.times.addresses, limits.earliest, limits.latest]) if limits else _NO_ROWS,
        np.stack([bans.indices.addresses, bans.starts, bans.stops]) if bans else _NO_ROWS,
        bans.neighbors if bans else _NOTHING,
        np.empty((2, room), np.int64),
        np.empty((2, room)),
        rows,
        picks,
    )
    if count < 0:
        raise BadWeightError(-1 - count)
    return rows[:count], picks[:count]


class BadWeightError(InputError):
    def __init__(self, row: int | str) -> None:
        super().__init__("a weight to draw by is negative, NaN or infinite" if isinstance(row, int) else row)
        self.row = row


def draw_from_groups(seed: int, sizes: Array, k: int, replace: bool, bias: Any) -> Array:
    """Positions drawn from consecutive groups of some sizes. `bias` has a weight per position, or is None."""
    starts, weights = sizes.cumsum() - sizes, None
    if bias is not None:
        bias = np.ascontiguousarray(as_storable(bias, "the bias"))
        if bias.shape != (sizes.sum(),):
            raise UsageError(f"the bias needs {sizes.sum()} numbers, but has the shape {bias.shape}")
        weights = Pinned(bias.ctypes.data + starts * bias.itemsize, bias.dtype, bias)
    rows, picks = draw_edges(substream(seed), np.arange(len(sizes)), sizes, k, replace, weights)
    return starts[rows] + picks
