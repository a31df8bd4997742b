"""Chooses how each channel of a column of floats is quantized (spec.md, "Quantized data").

Most codes of a channel lie evenly between its least and its greatest value. Literals take the values that this would
spoil, or that would spoil it: NaN, infinities, a value that fills much of the channel, and outliers.

A sample of the rows says where the bulk of a channel lies. If the whole range is far wider, a second pass counts the
values beyond the bulk's *fences* into cells, which widen with the distance. Each occupied cell becomes a literal, and
neighbouring cells are joined until those take at most a quarter of the codes. So a few outliers stay exact, and many
share the nearest of some stand-ins. Nothing here depends on the size of the windows in which the rows come.

Values that come from a quantized file are rounded already, and rounding them to other steps each night would add up.
So such a channel stays on its grid: that moves by whole steps, and where the range needs more, each two cells become
one. A value thus always lies in the cell of its code, and is off by half a step at most.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gformat._builder.assembly import quantizing_kernels as kernels
from gformat._runtime.arrays import Array

Windows = Callable[[], Iterator[Array]]  # starts a pass over all rows, as float32 matrices of rows by channels

_SAMPLE_VALUES = 1 << 20
_MIN_SAMPLE_ROWS = 32
_MAX_SAMPLE_ROWS = 4096
_TAIL_SHARE = 0.05  # of a sample's distinct values, at each end, that do not count as its bulk
_FENCE_DISTANCE = 1.5  # from the bulk, in widths of the bulk; 6.6 standard deviations for a normal distribution
_WORTHWHILE_STRETCH = 2  # outliers get literals only if they widen the fenced range by more than this factor
_FREQUENT_SHARE = 0.2
_MAX_FREQUENT = 2
_TAIL_CELLS = 1 << 19  # for all channels together
_MIN_SIDE_CELLS = 16
_MAX_SIDE_CELLS = 1024
_LARGEST = float(np.finfo(np.float32).max)


@dataclass
class Channel:
    offset: float
    scale: float
    literals: list[float]

    @property
    def is_exact(self) -> bool:
        """Whether it was made for a constant or for integers, and so has rounded nothing."""
        return self.scale == 0 or (self.scale == 1 and self.offset.is_integer())


@dataclass
class _Range:
    """What a channel's even codes have to cover, and the literals that take the rest."""

    low: float
    high: float
    literals: list[float]


def fit_channels(
    windows: Windows, num_rows: int, num_channels: int, bits: int, rounded: Mapping[int, Channel]
) -> list[Channel]:
    """`rounded` has the channels to whose steps some of the values have been rounded."""
    found, sample = _survey(windows, num_rows, num_channels)
    ranges = [_whole_range(found, channel) for channel in range(num_channels)]
    fences = {}
    frequent = []
    for channel, whole in enumerate(ranges):
        values = sample[channel]
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        frequent.append(_frequent(distinct, counts))
        if fence := _fences(distinct, whole):
            fences[channel] = fence
    if fences:
        _cut_tails(windows, ranges, fences, most_literals=(1 << bits) // 4)
    channels = []
    for channel, covered in enumerate(ranges):
        continued = channel in rounded and _on_grid(rounded[channel], covered, frequent[channel], bits)
        channels.append(continued or _channel(covered, frequent[channel], bits, not found.has_fraction[channel]))
    return channels


def _on_grid(old: Channel, covered: _Range, frequent: list[float], bits: int) -> Channel | None:
    """None where the codes would reach beyond float32."""
    literals = covered.literals + [value + 0.0 for value in frequent if value not in covered.literals]
    top_code = (1 << bits) - len(literals) - 1
    offset = old.offset
    scale = abs(old.scale)
    while True:
        offset += scale * math.floor((covered.low - offset) / scale + 0.5)
        if covered.high < offset + scale * (top_code + 0.5):
            return Channel(offset, scale, literals) if stays_finite(offset, scale, top_code) else None
        offset += scale / 2
        scale *= 2


def stays_finite(offset: float, scale: float, top_code: int) -> bool:
    return max(abs(offset), abs(scale), abs(offset + scale * top_code)) <= _LARGEST


def _survey(windows: Windows, num_rows: int, num_channels: int) -> tuple[kernels.Survey, Array]:
    """One pass. The sample comes as channels by rows."""
    found = kernels.Survey(
        lows=np.full(num_channels, np.inf, np.float32),
        highs=np.full(num_channels, -np.inf, np.float32),
        has_fraction=np.zeros(num_channels, bool),
        has_nan=np.zeros(num_channels, bool),
        has_infinity=np.zeros(num_channels, bool),
        has_minus_infinity=np.zeros(num_channels, bool),
    )
    rows = _sample_rows(num_rows, num_channels)
    sample = np.empty((num_channels, len(rows)), np.float32)
    start = 0
    for window in windows():
        kernels.survey(window, found)
        first, last = rows.searchsorted([start, start + len(window)])
        sample[:, first:last] = window[rows[first:last] - start].T
        start += len(window)
    return found, sample


def _sample_rows(num_rows: int, num_channels: int) -> Array:
    count = min(max(_SAMPLE_VALUES // num_channels, _MIN_SAMPLE_ROWS), _MAX_SAMPLE_ROWS)
    if num_rows <= count:
        return np.arange(num_rows)
    # Multiples of the golden ratio spread evenly, and do not fall in step with data that repeats.
    fractions = np.arange(1, count + 1) * ((math.sqrt(5) - 1) / 2) % 1
    return np.unique((fractions * num_rows).astype(np.int64))


def _whole_range(found: kernels.Survey, channel: int) -> _Range:
    special = ((found.has_nan, math.nan), (found.has_minus_infinity, -math.inf), (found.has_infinity, math.inf))
    literals = [value for seen, value in special if seen[channel]]
    low = float(found.lows[channel])
    high = float(found.highs[channel])
    if low > high:  # no value is finite
        return _Range(0.0, 0.0, literals)
    return _Range(low, high, literals)


def _frequent(distinct: Array, counts: Array) -> list[float]:
    """The values that fill much of a sample, such as the zeros of sparse features."""
    least = max(_FREQUENT_SHARE * counts.sum(), 4)
    return distinct[counts >= least][:_MAX_FREQUENT].tolist()


def _fences(distinct: Array, whole: _Range) -> tuple[float, float] | None:
    """Distinct values count once, so a marker such as -9999 is an outlier however often it occurs."""
    rank = math.ceil(_TAIL_SHARE * len(distinct))
    if len(distinct) < 2 * rank + 2:
        return None
    first = float(distinct[rank])
    last = float(distinct[-1 - rank])
    margin = _FENCE_DISTANCE * (last - first)
    low = max(first - margin, whole.low)
    high = min(last + margin, whole.high)
    if whole.high - whole.low <= _WORTHWHILE_STRETCH * (high - low):
        return None
    return low, high


def _cut_tails(
    windows: Windows, ranges: list[_Range], fences: dict[int, tuple[float, float]], most_literals: int
) -> None:
    """One pass. Narrows the ranges of the fenced channels, and adds literals for their outliers."""
    count = len(fences)
    side = min(max(_TAIL_CELLS // (2 * count), _MIN_SIDE_CELLS), _MAX_SIDE_CELLS)
    cells_per_log = []
    for channel, (low, high) in fences.items():
        farthest = max(low - ranges[channel].low, ranges[channel].high - high)
        cells_per_log.append(side / math.log1p(farthest / (high - low)))
    tails = kernels.Tails(
        channels=np.array(list(fences), np.int64),
        low_fences=np.array([low for low, _ in fences.values()]),
        high_fences=np.array([high for _, high in fences.values()]),
        cells_per_log=np.array(cells_per_log),
        lows=np.full(count, np.inf, np.float32),
        highs=np.full(count, -np.inf, np.float32),
        cell_lows=np.full((count, 2 * side), np.inf, np.float32),
        cell_highs=np.full((count, 2 * side), -np.inf, np.float32),
    )
    for window in windows():
        kernels.survey_tails(window, tails)
    for i, channel in enumerate(fences):
        outliers = _cell_centres(tails.cell_lows[i], tails.cell_highs[i], most_literals)
        ranges[channel] = _Range(float(tails.lows[i]), float(tails.highs[i]), ranges[channel].literals + outliers)


def _cell_centres(lows: Array, highs: Array, most: int) -> list[float]:
    """The middle of the values in each occupied cell, after joining neighbours until at most `most` are left."""
    occupied = np.flatnonzero(lows <= highs)
    signed = occupied - len(lows) // 2  # rounding these down never joins cells from both sides of the bulk
    width = 1
    while True:
        firsts = np.unique(signed // width, return_index=True)[1]
        if len(firsts) <= most:
            break
        width += 1 + width // 4
    group_lows = np.minimum.reduceat(lows[occupied], firsts).astype(np.float64)
    group_highs = np.maximum.reduceat(highs[occupied], firsts)
    return ((group_lows + group_highs) / 2).tolist()


def _channel(covered: _Range, frequent: list[float], bits: int, integers: bool) -> Channel:
    offset = covered.low + 0.0  # turns -0.0 into 0.0, so that the order of the rows does not show
    width = covered.high - covered.low
    if integers and width < (1 << bits) - len(covered.literals):
        return Channel(offset, min(width, 1.0), covered.literals)
    exact = [value + 0.0 for value in frequent if value != offset and value not in covered.literals]
    literals = covered.literals + exact
    top_code = (1 << bits) - len(literals) - 1
    scale = np.float32(width / top_code)
    if offset + float(scale) * top_code > _LARGEST:
        scale = np.nextafter(scale, np.float32(0))
    return Channel(offset, float(scale), literals)
