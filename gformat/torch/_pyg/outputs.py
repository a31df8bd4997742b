"""A `Sample` as PyG's `SamplerOutput` or `HeteroSamplerOutput`, and back.

Its `edge` is what the edges' data is found by: their ids, or `by_position` their positions in the file.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from gformat._runtime.arrays import as_array, as_numbers
from gformat._store.store import Store
from gformat.sampling._sample import Sample, SampledEdges, SampledNodes
from gformat.torch._tensors import tensor_if_array


def to_output(sample: Sample, by_type: bool, by_position: bool) -> SamplerOutput | HeteroSamplerOutput:
    def field(values: Mapping[Any, Any]) -> Any:
        """PyG takes None, and no empty dict, for what no type has."""
        given = {key: tensor_if_array(value) for key, value in values.items() if value is not None}
        if by_type and (given or not values):
            return given
        return next(iter(given.values()), None)

    nodes = sample.nodes.items()
    edges = list(sample.edges.items())
    output = (HeteroSamplerOutput if by_type else SamplerOutput)(
        node=field({key: each.nodes for key, each in nodes}),
        row=field({key: each.edge_index[0] for key, each in edges}),
        col=field({key: each.edge_index[1] for key, each in edges}),
        edge=field({key: each.positions if by_position else each.ids for key, each in edges}),
        batch=field({key: each.subgraphs for key, each in nodes}),
        metadata=tuple(map(tensor_if_array, sample.metadata)),
    )
    if sample.by_hop:
        output.num_sampled_nodes = field({key: each.counts for key, each in nodes})
        output.num_sampled_edges = field({key: each.counts for key, each in edges})
    return output


def from_output(output: SamplerOutput | HeteroSamplerOutput, store: Store, by_position: bool) -> Sample:
    """It checks the numbers that rows are read by, since the user's code may have changed them."""

    def field(name: str, key: Any, default: Any = None) -> Any:
        value = getattr(output, name)
        if isinstance(value, Mapping):
            return value.get(key, default)
        return value

    nothing = np.zeros(0, np.int64)
    nodes = {}
    for name, node_type in store.node_types.items():
        numbers = as_numbers(field("node", name, nothing), node_type.num_nodes)
        nodes[name] = SampledNodes(numbers, field("num_sampled_nodes", name), field("batch", name))
    edges = {}
    for key, relation in store.relations.items():
        edge_index = np.stack([as_array(field(name, key, nothing)) for name in ("row", "col")])
        edges[key] = SampledEdges(edge_index, counts=field("num_sampled_edges", key))
        edge = field("edge", key)
        if edge is not None and by_position:
            edges[key] = edges[key]._replace(positions=as_numbers(edge, relation.num_edges, "edge"))
        elif edge is not None:
            edges[key] = edges[key]._replace(ids=as_array(edge))
    return Sample(nodes, edges, by_hop=True, metadata=output.metadata)
