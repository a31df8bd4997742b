"""What `from_pyg` keeps of a `Data` beyond columns: values of the whole graph, sparse features and `TensorFrame`s.

Their tensors are blobs, and a JSON text in the metadata says how to put them together. A value with a row per node
also gets a column with each node's row number, so it stays right when the nodes are numbered anew.
"""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from gformat._container import dtypes
from gformat._container.blobs import ATTACHMENTS_KEY, ROW_SUFFIX
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, as_array
from gformat._store.store import Store
from gformat.errors import FormatError, GFormatError
from gformat.sampling._sample import Fields
from gformat.torch._pyg.rows import select_rows
from gformat.torch._tensors import as_tensor

_log = logging.getLogger("gformat")

CLASS_KEY = "pyg.class"
_LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr, "csc": torch.sparse_csc}
_FRAME_PARTS = ("MultiNestedTensor", "MultiEmbeddingTensor")

Recipe = dict[str, Any]


def is_typed(store: Store) -> bool:
    """Whether the graph's batches are `HeteroData`."""
    return store.by_type or dict(store.header.metadata).get(CLASS_KEY) == "HeteroData"


def is_sparse_matrix(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout not in _LAYOUTS.values():
        return False
    return value.ndim == value.sparse_dim() == 2


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "TensorFrame"


def is_plain_value(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return value.layout == torch.strided and str(value.dtype).removeprefix("torch.") in dtypes.NAMES
    return isinstance(value, (bool, int, float))


class Packer:
    """Collects the blobs and the metadata."""

    def __init__(self) -> None:
        self.blobs: dict[str, Array] = {}
        self._entries: list[Recipe] = []

    def add(self, owner: Any, name: str, value: Any, per_row: bool) -> None:
        """`owner` is a node type, a relation, or None for the whole graph and for all of a `Data`."""
        self._entries.append({"owner": owner, "name": name, "per_row": per_row, "value": self._recipe(value)})

    def metadata(self) -> dict[str, str]:
        if not self._entries:
            return {}
        return {ATTACHMENTS_KEY: json.dumps(self._entries)}

    def _recipe(self, value: Any) -> Recipe:
        if is_sparse_matrix(value):
            matrix = value.detach().cpu().to_sparse_csr()
            layout = next(name for name, each in _LAYOUTS.items() if each == value.layout)
            arrays = [self._recipe(each) for each in (matrix.crow_indices(), matrix.col_indices(), matrix.values())]
            return {"kind": "sparse", "layout": layout, "shape": list(value.shape), "arrays": arrays}
        if isinstance(value, torch.Tensor):
            key = f"pyg.{len(self.blobs)}"
            self.blobs[key] = as_array(value).reshape(-1)
            return {"kind": "tensor", "blob": key, "shape": list(value.shape)}
        if is_frame(value):
            features = {kind.value: each for kind, each in value.feat_dict.items()}
            columns = {kind.value: each for kind, each in value.col_names_dict.items()}
            parts = {"features": self._recipe(features), "y": self._recipe(value.y)}
            return {"kind": "frame", "columns": columns, **parts}
        if type(value).__name__ in _FRAME_PARTS:
            return {"kind": type(value).__name__, "fields": self._recipe(value.to_dict())}
        if isinstance(value, dict):
            return {"kind": "dict", "members": {name: self._recipe(each) for name, each in value.items()}}
        return {"kind": "constant", "value": value}


@dataclass
class _Attachment:
    store: Store
    owner: Any
    name: str
    per_row: bool
    recipe: Recipe

    @cached_property
    def value(self) -> Any:
        """A sparse matrix is CSR here, whose rows are quick to take."""
        try:
            return _unpack(self.store, self.recipe)
        except GFormatError:
            raise
        except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise FormatError(f"{self.store.name}: the blobs of {self.name!r} are damaged ({error!r})") from None

    def rows(self, rows: torch.Tensor) -> Any:
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(self.value):
            raise FormatError(f"{self.store.name}: a node has no row in {self.name!r}")
        taken = select_rows(self.value, rows.long(), 0, np.empty)
        if is_sparse_matrix(taken):
            return taken.to_sparse(layout=_LAYOUTS.get(self.recipe.get("layout", ""), torch.sparse_coo))
        return taken


def _unpack(store: Store, recipe: Recipe) -> Any:
    kind = recipe["kind"]
    if kind == "constant":
        return recipe["value"]
    if kind == "tensor":
        return as_tensor(store.blob(recipe["blob"]).writable()).reshape(recipe["shape"])
    if kind == "dict":
        return {name: _unpack(store, each) for name, each in recipe["members"].items()}
    if kind == "sparse":
        indptr, indices, values = (_unpack(store, each) for each in recipe["arrays"])
        return torch.sparse_csr_tensor(indptr, indices, values, recipe["shape"], check_invariants=True)
    frames = import_extra("torch_frame", "frame")
    if kind in _FRAME_PARTS:
        return getattr(frames.data, kind)(**_unpack(store, recipe["fields"]))
    features = {frames.stype(name): each for name, each in _unpack(store, recipe["features"]).items()}
    columns = {frames.stype(name): each for name, each in recipe["columns"].items()}
    return frames.TensorFrame(features, columns, _unpack(store, recipe["y"]))


class Attachments:
    """Those of an open graph. Each is put together at its first use, and they pickle by path."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._attachments: list[_Attachment] = []
        try:
            for entry in json.loads(dict(store.header.metadata).get(ATTACHMENTS_KEY, "[]")):
                self._add(entry)
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise FormatError(f"{store.name}: the metadata {ATTACHMENTS_KEY!r} is damaged ({error!r})") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Attachments, (self._store,)

    def _add(self, entry: Recipe) -> None:
        owner = entry["owner"]
        if isinstance(owner, list):
            owner = tuple(owner)
        attachment = _Attachment(self._store, owner, str(entry["name"]), entry["per_row"], dict(entry["value"]))
        blob = attachment.recipe.get("blob")
        if blob is not None and self._store.blobs.get(blob) is None:
            _log.warning("%s: left out %s, which lies in a part that is not open", self._store.name, attachment.name)
        elif owner is None or owner in self._store.node_types or owner in self._store.relations:
            self._attachments.append(attachment)

    @cached_property
    def constants(self) -> Fields:
        """The values that have no rows."""
        fields: Fields = {}
        for each in self._attachments:
            if not each.per_row:
                fields.setdefault(each.owner, {})[each.name] = each.value
        return fields

    def take_rows(self, node_type: str, values: dict[str, Any]) -> None:
        """Replaces each column of row numbers among some nodes' values with those rows."""
        for each in self._attachments:
            if each.per_row and each.owner in (None, node_type) and each.name + ROW_SUFFIX in values:
                values[each.name] = each.rows(values.pop(each.name + ROW_SUFFIX))
