"""Copies segments from file to file as they are stored, in few reads, and checks every block on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gformat._container.preamble import checksum
from gformat._container.reader import BLOCK_ENTRY, Container, Segment, suits_segment
from gformat._container.stored_array import WINDOW_BYTES
from gformat._files.output import Output
from gformat._runtime.arrays import Array
from gformat._runtime.threads import thread_map

Read = Callable[[int, int], Array]  # gives the bytes at an offset, of a size
_Writes = list[tuple[int, bytes]]  # offsets in the output, and what goes there

_MAX_GAP = 8192  # unwanted bytes that are read to save a request: enough for padding to a page


class Move(NamedTuple):
    container: Container
    source: Segment
    target: Segment  # the same segment, with its offsets in the output


def copy_segments(
    moves: Sequence[Move],
    output: Output,
    threads: int | None,
    report: Callable[[int, int], None],
    read_earlier: Read | None = None,
) -> None:
    """`moves` are in the order of their sources. `report` is told how many of how many reads are done.

    `read_earlier` reads what an earlier try left in the output. Blocks with the right checksum are not fetched again.
    """
    tasks = list(_tasks(moves, read_earlier))
    for number, writes in enumerate(thread_map(lambda task: task(), tasks, threads)):
        report(number, len(tasks))
        for offset, data in writes:
            output.write(offset, data)


def _tasks(moves: Sequence[Move], read_earlier: Read | None) -> Iterator[Callable[[], _Writes]]:
    for run in _runs(moves):
        segment = run[0].source
        if _is_compact(segment):
            yield partial(_read_run, run, read_earlier)
            continue
        step = WINDOW_BYTES // segment.block_size
        for first in range(0, segment.num_blocks, step):
            yield partial(_read_blocks, run[0], first, min(first + step, segment.num_blocks), read_earlier)


def _runs(moves: Sequence[Move]) -> list[list[Move]]:
    """Groups of small segments that one read covers. Any other segment is alone in its group."""
    runs: list[list[Move]] = []
    for move in moves:
        if runs and _continues(runs[-1], move):
            runs[-1].append(move)
        else:
            runs.append([move])
    return runs


def _continues(run: list[Move], move: Move) -> bool:
    last = run[-1]
    if move.container is not last.container or not _is_compact(last.source) or not _is_compact(move.source):
        return False
    start = _start(move.source)
    end = _end(move.source)
    if start < _start(last.source) or end < _end(last.source):
        return False
    return start - _end(last.source) <= _MAX_GAP and end - _start(run[0].source) <= WINDOW_BYTES


def _is_compact(segment: Segment) -> bool:
    """Whether one read can cover a segment and its block table."""
    span = _end(segment) - _start(segment)
    gap = span - segment.size - _table_size(segment)
    return gap <= _MAX_GAP and span <= WINDOW_BYTES


def _table_size(segment: Segment) -> int:
    return BLOCK_ENTRY.itemsize * segment.num_blocks


def _start(segment: Segment) -> int:
    """A block table may lie on either side of its segment."""
    return min(segment.offset, segment.table_offset)


def _end(segment: Segment) -> int:
    return max(segment.offset + segment.size, segment.table_offset + _table_size(segment))


def _read_run(run: list[Move], read_earlier: Read | None) -> _Writes:
    if read_earlier:
        run = [move for move in run if not _sound_parts(move.target, read_earlier)]
    if not run:
        return []
    start = _start(run[0].source)
    data = run[0].container.read(start, _end(run[-1].source) - start)

    def read(offset: int, size: int) -> Array:
        return data[offset - start :][:size]

    writes: _Writes = []
    for move in run:
        if parts := _sound_parts(move.source, read):
            writes += zip((move.target.offset, move.target.table_offset), parts)
        else:  # the container reads it again, and says what is wrong with it
            writes += _read_blocks(move, 0, move.source.num_blocks, None)
    return writes


def _sound_parts(segment: Segment, read: Read) -> tuple[bytes, bytes] | None:
    """A segment's stored bytes and its block table, if they keep the rules C1 to C3."""
    table = read(segment.table_offset, _table_size(segment))
    if checksum(table.data) != segment.checksum or not suits_segment(table.view(BLOCK_ENTRY), segment):
        return None
    stored = read(segment.offset, segment.size)
    start = 0
    for end, expected in table.view(BLOCK_ENTRY).tolist():
        if checksum(stored[start:end].data) != expected:
            return None
        start = end
    return stored.tobytes(), table.tobytes()


def _read_blocks(move: Move, first: int, stop: int, read_earlier: Read | None) -> _Writes:
    """Some blocks of a segment. The block table comes with the first."""
    container, source, target = move
    writes: _Writes = []
    with container.reporting():
        table = container.block_table(source)
        start = 0
        if first:
            start = int(table["end"][first - 1])
        else:
            writes.append((target.table_offset, table.tobytes()))
        while read_earlier and first < stop:
            end, expected = table[first].item()
            if checksum(read_earlier(target.offset + start, end - start).data) != expected:
                break
            first += 1
            start = end
        if first < stop:
            blocks = [block for _, block in container.stored_blocks(source, first, stop)]
            writes.append((target.offset + start, b"".join(blocks)))
    return writes
