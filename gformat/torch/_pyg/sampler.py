"""A `NeighborSampler` behind PyG's `BaseSampler`, for its `NodeLoader` and `LinkLoader`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    HeteroSamplerOutput,
    NegativeSampling,
    NodeSamplerInput,
    SamplerOutput,
)

from gformat._rows.rows import locate, take
from gformat._runtime.arrays import Array, as_array, as_numbers
from gformat._store.layouts import LayoutStore
from gformat.errors import UsageError
from gformat.sampling._batch import Batch, sample_of
from gformat.sampling._links import Exclude
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._loaders.batches import edge_columns
from gformat.torch._loaders.epochs import draw_seed
from gformat.torch._loaders.seeds import LinkSeeds, negative_options
from gformat.torch._loaders.step import describe, link_ends
from gformat.torch._pyg.batches import PAIR_METADATA, TRIPLET_METADATA
from gformat.torch._tensors import as_tensor


class PygSampler(BaseSampler):
    """A `NeighborSampler` as PyG's loaders call it. As with PyG's own, `torch.manual_seed` fixes the draws.

    check_negatives, exclude: as in `NeighborSampler.sample_links`.
    """

    def __init__(self, sampler: NeighborSampler, *, check_negatives: bool = False, exclude: Exclude = False) -> None:
        self.sampler = sampler
        self._link_options: dict[str, Any] = {"check_negatives": check_negatives, "exclude": exclude}

    @property
    def num_neighbors(self) -> Any:
        """The fanouts: a list, or with several relations a list for each."""
        walker = walker_of(self.sampler)
        fanouts = {key: route.fanouts for key, route in walker.routes.items()}
        return _unwrapped(fanouts, walker.by_type)

    def sample_from_nodes(self, index: NodeSamplerInput, **_: object) -> SamplerOutput | HeteroSamplerOutput:
        """Samples around the seeds of a `NodeLoader`."""
        node_type = walker_of(self.sampler).store.node_type(index.input_type).name
        times = None
        if index.time is not None:
            times = {node_type: index.time}
        batch = self.sampler.sample({node_type: index.node}, draw_seed(), times=times)
        return _output(batch, (index.input_id, index.time))

    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> SamplerOutput | HeteroSamplerOutput:
        """Samples around the links of a `LinkLoader`, and around their negatives."""
        walker = walker_of(self.sampler)
        seeds = LinkSeeds(
            relation=walker.store.relation(index.input_type).key,
            src=as_array(index.row),
            dst=as_array(index.col),
            input_id=_array(index.input_id),
            labels=_array(index.label),
            times=_array(index.time),
        )
        options = negative_options(neg_sampling, None) | self._link_options
        batch = self.sampler.sample_links(
            seeds.src, seeds.dst, draw_seed(), relation=seeds.relation, times=seeds.times, **options
        )
        about = {}
        for fields in describe(seeds, link_ends(batch), options["triplets"], walker.time_unit).values():
            about.update(fields)
        names = TRIPLET_METADATA if options["triplets"] else PAIR_METADATA
        return _output(batch, tuple(about[name] for name in names))

    def attach_edge_data(self, data: Data | HeteroData) -> Data | HeteroData:
        """A `transform` for PyG's loaders: adds `edge_weight`, the edge data, and `num_nodes` for featureless types."""
        walker = walker_of(self.sampler)

        def part(key: object) -> Any:
            return data[key] if walker.by_type else data

        for node_type in walker.store.node_types:
            part(node_type).num_nodes = len(part(node_type).n_id)
        for key, route in walker.routes.items():
            columns = edge_columns(route.layout)
            if not columns:
                continue
            edges = part(key)
            src, dst = edges.edge_index
            nodes = part(route.layout.rows.name).n_id[dst if walker.inward else src]
            positions = _positions(route.layout, nodes, edges)
            for name, column in columns.items():
                edges[name] = as_tensor(take(column, positions))
        return data


def _positions(layout: LayoutStore, nodes: torch.Tensor, edges: Any) -> Array:
    """Where a batch's edges lie in the file. Each is looked up by its id, in the row of its node."""
    if layout.edge_ids is None:
        raise UsageError(
            f"edge data is found by edge id here, and {layout.relation_name!r} has none; use gformat's own loaders"
        )
    rows = locate(layout, as_numbers(nodes, layout.rows.num_nodes))
    places = rows.find(layout.edge_ids, as_array(edges.e_id), ordered=False)
    if (places < 0).any():
        raise UsageError("the batch has an edge that is not in the graph; attach edge data before other transforms")
    return rows.positions(np.arange(len(places)), places)


def _output(batch: Batch, metadata: tuple[Any, ...]) -> SamplerOutput | HeteroSamplerOutput:
    kind = HeteroSamplerOutput if sample_of(batch).by_type else SamplerOutput
    return kind(
        node=_tensors(batch.nodes),
        row=_tensors(batch.src),
        col=_tensors(batch.dst),
        edge=_tensors(batch.edge_ids),
        batch=_tensors(batch.subgraphs),
        num_sampled_nodes=batch.num_sampled_nodes,
        num_sampled_edges=batch.num_sampled_edges,
        metadata=metadata,
    )


def _unwrapped(values: Mapping[Any, object], by_type: bool) -> object:
    if by_type:
        return values
    return next(iter(values.values()))


def _array(values: torch.Tensor | None) -> Any:
    if values is None:
        return None
    return as_array(values)


def _tensors(value: Array | Mapping[Any, Array | None] | None) -> Any:
    """PyG takes None, and no empty dict, for what no type has."""
    if value is None:
        return None
    if isinstance(value, Mapping):
        return {key: as_tensor(each) for key, each in value.items() if each is not None} or None
    return as_tensor(value)
