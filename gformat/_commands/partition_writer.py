"""Writes partitions that the caller has built, one at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gformat._arguments import one_of, valid_text, whole_number
from gformat._arrays import Array
from gformat._builder.array_plan import Pending, empty_column
from gformat._builder.assembly import index_dtypes, partition_table
from gformat._builder.bounds import check_bounds
from gformat._builder.options import BuildOptions, check_metadata
from gformat._container import header, preamble
from gformat._container.blobs import collect_blobs, write_blobs
from gformat._container.dtypes import as_storable
from gformat._container.header import MAX_EDGES, Column
from gformat._container.output import new_file
from gformat._container.storage import Storage
from gformat._container.stored_array import WINDOW
from gformat._container.writer import ContainerWriter
from gformat._formats.model import DEFAULT_NODE_TYPE, DEFAULT_RELATION
from gformat._graph.graph import open as open_graph
from gformat._graph.views import store_of
from gformat._tasks.chain import Chain
from gformat._validation.relations import repeated_edge_ids
from gformat.errors import InputError, UsageError


class PartitionWriter:
    """A context manager that takes each partition's CSC or CSR arrays in turn, and holds none of them.

    The file appears when the block ends without an error and every partition was added. `num_edges`, where it is known,
    lets `indptr` be int32. The other keywords are those of `write`.
    """

    def __init__(
        self,
        path: Any,
        bounds: Any,
        *,
        layout: str = "csc",
        num_edges: int | None = None,
        index_dtype: Any = None,
        metadata: Mapping[str, str] | None = None,
        blobs: Any = None,
        segment_alignment: int | None = None,
        align: Any = None,
        compress: Any = None,
        force: bool = False,
    ) -> None:
        self._path, self._force, self._bounds = path, force, check_bounds(bounds)
        self._layout = one_of("layout", layout, ("csc", "csr"))
        self._declared = None if num_edges is None else whole_number("num_edges", num_edges, 0, MAX_EDGES)
        forced = BuildOptions(index_dtype=index_dtype).index_dtype
        edges = self._declared if self._declared is not None else 0 if forced == "int32" else MAX_EDGES
        indptr, indices, ids = index_dtypes([int(self._bounds[-1])], edges, 0 if forced else MAX_EDGES, forced)
        self._dtypes = {"indptr": indptr, "indices": indices, "edge_ids": ids}
        self._metadata, self._blobs = check_metadata(metadata), collect_blobs(blobs)
        self._storage = Storage.parse(segment_alignment, align, compress)
        self._columns: dict[str, Column] = {}
        self._signature: dict[str, Any] = {}
        self._edges: list[int] = []
        self._num_ids, self._sorted = 0, True
        self._writer: ContainerWriter | None = None

    def __enter__(self) -> PartitionWriter:
        self._session = self._open()
        return self._session.__enter__()

    def __exit__(self, *error: Any) -> None:
        self._session.__exit__(*error)

    @contextlib.contextmanager
    def _open(self) -> Iterator[PartitionWriter]:
        with new_file(self._path, self._force) as output:
            writer = self._writer = ContainerWriter(output, self._storage, preamble.SIZE)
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
        indptr: Any,
        indices: Any,
        *,
        weights: Any = None,
        edge_ids: Any = None,
        edge_data: Mapping[str, Any] | None = None,
        node_data: Mapping[str, Any] | None = None,
    ) -> None:
        """Writes the next partition. `indptr` is local and starts at 0; `indices` and `edge_ids` are global."""
        number = len(self._edges)
        if self._writer is None or number == len(self._bounds) - 1:
            raise UsageError(f"add takes {len(self._bounds) - 1} partitions, inside a `with` block")
        given = {"indptr": indptr, "indices": indices, "weights": weights, "edge_ids": edge_ids}
        given |= {f"data/{valid_text('the name of data', name)}": values for name, values in (edge_data or {}).items()}
        given |= {f"node/{valid_text('the name of data', name)}": values for name, values in (node_data or {}).items()}
        arrays = {k: as_storable(v, f"{k} of partition {number}") for k, v in given.items() if v is not None}
        self._check(number, arrays)
        writer, self._writer = self._writer, None  # after a failed write, nothing more can be added
        for name, array in arrays.items():
            dtype, kind, short = self._dtypes.get(name, array.dtype), *name.partition("/")[::2]
            if name not in self._columns:
                self._columns[name] = empty_column(dtype, len(self._bounds) - 1, array.shape[1:], short)
            key = f"nodes/0/{number}/data/{short}" if kind == "node" else f"edges/0/{self._layout}/{number}/{name}"
            if len(arrays["indices"] if name == "indptr" else array):
                chunks = Chain([array], dtype, array.shape[1:]).windows()
                Pending(self._columns[name], number, key, dtype, array.shape, chunks).write(writer)
        self._writer = writer
        self._edges.append(len(arrays["indices"]))

    def _check(self, number: int, arrays: dict[str, Array]) -> None:
        def refuse(message: str) -> InputError:
            return InputError(f"partition {number}: {message}")

        indptr, indices = arrays["indptr"], arrays["indices"]
        nodes, edges = int(self._bounds[number + 1] - self._bounds[number]), indices.size
        for name, array in arrays.items():
            rows = nodes + 1 if name == "indptr" else nodes if name.startswith("node/") else edges
            if array.shape[:1] != (rows,) or ("/" not in name and array.ndim > 1):
                raise refuse(f"{name.replace('node/', 'data/')} must have {rows} rows, but has the shape {array.shape}")
            if name in self._dtypes and array.size and array.dtype.kind not in "iu":
                raise refuse(f"{name} must be integers, but has the dtype {array.dtype}")
        signature = {name: name in self._dtypes or (array.dtype, array.shape[1:]) for name, array in arrays.items()}
        if self._edges and signature != self._signature:
            raise refuse(f"its arrays, {signature}, differ from the first partition's, {self._signature}")
        falls = any((np.diff(indptr[i : i + WINDOW + 1].astype(np.int64)) < 0).any() for i in range(0, nodes, WINDOW))
        if indptr[0] != 0 or indptr[-1] != edges or falls:
            raise refuse(f"indptr must start at 0, never fall, and end at its {edges} edges")
        limits = {"indptr": MAX_EDGES, "indices": int(self._bounds[-1]), "edge_ids": MAX_EDGES}
        highest = {name: int(arrays[name].max()) for name in limits if name in arrays and edges}
        for name, high in highest.items():
            limit = min(limits[name], np.iinfo(self._dtypes[name]).max + 1)
            if arrays[name].min() < 0 or high >= limit:
                raise refuse(f"{name} must be from 0 to {limit - 1}, but run from {arrays[name].min()} to {high}")
        self._signature, self._num_ids = signature, max(self._num_ids, highest.get("edge_ids", -1) + 1)
        self._sorted = self._sorted and _in_neighbor_order(indptr, indices, arrays.get("edge_ids"))

    def _header(self) -> header.Header:
        count, total = len(self._bounds) - 1, sum(self._edges)
        if len(self._edges) != count:
            raise UsageError(f"only {len(self._edges)} of the {count} partitions were added, so nothing was written")
        if self._declared not in (None, total):
            raise InputError(f"num_edges is {self._declared}, but the partitions have {total} edges")
        columns = self._columns
        layout = header.Layout(
            header.ROW_ORDERS.index("neighbor" if self._sorted else "unspecified"),
            partition_table(self._bounds, self._edges),
            columns["indptr"],
            columns["indices"],
            columns.get("weights"),
            columns.get("edge_ids"),
            [column for name, column in columns.items() if name.startswith("data/")],
        )
        node_data = [column for name, column in columns.items() if name.startswith("node/")]
        nodes = header.NodeType(DEFAULT_NODE_TYPE, int(self._bounds[-1]), self._bounds, node_data)
        edges = header.Relation(0, DEFAULT_RELATION, 0, total, max(total, self._num_ids), False, {self._layout: layout})
        return header.Header(np.ones(count, bool), [nodes], [edges], self._metadata)


def _in_neighbor_order(indptr: Array, indices: Array, ids: Array | None) -> bool:
    for start in range(0, len(indices) - 1, WINDOW):
        window = slice(start, start + WINDOW + 1)
        values = indices[window]
        falls = values[1:] < values[:-1]
        if ids is not None:
            falls |= (values[1:] == values[:-1]) & (ids[window][1:] <= ids[window][:-1])
        places = (np.flatnonzero(falls) + start + 1).astype(indptr.dtype)
        if (indptr[indptr.searchsorted(places)] != places).any():  # a fall is allowed only where a row starts
            return False
    return True
