"""`shuffle`: the build's pipeline over lines, with a seeded random key for each in place of a node."""

from __future__ import annotations

import codecs
import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.chain import Chain
from gformat._builder.engines import start_engine
from gformat._builder.job import start_job
from gformat._builder.options import JobOptions
from gformat._builder.sorting import stable_order
from gformat._builder.workspace import Progress, Store, Workspace
from gformat._container.dtypes import Array
from gformat._container.output import check_output, new_files
from gformat._container.sources import as_path
from gformat._formats.detect import as_paths, expand
from gformat._formats.file_array import FileArray
from gformat._formats.streams import Spool, Stream
from gformat._graph.strings import Strings
from gformat.errors import InputError, _whole

MAX_SHARDS = 100_000
_CHUNK_BYTES, _BUCKET_BYTES = 1 << 23, 1 << 20  # where memory allows; a bucket of this size is sorted in the cache
_BYTES_PER_LINE = 32  # that a task needs beside the text
_BYTE = np.dtype(np.uint8)


@dataclass(frozen=True)
class Phase:
    """How long one phase of a shuffle took over how many bytes."""

    name: str
    seconds: float
    bytes: int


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
) -> list[Phase]:
    """Writes the lines of some files in a uniformly random order, which depends on the lines and the seed alone.

    header: each input starts with the same header line, which stays first in each output.
    shards: write that many files, `out-00000-of-00004.txt` and so on for `out.txt`, of equal line counts.
    """
    with start_engine(engine, threads) as started:
        if not started:
            return []
        job, seed = JobOptions(memory, temp_dir, threads, progress=progress), _whole("seed", seed, 0, 2**63 - 1)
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
    return [
        Phase(name, b - a, len(text)) for name, a, b in zip(("open", "scatter", "sort and write"), clock, clock[1:])
    ]


def _shard_paths(output: str, shards: int | None) -> list[str]:
    if shards is None:
        return [output]
    stem, extension = os.path.splitext(output)
    return [f"{stem}-{i:05}-of-{shards:05}{extension}" for i in range(_whole("shards", shards, 1, MAX_SHARDS))]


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
    room = 3 * workspace.task_bytes
    step = max(min(room // (1 + _BYTES_PER_LINE), max(_CHUNK_BYTES, len(text) // 256)), 1)  # safe for empty lines too
    probes = [text[at : at + (1 << 12)].read() for at in range(0, len(text), len(text) // 64 + 1)]
    density = sum(int(np.count_nonzero(probe == 10)) for probe in probes) / max(sum(map(len, probes)), 1)
    bucket_bytes = max(min(int(room / 4 / (1 + _BYTES_PER_LINE * density)), max(_BUCKET_BYTES, len(text) // 512)), 1)
    num_buckets = -(-len(text) // bucket_bytes)
    workspace.expect(int(len(text) * (1 + 12 * density)))
    chunks = [(start, min(start + step, len(text))) for start in range(0, len(text), step)]
    pieces = workspace.map("scatter", partial(_scatter_chunk, text, seed, num_buckets, bucket_bytes // 4), chunks)
    count = sum(int(piece["cuts"][0, -1]) for piece in pieces)
    columns = {name: [piece[name] for piece in pieces] for name in ("keys", "sizes", "data")}
    cuts = np.stack([piece["cuts"] for piece in pieces], axis=2) if pieces else np.zeros((2, 1, 0))
    long = {key: (start, stop) for piece in pieces for key, start, stop in piece["long"]}
    return count, [(columns, cuts[:, bucket : bucket + 2], long) for bucket in range(num_buckets)]


def _scatter_chunk(
    text: Chain, seed: int, num_buckets: int, longest: int, chunk: tuple[int, int], store: Store
) -> dict[str, Any]:
    """Takes the lines that start in a range. A line too long to hold has size 0 here, and is listed by its place."""
    from gformat._builder.shuffle_kernels import line_keys

    start, stop = chunk
    base = max(start - 1, 0)
    data = text[base : stop - 1].read()
    bounds = np.flatnonzero(data == 10) + 1
    bounds = np.append(bounds if start else np.append(0, bounds), 0)
    if len(bounds) > 1:
        bounds[-1] = _line_end(text, stop - 1) - base
    keys, buckets = np.empty(len(bounds) - 1, np.uint64), np.empty(len(bounds) - 1, np.uint32)
    line_keys(seed, bounds[:-1] + base, num_buckets, keys, buckets)
    sizes = np.diff(bounds)
    long = [(int(keys[i]), base + int(bounds[i]), base + int(bounds[i + 1])) for i in np.flatnonzero(sizes > longest)]
    sizes[sizes > longest] = 0
    if len(sizes) and sizes[-1]:
        data = np.concatenate([data, text[stop - 1 : base + int(bounds[-1])].read()])
    order = (buckets.astype(np.uint16) if num_buckets <= 1 << 16 else buckets).argsort(kind="stable")
    lines = Strings.gather(data, bounds.take(order), sizes := sizes.take(order))
    cuts = np.append(0, np.bincount(buckets, minlength=num_buckets).cumsum())
    stored = {"keys": store(keys.take(order)), "sizes": store(sizes.astype(np.int32)), "data": store(lines.data)}
    return stored | {"cuts": np.stack([cuts, lines.offsets[cuts]]), "long": long}


def _sort_bucket(bucket: tuple[dict[str, list[Any]], Array, dict[int, Any]], store: Store) -> dict[str, Any]:
    columns, cuts, long = bucket
    lines, places = (list(map(slice, *ranges.tolist())) for ranges in cuts)
    keys, sizes, data = (
        Chain(map(lambda part, rows: part[rows], columns[name], ranges), dtype).read()
        for name, ranges, dtype in (("keys", lines, np.uint64), ("sizes", lines, np.int64), ("data", places, _BYTE))
    )
    order = stable_order(keys >> np.uint64(64 - _leading_bits(len(keys))))
    keys = keys.take(order)
    if (keys[1:] < keys[:-1]).any():  # the rare keys that agree in their leading bits
        again = keys.argsort(kind="stable")
        order, keys = order.take(again), keys.take(again)
    shuffled = Strings.gather(data, (sizes.cumsum() - sizes).take(order), sizes := sizes.take(order))
    return {"lines": store(shuffled), "long": [(int(i), *long[int(keys[i])]) for i in np.flatnonzero(sizes == 0)]}


def _leading_bits(count: int) -> int:
    """As many bits of a key as fit one word beside a position, so that one vectorised sort does nearly all the work."""
    return 64 - max(count, 2).bit_length()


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
