"""The rules on id maps, labels and booleans (spec.md, I7 to I11)."""

from __future__ import annotations

import codecs
import math
from collections.abc import Iterator

import numpy as np

from gformat._container.header import ID_KINDS
from gformat._container.stored_array import WINDOW_BYTES, StoredArray
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import runs_within
from gformat._store.ids import IdStore, compare
from gformat._store.retired import is_among
from gformat._store.strings import DECIMAL, MAX_ID_BYTES, Strings
from gformat._validation.faults import Readable, fault_at, offset_faults, reported
from gformat._validation.retired import filler_faults, order_faults
from gformat.errors import Fault

_TEXT_BYTES = 1 << 20  # of ids that are held at a time


def id_faults(ids: IdStore, readable: Readable, retired: Array | None) -> Iterator[Fault]:
    """`retired` is None where the type's retired nodes cannot be read."""
    if ids.header is None or ids.header.kind >= len(ID_KINDS):
        return
    sound = set(readable(ids.values))
    longest = 8
    if ids.kind != "integer":
        sound.intersection_update(readable(ids.offsets))
        for partition in sorted(sound):
            if (yield from reported(_text_faults(ids, partition))):
                sound.discard(partition)
        longest = max([longest, *(_longest(ids.offsets.filled(partition)) for partition in sound)])
    if retired is None:
        return
    if _can_check_order(ids, sound, readable):
        yield from _rising_faults(ids, sound, _TEXT_BYTES // longest, retired)
    if len(retired):
        yield from order_faults(ids, retired, readable)
        yield from filler_faults(ids, retired, sound)


def _longest(offsets: StoredArray) -> int:
    return max(int(np.diff(window).max()) for _, window in offsets.windows(overlap=1))


def _text_faults(ids: IdStore, partition: int) -> Iterator[Fault]:
    offsets = ids.offsets.filled(partition)
    values = ids.values.filled(partition)
    if (yield from reported(offset_faults("I7", "the ids' offsets", offsets, len(values), shortest=1))):
        return
    message = f"the id is not valid {ids.kind}, or is longer than {MAX_ID_BYTES} bytes"
    for start, window in offsets.windows(overlap=1):
        for row, stop in runs_within(window, _TEXT_BYTES):
            for i in _bad_texts(window[row : stop + 1], values, ids.kind):
                yield fault_at("I8", message, values, int(window[row + i]), start + row + i)


def _bad_texts(offsets: Array, values: StoredArray, kind: str) -> list[int]:
    too_long = np.flatnonzero(np.diff(offsets) > MAX_ID_BYTES).tolist()
    if too_long:
        return too_long
    texts = Strings(offsets - offsets[0], values.read(int(offsets[0]), int(offsets[-1])))
    invalid = texts.first_invalid()
    if invalid is not None:
        return [invalid]
    if kind == "decimal":
        return np.flatnonzero(~texts.matching(DECIMAL)).tolist()
    return []


def _can_check_order(ids: IdStore, sound: set[int], readable: Readable) -> bool:
    """A stored order leads into every partition, so all must be at hand and sound."""
    if ids.order is None:
        return True
    filled = np.count_nonzero(np.diff(ids.bounds))
    return bool(ids.parts.present.all()) and len(sound) == len(readable(ids.order)) == filled


def _rising_faults(ids: IdStore, sound: set[int], step: int, retired: Array) -> Iterator[Fault]:
    ranked = ids.values
    if ids.order is not None:
        ranked = ids.order
    before = np.zeros(0, np.int64)  # the last node of the window before
    for partition in sorted(sound):
        first, end = ids.bounds[partition : partition + 2].tolist()
        end = min(end, ids.num_nodes - len(retired))
        array = ranked.filled(partition)
        for start in range(first, end, step):
            nodes = np.arange(start, min(start + step, end))
            if ids.order is not None:
                nodes = ids.order.read(start, start + len(nodes))
            outside = np.flatnonzero((nodes < 0) | (nodes >= ids.num_nodes) | is_among(retired, nodes))
            if len(outside):
                row = start - first + int(outside[0])
                yield fault_at(
                    "I9", f"the order of the ids lists {nodes[outside[0]]}, not a node with an id", array, row, row
                )
                return
            values = ids.comparable(np.concatenate([before, nodes]))
            for i in np.flatnonzero(~compare("less", values[:-1], values[1:])).tolist():
                row = start - first + i + 1 - len(before)
                yield Fault("I9", "the id is not above the one before it", array.key, partition, row)
            before = nodes[-1:]


def category_faults(column: StoredColumn, labels: StoredArray, readable: Readable) -> Iterator[Fault]:
    count = _count_categories(labels)
    if count is None:
        yield fault_at("I10", "the labels are not UTF-8 texts, each ended by a zero byte", labels, 0)
        return
    for partition in readable(column):
        array = column.filled(partition)
        for start, window in array.windows():
            codes = window.reshape(len(window), -1).astype(np.int64)
            for i in np.flatnonzero(((codes < -1) | (codes >= count)).any(axis=1)).tolist():
                message = f"the code {window[i]} is not from -1 to {count - 1}"
                yield fault_at("I10", message, array, start + i, start + i)


def _count_categories(labels: StoredArray) -> int | None:
    """None unless they are UTF-8 texts, each ended by a zero byte."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    count = 0
    last_byte = 0
    for _, window in labels.windows():
        try:
            count += decoder.decode(window.tobytes()).count("\0")
        except UnicodeDecodeError:
            return None
        last_byte = window[-1]
    if last_byte:
        return None
    return count


def bool_faults(array: StoredArray) -> Iterator[Fault]:
    size = math.prod(array.shape)  # a blob may have no dimensions
    for start in range(0, size, WINDOW_BYTES):
        window = array.read_bytes(start, min(start + WINDOW_BYTES, size))
        for i in np.flatnonzero(window > 1).tolist():
            row = (start + i) // array.row_bytes
            yield fault_at("I11", f"a boolean is the byte {window[i]}, not 0 or 1", array, row, row)
