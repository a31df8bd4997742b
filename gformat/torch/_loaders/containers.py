"""The objects that hold a batch: PyG's, or a plain one where PyG is not installed.

Copying PyG's objects and setting their attributes takes longer than all else in a small batch. So this module reaches
for the dicts behind them. Every saved data set pickles those, which keeps their names stable.
"""

from __future__ import annotations

import copy
import importlib.util
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch

from gformat.sampling._sample import Fields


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


def batch_class(by_type: bool) -> Callable[[], Any]:
    if not has_pyg():
        return TensorBatch
    from torch_geometric.data import Data, HeteroData

    return HeteroData if by_type else Data


def part_of(batch: Any, key: Any, by_type: bool) -> Any:
    """The mapping for a node type, a relation, or with None the whole graph. One that is missing is added."""
    is_whole = key is None or not by_type
    if isinstance(batch, TensorBatch):
        return batch if is_whole else batch.setdefault(key, TensorBatch())
    fields = batch.__dict__
    if is_whole:
        return fields["_store" if "_store" in fields else "_global_store"]
    if isinstance(key, str):
        return batch.get_node_store(key)
    known = fields["_edge_store_dict"]
    return known[key] if key in known else batch.get_edge_store(*key)


def values_of(part: Any) -> dict[str, Any]:
    """The dict behind a part of a new batch."""
    return part.__dict__.get("_mapping", part)


def shallow_copy(batch: Any) -> Any:
    """As `copy.copy`, which gives a `Data` new stores with the same values."""
    if isinstance(batch, TensorBatch):
        return TensorBatch(
            {key: TensorBatch(each) if type(each) is TensorBatch else each for key, each in batch.items()}
        )
    kind: Any = type(batch)
    copier = getattr(kind, "__copy__", None)
    if getattr(copier, "__qualname__", None) not in ("Data.__copy__", "HeteroData.__copy__"):
        return copy.copy(batch)
    result = kind.__new__(kind)
    parent = weakref.ref(result)
    fields = result.__dict__
    fields.update(batch.__dict__)
    if "_store" in fields:
        fields["_store"] = _copied_store(fields["_store"], parent)
        return result
    fields["_global_store"] = _copied_store(fields["_global_store"], parent)
    for name in ("_node_store_dict", "_edge_store_dict"):
        fields[name] = {key: _copied_store(store, parent) for key, store in fields[name].items()}
    return result


def _copied_store(store: Any, parent: weakref.ref[Any]) -> Any:
    result = object.__new__(type(store))
    fields = result.__dict__
    fields.update(store.__dict__)
    fields["_mapping"] = fields["_mapping"].copy()
    fields["_parent"] = parent
    fields.pop("_cached_attr", None)
    return result


def fill(part: Any, values: Mapping[str, Any]) -> None:
    """A None removes what is there."""
    for name, value in values.items():
        if value is not None:
            part[name] = value
        elif name in part:
            del part[name]


def filled(batch: Any, fields: Fields, by_type: bool) -> Any:
    for key, values in fields.items():
        fill(part_of(batch, key, by_type), values)
    return batch
