"""What PyG keeps per node or edge, and is no plain tensor: lists, sparse matrices and `TensorFrame`s.

Each is stored as one or more columns, so it is sampled, grown and deleted like any data. A recipe in the metadata says
how to put the rows of those columns together again.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from gformat._container.blobs import RECIPES_KEY
from gformat._formats.numpy.arrays import as_values
from gformat._graph.ragged_values import plain_rows
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import as_array, as_numbers, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.ragged import Ragged
from gformat._store.store import Store
from gformat.errors import FormatError, InputError
from gformat.torch._tensors import as_tensor

LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr, "csc": torch.sparse_csc}

Recipe = dict[str, Any]  # a "kind", the "columns" that it reads itself, and maybe "members", which are recipes too

_DAMAGE = (AssertionError, AttributeError, IndexError, KeyError, RecursionError, RuntimeError, TypeError, ValueError)


def is_sparse_matrix(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout not in LAYOUTS.values():
        return False
    return value.ndim == value.sparse_dim() == 2


def take_apart(name: str, value: Any, columns: dict[str, Any]) -> Recipe | None:
    """Adds a value's columns, and returns its recipe. None, and no columns, for what cannot be stored."""
    if isinstance(value, (list, tuple)):
        return _take_list_apart(name, value, columns)
    if is_sparse_matrix(value) or type(value).__name__ == "TensorFrame":
        return _take_apart(name, value, columns)
    return None


def _take_list_apart(name: str, items: Any, columns: dict[str, Any]) -> Recipe | None:
    types = set(map(type, items))
    if types in ({bool}, {int}, {float}, {int, float}):
        columns[name] = list(items)
        return {"kind": "numbers", "columns": [name]}
    are_arrays = types in ({torch.Tensor}, {np.ndarray})
    if not are_arrays and types - {type(None)} not in ({str}, {bytes}, {list}, {tuple}):
        return None
    try:
        rows = as_values(np.fromiter(items, object, len(items)), repr(name), is_time=False)
    except (InputError, TypeError):
        return None
    if not isinstance(rows, Ragged):
        return None
    columns[name] = rows
    if are_arrays and not isinstance(rows.data, Ragged):
        return {"kind": "tensors" if torch.Tensor in types else "arrays", "columns": [name]}
    return {}


def _take_apart(name: str, value: Any, columns: dict[str, Any]) -> Recipe:
    own: dict[str, Any] = {}
    kind = type(value).__name__
    recipe: Recipe
    if is_sparse_matrix(value):
        matrix = value.detach().cpu().to_sparse_csr()
        offsets = as_array(matrix.crow_indices().long())
        own[f"{name}.indices"] = Ragged(offsets, as_array(matrix.col_indices()))
        own[f"{name}.values"] = Ragged(offsets, as_array(matrix.values()))
        layout = next(word for word, each in LAYOUTS.items() if each == value.layout)
        recipe = {"kind": "sparse", "layout": layout, "width": value.shape[1]}
    elif kind == "TensorFrame":
        members = {stype.value: each for stype, each in value.feat_dict.items()}
        if value.y is not None:
            members["y"] = value.y
        names = {stype.value: each for stype, each in value.col_names_dict.items()}
        recipe = _take_apart(name, members, columns) | {"kind": "frame", "names": names}
    elif kind == "MultiNestedTensor":
        offsets = as_array(value.offset).astype(np.int64)
        own[name] = Ragged(offsets[:: value.num_cols].copy(), as_array(value.values))
        own[f"{name}.sizes"] = np.diff(offsets).reshape(value.num_rows, value.num_cols)
        recipe = {"kind": "nested"}
    elif kind == "MultiEmbeddingTensor":
        own[name] = as_array(value.values)
        recipe = {"kind": "embeddings", "offsets": value.offset.tolist()}
    elif isinstance(value, dict):
        members = {key: _take_apart(f"{name}.{key}", each, columns) for key, each in value.items()}
        recipe = {"kind": "dict", "members": members}
    else:
        own[name] = as_array(value)
        recipe = {"kind": "tensor"}
    columns |= own
    return recipe | {"columns": list(own)}


def _columns_of(recipe: Recipe) -> Iterator[str]:
    yield from map(str, recipe["columns"])
    for member in recipe.get("members", {}).values():
        yield from _columns_of(member)


def _put_together(recipe: Recipe, values: Mapping[str, Any], count: int) -> Any:
    kind = recipe["kind"]
    rows = [values[name] for name in recipe["columns"]]
    members = {key: _put_together(each, values, count) for key, each in recipe.get("members", {}).items()}
    if kind in ("numbers", "tensors", "arrays") and isinstance(rows[0], Ragged) == (kind == "numbers"):
        return rows[0]  # an update has put something else in the column
    if kind == "numbers":
        return rows[0].tolist()
    if kind == "arrays":
        return np.split(rows[0].data, rows[0].offsets[1:])[:-1]
    if kind == "tensors":
        return list(as_tensor(rows[0].data).split(rows[0].sizes.tolist()))
    if kind == "sparse":
        indices, entries = rows
        return _sparse_matrix(indices, entries, recipe["width"]).to_sparse(layout=LAYOUTS[recipe["layout"]])
    if kind == "tensor":
        return rows[0]
    if kind == "dict":
        return members
    frames = import_extra("torch_frame", "frame")
    if kind == "nested":
        lists, sizes = rows
        offsets = torch.from_numpy(starts_of(sizes.numpy().ravel()))
        return frames.data.MultiNestedTensor(count, sizes.shape[1], as_tensor(lists.data), offsets)
    if kind == "embeddings":
        offsets = torch.tensor(recipe["offsets"])
        return frames.data.MultiEmbeddingTensor(count, len(offsets) - 1, rows[0], offsets)
    y = members.pop("y", None)
    names = {frames.stype(key): each for key, each in recipe["names"].items()}
    return frames.TensorFrame({frames.stype(key): each for key, each in members.items()}, names, y, count)


def _sparse_matrix(indices: Ragged, values: Ragged, width: int) -> torch.Tensor:
    if not np.array_equal(indices.offsets, values.offsets):
        raise ValueError("a row has more indices than values, or fewer")
    # torch's own check asks CUDA whether the arrays are pinned, which fails in a forked worker.
    columns = as_numbers(indices.data, width, "column")
    follows_in_row = np.ones(len(columns) + 1, bool)
    follows_in_row[indices.offsets] = False
    if (np.diff(columns)[follows_in_row[1:-1]] <= 0).any():
        raise ValueError("the indices of a row do not ascend")
    arrays = as_tensor(indices.offsets), as_tensor(indices.data).long(), as_tensor(values.data)
    return torch.sparse_csr_tensor(*arrays, (len(indices), width), check_invariants=False)


class Recipes:
    """Those of an open graph. An owner is a node type or a relation, or None for all of a `Data`."""

    def __init__(self, store: Store) -> None:
        self._file = store.name
        self._recipes: dict[Any, list[tuple[str, Recipe, list[str]]]] = {}
        self.columns: dict[str, list[str]] = {}  # that each name stands for
        try:
            for entry in json.loads(store.header.metadata.get(RECIPES_KEY, "[]")):
                owner = tuple(entry["owner"]) if isinstance(entry["owner"], list) else entry["owner"]
                columns = list(_columns_of(entry["recipe"]))
                self._recipes.setdefault(owner, []).append((entry["name"], entry["recipe"], columns))
                self.columns.setdefault(entry["name"], []).extend(columns)
        except _DAMAGE as error:
            raise FormatError(f"{store.name}: the metadata {RECIPES_KEY!r} is damaged ({error!r})") from None

    def put_together(self, owner: Any, columns: Mapping[str, StoredColumn], values: dict[str, Any], count: int) -> None:
        """Gives PyG's forms to some rows of `columns`, which `values` has as tensors or `Ragged`."""
        for name, recipe, own in (*self._recipes.get(owner, ()), *self._recipes.get(None, ())):
            if not values.keys() >= set(own) or (not own and isinstance(owner, tuple)):
                continue
            try:
                values[name] = _put_together(recipe, {each: values.pop(each) for each in own}, count)
            except _DAMAGE as error:
                raise FormatError(f"{self._file}: the columns {own} do not make {name!r} ({error!r})") from None
        make_lists(columns, values)


def make_lists(columns: Mapping[str, StoredColumn], values: dict[str, Any]) -> None:
    """PyG keeps texts, bytes and lists in a Python list."""
    for name, rows in values.items():
        if isinstance(rows, Ragged):
            values[name] = plain_rows(columns[name], rows)
