"""Reads the bytes of a quantized array as float32 (spec.md, "Quantized data"), with NumPy alone."""

from __future__ import annotations

import math

import numpy as np

from gformat._container.header import Quantization
from gformat._container.stored_array import StoredArray
from gformat._runtime.arrays import Array, read_only, starts_of

_STEP_VALUES = 1 << 16  # decoded at a time, so that their float64 form stays in the processor's cache


class Decoder:
    """A quantization, arranged for decoding. The arrays have an entry for each channel."""

    def __init__(self, quantization: Quantization) -> None:
        counts = quantization.literal_counts()
        self.bits = quantization.bits
        self.row_shape = quantization.row_shape
        self.offsets = quantization.offsets.astype(np.float64)
        self.scales = quantization.scales.astype(np.float64)
        self.first_literal_codes = (1 << self.bits) - counts
        self.literal_shifts = starts_of(counts)[:-1] - self.first_literal_codes  # from a code to its literal's index
        self.literals = quantization.literals.copy()
        self.channels_with_literals = np.flatnonzero(counts)

    def decode(self, stored: Array) -> Array:
        """The values of some rows of bytes."""
        out = np.empty((len(stored), len(self.scales)), np.float32)
        step = max(1, _STEP_VALUES // len(self.scales))
        for start in range(0, len(stored), step):
            self._decode_into(self._codes(stored[start : start + step]), out[start : start + step])
        return out.reshape(len(stored), *self.row_shape)

    def _codes(self, stored: Array) -> Array:
        if self.bits == 8:
            return stored
        halves = np.stack([stored & 15, stored >> 4], axis=2)
        return halves.reshape(len(stored), -1)[:, : len(self.scales)]

    def _decode_into(self, codes: Array, out: Array) -> None:
        values = codes * self.scales
        values += self.offsets
        with np.errstate(over="ignore", under="ignore"):
            out[...] = values
        if len(self.literals):
            rows, channels = np.nonzero(codes >= self.first_literal_codes)
            out[rows, channels] = self.literals[codes[rows, channels] + self.literal_shifts[channels]]


class DecodedArray(StoredArray):
    """The values that a stored array of codes stands for. They lie nowhere, so every read is a copy."""

    def __init__(self, codes: StoredArray, decoder: Decoder) -> None:
        super().__init__(codes.container, codes.name, codes.partition)
        self.dtype = np.dtype(np.float32)
        self.shape = (len(codes), *decoder.row_shape)
        self.row_bytes = math.prod(decoder.row_shape) * self.dtype.itemsize
        self._codes = codes
        self._decoder = decoder

    @property
    def raw(self) -> bool:
        return False

    def view(self, threads: int | None = None) -> Array:
        return read_only(self._decoder.decode(self._codes.whole(threads)))

    def writable(self, verify: bool = True) -> Array:
        return self._decoder.decode(self._codes.whole())

    def read(self, start: int, stop: int) -> Array:
        return self._decoder.decode(self._codes.read(start, stop))

    def read_bytes(self, start: int, stop: int, threads: int | None = 1) -> Array:
        raise TypeError("the bytes of a quantized array are those of its codes; read its column's `stored`")

    def take(self, rows: Array) -> Array:
        return self._decoder.decode(self._codes.take(rows))
