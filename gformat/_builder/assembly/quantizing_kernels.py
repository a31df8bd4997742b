"""The passes over a column of floats that quantize it. Each takes a window of rows by channels, and adds to totals."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel


class Survey(NamedTuple):
    """What each channel holds."""

    lows: Array  # the least finite value, or inf
    highs: Array
    has_fraction: Array
    has_nan: Array
    has_infinity: Array
    has_minus_infinity: Array


class Tails(NamedTuple):
    """The values of the channels that have outliers, which are those beyond the fences."""

    channels: Array
    low_fences: Array
    high_fences: Array
    cells_per_log: Array  # an outlier's cell grows with the logarithm of its distance from the fence
    lows: Array  # the least value between the fences
    highs: Array
    cell_lows: Array  # by channel and cell; the cells below the low fence come first
    cell_highs: Array


class Codebook(NamedTuple):
    """A quantization, arranged for finding the code nearest to a value."""

    offsets: Array
    scales: Array
    inverse_scales: Array
    top_codes: Array  # the highest code of each channel that is not a literal
    literal_starts: Array
    inner_ends: Array  # a channel's literals up to here lie within the range of its other codes
    literals: Array
    literal_codes: Array


class Errors(NamedTuple):
    largest: Array  # by channel
    squares: Array


@kernel
def survey(values: Array, found: Survey) -> None:
    for row in range(values.shape[0]):
        for channel in range(values.shape[1]):
            value = values[row, channel]
            if math.isfinite(value):
                found.lows[channel] = min(found.lows[channel], value)
                found.highs[channel] = max(found.highs[channel], value)
                found.has_fraction[channel] |= value != np.floor(value)
            elif value > 0:
                found.has_infinity[channel] = True
            elif value < 0:
                found.has_minus_infinity[channel] = True
            else:
                found.has_nan[channel] = True


@kernel
def survey_tails(values: Array, tails: Tails) -> None:
    side = tails.cell_lows.shape[1] // 2
    for row in range(values.shape[0]):
        for i in range(len(tails.channels)):
            value = values[row, tails.channels[i]]
            if not math.isfinite(value):
                continue
            low = tails.low_fences[i]
            high = tails.high_fences[i]
            if low <= value <= high:
                tails.lows[i] = min(tails.lows[i], value)
                tails.highs[i] = max(tails.highs[i], value)
                continue
            distance = max(low - value, value - high) / (high - low)
            away = min(int(math.log1p(distance) * tails.cells_per_log[i]), side - 1)
            cell = side + away if value > high else side - 1 - away
            tails.cell_lows[i, cell] = min(tails.cell_lows[i, cell], value)
            tails.cell_highs[i, cell] = max(tails.cell_highs[i, cell], value)


@inline
def _distance(value: float, stored: float) -> float:
    """Infinite where only one of the two is NaN."""
    if value == stored or (math.isnan(value) and math.isnan(stored)):
        return 0.0
    distance = abs(value - stored)
    return math.inf if math.isnan(distance) else distance


@kernel
def encode(values: Array, book: Codebook, codes: Array, errors: Errors, used: Array) -> None:
    """Gives each value the code that stands for the nearest one. `used` marks those, by channel and code."""
    offsets, scales, inverse_scales, top_codes, literal_starts, inner_ends, literals, literal_codes = book
    largest, squares = errors
    for row in range(values.shape[0]):
        for channel in range(values.shape[1]):
            value = np.float64(values[row, channel])
            steps = (value - offsets[channel]) * inverse_scales[channel]
            code = int(min(steps, top_codes[channel]) + 0.5) if steps > 0 else 0
            error = _distance(value, np.float64(np.float32(offsets[channel] + scales[channel] * code)))
            between_codes = 0 < steps < top_codes[channel]
            end = inner_ends[channel] if between_codes else literal_starts[channel + 1]
            for literal in range(literal_starts[channel], end):
                distance = _distance(value, literals[literal])
                if distance < error:
                    error = distance
                    code = literal_codes[literal]
            codes[row, channel] = code
            used[channel, code] = True
            largest[channel] = max(largest[channel], error)
            squares[channel] += error * error
