"""The kernels of the cache of rows. `cache` explains its plan."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._rows.mapped_kernels import find_partition
from gformat._runtime.arrays import Array
from gformat._runtime.compiler import inline, kernel
from gformat._runtime.intrinsics import address_of, copy_bytes, either, prefetch

ABSENT = 0  # the address of a line that is not held, and the tag of an empty way
_AHEAD = 16
_MAX_COUNT = 255
_USES_PER_HALVING = 1024  # of a set. Halving its counts lets the cache follow a change in what is wanted.


class Table(NamedTuple):
    """The index of a cache. The first four have a row for each set."""

    tags: Array  # for each way, the number of its line plus 1
    slots: Array  # for each way, where its line lies in the slab
    counts: Array  # how often each line was wanted, held or not. Lines may share a count.
    uses: Array  # since the counts were last halved
    slab: Array  # a row for each slot
    slots_taken: Array  # one number


@kernel
def split_positions(
    starts: Array, first_lines: Array, shift: int, row_bytes: int, positions: Array, lines: Array, skipped: Array
) -> None:
    """Finds the line of each position, and the bytes before it there. A line has `1 << shift` rows."""
    for i in range(len(positions)):
        partition = find_partition(starts, positions[i])
        row = positions[i] - starts[partition]
        lines[i] = first_lines[partition] + (row >> shift)
        skipped[i] = (row & ((1 << shift) - 1)) * row_bytes


@inline
def _set_of(table: Table, line: int) -> int:
    return np.int64(np.uint64(line) % np.uint64(len(table.tags)))


@inline
def _counter_of(table: Table, line: int) -> int:
    """Where in its set's counts a line has its own. Their number is a power of two."""
    return np.int64(np.uint64(line) // np.uint64(len(table.tags))) & (table.counts.shape[1] - 1)


@inline
def _way_of(table: Table, number: int, tag: int) -> int:
    found = -1
    for way in range(table.tags.shape[1]):
        found = either(table.tags[number, way] == tag, way, found)
    return found


@inline
def _prefetch_set(table: Table, line: int) -> None:
    number = _set_of(table, line)
    tags = address_of(table.tags) + number * table.tags.strides[0]
    prefetch(tags)
    prefetch(tags + 64)
    prefetch(address_of(table.slots) + number * table.slots.strides[0])
    prefetch(address_of(table.counts) + number * table.counts.strides[0] + _counter_of(table, line))


@inline
def _count_use(table: Table, number: int, line: int) -> None:
    counter = _counter_of(table, line)
    table.counts[number, counter] = min(table.counts[number, counter] + 1, _MAX_COUNT)
    table.uses[number] += 1
    if table.uses[number] == _USES_PER_HALVING:
        table.uses[number] = 0
        for other in range(table.counts.shape[1]):
            table.counts[number, other] >>= 1


@kernel
def find_lines(table: Table, lines: Array, addresses: Array) -> None:
    """Gives the address of each line, and counts its use. Rows in a run from one line are one use."""
    for i in range(len(lines)):
        if i and lines[i] == lines[i - 1]:
            addresses[i] = addresses[i - 1]
            continue
        _prefetch_set(table, lines[min(i + _AHEAD, len(lines) - 1)])
        number = _set_of(table, lines[i])
        _count_use(table, number, lines[i])
        way = _way_of(table, number, lines[i] + 1)
        addresses[i] = ABSENT
        if way >= 0:
            addresses[i] = address_of(table.slab) + table.slab.strides[0] * np.int64(table.slots[number, way])


@inline
def _way_to_give(table: Table, number: int, line: int) -> int:
    """The way of the set's least wanted line, or -1 if even that one is wanted more often than `line`."""
    chosen = -1
    lowest = table.counts[number, _counter_of(table, line)]
    for way in range(table.tags.shape[1]):
        tag = table.tags[number, way]
        count = table.counts[number, _counter_of(table, tag - 1)]
        if count <= lowest and tag != ABSENT:
            chosen = way
            lowest = count
    return chosen


@kernel
def offer_lines(table: Table, lines: Array, addresses: Array, sizes: Array) -> None:
    """Copies in each line that finds room, or is wanted at least as often as one that it can replace."""
    for i in range(len(lines)):
        number = _set_of(table, lines[i])
        if _way_of(table, number, lines[i] + 1) >= 0:  # another thread has read it too
            continue
        way = _way_of(table, number, ABSENT)
        if way >= 0 and table.slots_taken[0] < len(table.slab):  # a slab that has shrunk leaves some ways empty
            table.slots[number, way] = table.slots_taken[0]
            table.slots_taken[0] += 1
        else:
            way = _way_to_give(table, number, lines[i])
        if way >= 0:
            table.tags[number, way] = lines[i] + 1
            target = address_of(table.slab) + table.slab.strides[0] * np.int64(table.slots[number, way])
            copy_bytes(target, addresses[i], sizes[i])
