"""The nodes of one type, and their data."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gformat._arrays import Array, DType, as_numbers, as_selection, partition_of
from gformat._graph.columns import LazyMapping, StoredColumn, data_columns
from gformat._graph.ids import IdMap
from gformat._graph.parts import Parts
from gformat._messages import counted
from gformat.errors import UsageError


class NodeType:
    """The nodes of one type. Partition p owns those from `bounds[p]` up to `bounds[p + 1]`."""

    def __init__(self, parts: Parts, number: int) -> None:
        self._parts, self._number, self._header = parts, number, parts.header.node_types[number]
        self.name: str = self._header.name
        self.num_nodes: int = self._header.num_nodes
        self.bounds: Array = self._header.bounds.view(np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeType, (self._parts, self._number)

    def __repr__(self) -> str:
        return f"<NodeType {self.name!r}: {counted(self.num_nodes, 'node')}>"

    @cached_property
    def _data(self) -> dict[str, StoredColumn]:
        return data_columns(self._parts, lambda header: header.node_types[self._number], self.bounds)

    @property
    def node_data(self) -> Mapping[str, NodeData]:
        return LazyMapping("node data", self._data, self._node_data)

    def _node_data(self, name: str) -> NodeData:
        return NodeData(self, name)

    @property
    def ids(self) -> IdMap:
        return IdMap(self)

    def locate(self, nodes: Any) -> tuple[Any, Any]:
        """The partition of each node, and its row there."""
        numbers = as_numbers(nodes, self.num_nodes)
        partitions = partition_of(self.bounds, numbers).astype(np.int64)
        return partitions, numbers - self.bounds[partitions]


class NodeData(np.lib.mixins.NDArrayOperatorsMixin):
    """One row per node, read when it is indexed: by a node, nodes, a slice or a mask. The result is a copy.

    Operators, as in `data == 0`, read all rows.
    """

    def __init__(self, node_type: NodeType, name: str) -> None:
        self._node_type, self._column = node_type, node_type._data[name]
        self.name = name
        self.shape: tuple[int, ...] = (node_type.num_nodes, *self._column.row_shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeData, (self._node_type, self.name)

    def __repr__(self) -> str:
        return f"<NodeData {self.name!r}: {self.dtype} {self.shape}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, NodeData) for out in options.get("out", ())):
            raise UsageError("node data is read-only; change a copy, data[:], or the file, with gformat.update")
        return getattr(ufunc, method)(*(x[:] if isinstance(x, NodeData) else x for x in inputs), **options)

    @property
    def dtype(self) -> DType:
        return self._column.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The text that each code stands for, where the values are codes. -1 stands for none."""
        return self._column.labels

    @property
    def time_unit(self) -> str | None:
        """`s`, `ms`, `us` or `ns`, where the values count that unit since 1970-01-01 UTC."""
        return self._column.time_unit

    def __getitem__(self, index: Any) -> Any:
        nodes, *rest = index if isinstance(index, tuple) and index else (index,)
        if nodes is Ellipsis:
            return self[:][index]
        if isinstance(nodes, slice):
            start, stop, step = nodes.indices(len(self))
            rows = self._column.read(start, stop) if step == 1 else self._column.take(np.arange(start, stop, step))
        else:
            rows = self._column.take(as_selection(nodes, len(self)))
        return rows[(*[slice(None)] * (rows.ndim - self.ndim + 1), *rest)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise UsageError("node data cannot become one array without a copy; a partition's `node_data` is a view")
        return self[:].astype(dtype or self.dtype, copy=False)
