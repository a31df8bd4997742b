"""The files behind an open graph, one or several parts of it, and all that is kept while they are open."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gformat._container.block_cache import BlockCache
from gformat._container.graph_structure import check_graph
from gformat._container.header import NONE, Header
from gformat._container.preamble import Slot
from gformat._container.reader import Container
from gformat._files.sources import LocalSource
from gformat._files.urls import options_without_secrets, without_secrets
from gformat._runtime.allocation import without_collecting
from gformat._runtime.arrays import Array
from gformat._store.background import BackgroundVerifier
from gformat._store.io_stats import IoCounter
from gformat._store.plan import Plan, block_budget, shared_plan
from gformat.errors import FormatError, MissingPartitionError, OutOfRangeError, UsageError

_Kept = TypeVar("_Kept")

# A process may hold few descriptors, so any further part is opened again for each read.
_MOST_DESCRIPTORS = 64


class OpenOptions(NamedTuple):
    """How the files are read."""

    access: str = "read"
    storage_options: dict[str, Any] | None = None
    cache: int | None = None  # in bytes; by default it follows the free memory
    verify: bool = True
    pickles_secrets: bool = False  # for the tasks of a job, which only its own workers get


class Parts:
    """It pickles as the paths and commit slots, so that a worker opens the same generation."""

    def __init__(self, containers: list[Container], partitions: Iterable[int] | None, options: OpenOptions) -> None:
        first, *others = containers
        self.containers = containers
        self.options = options
        self.header = first.header
        self.name = first.name
        if others:
            self.name += f" and {len(others)} more"
        self.stored = first.header.present != 0
        for other in others:
            _check_same_graph(first, other)
            self.stored |= other.header.present != 0
        self.opened: Array | None = None  # the partitions that the caller chose
        self.present = self.stored  # those both stored and opened
        if partitions is not None:
            self.opened = partition_mask(partitions, len(self.stored))
            self.present = self.stored & self.opened
        self.has_all_partitions = bool(self.present.all())
        self.closed = False
        self.io = IoCounter()
        self.emptied_on_close: list[dict[Any, Any]] = []  # like `kept`, for callers that cannot afford a call
        self.background = BackgroundVerifier()
        self._kept: dict[Hashable, Any] = {}
        if any(container.source.remote for container in containers):
            expect_workers()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle that may be saved, as in a checkpoint."""
        located = self._locations()
        options = self.options
        if not options.pickles_secrets:
            located = [(without_secrets(location), slot) for location, slot in located]
            options = options._replace(storage_options=options_without_secrets(options.storage_options or {}))
        return _reopen, (located, self._opened_ranges(), options), {"plan": self._kept.get("plan")}

    def __deepcopy__(self, memo: dict[int, Any]) -> Parts:
        return self.reopen(self.options.access)

    def reduce_for_worker(self) -> tuple[Any, ...]:
        """A pickle that goes straight to another process: with the secrets, and with what is verified already."""
        for container in self.containers:
            if isinstance(container.source, LocalSource):
                container.source.require_its_name()  # a worker that fails while it starts cannot say why
        state = {
            "plan": self._kept.get("plan"),
            "verified": [dict(container.verified) for container in self.containers],
            "watched": set(self.background.watched),
        }
        return _reopen, (self._locations(), self._opened_ranges(), self.options), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for container, verified in zip(self.containers, state.get("verified", ())):
            container.verified = verified
        self.background.watched = state.get("watched", set())
        if state["plan"] is not None:
            self._kept["plan"] = state["plan"]

    @property
    def plan(self) -> Plan:
        """How the columns are read by row, with their caches."""
        return self.kept("plan", self._make_plan)

    @property
    def is_all_mapped(self) -> bool:
        """Whether every array lies raw in a map, which spares asking each."""
        return self.kept("is all mapped", self._find_all_mapped)

    def _find_all_mapped(self) -> bool:
        return all(each.source.map is not None and not each.header.segments["codec"].any() for each in self.containers)

    def _make_plan(self) -> Plan:
        if self.options.cache is not None:
            return Plan(self.name, self.options.access, self.options.cache)
        stamps = [container.source.stamp() for container in self.containers]
        identity = (*self._locations(), *stamps, self.present.tobytes())
        return shared_plan(identity, self.name, self.options.access)

    def reopen(self, access: str) -> Parts:
        """The same generation through another kind of access, even if its local files have been replaced."""
        located: list[tuple[Any, Slot]] = []
        for container in self.containers:
            is_local = isinstance(container.source, LocalSource)
            located.append((container.source if is_local else container.location, container.slot))
        return _reopen(located, self._opened_ranges(), self.options._replace(access=access))

    def _locations(self) -> list[tuple[str, Slot]]:
        return [(container.location, container.slot) for container in self.containers]

    def _opened_ranges(self) -> list[range] | None:
        if self.opened is None:
            return None
        changes = np.flatnonzero(np.diff(self.opened, prepend=False, append=False)).tolist()
        return list(map(range, changes[::2], changes[1::2]))

    def kept(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """What `make` gave at the first call with this key. It is for views of the map, which `close` must drop.

        The value must not point to a record of the store, since that would be a cycle.
        """
        try:
            return self._kept[key]
        except KeyError:
            pass
        self.require_open()
        return self._kept.setdefault(key, make())

    def close(self) -> None:
        self.closed = True
        self.background.stop()
        self._kept.clear()
        for views in self.emptied_on_close:
            views.clear()
        for container in self.containers:
            container.close()

    def require_open(self) -> None:
        if self.closed:
            raise UsageError(f"{self.name} is closed")

    def require(self, partition: int) -> None:
        """Raises unless a partition is at hand."""
        if self.present[partition]:
            return
        cause = "was not opened; add it to `partitions`"
        if not self.stored[partition]:
            cause = "is not stored here; open the part that holds it too"
        raise MissingPartitionError(f"{self.name}: partition {partition} {cause}")

    def require_all(self, partitions: Array) -> None:
        """Raises unless each of some partitions, given by number, is at hand."""
        absent = partitions[~self.present[partitions]]
        if len(absent):
            self.require(int(absent[0]))

    def used_segments(self) -> Iterator[tuple[Container, list[int]]]:
        """For each file, the segments that the opened partitions and the blobs lie in."""
        for container in self.containers:
            header = container.header
            of_graph = header.graph_names(self.opened)
            names = np.concatenate([list(header.blobs().values()), of_graph]).astype(np.int64)
            segments = np.unique(header.names["segment"][names])
            yield container, segments[segments != NONE].tolist()


def expect_workers() -> None:
    """Has `multiprocessing`, and so PyTorch's loaders, use `reduce_for_worker`. It is slow to import, so this waits."""
    from multiprocessing.reduction import ForkingPickler

    ForkingPickler.register(Parts, Parts.reduce_for_worker)


def open_parts(
    locations: Sequence[str], partitions: Iterable[int] | None, options: OpenOptions, slots: Sequence[Slot] = ()
) -> Parts:
    """Opens files with all of the structure checks: the current generation of each, or that of its slot."""
    if not locations:
        raise UsageError("there is no file to open: the list is empty")
    cache = BlockCache(block_budget(options.cache))
    containers: list[Container] = []
    for number, location in enumerate(locations):
        slot = None
        if slots:
            slot = slots[number]
        container = Container(location, options.access, options.storage_options, slot, cache, options.verify)
        with container.reporting(), without_collecting():
            check_graph(container.header)
        if number >= _MOST_DESCRIPTORS and isinstance(container.source, LocalSource):
            container.source.release_descriptor()
        containers.append(container)
    return Parts(containers, partitions, options)


def partition_mask(partitions: Iterable[int], count: int) -> Array:
    """Checks a caller's partition numbers, or a single one, and marks them among `count` partitions."""
    if not isinstance(partitions, Iterable):
        partitions = [partitions]
    numbers = np.array(list(partitions))
    if len(numbers) and numbers.dtype.kind not in "iu":
        raise UsageError(f"partitions must be whole numbers, but are {numbers}")
    outside = numbers[(numbers < 0) | (numbers >= count)]
    if len(outside):
        raise OutOfRangeError(f"there is no partition {outside[0]}: they are numbered 0 to {count - 1}")
    mask = np.zeros(count, bool)
    mask[numbers.astype(np.int64)] = True
    return mask


def _reopen(located: list[tuple[str, Slot]], ranges: list[range] | None, options: OpenOptions) -> Parts:
    partitions = None
    if ranges is not None:
        partitions = [number for run in ranges for number in run]
    locations, slots = zip(*located)
    return open_parts(locations, partitions, options, slots)


def _check_same_graph(first: Container, other: Container) -> None:
    if not first.header.graph_id or first.header.graph_id != other.header.graph_id:
        raise FormatError(
            f"{first.name} and {other.name} are not parts of one graph; "
            "only files cut from the same file by `split` or `fetch` open together"
        )
    if _outline(first.header) != _outline(other.header):
        raise FormatError(f"{first.name} and {other.name} have the same graph id, but describe different graphs")


def _outline(header: Header) -> list[Any]:
    """What all parts of a graph must agree on."""
    outline: list[Any] = []
    for node_type in header.tables:
        outline.append((node_type.name, node_type.bounds.tobytes(), node_type.retired == NONE))
        if node_type.ids:
            outline.append((node_type.ids.kind, len(node_type.ids.columns())))
    for relation in header.relations:
        outline.append((relation.src_type, relation.name, relation.dst_type, relation.num_records, relation.mirrored))
        for name, layout in relation.layouts.items():
            absent = (layout.rows is None, layout.weights is None, layout.edge_ids is None)
            outline.append((name, layout.entries.tobytes(), absent))
    return outline
