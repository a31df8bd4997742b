"""Decodes rows of codes. Each value has the same bits as from `_store.quantized.Decoder`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel


class Table(NamedTuple):
    """The fields of a `Decoder`."""

    bits: int
    offsets: Array
    scales: Array
    channels_with_literals: Array
    first_literal_codes: Array
    literal_shifts: Array
    literals: Array


@kernel
def decode_rows(stored: Array, table: Table, unpacked: Array, out: Array) -> None:
    """`unpacked` has room for a byte per code of one row."""
    bits, offsets, scales, channels_with_literals, first_literal_codes, literal_shifts, literals = table
    for row in range(len(out)):
        if bits == 8:
            for i in range(stored.shape[1]):
                unpacked[i] = stored[row, i]
        else:
            for i in range(stored.shape[1]):
                unpacked[np.uint64(2 * i)] = stored[row, i] & 15
                unpacked[np.uint64(2 * i + 1)] = stored[row, i] >> 4
        for channel in range(out.shape[1]):
            out[row, channel] = offsets[channel] + scales[channel] * np.int32(unpacked[channel])
        for channel in channels_with_literals:
            if unpacked[channel] >= first_literal_codes[channel]:
                out[row, channel] = literals[unpacked[channel] + literal_shifts[channel]]
