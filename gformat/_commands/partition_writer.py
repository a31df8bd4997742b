"""Writes partitions that the caller has built, one at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from gformat._builder.assembly.description import index_dtypes, layout_of
from gformat._builder.assembly.plan import OFFSETS, ColumnPlan, PlannedArray, edge_prefix, node_prefix
from gformat._builder.assembly.writing import write_partition
from gformat._builder.options import BuildOptions, check_bounds, check_metadata
from gformat._container import header, preamble
from gformat._container.blobs import Blobs, collect_blobs, write_blobs
from gformat._container.dtypes import as_storable
from gformat._container.header import MAX_EDGES
from gformat._container.storage import AlignOption, CompressOption, Storage
from gformat._container.stored_array import WINDOW
from gformat._container.writer import ContainerWriter
from gformat._files.output import new_file
from gformat._formats.model import DATA, DEFAULT_NODE_TYPE, DEFAULT_RELATION, Lists
from gformat._formats.numpy.arrays import as_column, as_values
from gformat._formats.types.values import holds_text
from gformat._graph.graph import open as open_graph
from gformat._graph.views import store_of
from gformat._runtime.arguments import PathLike, one_of, valid_text, whole_number
from gformat._runtime.arrays import Array, ArrayLike, DType
from gformat._runtime.options import take_options
from gformat._store.ragged import Ragged
from gformat._tasks.chain import Chain
from gformat._tasks.runs import too_long
from gformat._validation.relations import repeated_edge_ids
from gformat.errors import InputError, UsageError

_NODE = "node "  # before the role of node data, among the arrays of a partition
_NODE_DATA = _NODE + DATA


class PartitionWriter:
    """A context manager that takes each partition's CSC or CSR arrays in turn, and holds none of them.

    The file appears when the block ends without an error and every partition was added.

    Args:
        path: The file to write.
        bounds: The first node of each partition, and then the number of nodes.
        layout: Whether rows hold in-edges ("csc") or out-edges ("csr").
        num_edges: The edges of all partitions, where that is known. It lets `indptr` be int32.
        indptr: "sparse" stores only the rows that have edges. `add` takes a full `indptr` either way.
        index_dtype: int32 or int64, for all of the topology. The other keywords, too, are those of `write`.

    Raises:
        InputError: A partition's arrays break a rule of the format, or the edges do not add up to `num_edges`.
        UsageError: More or fewer partitions were added than `bounds` has.

    Example:
        >>> with gformat.PartitionWriter("g.gf", [0, 2, 3]) as writer:
        ...     writer.add(indptr=[0, 0, 1], indices=[0])
        ...     writer.add(indptr=[0, 2], indices=[0, 1])
        >>> gformat.open("g.gf").in_neighbors(2).tolist()
        [0, 1]
    """

    def __init__(
        self,
        path: PathLike,
        bounds: ArrayLike,
        *,
        layout: Literal["csc", "csr"] = "csc",
        num_edges: int | None = None,
        indptr: Literal["dense", "sparse"] = "dense",
        index_dtype: DTypeLike | None = None,
        metadata: Mapping[str, str] | None = None,
        blobs: Blobs | None = None,
        segment_alignment: int | None = None,
        align: AlignOption | None = None,
        compress: CompressOption | None = None,
        force: bool = False,
    ) -> None:
        self._path = path
        self._force = force
        self._bounds = check_bounds(bounds)
        self._num_nodes = int(self._bounds[-1])
        self._num_partitions = len(self._bounds) - 1
        self._layout = one_of("layout", layout, ("csc", "csr"))
        self._sparse = one_of("indptr", indptr, ("dense", "sparse")) == "sparse"
        self._declared_edges = num_edges
        options = take_options(BuildOptions, {"index_dtype": index_dtype})
        self._dtypes = _topology_dtypes(self._num_nodes, num_edges, options.index_dtype)
        self._metadata = check_metadata(metadata)
        self._blobs = collect_blobs(blobs)
        self._storage = Storage.parse(segment_alignment, align, compress)
        self._columns: dict[str, ColumnPlan] = {}
        self._forms: dict[str, str] = {}  # of the first partition's arrays
        self._edge_counts: list[int] = []  # of the partitions so far
        self._num_ids = 0
        self._in_order = True
        self._writer: ContainerWriter | None = None

    def __enter__(self) -> PartitionWriter:
        """Starts the file, which appears only when the block ends well."""
        self._session = self._open()
        return self._session.__enter__()

    def __exit__(self, *error: Any) -> None:
        self._session.__exit__(*error)

    @contextlib.contextmanager
    def _open(self) -> Iterator[PartitionWriter]:
        with new_file(self._path, self._force) as output:
            writer = ContainerWriter(output, self._storage, preamble.SIZE)
            self._writer = writer
            try:
                yield self
            finally:
                self._writer = None
            write_blobs(writer, self._blobs)
            writer.finish(self._header())
            with open_graph(output.path, access="read") as graph:
                for fault in repeated_edge_ids(store_of(graph.partitions)):
                    raise InputError(f"in partition {fault.partition}, {fault.message}")

    def add(
        self,
        indptr: ArrayLike,
        indices: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        edge_ids: ArrayLike | None = None,
        edge_data: Mapping[str, ArrayLike] | None = None,
        node_data: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Writes the next partition. `indptr` is local and starts at 0; `indices` and `edge_ids` are global.

        Texts, bytes and lists of numbers are stored as ragged columns. Give lists as an Arrow array, unless they differ
        in length in every partition.

        Raises:
            InputError: The arrays do not form a partition, or differ in kind from those of the first.
        """
        number = len(self._edge_counts)
        writer = self._writer
        if writer is None or number == self._num_partitions:
            raise UsageError(f"add takes {self._num_partitions} partitions, inside a `with` block")
        given = {"indptr": indptr, "indices": indices, "weights": weights, "edge_ids": edge_ids}
        for prefix, data in ((DATA, edge_data), (_NODE_DATA, node_data)):
            for name, values in (data or {}).items():
                given[prefix + valid_text("the name of data", name)] = values
        arrays: dict[str, Any] = {}
        for name, column in given.items():
            if column is not None:
                convert = _as_data if name.startswith((DATA, _NODE_DATA)) else as_storable
                arrays[name] = convert(column, f"{name} of partition {number}")
        fault = self._wrong_form(number, arrays) or self._wrong_topology(arrays)
        if fault:
            raise InputError(f"partition {number}: {fault}")

        self._writer = None  # after a failed write, nothing more can be added
        num_edges = len(arrays["indices"])
        write_partition(writer, self._planned(number, self._as_stored(arrays)))
        self._writer = writer
        self._forms = self._forms_of(arrays)
        self._edge_counts.append(num_edges)
        if num_edges and "edge_ids" in arrays:
            self._num_ids = max(self._num_ids, int(arrays["edge_ids"].max()) + 1)
        if self._in_order:
            self._in_order = _in_neighbor_order(arrays["indptr"], arrays["indices"], arrays.get("edge_ids"))

    def _as_stored(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        stored = dict(arrays)
        indptr = arrays["indptr"]
        if self._sparse:
            rows = np.flatnonzero(indptr[1:] != indptr[:-1])
            stored["rows"] = rows.astype(self._dtypes["indptr"])
            stored["indptr"] = np.append(indptr[rows], indptr[-1])
        if not len(arrays["indices"]):
            stored["indptr"] = indptr[:0]  # a partition without edges stores none
        return stored

    def _planned(self, number: int, arrays: Mapping[str, Any]) -> Iterator[PlannedArray]:
        for name, array in arrays.items():
            if not isinstance(array, Ragged):
                yield from self._array(number, name, array, is_stored=len(array) > 0)
                continue
            offsets_name = name.replace(DATA, OFFSETS, 1)
            values = self._array(number, name, array.data, is_stored=len(array) > 0)
            yield from (planned._replace(is_ragged=True) for planned in values)
            yield from self._array(number, offsets_name, array.offsets, is_stored=len(array) > 0)
            self._columns[name].column.kind = header.COLUMN_KINDS.index(array.kind)
            self._columns[name].column.offsets = self._columns[offsets_name].column

    def _array(self, number: int, name: str, array: Array, is_stored: bool) -> Iterator[PlannedArray]:
        rows = Chain([array], self._dtypes.get(name, array.dtype), array.shape[1:])
        if name not in self._columns:
            prefix = node_prefix(0) if name.startswith(_NODE) else f"{edge_prefix(0)}/{self._layout}"
            role = name.removeprefix(_NODE)
            self._columns[name] = ColumnPlan(prefix, role, rows.dtype, rows.row_shape, self._num_partitions, None)
        if is_stored:
            yield self._columns[name].array(number, len(rows), rows.windows)

    def _forms_of(self, arrays: Mapping[str, Any]) -> dict[str, str]:
        """What must be alike in all partitions. The topology is cast, so any integers will do there."""
        forms = {name: _form(array) for name, array in arrays.items()}
        return forms | {name: "integers" for name in self._dtypes if name in arrays}

    def _wrong_form(self, number: int, arrays: Mapping[str, Array]) -> str | None:
        num_nodes = int(self._bounds[number + 1] - self._bounds[number])
        for name, array in arrays.items():
            rows = arrays["indices"].size
            if name == "indptr":
                rows = num_nodes + 1
            elif name.startswith(_NODE_DATA):
                rows = num_nodes
            is_data = name.startswith((DATA, _NODE_DATA))
            shape = (len(array),) if isinstance(array, Ragged) else array.shape
            if shape[:1] != (rows,) or (len(shape) > 1 and not is_data):
                return f"{name.removeprefix(_NODE)} must have {rows} rows, but has the shape {shape}"
            if name in self._dtypes and array.size and array.dtype.kind not in "iu":
                return f"{name} must be integers, but has the dtype {array.dtype}"
        forms = self._forms_of(arrays)
        if self._edge_counts and forms != self._forms:
            return f"its arrays, {forms}, differ from the first partition's, {self._forms}"
        return None

    def _wrong_topology(self, arrays: Mapping[str, Array]) -> str | None:
        indptr = arrays["indptr"]
        num_edges = len(arrays["indices"])
        if indptr[0] != 0 or indptr[-1] != num_edges or _falls(indptr):
            return f"indptr must start at 0, never fall, and end at its {num_edges} edges"
        for name, limit in (("indptr", MAX_EDGES), ("indices", self._num_nodes), ("edge_ids", MAX_EDGES)):
            if name not in arrays or not num_edges:
                continue
            limit = min(limit, np.iinfo(self._dtypes[name]).max + 1)
            low = int(arrays[name].min())
            high = int(arrays[name].max())
            if low < 0 or high >= limit:
                return f"{name} must be from 0 to {limit - 1}, but run from {low} to {high}"
        return None

    def _header(self) -> header.Header:
        added = len(self._edge_counts)
        num_edges = sum(self._edge_counts)
        if added != self._num_partitions:
            raise UsageError(f"only {added} of the {self._num_partitions} partitions were added; nothing was written")
        if self._declared_edges not in (None, num_edges):
            raise InputError(f"num_edges is {self._declared_edges}, but the partitions have {num_edges} edges")
        columns = {
            name: plan.column
            for name, plan in self._columns.items()
            if not name.removeprefix(_NODE).startswith(OFFSETS)
        }
        node_data = [columns.pop(name) for name in list(columns) if name.startswith(_NODE)]
        counts = np.array(self._edge_counts)
        listing = None
        if "rows" in columns:  # a sparse layout describes only the partitions that have edges
            listing = np.flatnonzero(counts)
            counts = counts[listing]
            for column in header.with_offsets(list(columns.values())):
                column.entries = column.entries[listing]
                column.listing = listing
        layout = layout_of("neighbor" if self._in_order else "unspecified", self._bounds, counts, columns, listing)
        nodes = header.NodeType(DEFAULT_NODE_TYPE, self._num_nodes, self._bounds, node_data)
        edges = header.Relation(
            src_type=0,
            name=DEFAULT_RELATION,
            dst_type=0,
            num_edges=num_edges,
            num_records=max(num_edges, self._num_ids),
            mirrored=False,
            layouts={self._layout: layout},
        )
        return header.Header(np.ones(added, bool), [nodes], [edges], self._metadata)


def _as_data(values: Any, what: str) -> Array | Ragged:
    column = as_column(values)
    if not holds_text(column.dtype):
        return as_storable(column, what)
    rows = as_values(column, what, is_time=False)
    if not isinstance(rows, Ragged):
        return np.asarray(rows)
    if isinstance(rows.data, Ragged) or (isinstance(rows, Lists) and rows.time_unit):
        raise InputError(f"{what} has lists of texts or dates, which `write` stores, but a PartitionWriter does not")
    size = int(rows.sizes.max(initial=0)) * rows.data[:1].nbytes
    if size > header.MAX_VALUE_BYTES:
        raise InputError(too_long(what, size))
    return rows


def _form(array: Array | Ragged) -> str:
    if isinstance(array, Ragged):
        return f"{array.kind} of {_form(array.data)}"
    return f"{array.dtype} {array.shape[1:]}"


def _topology_dtypes(num_nodes: int, num_edges: int | None, forced: str | None) -> dict[str, DType]:
    """They are fixed before the first partition, so a count that is not known is taken to be the largest."""
    unknown_count = MAX_EDGES
    if forced:
        unknown_count = 0  # the caller vouches that the counts fit, and `add` checks each array
    if num_edges is None:
        num_edges = unknown_count
    num_edges = whole_number("num_edges", num_edges, 0, MAX_EDGES)
    return dict(zip(("indptr", "indices", "edge_ids"), index_dtypes([num_nodes], num_edges, unknown_count, forced)))


def _falls(indptr: Array) -> bool:
    windows = (indptr[start : start + WINDOW + 1] for start in range(0, len(indptr), WINDOW))
    return any((window[1:] < window[:-1]).any() for window in windows)


def _in_neighbor_order(indptr: Array, indices: Array, ids: Array | None) -> bool:
    for start in range(0, len(indices) - 1, WINDOW):
        window = slice(start, start + WINDOW + 1)
        values = indices[window]
        falls = values[1:] < values[:-1]
        if ids is not None:
            falls |= (values[1:] == values[:-1]) & (ids[window][1:] <= ids[window][:-1])
        positions = (np.flatnonzero(falls) + start + 1).astype(indptr.dtype)
        if (indptr[indptr.searchsorted(positions)] != positions).any():  # a fall is allowed only where a row starts
            return False
    return True
