"""OGB's binary folders, such as that of ogbn-papers100M. Their arrays are unpacked to scratch files."""

from __future__ import annotations

import zipfile
from pathlib import Path

import numpy as np

from gformat._formats import notes
from gformat._formats.datasets.ogb_graphs import checked_counts, data_name, joined_graphs
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS, EdgeSource, GraphInput, NodeInput, Reading, Table
from gformat._formats.numpy.arrays import edge_source, table
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.npz import load_arrays
from gformat._formats.streams import Spool
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_COUNTS = ("num_nodes_list", "num_edges_list")
_SEPARATOR = "___"  # in the name of a relation


def is_binary(raw: Path) -> bool:
    if (raw / "edge_index_dict.npz").exists() and (raw / "num_nodes_dict.npz").exists():
        return True
    if not zipfile.is_zipfile(raw / "data.npz"):
        return False
    with zipfile.ZipFile(raw / "data.npz") as archive:
        return {f"{key}.npy" for key in ("edge_index", *_COUNTS)} <= set(archive.namelist())


def read_binary(raw: Path, spool: Spool) -> GraphInput:
    files = {path.stem: load_arrays(spool.stream(str(path)), spool) for path in sorted(raw.glob("*.npz"))}
    if "edge_index_dict" in files:
        return _heterogeneous(raw, files)
    return _homogeneous(raw, files)


def _edges(name: str, index: NpyArray, relation: tuple[str, str, str] = HOMOGENEOUS) -> EdgeSource:
    if len(index.shape) != 2 or index.shape[0] != 2 or index.dtype.kind not in "iu":
        raise InputError(f"{name} must be 2 x E integers, but has {index.dtype} of the shape {index.shape}")
    ends = {"src": index.select(0, 0), "dst": index.select(0, 1)}
    return edge_source(name, ends, {}, relation=relation, reading=Reading("OGB"))


def _data(raw: Path, key: str, array: NpyArray) -> Table:
    """One column is a vector, as it is from the text folders."""
    if array.shape[1:] == (1,):
        array = array.select(1, 0)
    return table(f"{key!r} in {raw}", {data_name(key): array})


def _counts(raw: Path, key: str, array: NpyArray) -> Array:
    return checked_counts(f"{key!r} in {raw}", np.asarray(array))


def _homogeneous(raw: Path, files: dict[str, dict[str, NpyArray]]) -> GraphInput:
    arrays = {key: array for file in files.values() for key, array in file.items()}
    node_counts, edge_counts = (_counts(raw, key, arrays.pop(key)) for key in _COUNTS)
    graph = joined_graphs(str(raw), _edges(str(raw / "data.npz"), arrays.pop("edge_index")), node_counts, edge_counts)
    for key, array in arrays.items():
        if key.startswith("node"):
            graph.nodes[DEFAULT_NODE_TYPE].tables.append(_data(raw, key, array))
        elif key.startswith("edge"):
            graph.edge_tables.setdefault(HOMOGENEOUS, []).append(_data(raw, key, array))
        elif key == "graph_label" and array.dtype.kind in "biuf":
            labels = np.asarray(array)
            graph.blobs.append(("graph-label", labels[:, 0] if labels.shape[1:] == (1,) else labels))
        else:
            notes.warn(str(raw), f"left out {key!r}, since OGB's layout has no such array")
    return graph


def _heterogeneous(raw: Path, files: dict[str, dict[str, NpyArray]]) -> GraphInput:
    graph = GraphInput()
    for name, array in files.pop("num_nodes_dict").items():
        counts = _counts(raw, name, array)
        if len(counts) != 1:
            raise InputError(f"{raw} has {len(counts)} graphs with node types, but only a single one can be read")
        graph.nodes[name] = NodeInput(int(counts[0]), numbered=True)
    relations = {}
    for key, index in files.pop("edge_index_dict").items():
        parts = key.split(_SEPARATOR)
        if len(parts) != 3 or not {parts[0], parts[-1]} <= set(graph.nodes):
            raise InputError(f"{raw}: {key!r} is not like author___writes___paper, with two of its node types")
        src, name, dst = parts
        relations[key] = (src, name, dst)
        graph.edges.append(_edges(f"{key!r} in {raw}", index, relations[key]))
    files.pop("num_edges_dict", None)
    for stem, arrays in files.items():
        for key, array in arrays.items():
            if stem.startswith("node") and key in graph.nodes:
                graph.nodes[key].tables.append(_data(raw, stem, array))
            elif stem.startswith("edge") and key in relations:
                graph.edge_tables.setdefault(relations[key], []).append(_data(raw, stem, array))
            else:
                notes.warn(str(raw), f"left out {key!r} of {stem}.npz, which is no node type and no relation")
    return graph
