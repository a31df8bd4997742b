"""The one way from a sample to a batch, for every sampler and source."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import from_numpy
from torch.utils.data import get_worker_info

from gformat._runtime.allocation import Recycler
from gformat._runtime.arrays import Array
from gformat.sampling._reader import Allocate
from gformat.sampling._sample import Sample, Sampler
from gformat.torch._loaders.containers import fill, part_of, values_of
from gformat.torch._loaders.device import Transfer
from gformat.torch._loaders.source import Source
from gformat.torch._tensors import tensor_if_array


class BatchMaker:
    """All that a worker needs. It has nothing that grows with the inputs.

    transform_output: PyG's `transform_sampler_output`.
    """

    def __init__(
        self,
        sampler: Sampler[Any],
        source: Source,
        transform_output: Callable[[Any], Any] | None,
        transfer: Transfer | None,
    ) -> None:
        self.sampler = sampler
        self.source = source
        self.transfer = transfer
        self._transform_output = transform_output
        self._recycler = Recycler()

    def make_batch(self, sample: Sample) -> Any:
        """Does what PyG's `filter_fn` does, but for `transform`. It adds the sampler's fields in PyG's order too."""
        if self._transform_output is not None:
            sample = self.as_sample(self._transform_output(self.as_output(sample)))
        source = self.source
        allocate = self.allocator()
        batch = source.empty_batch()
        by_type = source.by_type

        of_nodes = []
        for node_type, nodes in sample.nodes.items():
            part = values_of(part_of(batch, node_type, by_type))
            fill(part, source.node_values(node_type, nodes, allocate))
            of_nodes.append((part, nodes))
        of_edges = []
        for key, edges in sample.edges.items():
            part = values_of(part_of(batch, key, by_type))
            size = len(sample.nodes[key[0]].nodes), len(sample.nodes[key[2]].nodes)
            if not edges.edge_index.flags.c_contiguous:
                edges = edges._replace(edge_index=self._copied(edges.edge_index))
            fill(part, source.edge_values(key, edges, size, allocate))
            of_edges.append((part, edges))

        for part, nodes in of_nodes:
            if "n_id" not in part:  # data of that name replaces the numbers
                part["n_id"] = from_numpy(nodes.nodes)
        for part, edges in of_edges:
            if edges.ids is not None and "e_id" not in part:
                part["e_id"] = from_numpy(edges.ids)
        for part, nodes in of_nodes:
            counts = nodes.counts if sample.by_hop else None
            fill(part, {"batch": tensor_if_array(nodes.subgraphs), "num_sampled_nodes": counts})
        for part, edges in of_edges:
            fill(part, {"num_sampled_edges": edges.counts if sample.by_hop else None})
        for key, values in self.sampler.describe(tuple(map(tensor_if_array, sample.metadata))).items():
            fill(values_of(part_of(batch, key, by_type)), values)
        return batch

    def allocator(self) -> Allocate:
        if self.transfer is not None and self.transfer.is_cuda and get_worker_info() is None:
            return self.transfer.pinned_empty
        return self._recycler.empty

    def _copied(self, array: Array) -> Array:
        copy = self._recycler.empty(array.shape, array.dtype)
        np.copyto(copy, array)
        return copy

    def as_output(self, sample: Sample) -> Any:
        """As PyG's `SamplerOutput`, for its hooks."""
        from gformat.torch._pyg.outputs import to_output

        return to_output(sample, self.source.by_type, self.source.reads_by_position)

    def as_sample(self, output: Any) -> Sample:
        """The reverse of `as_output`."""
        from gformat.torch._pyg.outputs import from_output

        return from_output(output, self.source.store, self.source.reads_by_position)
