"""The values of a whole graph that `from_pyg` keeps. Their tensors are blobs, and JSON in the metadata lists them.

Files of release 0.2.0 keep sparse features and `TensorFrame`s in this way too, with a column of each node's row number.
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
from gformat._formats.objects.small_graphs import CLASS_KEY
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array, as_array
from gformat._store.store import Store
from gformat.errors import FormatError, GFormatError
from gformat.sampling._sample import Fields
from gformat.torch._pyg.columns import LAYOUTS, Recipe, is_sparse_matrix
from gformat.torch._pyg.rows import select_rows
from gformat.torch._tensors import as_tensor

_log = logging.getLogger("gformat")

_FRAME_PARTS = ("MultiNestedTensor", "MultiEmbeddingTensor")


def is_typed(store: Store) -> bool:
    """Whether the graph's batches are `HeteroData`."""
    return store.by_type or store.header.metadata.get(CLASS_KEY) == "HeteroData"


def is_plain_value(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return value.layout == torch.strided and str(value.dtype).removeprefix("torch.") in dtypes.NAMES
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, (bool, int, float, str)) for item in items)


class Packer:
    """Collects the blobs and the metadata."""

    def __init__(self) -> None:
        self.blobs: dict[str, Array] = {}
        self._entries: list[Recipe] = []

    def add(self, owner: Any, name: str, value: Any) -> None:
        """`owner` is a node type, a relation, or None for the whole graph and for all of a `Data`."""
        recipe = {"kind": "constant", "value": value}
        if isinstance(value, torch.Tensor):
            key = f"pyg.{len(self.blobs)}"
            self.blobs[key] = as_array(value).reshape(-1)
            recipe = {"kind": "tensor", "blob": key, "shape": list(value.shape)}
        self._entries.append({"owner": owner, "name": name, "per_row": False, "value": recipe})

    def metadata(self) -> dict[str, str]:
        if not self._entries:
            return {}
        return {ATTACHMENTS_KEY: json.dumps(self._entries)}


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
        taken = select_rows(self.value, rows.long().numpy(), 0, np.empty)
        if is_sparse_matrix(taken):
            return taken.to_sparse(layout=LAYOUTS.get(self.recipe.get("layout", ""), torch.sparse_coo))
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
            for entry in json.loads(store.header.metadata.get(ATTACHMENTS_KEY, "[]")):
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
