"""The fields of a batch under PyG's names, which data goes into them, and the objects that hold them."""

from __future__ import annotations

import importlib.util
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

import torch

from gformat._store.columns import StoredColumn
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError

WEIGHTS = "edge_weight"
_OF_NODES = {"batch", "batch_size", "seed_time", "src_index", "dst_pos_index", "dst_neg_index"}
_OF_EDGES = {"edge_index", "edge_label_index"}
_COUNTS = {"num_nodes", "num_sampled_nodes", "num_sampled_edges"}
RESERVED = {"input_id", *_OF_NODES, *_OF_EDGES, *_COUNTS}

Fields = dict[Any, dict[str, Any]]  # by node type or relation; under None, those of the whole graph


class TensorBatch(dict[Any, Any]):
    """What a loader yields without PyG: a dict whose keys are attributes too; with several types, a dict of such."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the batch has no {name!r}; it has {list(self)}") from None

    def _apply(self, function: Callable[[Any], Any]) -> TensorBatch:
        result = TensorBatch(self)
        for key, value in self.items():
            if isinstance(value, (torch.Tensor, TensorBatch)):
                result[key] = function(value)
        return result

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> TensorBatch:
        """A batch with all tensors on the device."""
        return self._apply(lambda value: value.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> TensorBatch:
        """A batch with all tensors in pinned memory."""
        return self._apply(lambda value: value.pin_memory())


def has_pyg() -> bool:
    return importlib.util.find_spec("torch_geometric") is not None


def assemble(fields: Fields, by_type: bool, pyg: bool) -> Any:
    """A `Data`, a `HeteroData` or a `TensorBatch`, without the fields that are None."""
    batch: Any = TensorBatch()
    if pyg:
        from torch_geometric.data import Data, HeteroData

        batch = HeteroData() if by_type else Data()
    for key, values in fields.items():
        store = batch
        if by_type and key is not None:
            store = _part_of(batch, key)
        for name, value in values.items():
            if value is not None:
                store[name] = value
    return batch


def _part_of(batch: Any, key: str | RelationKey) -> Any:
    """The part for a node type or relation, which is added if it is missing."""
    if isinstance(batch, TensorBatch):
        return batch.setdefault(key, TensorBatch())
    return batch[key]


def edge_columns(layout: LayoutStore) -> dict[str, StoredColumn]:
    """The edge data, and the weights under PyG's name for them."""
    columns = dict(layout.data)
    if layout.weights is not None:
        columns.setdefault(WEIGHTS, layout.weights)
    return columns


class Selection:
    """The names of the data to gather, by node type and by relation. `node_data` and `edge_data` are the options."""

    def __init__(
        self, store: Store, layouts: Mapping[RelationKey, LayoutStore], node_data: Any, edge_data: Any
    ) -> None:
        of_nodes = {name: list(node_type.data) for name, node_type in store.node_types.items()}
        of_edges = {key: list(layout.data) for key, layout in layouts.items()}
        for key, layout in layouts.items():
            if layout.weights is not None:
                of_edges[key].append(WEIGHTS)
        self.nodes: dict[str, list[str]] = _chosen("node_data", node_data, of_nodes)
        self.edges: dict[RelationKey, list[str]] = _chosen("edge_data", edge_data, of_edges)

    def refuse_clashes(self, by_type: bool, reserved: Container[str] = RESERVED) -> None:
        """Without types, node data and edge data share one namespace."""
        groups = [*self.nodes.values(), *self.edges.values()]
        if not by_type:
            groups = [[name for group in groups for name in group]]
        for names in groups:
            refuse_clashes(names, reserved)


def refuse_clashes(names: Iterable[str], reserved: Container[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 or name in reserved:
            raise UsageError(
                f"the name {name!r} would stand for two things in a batch; "
                "leave it out of the lists `node_data` and `edge_data`"
            )


def _chosen(option: str, wanted: Any, stored: dict[Any, list[str]]) -> dict[Any, list[str]]:
    """`wanted` is None for all, a list of names, or such lists by type."""
    if wanted is None:
        return stored
    if isinstance(wanted, Mapping):
        _check_known(option, wanted, stored)
        chosen: dict[Any, list[str]] = {}
        for key, names in stored.items():
            chosen |= _chosen(option, wanted.get(key, ()), {key: names})
        return chosen
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    _check_known(option, wanted, dict.fromkeys(name for names in stored.values() for name in names))
    return {key: [name for name in names if name in wanted] for key, names in stored.items()}


def _check_known(option: str, wanted: Iterable[Any], known: Mapping[Any, object]) -> None:
    for name in wanted:
        if name not in known:
            raise NotFoundError(f"{option} names {name!r}, but the graph has only {list(known)[:50]}")
