"""Carries the arrays of an existing file over to a new header: in place for an update, or copied for a part."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import xxhash

from gformat._arrays import Array
from gformat._container import dtypes, preamble
from gformat._container.header import ABSENT_BLOB_PREFIX, NONE, Header, decode_header
from gformat._container.output import Output
from gformat._container.reader import Container, Segment
from gformat._container.storage import Storage
from gformat._container.stored_array import WINDOW_BYTES
from gformat._container.writer import ContainerWriter, header_space
from gformat._jit.threads import thread_map
from gformat.errors import FormatError


def editable_header(container: Container) -> Header:
    if features := container.header.required_to_update:
        raise FormatError(f"{container.name} has features that this release would spoil: {features}; upgrade gformat")
    return decode_header(container.header_bytes)


def used_names(header: Header, blobs: Iterable[int]) -> list[int]:
    return sorted({*blobs, *header.graph_names().tolist()})


def carry_names(writer: ContainerWriter, header: Header, names: list[int], move: Callable[[int], int]) -> None:
    """Gives the writer some of a header's names, and renumbers its columns. `move` maps a segment to the writer's."""
    segments = {NONE: NONE}
    for old in sorted(set(header.names["segment"][names].tolist()) - {NONE}, key=header.segments["offset"].__getitem__):
        segments[old] = move(old)
    numbers = np.full(len(header.names), NONE, np.uint32)
    for name in names:
        _, _, segment, _, dtype, _ = header.names[name].item()
        numbers[name] = writer.add_name(header.key(name), dtype, header.shape(name), segments[segment])
    header.renumber_names(numbers)


def graph_id(container: Container) -> str:
    return container.header.graph_id or xxhash.xxh3_128_hexdigest(container.header_bytes)


def keep_partitions(header: Header, wanted: Array) -> None:
    """Unlists the arrays of all other partitions."""
    header.present = (header.present != 0) & wanted
    for column in header.columns():
        column.entries = np.where(wanted[column.partition_numbers()], column.entries, NONE).astype(np.uint32)


def write_part(
    container: Container,
    output: Output,
    header: Header,
    blobs: Iterable[str],
    threads: int | None,
    report: Callable[[int, int], None],
    have: Callable[[int, int], Array] | None = None,
) -> None:
    """Writes a file with what an edited header still lists, and some blobs. Every block is checked on the way.

    `report` is told how many of how many windows are done. `have` reads what an earlier try left in the output, so
    that blocks with the right checksum are not fetched again.
    """
    stored = header.blobs()
    kept = {key: stored[key] for key in blobs}
    absent = [ABSENT_BLOB_PREFIX + key for key in sorted({*stored, *header.blobs(ABSENT_BLOB_PREFIX)} - set(kept))]
    names = used_names(header, kept.values())
    listed = [(header.key(name), len(header.shape(name))) for name in names] + [(key, 1) for key in absent]
    outline = Header(header.present, header.node_types, header.relations, header.metadata, header.graph_id)
    writer = ContainerWriter(
        output, Storage(header.segment_alignment), preamble.SIZE + 16 + header_space(outline, listed)
    )
    windows: list[tuple[Segment, int, int]] = []

    def place(number: int) -> int:
        segment = container.segment(number)
        offset = writer.next_offset(segment.alignment)
        windows.extend(
            (segment, first, offset) for first in range(0, segment.num_blocks, WINDOW_BYTES // segment.block_size)
        )
        return writer.close_segment(segment._replace(offset=offset), container.block_table(segment))

    def fetch(window: tuple[Segment, int, int]) -> tuple[int, bytes]:
        segment, first, offset = window
        stop = min(first + WINDOW_BYTES // segment.block_size, segment.num_blocks)
        table = container.block_table(segment)
        start = int(table["end"][first - 1]) if first else 0
        for end, checksum in table[first:stop].tolist() if have else ():
            if have is None or preamble.checksum(have(offset + start, end - start).data) != checksum:
                break
            first, start = first + 1, end
        blocks = container.stored_blocks(segment, first, stop) if first < stop else ()
        return offset + start, b"".join(block for _, block in blocks)

    with container.reporting():
        carry_names(writer, header, names, place)
        for number, (offset, data) in enumerate(thread_map(fetch, windows, threads)):
            report(number, len(windows))
            output.write(offset, data)
    for key in absent:
        writer.add_name(key, dtypes.CODES["uint8"], (0,), NONE)
    writer.finish(header)
