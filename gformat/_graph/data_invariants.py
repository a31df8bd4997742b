"""The rules on id maps, labels and booleans (spec.md, I7 to I11)."""

from __future__ import annotations

import codecs
from collections.abc import Iterator

import numpy as np

from gformat._container.header import ID_KINDS
from gformat._container.stored_array import WINDOW_BYTES, StoredArray
from gformat._graph.columns import StoredColumn
from gformat._graph.ids import IdMap, compare
from gformat._graph.invariants import Readable, fault_at
from gformat._store.strings import DECIMAL, MAX_ID_BYTES, Strings
from gformat.errors import Fault

_TEXT_BYTES = 1 << 20


def id_faults(ids: IdMap, readable: Readable) -> Iterator[Fault]:
    if not ids._header or ids._header.kind >= len(ID_KINDS):
        return
    sound, longest = set(readable(ids._values)), 8
    if ids.kind != "integer":
        sound.intersection_update(readable(ids._offsets))
        for partition in sorted(sound):
            offsets, values = ids._offsets.filled(partition), ids._values.filled(partition)
            for check in (_offset_faults(offsets, values), _text_faults(offsets, values, ids.kind)):
                for fault in check if partition in sound else ():
                    sound.discard(partition)
                    yield fault
            if partition in sound:
                longest = max(longest, *(int(np.diff(window).max()) for _, window in offsets.windows(1)))
    yield from _rising_faults(ids, sound, readable, _TEXT_BYTES // longest)


def _offset_faults(offsets: StoredArray, values: StoredArray) -> Iterator[Fault]:
    for item, expected in ((0, 0), (len(offsets) - 1, len(values))):
        if (found := offsets.read(item, item + 1)[0]) != expected:
            yield fault_at(
                "I7", f"the ids' offsets {'end' if item else 'start'} at {found}, not {expected}", offsets, item
            )
    for start, window in offsets.windows(1):
        for i in np.flatnonzero(window[1:] <= window[:-1]).tolist():
            yield fault_at("I7", "the ids' offsets do not rise", offsets, start + i + 1, start + i)


def _text_faults(offsets: StoredArray, values: StoredArray, kind: str) -> Iterator[Fault]:
    for start, window in offsets.windows(1):
        row = 0
        while row < len(window) - 1:
            stop = max(int(window.searchsorted(window[row] + _TEXT_BYTES, "right")) - 1, row + 1)
            bad = np.flatnonzero(np.diff(window[row : stop + 1]) > MAX_ID_BYTES).tolist()
            if not bad:
                texts = Strings(window[row : stop + 1] - window[row], values.read(int(window[row]), int(window[stop])))
                if (invalid := texts.first_invalid()) is not None:
                    bad = [invalid]
                elif kind == "decimal":
                    bad = np.flatnonzero(~texts.matching(DECIMAL)).tolist()
            for i in bad:
                message = f"the id is not valid {kind}, or is longer than {MAX_ID_BYTES} bytes"
                yield fault_at("I8", message, values, int(window[row + i]), start + row + i)
            row = stop


def _rising_faults(ids: IdMap, sound: set[int], readable: Readable, step: int) -> Iterator[Fault]:
    bounds, order = ids._node_type.bounds, ids._order
    if order is not None and not (
        ids._parts.present.all() and len(sound) == len(readable(order)) == np.count_nonzero(np.diff(bounds))
    ):
        return
    last = np.zeros(0, np.int64)
    for partition in sorted(sound):
        first, end = bounds[partition : partition + 2].tolist()
        array = (ids._values if order is None else order).filled(partition)
        for start in range(first, end, step):
            stop = min(start + step, end)
            nodes = np.arange(start, stop) if order is None else order.read(start, stop)
            if len(outside := np.flatnonzero((nodes < 0) | (nodes >= bounds[-1]))):
                row = start - first + int(outside[0])
                yield fault_at("I9", f"the order of the ids lists {nodes[outside[0]]}, not a node", array, row, row)
                return
            values = ids._comparable(np.concatenate([last, nodes]))
            for i in np.flatnonzero(~compare("less", values[:-1], values[1:])).tolist():
                row = start - first + i + 1 - len(last)
                yield Fault("I9", "the id is not above the one before it", array.key, partition, row)
            last = nodes[-1:]


def label_faults(column: StoredColumn, labels: StoredArray, readable: Readable) -> Iterator[Fault]:
    decoder, count, last = codecs.getincrementaldecoder("utf-8")(), 0, 0
    try:
        for _, window in labels.windows():
            count, last = count + decoder.decode(window.tobytes()).count("\0"), window[-1]
    except UnicodeDecodeError:
        last = 1
    if last:
        yield fault_at("I10", "the labels are not UTF-8 texts, each ended by a zero byte", labels, 0)
        return
    for array in map(column.filled, readable(column)):
        for start, window in array.windows():
            codes = window.reshape(len(window), -1).astype(np.int64)
            for i in np.flatnonzero(((codes < -1) | (codes >= count)).any(axis=1)).tolist():
                yield fault_at(
                    "I10", f"the code {window[i]} is not from -1 to {count - 1}", array, start + i, start + i
                )


def bool_faults(array: StoredArray) -> Iterator[Fault]:
    size = array.segment.plain_size if array.segment else 0
    for start in range(0, size, WINDOW_BYTES):
        window = array.read_bytes(start, min(start + WINDOW_BYTES, size))
        for i in np.flatnonzero(window > 1).tolist():
            row = (start + i) // array.row_bytes
            yield fault_at("I11", f"a boolean is the byte {window[i]}, not 0 or 1", array, row, row)
