"""The nodes of one type, and their data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from gformat._graph.ids import IdMap
from gformat._graph.views import LazyMapping, View
from gformat._rows.lookups import look_up
from gformat._runtime.arrays import Array, ArrayLike, DType, as_numbers, as_selection, partition_of
from gformat._runtime.messages import counted
from gformat._store.columns import StoredColumn
from gformat._store.nodes import NodeTypeStore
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
        return f"<NodeType {self.name!r}: {counted(self.num_nodes, 'node')}>"

    @property
    def node_data(self) -> Mapping[str, NodeData]:
        """The columns of data by name. Nothing is read until one is indexed."""
        return LazyMapping("node data", self._store.data, partial(NodeData, self._store))

    @property
    def ids(self) -> IdMap:
        """The translation between node numbers and the ids of the input."""
        return IdMap(self._store.ids)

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

    Operators, as in `data == 0`, read all rows.
    """

    def __init__(self, node_type: NodeTypeStore, name: str) -> None:
        super().__init__(node_type.data[name])
        self._node_type = node_type
        self.name: str = name
        self.shape: tuple[int, ...] = (node_type.num_nodes, *self._store.row_shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeData, (self._node_type, self.name)

    def __repr__(self) -> str:
        return f"<NodeData {self.name!r}: {self.dtype} {self.shape}>"

    def __len__(self) -> int:
        """The number of nodes."""
        return self.shape[0]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, NodeData) for out in options.get("out", ())):
            raise UsageError("node data is read-only; change a copy, data[:], or the file, with gformat.update")
        arrays = [each[:] if isinstance(each, NodeData) else each for each in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    @property
    def dtype(self) -> DType:
        """The dtype of the rows that indexing gives."""
        return self._store.dtype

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
        indices: tuple[Any, ...] = (index,)
        if isinstance(index, tuple) and index:
            indices = index
        nodes, *within_rows = indices
        if nodes is Ellipsis:
            return self[:][indices]
        rows = self._rows(nodes)
        node_axes = [slice(None)] * (rows.ndim - len(self._store.row_shape))
        return rows[(*node_axes, *within_rows)]

    def _rows(self, nodes: ArrayLike | slice) -> Array:
        column = self._store
        if not isinstance(nodes, slice):
            numbers = as_selection(nodes, len(self))
            return look_up(column, numbers.ravel()).reshape(numbers.shape + column.row_shape)
        start, stop, step = nodes.indices(len(self))
        if step == 1:
            return column.read(start, stop)
        return look_up(column, np.arange(start, stop, step))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """A copy of all rows."""
        if copy is False:
            raise UsageError("node data cannot become one array without a copy; a partition's `node_data` is a view")
        return self[:].astype(dtype or self.dtype, copy=False)
