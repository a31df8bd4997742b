"""The one routine through which every `.gf` file, new or updated, gets its header (spec.md, section 9)."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from gformat._container import preamble
from gformat._container.header import Header
from gformat._container.preamble import Slot, checksum
from gformat._container.reader import Container
from gformat._container.segment_structure import extent_sizes, table_sizes
from gformat._files.output import Output
from gformat.errors import FileError


def round_up(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


def commit(output: Output, header: bytes, segments: range, previous: Container | None) -> Slot:
    """Writes a header, and the slots that point to it. `segments` are the bytes that were just written.

    A new file is not synced here: nobody sees it before its `Output` is synced and renamed.
    """
    offset = round_up(segments.stop, 8)
    if previous is None and preamble.SIZE + len(header) <= segments.start:
        offset = preamble.SIZE
    length = max(segments.stop, offset + len(header))
    if previous is None:
        output.write(offset, header)
        output.resize(length)
        slot = Slot(1, offset, len(header), checksum(header), length)
        output.write(0, preamble.encode_preamble(slot))
        return slot
    with appending(output, previous):
        output.write(offset, header)
        output.sync()
    slot = Slot(previous.slot.generation + 1, offset, len(header), checksum(header), length)
    for slot_offset in _slots_in_writing_order(previous):
        output.write(slot_offset, slot.encode())
        output.sync()
    return slot


@contextlib.contextmanager
def appending(output: Output, previous: Container) -> Iterator[None]:
    """Gives the space back if an update fails before its first slot is written."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(FileError):
            output.resize(previous.slot.length)
        raise


def _slots_in_writing_order(previous: Container) -> list[int]:
    """An invalid or older slot comes first, so that a crash always leaves a slot with one of the two generations."""
    first, second = preamble.SLOT_OFFSETS
    in_first, in_second = preamble.decode_slots(previous.preamble)
    if in_first == previous.slot and in_second != previous.slot:
        return [second, first]
    return [first, second]


def dead_bytes(header: Header, slot: Slot) -> int:
    """What earlier generations left: the committed bytes that nothing refers to, but for gaps that alignment needs."""
    if slot.generation == 1:
        return 0
    segments = header.segments
    extents = extent_sizes(segments["size"], segments["alignment"])
    tables = table_sizes(segments["plain_size"], segments["block_size"])
    starts = np.append(np.concatenate([segments["offset"], segments["table_offset"]]).astype("i8"), slot.header_offset)
    sizes = np.append(np.concatenate([extents, tables]).astype("i8"), slot.header_size)
    alignments = np.concatenate([segments["alignment"], np.full(len(segments) + 1, 8)])
    order = starts.argsort()
    ends = (starts + sizes)[order]
    gaps = starts[order] - np.concatenate([[preamble.SIZE], ends[:-1]])
    return int((gaps - gaps % alignments[order]).sum()) + slot.length - int(ends[-1])
