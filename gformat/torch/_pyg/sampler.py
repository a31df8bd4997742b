"""A `NeighborSampler` behind PyG's `BaseSampler`, for its `NodeLoader` and `LinkLoader`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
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
from gformat.sampling._links import LinkSampler, LinkSeeds
from gformat.sampling._neighbors import NeighborSampler, plan_of
from gformat.sampling._nodes import NodeSampler, NodeSeeds
from gformat.sampling._options import Exclude
from gformat.sampling._sample import Sampler
from gformat.sampling._times import as_times
from gformat.torch._loaders.containers import fill, part_of
from gformat.torch._loaders.epochs import draw_seed
from gformat.torch._loaders.link_inputs import negative_options
from gformat.torch._loaders.selection import edge_columns
from gformat.torch._pyg.columns import make_lists
from gformat.torch._pyg.outputs import to_output
from gformat.torch._tensors import tensor_if_array


class PygSampler(BaseSampler):
    """A `NeighborSampler` as PyG's loaders call it. As with PyG's own, `torch.manual_seed` fixes the draws.

    check_negatives, exclude: as in `NeighborSampler.sample_links`.
    """

    def __init__(self, sampler: NeighborSampler, *, check_negatives: bool = False, exclude: Exclude = False) -> None:
        self.sampler = sampler
        self._plan = plan_of(sampler)
        self._check_negatives = check_negatives
        self._exclude = exclude

    @property
    def num_neighbors(self) -> Any:
        """The fanouts: a list, or with several relations a list for each."""
        if self._plan.store.by_type:
            return self._plan.fanouts
        return next(iter(self._plan.fanouts.values()))

    def sample_from_nodes(self, index: NodeSamplerInput, **_: object) -> SamplerOutput | HeteroSamplerOutput:
        """Samples around the seeds of a `NodeLoader`."""
        node_type = self._plan.store.node_type(index.input_type)
        seeds = NodeSeeds(as_numbers(index.node, node_type.num_nodes), index.input_id, _times(index.time))
        return self._output(NodeSampler(self._plan, node_type.name), seeds)

    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> SamplerOutput | HeteroSamplerOutput:
        """Samples around the links of a `LinkLoader`, and around their negatives."""
        relation = self._plan.store.relation(index.input_type)
        src = as_numbers(index.row, relation.src.num_nodes)
        dst = as_numbers(index.col, relation.dst.num_nodes)
        labels = None if index.label is None else as_array(index.label)
        options = negative_options(neg_sampling, None)
        options = replace(options, check_negatives=self._check_negatives, exclude=self._exclude)
        seeds = LinkSeeds(src, dst, index.input_id, labels, _times(index.time))
        return self._output(LinkSampler(self._plan, [relation.key], options), seeds)

    def _output(self, sampler: Sampler[Any], seeds: Any) -> SamplerOutput | HeteroSamplerOutput:
        with self._plan.reader.together():
            return to_output(sampler.sample(seeds, draw_seed()), self._plan.store.by_type, by_position=False)

    def attach_edge_data(self, data: Data | HeteroData) -> Data | HeteroData:
        """A `transform` for PyG's loaders: adds `edge_weight`, the edge data, and `num_nodes` for featureless types."""
        part = partial(part_of, data, by_type=self._plan.store.by_type)
        for node_type in self._plan.store.node_types:
            part(node_type).num_nodes = len(part(node_type).n_id)
        for key, layout in self._plan.relations.layouts.items():
            columns = edge_columns(layout)
            if not columns:
                continue
            edges = part(key)
            src, dst = edges.edge_index
            nodes = part(layout.rows.name).n_id[dst if self._plan.inward else src]
            positions = _positions(layout, nodes, edges)
            values = {name: tensor_if_array(take(column, positions)) for name, column in columns.items()}
            make_lists(columns, values)
            fill(edges, values)
        return data


def _times(times: torch.Tensor | None) -> Array | None:
    if times is None:
        return None
    return as_times(times)


def _positions(layout: LayoutStore, nodes: torch.Tensor, edges: Any) -> Array:
    """Where a batch's edges lie in the file. Each is looked up by its id, in the row of its node."""
    if layout.edge_ids is None:
        raise UsageError(
            f"edge data is found by edge id here, and {layout.relation_name!r} has none; use gformat's own loaders"
        )
    rows = locate(layout, as_numbers(nodes, layout.rows.num_nodes))
    offsets = rows.find(layout.edge_ids, as_array(edges.e_id), ordered=False)
    if (offsets < 0).any():
        raise UsageError("the batch has an edge that is not in the graph; attach edge data before other transforms")
    return rows.positions(np.arange(len(offsets)), offsets)
