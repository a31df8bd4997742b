"""The raw folders of the Open Graph Benchmark. Many small graphs become one, with each node's graph as node data."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from gformat._formats import notes
from gformat._formats.datasets import ogb_binary
from gformat._formats.datasets.number_files import NumberFiles
from gformat._formats.datasets.ogb_graphs import checked_counts, data_name, joined_graphs
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS, GraphInput, NodeInput
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool
from gformat._formats.text.declarations import expect_count
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_NUMBERS = re.compile(rb'(?:[-+.,"\s\deE]+|nan|inf)', re.IGNORECASE)


def _tables(folder: Path) -> dict[str, Path]:
    return {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.csv*"))}


def ogb_folder(folder: str) -> Path | None:
    for raw in (Path(folder), Path(folder, "raw")):
        stems = set(_tables(raw))
        if {"edge", "num-node-list"} <= stems or "num-node-dict" in stems or ogb_binary.is_binary(raw):
            return raw
    return None


def read_ogb(raw: Path, spool: Spool, options: ReadOptions) -> GraphInput:
    options.refuse_columns(str(raw), "an OGB folder")
    files = NumberFiles(spool, "OGB")
    tables = _tables(raw)
    if "num-node-dict" in tables:
        graph = _heterogeneous(files, raw, tables["num-node-dict"])
    elif "edge" in tables:
        graph = _homogeneous(files, raw, tables)
    else:
        graph = ogb_binary.read_binary(raw, spool)
    if not options.undirected:
        advice = "for one of its undirected sets, such as ogbl-ddi, pass --undirected"
        notes.note(str(raw), f"OGB lists an undirected edge once, and does not say so in the files; {advice}")
    if raw.resolve().name == "raw":
        _add_splits(graph, files, raw.resolve().parent / "split")
    return graph


def _add_splits(graph: GraphInput, files: NumberFiles, folder: Path) -> None:
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        if ".csv" not in path.name:
            notes.warn(str(path), "left out, since only splits in CSV are read")
        elif not path.name.startswith("nodetype-"):
            key = path.relative_to(folder.parent).with_name(path.name.partition(".")[0])
            graph.blobs.append((key.as_posix(), files.small(path)))


def _counts(files: NumberFiles, folder: Path, tables: dict[str, Path], stem: str) -> Array:
    if stem not in tables:
        raise InputError(f"{folder} lacks {stem}.csv.gz")
    path = tables.pop(stem)
    return checked_counts(str(path), files.small(path))


def _homogeneous(files: NumberFiles, raw: Path, tables: dict[str, Path]) -> GraphInput:
    node_counts = _counts(files, raw, tables, "num-node-list")
    edge_counts = _counts(files, raw, tables, "num-edge-list")
    total = int(node_counts.sum())
    graph = joined_graphs(str(raw), files.edges(tables.pop("edge"), (total, total)), node_counts, edge_counts)
    for stem, path in tables.items():
        if stem.startswith("node"):
            graph.nodes[DEFAULT_NODE_TYPE].tables.append(files.table(path, data_name(stem), "node"))
        elif stem.startswith("edge"):
            graph.edge_tables.setdefault(HOMOGENEOUS, []).append(files.table(path, data_name(stem), "edge"))
        elif stem == "graph-label":
            graph.blobs.append((stem, _graph_labels(files, path)))
        else:
            notes.warn(str(path), "left out, since OGB's layout has no such file")
    return graph


def _graph_labels(files: NumberFiles, path: Path) -> Array | bytes:
    text = files.text(path)
    if not _NUMBERS.sub(b"", text):
        return files.small(path)
    notes.note(str(path), "the labels are text, so the blob `graph-label` holds them as they are, a line per graph")
    return text


def _node_counts(files: NumberFiles, path: Path) -> dict[str, int]:
    lines = [line.text.split(",") for line in files.head(path).filled()]
    if len(lines) == 2:
        names, counts = lines
        if len(names) == len(counts) and all(count.isdecimal() and len(count) < 12 for count in counts):
            return dict(zip(names, map(int, counts)))
    raise InputError(f"{path} must have a line of node types and one of counts, for a single graph")


def _heterogeneous(files: NumberFiles, raw: Path, counts_path: Path) -> GraphInput:
    counts = _node_counts(files, counts_path)
    graph = GraphInput(nodes={name: NodeInput(count, numbered=True) for name, count in counts.items()})
    for folder in sorted(raw.glob("relations/*___*___*")):
        src, name, dst = folder.name.split("___", 2)
        tables = _tables(folder)
        if "edge" not in tables or src not in counts or dst not in counts:
            raise InputError(f"{folder} lacks edge.csv.gz, or names a node type that {counts_path} does not")
        total = int(_counts(files, folder, tables, "num-edge-list").sum())
        source = files.edges(tables.pop("edge"), (counts[src], counts[dst]))
        check = expect_count(source.name, total, "edges (in num-edge-list)")
        graph.edges.append(replace(source, relation=(src, name, dst), check_count=check))
        graph.edge_tables[src, name, dst] = [
            files.table(path, data_name(stem), "edge") for stem, path in tables.items()
        ]
    for folder in sorted(raw.glob("node-*/*")):
        if folder.name in counts:
            tables = _tables(folder)
            graph.nodes[folder.name].tables += [
                files.table(path, data_name(stem), "node") for stem, path in tables.items()
            ]
    return graph
