"""A `.npz` file of edges with their data, told apart by the arrays' names and lengths."""

from __future__ import annotations

import zipfile
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats import notes
from gformat._formats.find.streams import Spool, Stream, unpacking, zip_members
from gformat._formats.guess.names import columns_named, is_named
from gformat._formats.model import (
    BIPARTITE,
    DEFAULT_RELATION,
    GRAPH_IDS,
    HOMOGENEOUS,
    MAX_DECLARED_NODES,
    GraphInput,
    NodeInput,
    Reading,
    RelationKey,
    Table,
    endpoint_types,
)
from gformat._formats.numpy.arrays import Column, choose_arrays, chosen_table, table
from gformat._formats.numpy.choice import (
    EDGE_KEYS,
    adjacency_key,
    data_owners,
    names_table,
)
from gformat._formats.numpy.leftovers import DenseRows, keep_with_graph
from gformat._formats.numpy.npy import as_table, edge_columns, source_of
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.sparse import loaded_csr, read_csr, read_sparse_npz, shape_of, take_csr_parts
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.roles.edges import assign_roles
from gformat._formats.roles.graphs import graph_column, without_column
from gformat._formats.roles.shards import EdgeShards
from gformat._formats.types.column import excluding
from gformat.errors import InputError


def load_arrays(stream: Stream, spool: Spool, options: ReadOptions) -> dict[str, Column]:
    """Unpacks each array, which checks its CRC, to a temporary file. An excluded one may be a pickle."""
    arrays: dict[str, Column] = {}
    with unpacking(stream.name), zipfile.ZipFile(stream.path) as archive:
        for member in zip_members(archive):
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                path = spool.copy(file)
            try:
                arrays[key] = NpyArray.open(replace(stream, name=f"{key!r} in {stream.name}", path=path))
            except InputError as error:
                if not names_table(stream.name, [key]).excluded(options):
                    raise InputError(f"{error}; {excluding(key)}") from None
                arrays[key] = np.zeros(())
    return arrays


def read_npz_data(stream: Stream, spool: Spool, options: ReadOptions, owner: str) -> Table:
    """Data of the nodes or of the edges. An array such as `id` or `node_ids` says whose each row is."""
    arrays = load_arrays(stream, spool, options)
    pattern = "(?:node|n)?ids?" if owner == "node" else "e(?:dge)?ids?"
    key = next((key for key, array in arrays.items() if is_named(key, pattern) and len(array.shape) == 1), "")
    ids = arrays.pop(str(options.id_column or key), None)
    return chosen_table(stream.name, arrays, ids, options)


def read_npz(stream: Stream, spool: Spool, options: ReadOptions) -> GraphInput:
    """Each step takes the arrays that it uses out of `arrays`, and what is left is data."""
    name = stream.name
    arrays = load_arrays(stream, spool, options)
    if {"format", "shape", "data"} <= set(arrays):
        return read_sparse_npz(stream, arrays, options)
    matrices = take_csr_parts(arrays)
    has_list = options.src is not None or any(key.lower() in (*EDGE_KEYS, "src") for key in arrays)
    if matrices and not has_list:
        return _read_matrices(name, matrices, arrays, options)
    vectors, options = _edge_vectors(name, arrays, options)
    keys, columns = list(vectors), list(vectors.values())
    named = as_table(name, keys, columns)
    of_graphs = graph_column(named, options, by_name=options.graph is None)
    roles = assign_roles(named, replace(without_column(named, options, of_graphs), keep_columns=False, columns=()))
    if of_graphs is not None:
        roles.data[GRAPH_IDS] = of_graphs
    arrays = {key: array for key, array in arrays.items() if key not in map(keys.__getitem__, roles.by_column())}
    relation = _take_relation(arrays, BIPARTITE if EdgeShards().are_bipartite(named, roles, options) else HOMOGENEOUS)
    graph = GraphInput(nodes=_take_nodes(name, arrays, relation))
    nodes = next(iter(graph.nodes.values()))
    ids = arrays.pop("node_ids", None)
    num_nodes = nodes.num_nodes or None
    if ids is not None:
        nodes.listed = table(name, {}, ids)
        graph.defaults["ids"] = "map"
        num_nodes = ids.shape[0]

    arrays, reading = _chosen(name, matrices, arrays, options)
    edge_data = _add_data(graph, name, arrays, ids, num_nodes, num_edges=columns[roles.src].shape[0])
    source = source_of(name, columns, roles, edge_data, options, relation=relation, reading=reading)
    graph.edges.append(replace(source, graph_column=None if of_graphs is None else keys[of_graphs]))
    return graph


def _read_matrices(name: str, matrices: dict[str, Any], arrays: dict[str, Column], options: ReadOptions) -> GraphInput:
    """One of them is the adjacency matrix. Edge data follows the order of its entries."""
    key = adjacency_key(name, {key: shape_of(parts) for key, parts in matrices.items()}, list(matrices), options)
    parts = matrices.pop(key)
    graph = read_csr(f"{key!r} in {name}", parts, options)
    (source,) = graph.edges
    arrays, reading = _chosen(name, matrices, arrays, options)
    graph.edges = [replace(source, reading=reading._replace(format=source.reading.format))]
    edge_data = _add_data(graph, name, arrays, None, shape_of(parts)[0], parts["indices"].shape[0])
    if edge_data:
        graph.edge_tables[source.relation] = [table(name, edge_data)]
    return graph


def _chosen(
    name: str, matrices: dict[str, Any], arrays: dict[str, Column], options: ReadOptions
) -> tuple[dict[str, Column], Reading]:
    kept, reading = choose_arrays(name, matrices | arrays, options)
    for key in kept.keys() & matrices.keys():
        kept[key] = DenseRows.of(name, key, loaded_csr(f"{key!r} in {name}", matrices[key]))
    return kept, reading


def _add_data(
    graph: GraphInput, name: str, arrays: dict[str, Column], ids: Column, num_nodes: int | None, num_edges: int
) -> dict[str, Column]:
    """Gives the graph what belongs to its nodes or to itself, and returns what belongs to its edges."""
    owners = data_owners(name, {key: array.shape for key, array in arrays.items()}, num_nodes, num_edges)
    node_data = {key.removeprefix("node_data/"): arrays[key] for key, owner in owners.items() if owner == "node"}
    edge_data = {key.removeprefix("edge_data/"): arrays[key] for key, owner in owners.items() if owner == "edge"}
    if node_data and len(graph.nodes) > 1:
        raise InputError(f"{name} has two node types, so it is unclear whose {sorted(node_data)} are; use a manifest")
    if node_data or edge_data:
        notes.note(name, f"node data {sorted(node_data)}, edge data {sorted(edge_data)}")
    nodes = next(iter(graph.nodes.values()))
    nodes.tables += [table(f"{key!r} in {name}", {key: array}, ids) for key, array in node_data.items()]
    for key in [key for key, owner in owners.items() if owner == "graph"]:
        keep_with_graph(graph, name, key, arrays[key])
    return edge_data


def _edge_vectors(name: str, arrays: dict[str, Column], options: ReadOptions) -> tuple[dict[str, Column], ReadOptions]:
    """Those that have a value for each edge, as the columns of a table. It takes an array of pairs apart."""
    key = next((key for key in arrays if key.lower() in EDGE_KEYS or len(arrays) == 1), None)
    if key is not None and options.src is None and options.dst is None:
        if key.lower() == "edge_index" and options.edge_axis is None and arrays[key].shape == (2, 2):
            options = replace(options, edge_axis=1)
        columns = edge_columns(f"{key!r} in {name}", arrays.pop(key), options)
        if len(columns) > 3 or (len(columns) == 3 and "weights" in arrays):
            raise InputError(f"{name}: {key!r} has more than a source, a target and a weight; save the rest apart")
        arrays.update(zip((f"{key}[0]", f"{key}[1]", "weights"), columns))
        options = replace(options, src=f"{key}[0]", dst=f"{key}[1]", bipartite=bool(options.bipartite))
    keys = [key for key, array in arrays.items() if len(array.shape) == 1]
    source = names_table(name, keys).find("src", options.src)
    sources = columns_named("src", keys, range(len(keys))) if source is None else [source]
    if not sources and (len(keys) < max(len(arrays), 2) or len({array.shape for array in arrays.values()}) > 1):
        known = sorted(arrays)
        raise InputError(f"{name} has none of {EDGE_KEYS}, nor src and dst, but {known}; name two with --src and --dst")
    shape = arrays[keys[next(iter(sources), 0)]].shape
    return {key: arrays[key] for key in keys if arrays[key].shape == shape or _has_role(key, options)}, options


def _has_role(key: str, options: ReadOptions) -> bool:
    """Such an array of another length is a mistake, and no data of the nodes."""
    return any(key == getattr(options, role) or (len(key) > 1 and columns_named(role, [key], [0])) for role in ROLES)


def _take_relation(arrays: dict[str, NpyArray], default: RelationKey) -> RelationKey:
    types = np.asarray(arrays.pop("node_types", [])).astype(str).ravel().tolist()
    if len(types) != 2:
        return default
    src_type, dst_type = types
    return src_type, DEFAULT_RELATION, dst_type


def _take_nodes(name: str, arrays: dict[str, NpyArray], relation: RelationKey) -> dict[str, NodeInput]:
    types = list(dict.fromkeys(endpoint_types(relation)))
    arrays.pop("num_edges_list", None)
    array = arrays.pop("num_nodes", None) or arrays.pop("num_nodes_list", None)
    if array is None:
        return {node_type: NodeInput() for node_type in types}
    counts = np.asarray(array).ravel().tolist() if array.shape in ((), (len(types),)) else []
    if len(counts) != len(types) or not all(isinstance(n, int) and 0 <= n <= MAX_DECLARED_NODES for n in counts):
        raise InputError(f"{name}: the node count must be one whole number of up to {MAX_DECLARED_NODES} per node type")
    return {node_type: NodeInput(count, numbered=True) for node_type, count in zip(types, counts)}
