"""Turns a FlatBuffer into a `Header`."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from gformat._container import schema
from gformat._container.dtypes import CODES
from gformat._container.faults import broken
from gformat._container.flatbuffer import Fields
from gformat._container.header import (
    FEATURES,
    IDENTIFIER,
    LAYOUTS,
    NONE,
    UPDATE_FEATURES,
    Build,
    Column,
    Header,
    IdMap,
    Layout,
    NodeType,
    Quantization,
    Relation,
)
from gformat._runtime.arrays import read_only

_NO_NUMBERS = read_only(np.zeros(0, np.uint32))


def decode_header(data: bytes | memoryview) -> Header:
    """Parses a header, with rules H2 to H8."""
    root = schema.HEADER.read_root(data, IDENTIFIER)
    features = root.pop("required_to_read", [])
    update_features = root.pop("required_to_update", [])
    metadata = root.pop("metadata", [])
    build = root.pop("build", None)
    collection = root.pop("collection", None)
    node_types = [_node_type(fields) for fields in root.pop("node_types")]
    relations = [_relation(fields) for fields in root.pop("relations")]
    header = Header(node_types=node_types, relations=relations, **root)
    header.unknown_update_features = [feature for feature in update_features if feature not in UPDATE_FEATURES]
    if collection is not None:
        header.graphs = _node_type(collection["graphs"])
        header.graphs.starts = [_plain_column(fields) for fields in collection["starts"]]

    unknown = [feature for feature in features if feature not in FEATURES]
    if unknown:
        raise broken("H5", f"the file needs features that this release lacks: {unknown}; upgrade gformat")
    header.metadata = _entries(metadata)
    if build is not None:
        header.build = Build(_entries(build.get("options", [])), _entries(build.get("inputs", [])))
    for feature in header.features():
        if feature not in features:
            raise broken("H7", f"the file uses the feature {feature!r}, but does not list it as required")
    for feature in header.update_features():
        if feature not in update_features:
            raise broken("H8", f"the file uses the feature {feature!r}, but does not list it as required to update")
    for node_type in header.tables:
        if node_type.ids and not node_type.ids.is_known:
            for column in node_type.ids.columns():
                _make_safe(column, header)
    return header


def _entries(entries: list[Fields]) -> dict[str, str]:
    keys = [entry["key"] for entry in entries]
    for before, key in itertools.pairwise(keys):  # code points sort as their UTF-8 does
        if before >= key:
            raise broken("H6", f"the key {key!r} follows {before!r}, so the keys do not ascend")
    return {entry["key"]: entry["value"] for entry in entries}


def _make_safe(column: Column, header: Header) -> None:
    """No rule covers an id map of an unknown kind. Unless its column has a name or NONE per partition, it has none."""
    arrays = column.entries
    if len(arrays) != len(header.present) or ((arrays != NONE) & (arrays >= len(header.names))).any():
        column.entries = np.broadcast_to(np.uint32(NONE), len(header.present))


def _row_shape(fields: Fields) -> tuple[int, ...]:
    return tuple(fields["row_shape"].tolist()) if "row_shape" in fields else ()


def _plain_column(fields: Fields) -> Column:
    """It leaves out the fields that only data columns use, since no rule covers those in any other."""
    return Column(
        fields["dtype"],
        fields["arrays"],
        _row_shape(fields),
        fields.get("name", ""),
        time_unit=fields.get("time_unit", ""),
        tag=fields.get("tag", ""),
    )


def _plain_columns(fields: Fields, *names: str) -> dict[str, Any]:
    return {name: _plain_column(fields[name]) for name in names if name in fields}


def _data_column(fields: Fields) -> Column:
    column = _plain_column(fields)
    column.labels = fields["labels"]
    column.kind = fields["kind"]
    column.is_time = fields["is_time"]
    offsets = fields.get("offsets", _NO_NUMBERS)
    if column.kind or len(offsets):
        column.offsets = Column(CODES["int64"], offsets, name=column.name, tag=column.tag)
    if "quantization" in fields:
        stored = fields["quantization"]
        absent = {"num_literals": np.zeros(0, np.uint8), "literals": np.zeros(0, np.float32)}
        column.quantization = Quantization(**(absent | stored | {"row_shape": _row_shape(stored)}))
    return column


def _node_type(fields: Fields) -> NodeType:
    node_type = NodeType(fields["name"], fields["num_nodes"], fields["bounds"], retired=fields["retired"])
    node_type.data = [_data_column(column) for column in fields.get("data", ())]
    if ids := fields.get("ids"):
        node_type.ids = IdMap(ids["kind"], **_plain_columns(ids, "values", "offsets", "order"))
    return node_type


def _layout(fields: Fields) -> Layout:
    columns = _plain_columns(fields, "indptr", "indices", "weights", "edge_ids", "rows")
    layout = Layout(fields["row_order"], fields["partitions"], **columns)
    layout.data = [_data_column(column) for column in fields.get("data", ())]
    listed = fields.get("listed", _NO_NUMBERS)
    if layout.rows or len(listed):
        layout.listing = listed
        for column in layout.columns():
            column.listing = layout.listing
    return layout


def _relation(fields: Fields) -> Relation:
    layouts = {name: _layout(fields.pop(name)) for name in LAYOUTS.values() if name in fields}
    return Relation(layouts=layouts, **fields)
