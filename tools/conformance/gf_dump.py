"""The Python reader behind the protocol of conformance/README.md: `python gf_dump.py [--json] FILE`.

The content names things that the public API hides, such as tags and the arrays of id maps, so it uses the header.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import gformat
from gformat._container import codecs, dtypes, header
from gformat._container.reader import Container
from gformat._container.stored_array import StoredArray
from gformat._graph.views import store_of
from gformat._store.quantized import DecodedArray, Decoder


def edge_lines(graph: gformat.Graph) -> Iterator[str]:
    for key in graph.relations:
        for number in graph.present_partitions:
            src, dst = graph[key].partitions[number].to_coo()
            yield from map("{} {}\n".format, src.tolist(), dst.tolist())


def content(graph: gformat.Graph) -> dict[str, Any]:
    (file,) = store_of(graph).parts.containers
    described = {
        "generation": str(file.slot.generation),
        "graph_id": file.header.graph_id,
        "metadata": dict(graph.metadata),
        "present": file.header.present.tolist(),
        "node_types": [_node_type(file, node_type) for node_type in file.header.node_types],
        "relations": [_relation(file, relation) for relation in file.header.relations],
        "blobs": {key: _array(file, name) for key, name in file.header.blobs().items()},
        "absent_blobs": [key for key in file.header.blobs(header.ABSENT_BLOB_PREFIX) if key not in file.header.blobs()],
    }
    if graphs := file.header.graphs:
        starts = [_column(file, column) for column in graphs.starts]
        described["collection"] = {"graphs": _node_type(file, graphs), "starts": starts}
    if file.header.build:
        described["build"] = vars(file.header.build)
    return described


def _array(file: Container, name: int) -> dict[str, Any] | None:
    if name == header.NONE:
        return None
    dtype = int(file.header.names["dtype"][name])
    segment = int(file.header.names["segment"][name])
    knows_codec = segment == header.NONE or file.segment(segment).codec < len(codecs.CODECS)
    data = None
    if knows_codec and dtype < len(dtypes.NAMES):
        data = StoredArray(file, name).whole().tobytes().hex()
    return {"dtype": dtype, "shape": list(map(str, file.header.shape(name))), "hex": data}


def _column(file: Container, column: header.Column | None) -> dict[str, Any] | None:
    if column is None:
        return None
    arrays = [_array(file, name) for name in column.entries.tolist()]
    return {"dtype": column.dtype, "row_shape": list(map(str, column.row_shape)), "arrays": arrays}


def _data(file: Container, column: header.Column) -> dict[str, Any]:
    unit = column.time_unit if column.time_unit in header.TIME_UNITS else ""
    own = {"name": column.name, "tag": column.tag, "time_unit": unit, "labels": _array(file, column.labels)}
    if column.is_time:
        own["is_time"] = True
    if column.offsets:
        own["ragged"] = {
            "kind": column.kind,
            "offsets": [_array(file, name) for name in column.offsets.entries.tolist()],
        }
    if column.quantization:
        decoder = Decoder(column.quantization)
        own["quantization"] = {
            "bits": decoder.bits,
            "row_shape": list(map(str, decoder.row_shape)),
            "values": [_values(file, name, decoder) for name in column.entries.tolist()],
        }
    return own | (_column(file, column) or {})


def _values(file: Container, name: int, decoder: Decoder) -> str | None:
    codes = _array(file, name)
    if codes is None or codes["hex"] is None:
        return None
    values = DecodedArray(StoredArray(file, name), decoder).writable()
    values[np.isnan(values)] = np.nan
    return values.tobytes().hex()


def _ids(file: Container, ids: header.IdMap | None) -> dict[str, Any] | None:
    if ids is None:
        return None
    if not ids.is_known:
        return {"kind": ids.kind}
    return {
        "kind": ids.kind,
        "values": _column(file, ids.values),
        "offsets": _column(file, ids.offsets),
        "order": _column(file, ids.order),
    }


def _node_type(file: Container, node_type: header.NodeType) -> dict[str, Any]:
    described = {
        "name": node_type.name,
        "num_nodes": str(node_type.num_nodes),
        "bounds": list(map(str, node_type.bounds.tolist())),
        "data": [_data(file, column) for column in node_type.data],
        "ids": _ids(file, node_type.ids),
    }
    if node_type.retired != header.NONE:
        described["retired"] = _array(file, node_type.retired)
    return described


def _layout(file: Container, layout: header.Layout | None) -> dict[str, Any] | None:
    if layout is None:
        return None
    fields = ("offset", "num_nodes", "num_edges")
    described = {
        "row_order": layout.row_order if layout.row_order < len(header.ROW_ORDERS) else 0,
        "partitions": [dict(zip(fields, map(str, values))) for values in layout.entries.tolist()],
        "indptr": _column(file, layout.indptr),
        "indices": _column(file, layout.indices),
        "weights": _column(file, layout.weights),
        "edge_ids": _column(file, layout.edge_ids),
        "data": [_data(file, column) for column in layout.data],
    }
    if layout.listing is not None:
        described["rows"] = _column(file, layout.rows)
        described["listed"] = layout.listing.tolist()
    return described


def _relation(file: Container, relation: header.Relation) -> dict[str, Any]:
    described = {
        "src_type": relation.src_type,
        "name": relation.name,
        "dst_type": relation.dst_type,
        "mirrored": relation.mirrored,
        "num_edges": str(relation.num_edges),
        "num_records": str(relation.num_records),
        "csc": _layout(file, relation.layouts.get("csc")),
        "csr": _layout(file, relation.layouts.get("csr")),
    }
    if relation.reverse != header.NONE:
        described["reverse"] = relation.reverse
    return described


def dump(arguments: list[str]) -> tuple[int, str, str]:
    """The exit status, stdout and stderr."""
    if not arguments or arguments[:-1] not in ([], ["--json"]):
        return 2, "", "usage: gf_dump.py [--json] FILE\n"
    *options, path = arguments
    try:
        gformat.validate(path)
        with gformat.open(path) as graph:
            if "--json" in options:
                return 0, json.dumps(content(graph)) + "\n", ""
            return 0, "".join(edge_lines(graph)), ""
    except gformat.GFormatError as error:
        if isinstance(error, gformat.FormatError) and error.faults:
            return 1, "", f"{error.faults[0]}\n"
        return 2, "", f"{error}\n"


if __name__ == "__main__":
    status, output, message = dump(sys.argv[1:])
    sys.stdout.buffer.write(output.encode())
    sys.stderr.write(message)
    sys.exit(status)
