"""The folders of TUDataset: many graphs in one edge list, with nodes and graphs counted from 1."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import xxhash

from gformat._formats.find.streams import Spool
from gformat._formats.layouts.number_files import data_entry, edges_entry, load_numbers
from gformat._formats.manifest.sections import EdgeSection, GraphSizes, Manifest, NodeSection
from gformat._formats.model import DEFAULT_NODE_TYPE, GRAPHS, HOMOGENEOUS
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
    if (np.diff(graphs) < 0).any():
        raise InputError(f"{indicator} must list the nodes graph by graph, but its numbers fall")
    ids = range(1, len(graphs) + 1)
    nodes = NodeSection(len(graphs), numbered=True)
    edges = EdgeSection(HOMOGENEOUS, edges_entry(path, ids, ids))
    of_graphs = {}
    for part in ("attributes", "labels"):
        for owner, data in (("node", nodes.data), ("edge", edges.data)):
            if (file := _beside(path, f"{owner}_{part}")).exists():
                data.append(data_entry(file, f"{owner}_{part}"))
        if (file := _beside(path, f"graph_{part}")).exists():
            of_graphs[f"graph_{part}"] = load_numbers(spool, file)
    # As in PyG, `y` is the target of a regression, or else the class, counted from 0.
    if "graph_attributes" in of_graphs:
        of_graphs["y"] = of_graphs["graph_attributes"].astype(np.float32)
    elif (labels := of_graphs.get("graph_labels")) is not None:
        classes = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
        of_graphs["y"] = np.where(np.isnan(labels), -1, classes)
    count = max(map(len, of_graphs.values()), default=len(graphs))
    if graphs.max(initial=0) > count:
        raise InputError(f"{indicator} has a node in graph {int(graphs.max())}, but there are at most {count} graphs")
    sizes = np.bincount(graphs.astype(np.int64) - 1, minlength=count if of_graphs else 0)
    table = NodeSection(data=[data_entry(values, name) for name, values in of_graphs.items()])
    stamp = xxhash.xxh3_128_hexdigest(sizes.data)
    return Manifest(
        str(path.parent), {DEFAULT_NODE_TYPE: nodes, GRAPHS: table}, [edges], GraphSizes(sizes), stamp=stamp
    )
