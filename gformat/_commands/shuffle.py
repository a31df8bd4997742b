"""`shuffle`: the build's pipeline over lines, with a seeded random key for each in place of a node."""

from __future__ import annotations

import codecs
import contextlib
import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gformat._arguments import as_path, whole_number
from gformat._arrays import Array
from gformat._container.output import check_output, new_files
from gformat._container.preamble import MAGIC
from gformat._formats.locations import as_paths, expand
from gformat._formats.streams import Spool, Stream
from gformat._messages import format_size
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain
from gformat._tasks.engines import start_engine
from gformat._tasks.file_array import FileArray
from gformat._tasks.job import JobOptions, start_job
from gformat._tasks.progress import Progress
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")

MAX_SHARDS = 100_000
MAX_BYTES = 1 << 48
_ENOUGH_BYTES = 1 << 22  # for a task of a small job, which then works in the cache
_BYTE = np.dtype(np.uint8)


def shuffle(
    inputs: Any,
    output: Any,
    *,
    seed: int,
    header: bool = False,
    shards: int | None = None,
    memory: int | str | None = None,
    temp_dir: Any = None,
    threads: int | None = None,
    engine: Any = "local",
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes the lines of some files in a uniformly random order, which depends on the lines and the seed alone.

    Each phase's time and bandwidth go to the `gformat` logger, at the level INFO.

    header: each input starts with the same header line, which stays first in each output.
    shards: write that many files, `out-00000-of-00004.txt` and so on for `out.txt`, of equal line counts.
    """
    with start_engine(engine, threads) as started:
        if not started:
            return
        job, seed = JobOptions(memory, temp_dir, threads, progress=progress), whole_number("seed", seed, 0, 2**63 - 1)
        paths = _shard_paths(as_path(output), shards)
        targets = [check_output(path, force) for path in paths]
        with contextlib.closing(Spool(job.spool_folder(targets[0]), storage_options)) as spool:
            clock = [time.perf_counter()]
            names = [name for location in as_paths(inputs) for name in expand(location, storage_options)]
            with start_job(started, output, job) as workspace:
                head, text = _join([spool.unpacked(spool.stream(name)) for name in names], header)
                clock.append(time.perf_counter())
                count, buckets = _scatter(workspace, text, seed)
                clock.append(time.perf_counter())
                with contextlib.closing(workspace.stream("sort", _sort_bucket, buckets, keep=False)) as lines:
                    _write(paths, force, head, _cut(lines, text, count, len(paths)))
                clock.append(time.perf_counter())
    for phase, (start, stop) in zip(("open", "scatter", "sort and write"), pairwise(clock)):
        _log.info("%s: %.2f s, %s/s", phase, stop - start, format_size(len(text) / max(stop - start, 1e-6)))


def _shard_paths(output: str, shards: int | None) -> list[str]:
    if shards is None:
        return [output]
    stem, extension = os.path.splitext(output)
    return [f"{stem}-{i:05}-of-{shards:05}{extension}" for i in range(whole_number("shards", shards, 1, MAX_SHARDS))]


def _line_end(text: Chain, start: int) -> int:
    """The place after the first newline from `start` on, or the end of the text."""
    size = 1 << 12
    while start < len(text):
        if (found := text[start : start + size].read().tobytes().find(b"\n")) >= 0:
            return start + found + 1
        start, size = start + size, min(2 * size, 1 << 20)
    return len(text)


def _join(streams: Sequence[Stream], header: bool) -> tuple[Chain, Chain]:
    """What starts each output, and all lines, each with its line end."""
    head, parts = None, []
    for stream in streams:
        text = Chain([FileArray(stream.path, 0, _BYTE, (stream.size,))], _BYTE)
        start = text[: 1 << 12].read().tobytes()
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(f"{stream.name} is UTF-16, whose lines do not end with one byte; save it as UTF-8")
        if start.startswith((b"PAR1\x15", b"ARROW1\0", b"\x93NUMPY", b"PK\3\4", MAGIC)):
            raise InputError(f"{stream.name} is a binary file, which has no lines to shuffle; export it as text")
        if re.search(rb"\r[^\n]", start) and _line_end(text, 0) >= len(text):
            raise InputError(f"{stream.name} ends its lines with CR alone; save it with LF or CRLF")
        mark = 3 * start.startswith(codecs.BOM_UTF8)
        if len(text) == mark:
            continue
        if text[len(text) - 1 :].read()[0] != 10:
            ending = b"\r\n" if start.partition(b"\n")[0].endswith(b"\r") and b"\n" in start else b"\n"
            text = text.like([*text.parts, np.frombuffer(ending, _BYTE)])
        body = _line_end(text, mark) if header else mark
        if head is None:
            head, first = text[:body], text[mark:body]
        elif (
            text[mark : min(body, 1 << 20)].read().tobytes().rstrip()
            != first[: (1 << 20) - mark].read().tobytes().rstrip()
        ):
            raise InputError(f"{stream.name} starts with another header than {streams[0].name}")
        parts += text[body:].parts
    return head or Chain([], _BYTE), Chain(parts, _BYTE)


def _scatter(workspace: Workspace, text: Chain, seed: int) -> tuple[int, list[Any]]:
    """The number of lines, and the work of each bucket."""
    if len(text) > MAX_BYTES:
        raise InputError(f"the inputs have {len(text)} bytes, and a shuffle takes at most 2^48")
    room, enough = workspace.task_bytes, max(_ENOUGH_BYTES, len(text) // 256)
    step = max(min(room // 3, enough), 1)  # safe for empty lines too
    probes = [text[at : at + (1 << 12)].read() for at in range(0, len(text), len(text) // 64 + 1)]
    density = sum(int(np.count_nonzero(probe == 10)) for probe in probes) / max(sum(map(len, probes)), 1)
    bucket_bytes = max(min(int(room / (1 + 12 * density)), enough), 1)
    num_buckets = -(-len(text) // bucket_bytes)
    workspace.expect(int(len(text) * (1 + 8 * density)))
    chunks = [(start, min(start + step, len(text))) for start in range(0, len(text), step)]
    pieces = workspace.map("scatter", partial(_scatter_chunk, text, seed, num_buckets, bucket_bytes // 4), chunks)
    records = [piece["records"] for piece in pieces]
    cuts = np.stack([piece["cuts"] for piece in pieces], axis=2) if pieces else np.zeros((2, 0, 0))
    long = {start: stop for piece in pieces for start, stop in piece["long"]}
    return sum(piece["count"] for piece in pieces), [
        (seed, num_buckets, records, cuts[:, bucket], long) for bucket in range(num_buckets)
    ]


def _scatter_chunk(
    text: Chain, seed: int, num_buckets: int, longest: int, chunk: tuple[int, int], store: Store
) -> dict[str, Any]:
    """Takes the lines that start in a range. One that is too long to hold is listed by its place."""
    from gformat._commands import shuffle_kernels as kernels

    start, stop = chunk
    base, end, longest = max(start - 1, 0), _line_end(text, stop - 1), min(longest, kernels.LONGEST)
    data = _with_slack(text[base : min(end, stop + longest)], kernels.SLACK)
    ends = np.flatnonzero(data[: stop - 1 - base] == 10)
    bounds = np.empty(len(ends) + 1 + (start == 0), np.int64)
    bounds[0], bounds[-1] = 0, end - base
    np.add(ends, 1, out=bounds[start == 0 : -1])
    del ends
    sizes = np.full(num_buckets, kernels.SLACK)
    kernels.measure_buckets(seed, base, bounds, longest, sizes)
    cuts, records = np.stack([sizes.cumsum() - sizes] * 2), np.zeros(sizes.sum(), _BYTE)
    kernels.scatter_lines(seed, base, bounds, longest, data, cuts[1], records)
    long = [(base + int(bounds[i]), base + int(bounds[i + 1])) for i in np.flatnonzero(np.diff(bounds) > longest)]
    return {"records": store(records), "cuts": cuts, "count": len(bounds) - 1, "long": long}


def _with_slack(data: Chain, slack: int) -> Array:
    return data.like([*data.parts, np.zeros(slack, _BYTE)]).read()


def _sort_bucket(bucket: tuple[int, int, list[Any], Array, dict[int, int]], store: Store) -> dict[str, Any]:
    from gformat._commands import shuffle_kernels as kernels

    seed, num_buckets, pieces, cuts, long = bucket
    parts = [piece[start:stop] for piece, start, stop in zip(pieces, *cuts.tolist())]
    records = _with_slack(Chain(parts, _BYTE), kernels.SLACK)
    ranks, mask = np.empty(len(records) // 8, np.int64), _place_mask(len(records))
    ranks = ranks[: kernels.rank_records(seed, num_buckets, records, mask, ranks)]
    ranks.sort()
    offsets, data = np.empty(len(ranks) + 1, np.int64), np.empty(len(records) - 8 * len(ranks), _BYTE)
    kernels.gather_lines(seed, records, mask, ranks, offsets, data)
    left_out = np.flatnonzero(offsets[1:] == offsets[:-1]).tolist() if long else []
    return {
        "lines": store(Strings(offsets, data[: offsets[-1]])),
        "long": [(line, int(ranks[line]), long[int(ranks[line])]) for line in left_out],
    }


def _place_mask(size: int) -> int:
    """The bits of a rank that hold a record's place. The key has the rest, so one vectorised sort does nearly all."""
    return (1 << size.bit_length()) - 1


def _cut(buckets: Iterator[dict[str, Any]], text: Chain, count: int, shards: int) -> Iterator[tuple[int, Chain]]:
    """The output piece by piece, each with its shard."""
    size, remainder = divmod(count, shards)
    shard, left = 0, size + (remainder > 0)
    for bucket in buckets:
        offsets, data = np.asarray(bucket["lines"].offsets), Chain([bucket["lines"].data], _BYTE)
        line = 0
        for long, start, stop in [*bucket["long"], (len(offsets) - 1, 0, 0)]:
            while line < long + (stop > 0):
                if not left:
                    shard, left = shard + 1, size + (shard + 1 < remainder)
                lines = min(long - line, left) or 1
                yield shard, data[int(offsets[line]) : int(offsets[line + lines])] if line < long else text[start:stop]
                line, left = line + lines, left - lines


def _write(paths: Sequence[str], force: bool, head: Chain, pieces: Iterator[tuple[int, Chain]]) -> None:
    piece = next(pieces, None)
    with new_files(paths, force) as create:
        for shard in range(len(paths)):
            with create(shard) as file:
                offset = 0
                for window in head.windows():
                    offset = file.write(offset, window.data)
                while piece and piece[0] == shard:
                    for window in piece[1].windows():
                        offset = file.write(offset, window.data)
                    piece = next(pieces, None)
