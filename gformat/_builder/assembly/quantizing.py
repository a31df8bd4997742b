"""Turns a column of floats into the bytes of a quantized one, a window at a time, and says what error that caused."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gformat._builder.assembly import quantizing_kernels as kernels
from gformat._builder.assembly.channels import Channel, fit_channels, stays_finite
from gformat._container.header import Quantization
from gformat._formats.model import Meaning
from gformat._runtime.arrays import Array, starts_of
from gformat._tasks.chain import Chain

_log = logging.getLogger("gformat")
_ROUNDING = 2.0**-23  # of a float32, relative to its size


class Tally(NamedTuple):
    """The error of one array."""

    largest: float
    channel: int  # that has the largest
    squares: float
    num_values: int


class Quantizer:
    """The quantization of one data column, which all of its partitions and layouts share.

    Where the values come from a quantized file, `meaning` has that file's quantization. Each channel keeps it as long
    as it still covers the values, so copying a file changes no value, and adding rows seldom does. The rows of
    `retired` nodes are left out of account, and become zero bytes.
    """

    def __init__(self, values: Chain, bits: int, meaning: Meaning, retired: Array) -> None:
        self._bits = bits
        self._retired = retired
        self._num_channels = math.prod(values.row_shape)
        self.tallies: dict[str, Tally] = {}  # by array, so that threads and workers can each write some
        self.quantization = _joined(self._choose(values, meaning), bits, values.row_shape)
        self._book = _codebook(self.quantization)

    @property
    def row_bytes(self) -> int:
        return (self._num_channels * self._bits + 7) // 8

    def encoded(self, values: Chain, start: int, array: str) -> Iterator[Array]:
        """The stored bytes of some rows, the first of which is row `start` of the column."""
        errors = self._no_errors()
        count = 0
        for window, live in self._windows(values, start):
            codes = _encode(window[live], self._book, errors, self._no_codes())
            count += codes.size
            rows = np.zeros((len(window), self.row_bytes), np.uint8)
            rows[live] = codes if self._bits == 8 else _packed(codes)
            yield rows
        channel = int(errors.largest.argmax())
        self.tallies[array] = Tally(float(errors.largest[channel]), channel, float(errors.squares.sum()), count)

    def _choose(self, values: Chain, meaning: Meaning) -> list[Channel]:
        windows = partial(self._live_windows, values)
        stored = meaning.quantization
        kept: dict[int, Channel] = {}
        rounded: dict[int, Channel] = {}
        if stored and stored.bits == self._bits and stored.row_shape == values.row_shape:
            for number, (channel, fits) in enumerate(self._stored_channels(windows(), stored, meaning.lost_rows)):
                if fits:
                    kept[number] = channel
                elif not channel.is_exact:
                    rounded[number] = channel
        if len(kept) == self._num_channels:
            return list(kept.values())
        fitted = fit_channels(windows, len(values) - len(self._retired), self._num_channels, self._bits, rounded)
        return [kept.get(number, channel) for number, channel in enumerate(fitted)]

    def _stored_channels(
        self, windows: Iterable[Array], stored: Quantization, lost_rows: bool
    ) -> Iterator[tuple[Channel, bool]]:
        """One pass. Each comes with whether it still covers the values.

        A literal or an offset that no value uses any more goes, since it may be the value of a deleted node.
        """
        book = _codebook(stored)
        errors = self._no_errors()
        used = self._no_codes()
        for window in windows:
            _encode(window, book, errors, used)
        for number, top_code in enumerate(book.top_codes.tolist()):
            literals = stored.literals[book.literal_starts[number] : book.literal_starts[number + 1]]
            offset, scale = float(book.offsets[number]), float(book.scales[number])
            channel = Channel(offset, scale, literals[used[number, top_code + 1 :]].tolist())
            allowed = 0 if channel.is_exact else abs(scale) / 2 + (abs(offset) + abs(scale) * top_code) * _ROUNDING
            codes = np.flatnonzero(used[number, : top_code + 1])
            lowest = offset + scale * int(codes[0]) if len(codes) else 0.0
            if lost_rows and stays_finite(lowest, scale, top_code):
                channel.offset = lowest
            yield channel, errors.largest[number] <= allowed

    def _no_errors(self) -> kernels.Errors:
        return kernels.Errors(np.zeros(self._num_channels), np.zeros(self._num_channels))

    def _no_codes(self) -> Array:
        return np.zeros((self._num_channels, 1 << self._bits), bool)

    def _windows(self, values: Chain, start: int) -> Iterator[tuple[Array, Array | slice]]:
        """Matrices of rows by channels, each with the rows that are not retired."""
        for window in values.astype(np.float32).windows():
            first, last = self._retired.searchsorted([start, start + len(window)])
            live: Array | slice = slice(None)
            if first < last:
                live = np.delete(np.arange(len(window)), self._retired[first:last] - start)
            # Numba would compile the kernels again for an array that is read-only.
            yield np.require(window.reshape(len(window), -1), requirements=["C", "W", "A"]), live
            start += len(window)

    def _live_windows(self, values: Chain) -> Iterator[Array]:
        for window, live in self._windows(values, 0):
            yield window[live]


def report_errors(name: str, quantizers: list[Quantizer]) -> None:
    """Says how far the stored values of the columns of one name are from the given ones, unless they are equal."""
    tallies = [(tally, each.quantization.bits) for each in quantizers for tally in each.tallies.values()]
    if not any(tally.largest for tally, _ in tallies):
        return
    worst, bits = max(tallies, key=lambda each: (each[0].largest, -each[0].channel))
    squares = math.fsum(tally.squares for tally, _ in tallies)
    count = sum(tally.num_values for tally, _ in tallies)
    _log.warning(
        "quantized %r to %d bits: the root mean square error is %.3g, and the largest error is %.3g (in column %d)",
        name,
        bits,
        math.sqrt(squares / count),
        worst.largest,
        worst.channel,
    )


def _joined(channels: list[Channel], bits: int, row_shape: tuple[int, ...]) -> Quantization:
    literals = [literal for channel in channels for literal in channel.literals]
    counts = [len(channel.literals) for channel in channels] if literals else []
    return Quantization(
        bits=bits,
        row_shape=row_shape,
        offsets=np.array([channel.offset for channel in channels], np.float32),
        scales=np.array([channel.scale for channel in channels], np.float32),
        num_literals=np.array(counts, np.uint8),
        literals=np.array(literals, np.float32),
    )


def _codebook(quantization: Quantization) -> kernels.Codebook:
    offsets = quantization.offsets.astype(np.float64)
    scales = quantization.scales.astype(np.float64)
    counts = quantization.literal_counts()
    top_codes = (1 << quantization.bits) - 1 - counts
    starts = starts_of(counts)

    literals = quantization.literals.astype(np.float64)
    owners = np.repeat(np.arange(len(counts)), counts)
    codes = top_codes[owners] + 1 + np.arange(len(literals)) - starts[owners]
    ends = offsets + scales * top_codes
    inner = (literals >= np.minimum(offsets, ends)[owners]) & (literals <= np.maximum(offsets, ends)[owners])
    inner_first = np.lexsort((~inner, owners))
    return kernels.Codebook(
        offsets=offsets,
        scales=scales,
        inverse_scales=np.divide(1, scales, out=np.zeros(len(scales)), where=scales != 0),
        top_codes=top_codes,
        literal_starts=starts,
        inner_ends=starts[:-1] + np.bincount(owners[inner], minlength=len(counts)),
        literals=literals[inner_first],
        literal_codes=codes[inner_first],
    )


def _encode(window: Array, book: kernels.Codebook, errors: kernels.Errors, used: Array) -> Array:
    codes = np.empty(window.shape, np.uint8)
    kernels.encode(window, book, codes, errors, used)
    return codes


def _packed(codes: Array) -> Array:
    """Two codes of 4 bits a byte, the first in the low half."""
    packed = codes[:, ::2].copy()
    packed[:, : codes.shape[1] // 2] |= codes[:, 1::2] << 4
    return packed
