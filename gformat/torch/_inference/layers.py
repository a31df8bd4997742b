"""Calls a layer on a block, so that the block's targets get what the whole graph would give them.

That holds by itself for a layer that reads only a node's in-edges. One of PyG's that normalises as GCN does also counts
the in-edges of the sources, which the block lacks, so it is handed edges that weigh as much. `infer` checks the rest.
"""

from __future__ import annotations

import contextlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.torch._inference.blocks import Block
from gformat.torch._tensors import as_tensor

Layer = Callable[..., Any]


def layers_of(model: Layer | Sequence[Layer]) -> list[Layer]:
    basic = sys.modules.get("torch_geometric.nn.models.basic_gnn")
    if basic is not None and isinstance(model, basic.BasicGNN):
        return [partial(_basic_layer, model, number) for number in range(model.num_layers)]
    if not isinstance(model, (Sequence, nn.ModuleList)) or not len(model) or not all(map(callable, model)):
        raise UsageError("layers must be a list of callables of (x, edge_index), or a model such as PyG's GraphSAGE")
    return list(model)


def _basic_layer(model: Any, number: int, x: Tensor, edge_index: Tensor, **values: Tensor) -> Tensor:
    """With jumping knowledge, the outputs of all layers so far travel side by side, the latest last."""
    jumps = hasattr(model, "jk")
    is_last = number == model.num_layers - 1
    earlier = x.tensor_split(number, dim=1) if jumps and number else ()
    values = {name: value for name, value in values.items() if getattr(model, f"supports_{name}")}
    x = model.convs[number](earlier[-1] if earlier else x, edge_index, **values)
    if not is_last or model.jk_mode is not None:
        steps = [model.norms[number], model.act or nn.Identity()]
        for step in reversed(steps) if model.act_first else steps:
            x = step(x)
    if jumps and not is_last:
        return torch.cat([*earlier, x], dim=1)
    if jumps:
        x = model.jk([*earlier, x])
    if is_last and hasattr(model, "lin"):
        return model.lin(x)
    return x


class Caller:
    """Runs layers on a device. While it is entered, each module that they call is in evaluation mode."""

    def __init__(self, by_type: bool, device: torch.device | None) -> None:
        self._by_type = by_type
        self._device = device
        self._seen: set[nn.Module] = set()
        self._thread = threading.get_ident()
        self._undo = contextlib.ExitStack()
        self._block: Block | None = None
        self._edge_indices: dict[RelationKey, Tensor] = {}

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """A layer may be a function that hides its modules, so they are found as they are called."""
        with self._undo, torch.no_grad():
            self._undo.callback(nn.modules.module.register_module_forward_pre_hook(self._meet).remove)
            yield

    def _meet(self, module: nn.Module, _: object) -> None:
        if module in self._seen or threading.get_ident() != self._thread:
            return
        self._seen.add(module)
        self._set(module, "training", False)
        if getattr(module, "cached", False):  # it would keep the first block's edges, or use the whole graph's
            self._set(module, "cached", False)
            for name in [name for name in vars(module) if name.startswith("_cached_")]:
                self._set(module, name, None)
        is_like_gcn = hasattr(sys.modules[type(module).__module__], "gcn_norm") and getattr(module, "normalize", True)
        if is_like_gcn and "edge_weight" in inspect.signature(module.forward).parameters:
            self._undo.callback(module.register_forward_pre_hook(self._complete_degrees, with_kwargs=True).remove)

    def _set(self, module: nn.Module, name: str, value: object) -> None:
        self._undo.callback(setattr, module, name, getattr(module, name))
        setattr(module, name, value)

    def _complete_degrees(self, module: nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any] | None:
        given = inspect.signature(module.forward).bind(*args, **kwargs).arguments
        edge_index = given.get("edge_index")
        key = next((key for key, each in self._edge_indices.items() if each is edge_index), None)
        if self._block is None or key is None or key[0] != key[2] or not len(self._block.targets[key[2]]):
            return None
        more_edges, more_weights = map(self._tensor, self._block.missing_weight(key))
        weights = given.get("edge_weight")
        if weights is None:
            weights = given["x"].new_ones(given["edge_index"].size(1))
        given["edge_index"] = torch.cat([given["edge_index"], more_edges], dim=1)
        given["edge_weight"] = torch.cat([weights, more_weights.to(weights.dtype)])
        return (), given

    def call(self, layer: Layer, block: Block, x: Mapping[str, Tensor], as_it_is: bool = False) -> Mapping[str, Tensor]:
        """The layer's rows for all nodes of the block, by type. With `as_it_is`, no degree is completed."""
        self._block = None if as_it_is else block
        self._edge_indices = {key: self._tensor(np.stack([src, dst])) for key, (src, dst, _) in block.edges.items()}
        features = {name: rows.to(self._device) for name, rows in x.items()}
        values: dict[str, dict[RelationKey, Tensor]] = {}
        for key, edges in block.edges.items():
            for keyword, array in edges.values.items():
                values.setdefault(keyword, {})[key] = self._tensor(array)
        if self._by_type:
            by_keyword = {f"{keyword}_dict": each for keyword, each in values.items()}
            return layer(features, dict(self._edge_indices), **by_keyword)
        ((name, rows),) = features.items()
        ((key, edge_index),) = self._edge_indices.items()
        return {name: layer(rows, edge_index, **{keyword: each[key] for keyword, each in values.items()})}

    def _tensor(self, array: Any) -> Tensor:
        return as_tensor(array).to(self._device)
