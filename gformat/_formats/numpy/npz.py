"""A `.npz` file of edges with their data, told apart by the arrays' names and lengths."""

from __future__ import annotations

import logging
import re
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np

from gformat._formats.guess.roles import columns_named, find_column
from gformat._formats.model import DEFAULT_RELATION, MAX_DECLARED_NODES, GraphInput, NodeInput
from gformat._formats.numpy.arrays import edge_source, table
from gformat._formats.numpy.npy import edge_columns
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.sparse import read_sparse_npz
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool, Stream, unpacking, zip_members
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_EDGE_KEYS = ("edge_index", "edges", "edge_list", "edgelist")
_NODE_KEY = re.compile(r"node_.*|x|y|feat(?:ure)?s?|labels?|\w+_mask", re.I)


def load_arrays(stream: Stream, spool: Spool) -> dict[str, NpyArray]:
    """Unpacks each array, which checks its CRC, to a temporary file."""
    arrays = {}
    with unpacking(stream.name), zipfile.ZipFile(stream.path) as archive:
        for member in zip_members(archive):
            with archive.open(member) as file:
                key = member.filename.removesuffix(".npy")
                arrays[key] = NpyArray.open(f"{key!r} in {stream.name}", spool.copy(file), stream.files, False)
    return arrays


def read_npz(stream: Stream, spool: Spool, options: ReadOptions) -> GraphInput:
    name, arrays = stream.name, load_arrays(stream, spool)
    if {"format", "shape", "data"} <= set(arrays):
        return read_sparse_npz(stream, arrays, options)
    columns = _take_edges(name, arrays, options)
    sources = columns["src"]
    num_edges = sources.shape[0] if sources is not None and sources.shape else 0
    columns |= {"weights": _take(name, arrays, "weight", options), "relation": _take(name, arrays, "relation", options)}
    edge_data = {} if (time := _take(name, arrays, "time", options)) is None else {"time": time}
    types = np.asarray(arrays.pop("node_types")).astype(str).ravel().tolist() if "node_types" in arrays else []
    relation = (types[0], DEFAULT_RELATION, types[1]) if len(types) == 2 else options.relation_key
    graph = GraphInput(nodes={node_type: NodeInput() for node_type in relation[::2]})
    for nodes, count in zip(graph.nodes.values(), _take_counts(name, arrays, len(graph.nodes))):
        nodes.num_nodes, nodes.numbered = count, True
    nodes, ids = graph.nodes[relation[0]], arrays.pop("node_ids", None)
    lengths = {key: array.shape[0] for key, array in arrays.items() if array.shape}
    named = [length for key, length in lengths.items() if _NODE_KEY.fullmatch(key) or key.startswith("node_data/")]
    others = [length for length, _ in Counter(lengths.values()).most_common() if length != num_edges]
    num_nodes = next(
        iter([*(() if ids is None else ids.shape), *filter(None, [nodes.num_nodes]), *named, *others]), None
    )
    node_data = {}
    for key, array in arrays.items():
        if key.startswith("node_data/") or (_NODE_KEY.fullmatch(key) and lengths.get(key, -1) == num_nodes):
            node_data[key.removeprefix("node_data/")] = array
        elif key.startswith("edge_") and lengths.get(key) == num_edges:
            edge_data[key.removeprefix("edge_data/")] = array
        elif lengths.get(key, -1) == num_nodes == num_edges:
            raise InputError(
                f"{name}: {key!r} may belong to the nodes or the edges; start its name with node_ or edge_"
            )
        elif lengths.get(key, -1) in (num_nodes, num_edges):
            (node_data if lengths[key] == num_nodes else edge_data)[key] = array
        else:
            _log.warning(
                "%s: left out %r, whose shape %s has neither a row per node nor per edge", name, key, array.shape
            )
    if node_data and len(graph.nodes) > 1:
        raise InputError(f"{name} has two node types, so it is unclear whose {sorted(node_data)} are; use a manifest")
    if node_data or edge_data:
        _log.info("%s: node data %s, edge data %s", name, sorted(node_data), sorted(edge_data))
    if ids is not None:
        nodes.listed, graph.defaults["ids"] = table(name, {}, ids), "map"
    nodes.tables += [table(f"{key!r} in {name}", {key: array}, ids) for key, array in node_data.items()]
    dtype = options.weight_dtype
    graph.edges.append(edge_source(name, columns, edge_data, dtype, relation=relation))
    return graph


def _take(name: str, arrays: dict[str, NpyArray], role: str, options: ReadOptions) -> NpyArray | None:
    keys = list(arrays)
    if (wanted := getattr(options, role)) is not None:
        column = find_column(name, role, wanted, keys, len(keys))
        return None if column is None else arrays.pop(keys[column])
    found = columns_named(role, keys, [i for i, key in enumerate(keys) if len(arrays[key].shape) == 1 and len(key) > 1])
    if len(found) > 1:
        raise InputError(f"{name}: each of {[keys[i] for i in found]} may be the {role}; choose with --{role}")
    return arrays.pop(keys[found[0]]) if found else None


def _take_edges(name: str, arrays: dict[str, NpyArray], options: ReadOptions) -> dict[str, NpyArray | None]:
    keys = [key for key in arrays if key.lower() in _EDGE_KEYS] or list(arrays)[: len(arrays) == 1]
    if keys and options.src is None and options.dst is None:
        if keys[0].lower() == "edge_index" and options.edge_axis is None and arrays[keys[0]].shape == (2, 2):
            options = replace(options, edge_axis=1)
        src, dst, *rest = edge_columns(f"{keys[0]!r} in {name}", arrays.pop(keys[0]), options)
        if len(rest) > 1 or (rest and "weights" in arrays):
            raise InputError(f"{name}: {keys[0]!r} has more than a source, a target and a weight; save the rest apart")
        arrays.update(zip(["weights"], rest))
        return {"src": src, "dst": dst}
    known = sorted(arrays)
    columns = {role: _take(name, arrays, role, options) for role in ("src", "dst")}
    if None in columns.values():
        raise InputError(
            f"{name} has none of {_EDGE_KEYS}, nor src and dst, but {known}; name two with --src and --dst"
        )
    return columns


def _take_counts(name: str, arrays: dict[str, NpyArray], types: int) -> list[int]:
    arrays.pop("num_edges_list", None)
    array = arrays.pop("num_nodes", None) or arrays.pop("num_nodes_list", None)
    if array is None:
        return []
    counts = np.asarray(array).ravel().tolist() if array.shape in ((), (types,)) else []
    if len(counts) != types or not all(isinstance(n, int) and 0 <= n <= MAX_DECLARED_NODES for n in counts):
        raise InputError(f"{name}: the node count must be one whole number of up to {MAX_DECLARED_NODES} per node type")
    return counts
