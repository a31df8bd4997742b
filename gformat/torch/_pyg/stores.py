"""An open graph behind PyG's `FeatureStore` and `GraphStore`, for its `NodeLoader` and `LinkLoader`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import torch
import torch_geometric.data as pyg

from gformat._graph.graph import Graph, as_graph
from gformat._graph.nodes import NodeData
from gformat._graph.views import store_of
from gformat._rows.rows import take
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import as_selection
from gformat.errors import UsageError
from gformat.torch._loaders.selection import Names, Selection, dense_columns
from gformat.torch._tensors import as_tensor


def _read_only(*_: object) -> NoReturn:
    raise UsageError("this store is read-only; gformat.update changes a file")


class FeatureStore(pyg.FeatureStore):
    """The node data that `node_data` names, or all, as far as a tensor can hold it.

    PyG would index edge data by node, so `PygSampler.attach_edge_data` adds that.
    """

    _put_tensor = _read_only
    _remove_tensor = _read_only

    def __init__(self, graph: Graph | PathLike | Sequence[PathLike], node_data: Names | None = None) -> None:
        super().__init__()
        self.graph = as_graph(graph)
        chosen = Selection(store_of(self.graph), {}, node_data, None).nodes
        self._names = {name: dense_columns(columns) for name, columns in chosen.items()}

    def _find(self, attr: pyg.TensorAttr) -> NodeData | None:
        store = store_of(self.graph)
        node_type = attr.group_name if store.by_type else store.node_type().name
        if attr.attr_name not in self._names.get(node_type, ()):
            return None
        return self.graph[node_type].node_data[attr.attr_name]

    def _get_tensor(self, attr: pyg.TensorAttr) -> torch.Tensor | None:
        data = self._find(attr)
        if data is None:
            return None
        if attr.index is None:
            return as_tensor(data[:])
        if isinstance(attr.index, (int, slice)):
            return as_tensor(np.asarray(data[attr.index]))
        nodes = as_selection(attr.index, len(data))
        rows = as_tensor(take(store_of(data), nodes.ravel()))
        if nodes.ndim == 0:
            return rows[0]
        return rows

    def _get_tensor_size(self, attr: pyg.TensorAttr) -> tuple[int, ...] | None:
        data = self._find(attr)
        if data is None:
            return None
        return data.shape

    def get_all_tensor_attrs(self) -> list[pyg.TensorAttr]:
        """One for each node data. A graph without types has the group None."""
        attrs = []
        for node_type, names in self._names.items():
            group = node_type if store_of(self.graph).by_type else None
            attrs += [pyg.TensorAttr(group, name) for name in names]
        return attrs


class GraphStore(pyg.GraphStore):
    """Each relation as a COO copy by edge id, made on request."""

    _put_edge_index = _read_only
    _remove_edge_index = _read_only

    def __init__(self, graph: Graph | PathLike | Sequence[PathLike]) -> None:
        super().__init__()
        self.graph = as_graph(graph)

    def _get_edge_index(self, attr: pyg.EdgeAttr) -> tuple[torch.Tensor, torch.Tensor] | None:
        edge_types = [each.edge_type for each in self.get_all_edge_attrs()]
        if attr.layout.value != "coo" or attr.edge_type not in edge_types:
            return None
        layout = store_of(self.graph).relation(attr.edge_type).primary
        src, dst = layout.coo(0, layout.num_edges)
        if layout.edge_ids is None:
            return as_tensor(src), as_tensor(dst)
        order = layout.edge_ids.read(0, layout.num_edges).argsort(kind="stable")
        return as_tensor(src[order]), as_tensor(dst[order])

    def get_all_edge_attrs(self) -> list[pyg.EdgeAttr]:
        """One for each relation. A graph without types has the edge type None."""
        store = store_of(self.graph)
        attrs = []
        for key, relation in store.relations.items():
            edge_type = key if store.by_type else None
            attrs.append(pyg.EdgeAttr(edge_type, "coo", size=(relation.src.num_nodes, relation.dst.num_nodes)))
        return attrs
