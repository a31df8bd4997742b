"""The checksum level of validation (spec.md, section 7), in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gformat._container import codecs
from gformat._container.faults import BrokenRuleError
from gformat._container.reader import Container, Segment
from gformat._container.stored_array import WINDOW_BYTES
from gformat._jit.threads import thread_map
from gformat._messages import invalid_file
from gformat.errors import Fault


def checksum_faults(container: Container, segments: Iterable[int], threads: int | None) -> Iterator[tuple[int, Fault]]:
    """Each fault in some segments, with the number of its segment."""

    def windows() -> Iterator[tuple[int, Segment, int]]:
        for number in segments:
            segment = container.segment(number)
            for first in range(0, segment.num_blocks, WINDOW_BYTES // segment.block_size):
                yield number, segment, first

    def check(window: tuple[int, Segment, int]) -> list[tuple[int, Fault]]:
        return [(window[0], fault) for fault in _window_faults(container, *window[1:])]

    for faults in thread_map(check, windows(), threads):
        yield from faults


def verify_segments(container: Container, segments: Iterable[int]) -> None:
    """Raises at the first fault."""
    for segment, fault in checksum_faults(container, segments, None):
        names = np.flatnonzero(container.header.names["segment"] == segment)
        raise invalid_file(container.name, replace(fault, array=container.header.key(names[0]) if len(names) else None))


def _window_faults(container: Container, segment: Segment, first: int) -> Iterator[Fault]:
    try:
        container.block_table(segment)
    except BrokenRuleError as error:
        yield from error.faults if first == 0 else ()
        return
    stop = min(first + WINDOW_BYTES // segment.block_size, segment.num_blocks)
    if _first_fault(container, segment, first, stop):
        yield from filter(None, (_first_fault(container, segment, block, block + 1) for block in range(first, stop)))
    if stop == segment.num_blocks:
        end = segment.offset + segment.size
        padded = end + -segment.size % segment.alignment
        for start in range(end, padded, WINDOW_BYTES):
            dirty = np.flatnonzero(container.source.read(start, min(WINDOW_BYTES, padded - start)))
            if len(dirty):
                yield Fault("C5", "the padding after the segment is not zeros", offset=start + int(dirty[0]))
                return


def _first_fault(container: Container, segment: Segment, first: int, stop: int) -> Fault | None:
    offset = None
    try:
        for number, (offset, block) in enumerate(container.stored_blocks(segment, first, stop), first):  # noqa: B007
            if segment.codec < len(codecs.CODECS):
                codecs.CODECS[segment.codec].check(
                    block, min(segment.block_size, segment.plain_size - number * segment.block_size)
                )
    except BrokenRuleError as error:
        fault = error.faults[0]
        return Fault(fault.rule, fault.message, offset=fault.offset or offset)
    return None
