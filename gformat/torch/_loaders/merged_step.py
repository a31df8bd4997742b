"""Batches with one list of edges for all relations, as R-GCN and knowledge-graph models take them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._graph.views import store_of
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.sampling._batch import sample_of
from gformat.sampling._links import LinkOptions
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._loaders.batches import RESERVED, WEIGHTS, Fields, assemble, edge_columns, refuse_clashes
from gformat.torch._loaders.file_step import FileStep
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.seeds import NodeSeeds
from gformat.torch._loaders.step import Task, describe, sample_seeds
from gformat.torch._tensors import as_tensor

_RESERVED = {*RESERVED, "n_id", "e_id", "node_type", "edge_type"}


@dataclass
class _LinkEnds:
    link_src: Array | None
    link_dst: Array | None


class MergedStep(FileStep):
    """`node_type` and `edge_type` are places in the graph's `node_types` and `relations`."""

    def __init__(self, sampler: NeighborSampler, options: Options, link_options: LinkOptions | None) -> None:
        if options.subgraph_type == "bidirectional":
            raise UsageError("merge_relations does not go with subgraph_type='bidirectional'")
        super().__init__(sampler, options, link_options)
        of_nodes = {name: each.data for name, each in store_of(sampler.graph).node_types.items()}
        of_edges = {key: edge_columns(route.layout) for key, route in walker_of(sampler).routes.items()}
        self._node_names = _common("node_data", self.selection.nodes, of_nodes, options.node_data is not None)
        self._edge_names = _common("edge_data", self.selection.edges, of_edges, options.edge_data is not None)
        refuse_clashes(self._node_names + self._edge_names, _RESERVED)

    def build(self, fields: Fields) -> Any:
        return assemble(fields, by_type=False, pyg=self._pyg)

    def sample(self, task: Task) -> Fields:
        seeds = task[0]
        batch = sample_seeds(self.sampler, task, self.link_options)
        merged = batch.merged()
        # The nodes come type by type. Turning them round brings the seeds' type to the front, where scripts expect it.
        node_types = list(self.sampler.graph.node_types)
        first_type = node_types.index(seeds.node_type if isinstance(seeds, NodeSeeds) else seeds.relation[0])
        turn = int(merged.node_types.searchsorted(first_type))
        by_type = sample_of(batch).nodes
        node_types = [name for name in node_types[first_type:] + node_types[:first_type] if name in by_type]

        def turned(places: Array | None) -> Array | None:
            if places is None or not turn:
                return places
            return (places - turn) % len(merged.nodes)

        arrays = {}
        for name in self._node_names:
            pieces = [self.node_values(each, name, by_type[each].nodes) for each in node_types]
            arrays[name] = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        for name, values in (("n_id", merged.nodes), ("node_type", merged.node_types), ("batch", merged.subgraphs)):
            arrays[name] = None if values is None else np.roll(values, -turn).astype(np.int64, copy=False)
        arrays["edge_index"] = turned(np.stack([merged.src, merged.dst]))
        arrays["edge_type"] = merged.relations.astype(np.int64, copy=False)
        arrays["e_id"] = merged.edge_ids
        for name in self._edge_names:
            is_weights = name == WEIGHTS and name not in merged.edge_data
            arrays[name] = merged.weights if is_weights else merged.edge_data[name]
        fields: dict[str, Any] = {name: as_tensor(each) for name, each in arrays.items() if each is not None}
        fields["num_nodes"] = len(merged.nodes)
        fields["num_sampled_edges"] = merged.num_sampled_edges
        if len(self.sampler.graph.node_types) == 1:  # with several, the nodes are not in the order of the hops
            fields["num_sampled_nodes"] = by_type[node_types[0]].counts
        links = _LinkEnds(turned(merged.link_src), turned(merged.link_dst))
        for about in describe(seeds, links, self.link_options.triplets, self.time_unit).values():
            fields |= about
        return {None: fields}


def _common(
    option: str, chosen: Mapping[Any, list[str]], columns: Mapping[Any, Mapping[str, StoredColumn]], named: bool
) -> list[str]:
    """The data that all types or relations have alike. The rest is left out, and an error if the user `named` it."""
    names = []
    for name in dict.fromkeys(name for each in chosen.values() for name in each):
        found = [each[name] for each in columns.values() if name in each]
        kinds = {(column.dtype, column.row_shape, column.time_unit) for column in found}
        if len(found) == len(columns) and len(kinds) == 1:
            names.append(name)
        elif named:
            raise UsageError(f"{option} names {name!r}, which merge_relations needs everywhere, in one dtype and shape")
    return names
