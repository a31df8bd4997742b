"""An open graph behind PyG's `FeatureStore`, `GraphStore` and `BaseSampler`, for its `NodeLoader` and `LinkLoader`."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
import torch
import torch_geometric.data as pyg
from torch_geometric.sampler import BaseSampler, HeteroSamplerOutput, SamplerOutput

from gformat._arrays import Array, as_array, as_selection
from gformat._graph.graph import as_graph
from gformat._rows.rows import locate, take
from gformat.errors import UsageError
from gformat.sampling._batch import Batch
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._loaders.batches import WEIGHTS, Selection
from gformat.torch._loaders.seeds import LinkSeeds, NodeSeeds, links_by_id, negative_options
from gformat.torch._tensors import as_tensor


def _read_only(*_: Any) -> NoReturn:
    raise UsageError("this store is read-only; gformat.update changes a file")


class FeatureStore(pyg.FeatureStore):
    """The node data that `node_data` names, or all.

    PyG would index edge data by node, so `PygSampler` attaches that.
    """

    _put_tensor = _remove_tensor = _read_only

    def __init__(self, graph: Any, node_data: Any = None) -> None:
        super().__init__()
        self.graph = as_graph(graph)
        self._names = Selection(self.graph, {}, node_data, None).nodes

    def _find(self, attr: Any) -> Any:
        name = attr.group_name if self.graph._by_type else self.graph.node_types[0]
        return self.graph[name].node_data[attr.attr_name] if attr.attr_name in self._names.get(name, ()) else None

    def _get_tensor(self, attr: Any) -> torch.Tensor | None:
        if (data := self._find(attr)) is None:
            return None
        if attr.index is None or isinstance(attr.index, (int, slice)):
            return as_tensor(np.asarray(data[slice(None) if attr.index is None else attr.index]))
        nodes = as_selection(attr.index, len(data))
        rows = as_tensor(take(data._column, nodes.ravel()))
        return rows if nodes.ndim else rows[0]

    def _get_tensor_size(self, attr: Any) -> tuple[int, ...] | None:
        return None if (data := self._find(attr)) is None else data.shape

    def get_all_tensor_attrs(self) -> list[Any]:
        by_type = self.graph._by_type
        return [pyg.TensorAttr(key if by_type else None, name) for key, names in self._names.items() for name in names]


class GraphStore(pyg.GraphStore):
    """Each relation as a COO copy by edge id, made on request."""

    _put_edge_index = _remove_edge_index = _read_only

    def __init__(self, graph: Any) -> None:
        super().__init__()
        self.graph = as_graph(graph)

    def _get_edge_index(self, attr: Any) -> tuple[torch.Tensor, torch.Tensor] | None:
        if attr.layout.value != "coo" or attr.edge_type not in [each.edge_type for each in self.get_all_edge_attrs()]:
            return None
        src, dst, _ = links_by_id(self.graph._named_relation(attr.edge_type))
        return as_tensor(src), as_tensor(dst)

    def get_all_edge_attrs(self) -> list[Any]:
        graph = self.graph
        sizes = {key: (graph[key[0]].num_nodes, graph[key[2]].num_nodes) for key in graph.relations}
        return [pyg.EdgeAttr(key if graph._by_type else None, "coo", size=size) for key, size in sizes.items()]


class PygSampler(BaseSampler):
    """A `NeighborSampler` as PyG's loaders call it. As with PyG's own, `torch.manual_seed` fixes the draws.

    check_negatives, exclude: as in `NeighborSampler.sample_links`.
    """

    def __init__(self, sampler: NeighborSampler, *, check_negatives: bool = False, exclude: Any = False) -> None:
        self.sampler, self._link_options = sampler, {"check_negatives": check_negatives, "exclude": exclude}

    def sample_from_nodes(self, index: Any, **_: Any) -> Any:
        name = index.input_type or self.sampler.graph._node_type.name
        seeds = NodeSeeds(name, as_array(index.node), as_array(index.input_id), _array(index.time))
        return self._output(seeds.sample(self.sampler, _next_seed()), (index.input_id, index.time))

    def sample_from_edges(self, index: Any, neg_sampling: Any = None) -> Any:
        key = self.sampler.graph._named_relation(index.input_type).key
        options = negative_options(neg_sampling, None) | self._link_options
        arrays = [_array(each) for each in (index.row, index.col, index.input_id, index.label, index.time)]
        seeds = LinkSeeds(key, *arrays, options)  # type: ignore[call-arg]
        batch = seeds.sample(self.sampler, _next_seed())
        about = {name: value for each in seeds.describe(batch).values() for name, value in each.items()}
        triplets = ("input_id", "src_index", "dst_pos_index", "dst_neg_index", "seed_time")
        pairs = ("input_id", "edge_label_index", "edge_label", "edge_label_time")
        return self._output(batch, tuple(about[name] for name in (triplets if options["triplets"] else pairs)))

    def _output(self, batch: Batch, metadata: tuple[Any, ...]) -> Any:
        values = {
            "node": batch.nodes,
            "row": batch.src,
            "col": batch.dst,
            "edge": batch.edge_ids,
            "batch": batch.subgraphs,
        }
        counts = {"num_sampled_nodes": batch.num_sampled_nodes, "num_sampled_edges": batch.num_sampled_edges}
        kind = HeteroSamplerOutput if walker_of(self.sampler).by_type else SamplerOutput
        return kind(**{name: _tensors(value) for name, value in values.items()}, **counts, metadata=metadata)

    def attach_edge_data(self, data: Any) -> Any:
        """A `transform` for PyG's loaders: adds `edge_weight`, the edge data, and `num_nodes` for featureless types."""
        sampler = self.sampler
        store = (lambda key: data[key]) if walker_of(sampler).by_type else (lambda _: data)
        for name in sampler.graph.node_types:
            store(name).num_nodes = len(store(name).n_id)
        for key, route in walker_of(sampler).routes.items():
            layout, edges = route.layout, store(key)
            columns = {**layout.data} if layout.weights is None else {WEIGHTS: layout.weights, **layout.data}
            if not columns:
                continue
            if layout.edge_ids is None:
                raise UsageError(f"edge data is found by edge id here, and {key} has none; use gformat's own loaders")
            rows = locate(
                layout, as_array(store(layout.rows.name).n_id[edges.edge_index[int(walker_of(sampler).inward)]])
            )
            picks = rows.find(layout.edge_ids, as_array(edges.e_id), ordered=False)
            if (picks < 0).any():
                raise UsageError(
                    "the batch has an edge that is not in the graph; attach edge data before other transforms"
                )
            for name, column in columns.items():
                edges[name] = as_tensor(take(column, rows.positions(np.arange(len(picks)), picks)))
        return data


def _next_seed() -> int:
    return int(torch.randint(2**62, ()))


def _array(values: Any) -> Any:
    return None if values is None else as_array(values)


def _tensors(value: Array | dict[Any, Array | None] | None) -> Any:
    if isinstance(value, dict):
        return {key: as_tensor(each) for key, each in value.items() if each is not None} or None
    return None if value is None else as_tensor(value)
