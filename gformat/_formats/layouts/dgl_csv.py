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
from gformat._formats.model import GRAPHS, from_dgl_names
from gformat._formats.options import ReadOptions
from gformat._formats.read.delimited import open_data
from gformat._formats.roles.graphs import without_column
from gformat._formats.schema import Schema
from gformat._formats.text.files import read_head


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
        entries = [section.edges for section in manifest.edges] + [nodes.data[0] for nodes in manifest.nodes.values()]
        is_collection = any(map(_has_several_graphs, entries))
        if not is_collection:
            for section in manifest.edges:
                section.edges = _without_graph_ids(section.edges)
            for nodes in manifest.nodes.values():
                nodes.data = list(map(_without_graph_ids, nodes.data))
        if (listed := meta.get("graph_data")) and is_collection:
            manifest.nodes[GRAPHS] = NodeSection(data=[_entry(path, listed, spool, options, Schema(of_graphs=True))])
        elif listed:
            manifest.blobs.append(("graph_data", whole_text(spool, path.parent / listed["file_name"])))
    return manifest


def _entry(path: Path, listed: Mapping[str, Any], spool: Spool, options: ReadOptions, schema: Schema) -> Entry:
    head = read_head(spool.stream(str(path.parent / listed["file_name"])), options.encoding)
    table = replace(open_data(head, options, has_ids=True), has_exact_names=True, has_plain_numbers=True)
    return Entry([table], replace(options, graph=listed.get("graph_id_field", "graph_id")), schema=schema)


def _has_several_graphs(entry: Entry) -> bool:
    (table,) = entry.files
    column = table.lookup(entry.options.graph)
    if column is None:
        return False
    graphs: set[str] = set()
    for part in [table.unsplit] if table.unsplit else table.parts:
        for batch in part(Wanted([column]), 1 << 22):
            graphs.update(map(str, set(batch.columns[column].tolist())))
            if len(graphs) > 1:
                return True
    return False


def _without_graph_ids(entry: Entry) -> Entry:
    (table,) = entry.files
    options = without_column(table, entry.options, table.lookup(entry.options.graph))
    return replace(entry, options=replace(options, graph="none"))
