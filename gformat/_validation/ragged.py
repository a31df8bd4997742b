"""The rules on ragged columns (spec.md, I16 and I17)."""

from __future__ import annotations

from collections.abc import Iterator

from gformat._container.header import MAX_VALUE_BYTES
from gformat._container.stored_array import WINDOW_BYTES, StoredArray
from gformat._store.data_columns import RaggedColumn, runs_within
from gformat._store.strings import Strings
from gformat._validation.faults import fault_at, offset_faults, reported
from gformat.errors import Fault


def ragged_faults(column: RaggedColumn, partitions: list[int]) -> Iterator[Fault]:
    for partition in partitions:
        offsets = column.offsets.filled(partition)
        values = column.values.filled(partition)
        longest = MAX_VALUE_BYTES // values.row_bytes
        is_damaged = yield from reported(offset_faults("I16", "the offsets", offsets, len(values), longest=longest))
        if not is_damaged and column.kind == "text":
            yield from _text_faults(offsets, values)


def _text_faults(offsets: StoredArray, values: StoredArray) -> Iterator[Fault]:
    for start, window in offsets.windows(overlap=1):
        for first, end in runs_within(window, WINDOW_BYTES):
            texts = Strings(window[first : end + 1] - window[first], values.read(int(window[first]), int(window[end])))
            invalid = texts.first_invalid()
            if invalid is not None:
                row = first + invalid
                yield fault_at("I17", "the text is not valid UTF-8", values, int(window[row]), start + row)
