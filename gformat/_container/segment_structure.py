"""The rules on segments (spec.md, section 4), each checked for many segments at once.

A rule takes the earlier ones for granted, and that is what keeps its uint64 arithmetic from wrapping.
"""

from __future__ import annotations

import numpy as np

from gformat._container import preamble
from gformat._container.codecs import CODECS, RAW
from gformat._container.faults import BrokenRuleError, any_true, broken, refuse
from gformat._container.header import MAX_ALIGNMENT, SEGMENT, Header
from gformat._runtime.arrays import Array

# A long table is first checked this many entries at a time. Temporary arrays of its whole length would each be new
# memory, whose page faults take several times as long as the checks. Only if that fails is it checked as a whole,
# which finds the first rule that is broken anywhere.
WINDOW = 4096
_ONE = np.uint64(1)
_MAX_SIZE = 1 << 62
_IS_WIDTH = np.isin(np.arange(256), (1, 2, 4, 8))


def check_segments(header: Header, slot: preamble.Slot) -> None:
    unit = header.segment_alignment
    if not 1 <= unit <= MAX_ALIGNMENT:
        raise broken("S1", f"the segment alignment is {unit}, not 1 to {MAX_ALIGNMENT}")
    if len(header.segments) <= WINDOW or not _pass_in_windows(header.segments, unit, slot):
        _check(header.segments, unit, slot)


def _pass_in_windows(segments: Array, unit: int, slot: preamble.Slot) -> bool:
    """Whether each window keeps the rules, and lies after the one before. A file may be valid without that order."""
    reached = 0
    for first in range(0, len(segments), WINDOW):
        try:
            starts, ends = _check(segments[first : first + WINDOW], unit, slot)
        except BrokenRuleError:
            return False
        if starts.min() < reached:
            return False
        reached = ends.max()
    return True


def _check(segments: Array, unit: int, slot: preamble.Slot) -> tuple[Array, Array]:
    """Gives where the extents and tables start, and where they end."""
    _check_alignments(segments, unit)
    _check_sizes(segments)
    extents = extent_sizes(segments["size"], segments["alignment"])
    tables = table_sizes(segments["plain_size"], segments["block_size"])
    starts = _interleaved(slot.header_offset, segments["offset"], segments["table_offset"])
    ends = _interleaved(slot.header_size, extents, tables)
    ends += starts
    _check_ranges(starts, ends, slot.length)
    return starts[1:], ends[1:]


def _refuse(segments: Array, rule: str, bad: Array, message: str) -> None:
    """The message may name a segment's fields in braces."""

    def describe(number: int) -> str:
        fields = dict(zip(SEGMENT.names or (), segments[number]))
        return f"segment {number} " + message.format(**fields)

    refuse(rule, bad, describe)


def _check_alignments(segments: Array, unit: int) -> None:
    alignment = segments["alignment"].astype(np.uint64)
    multiple = alignment // np.uint64(unit) * np.uint64(unit)  # NumPy divides by one number much faster than `%` does
    bad = _outside(alignment, MAX_ALIGNMENT) | (multiple != alignment)
    message = f"has the alignment {{alignment}}, which is not a multiple of {unit} from 1 to {MAX_ALIGNMENT}"
    _refuse(segments, "S1", bad, message)

    bad = (segments["offset"] % alignment != 0) | has_remainder(segments["table_offset"], np.uint64(8))
    message = "at byte {offset} (alignment {alignment}) or its table at {table_offset} (8) is not aligned"
    _refuse(segments, "S2", bad, message)


def _check_sizes(segments: Array) -> None:
    size = segments["size"]
    plain_size = segments["plain_size"]
    block_size = segments["block_size"].astype(np.uint64)
    no_power_of_two = block_size & (block_size - _ONE) != 0
    bad = _outside(size, _MAX_SIZE) | _outside(plain_size, _MAX_SIZE)
    bad |= no_power_of_two | (block_size < 64) | (block_size > 1 << 20)
    _refuse(segments, "S3", bad, "cannot have {size} stored and {plain_size} plain bytes in blocks of {block_size}")

    raw = segments["codec"] == RAW.code
    bad = raw & (size != plain_size)
    if any_true(~raw):
        compressed = ~raw & (segments["codec"] < len(CODECS))
        width = segments["width"]
        bad |= compressed & (~_IS_WIDTH[width] | has_remainder(plain_size, width))
    message = "has sizes that do not suit codec {codec}: {size} stored, {plain_size} plain, width {width}"
    _refuse(segments, "S4", bad, message)


def _outside(values: Array, highest: int) -> Array:
    """Whether each uint64 is not from 1 to `highest`. Taking 1 from 0 wraps, so one comparison tests both ends."""
    return values - _ONE >= np.uint64(highest)


def has_remainder(values: Array, power_of_two: Array | np.uint64) -> Array:
    """Much faster than a division."""
    return values & (power_of_two - _ONE) != 0


def _interleaved(of_header: int, of_extents: Array, of_tables: Array) -> Array:
    values = np.empty(1 + 2 * len(of_extents), np.uint64)
    values[0] = of_header
    values[1::2] = of_extents
    values[2::2] = of_tables
    return values


def _check_ranges(starts: Array, ends: Array, length: int) -> None:
    """The ranges are the header, and then each segment's extent and table in turn."""

    def describe(index: int) -> str:
        if index == 0:
            return "the header"
        number, is_table = divmod(index - 1, 2)
        size = (int(ends[index]) - int(starts[index])) % 2**64  # the end of a range far outside the file wraps
        segment = f"segment {number} ({size} bytes at {starts[index]})"
        if is_table:
            return f"the table of {segment}"
        return segment

    bad = (starts < preamble.SIZE) | (starts > np.uint64(length)) | (ends > np.uint64(length))
    refuse("S5", bad, lambda i: f"{describe(i)} lies outside bytes {preamble.SIZE} to {length}")
    if not any_true(ends[:-1] > starts[1:]):  # as in a file that was never updated, which is spared the sort
        return
    order = starts.argsort(kind="stable")
    bad = ends[order[:-1]] > starts[order[1:]]
    refuse("S6", bad, lambda i: f"{describe(order[i])} overlaps {describe(order[i + 1])}")


def extent_sizes(size: Array, alignment: Array) -> Array:
    return (size + alignment - _ONE) // alignment * alignment


def table_sizes(plain_size: Array, block_size: Array) -> Array:
    return (plain_size + block_size - _ONE) // block_size * np.uint64(16)
