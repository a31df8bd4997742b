"""What `inspect` shows: facts from the header, and figures that take a pass over the arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._arrays import Array, partition_of
from gformat._container import codecs, dtypes, preamble
from gformat._container.header import ID_KINDS, NONE, Column
from gformat._container.reader import Container
from gformat._container.structure import extent_sizes, table_sizes
from gformat._graph.columns import StoredColumn
from gformat._graph.graph import Graph
from gformat._graph.layouts import Layout
from gformat._graph.nodes import NodeType
from gformat._graph.relations import Relation


def summarize(graph: Graph, with_segments: bool) -> dict[str, Any]:
    """Reads nothing but the header. A partition's counts are totals over all types."""
    parts = graph._parts
    node_types, relations = [graph[name] for name in graph.node_types], [graph[key] for key in graph.relations]
    bounds = sum(node_type.bounds.astype(object) for node_type in node_types)
    edges = sum((np.diff(r.partitions._starts).astype(object) for r in relations), np.zeros(graph.num_partitions, int))
    rows = zip(bounds[:-1], np.diff(bounds), edges.tolist(), parts.present.tolist())  # type: ignore[index]
    layouts = [relation._layout(name, "") for relation in relations for name in relation.layouts]
    summary = {
        "file": parts.name,
        "format_version": preamble.VERSION,
        "generation": parts.containers[0].slot.generation,
        "graph_id": parts.header.graph_id or None,
        "file_bytes": sum(container.source.size for container in parts.containers),
        "dead_bytes": sum(map(_dead_bytes, parts.containers)),
        "indptr_bytes_saved": sum(map(_indptr_bytes_saved, layouts)),
        "compressed": any(container.header.segments["codec"].any() for container in parts.containers),
        "segment_alignment": parts.header.segment_alignment,
        "num_nodes": graph.num_nodes,
        "num_edges": graph.num_edges,
        "num_partitions": graph.num_partitions,
        "node_types": [_node_type(node_type) for node_type in node_types],
        "relations": [_relation(relation) for relation in relations],
        "partitions": [dict(zip(("offset", "num_nodes", "num_edges", "present"), row)) for row in rows],
        "metadata": dict(graph.metadata),
        "blobs": {
            key: {"dtype": _named(dtypes.NAMES, c.header.names["dtype"][name]), "shape": c.header.shape(name)}
            for c in parts.containers
            for key, name in c.header.blobs().items()
        },
    }
    if with_segments:
        summary["segments"] = [segment for container in parts.containers for segment in _segments(container)]
    return summary


def _named(names: tuple[str, ...], code: int) -> str:
    return names[code] if code < len(names) else f"unknown ({code})"


def _dtype(column: Column | None) -> str | None:
    return column and _named(dtypes.NAMES, column.dtype)  # type: ignore[return-value]


def _data(columns: dict[str, StoredColumn]) -> dict[str, Any]:
    return {
        name: {
            "dtype": _dtype(column.header),
            "row_shape": column.row_shape,
            "labels": column.header.labels != NONE,
            "time_unit": column.time_unit,
            "tag": column.header.tag or None,
        }
        for name, column in columns.items()
    }


def _node_type(node_type: NodeType) -> dict[str, Any]:
    ids = node_type._header.ids
    return {
        "name": node_type.name,
        "num_nodes": node_type.num_nodes,
        "bounds": node_type.bounds.tolist(),
        "ids": _named(ID_KINDS, ids.kind) if ids else "kept",
        "data": _data(node_type._data),
    }


def _relation(relation: Relation) -> dict[str, Any]:
    layout = relation.partitions
    return {
        **dict(zip(("src_type", "name", "dst_type"), relation.key)),
        "num_edges": relation.num_edges,
        "num_records": relation._header.num_records,
        "mirrored": relation._header.mirrored,
        "layouts": relation.layouts,
        "row_order": layout._row_order,
        **{name: _dtype(getattr(layout._header, name)) for name in ("indptr", "indices", "weights", "edge_ids")},
        "data": _data(layout._data),
        "partition_edges": {name: np.diff(relation._layout(name, "")._starts).tolist() for name in relation.layouts},
    }


def _segments(container: Container) -> list[dict[str, Any]]:
    header = container.header
    names: dict[int, list[str]] = {}
    for name, segment in enumerate(header.names["segment"].tolist()):
        names.setdefault(segment, []).append(header.key(name))
    return [
        {"names": names.get(number, []), "offset": s.offset, "size": s.size, "alignment": s.alignment}
        | {"plain_size": s.plain_size, "codec": _named(tuple(codec.name for codec in codecs.CODECS), s.codec)}
        for number, s in enumerate(map(container.segment, range(len(header.segments))))
    ]


def _dead_bytes(container: Container) -> int:
    """The bytes that updates left behind: what nothing refers to, but for the gaps that alignment explains."""
    segments, slot = container.header.segments, container.slot
    tail = container.source.size - slot.length
    if slot.generation == 1:
        return tail
    starts = np.concatenate([segments["offset"], segments["table_offset"]]).tolist()
    sizes = np.concatenate(
        [
            extent_sizes(segments["size"], segments["alignment"]),
            table_sizes(segments["plain_size"], segments["block_size"]),
        ]
    ).tolist()
    alignments = [*segments["alignment"].tolist(), *[8] * len(segments)]
    dead, end = tail, preamble.SIZE
    for start, size, alignment in sorted([*zip(starts, sizes, alignments), (slot.header_offset, slot.header_size, 8)]):
        dead, end = dead + (start - end) // alignment * alignment, start + size
    return dead + slot.length - end


def _indptr_bytes_saved(layout: Layout) -> int:
    """Against an `indptr` of the same dtype that starts at node 0 in each partition."""
    rows = layout._header.partitions[layout._parts.present].tolist()
    return layout._indptr.dtype.itemsize * sum(offset + (0 if edges else nodes + 1) for offset, nodes, edges in rows)


def degree_histogram(layout: Layout) -> list[dict[str, int]]:
    """The rows of the partitions at hand, by degree: 0, 1, 2 to 3, 4 to 7, and so on."""
    counts = [0] * 65
    for partition in (layout[number] for number in np.flatnonzero(layout._parts.present).tolist()):
        if not partition.num_edges:
            counts[0] += partition.num_nodes
            continue
        for _, window in layout._checked_indptr(partition.number).windows(1):
            for bits, count in enumerate(np.bincount(np.frexp(np.diff(window))[1]).tolist()):
                counts[bits] += count
    used = max((bits for bits, count in enumerate(counts) if count), default=0) + 1
    return [{"min": (1 << bits) >> 1, "max": (1 << bits) - 1, "nodes": counts[bits]} for bits in range(used)]


def crossing_share(graph: Graph) -> float | None:
    """Of the edges at hand, the share whose ends lie in different partitions."""
    crossing = total = 0
    for layout in (graph[key].partitions for key in graph.relations):
        for start, stop in layout._windows():
            partition = int(partition_of(layout._starts, np.array(start)))
            low, high = layout._neighbors.bounds[partition : partition + 2]
            neighbors = layout._checked_indices(layout._indices.read(start, stop)).astype(np.int64)
            crossing += int(np.count_nonzero((neighbors < low) | (neighbors >= high)))
            total += stop - start
    return crossing / total if total else None


def block_counts(relation: Relation, size: int) -> Array:
    """The edges at hand in a grid of at most `size` x `size` blocks of the adjacency matrix."""
    layout = relation.partitions
    widths = [max(1, -(-node_type.num_nodes // size)) for node_type in (relation._src, relation._dst)]
    shape = [max(1, -(-t.num_nodes // width)) for t, width in zip((relation._src, relation._dst), widths)]
    counts = np.zeros(shape[0] * shape[1], np.int64)
    for window in layout._windows():
        src, dst = layout._coo(*window)
        counts += np.bincount(src // widths[0] * shape[1] + dst // widths[1], minlength=len(counts))
    return counts.reshape(shape)
