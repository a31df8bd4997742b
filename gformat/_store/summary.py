"""What `inspect` shows from the header alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._container import codecs, dtypes, preamble
from gformat._container.commit import dead_bytes
from gformat._container.header import COLUMN_KINDS, ID_KINDS, NONE, Build, Column
from gformat._container.reader import Container
from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationStore
from gformat._store.store import Store


def summarize(store: Store, with_segments: bool) -> dict[str, Any]:
    containers = store.parts.containers
    node_types = store.node_types.values()
    relations = store.relations.values()
    layouts = [relation.layout(name) for relation in relations for name in relation.layouts]
    summary = {
        "file": store.name,
        "format_version": preamble.VERSION,
        "generation": containers[0].slot.generation,
        "graph_id": store.header.graph_id or None,
        "file_bytes": sum(container.source.size for container in containers),
        "dead_bytes": sum(map(_dead_bytes, containers)),
        "indptr_bytes_saved": sum(map(_indptr_bytes_saved, layouts)),
        "sparse_rows_bytes_saved": sum(map(_sparse_rows_bytes_saved, layouts)),
        "features": sorted({feature for container in containers for feature in container.header.features()}),
        "compressed": any(container.header.segments["codec"].any() for container in containers),
        "segment_alignment": store.header.segment_alignment,
        "num_nodes": sum(node_type.num_nodes for node_type in node_types),
        "num_edges": sum(relation.num_edges for relation in relations),
        "num_partitions": store.header.num_partitions,
        "node_types": [_node_type(node_type) for node_type in node_types],
        "relations": [_relation(relation, store.declared_reverse(relation)) for relation in relations],
        "graphs": store.graphs and _graphs(store.graphs),
        "partitions": _partitions(store),
        "metadata": dict(store.header.metadata),
        "build": _build(store.header.build),
        "blobs": _blobs(containers),
    }
    if with_segments:
        summary["segments"] = [segment for container in containers for segment in _segments(container)]
    return summary


def _partitions(store: Store) -> list[dict[str, Any]]:
    """The counts are totals over all types, as Python integers, since they may pass 64 bits."""
    bounds = np.zeros(store.header.num_partitions + 1, object)
    for node_type in store.node_types.values():
        bounds += node_type.bounds.astype(object)
    edges = np.zeros(store.header.num_partitions, object)
    for relation in store.relations.values():
        edges += relation.primary.partition_edges.astype(object)
    rows = zip(bounds[:-1], np.diff(bounds), edges, store.parts.present.tolist())
    return [dict(zip(("offset", "num_nodes", "num_edges", "present"), row)) for row in rows]


def _blobs(containers: list[Container]) -> dict[str, Any]:
    blobs = {}
    for container in containers:
        header = container.header
        for key, name in header.blobs().items():
            blobs[key] = {"dtype": _named(dtypes.NAMES, header.names["dtype"][name]), "shape": header.shape(name)}
    return blobs


def _named(names: tuple[str, ...], code: int) -> str:
    if code >= len(names):
        return f"unknown ({code})"
    return names[code]


def _dtype(column: Column | None) -> str | None:
    if column is None:
        return None
    if column.quantization:
        return f"qint{column.quantization.bits}"
    return _named(dtypes.NAMES, column.dtype)


def _data(columns: dict[str, StoredColumn]) -> dict[str, Any]:
    return {name: column_facts(column) for name, column in columns.items()}


def column_facts(column: StoredColumn) -> dict[str, Any]:
    return {
        "kind": _named(COLUMN_KINDS, column.header.kind),
        "dtype": _dtype(column.header),
        "row_shape": column.row_shape,
        "labels": column.header.labels != NONE,
        "time_unit": column.time_unit,
        "is_time": column.header.is_time,
        "tag": column.header.tag or None,
    }


def column_type(facts: dict[str, Any]) -> str:
    """In a word or two, such as `float32[64]`, `text` or `list of category`."""
    if facts["kind"] not in ("fixed", "list"):
        return facts["kind"]
    text = facts["dtype"]
    if facts["labels"]:
        text = "category"
    if facts["row_shape"]:
        text += str(list(facts["row_shape"]))
    if facts["time_unit"]:
        text += f" ({facts['time_unit']} since 1970)"
    if facts["kind"] == "list":
        return f"list of {text}"
    return text


def _build(build: Build | None) -> dict[str, Any] | None:
    if build is None:
        return None
    return {"options": build.options, "inputs": build.inputs}


def _node_type(node_type: NodeTypeStore) -> dict[str, Any]:
    id_kind = "kept"
    if node_type.header.ids is not None:
        id_kind = _named(ID_KINDS, node_type.header.ids.kind)
    num_retired = 0
    if node_type.header.retired != NONE:
        (num_retired,) = node_type.parts.header.shape(node_type.header.retired)
    return {
        "name": node_type.name,
        "num_nodes": node_type.num_nodes,
        "num_retired": num_retired,
        "bounds": node_type.bounds.tolist(),
        "ids": id_kind,
        "data": _data(node_type.data),
    }


def _graphs(graphs: NodeTypeStore) -> dict[str, Any]:
    table = _node_type(graphs)
    return {"num_graphs": table["num_nodes"], "bounds": table["bounds"], "ids": table["ids"], "data": table["data"]}


def _relation(relation: RelationStore, reverse: RelationStore | None) -> dict[str, Any]:
    layout = relation.primary
    return {
        "src_type": relation.src.name,
        "name": relation.header.name,
        "dst_type": relation.dst.name,
        "num_edges": relation.num_edges,
        "num_records": relation.header.num_records,
        "mirrored": relation.header.mirrored,
        "reverse": reverse and reverse.header.name,
        "layouts": relation.layouts,
        "row_order": layout.row_order,
        "sparse_rows": any(layout.rows for layout in relation.header.layouts.values()),
        "indptr": _dtype(layout.header.indptr),
        "indices": _dtype(layout.header.indices),
        "weights": _dtype(layout.header.weights),
        "edge_ids": _dtype(layout.header.edge_ids),
        "data": _data(layout.data),
        "partition_edges": {name: relation.layout(name).partition_edges.tolist() for name in relation.layouts},
    }


def _segments(container: Container) -> list[dict[str, Any]]:
    header = container.header
    keys: dict[int, list[str]] = {}
    for name, number in enumerate(header.names["segment"].tolist()):
        keys.setdefault(number, []).append(header.key(name))
    codec_names = tuple(codec.name for codec in codecs.CODECS)
    return [
        {
            "names": keys.get(number, []),
            "offset": segment.offset,
            "size": segment.size,
            "alignment": segment.alignment,
            "plain_size": segment.plain_size,
            "codec": _named(codec_names, segment.codec),
        }
        for number, segment in enumerate(map(container.segment, range(len(header.segments))))
    ]


def _dead_bytes(container: Container) -> int:
    """What updates left behind, those that did not finish included."""
    return dead_bytes(container.header, container.slot) + container.source.size - container.slot.length


def _indptr_bytes_saved(layout: LayoutStore) -> int:
    """Against an `indptr` of the same dtype that starts at node 0 in each partition."""
    present = layout.parts.present
    global_sizes = layout.rows.bounds[1:] + 1
    local_sizes = np.where(layout.partition_edges, np.diff(layout.rows.bounds) + 1, 0)
    saved = global_sizes - local_sizes
    return _indptr_width(layout) * sum(saved[present].tolist())


def _sparse_rows_bytes_saved(layout: LayoutStore) -> int:
    """Against an `indptr` with an entry for each node of its partition. Forced sparse rows can make it negative."""
    if layout.sparse_rows is None:
        return 0
    num_rows = np.diff(layout.sparse_rows.starts)
    saved = np.diff(layout.rows.bounds) - 2 * num_rows
    return _indptr_width(layout) * sum(saved[layout.parts.present & (num_rows > 0)].tolist())


def _indptr_width(layout: LayoutStore) -> int:
    return int(dtypes.ITEM_SIZES[layout.header.indptr.dtype])
