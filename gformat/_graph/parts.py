"""The files behind an open graph: one, or several parts of the same graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._container.graph_structure import check_graph
from gformat._container.header import NONE, Column, Header
from gformat._container.preamble import Slot
from gformat._container.reader import Container
from gformat.errors import FormatError, MissingPartitionError, OutOfRangeError, UsageError


def open_container(location: Any, *options: Any) -> Container:
    """Opens a file, with all of the structure checks."""
    container = Container(location, *options)
    with container.reporting():
        check_graph(container.header)
    return container


def partition_mask(partitions: Iterable[int], count: int) -> Array:
    numbers = np.array(list(partitions) if isinstance(partitions, Iterable) else [partitions])
    if len(numbers) and numbers.dtype.kind not in "iu":
        raise UsageError(f"partitions must be whole numbers, but are {numbers}")
    if len(outside := numbers[(numbers < 0) | (numbers >= count)]):
        raise OutOfRangeError(f"there is no partition {outside[0]}: they are numbered 0 to {count - 1}")
    mask = np.zeros(count, bool)
    mask[numbers.astype(np.int64)] = True
    return mask


class Parts:
    """It pickles as the paths and commit slots, so that a worker opens the same generation."""

    def __init__(
        self,
        locations: Sequence[Any],
        partitions: Iterable[int] | None = None,
        access: str = "mmap",
        storage_options: dict[str, Any] | None = None,
        slots: Sequence[Sequence[int]] = (),
    ) -> None:
        if not locations:
            raise UsageError("there is no file to open: the list is empty")
        self._options = access, storage_options
        self.containers = [
            open_container(location, access, storage_options, Slot(*slots[i]) if slots else None)
            for i, location in enumerate(locations)
        ]
        first, *others = self.containers
        self.header = first.header
        self.warned = bool(slots)  # that its topology is copied; a worker leaves the saying to its parent
        self.while_open: dict[Any, Any] = {}  # views that their users work out once; closing drops them
        self.name = first.name + (f" and {len(others)} more" if others else "")
        self.stored = first.header.present != 0
        for other in others:
            _check_same_graph(first, other)
            self.stored |= other.header.present != 0
        self.opened = None if partitions is None else partition_mask(partitions, len(self.stored))
        self.present = self.stored if self.opened is None else self.stored & self.opened

    def __reduce__(self) -> tuple[Any, ...]:
        edges = None if self.opened is None else np.flatnonzero(np.diff(self.opened, prepend=False, append=False))
        places = [(container.location, tuple(container.slot)) for container in self.containers]
        return _reopen, (places, None if edges is None else edges.tolist(), *self._options)

    def reopen(self, access: str) -> Parts:
        """The same generation through another kind of access."""
        places, edges, _, storage_options = self.__reduce__()[1]
        return _reopen(places, edges, access, storage_options)

    def stores(self, find: Callable[[Header], Column | None]) -> list[tuple[Container, Column]]:
        """One column, as each file lists it."""
        found = [(container, find(container.header)) for container in self.containers]
        stores = [(container, column) for container, column in found if column]
        if len({(column.dtype, column.row_shape) for _, column in stores}) > 1:
            raise FormatError(f"{self.name}: the parts disagree on the dtype or shape of {stores[0][1].name!r}")
        return stores

    def require(self, partition: int) -> None:
        if not self.present[partition]:
            cause = "was not opened; add it to `partitions`"
            if not self.stored[partition]:
                cause = "is not stored here; open the part that holds it too"
            raise MissingPartitionError(f"{self.name}: partition {partition} {cause}")

    def used_segments(self) -> Iterator[tuple[Container, list[int]]]:
        """For each file, the segments that the opened partitions and the blobs lie in."""
        for container in self.containers:
            header = container.header
            wanted = slice(None) if self.opened is None else self.opened
            names = [np.append(column.arrays[wanted], column.labels) for column in header.columns()]
            numbers = np.concatenate([list(header.blobs().values()), *names]).astype(np.int64)
            segments = np.unique(header.names["segment"][numbers[numbers != NONE]])
            yield container, segments[segments != NONE].tolist()


def _reopen(places: list[tuple[str, Sequence[int]]], edges: list[int] | None, access: str, options: Any) -> Parts:
    opened = None if edges is None else [p for run in zip(edges[::2], edges[1::2]) for p in range(*run)]
    locations, slots = zip(*places)
    return Parts(locations, opened, access, options, slots)


def _check_same_graph(first: Container, other: Container) -> None:
    if not first.header.graph_id or first.header.graph_id != other.header.graph_id:
        raise FormatError(
            f"{first.name} and {other.name} are not parts of one graph; "
            "only files cut from the same file by `split` or `fetch` open together"
        )
    if _outline(first.header) != _outline(other.header):
        raise FormatError(f"{first.name} and {other.name} have the same graph id, but describe different graphs")


def _outline(header: Header) -> list[Any]:
    outline: list[Any] = [
        (t.name, t.bounds.tobytes(), t.ids and (t.ids.kind, len(t.ids.columns()))) for t in header.node_types
    ]
    for r in header.relations:
        outline.append((r.src_type, r.name, r.dst_type, r.num_records, r.mirrored))
        for name, layout in r.layouts.items():
            outline.append((name, layout.partitions.tobytes(), layout.weights is None, layout.edge_ids is None))
    return outline
