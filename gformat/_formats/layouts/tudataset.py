"""The folders of TUDataset: many graphs in one edge list, with nodes and graphs counted from 1."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import xxhash

from gformat._formats import notes
from gformat._formats.find.streams import Spool
from gformat._formats.layouts.number_files import data_entry, edges_entry, load_numbers
from gformat._formats.manifest.sections import EdgeSection, Manifest, NodeSection
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_EDGES = "_A.txt"


def _beside(edges: Path, part: str) -> Path:
    return edges.with_name(f"{edges.name.removesuffix(_EDGES)}_{part}.txt")


def tudataset_manifest(folder: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    for candidate in (Path(folder), Path(folder, "raw")):
        found = [path for path in candidate.glob(f"*{_EDGES}") if _beside(path, "graph_indicator").exists()]
        if len(found) == 1:
            options.refuse_columns(str(candidate), "a TUDataset folder")
            return _manifest(found[0], spool)
    return None


def _manifest(path: Path, spool: Spool) -> Manifest:
    indicator = _beside(path, "graph_indicator")
    graphs = load_numbers(spool, indicator)
    graphs = graphs[~np.isnan(graphs)] if graphs.ndim == 1 else graphs  # without empty lines
    if graphs.ndim > 1 or (graphs < 1).any() or (graphs % 1).any():
        raise InputError(f"{indicator} must have a graph's number on each line, counted from 1")
    graphs = graphs.astype(np.int64) - 1
    ids = range(1, len(graphs) + 1)
    nodes = NodeSection(len(graphs), numbered=True, data=[data_entry(graphs, "graph")])
    edges = EdgeSection(HOMOGENEOUS, edges_entry(path, ids, ids))
    manifest = Manifest(
        str(path.parent), {DEFAULT_NODE_TYPE: nodes}, [edges], stamp=xxhash.xxh3_128_hexdigest(graphs.data)
    )
    for part in ("attributes", "labels"):
        for owner, data in (("node", nodes.data), ("edge", edges.data)):
            if (file := _beside(path, f"{owner}_{part}")).exists():
                data.append(data_entry(file, f"{owner}_{part}"))
        if (file := _beside(path, f"graph_{part}")).exists():
            manifest.blobs.append((f"graph_{part}", load_numbers(spool, file)))
    notes.note(manifest.name, "joined its graphs; the node data `graph` says which one a node is in, from 0")
    return manifest
