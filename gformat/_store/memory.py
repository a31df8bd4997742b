"""A store over arrays in memory, so that what samples a file also samples a graph that was never written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gformat._container import dtypes, header
from gformat._container.block_cache import BlockCache
from gformat._container.reader import Container
from gformat._files.sources import MemorySource
from gformat._runtime.arrays import Array, starts_of
from gformat._store.parts import OpenOptions, Parts
from gformat._store.relations import RelationKey

_ALIGNMENT = 64
_BLOCK_SIZE = 1 << 20  # any will do, since no block is verified
_OPTIONS = OpenOptions("mmap", cache=0, verify=False)


@dataclass(frozen=True)
class NodeArrays:
    """The nodes of one type. `data` needs only what a sampler reads, such as times."""

    num_nodes: int
    data: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class EdgeArrays:
    """A relation in one layout, with int32 or int64 numbers. The other arrays have a row for each of `indices`."""

    indptr: Array
    indices: Array
    edge_ids: Array
    weights: Array | None = None
    data: Mapping[str, Array] = field(default_factory=dict)
    row_order: str = "unspecified"
    layout: str = "csc"


class MemoryParts(Parts):
    """One partition, in a copy of the arrays. It pickles as those arrays."""

    def __init__(self, name: str, nodes: Mapping[str, NodeArrays], edges: Mapping[RelationKey, EdgeArrays]) -> None:
        packer = _Packer()
        node_types = [packer.node_type(type_name, arrays) for type_name, arrays in nodes.items()]
        numbers = {type_name: number for number, type_name in enumerate(nodes)}
        relations = []
        for (src, relation_name, dst), arrays in edges.items():
            count = len(arrays.indices)
            layouts = {arrays.layout: packer.layout(arrays)}
            relations.append(header.Relation(numbers[src], relation_name, numbers[dst], count, count, False, layouts))
        described = header.Header(np.ones(1, np.uint8), node_types, relations, num_partitions=1)
        data = packer.pack(described)
        super().__init__([_MemoryContainer(name, described, data)], None, _OPTIONS)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.name, self.header, self.containers[0].source.map)

    def reopen(self, access: str) -> Parts:
        return _restore(self.name, self.header, self.containers[0].source.read(0, self.containers[0].source.size))


def _restore(name: str, described: header.Header, data: Array) -> MemoryParts:
    parts = MemoryParts.__new__(MemoryParts)
    Parts.__init__(parts, [_MemoryContainer(name, described, data)], None, _OPTIONS)
    return parts


class _MemoryContainer(Container):
    """Raw segments without a preamble or checksums."""

    def __init__(self, name: str, described: header.Header, data: Array) -> None:
        self._source = MemorySource(name, data)
        self._stamp = self._source.stamp()
        self.name = name
        self.location = name
        self.header = described
        self.cache = BlockCache()
        self.verifies = False
        self.verified = {}


class _Packer:
    """Gives each array a name and a segment of the same number."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []

    def node_type(self, name: str, nodes: NodeArrays) -> header.NodeType:
        bounds = np.array([0, nodes.num_nodes], np.uint64)
        return header.NodeType(name, nodes.num_nodes, bounds, self._data(nodes.data))

    def layout(self, edges: EdgeArrays) -> header.Layout:
        num_rows = len(edges.indptr) - 1
        indptr = edges.indptr
        if not len(edges.indices):
            indptr = indptr[:0]
        partitions = np.array([(0, num_rows, len(edges.indices))], header.PARTITION)
        row_order = header.ROW_ORDERS.index(edges.row_order)
        layout = header.Layout(row_order, partitions, self._column(indptr), self._column(edges.indices))
        layout.edge_ids = self._column(edges.edge_ids)
        if edges.weights is not None:
            layout.weights = self._column(edges.weights)
        layout.data = self._data(edges.data)
        return layout

    def _data(self, data: Mapping[str, Array]) -> list[header.Column]:
        return [self._column(array, name) for name, array in data.items()]

    def _column(self, array: Array, name: str = "") -> header.Column:
        number = header.NONE
        if len(array):
            number = len(self._arrays)
            self._arrays.append(array)
        return header.Column(dtypes.CODES[array.dtype.name], np.array([number], np.uint32), array.shape[1:], name)

    def pack(self, described: header.Header) -> Array:
        """Copies the arrays into one, and lists them in the header."""
        sizes = np.array([array.nbytes for array in self._arrays], np.int64)
        offsets = starts_of(sizes + -sizes % _ALIGNMENT)
        data = np.zeros(offsets[-1], np.uint8)
        for array, offset in zip(self._arrays, offsets):
            data[offset : offset + array.nbytes].view(array.dtype).reshape(array.shape)[...] = array
        described.segments = np.zeros(len(sizes), header.SEGMENT)
        described.segments["offset"] = offsets[:-1]
        described.segments["size"] = sizes
        described.segments["plain_size"] = sizes
        described.segments["block_size"] = _BLOCK_SIZE
        described.names = np.zeros(len(sizes), header.NAME)
        described.names["segment"] = np.arange(len(sizes))
        described.names["dtype"] = [dtypes.CODES[array.dtype.name] for array in self._arrays]
        described.names["num_dims"] = [array.ndim for array in self._arrays]
        described.names["dim_offset"] = starts_of(described.names["num_dims"])[:-1]
        described.dims = np.array([size for array in self._arrays for size in array.shape], np.uint64)
        return data
