"""Makes a batch from a `Data` or `HeteroData` and a sample of it, as PyG's loaders would."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from gformat.torch._loaders.batches import Fields
from gformat.torch._pyg.adjacency import MATRICES, sampled_matrix
from gformat.torch._pyg.rows import Allocate, select_rows

_KEPT_IF_STORED = ("n_id", "e_id")
# In the order in which PyG adds them, which shows when a batch is printed.
_OF_THE_SAMPLER = (
    *("n_id", "e_id", "batch", "num_sampled_nodes", "num_sampled_edges", "input_id"),
    *("edge_label_index", "edge_label", "edge_label_time", "src_index", "dst_pos_index", "dst_neg_index"),
    *("seed_time", "batch_size"),
)
# What a sampler's output has as `metadata`, for nodes, for pairs and for triplets.
NODE_METADATA = ("input_id", "seed_time")
PAIR_METADATA = ("input_id", "edge_label_index", "edge_label", "edge_label_time")
TRIPLET_METADATA = ("input_id", "src_index", "dst_pos_index", "dst_neg_index", "seed_time")


def build_batch(data: Any, fields: Fields, allocate: Allocate) -> Any:
    """A shallow copy of `data` in which all that is per node or per edge has the sampled rows."""
    batch = copy.copy(data)
    if isinstance(data, HeteroData):
        stores = {key: batch[key] for key in fields}
        sources = dict([*data.node_items(), *data.edge_items()])
    else:
        stores = dict.fromkeys(fields, batch.stores[0])
        sources = dict.fromkeys(fields, data.stores[0])
    for key, sampled in fields.items():
        if key in sources and "n_id" in sampled:
            _take_nodes(data, sources[key], stores[key], sampled["n_id"], allocate)
        if key in sources and "edge_index" in sampled:
            src_type, _, dst_type = key
            size = len(fields[src_type]["n_id"]), len(fields[dst_type]["n_id"])
            _take_edges(data, sources[key], stores[key], sampled, size, allocate)
    # The sampler's fields replace what the data has under their names. A None deletes it.
    for name in _OF_THE_SAMPLER:
        for key, sampled in fields.items():
            is_kept = name in _KEPT_IF_STORED and name in stores[key]
            if name in sampled and not is_kept:
                stores[key][name] = sampled[name]
    return batch


def _take_nodes(data: Any, source: Any, target: Any, nodes: torch.Tensor, allocate: Allocate) -> None:
    for name, value in source.items():
        if name == "num_nodes":
            target.num_nodes = len(nodes)
        elif name not in ("edge_index", *MATRICES) and source.is_node_attr(name):
            target[name] = select_rows(value, nodes, data.__cat_dim__(name, value, source), allocate)


def _take_edges(
    data: Any, source: Any, target: Any, sampled: Mapping[str, Any], size: tuple[int, int], allocate: Allocate
) -> None:
    ends = sampled["edge_index"]
    ids = sampled.get("e_id")
    for name, value in source.items():
        if name == "edge_index":
            target.edge_index = ends.to(value.device)
        elif name in MATRICES:
            target[name] = sampled_matrix(name, value, ends, ids, size)
        elif not source.is_edge_attr(name):
            continue
        elif ids is None:
            del target[name]
        else:
            target[name] = select_rows(value, ids, data.__cat_dim__(name, value, source), allocate)


def through_sampler_output(fields: Fields, by_type: bool, transform: Callable[[Any], Any]) -> Fields:
    """Applies PyG's `transform_sampler_output`."""
    nodes = {key: each for key, each in fields.items() if "n_id" in each}
    edges = {key: each for key, each in fields.items() if "edge_index" in each}
    about = {name: value for each in fields.values() for name, value in each.items()}
    metadata_names: tuple[str, ...] = NODE_METADATA
    if "src_index" in about:
        metadata_names = TRIPLET_METADATA
    elif "edge_label_index" in about:
        metadata_names = PAIR_METADATA
    # For each attribute of the output: the fields that hold it, and its name there.
    places = {
        "node": (nodes, "n_id"),
        "batch": (nodes, "batch"),
        "num_sampled_nodes": (nodes, "num_sampled_nodes"),
        "edge": (edges, "e_id"),
        "num_sampled_edges": (edges, "num_sampled_edges"),
        "row": (edges, "row"),
        "col": (edges, "col"),
    }
    for each in edges.values():
        each["row"], each["col"] = each["edge_index"]
    values = {attribute: _collect(owners, name, by_type) for attribute, (owners, name) in places.items()}
    kind = HeteroSamplerOutput if by_type else SamplerOutput
    output = transform(kind(**values, metadata=tuple(about.get(name) for name in metadata_names)))
    for attribute, (owners, name) in places.items():
        _spread(owners, name, getattr(output, attribute), by_type)
    for each in edges.values():
        each["edge_index"] = torch.stack([each.pop("row"), each.pop("col")])
    for name, value in zip(metadata_names, output.metadata):
        _spread({key: each for key, each in fields.items() if name in each}, name, value, by_type=False)
    return fields


def _collect(owners: Fields, name: str, by_type: bool) -> Any:
    values = {key: each[name] for key, each in owners.items() if each.get(name) is not None}
    if not values:
        return None
    if by_type:
        return values
    return next(iter(values.values()))


def _spread(owners: Fields, name: str, value: Any, by_type: bool) -> None:
    for key, each in owners.items():
        if by_type and value is not None:
            each[name] = value.get(key)
        else:
            each[name] = value
