"""Writes planned arrays, and enters their names in the header. `ContainerWriter.finish` then commits that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from gformat._builder.assembly.plan import OFFSETS, FilePlan, PlannedArray
from gformat._container import preamble
from gformat._container.blobs import BlobContent
from gformat._container.header import Header
from gformat._container.storage import Storage
from gformat._container.writer import ContainerWriter, header_space
from gformat._files.output import Output
from gformat._tasks.progress import Progress

_RISING = ("rows", "indptr", "indices", "offsets", "values", "retired")  # arrays for which the delta filter pays


def start_file(
    output: Output,
    header: Header,
    arrays: Iterable[tuple[str, int]],
    blobs: Mapping[str, BlobContent],
    storage: Storage,
    threads: int,
) -> ContainerWriter:
    """`arrays` has each one's key and number of dimensions. The header goes first, so that one read opens the file."""
    names = chain(arrays, ((key, len(blob.shape)) for key, blob in blobs.items()))
    return ContainerWriter(output, storage, preamble.SIZE + header_space(header, names), threads)


def write_partition(writer: ContainerWriter, arrays: Iterable[PlannedArray]) -> None:
    """It needs nothing but the arrays, and so may run wherever they and their header are sent."""
    for array in arrays:
        rising = "/data/" not in array.key and "/labels/" not in array.key and array.key.endswith(_RISING)
        rising |= f"/{OFFSETS}" in array.key
        windows = (window.astype(array.dtype, copy=False) for window in array.windows())
        array.enter(writer.add_array(array.key, array.dtype, array.shape, windows, rising, array.is_ragged))


def write_plan(writer: ContainerWriter, plan: FilePlan, progress: Progress) -> None:
    """Writes all partitions to one file, and then the arrays that they share."""
    total = sum(size for _, _, size in plan.outlines())
    done = 0

    def reported(arrays: Iterable[PlannedArray]) -> Iterator[PlannedArray]:
        nonlocal done
        for array in arrays:
            progress("write", done, total)
            yield array
            done += array.size

    for number in plan.partitions():
        write_partition(writer, reported(plan.partition(number)))
    write_partition(writer, reported(plan.shared))
