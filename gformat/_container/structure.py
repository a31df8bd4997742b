"""The rules on segments and names (spec.md, sections 4 and 5), each checked for a whole table at once.

A rule takes the earlier ones for granted, and that is what keeps its uint64 arithmetic from wrapping.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from gformat._arrays import Array
from gformat._container import preamble
from gformat._container.codecs import CODECS, RAW
from gformat._container.dtypes import ITEM_SIZES
from gformat._container.faults import broken, refuse
from gformat._container.header import MAX_ALIGNMENT, MAX_DIMS, MAX_KEY_SIZE, NONE, SEGMENT, Header

MAX_ITEMS = 1 << 59
_ONE = np.uint64(1)
_FEW = 64  # keys that Python compares sooner than NumPy starts up
_MAX_SIZE = 1 << 62
_IS_WIDTH = np.isin(np.arange(256), (1, 2, 4, 8))
# Entry n keeps the first n bytes of a big-endian word.
_MASKS = np.array([(1 << 64) - (1 << 8 * (8 - size)) for size in range(9)], np.uint64)


def check_segments(header: Header, slot: preamble.Slot) -> None:
    segments = header.segments
    unit = header.segment_alignment
    if not 1 <= unit <= MAX_ALIGNMENT:
        raise broken("S1", f"the segment alignment is {unit}, not 1 to {MAX_ALIGNMENT}")
    # Contiguous copies of the fields are faster to test than the strided fields themselves.
    offset = segments["offset"].astype(np.uint64)
    size = segments["size"].astype(np.uint64)
    plain_size = segments["plain_size"].astype(np.uint64)
    table_offset = segments["table_offset"].astype(np.uint64)
    alignment = segments["alignment"].astype(np.uint64)
    block_size = segments["block_size"].astype(np.uint64)
    codec = segments["codec"]
    width = segments["width"]

    def rule(name: str, bad: Array, message: str) -> None:
        def describe(number: int) -> str:
            fields = dict(zip(SEGMENT.names or (), segments[number]))
            return f"segment {number} " + message.format(**fields)

        refuse(name, bad, describe)

    bad = _outside(alignment, MAX_ALIGNMENT) | (alignment % np.uint64(unit) != 0)
    rule("S1", bad, f"has the alignment {{alignment}}, which is not a multiple of {unit} from 1 to {MAX_ALIGNMENT}")

    bad = (offset % alignment != 0) | _has_remainder(table_offset, np.uint64(8))
    rule("S2", bad, "at byte {offset} (alignment {alignment}) or its table at {table_offset} (8) is not aligned")

    no_power_of_two = block_size & (block_size - _ONE) != 0
    bad = _outside(size, _MAX_SIZE) | _outside(plain_size, _MAX_SIZE)
    bad |= no_power_of_two | (block_size < 64) | (block_size > 1 << 20)
    rule("S3", bad, "cannot have {size} stored and {plain_size} plain bytes in blocks of {block_size}")

    raw = codec == RAW.code
    compressed = ~raw & (codec < len(CODECS))
    wrong_width = ~_IS_WIDTH[width] | _has_remainder(plain_size, width)
    bad = (raw & (size != plain_size)) | (compressed & wrong_width)
    rule("S4", bad, "has sizes that do not suit codec {codec}: {size} stored, {plain_size} plain, width {width}")

    starts = _interleaved(offset, table_offset, slot.header_offset)
    sizes = _interleaved(extent_sizes(size, alignment), table_sizes(plain_size, block_size), slot.header_size)
    _check_places(starts, sizes, slot.length)


def _outside(values: Array, highest: int) -> Array:
    """Whether each uint64 is not from 1 to `highest`. Taking 1 from 0 wraps, so one comparison tests both ends."""
    return values - _ONE >= np.uint64(highest)


def _has_remainder(values: Array, power_of_two: Array | np.uint64) -> Array:
    """Much faster than a division."""
    return values & (power_of_two - _ONE) != 0


def _interleaved(of_extents: Array, of_tables: Array, of_header: int) -> Array:
    values = np.empty(2 * len(of_extents) + 1, np.uint64)
    values[:-1:2] = of_extents
    values[1::2] = of_tables
    values[-1] = of_header
    return values


def _check_places(starts: Array, sizes: Array, length: int) -> None:
    """The places are each segment's extent and table in turn, and then the header."""

    def describe(place: int) -> str:
        if place == len(starts) - 1:
            return "the header"
        segment = f"segment {place // 2} ({sizes[place]} bytes at {starts[place]})"
        if place % 2:
            return f"the table of {segment}"
        return segment

    ends = starts + sizes
    bad = (starts < preamble.SIZE) | (starts > np.uint64(length)) | (ends > np.uint64(length))
    refuse("S5", bad, lambda i: f"{describe(i)} lies outside bytes {preamble.SIZE} to {length}")
    order = starts.argsort(kind="stable")
    bad = ends[order[:-1]] > starts[order[1:]]
    refuse("S6", bad, lambda i: f"{describe(order[i])} overlaps {describe(order[i + 1])}")


def extent_sizes(size: Array, alignment: Array) -> Array:
    return (size + alignment - _ONE) // alignment * alignment


def table_sizes(plain_size: Array, block_size: Array) -> Array:
    return (plain_size + block_size - _ONE) // block_size * np.uint64(16)


def check_names(header: Header) -> None:
    names = header.names
    key_starts = names["key_offset"].astype(np.int64)
    key_sizes = names["key_size"].astype(np.int64)
    first_dims = names["dim_offset"].astype(np.int64)
    num_dims = names["num_dims"].astype(np.int64)
    segment = names["segment"].astype(np.int64)
    stored = segment != NONE
    bad = (key_sizes < 1) | (key_sizes > MAX_KEY_SIZE) | (key_starts + key_sizes > len(header.keys))
    bad |= (num_dims > MAX_DIMS) | (first_dims + num_dims > len(header.dims))
    bad |= stored & (segment >= len(header.segments))
    refuse("N1", bad, lambda i: f"name {i} has a key, shape or segment outside its limits: {names[i]}")
    _check_keys(header, key_starts, key_sizes)

    def rule(name: str, bad: Array, message: str) -> None:
        refuse(name, bad, lambda i: f"the array {header.key(i)!r} of shape {header.shape(i)} {message}")

    def of_segment(field: str) -> Array:
        values = np.zeros(len(names), np.uint64)
        values[stored] = header.segments[field][segment[stored]]
        return values

    items, too_many = _item_counts(header.dims, first_dims, num_dims)
    rule("N4", too_many, "has 2^59 items or more")
    item_sizes = ITEM_SIZES[names["dtype"]]
    known = item_sizes != 0
    rule("N5", known & (items * item_sizes != of_segment("plain_size")), "does not have the size of its segment")
    rule("N6", known & _has_remainder(of_segment("alignment"), item_sizes), "is not aligned to its item size")


def _item_counts(dims: Array, first_dims: Array, num_dims: Array) -> tuple[Array, Array]:
    """The number of items of each shape, and whether its product without zeros is too large."""
    items = np.ones(len(num_dims), np.uint64)
    estimate = np.ones(len(num_dims))  # in floats, which tell where the exact product has wrapped
    empty = np.zeros(len(num_dims), bool)
    for axis in range(num_dims.max(initial=0)):
        dim = np.where(axis < num_dims, dims.take(first_dims + axis, mode="clip"), _ONE)
        empty |= dim == 0
        dim = np.maximum(dim, _ONE)
        items *= dim
        estimate = np.minimum(estimate * dim, 2.0**62)
    too_many = (estimate >= 2.0**62) | (items >= np.uint64(MAX_ITEMS))
    items[empty] = 0
    return items, too_many


def count_items(shape: tuple[int, ...]) -> int:
    """The product that rules N4 and G9 limit."""
    return math.prod(dim or 1 for dim in shape)


def _check_keys(header: Header, starts: Array, sizes: Array) -> None:
    data = header.keys.tobytes()
    if len(starts) <= _FEW or not data.isascii():
        keys = [data[start : start + size] for start, size in zip(starts.tolist(), sizes.tolist())]
        for key in keys:
            if key.decode(errors="ignore").encode() != key:
                raise broken("N2", f"the key {key!r} is not valid UTF-8")
        bad = np.array([before >= key for before, key in itertools.pairwise(keys)])
    else:
        bad = _falling(data, starts, sizes)
    refuse("N3", bad, lambda i: f"the key {header.key(i + 1)!r} follows {header.key(i)!r}, so the keys do not ascend")


def _falling(data: bytes, starts: Array, sizes: Array) -> Array:
    """Whether each key is at or above the next, compared eight bytes at a time while any pair is still tied."""
    padded = data + bytes(MAX_KEY_SIZE + 8)
    words = np.ndarray(len(data) + MAX_KEY_SIZE, ">u8", padded, strides=(1,))  # a word starts at every byte
    bad = np.zeros(len(starts) - 1, bool)
    tied = np.ones(len(starts) - 1, bool)
    shortest = sizes.min()
    for skipped in range(0, sizes.max(), 8):
        word = words[skipped:][starts].astype(np.uint64)
        if skipped + 8 > shortest:
            word &= _MASKS.take(sizes - skipped, mode="clip")
        bad |= tied & (word[:-1] > word[1:])
        tied &= word[:-1] == word[1:]
        if not tied.any():
            break
    return bad | (tied & (sizes[:-1] >= sizes[1:]))
