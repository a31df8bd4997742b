"""Batches of a `Data` or `HeteroData`, whose features stay where they are."""

from __future__ import annotations

from typing import Any

from torch_geometric.data import HeteroData

from gformat._graph.views import store_of
from gformat.errors import UsageError
from gformat.sampling._links import LinkOptions
from gformat.sampling._neighbors import NeighborSampler
from gformat.torch._loaders.batches import Fields
from gformat.torch._loaders.bidirectional import find_reverses
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.seeds import LinkSeeds
from gformat.torch._loaders.step import Step, Task
from gformat.torch._pyg.batches import build_batch, through_sampler_output


class DataStep(Step):
    """Where a file's batches differ from PyG's for the sake of earlier programs, these are as PyG's."""

    def __init__(self, data: Any, sampler: NeighborSampler, options: Options, link_options: LinkOptions | None) -> None:
        super().__init__(sampler, options, link_options)
        self.data = data
        self._by_type = isinstance(data, HeteroData)
        self._counts_hops = options.subgraph_type == "directional"
        self._transform_output = options.transform_sampler_output
        self.builds_in_workers = options.filter_per_worker or (options.filter_per_worker is None and not data.is_cuda)
        if options.subgraph_type == "bidirectional":
            relations = store_of(sampler.graph).relations
            self._reverses = find_reverses({key: [] for key in relations}, relations, with_ids=not self._by_type)

    def follow(self, data: Any) -> None:
        if isinstance(data, HeteroData) != self._by_type or not hasattr(data, "stores"):
            raise UsageError(f"the loader was made with a {type(self.data).__name__}; make a new one")
        self.data = data

    def sample(self, task: Task) -> Fields:
        seeds = task.seeds
        fields = super().sample(task)
        for each in fields.values():
            if isinstance(seeds, LinkSeeds) and each.get("batch") is not None:
                each["batch"] %= max(len(seeds.src), 1)  # a negative counts to the link that it was drawn for
            if not self._counts_hops:
                each.pop("num_sampled_nodes", None)
                each.pop("num_sampled_edges", None)
        return fields

    def build(self, fields: Fields) -> Any:
        if self._transform_output is not None:
            fields = through_sampler_output(fields, self._by_type, self._transform_output)
        return build_batch(self.data, fields, self.allocate)
