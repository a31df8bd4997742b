"""The folders of TUDataset: many graphs in one edge list, with nodes and graphs counted from 1."""

from __future__ import annotations

from pathlib import Path

from gformat._formats import notes
from gformat._formats.datasets.number_files import NumberFiles
from gformat._formats.model import (
    DEFAULT_NODE_TYPE,
    HOMOGENEOUS,
    MAX_DECLARED_NODES,
    GraphInput,
    NodeInput,
    Reading,
    RowBatch,
    Table,
)
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool
from gformat._formats.text import values
from gformat._formats.text.rows import Rows

_EDGES = "_A.txt"


def _beside(edges: Path, part: str) -> Path:
    return edges.with_name(f"{edges.name.removesuffix(_EDGES)}_{part}.txt")


def edge_file(folder: str) -> Path | None:
    for place in (Path(folder), Path(folder, "raw")):
        found = [path for path in place.glob(f"*{_EDGES}") if _beside(path, "graph_indicator").exists()]
        if len(found) == 1:
            return found[0]
    return None


def read_tudataset(edges: Path, spool: Spool, options: ReadOptions) -> GraphInput:
    options.refuse_columns(str(edges.parent), "a TUDataset folder")
    files = NumberFiles(spool, "TUDataset")
    indicator = files.rows(_beside(edges, "graph_indicator"), 1)
    count = sum(rows.count for rows in indicator.blocks(1 << 20))
    membership = Table(**indicator.source_fields(_graph_numbers), reading=Reading(files.format))
    nodes = NodeInput(count, numbered=True, tables=[membership])
    graph = GraphInput([files.edges(edges, (count, count), first=1)], {DEFAULT_NODE_TYPE: nodes})
    for path in sorted(edges.parent.glob("*.txt")):
        for part in ("labels", "attributes"):
            if path == _beside(edges, f"node_{part}"):
                nodes.tables.append(files.table(path, f"node_{part}", "node"))
            elif path == _beside(edges, f"edge_{part}"):
                graph.edge_tables.setdefault(HOMOGENEOUS, []).append(files.table(path, f"edge_{part}", "edge"))
            elif path == _beside(edges, f"graph_{part}"):
                graph.blobs.append((f"graph_{part}", files.small(path)))
    notes.note(str(edges.parent), "joined its graphs; the node data `graph` says which one a node is in, from 0")
    return graph


def _graph_numbers(rows: Rows) -> RowBatch:
    return RowBatch({"graph": values.node_numbers(rows, 0, 1, MAX_DECLARED_NODES).astype("int64")})
