"""A `Data` or `HeteroData` as a loader's source."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData

from gformat._draws.compressing import compress_rows
from gformat._runtime.arrays import Array, as_array, as_int64, as_numbers, as_selection
from gformat._store.memory import EdgeArrays, MemoryParts, NodeArrays
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._sample import SampledEdges, SampledNodes
from gformat.torch._loaders.containers import shallow_copy, values_of
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.source import PerLink, Source, Values
from gformat.torch._pyg.adjacency import MATRICES, endpoints_of, sampled_matrix
from gformat.torch._pyg.rows import select_rows
from gformat.torch._tensors import tensor_if_array

_NODE_TYPE = "node"  # a `Data` has no names of its own
_RELATION = (_NODE_TYPE, "edge", _NODE_TYPE)
_ONLY_FOR_FILES = {
    "node_data": "delete the other attributes from a copy.copy(data)",
    "edge_data": "delete the other attributes from a copy.copy(data)",
    "merge_relations": "use transform=lambda batch: batch.to_homogeneous()",
    "process_group": "every rank has all of a Data, so use rank and world_size",
}


class DataSource(Source):
    """Its attributes stay where they are, and are looked up for each batch, so that later changes are seen."""

    def __init__(self, data: Any, options: Options) -> None:
        _refuse_file_options(options)
        self.by_type = isinstance(data, HeteroData)
        self.reader = Reader()
        self.follow(data)
        self.store = _Sorter(data, self._stores, options).store()
        self.sorted_by_time = bool(options.time_attr)

    def follow(self, data: Any) -> None:
        if isinstance(data, HeteroData) != self.by_type or not hasattr(data, "stores"):
            raise UsageError(f"the loader was made with a {type(self.data).__name__}; make a new one")
        self.data = data
        self._stores: dict[Any, Any] = dict.fromkeys([_NODE_TYPE, _RELATION], data.stores[0])
        if self.by_type:
            self._stores = dict([*data.node_items(), *data.edge_items()])
        self._dimensions: dict[tuple[Any, ...], dict[str, int]] = {}

    def may_change(self) -> bool:
        return True

    def suits_workers(self) -> bool:
        return not self.data.is_cuda

    def empty_batch(self) -> Any:
        return shallow_copy(self.data)

    def _attributes(self, key: str | RelationKey) -> tuple[Values, dict[str, int]]:
        """All attributes of a node type or relation; and for those with a row per node or edge, that dimension."""
        if key not in self._stores:
            return {}, {}
        store = self._stores[key]
        attributes = values_of(store)
        names = (key, *attributes)
        if names not in self._dimensions:
            has_rows = store.is_node_attr if isinstance(key, str) else store.is_edge_attr
            self._dimensions[names] = {
                name: self.data.__cat_dim__(name, value, store)
                for name, value in attributes.items()
                if name not in ("num_nodes", "edge_index", *MATRICES) and has_rows(name)
            }
        return attributes, self._dimensions[names]

    def node_values(self, node_type: str, nodes: SampledNodes, allocate: Allocate) -> Values:
        attributes, dimensions = self._attributes(node_type)
        values = {}
        for name, dim in dimensions.items():
            values[name] = select_rows(attributes[name], nodes.nodes, dim, allocate)
        if "num_nodes" in attributes:
            values["num_nodes"] = len(nodes.nodes)
        return values

    def edge_values(self, key: RelationKey, edges: SampledEdges, size: tuple[int, int], allocate: Allocate) -> Values:
        attributes, dimensions = self._attributes(key)
        edge_index = torch.from_numpy(edges.edge_index)
        values: Values = {}
        for name, dim in dimensions.items():
            values[name] = None if edges.ids is None else select_rows(attributes[name], edges.ids, dim, allocate)
        if "edge_index" in attributes:
            whole = attributes["edge_index"]
            values["edge_index"] = edge_index if whole.is_cpu else edge_index.to(whole.device)
        for name in MATRICES:
            if name in attributes:
                values[name] = sampled_matrix(name, attributes[name], edge_index, tensor_if_array(edges.ids), size)
        return values

    def input_nodes(self, node_type: str, nodes: Any, times: Any) -> tuple[Any, Any]:
        store = self._stores.get(node_type, {})
        if isinstance(nodes, str):
            nodes = _mask("input_nodes", nodes, store)
        if isinstance(times, str):
            times = _attribute("input_time", times, store)
            if nodes is not None:
                times = times[as_selection(nodes, self.store.node_types[node_type].num_nodes)]
        return nodes, times

    def input_links(self, key: RelationKey, links: Any, per_link: PerLink) -> tuple[Any, PerLink]:
        store = self._stores.get(key, {})
        chosen: Any = slice(None)
        if links is None or isinstance(links, str):
            if key not in self._stores:
                raise NotFoundError(f"the graph has no relation {key}, so its links must be listed")
            if links is not None:
                chosen = np.flatnonzero(_mask("edge_label_index", links, store))
                if per_link.input_id is None:
                    per_link = per_link._replace(input_id=chosen)
            links = [as_array(each)[chosen] for each in endpoints_of(store)]
        named = {field: name for field, name in per_link._asdict().items() if isinstance(name, str)}
        arrays = {field: _attribute("the loader", name, store)[chosen] for field, name in named.items()}
        if "labels" in named:
            arrays["all_labels"] = as_array(store[named["labels"]])
        return links, per_link._replace(**arrays)

    def node_weights(self, node_type: str, weights: Any) -> Any:
        if isinstance(weights, str):
            return _attribute("neg_sampling", weights, self._stores.get(node_type, {}))
        return weights


class _Sorter:
    """Sorts a copy of the edges into the rows of a store in memory, with only the data that sampling reads."""

    def __init__(self, data: Any, stores: dict[Any, Any], options: Options) -> None:
        self._data = data
        self._options = options
        self._node_stores = {key: store for key, store in stores.items() if isinstance(key, str)}
        self._edge_stores = {key: store for key, store in stores.items() if not isinstance(key, str)}
        if not isinstance(data, HeteroData):
            self._node_stores = {_NODE_TYPE: data}  # a subclass may count its nodes in its own way
        self._node_times, self._edge_times = self._find_times(options.time_attr or None)
        self._endpoints = {key: list(map(as_array, endpoints_of(store))) for key, store in self._edge_stores.items()}
        self._counts = self._count_nodes(self._endpoints)

    def store(self) -> Store:
        nodes = {name: NodeArrays(count, self._node_columns(name)) for name, count in self._counts.items()}
        edges = {key: self._edge_arrays(key, src, dst) for key, (src, dst) in self._endpoints.items()}
        return Store(MemoryParts(f"the {type(self._data).__name__}", nodes, edges))

    def _count_nodes(self, endpoints: dict[RelationKey, list[Array]]) -> dict[str, int]:
        """A node type that says nothing of its size has as many nodes as its edges need."""
        stated = {name: store.num_nodes for name, store in self._node_stores.items()}
        counts = {name: int(count or 0) for name, count in stated.items()}
        for key, pair in endpoints.items():
            for name, nodes in zip(key[::2], pair):
                if stated.get(name) is None:
                    counts[name] = max(counts.get(name, 0), int(nodes.max(initial=-1)) + 1)
        if not counts:
            raise UsageError("the HeteroData is empty")
        return counts

    def _find_times(self, name: str | None) -> tuple[dict[str, Array], dict[RelationKey, Array]]:
        if name is None:
            return {}, {}
        of_nodes = {key: store for key, store in self._node_stores.items() if name in store}
        of_edges = {key: store for key, store in self._edge_stores.items() if name in store}
        if not isinstance(self._data, HeteroData) and name in self._data:
            if not self._data.is_node_attr(name):
                of_nodes = {}
            if not self._data.is_edge_attr(name):
                of_edges = {}
        if of_nodes and of_edges:
            raise UsageError(f"the time attribute {name!r} holds both node-level and edge-level information")
        if not of_nodes and not of_edges:
            raise UsageError(f"the time attribute {name!r} is neither a node-level or edge-level attribute")
        node_times = {key: as_array(store[name]) for key, store in of_nodes.items()}
        return node_times, {key: as_array(store[name]) for key, store in of_edges.items()}

    def _node_columns(self, node_type: str) -> dict[str, Array]:
        name = self._options.time_attr
        if not name or node_type not in self._node_times:
            return {}
        return {name: _one_number_each(name, self._node_times[node_type], self._counts[node_type], "node")}

    def _edge_arrays(self, key: RelationKey, src: Array, dst: Array) -> EdgeArrays:
        """Rows keep the order of the input, or go by time, as PyG's do."""
        src = as_numbers(src, self._counts[key[0]])
        dst = as_numbers(dst, self._counts[key[2]])
        store = self._edge_stores[key]
        names = [self._options.weight_attr, self._options.edge_mask or None]
        if key in self._edge_times:
            names.append(str(self._options.time_attr))
        columns = {}
        for name in names:
            if name is not None and name in store:
                columns[name] = _one_number_each(name, as_array(store[name]), len(src), "edge")
        times = None
        if key in self._edge_times:
            times = columns[str(self._options.time_attr)]
        elif key[0] in self._node_times:
            (node_times,) = self._node_columns(key[0]).values()
            times = node_times[src]
        indptr, indices, order = _sort(src, dst, self._counts[key[0]], self._counts[key[2]], times)
        return EdgeArrays(indptr, indices, order, data={name: values[order] for name, values in columns.items()})


def _refuse_file_options(options: Options) -> None:
    for name, instead in _ONLY_FOR_FILES.items():
        value = getattr(options, name)
        if value is not None and value is not False:
            raise UsageError(f"{name} is for a graph in a file; {instead}")
    if options.direction != "in":
        raise UsageError("direction is for a graph in a file; flip the rows of edge_index")


def _attribute(option: str, name: str, store: Any) -> Array:
    if name not in store:
        raise NotFoundError(f"{option} names {name!r}, but the attributes there are {list(store.keys())}")
    return as_array(store[name])


def _mask(option: str, name: str, store: Any) -> Array:
    mask = _attribute(option, name, store)
    if mask.dtype != bool or mask.ndim != 1:
        raise UsageError(f"{option} names {name!r}, which must be a mask of bool")
    return mask


def _one_number_each(name: str, values: Array, count: int, what: str) -> Array:
    if values.shape != (count,) or values.dtype.kind in "OSUMmc":
        raise UsageError(
            f"{name!r} must be one number for each of the {count} {what}s, "
            f"but has the shape {values.shape} and the dtype {values.dtype}"
        )
    return values


def _sort(src: Array, dst: Array, num_src: int, num_dst: int, times: Array | None) -> tuple[Array, Array, Array]:
    """`indptr`, `indices` and the edge ids of the CSC."""
    by_time = None
    if times is not None:
        by_time = _stable_order(times)
        src = src[by_time]
        dst = dst[by_time]
    indptr, indices, order = compress_rows(dst, src, num_dst, num_src)
    if by_time is not None:
        order = by_time[order].astype(order.dtype)
    return indptr, indices, order


def _stable_order(times: Array) -> Array:
    if times.dtype.kind == "i":  # torch sorts integers by radix, and NumPy by merging
        return torch.from_numpy(as_int64(times)).argsort(stable=True).numpy()
    return times.argsort(kind="stable")
