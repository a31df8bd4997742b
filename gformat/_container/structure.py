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
from gformat._container.header import MAX_ALIGNMENT, MAX_DIMS, MAX_KEY_SIZE, NONE, Header

MAX_ITEMS = 1 << 59
_ONE = np.uint64(1)
_FEW = 64  # keys that Python compares sooner than NumPy starts up
_WIDTHS = np.isin(np.arange(256), (1, 2, 4, 8))
_MASKS = np.array([(1 << 64) - (1 << 8 * (8 - size)) for size in range(9)], np.uint64)  # the first bytes of a word


def check_segments(header: Header, slot: preamble.Slot) -> None:
    segments, unit = header.segments, header.segment_alignment
    if not 1 <= unit <= MAX_ALIGNMENT:
        raise broken("S1", f"the segment alignment is {unit}, not 1 to {MAX_ALIGNMENT}")
    offset, size, plain, table, alignment, block = (
        segments[name].astype(np.uint64)
        for name in ("offset", "size", "plain_size", "table_offset", "alignment", "block_size")
    )
    codec, width = segments["codec"], segments["width"]

    def rule(name: str, bad: Array, message: str) -> None:
        refuse(
            name, bad, lambda i: f"segment {i} " + message.format(**dict(zip(segments.dtype.names or (), segments[i])))
        )

    bad = (alignment - _ONE >= MAX_ALIGNMENT) | (alignment % np.uint64(unit) != 0)
    rule("S1", bad, f"has the alignment {{alignment}}, which is not a multiple of {unit} from 1 to {MAX_ALIGNMENT}")
    bad = (offset % alignment | table & np.uint64(7)) != 0
    rule("S2", bad, "at byte {offset} (alignment {alignment}) or its table at {table_offset} (8) is not aligned")
    bad = ((size - _ONE | plain - _ONE) >> np.uint64(62) | block & (block - _ONE)) != 0
    bad |= (block < 64) | (block > 1 << 20)
    rule("S3", bad, "cannot have {size} stored and {plain_size} plain bytes in blocks of {block_size}")
    bad = (codec == RAW.code) & (size != plain)
    bad |= (codec != RAW.code) & (codec < len(CODECS)) & (~_WIDTHS[width] | (plain & (width - _ONE) != 0))
    rule("S4", bad, "has sizes that do not suit codec {codec}: {size} stored, {plain_size} plain, width {width}")

    starts = np.array([offset, table]).ravel("F")
    sizes = np.array([extent_sizes(size, alignment), table_sizes(plain, block)]).ravel("F")
    length = np.uint64(slot.length)

    def describe(i: int) -> str:
        if i == len(segments) * 2:
            return "the header"
        return f"{'the table of ' * (i % 2)}segment {i // 2} ({sizes[i]} bytes at {starts[i]})"

    bad = (starts < preamble.SIZE) | (starts > length) | (starts + sizes > length)
    refuse("S5", bad, lambda i: f"{describe(i)} lies outside bytes {preamble.SIZE} to {length}")
    starts = np.concatenate([starts, np.array([slot.header_offset], np.uint64)])
    sizes = np.concatenate([sizes, np.array([slot.header_size], np.uint64)])
    order = starts.argsort(kind="stable")
    bad = (starts + sizes)[order[:-1]] > starts[order[1:]]
    refuse("S6", bad, lambda i: f"{describe(order[i])} overlaps {describe(order[i + 1])}")


def extent_sizes(size: Array, alignment: Array) -> Array:
    return (size + alignment - _ONE) // alignment * alignment


def table_sizes(plain_size: Array, block_size: Array) -> Array:
    return (plain_size + block_size - _ONE) // block_size * np.uint64(16)


def check_names(header: Header) -> None:
    names = header.names
    starts, sizes, first_dims, num_dims, segment = (
        names[name].astype(np.int64) for name in ("key_offset", "key_size", "dim_offset", "num_dims", "segment")
    )
    stored = segment != NONE
    bad = (sizes < 1) | (sizes > MAX_KEY_SIZE) | (starts + sizes > len(header.keys))
    bad |= (num_dims > MAX_DIMS) | (first_dims + num_dims > len(header.dims))
    bad |= stored & (segment >= len(header.segments))
    refuse("N1", bad, lambda i: f"name {i} has a key, shape or segment outside its limits: {names[i]}")
    _check_keys(header, starts, sizes)

    def rule(name: str, bad: Array, message: str) -> None:
        refuse(name, bad, lambda i: f"the array {header.key(i)!r} of shape {header.shape(i)} {message}")

    items, estimate, empty = np.ones(len(names), np.uint64), np.ones(len(names)), np.zeros(len(names), bool)
    for axis in range(num_dims.max(initial=0)):
        dim = np.where(axis < num_dims, header.dims.take(first_dims + axis, mode="clip"), _ONE)
        empty |= dim == 0
        dim = np.maximum(dim, _ONE)
        items *= dim
        estimate = np.minimum(estimate * dim, 2.0**62)  # tells where the exact product has wrapped
    rule("N4", (estimate >= 2.0**62) | (items >= np.uint64(MAX_ITEMS)), "has 2^59 items or more")
    item_sizes = ITEM_SIZES[names["dtype"]]
    plain, alignment = np.zeros((2, len(names)), np.uint64)
    plain[stored] = header.segments["plain_size"][segment[stored]]
    alignment[stored] = header.segments["alignment"][segment[stored]]
    rule("N5", (item_sizes != 0) & (items * item_sizes * ~empty != plain), "does not have the size of its segment")
    rule("N6", (item_sizes != 0) & (alignment & (item_sizes - _ONE) != 0), "is not aligned to its item size")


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
    words = np.ndarray(len(data) + MAX_KEY_SIZE, ">u8", data + bytes(MAX_KEY_SIZE + 8), strides=(1,))
    bad, tied = np.zeros(len(starts) - 1, bool), np.ones(len(starts) - 1, bool)
    shortest = sizes.min()
    for skipped in range(0, sizes.max(), 8):
        word = words[skipped:][starts].astype(np.uint64)
        if skipped + 8 > shortest:
            word &= _MASKS.take(sizes - skipped, mode="clip")
        bad |= tied & (word[:-1] > word[1:])
        tied &= word[:-1] == word[1:]
        if not tied.any():
            break
    return bad | tied & (sizes[:-1] >= sizes[1:])
