"""Has each part of a planned file written by a task of its own, straight to the output folder."""

from __future__ import annotations

import copy
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from gformat._builder.assembly.plan import FilePlan, PlannedArray
from gformat._builder.assembly.writing import start_file, write_partition
from gformat._container.blobs import BlobContent, write_blobs
from gformat._container.header import Header
from gformat._container.storage import Storage
from gformat._files.output import new_file
from gformat._runtime.arrays import Array
from gformat._tasks.workspace import Workspace

if TYPE_CHECKING:
    from gformat._builder.assembly.quantizing import Quantizer, Tally


@dataclass(frozen=True)
class _Part:
    """It is pickled as one, so its arrays still refer to its header and its quantizers."""

    path: str
    partitions: Array
    header: Header
    arrays: list[PlannedArray]
    blobs: Mapping[str, BlobContent]
    storage: Storage
    quantizers: Sequence[Quantizer]


def write_parts(
    workspace: Workspace,
    file: FilePlan,
    paths: Sequence[str],
    blobs: Mapping[str, BlobContent],
    storage: Storage,
    quantizers: Sequence[Quantizer],
) -> None:
    # `split` hashes the whole file's checksums for this, but here nobody has them before the parts are written.
    file.header.graph_id = secrets.token_hex(16)

    def parts() -> Iterator[_Part]:
        for path, partitions in zip(paths, np.array_split(np.arange(len(file.header.present)), len(paths))):
            arrays = [*chain.from_iterable(map(file.partition, partitions.tolist())), *file.shared]
            yield _Part(path, partitions, file.header, arrays, blobs, storage, quantizers)

    for tallies in workspace.perform("write", _write_part, parts(), len(paths)):
        for quantizer, own in zip(quantizers, tallies):
            quantizer.tallies.update(own)


def _write_part(part: _Part) -> list[dict[str, Tally]]:
    """Returns the errors of quantizing, which were counted in this process."""
    header, enters = copy.deepcopy((part.header, [array.enter for array in part.arrays]))  # threads share the original
    header.present = np.isin(np.arange(len(header.present)), part.partitions)
    outlines = [(array.key, len(array.shape)) for array in part.arrays]
    with new_file(part.path, force=True) as output:  # a worker that was given up on may have written it too
        writer = start_file(output, header, outlines, part.blobs, part.storage, threads=1)
        write_partition(writer, (array._replace(enter=enter) for array, enter in zip(part.arrays, enters)))
        write_blobs(writer, part.blobs)
        writer.finish(header)
    return [dict(quantizer.tallies) for quantizer in part.quantizers]
