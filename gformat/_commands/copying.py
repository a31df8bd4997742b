"""Carries the arrays of existing files over to a new header: in place for an update, or copied for a part."""

from __future__ import annotations

import bisect
import contextlib
import copy
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import xxhash

from gformat._container import codecs, dtypes, preamble
from gformat._container.header import (
    ABSENT_BLOB_PREFIX,
    NONE,
    Column,
    Header,
    Layout,
    NodeType,
    with_offsets,
)
from gformat._container.reader import Container, Segment
from gformat._container.storage import Storage
from gformat._container.transfers import Move, Read, copy_segments
from gformat._container.writer import ContainerWriter, header_space
from gformat._files.output import Output
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import Array
from gformat._runtime.threads import thread_count
from gformat._store.parts import partition_mask
from gformat._store.store import open_store
from gformat.errors import FormatError, MissingPartitionError

_ALIGNMENT_FIELD_ROOM = 16  # a header gains its `segment_alignment` only when it is written


class Original:
    """One file, or several parts of a graph, as a single header. The names of each file follow those of the last."""

    def __init__(self, containers: Sequence[Container]) -> None:
        self.containers = containers
        first = containers[0]
        self.graph_id = first.header.graph_id or xxhash.xxh3_128_hexdigest(first.header_bytes)
        self.segment_alignment = math.gcd(*(container.header.segment_alignment for container in containers))
        self.blobs: dict[str, int] = {}  # the name of each stored blob
        self._first_names = [0, *itertools.accumulate(len(container.header.names) for container in containers)]
        self._header = _description(first)
        if len(containers) > 1:
            self._header = self.header()  # a copy, to which the others add
        absent_blobs: set[str] = set()
        for container, first_name in zip(containers, self._first_names):
            for key, name in container.header.blobs().items():
                self.blobs.setdefault(key, first_name + name)
            absent_blobs.update(container.header.blobs(ABSENT_BLOB_PREFIX))
            if container is not first:
                self._include(container, first_name)
        self.absent_blobs = absent_blobs - set(self.blobs)

    def _include(self, container: Container, first_name: int) -> None:
        other = copy.deepcopy(_description(container))
        other.renumber_names(first_name + np.arange(len(container.header.names)))
        self._header.present = self._header.present | other.present
        for owner, other_owner in zip(self._header.owners(), other.owners()):
            _fill_gaps(owner, other_owner, container.name)

    def header(self) -> Header:
        """A copy to edit. It describes the graph, and lists no names or segments of its own."""
        return copy.deepcopy(self._header)

    def mask(self, partitions: Iterable[int]) -> Array:
        """Whether each partition is among some, all of which must be stored."""
        wanted = partition_mask(partitions, len(self._header.present))
        absent = np.flatnonzero(wanted & ~self._header.present)
        if len(absent):
            raise MissingPartitionError(
                f"{self.containers[0].name}: partition {absent[0]} is not stored here; name the part that holds it too"
            )
        return wanted

    def locate(self, name: int) -> tuple[int, int]:
        """The number of the file that has a name, and the name's number there."""
        file = bisect.bisect(self._first_names, name) - 1
        return file, name - self._first_names[file]

    def carry(
        self,
        writer: ContainerWriter,
        header: Header,
        blobs: Iterable[str],
        move: Callable[[Container, Segment, str], int],
    ) -> None:
        """Gives the writer the names that a header and some blobs use, and renumbers the header to match.

        `move` takes a segment and one of its keys, lists it with the writer, and returns its number there.
        """
        names = self.used_names(header, blobs)
        segments = [self._segment_of(name) for name in names]
        name_of = dict(zip(segments, names))
        moved = {}
        for file, number in sorted(name_of, key=self._position):
            moved[file, number] = NONE
            if number != NONE:
                container = self.containers[file]
                key, _, _ = self.describe(name_of[file, number])
                moved[file, number] = move(container, container.segment(number), key)
        numbers = np.full(self._first_names[-1], NONE, np.uint32)
        keys = set()
        for name, segment in zip(names, segments):
            key, dtype, shape = self.describe(name)
            if key in keys:  # another writer may use one key in several parts
                key = f"arrays/{name}"
            keys.add(key)
            numbers[name] = writer.add_name(key, dtype, shape, moved[segment])
        header.renumber_names(numbers)

    def used_names(self, header: Header, blobs: Iterable[str]) -> list[int]:
        return sorted({*header.graph_names().tolist(), *(self.blobs[key] for key in blobs)})

    def describe(self, name: int) -> tuple[str, int, tuple[int, ...]]:
        """A name's key, dtype and shape."""
        file, number = self.locate(name)
        header = self.containers[file].header
        return header.key(number), int(header.names["dtype"][number]), header.shape(number)

    def _segment_of(self, name: int) -> tuple[int, int]:
        file, number = self.locate(name)
        return file, int(self.containers[file].header.names["segment"][number])

    def _position(self, segment: tuple[int, int]) -> tuple[int, int]:
        file, number = segment
        if number == NONE:
            return file, 0
        return file, int(self.containers[file].header.segments["offset"][number])


@contextlib.contextmanager
def open_original(path: PathLike | Sequence[PathLike], storage_options: dict[str, Any] | None) -> Iterator[Original]:
    parts = open_store(path, storage_options=storage_options).parts
    try:
        yield Original(parts.containers)
    finally:
        for container in parts.containers:
            container.close()


def _description(container: Container) -> Header:
    """Its header without names and segments. It shares the rest with the container, so edit only a copy."""
    if features := container.header.unknown_update_features:
        raise FormatError(f"{container.name} has features that this release would spoil: {features}; upgrade gformat")
    stored = container.header
    return Header(
        stored.present != 0,
        stored.node_types,
        stored.relations,
        stored.metadata,
        stored.graph_id,
        stored.build,
        stored.graphs,
    )


def _fill_gaps(owner: NodeType | Layout, other: NodeType | Layout, file_name: str) -> None:
    """Takes from another part each array that the parts so far lack."""
    own_data = {column.name: column for column in owner.data}
    pairs = list(zip(_plain_columns(owner), _plain_columns(other)))
    for column in other.data:
        if column.name in own_data:
            pairs += zip(with_offsets([own_data[column.name]]), with_offsets([column]))
        else:
            owner.data.append(column)
    for own, column in pairs:
        if _form(own) != _form(column):
            raise FormatError(f"{file_name}: the parts disagree on the dtype or shape of {column.name!r}")
        own.entries = np.where(own.entries == NONE, column.entries, own.entries)


def _plain_columns(owner: NodeType | Layout) -> list[Column]:
    data = set(with_offsets(owner.data))
    return [column for column in owner.columns() if column not in data]


def _form(column: Column) -> tuple[object, ...]:
    return column.dtype, column.row_shape, column.kind, column.partition_numbers().tobytes()


def keep_partitions(header: Header, wanted: Array) -> None:
    """Unlists the arrays of all other partitions."""
    header.present = header.present & wanted
    for column in header.columns():
        column.entries = np.where(wanted[column.partition_numbers()], column.entries, NONE).astype(np.uint32)


def write_part(
    original: Original,
    output: Output,
    header: Header,
    blobs: Sequence[str],
    threads: int | None,
    report: Callable[[int, int], None],
    read_earlier: Read | None = None,
) -> None:
    """Writes a file with what an edited header still lists, and some blobs. The last three go to `copy_segments`."""
    absent_keys = [ABSENT_BLOB_PREFIX + key for key in sorted({*original.blobs, *original.absent_blobs} - set(blobs))]
    storage = Storage(original.segment_alignment)
    more = [(key, 1) for key in absent_keys]
    writer = copy_arrays(original, output, header, blobs, storage, more, threads, report, read_earlier)
    for key in absent_keys:
        writer.add_name(key, dtypes.CODES["uint8"], (0,), NONE)
    writer.finish(header)


def copy_arrays(
    original: Original,
    output: Output,
    header: Header,
    blobs: Collection[str],
    storage: Storage,
    more: Iterable[tuple[str, int]],
    threads: int | None,
    report: Callable[[int, int], None],
    read_earlier: Read | None = None,
) -> ContainerWriter:
    """Starts a new file. `more` has the key and the number of dimensions of each array that the caller will add."""
    arrays = list(more)
    for key, _, shape in map(original.describe, original.used_names(header, blobs)):
        arrays.append((key, len(shape)))
    start = preamble.SIZE + header_space(header, arrays) + _ALIGNMENT_FIELD_ROOM
    writer = ContainerWriter(output, storage, start, thread_count(threads))
    moves = []

    def move(container: Container, segment: Segment, key: str) -> int:
        if segment.codec == codecs.RAW.code:
            writer.skip_padding(key, segment.alignment, segment.size)
        moves.append(Move(container, segment, writer.place(segment)))
        return writer.keep(moves[-1].target)

    original.carry(writer, header, blobs, move)
    copy_segments(moves, output, threads, report, read_earlier)
    return writer
