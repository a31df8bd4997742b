"""The folders of DGL's `CSVDataset`: a `meta.yaml` that names a CSV file for each node type and relation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gformat._formats.batches import Wanted
from gformat._formats.find.streams import Spool
from gformat._formats.layouts.descriptions import description, find_description
from gformat._formats.layouts.number_files import whole_text
from gformat._formats.manifest.sections import EdgeSection, Entry, Manifest, NodeSection
from gformat._formats.model import from_dgl_names
from gformat._formats.options import ReadOptions
from gformat._formats.read.delimited import open_data
from gformat._formats.read.table import InputTable
from gformat._formats.schema import Schema
from gformat._formats.text.files import read_head
from gformat.errors import InputError


def dgl_manifest(location: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    path = find_description(location, "meta.yaml")
    if path is None:
        return None
    with description(path) as meta:
        # DGL numbers the nodes in the order of their ids, as `convert` does, and has those without edges too.
        manifest = Manifest(str(path), defaults={"unknown_ids": "add"}, stamp=repr(meta))
        options = replace(options, format=None, delimiter=meta.get("separator", ","), header=True, comment="none")
        for listed in meta["node_data"]:
            (name,) = from_dgl_names([listed.get("ntype", "_V")])
            own = replace(options, id_column=listed.get("node_id_field", "node_id"))
            manifest.nodes[name] = NodeSection(data=[_entry(path, listed, spool, own, Schema())])
        for listed in meta["edge_data"]:
            src_type, name, dst_type = from_dgl_names(listed.get("etype", ["_V", "_E", "_V"]))
            own = replace(options, src=listed.get("src_id_field", "src_id"), dst=listed.get("dst_id_field", "dst_id"))
            entry = _entry(path, listed, spool, replace(own, relation="none"), Schema((src_type, dst_type)))
            manifest.edges.append(EdgeSection((src_type, name, dst_type), entry))
        if meta.get("graph_data"):
            manifest.blobs.append(("graph_data", whole_text(spool, path.parent / meta["graph_data"]["file_name"])))
    return manifest


def _entry(path: Path, listed: Mapping[str, Any], spool: Spool, options: ReadOptions, schema: Schema) -> Entry:
    head = read_head(spool.stream(str(path.parent / listed["file_name"])), options.encoding)
    table = open_data(head, options, has_ids=True)
    field = listed.get("graph_id_field", "graph_id")
    if field in table.names:
        _require_one_graph(table, table.names.index(field))
        options = replace(options, exclude_columns=[*options.exclude_columns, field])
    return Entry([replace(table, has_exact_names=True)], options, schema=schema)


def _require_one_graph(table: InputTable, column: int) -> None:
    graphs: set[str] = set()
    for part in [table.unsplit] if table.unsplit else table.parts:
        for batch in part(Wanted([column]), 1 << 22):
            graphs.update(map(str, set(batch.columns[column].tolist())))
            if len(graphs) > 1:
                raise InputError(
                    f"{table.name} holds several graphs, by its column {table.label(column)}, and only a DGL folder "
                    "of one graph is read; load it with dgl.data.CSVDataset, and convert each graph"
                )
