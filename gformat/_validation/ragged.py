"""The rules on ragged columns (spec.md, I16 and I17)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gformat._container.header import COLUMN_KINDS, MAX_VALUE_BYTES
from gformat._container.stored_array import WINDOW_BYTES, StoredArray
from gformat._store.data_columns import RaggedColumn, runs_within
from gformat._store.strings import Strings
from gformat._validation.faults import fault_at
from gformat.errors import Fault


def ragged_faults(column: RaggedColumn, partitions: list[int]) -> Iterator[Fault]:
    for partition in partitions:
        offsets = column.offsets.filled(partition)
        values = column.values.filled(partition)
        offsets_hold = True
        for fault in _offset_faults(offsets, values):
            offsets_hold = False
            yield fault
        if offsets_hold and column.header.kind == COLUMN_KINDS.index("text"):
            yield from _text_faults(offsets, values)


def _offset_faults(offsets: StoredArray, values: StoredArray) -> Iterator[Fault]:
    for verb, item, expected in (("start", 0, 0), ("end", len(offsets) - 1, len(values))):
        found = offsets.read(item, item + 1)[0]
        if found != expected:
            yield fault_at("I16", f"the offsets {verb} at {found}, not {expected}", offsets, item)
    longest = MAX_VALUE_BYTES // values.row_bytes
    for start, window in offsets.windows(overlap=1):
        for i in np.flatnonzero((window[1:] < window[:-1]) | (np.diff(window) > longest)).tolist():
            message = f"a row runs from {window[i]} to {window[i + 1]}, but may have 0 to {longest} values"
            yield fault_at("I16", message, offsets, start + i + 1, start + i)


def _text_faults(offsets: StoredArray, values: StoredArray) -> Iterator[Fault]:
    for start, window in offsets.windows(overlap=1):
        for first, end in runs_within(window, WINDOW_BYTES):
            texts = Strings(window[first : end + 1] - window[first], values.read(int(window[first]), int(window[end])))
            invalid = texts.first_invalid()
            if invalid is not None:
                row = first + invalid
                yield fault_at("I17", "the text is not valid UTF-8", values, int(window[row]), start + row)
