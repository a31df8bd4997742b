"""The row source for quantized columns. Their codes come through a source of their own, so a cache holds only codes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gformat._rows import quantized_kernels as kernels
from gformat._rows.cached import CachedSource
from gformat._rows.source import RowSource
from gformat._runtime.arrays import Array
from gformat._store.columns import QuantizedColumn, StoredColumn

_STEP_BYTES = 1 << 18  # of mapped codes, so that they are still in the processor's cache when they are decoded


class QuantizedSource(CachedSource):
    """See `RowSource`. Like its base, it gives pointers into a gathered copy of the rows."""

    def __init__(self, source_of: Callable[[StoredColumn], RowSource]) -> None:
        self._source_of = source_of

    def gather(self, column: StoredColumn, positions: Array, out: Array) -> None:
        assert isinstance(column, QuantizedColumn)
        stored = column.stored
        decoder = column.decoder
        table = kernels.Table(
            decoder.bits,
            decoder.offsets,
            decoder.scales,
            decoder.channels_with_literals,
            decoder.first_literal_codes,
            decoder.literal_shifts,
            decoder.literals,
        )
        source = self._source_of(stored)
        step = max(len(positions), 1)  # a source that reads wants the whole batch at once
        if not isinstance(source, CachedSource):
            step = max(1, _STEP_BYTES // stored.row_bytes)
        codes = stored.empty(min(step, len(positions)))
        values = out.reshape(len(positions), len(decoder.scales))
        unpacked = np.empty(2 * stored.row_bytes, np.uint8)
        for start in range(0, len(positions), step):
            some = positions[start : start + step]
            source.gather(stored, some, codes[: len(some)])
            kernels.decode_rows(codes[: len(some)], table, unpacked, values[start : start + step])
