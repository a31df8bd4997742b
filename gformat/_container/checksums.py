"""The checksum level of validation (spec.md, section 7), in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gformat._container import codecs
from gformat._container.faults import BrokenRuleError
from gformat._container.reader import Container, Segment
from gformat._container.stored_array import WINDOW_BYTES
from gformat._runtime.messages import invalid_file
from gformat._runtime.threads import thread_map
from gformat.errors import Fault

_THREAD_BYTES = 1 << 16  # a smaller segment is checked sooner than it is handed to a thread


class _Window(NamedTuple):
    """Some blocks of a segment, which one read covers."""

    number: int  # of the segment
    segment: Segment
    blocks: range


def checksum_faults(container: Container, segments: Iterable[int], threads: int | None) -> Iterator[tuple[int, Fault]]:
    """Each fault in some segments, with the number of its segment."""

    def check(window: _Window) -> list[tuple[int, Fault]]:
        return [(window.number, fault) for fault in _window_faults(container, window.segment, window.blocks)]

    for faults in thread_map(check, _windows(container, segments), threads):
        yield from faults


def verify_segments(container: Container, segments: Sequence[int]) -> None:
    """Raises at the first fault."""
    size = container.header.segments["size"][segments].sum()
    is_quicker_alone = not container.source.remote and size < _THREAD_BYTES * len(segments)
    for number, fault in checksum_faults(container, segments, 1 if is_quicker_alone else None):
        names = np.flatnonzero(container.header.names["segment"] == number)
        if len(names):
            fault = replace(fault, array=container.header.key(names[0]))
        raise invalid_file(container.name, fault)
    for segment in map(container.segment, segments):
        container.verified[segment.offset] = bytearray(b"\1" * segment.num_blocks)


def _windows(container: Container, segments: Iterable[int]) -> Iterator[_Window]:
    for number in segments:
        segment = container.segment(number)
        step = WINDOW_BYTES // segment.block_size
        for first in range(0, segment.num_blocks, step):
            yield _Window(number, segment, range(first, min(first + step, segment.num_blocks)))


def _window_faults(container: Container, segment: Segment, blocks: range) -> Iterator[Fault]:
    try:
        container.block_table(segment)
    except BrokenRuleError as error:
        if blocks.start == 0:  # the segment's other windows would only repeat it
            yield from error.faults
        return
    if _first_fault(container, segment, blocks):
        # A read stops at its first bad block, so each is read again alone.
        for block in blocks:
            if fault := _first_fault(container, segment, range(block, block + 1)):
                yield fault
    if blocks.stop == segment.num_blocks and (fault := _padding_fault(container, segment)):
        yield fault


def _first_fault(container: Container, segment: Segment, blocks: range) -> Fault | None:
    is_known = segment.codec < len(codecs.CODECS)
    offset = None  # of the last block that was read, for a codec's fault, which has none
    try:
        for number, (block_offset, block) in zip(blocks, container.stored_blocks(segment, blocks.start, blocks.stop)):
            offset = block_offset
            if is_known:
                plain_size = min(segment.block_size, segment.plain_size - number * segment.block_size)
                codecs.CODECS[segment.codec].check(block, plain_size)
    except BrokenRuleError as error:
        fault = error.faults[0]
        return Fault(fault.rule, fault.message, offset=fault.offset or offset)
    return None


def _padding_fault(container: Container, segment: Segment) -> Fault | None:
    end = segment.offset + segment.size
    padded_end = end + -segment.size % segment.alignment
    for start in range(end, padded_end, WINDOW_BYTES):
        padding = container.source.read(start, min(WINDOW_BYTES, padded_end - start))
        dirty = np.flatnonzero(padding)
        if len(dirty):
            return Fault("C5", "the padding after the segment is not zeros", offset=start + int(dirty[0]))
    return None
