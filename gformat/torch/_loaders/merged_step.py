"""Batches with one list of edges for all relations, as R-GCN and knowledge-graph models take them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError
from gformat.sampling._batch import sample_of
from gformat.sampling._links import LinkOptions
from gformat.sampling._merged import MergedBatch
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._loaders.batches import RESERVED, WEIGHTS, Fields, assemble, edge_columns, refuse_clashes
from gformat.torch._loaders.file_step import FileStep, NodeRequest
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.seeds import LinkEnds
from gformat.torch._loaders.step import Task, describe, sample_seeds
from gformat.torch._tensors import optional_tensor

_RESERVED = {*RESERVED, "n_id", "e_id", "node_type", "edge_type"}


class _Rotation:
    """A merged batch has its nodes type by type. This moves the seeds' type to the front, where scripts expect it."""

    def __init__(self, merged: MergedBatch, node_types: list[str], seed_type: str) -> None:
        first = node_types.index(seed_type)
        self.node_types = node_types[first:] + node_types[:first]
        self._shift = int(merged.node_types.searchsorted(first))
        self._num_nodes = len(merged.nodes)

    def of_values(self, values: Array | None) -> Array | None:
        """An array with an entry for each node, in the new order."""
        if values is None:
            return None
        return np.roll(values, -self._shift).astype(np.int64, copy=False)

    def of_places(self, places: Array) -> Array:
        """Where the nodes at some places have gone."""
        if not self._shift:
            return places
        return (places - self._shift) % self._num_nodes


class MergedStep(FileStep):
    """`node_type` and `edge_type` are places in the graph's `node_types` and `relations`."""

    def __init__(self, sampler: NeighborSampler, options: Options, link_options: LinkOptions | None) -> None:
        if options.subgraph_type == "bidirectional":
            raise UsageError("merge_relations does not go with subgraph_type='bidirectional'")
        super().__init__(sampler, options, link_options)
        walker = walker_of(sampler)
        of_nodes = {name: each.data for name, each in walker.store.node_types.items()}
        of_edges = {key: edge_columns(route.layout) for key, route in walker.routes.items()}
        self._node_names = _common("node_data", self.selection.nodes, of_nodes, options.node_data is not None)
        self._edge_names = _common("edge_data", self.selection.edges, of_edges, options.edge_data is not None)
        self.selection.nodes = dict.fromkeys(of_nodes, self._node_names)
        self.selection.edges = dict.fromkeys(of_edges, self._edge_names)
        refuse_clashes(self._node_names + self._edge_names, _RESERVED)

    def build(self, fields: Fields) -> Any:
        return assemble(fields, by_type=False, pyg=self._pyg)

    def sample(self, task: Task) -> Fields:
        batch = sample_seeds(self.sampler, task, self.link_options)
        merged = batch.merged()
        by_type = sample_of(batch).nodes
        rotation = _Rotation(merged, list(by_type), task.seeds.node_type)
        nodes = {node_type: by_type[node_type].nodes for node_type in rotation.node_types}
        fields: dict[str, Any] = {name: NodeRequest(name, nodes) for name in self._node_names}
        arrays = _node_arrays(merged, rotation) | self._edge_arrays(merged, rotation)
        fields |= {name: optional_tensor(each) for name, each in arrays.items()}
        fields["num_nodes"] = len(merged.nodes)
        fields["num_sampled_edges"] = merged.num_sampled_edges
        if len(by_type) == 1:  # with several types, the nodes are not in the order of the hops
            fields["num_sampled_nodes"] = by_type[task.seeds.node_type].counts
        ends = None
        if merged.link_src is not None and merged.link_dst is not None:
            ends = LinkEnds(rotation.of_places(merged.link_src), rotation.of_places(merged.link_dst))
        for about in describe(task.seeds, ends, self.link_options.triplets, self.time_unit).values():
            fields |= about
        return {None: fields}

    def _edge_arrays(self, merged: MergedBatch, rotation: _Rotation) -> dict[str, Array | None]:
        arrays = {
            "edge_index": rotation.of_places(np.stack([merged.src, merged.dst])),
            "edge_type": merged.relations.astype(np.int64, copy=False),
            "e_id": merged.edge_ids,
        }
        for name in self._edge_names:
            if name == WEIGHTS and name not in merged.edge_data:
                arrays[name] = merged.weights
            else:
                arrays[name] = self._in_batch_unit(self._any_edge_column(name), merged.edge_data[name])
        return arrays

    def _any_edge_column(self, name: str) -> StoredColumn:
        """All relations have the data alike."""
        route = next(iter(walker_of(self.sampler).routes.values()))
        return route.layout.data[name]


def _node_arrays(merged: MergedBatch, rotation: _Rotation) -> dict[str, Array | None]:
    return {
        "n_id": rotation.of_values(merged.nodes),
        "node_type": rotation.of_values(merged.node_types),
        "batch": rotation.of_values(merged.subgraphs),
    }


def _common(
    option: str, chosen: Mapping[Any, list[str]], columns: Mapping[Any, Mapping[str, StoredColumn]], named: bool
) -> list[str]:
    """The data that all types or relations have alike. The rest is left out, and an error if the user `named` it."""
    names = []
    for name in dict.fromkeys(name for each in chosen.values() for name in each):
        found = [each[name] for each in columns.values() if name in each]
        kinds = {(column.dtype, column.row_shape, column.time_unit, column.labels) for column in found}
        if len(found) == len(columns) and len(kinds) == 1:
            names.append(name)
        elif named:
            raise UsageError(
                f"{option} names {name!r}, which merge_relations needs everywhere, with one dtype, shape, unit and "
                "list of labels"
            )
    return names
