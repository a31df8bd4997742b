"""Whole graphs to and from PyG's `Data` and `HeteroData`."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from gformat._arguments import import_extra
from gformat._arrays import as_array
from gformat._commands.convert import write, write_hetero
from gformat._graph.graph import as_graph
from gformat._graph.relations import Edges
from gformat._graph.views import store_of
from gformat.errors import UsageError
from gformat.torch._loaders.batches import WEIGHTS, Fields, Selection, assemble
from gformat.torch._tensors import as_tensor

_log = logging.getLogger("gformat")
_STRUCTURE = {"edge_index", "num_nodes"}


def to_pyg(graph: Any, *, node_data: Any = None, edge_data: Any = None) -> Any:
    """A copy of the graph, with edges in the order of their ids where it has them. The options are the loaders'."""
    import_extra("torch_geometric", "pyg")
    opened = as_graph(graph)
    layouts = {key: opened[key].partitions for key in opened.relations}
    selection = Selection(
        opened, {key: store_of(each) for key, each in layouts.items()}, node_data, edge_data, _STRUCTURE
    )
    fields: Fields = {}
    for name, names in selection.nodes.items():
        nodes = opened[name]
        fields[name] = {"num_nodes": nodes.num_nodes, **{each: as_tensor(nodes.node_data[each][:]) for each in names}}
    for key, names in selection.edges.items():
        edges = opened[key].edges()
        order = np.arange(len(edges.src)) if edges.edge_ids is None else edges.edge_ids.argsort(kind="stable")
        values: dict[str, Any] = {name: edges.edge_data.get(name, edges.weights) for name in names}
        fields[key] = {name: as_tensor(each[order]) for name, each in values.items()}
        fields[key]["edge_index"] = as_tensor(np.stack([edges.src[order], edges.dst[order]]))
    return assemble(fields, opened._by_type, pyg=True)


def from_pyg(data: Any, path: Any, **options: Any) -> None:
    """Writes a `Data` or `HeteroData`. Edge ids are the columns of `edge_index`; the options are those of `write`."""
    pyg = import_extra("torch_geometric.data", "pyg")
    if not isinstance(data, (pyg.Data, pyg.HeteroData)):
        raise UsageError(f"expected PyG's Data or HeteroData, but got a {type(data).__name__}")
    stored: set[tuple[int, str]] = set()

    def tensors(store: Any, belongs: str) -> dict[str, Any]:
        items = [(name, value) for name, value in store.items() if name not in _STRUCTURE]
        dense = [(n, v) for n, v in items if isinstance(v, np.ndarray) or getattr(v, "layout", None) == torch.strided]
        of_links = [name for name in ("edge_label", "edge_label_time") if "edge_label_index" in store]
        in_rows = [(n, v) for n, v in dense if n not in of_links and (v.ndim == 1 or not data.__cat_dim__(n, v, store))]
        found = {name: as_array(value) for name, value in in_rows if getattr(store, belongs)(name)}
        stored.update((id(getattr(store, "_store", store)), name) for name in found)
        return found

    def edges_of(store: Any) -> Edges:
        if "edge_index" not in store and any(name in store for name in ("adj", "adj_t")):
            raise UsageError("the edges are a sparse matrix; give them as edge_index")
        src, dst = as_array(store["edge_index"]) if "edge_index" in store else np.zeros((2, 0), np.int64)
        values = tensors(store, "is_edge_attr")
        weights = values.pop(WEIGHTS) if np.ndim(values.get(WEIGHTS, 0)) == 1 else None
        return Edges(src, dst, None, weights, values)

    if isinstance(data, pyg.Data):
        edges, values = edges_of(data), tensors(data, "is_node_attr")
        given = {
            "weights": edges.weights,
            "edge_data": edges.edge_data,
            "node_data": values,
            "num_nodes": data.num_nodes,
        }
        write(path, edges.src, edges.dst, **_merged(given, options))
    else:
        by_type = {name: tensors(store, "is_node_attr") for name, store in data.node_items()}
        counts = {name: store.num_nodes for name, store in data.node_items() if store.num_nodes is not None}
        relations = {key: edges_of(store) for key, store in data.edge_items()}
        write_hetero(path, relations, **_merged({"node_data": by_type, "num_nodes": counts}, options))
    left = {name for store in data.stores for name in store if (id(store), name) not in stored}
    if rest := sorted(left - _STRUCTURE):
        _log.warning("left out %s: only dense tensors with a row per node or per edge are stored", ", ".join(rest))


def _merged(own: Any, given: Any) -> Any:
    """The caller's options win, but data is replaced name by name."""
    if not (isinstance(own, Mapping) and isinstance(given, Mapping)):
        return given
    return {**own, **{key: _merged(own.get(key), value) for key, value in given.items()}}
