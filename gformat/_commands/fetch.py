"""`fetch`: copies some partitions of a file from a URL, and goes on where an earlier try stopped."""

from __future__ import annotations

import contextlib
import glob
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import xxhash

from gformat._commands.copying import Original, keep_partitions, open_original, write_part
from gformat._container.header import NONE, Header
from gformat._files.descriptors import read_at
from gformat._files.output import (
    Output,
    check_output,
    lasting_sibling,
    publish,
    sole_change,
    sole_writer,
    temporary_file,
)
from gformat._runtime.arguments import PathLike, as_path
from gformat._runtime.arrays import Array
from gformat._runtime.messages import file_errors
from gformat._tasks.progress import Progress, unreported
from gformat.errors import FormatError

_log = logging.getLogger("gformat")


def fetch(
    url: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    partitions: Iterable[int] | None = None,
    blobs: bool = True,
    threads: int | None = 4,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes a part with some partitions, or a copy of the whole graph, reading only the ranges that it needs.

    After a failure, what arrived stays in a hidden file beside the output, and the same call goes on from there.

    Args:
        url: A URL or path of a file or of a folder of parts, or a list of parts.
        output: The local file to write.
        partitions: The partitions to copy. By default, all that are stored.
        blobs: Whether to copy the blobs too.
        threads: The number of requests at once.
        force: Replace the output if it exists.
        storage_options: Passed to fsspec.
        progress: Called with a step's name, the work done and the work in all.

    Raises:
        FileError: The source cannot be read, or changes meanwhile.
        FormatError: A block is damaged at its source.
        MissingPartitionError: The source lacks one of `partitions`.

    Example:
        >>> gformat.write("g.gf", [0, 1, 2], [1, 2, 3], num_partitions=2)
        >>> gformat.fetch("g.gf", "mine.gf", partitions=[1])
        >>> gformat.open("mine.gf").present_partitions
        (1,)
    """
    target = check_output(output, force)
    with sole_writer(target), sole_change(target) as held:
        original = held.enter_context(open_original(url, storage_options))
        header = original.header()
        if partitions is not None:
            keep_partitions(header, original.mask(partitions))
        if not blobs or not header.present.all():
            header.graph_id = original.graph_id
        elif len(original.containers) > 1 and not original.absent_blobs and _has_all_data(header):
            _make_whole(header)
        blob_keys = list(original.blobs) if blobs else []
        report = partial(progress or unreported, "fetch")
        path = _partial_file(target, _job_name(original, header, blobs))
        resumed = os.path.exists(path)
        with _kept_for_the_next_try(path), temporary_file(path, as_path(output)) as file:
            read_earlier = partial(_read_back, file) if resumed else None
            write_part(original, file, header, blob_keys, threads, report, read_earlier)
        publish({path: output}, force, held)


def _has_all_data(header: Header) -> bool:
    """Whether no side file is missing."""
    columns = []  # each with the number of rows of each of its entries
    for table in header.tables:
        columns += [(column, np.diff(table.bounds)) for column in table.data]
    for relation in header.relations:
        for layout in relation.layouts.values():
            columns += [(column, layout.entries["num_edges"]) for column in layout.data]
    return all((column.entries[rows > 0] != NONE).all() for column, rows in columns)


def _make_whole(header: Header) -> None:
    """All the parts together are an ordinary file again, which can be updated."""
    header.graph_id = ""
    for column in header.columns():
        column.tag = ""


def _job_name(original: Original, header: Header, blobs: bool) -> str:
    """Two tries with the same name write the same bytes."""
    hasher = xxhash.xxh64()
    for container in original.containers:
        hasher.update(container.header_bytes)
    hasher.update(header.present.tobytes() + bytes([blobs]))
    return hasher.hexdigest()


def _partial_file(target: str, job_name: str) -> str:
    """The path where a job's bytes collect. What another job left for the same output is removed."""
    prefix = lasting_sibling(target, ".")
    path = f"{prefix}{job_name}.partial"
    for stale in glob.glob(f"{glob.escape(prefix)}*.partial"):
        if stale != path:
            _log.warning("the object or the partitions have changed since the last try, so this one starts afresh")
            with contextlib.suppress(OSError):
                os.unlink(stale)
    return path


@contextlib.contextmanager
def _kept_for_the_next_try(path: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        with contextlib.suppress(FileNotFoundError):
            if isinstance(error, FormatError) or not os.path.getsize(path):
                os.unlink(path)
            else:
                _log.warning("what has arrived is in %s; the same command goes on from there", path)
        raise


def _read_back(file: Output, offset: int, size: int) -> Array:
    """Bytes that were not written yet read as zeros, whether they lie in a hole or past the end."""
    data = np.zeros(size, np.uint8)
    with file_errors("read", file.path):
        read_at(file.descriptor, data.data, offset)
    return data
