"""Makes PyG's `Batch` of attributes that are joined already, with all that PyG needs to take it apart again."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData

from gformat._rows.graph_kernels import repeat_numbers
from gformat._runtime.arrays import Array
from gformat.torch._loaders.containers import part_of, shallow_copy


@dataclass(slots=True)
class Joined:
    """What some graphs have in one of PyG's stores. The endpoints in `edge_index` are numbered as in the batch."""

    values: dict[str, Any]
    slices: dict[str, torch.Tensor]  # where each graph's share of each value starts
    ptr: Array | None = None  # in a store of nodes, where each graph's nodes start
    tells_count: bool = False  # whether it gets `num_nodes`


# By node type and relation. None, which is always there, stands for the whole graph, and in a `Data` for all.
Stores = Mapping[Any, Joined]


@lru_cache
def _empty_batch(keys: tuple[Any, ...], is_typed: bool) -> Any:
    """To be copied, since PyG takes longer to make a batch than a kernel takes to fill it."""
    batch = Batch(_base_cls=HeteroData if is_typed else Data)
    for key in keys:
        part_of(batch, key, is_typed)
    return batch


def make_batch(stores: Stores, count: int, is_typed: bool, follow_batch: Collection[str]) -> Any:
    batch = shallow_copy(_empty_batch(tuple(stores), is_typed))
    all_slices: dict[Any, Any] = {}
    all_shifts: dict[Any, Any] = {}
    for key, joined in stores.items():
        values = joined.values
        shifts = dict.fromkeys(joined.slices)
        if "edge_index" in values:
            shifts["edge_index"] = _shifts(stores, key)
        for name in follow_batch:
            if name in joined.slices:
                values[f"{name}_batch"] = _graph_of_rows(joined.slices[name].numpy())
                values[f"{name}_ptr"] = joined.slices[name].clone()
        own = vars(part_of(batch, key, is_typed))
        if joined.ptr is not None:
            if joined.tells_count:
                own["_num_nodes"] = np.diff(joined.ptr).tolist()
                values["num_nodes"] = int(joined.ptr[-1])
            values["batch"] = _graph_of_rows(joined.ptr)
            values["ptr"] = torch.from_numpy(joined.ptr.copy())
        own["_mapping"] = values
        if key is None:
            all_slices |= joined.slices
            all_shifts |= shifts
            own.update(_num_graphs=count, _slice_dict=all_slices, _inc_dict=all_shifts)
        else:
            all_slices[key] = joined.slices
            all_shifts[key] = shifts
    return batch


def _shifts(stores: Stores, relation: Any) -> torch.Tensor:
    """What was added to the endpoints of each graph."""
    if relation is None:
        return torch.from_numpy(stores[None].ptr[:-1])  # type: ignore[index]
    ptrs: Any = [stores[relation[0]].ptr, stores[relation[2]].ptr]
    return torch.from_numpy(np.stack(ptrs, axis=1)[:-1, :, None])


def _graph_of_rows(ptr: Array) -> torch.Tensor:
    graphs = np.empty(ptr[-1], np.int64)
    repeat_numbers(ptr, graphs)
    return torch.from_numpy(graphs)


def make_graph(stores: Stores, is_typed: bool) -> Any:
    """The `Data` or `HeteroData` of stores that hold a single graph."""
    graph = HeteroData() if is_typed else Data()
    for key, joined in stores.items():
        part = part_of(graph, key, is_typed)
        for name, value in joined.values.items():
            part[name] = value[0] if isinstance(value, list) else value
        if joined.ptr is not None and joined.tells_count:
            part["num_nodes"] = int(joined.ptr[-1])
    return graph
