"""The last step of a build: describes the graph in a header, and writes its arrays partition by partition."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._arrays import Array, DType
from gformat._builder.edges import EdgeList
from gformat._builder.layouts import SortedLayout
from gformat._builder.numbering import Nodes
from gformat._builder.options import BuildOptions
from gformat._builder.reading import Meaning
from gformat._container import header, preamble
from gformat._container.blobs import BlobContent, write_blobs
from gformat._container.dtypes import CODES
from gformat._container.header import NONE, Column, Header
from gformat._container.output import check_output, new_file
from gformat._container.storage import Storage
from gformat._container.writer import ContainerWriter, header_space
from gformat._formats.model import DATA
from gformat._tasks.chain import Chain, Records, index_dtype
from gformat._tasks.progress import Progress
from gformat._tasks.workspace import Workspace
from gformat.errors import UsageError

_RISING = ("indptr", "indices", "offsets", "values")  # arrays for which the delta filter pays


@dataclass
class Pending:
    """An array that is still to be written. `partition` is None for a column's labels."""

    column: Column
    partition: int | None
    key: str
    dtype: DType
    shape: tuple[int, ...]
    chunks: Iterable[Array]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def write(self, writer: ContainerWriter) -> None:
        rising = "/data/" not in self.key and self.key.endswith(_RISING)
        chunks = (chunk.astype(self.dtype, copy=False) for chunk in self.chunks)
        name = writer.add_array(self.key, self.dtype, self.shape, chunks, rising)
        if self.partition is None:
            self.column.labels = name
        else:
            self.column.arrays[self.partition] = name


def empty_column(dtype: DType, num_partitions: int, row_shape: tuple[int, ...] = (), name: str = "") -> Column:
    return Column(CODES[dtype.name], np.full(num_partitions, NONE, np.uint32), row_shape, name)


def index_dtypes(node_counts: Iterable[int], num_edges: int, num_ids: int, forced: str | None) -> list[DType]:
    """Those of `indptr`, `indices` and edge ids."""
    largest = max(node_counts)
    dtypes = [index_dtype(count) for count in (max(largest, num_edges), largest, num_ids)]
    if forced == "int32" and np.dtype(np.int64) in dtypes:
        raise UsageError(f"int32 cannot index {largest} nodes and {max(num_edges, num_ids)} edges; use int64")
    return [np.dtype(np.int64)] * 3 if forced == "int64" else dtypes


def partition_table(bounds: Array, edges: Any) -> Array:
    table = np.zeros(len(bounds) - 1, header.PARTITION)
    table["offset"], table["num_nodes"], table["num_edges"] = bounds[:-1], np.diff(bounds), edges
    return table


class Plan:
    """Collects the arrays of a file while its header is put together."""

    def __init__(self, present: Array) -> None:
        self.present = present
        self.arrays: list[Pending] = []
        self._labels: dict[str, list[Column]] = {}

    def column(self, key: str, chain: Chain, starts: Array, name: str = "") -> Column:
        """Cuts a chain up at `starts`. `key` has `{}` for the partition, and is followed by `name`."""
        cuts = starts.tolist()
        return self.computed(
            key,
            chain.dtype,
            np.diff(starts),
            lambda p: _windows(chain, cuts[p], cuts[p + 1]),
            chain.row_shape,
            name,
        )

    def computed(
        self,
        key: str,
        dtype: DType,
        rows: Array,
        chunks: Callable[[int], Iterable[Array]],
        row_shape: tuple[int, ...] = (),
        name: str = "",
    ) -> Column:
        column = empty_column(dtype, len(rows), row_shape, name)
        for p in np.flatnonzero((rows > 0) & self.present).tolist():
            self.arrays.append(Pending(column, p, key.format(p) + name, dtype, (int(rows[p]), *row_shape), chunks(p)))
        return column

    def data(
        self, prefix: str, owner: str, columns: Records, meanings: Mapping[str, Meaning], starts: Array
    ) -> list[Column]:
        """The data columns among `columns`. The layouts of a relation, which is their `owner`, share labels."""
        result = []
        for key, chain in columns.items():
            if key.startswith(DATA):
                column, meaning = self.column(f"{prefix}/{{}}/data/", chain, starts, key[len(DATA) :]), meanings[key]
                column.time_unit = meaning.time_unit
                if meaning.labels is not None:
                    sharing = self._labels.setdefault(label_key := f"{owner}/labels/{column.name}", [])
                    if not sharing:
                        shape = (len(meaning.labels),)
                        self.arrays.append(
                            Pending(column, None, label_key, np.dtype("u1"), shape, meaning.labels.windows())
                        )
                    sharing.append(column)
                result.append(column)
        return result

    def write(self, writer: ContainerWriter, progress: Progress) -> None:
        self.arrays.sort(key=lambda array: len(self.present) if array.partition is None else array.partition)
        done, total = 0, sum(array.size for array in self.arrays)
        for array in self.arrays:
            progress("write", done, total)
            array.write(writer)
            done += array.size
        for first, *others in self._labels.values():
            for column in others:
                column.labels = first.labels


def _windows(chain: Chain, start: int, stop: int) -> Iterator[Array]:
    yield from chain[start:stop].windows()


def assemble(
    workspace: Workspace,
    path: Any,
    force: bool,
    nodes: Sequence[tuple[Nodes, Array]],
    relations: Sequence[tuple[EdgeList, Mapping[str, SortedLayout]]],
    metadata: dict[str, str],
    blobs: Mapping[str, BlobContent],
    options: BuildOptions,
) -> None:
    plan = Plan(np.ones(len(nodes[0][1]) - 1, bool))
    graph = Header(plan.present, [], [], metadata)
    types = {node_type.name: (number, bounds) for number, (node_type, bounds) in enumerate(nodes)}
    for number, (edges, layouts) in enumerate(relations):
        graph.relations.append(_relation(plan, f"edges/{number}", edges, layouts, types, options))
    for number, (node_type, bounds) in enumerate(nodes):
        graph.node_types.append(_node_type(plan, f"nodes/{number}", node_type, bounds))
    storage = Storage.parse(options.segment_alignment, options.align, options.compress)
    graph.segment_alignment = storage.segment_alignment
    names = [(array.key, len(array.shape)) for array in plan.arrays] + [(key, len(b.shape)) for key, b in blobs.items()]
    raw = sum(array.size if not storage.level(array.key) else array.size >> 12 for array in plan.arrays)
    workspace.expect_output(os.path.dirname(check_output(path, force)), raw, f"{path}")
    with new_file(path, force) as output:
        writer = ContainerWriter(output, storage, preamble.SIZE + header_space(graph, names), workspace.budget.workers)
        plan.write(writer, workspace.progress)
        write_blobs(writer, blobs)
        writer.finish(graph)


def _relation(
    plan: Plan,
    prefix: str,
    edges: EdgeList,
    layouts: Mapping[str, SortedLayout],
    types: Mapping[str, tuple[int, Array]],
    options: BuildOptions,
) -> header.Relation:
    (src, src_bounds), (dst, dst_bounds) = types[edges.key[0]], types[edges.key[2]]
    num_edges = len(next(iter(layouts.values())).columns["indices"])
    relation = header.Relation(src, edges.key[1], dst, num_edges, edges.num_records, edges.mirrored, {})
    counts = int(src_bounds[-1]), int(dst_bounds[-1])
    num_ids = (edges.num_records << edges.mirrored) * (options.edge_ids is not False)
    indptr_dtype, indices_dtype, ids_dtype = index_dtypes(counts, num_edges, num_ids, options.index_dtype)
    for name, layout in layouts.items():
        bounds, columns, key = dst_bounds if name == "csc" else src_bounds, layout.columns, f"{prefix}/{name}/{{}}/"
        starts = layout.edges_before(bounds)
        rows = (np.diff(bounds) + 1) * (np.diff(starts) > 0)
        relation.layouts[name] = header.Layout(
            header.ROW_ORDERS.index(options.row_order or "neighbor"),
            partition_table(bounds, np.diff(starts)),
            plan.computed(key + "indptr", indptr_dtype, rows, layout.indptrs(bounds).__getitem__),
            plan.column(key + "indices", columns["indices"].astype(indices_dtype), starts),
            plan.column(key + "weights", columns["weights"], starts) if "weights" in columns else None,
            plan.column(key + "edge_ids", columns["ids"].astype(ids_dtype), starts) if "ids" in columns else None,
            plan.data(f"{prefix}/{name}", prefix, columns, edges.meanings, starts),
        )
    return relation


def _node_type(plan: Plan, prefix: str, nodes: Nodes, bounds: Array) -> header.NodeType:
    node_type = header.NodeType(
        nodes.name, nodes.count, bounds, plan.data(prefix, prefix, nodes.data, nodes.meanings, bounds)
    )
    if nodes.ids is None:
        return node_type
    key, ends = f"{prefix}/{{}}/ids/", nodes.ids.ends
    if ends is None:
        ids = header.IdMap(header.ID_KINDS.index("integer"), plan.column(key + "values", nodes.ids.values, bounds))
    else:
        offsets = ends.like([np.zeros(1, np.int64), ends])
        starts = offsets.take(bounds)

        def local_offsets(p: int) -> Iterator[Array]:
            yield from (window - starts[p] for window in offsets[int(bounds[p]) : int(bounds[p + 1]) + 1].windows())

        rows = np.diff(bounds) + (np.diff(bounds) > 0)
        ids = header.IdMap(header.ID_KINDS.index(nodes.ids.kind), plan.column(key + "values", nodes.ids.values, starts))
        ids.offsets = plan.computed(key + "offsets", ends.dtype, rows, local_offsets)
    ids.order = None if nodes.order is None else plan.column(key + "order", nodes.order, bounds)
    node_type.ids = ids
    return node_type
