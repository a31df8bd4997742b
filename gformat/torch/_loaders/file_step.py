"""Batches of a graph in a file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from gformat._graph.graph import Graph
from gformat._graph.views import store_of
from gformat._rows.planning import is_mapped
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._links import LinkOptions
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.sampling._sample import SampledEdges, SampledNodes
from gformat.sampling._times import in_unit
from gformat.torch._loaders.batches import Fields, Selection, assemble, edge_columns, has_pyg, refuse_clashes
from gformat.torch._loaders.bidirectional import EdgeValues, find_reverses
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.step import Step
from gformat.torch._pyg.attachments import Attachments, is_typed
from gformat.torch._tensors import as_tensor


class LoaderGraph(Graph):
    """A loader's `data`: its graph, which also gives all of some node data as a tensor, as PyG's `data.x` does."""

    def __init__(self, graph: Graph) -> None:
        vars(self).update(vars(graph))

    def __reduce__(self) -> tuple[Any, ...]:
        return LoaderGraph, (Graph(store_of(self)),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and store_of(other) is store_of(self)

    def __hash__(self) -> int:
        return hash(store_of(self))

    def __getattr__(self, name: str) -> torch.Tensor:
        if name.startswith("_") or len(self.node_types) > 1 or name not in self.node_data:
            raise AttributeError(f"the graph has no attribute or node data named {name!r}")
        return as_tensor(self.node_data[name][:])

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"batches come from the file, so setting {name!r} would not change them; "
            "use `transform`, gformat.update, or a loader over to_pyg(graph)"
        )


@dataclass(frozen=True)
class NodeRequest:
    """Stands in the fields for rows of node data until they are read. With several types, these follow each other."""

    name: str
    nodes: Mapping[str, Array]  # by node type


class FileStep(Step):
    """It pickles by path."""

    def __init__(self, sampler: NeighborSampler, options: Options, link_options: LinkOptions | None) -> None:
        super().__init__(sampler, options, link_options)
        if options.transform_sampler_output is not None:
            raise UsageError("transform_sampler_output needs a Data or HeteroData; for a file, see transform")
        store = store_of(sampler.graph)
        layouts = {key: route.layout for key, route in walker_of(sampler).routes.items()}
        self.data = LoaderGraph(sampler.graph)
        self.selection = Selection(store, layouts, options.node_data, options.edge_data)
        self._by_type = is_typed(store)
        self._pyg = has_pyg()
        self._time_attr = options.time_attr
        self._attachments = Attachments(store)
        self._refuse_clashes()
        if options.subgraph_type == "bidirectional":
            self._reverses = find_reverses(self.selection.edges, store.relations, with_ids=True)

    def _refuse_clashes(self) -> None:
        """As in PyG, node data named `n_id` takes the place of the node numbers, and likewise `e_id`."""
        self.selection.refuse_clashes(self._by_type)
        for names in self.selection.nodes.values():
            refuse_clashes(names, ["e_id"])
        for names in self.selection.edges.values():
            refuse_clashes(names, ["n_id"])

    def columns(self) -> list[StoredColumn]:
        walker = walker_of(self.sampler)
        columns = walker.columns()
        for node_type, names in self.selection.nodes.items():
            columns += [walker.store.node_types[node_type].data[name] for name in names]
        for key, names in self.selection.edges.items():
            stored = edge_columns(walker.routes[key].layout)
            columns += [stored[name] for name in names]
        return columns

    def follow(self, data: Any) -> None:
        if data != self.data:
            raise UsageError("a loader keeps the file that it was made with; make a new one")

    def build(self, fields: Fields) -> Any:
        return assemble(self._attachments.add_to(fields), self._by_type, self._pyg)

    def _in_batch_unit(self, column: StoredColumn, values: Array) -> Array:
        """All times that the sampler compares count in one unit, so that a model can subtract them."""
        if column.name != self._time_attr or column.time_unit is None or self.time_unit is None:
            return values
        return in_unit(values, column.time_unit, self.time_unit)

    def gather(self, fields: Fields, mapped_only: bool = False) -> Fields:
        for values in fields.values():
            requests = [value for value in values.values() if isinstance(value, NodeRequest)]
            if mapped_only:
                requests = list(filter(self._is_mapped, requests))
            values.update({request.name: self._read(request) for request in requests})
        return fields

    def _node_column(self, node_type: str, name: str) -> StoredColumn:
        return store_of(self.sampler.graph).node_types[node_type].data[name]

    def _is_mapped(self, request: NodeRequest) -> bool:
        return all(is_mapped(self._node_column(node_type, request.name).stored) for node_type in request.nodes)

    def _read(self, request: NodeRequest) -> torch.Tensor:
        pieces = []
        for node_type, nodes in request.nodes.items():
            values = walker_of(self.sampler).node_data(node_type, request.name, nodes, self.allocate)
            pieces.append(self._in_batch_unit(self._node_column(node_type, request.name), values))
        if len(pieces) == 1:  # features are large, so it is not copied
            return as_tensor(pieces[0])
        return as_tensor(np.concatenate(pieces))

    def _node_fields(self, node_type: str, nodes: SampledNodes) -> dict[str, Any]:
        names = self.selection.nodes[node_type]
        data = {name: NodeRequest(name, {node_type: nodes.nodes}) for name in names}
        return {**data, **super()._node_fields(node_type, nodes), **data}

    def _edge_values(self, key: RelationKey, edges: SampledEdges) -> EdgeValues:
        values: EdgeValues = {"edge_index": edges.ends}
        for name in self.selection.edges[key]:
            if name in edges.layout.data:
                values[name] = self._in_batch_unit(edges.layout.data[name], edges.data[name])
            else:
                values[name] = edges.weights
        values.setdefault("e_id", edges.ids)
        return values
