"""The raw folders of the Open Graph Benchmark. Many small graphs become one, with each node's graph as node data."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from gformat._arrays import Array
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    HOMOGENEOUS,
    MAX_DECLARED_NODES,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    NodeInput,
    RowBatch,
    Table,
)
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool
from gformat._formats.text import values
from gformat._formats.text.declarations import expect_count
from gformat._formats.text.files import read_head
from gformat._formats.text.rows import Rows, Syntax, TextRange
from gformat._formats.text.table import read_table
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_NAMES = {"node-feat": "x", "node-label": "y", "edge-feat": "edge_attr"}
_PLAIN = ReadOptions(header=False, delimiter=",", id_column="none")


def _tables(folder: Path) -> dict[str, Path]:
    return {path.name.split(".")[0]: path for path in sorted(folder.glob("*.csv*"))}


def ogb_folder(folder: str) -> Path | None:
    for raw in (Path(folder), Path(folder, "raw")):
        if {"edge", "num-node-list"} <= set(_tables(raw)) or "num-node-dict" in _tables(raw):
            return raw
    return None


def read_ogb(raw: Path, spool: Spool, options: ReadOptions) -> GraphInput:
    options.refuse_columns(str(raw), "an OGB folder")
    reader, files = _Reader(spool), _tables(raw)
    graph = reader.heterogeneous(raw, files["num-node-dict"]) if "num-node-dict" in files else reader.homogeneous(files)
    splits = raw.resolve().parent / "split"
    for path in sorted(path for path in splits.rglob("*") if path.is_file()) if raw.resolve().name == "raw" else ():
        if ".csv" not in path.name:
            _log.warning("left out %s: only splits in CSV are read", path)
        elif not path.name.startswith("nodetype-"):
            key = path.relative_to(splits.parent).with_name(path.name.split(".")[0])
            graph.blobs.append((key.as_posix(), reader.small(path)))
    return graph


class _Reader:
    def __init__(self, spool: Spool) -> None:
        self.spool = spool

    def text(self, path: Path, width: int) -> TextRange:
        return TextRange(read_head(self.spool.stream(str(path)), None).file, Syntax(width, ","), 0)

    def small(self, path: Path) -> Array:
        """A whole table with a row per graph, or fewer."""
        with (stream := self.spool.stream(str(path))).open() as file:
            # A graph without a label has a blank.
            text = re.sub(rb"(?m)(?:^|(?<=,))(?:\"\")?(?=,|\r?\n)", b"nan", file.read())
        try:
            table = (
                np.loadtxt(io.BytesIO(text), np.float64, delimiter=",", ndmin=2) if text.strip() else np.zeros((0, 1))
            )
        except ValueError as error:
            raise InputError(f"{stream.name} must be a table of numbers: {error}") from None
        table = table.astype(np.int64) if (table == np.clip(table, -(2**53), 2**53).round()).all() else table
        return table[:, 0] if table.shape[1] == 1 else table

    def counts(self, path: Path | None, folder: object) -> Array:
        if path is None:
            raise InputError(f"{folder} lacks num-edge-list.csv.gz")
        counts = self.small(path)
        if (
            counts.ndim != 1
            or counts.dtype.kind != "i"
            or (counts < 0).any()
            or counts.sum(dtype=float) > MAX_DECLARED_NODES
        ):
            raise InputError(f"{path} must list one count per graph, with a total of up to {MAX_DECLARED_NODES}")
        return counts

    def table(self, stem: str, path: Path, owner: str) -> Table:
        head = read_head(self.spool.stream(str(path)), None)
        return read_table(head, _PLAIN, _NAMES.get(stem, stem), owner, keep_integers=True)

    def edges(self, path: Path, counts: tuple[int, int], total: int) -> EdgeSource:
        fields = self.text(path, 2).source_fields(partial(_batch, counts))
        return EdgeSource(**fields, check_count=expect_count(str(path), total, "edges (in num-edge-list)"))

    def homogeneous(self, files: dict[str, Path]) -> GraphInput:
        path = files.pop("edge")
        nodes, edges = (self.counts(files.pop(f"num-{kind}-list", None), path.parent) for kind in ("node", "edge"))
        if len(nodes) != len(edges):
            raise InputError(f"{path.parent} counts the nodes of {len(nodes)} graphs, but the edges of {len(edges)}")
        total = int(nodes.sum())
        source, node_input = self.edges(path, (total, total), int(edges.sum())), NodeInput(total, numbered=True)
        if len(nodes) > 1:
            source = replace(source, pieces=[partial(_offset_batches, self.text(path, 2), nodes, edges)], unsplit=None)
            node_input.tables.append(
                Table(name=source.name, pieces=[partial(_graph_numbers, nodes)], files=source.files)
            )
            _log.info(
                "%s: joined %d graphs; the node data `graph` says which one a node is in", path.parent, len(nodes)
            )
        graph = GraphInput([source], {DEFAULT_NODE_TYPE: node_input}, stamp=repr((nodes.tobytes(), edges.tobytes())))
        for stem, table in files.items():
            if stem.startswith("node"):
                node_input.tables.append(self.table(stem, table, "node"))
            elif stem.startswith("edge"):
                graph.edge_tables.setdefault(HOMOGENEOUS, []).append(self.table(stem, table, "edge"))
            elif stem == "graph-label":
                graph.blobs.append((stem, self.small(table)))
            else:
                _log.warning("left out %s", table)
        return graph

    def heterogeneous(self, raw: Path, counts_path: Path) -> GraphInput:
        lines = [
            line.text.split(",") for line in read_head(self.spool.stream(str(counts_path)), None).lines if line.text
        ]
        if (
            len(lines) != 2
            or len(lines[0]) != len(lines[1])
            or not all(n.isdecimal() and len(n) < 12 for n in lines[1])
        ):
            raise InputError(f"{counts_path} must have a line of node types and one of counts, for a single graph")
        counts = {name: int(count) for name, count in zip(*lines)}
        graph = GraphInput(nodes={name: NodeInput(count, numbered=True) for name, count in counts.items()})
        for folder in sorted(raw.glob("relations/*___*___*")):
            src, name, dst = folder.name.split("___", 2)
            files = _tables(folder)
            if "edge" not in files or src not in counts or dst not in counts:
                raise InputError(f"{folder} lacks edge.csv.gz, or names a node type that {counts_path} does not")
            total = int(self.counts(files.pop("num-edge-list", None), folder).sum())
            source = self.edges(files.pop("edge"), (counts[src], counts[dst]), total)
            graph.edges.append(replace(source, relation=(src, name, dst)))
            graph.edge_tables[src, name, dst] = [self.table(stem, path, "edge") for stem, path in files.items()]
        for folder in sorted(path for path in raw.glob("node-*/*") if path.name in counts):
            graph.nodes[folder.name].tables += [
                self.table(stem, path, "node") for stem, path in _tables(folder).items()
            ]
        return graph


def _batch(counts: tuple[int, int], rows: Rows) -> EdgeBatch:
    return EdgeBatch(values.node_numbers(rows, 0, 0, counts[0]), values.node_numbers(rows, 1, 0, counts[1]))


def _offset_batches(text: TextRange, nodes: Array, edges: Array, size: int) -> Iterator[EdgeBatch]:
    """Each graph numbers its own nodes from 0."""
    offsets, ends, done, total = nodes.cumsum() - nodes, edges.cumsum(), 0, int(nodes.sum())
    for rows in text.blocks(max(size // 8, 64)):
        batch = _batch((total, total), rows)
        graphs = np.minimum(ends.searchsorted(np.arange(done, done + rows.count), "right"), len(nodes) - 1)
        if len(bad := np.flatnonzero(np.maximum(batch.src, batch.dst) >= nodes[graphs])):  # type: ignore[arg-type]
            raise rows.error(
                int(bad[0]), f"an id is not below the {nodes[graphs[bad[0]]]} nodes of graph {graphs[bad[0]]}"
            )
        yield EdgeBatch(batch.src + offsets[graphs], batch.dst + offsets[graphs])
        done += rows.count


def _graph_numbers(nodes: Array, size: int) -> Iterator[RowBatch]:
    ends, step = nodes.cumsum(), max(size // 16, 1)
    for start in range(0, int(ends[-1]) or 1, step):
        yield RowBatch({"graph": ends.searchsorted(np.arange(start, min(start + step, ends[-1])), "right")})
