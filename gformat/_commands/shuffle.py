"""`shuffle`: an external sort of lines, by a seeded random key for each.

It shares the buckets of every other sort, but groups and orders them with its own kernels. There a line travels as one
packed record; as a column of keys and one of ragged rows, it took 1.5 times as long.
"""

from __future__ import annotations

import codecs
import contextlib
import logging
import os
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gformat._container.preamble import MAGIC
from gformat._files.output import Output, check_output, new_files
from gformat._formats.find.locations import as_paths, expand
from gformat._formats.find.streams import Spool, Stream
from gformat._formats.guess.headers import has_header
from gformat._formats.guess.names import names_endpoints
from gformat._formats.guess.sample import ends_in_quote, take_sample
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import read_head
from gformat._runtime.arguments import PathLike, Size, as_path, whole_number
from gformat._runtime.arrays import Array, ceil_div, starts_of
from gformat._runtime.messages import format_size
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain
from gformat._tasks.engines import EngineName, start_engine
from gformat._tasks.file_array import FileArray
from gformat._tasks.job import start_job
from gformat._tasks.journal import task_result
from gformat._tasks.options import JobOptions
from gformat._tasks.progress import Progress
from gformat._tasks.scattering import Bucket, GroupedChunk, buckets_of
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")

MAX_SHARDS = 100_000
MAX_BYTES = 1 << 48
_ENOUGH_BYTES = 1 << 22  # for a task of a small job, which then works in the cache
_BYTE = np.dtype(np.uint8)
_NEWLINE = ord("\n")
_PROBE_BYTES = 1 << 12
_COMPARED_BYTES = 1 << 20  # of a header line
_BINARY_MAGICS = (b"PAR1\x15", b"ARROW1\0", b"\x93NUMPY", b"PK\3\4", MAGIC)


@task_result
@dataclass(frozen=True)
class ShuffledLines:
    lines: Strings  # one that is too long to hold is empty here
    long_lines: list[tuple[int, int]]  # for each of those, its number in `lines` and its start in the text


class _Run(NamedTuple):
    """Some lines of the output: line i runs from `offsets[i]` to `offsets[i + 1]` of `text`."""

    text: Chain
    offsets: Array


def shuffle(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    seed: int,
    header: bool | None = None,
    quoting: bool | None = None,
    shards: int | None = None,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    engine: EngineName | Executor = "local",
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes the lines of some files in a uniformly random order, which depends on the lines and the seed alone.

    Each phase's time and bandwidth go to the `gformat` logger, at the level INFO.

    Args:
        inputs: A path, URL, glob or folder, or a list of them.
        output: The file to write.
        seed: A whole number from 0.
        header: Each input starts with the same header line, which stays first in each output. By default a
            table keeps the header that `convert` would find: a `.csv` or `.tsv` file, or one that names its endpoints.
        quoting: Refuse a line that ends within a quoted field, whose record would be torn. By default, in a table.
        shards: Write that many files of equal line counts: `out-00000-of-00004.txt` and so on for `out.txt`.
        memory: This and the other keywords are those of `convert`.

    Raises:
        InputError: An input is no text with lines, has another header than the first, or ends a line in a quote.
        OutputExistsError: An output exists, and `force` was not given.

    Example:
        >>> import pathlib
        >>> _ = pathlib.Path("in.txt").write_text("a\\nb\\nc\\n")
        >>> gformat.shuffle("in.txt", "out.txt", seed=1)
        >>> sorted(pathlib.Path("out.txt").read_text().split())
        ['a', 'b', 'c']
    """
    with start_engine(engine, threads) as started:
        if not started:
            return
        job = JobOptions(memory, temp_dir, threads, progress=progress)
        seed = whole_number("seed", seed, 0, 2**63 - 1)
        paths = _shard_paths(as_path(output), shards)
        targets = [check_output(path, force) for path in paths]
        with contextlib.closing(Spool(job.spool_folder(targets[0]), storage_options)) as spool:
            clock = [time.perf_counter()]
            names = [name for location in as_paths(inputs) for name in expand(location, storage_options)]
            with start_job(started, output, job) as workspace:
                streams = [spool.unpacked(spool.stream(name)) for name in names]
                is_table, is_headed = _table_and_header(streams, header)
                head, text = _join(streams, is_headed)
                clock.append(time.perf_counter())
                num_lines, buckets = _scatter(workspace, text, seed, is_table if quoting is None else quoting)
                clock.append(time.perf_counter())
                sort = partial(_sort_bucket, seed, len(buckets))
                with contextlib.closing(workspace.stream("sort", sort, buckets, keep=False)) as in_order:
                    _write(paths, force, head, _runs(in_order, text), num_lines)
                clock.append(time.perf_counter())
    for phase, (start, stop) in zip(("open", "scatter", "sort and write"), pairwise(clock)):
        _log.info("%s: %.2f s, %s/s", phase, stop - start, format_size(len(text) / max(stop - start, 1e-6)))


def _shard_paths(output: str, shards: int | None) -> list[str]:
    if shards is None:
        return [output]
    count = whole_number("shards", shards, 1, MAX_SHARDS)
    stem, extension = os.path.splitext(output)
    return [f"{stem}-{number:05}-of-{count:05}{extension}" for number in range(count)]


def _table_and_header(streams: Sequence[Stream], header: bool | None) -> tuple[bool, bool]:
    """By the first input that has a line."""
    stream = next((stream for stream in streams if stream.size), None)
    if stream is None:
        return False, False
    is_table = re.search(r"(?i)\.[ct]sv(?:\.\w+)?$", stream.name) is not None
    if header is not None:
        return is_table or header, header
    try:
        sample = take_sample(read_head(stream), ReadOptions(comment="none"))
    except InputError:
        return is_table, False  # it is no text that a table could have
    if not sample.rows or not (is_table or names_endpoints(sample.rows[0].cells[:2])):
        return is_table, False
    found = has_header(sample.head, sample.rows, min(len(sample.rows[0].cells), 2), [], None)
    if sample.head.shards.doubt:
        raise sample.head.shards.doubt
    return True, found


def _refuse_open_quotes(data: Array, bounds: Array) -> None:
    counts = np.diff(np.flatnonzero(data == ord('"')).searchsorted(bounds))
    for line in np.flatnonzero(counts % 2).tolist():
        text = data[bounds[line] : bounds[line + 1]].tobytes().decode(errors="replace")
        if ends_in_quote(text):
            advice = "save the table with one record a line, or pass --no-quoting if quote marks are plain text"
            raise InputError(
                f"a quote is open at the end of the line {text[:60]!r}, so its record would be torn; {advice}"
            )


def _line_end(text: Chain, start: int) -> int:
    """The position after the first newline from `start` on, or the end of the text."""
    size = _PROBE_BYTES
    while start < len(text):
        found = text[start : start + size].read().tobytes().find(b"\n")
        if found >= 0:
            return start + found + 1
        start += size
        size = min(2 * size, 1 << 20)
    return len(text)


def _join(streams: Sequence[Stream], header: bool) -> tuple[Chain, Chain]:
    """What starts each output, and all lines, each with its line end."""
    head = Chain([], _BYTE)
    first_header = None
    parts = []
    for stream in streams:
        text = Chain([FileArray(stream.path, 0, _BYTE, (stream.size,))], _BYTE)
        start = text[:_PROBE_BYTES].read().tobytes()
        _require_lines(stream.name, text, start)
        after_mark = len(start) - len(start.removeprefix(codecs.BOM_UTF8))
        if len(text) == after_mark:
            continue
        text = _with_last_line_end(text, start)
        body = after_mark
        if header:
            body = _line_end(text, after_mark)
        own_header = text[after_mark:body][:_COMPARED_BYTES].read().tobytes().rstrip()
        if first_header is None:
            head = text[:body]
            first_header = own_header
        elif own_header != first_header:
            raise InputError(f"{stream.name} starts with another header than {streams[0].name}")
        parts += text[body:].parts
    return head, Chain(parts, _BYTE)


def _require_lines(name: str, text: Chain, start: bytes) -> None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{name} is UTF-16, whose lines do not end with one byte; save it as UTF-8")
    if start.startswith(_BINARY_MAGICS):
        raise InputError(f"{name} is a binary file, which has no lines to shuffle; export it as text")
    if re.search(rb"\r[^\n]", start) and _line_end(text, 0) >= len(text):
        raise InputError(f"{name} ends its lines with CR alone; save it with LF or CRLF")


def _with_last_line_end(text: Chain, start: bytes) -> Chain:
    """A last line without an end gets that of the first line."""
    if text.item(len(text) - 1) == _NEWLINE:
        return text
    ending = b"\n"
    if re.match(rb"[^\n]*\r\n", start):
        ending = b"\r\n"
    return text.like([*text.parts, np.frombuffer(ending, _BYTE)])


def _lines_per_byte(text: Chain) -> float:
    probes = [text[start : start + _PROBE_BYTES].read() for start in range(0, len(text), len(text) // 64 + 1)]
    num_lines = sum(int(np.count_nonzero(probe == _NEWLINE)) for probe in probes)
    return num_lines / max(sum(map(len, probes)), 1)


def _scatter(workspace: Workspace, text: Chain, seed: int, quoting: bool) -> tuple[int, list[Bucket]]:
    """The number of lines, and the buckets."""
    if len(text) > MAX_BYTES:
        raise InputError(f"the inputs have {len(text)} bytes, and a shuffle takes at most 2^48")
    if not len(text):
        return 0, []
    room = workspace.task_bytes
    enough = max(_ENOUGH_BYTES, len(text) // 256)
    density = _lines_per_byte(text)
    chunk_bytes = max(min(room // 3, enough), 1)  # safe for empty lines too
    bucket_bytes = max(min(int(room / (1 + 12 * density)), enough), 1)
    num_buckets = ceil_div(len(text), bucket_bytes)
    workspace.expect(int(len(text) * (1 + 8 * density)))
    ranges = [range(start, min(start + chunk_bytes, len(text))) for start in range(0, len(text), chunk_bytes)]
    results = workspace.map(
        "scatter", partial(_group_lines, text, quoting, seed, num_buckets, bucket_bytes // 4), ranges
    )
    return sum(num_lines for num_lines, _ in results), buckets_of([chunk for _, chunk in results])


def _group_lines(
    text: Chain, quoting: bool, seed: int, num_buckets: int, longest: int, span: range, spill: Spill
) -> tuple[int, GroupedChunk]:
    """Counts and groups the lines that start in a range. Of one that is longer than `longest`, only the start goes."""
    from gformat._commands import shuffle_kernels as kernels

    longest = min(longest, kernels.LONGEST)
    base = max(span.start - 1, 0)  # the byte before tells whether a line starts with the range
    end = _line_end(text, span.stop - 1)
    data = _with_slack(text[base : min(end, span.stop + longest)], kernels.SLACK)
    bounds = _line_bounds(data[: span.stop - 1 - base], end - base, starts_text=span.start == 0)
    if quoting:
        _refuse_open_quotes(data, bounds)

    sizes = np.full(num_buckets, kernels.SLACK)
    kernels.measure_buckets(seed, base, bounds, longest, sizes)
    cuts = starts_of(sizes)
    records = np.zeros(cuts[-1], _BYTE)
    kernels.scatter_lines(seed, base, bounds, longest, data, cuts[:-1].copy(), records)
    return len(bounds) - 1, GroupedChunk([{"records": spill(records)}], cuts)


def _line_bounds(data: Array, end: int, starts_text: bool) -> Array:
    """The position after each newline, and then `end`. At the text's start, position 0 comes first."""
    newlines = np.flatnonzero(data == _NEWLINE)
    bounds = np.empty(len(newlines) + 2, np.int64)
    bounds[0] = 0
    np.add(newlines, 1, out=bounds[1:-1])
    bounds[-1] = end
    if starts_text:
        return bounds
    return bounds[1:]


def _with_slack(data: Chain, slack: int) -> Array:
    return data.like([*data.parts, np.zeros(slack, _BYTE)]).read()


def _sort_bucket(seed: int, num_buckets: int, bucket: Bucket, spill: Spill) -> ShuffledLines:
    from gformat._commands import shuffle_kernels as kernels

    parts = (part[: -kernels.SLACK] for part in bucket.parts("records"))
    records = _with_slack(Chain(parts, _BYTE), kernels.SLACK)
    mask = _position_mask(len(records))
    ranks = np.empty(len(records) // kernels.WORD, np.int64)
    ranks = ranks[: kernels.rank_records(seed, num_buckets, records, mask, ranks)]
    ranks.sort()

    offsets = np.empty(len(ranks) + 1, np.int64)
    data = np.empty(len(records) - kernels.WORD * len(ranks), _BYTE)
    kernels.gather_lines(seed, records, mask, ranks, offsets, data)
    starts_in_text = ranks  # the kernel has overwritten the ranks with these
    long_lines = [(line, int(starts_in_text[line])) for line in np.flatnonzero(offsets[1:] == offsets[:-1]).tolist()]
    return ShuffledLines(spill(Strings(offsets, data[: offsets[-1]])), long_lines)


def _position_mask(size: int) -> int:
    """The bits of a rank that say where its record lies. The key has the rest, so one sort of words does nearly all."""
    return (1 << size.bit_length()) - 1


def _runs(buckets: Iterator[ShuffledLines], text: Chain) -> Iterator[_Run]:
    """All lines in their new order. A long one comes from the input."""
    for bucket in buckets:
        offsets = np.asarray(bucket.lines.offsets)
        held = Chain([bucket.lines.data], _BYTE)
        first = 0
        for line, start in bucket.long_lines:
            yield _Run(held, offsets[first : line + 1])
            yield _Run(text, np.array([start, _line_end(text, start)]))
            first = line + 1
        yield _Run(held, offsets[first:])


def _write(paths: Sequence[str], force: bool, head: Chain, runs: Iterator[_Run], num_lines: int) -> None:
    text = head
    offsets = np.zeros(1, np.int64)  # of the current run's lines that are not written yet
    with new_files(paths, force) as create:
        for shard in range(len(paths)):
            lines_left = ceil_div(num_lines - shard, len(paths))  # the first shards get the remainder
            with create(shard) as file:
                size = _append(file, 0, head)
                while lines_left:
                    if len(offsets) == 1:
                        text, offsets = next(runs)
                    count = min(lines_left, len(offsets) - 1)
                    size = _append(file, size, text[int(offsets[0]) : int(offsets[count])])
                    offsets = offsets[count:]
                    lines_left -= count
        deque(runs, maxlen=0)  # the last buckets may be empty, and their step must end


def _append(file: Output, size: int, data: Chain) -> int:
    for window in data.windows():
        size = file.write(size, window.data)
    return size
