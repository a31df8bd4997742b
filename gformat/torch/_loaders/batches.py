"""Turns a sample into tensors under PyG's names, and those into a `Data`, `HeteroData` or `TensorBatch`."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

import numpy as np
import torch

from gformat._graph.graph import Graph
from gformat._graph.relations import RelationKey
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._batch import Batch, sample_of
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.sampling._sample import SampledEdges
from gformat.torch._tensors import as_tensor

WEIGHTS = "edge_weight"
_RESERVED = {
    *("n_id", "e_id", "edge_index", "num_nodes", "batch", "batch_size", "input_id", "seed_time"),
    *("num_sampled_nodes", "num_sampled_edges", "edge_label_index", "src_index", "dst_pos_index", "dst_neg_index"),
}

Fields = dict[Any, dict[str, Any]]  # by node type or relation


class TensorBatch(dict[Any, Any]):
    """What a loader yields without PyG: a dict whose keys are attributes too; with several types, a dict of such."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the batch has no {name!r}; it has {list(self)}") from None

    def _apply(self, function: Callable[[Any], Any]) -> TensorBatch:
        kinds = (torch.Tensor, TensorBatch)
        return TensorBatch({key: function(value) if isinstance(value, kinds) else value for key, value in self.items()})

    def to(self, device: Any, non_blocking: bool = False) -> TensorBatch:
        return self._apply(lambda value: value.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> TensorBatch:
        return self._apply(lambda value: value.pin_memory())


def has_pyg() -> bool:
    return importlib.util.find_spec("torch_geometric") is not None


def assemble(fields: Fields, by_type: bool, pyg: bool) -> Any:
    fields = {key: {name: value for name, value in each.items() if value is not None} for key, each in fields.items()}
    merged = {name: value for each in fields.values() for name, value in each.items()}
    if not pyg:
        return TensorBatch({key: TensorBatch(each) for key, each in fields.items()} if by_type else merged)
    from torch_geometric.data import Data, HeteroData

    data = HeteroData() if by_type else Data()
    for store, values in [(data[key], each) for key, each in fields.items()] if by_type else [(data, merged)]:
        for name, value in values.items():
            store[name] = value
    return data


class Selection:
    """The names of the data to gather, by node type and by relation. The weights go by the name `edge_weight`."""

    def __init__(
        self,
        graph: Graph,
        layouts: Mapping[Any, Any],
        node_data: Any,
        edge_data: Any,
        reserved: Container[str] = _RESERVED,
    ) -> None:
        self.nodes = _chosen("node_data", node_data, {name: list(graph[name]._data) for name in graph.node_types})
        stored = {key: [*each.data, *[WEIGHTS] * (each.weights is not None)] for key, each in layouts.items()}
        self.edges = _chosen("edge_data", edge_data, stored)
        groups = [*self.nodes.values(), *self.edges.values()]
        for names in groups if len(groups) > 2 else [[name for group in groups for name in group]]:
            if clash := [name for name in names if name in reserved or names.count(name) > 1]:
                raise UsageError(
                    f"the name {clash[0]!r} would stand for two things in a batch; "
                    "leave it out of the lists `node_data` and `edge_data`"
                )


def _chosen(option: str, wanted: Any, stored: dict[Any, list[str]]) -> dict[Any, list[str]]:
    """`wanted` is None for all, a list of names, or such lists by type."""
    if wanted is None:
        return stored
    if isinstance(wanted, Mapping):
        _check_known(option, wanted, stored)
        return {key: _chosen(option, wanted.get(key, ()), {key: names})[key] for key, names in stored.items()}
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    _check_known(option, wanted, [name for names in stored.values() for name in names])
    return {key: [name for name in names if name in wanted] for key, names in stored.items()}


def _check_known(option: str, wanted: Iterable[Any], known: Iterable[Any]) -> None:
    if unknown := [name for name in wanted if name not in known]:
        raise NotFoundError(f"{option} names {unknown[0]!r}, but the graph has only {list(known)[:50]}")


def gather(
    sampler: NeighborSampler, selection: Selection, batch: Batch, reverses: Mapping[RelationKey, RelationKey] | None
) -> Fields:
    fields: Fields = {}
    for node_type, sampled in sample_of(batch).nodes.items():
        names = selection.nodes[node_type]
        fields[node_type] = {
            **{name: as_tensor(walker_of(sampler).node_data(node_type, name, sampled.nodes)) for name in names},
            "n_id": as_tensor(sampled.nodes),
            "num_nodes": len(sampled.nodes),
            "batch": None if sampled.subgraphs is None else as_tensor(sampled.subgraphs),
            "num_sampled_nodes": sampled.counts,
        }
    edges = {key: _edge_values(each, selection.edges[key]) for key, each in sample_of(batch).edges.items()}
    for key, values in edges.items():
        arrays = values if reverses is None else _both_ways(values, edges[reverses[key]])
        fields[key] = {name: None if each is None else as_tensor(each) for name, each in arrays.items()}
        fields[key]["num_sampled_edges"] = sample_of(batch).edges[key].counts if reverses is None else None
    return fields


def _edge_values(edges: SampledEdges, names: list[str]) -> dict[str, Any]:
    values = {name: edges.weights if name not in edges.layout.data else edges.data[name] for name in names}
    return {"edge_index": edges.ends, **values, "e_id": edges.ids}


def reverse_relations(selection: Selection) -> dict[RelationKey, RelationKey]:
    """For each relation, the one that holds its reverses: `rev_NAME` where that is sampled, and else itself."""
    reverses = {}
    for key, names in selection.edges.items():
        src, name, dst = key
        partners = [(dst, f"rev_{name}", src), (dst, name[4:], src)][: 1 + name.startswith("rev_")]
        reverse = reverses[key] = next((other for other in partners if other in selection.edges), key)
        if reverse == key and src != dst:
            raise UsageError(f"bidirectional needs {partners[0]} to be sampled too; --undirected adds it")
        if set(names) != set(selection.edges[reverse]):
            raise UsageError(f"bidirectional needs the same edge data of {key} and {reverse}; see `edge_data`")
    return reverses


def _both_ways(own: dict[str, Any], reverse: dict[str, Any]) -> dict[str, Any]:
    """One edge per pair of nodes. An added reverse has the id and data of the edge that it mirrors."""
    both = np.concatenate([own["edge_index"], reverse["edge_index"][::-1]], axis=1)
    first = np.unique(both[1] * (both.max(initial=0) + 1) + both[0], return_index=True)[1]
    names = [name for name in own if name != "edge_index" and own[name] is not None and reverse[name] is not None]
    values = {name: np.concatenate([own[name], reverse[name]])[first] for name in names}
    return {"edge_index": np.ascontiguousarray(both[:, first]), **values}
