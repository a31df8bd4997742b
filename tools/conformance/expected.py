"""What a reader has to print for a model, in the form of conformance/README.md."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any

import numpy as np

from tools.conformance import model as m


def edges(graph: m.Graph) -> list[str]:
    lines = []
    for relation in graph.relations:
        layout = relation.csc or relation.csr
        assert layout
        for pairs, is_present in zip(layout.input_edges, graph.present):
            if is_present:
                lines += [f"{src} {dst}" for src, dst in pairs]
    return lines


def content(graph: m.Graph, generation: int) -> dict[str, Any]:
    def named(prefix: str) -> dict[str, m.Array]:
        return {key.removeprefix(prefix): graph.named[key] for key in sorted(graph.named) if key.startswith(prefix)}

    described = {
        "generation": str(generation),
        "graph_id": graph.graph_id,
        "metadata": graph.metadata,
        "present": graph.present,
        "node_types": [_node_type(node_type) for node_type in graph.node_types],
        "relations": [_relation(relation) for relation in graph.relations],
        "blobs": {key: _array(blob) for key, blob in named("blobs/").items()},
        "absent_blobs": [key for key in named("absent-blobs/") if key not in named("blobs/")],
    }
    if graph.collection:
        starts = [_column(column) for column in graph.collection.starts]
        described["collection"] = {"graphs": _node_type(graph.collection.graphs), "starts": starts}
    if graph.build:
        described["build"] = graph.build
    return described


def _array(array: m.Array | None) -> dict[str, Any] | None:
    if array is None:
        return None
    owner = array.segment_of or array
    known = array.dtype < len(m.DTYPES) and owner.codec <= m.DELTA
    return {"dtype": array.dtype, "shape": list(map(str, array.shape)), "hex": owner.data.hex() if known else None}


def _column(column: m.Column | None) -> dict[str, Any] | None:
    if column is None:
        return None
    arrays = [_array(array) for array in column.arrays]
    return {"dtype": column.dtype, "row_shape": list(map(str, column.row_shape)), "arrays": arrays}


def _data(column: m.Column) -> dict[str, Any]:
    unit = column.time_unit if column.time_unit in ("s", "ms", "us", "ns") else ""
    own = {"name": column.name, "tag": column.tag, "time_unit": unit, "labels": _array(column.labels)}
    if column.is_time:
        own["is_time"] = True
    if column.kind:
        own["ragged"] = {"kind": column.kind, "offsets": [_array(array) for array in column.offsets or ()]}
    if column.quantization:
        own["quantization"] = _quantization(column.quantization, column.arrays)
    return own | (_column(column) or {})


def _floats(values: list[float]) -> str:
    with np.errstate(over="ignore"):
        return np.array([math.nan if math.isnan(value) else value for value in values], "<f4").tobytes().hex()


def _quantization(quantization: m.Quantization, arrays: list[m.Array | None]) -> dict[str, Any]:
    return {
        "bits": quantization.bits,
        "row_shape": list(map(str, quantization.row_shape)),
        "values": [_values(quantization, array) for array in arrays],
    }


def _values(quantization: m.Quantization, array: m.Array | None) -> str | None:
    """The specification's table of codes, applied to one value at a time."""
    if array is None or array.codec > m.DELTA:
        return None
    offsets = np.array(quantization.offsets, "f4").tolist()
    scales = np.array(quantization.scales, "f4").tolist()
    counts = quantization.num_literals or [0] * len(offsets)
    starts = [0, *accumulate(counts)]
    values = []
    for start in range(0, len(array.data), array.shape[1]):
        row = int.from_bytes(array.data[start : start + array.shape[1]], "little")
        for j, count in enumerate(counts):
            code = (row >> j * quantization.bits) % 2**quantization.bits
            literal = code - (2**quantization.bits - count)
            if literal < 0:
                values.append(offsets[j] + scales[j] * code)
            else:
                values.append((quantization.literals or [])[starts[j] + literal])
    return _floats(values)


def _ids(ids: m.IdMap | None) -> dict[str, Any] | None:
    if ids is None:
        return None
    if ids.kind > m.DECIMAL:
        return {"kind": ids.kind}
    return {
        "kind": ids.kind,
        "values": _column(ids.values),
        "offsets": _column(ids.offsets),
        "order": _column(ids.order),
    }


def _node_type(node_type: m.NodeType) -> dict[str, Any]:
    described = {
        "name": node_type.name,
        "num_nodes": str(node_type.num_nodes),
        "bounds": list(map(str, node_type.bounds)),
        "data": list(map(_data, node_type.data)),
        "ids": _ids(node_type.ids),
    }
    if node_type.retired:
        described["retired"] = _array(node_type.retired)
    return described


def _layout(layout: m.Layout | None) -> dict[str, Any] | None:
    if layout is None:
        return None
    described = {
        "row_order": layout.row_order if layout.row_order <= m.TIME else m.UNSPECIFIED,
        "partitions": [{name: str(value) for name, value in vars(each).items()} for each in layout.partitions],
        "indptr": _column(layout.indptr),
        "indices": _column(layout.indices),
        "weights": _column(layout.weights),
        "edge_ids": _column(layout.edge_ids),
        "data": list(map(_data, layout.data)),
    }
    if layout.rows:
        described["rows"] = _column(layout.rows)
        described["listed"] = layout.listed or []
    return described


def _relation(relation: m.Relation) -> dict[str, Any]:
    counts = {"num_edges": str(relation.num_edges), "num_records": str(relation.num_records)}
    fields = {name: value for name, value in vars(relation).items() if name != "reverse" or value is not None}
    return fields | counts | {"csc": _layout(relation.csc), "csr": _layout(relation.csr)}
