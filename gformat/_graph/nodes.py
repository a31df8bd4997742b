"""The nodes of one type, and their data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from gformat._graph.descriptions import describe, describe_node_type, kind_of
from gformat._graph.ids import IdMap
from gformat._graph.ragged_values import plain_rows, public_rows
from gformat._graph.views import LazyMapping, View
from gformat._rows.lookups import look_up
from gformat._runtime.arrays import Array, ArrayLike, DType, as_numbers, as_selection, partition_of
from gformat._runtime.messages import counted
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn, declared_time
from gformat._store.nodes import NodeTypeStore
from gformat._store.single_rows import SingleRows
from gformat.errors import UsageError

if TYPE_CHECKING:
    import pyarrow


class NodeType(View[NodeTypeStore]):
    """The nodes of one type, numbered from 0 up to `num_nodes`.

    Partition p owns those from `bounds[p]` up to `bounds[p + 1]`.
    """

    def __init__(self, store: NodeTypeStore) -> None:
        super().__init__(store)
        self.name: str = store.name
        self.num_nodes: int = store.num_nodes
        self.bounds: Array = store.bounds

    def __repr__(self) -> str:
        return f"<NodeType {describe_node_type(self._store)}>"

    @cached_property
    def node_data(self) -> Mapping[str, NodeData]:
        """The columns of data by name. Nothing is read until one is indexed."""
        return LazyMapping("node data", self._store.data, cache(partial(NodeData, self._store)))

    @cached_property
    def ids(self) -> IdMap:
        """The translation between node numbers and the ids of the input."""
        return IdMap(self._store.ids)

    @property
    def time_attr(self) -> str | None:
        """The name of the node data that the file declares as each node's time, if it does."""
        return declared_time(self._store.data)

    @property
    def retired(self) -> Array:
        """The numbers of the deleted nodes, in ascending order. They count in `num_nodes`, but have no id or edges."""
        return self._store.retired

    def locate(self, nodes: ArrayLike) -> tuple[Any, Any]:
        """The partition of each node, and its row there."""
        numbers = as_numbers(nodes, self.num_nodes)
        partitions = partition_of(self.bounds, numbers).astype(np.int64)
        return partitions, numbers - self.bounds[partitions]

    def to_arrow(self, columns: Sequence[str] | None = None, *, numbers: bool = False) -> pyarrow.Table:
        """The nodes as a table that DuckDB, polars and pandas take, in node order. Retired nodes have no row.

        Its columns are `id`, the original id, and then the data, in the form that `Relation.to_arrow` gives.

        Args:
            columns: The names of the node data to give; by default, all.
            numbers: Add the column `node`, with each node's number.

        Raises:
            NotFoundError: A name is not that of node data.

        Example:
            >>> import gformat
            >>> gformat.write("pair.gf", [0], [1], original_ids=["ann", "bo"], node_data={"age": [31, 45]})
            >>> gformat.open("pair.gf")["node"].to_arrow().to_pydict()
            {'id': ['ann', 'bo'], 'age': [31, 45]}
        """
        return self.to_arrow_reader(columns, numbers=numbers).read_all()

    def to_arrow_reader(
        self, columns: Sequence[str] | None = None, *, numbers: bool = False, batch_size: int | None = None
    ) -> pyarrow.RecordBatchReader:
        """The rows of `to_arrow` as a stream, for a graph larger than memory.

        A batch has at most `batch_size` rows; by default, some tens of MiB. Keep the graph open until the last one.
        """
        from gformat._graph.tables.arrow import node_reader

        return node_reader(self._store, columns, numbers, batch_size)


class NodeData(View[StoredColumn], np.lib.mixins.NDArrayOperatorsMixin):
    """One row per node, read when it is indexed: by a node, nodes, a slice or a mask. The result is a copy.

    A column of texts, bytes or lists gives a pyarrow array, and for one node a `str`, `bytes` or list. A missing value
    is an empty one. Operators, as in `data == 0`, read all rows.
    """

    def __init__(self, node_type: NodeTypeStore, name: str) -> None:
        super().__init__(node_type.data[name])
        self._node_type = node_type
        self.name: str = name
        self._is_ragged = isinstance(self._store, RaggedColumn)
        self.shape: tuple[int, ...] = (node_type.num_nodes,)
        if not self._is_ragged:
            self.shape += self._store.row_shape

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeData, (self._node_type, self.name)

    def __repr__(self) -> str:
        return f"<NodeData {self.name!r}: {describe(self._store)}, {counted(len(self), 'node')}>"

    def __len__(self) -> int:
        """The number of nodes."""
        return self.shape[0]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, NodeData) for out in options.get("out", ())):
            raise UsageError("node data is read-only; change a copy, data[:], or the file, with gformat.update")
        arrays = [np.asarray(each) if isinstance(each, NodeData) else each for each in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    @property
    def dtype(self) -> DType:
        """The dtype of the rows that indexing gives, or `object` for texts, bytes and lists."""
        if self._is_ragged:
            return np.dtype(object)
        return self._store.dtype

    @property
    def kind(self) -> str:
        """What a row is: "array", "category", "text", "bytes" or "list"."""
        return kind_of(self._store)

    @property
    def ndim(self) -> int:
        """The number of dimensions, that of the nodes included."""
        return len(self.shape)

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The text that each code stands for, where the values are codes. -1 stands for none."""
        return self._store.labels

    @property
    def time_unit(self) -> str | None:
        """`s`, `ms`, `us` or `ns`, where the values count that unit since 1970-01-01 UTC."""
        return self._store.time_unit

    def __getitem__(self, index: ArrayLike | slice | tuple[object, ...]) -> Any:
        """The rows of some nodes. Further indices pick within those rows, as in `data[nodes, :8]`."""
        if self._is_ragged:
            return self._ragged_rows(index)
        if isinstance(index, (int, np.integer)) and not isinstance(index, bool) and 0 <= index < self.shape[0]:
            partition, row = self._single_rows.locate(int(index))
            view = self._single_rows.view(partition)
            if view and (rows := view.slice(row, row + 1)) is not None:
                return rows[0].copy()
        indices: tuple[Any, ...] = (index,)
        if isinstance(index, tuple) and index:
            indices = index
        nodes, *within_rows = indices
        if nodes is Ellipsis:
            return self[:][indices]
        rows = self._rows(nodes)
        node_axes = [slice(None)] * (rows.ndim - len(self._store.row_shape))
        return rows[(*node_axes, *within_rows)]

    @cached_property
    def _single_rows(self) -> SingleRows:
        return SingleRows(self._store, self._store.starts)

    def _ragged_rows(self, nodes: Any) -> Any:
        if isinstance(nodes, slice):
            return public_rows(self._store, self._slice(nodes))
        numbers = as_selection(nodes, len(self))
        if isinstance(nodes, tuple) or numbers.ndim > 1:
            raise UsageError(f"the rows of {self.name!r} differ in length, so index it by one node or a flat list")
        rows = look_up(self._store, numbers.ravel())
        if numbers.ndim:
            return public_rows(self._store, rows)
        return plain_rows(self._store, rows)[0]

    def _rows(self, nodes: ArrayLike | slice) -> Array:
        if isinstance(nodes, slice):
            return self._slice(nodes)
        numbers = as_selection(nodes, len(self))
        return look_up(self._store, numbers.ravel()).reshape(numbers.shape + self._store.row_shape)

    def _slice(self, nodes: slice) -> Any:
        column = self._store
        start, stop, step = nodes.indices(len(self))
        if step == 1:
            return column.read(start, stop)
        return look_up(column, np.arange(start, stop, step))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """A copy of all rows."""
        if copy is False:
            raise UsageError("node data cannot become one array without a copy; a partition's `node_data` is a view")
        if self._is_ragged:
            return np.fromiter(plain_rows(self._store, self._slice(slice(None))), object, len(self))
        return self[:].astype(dtype or self.dtype, copy=False)
